use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use arc_swap::ArcSwapOption;
use tokio::{
    sync::{Semaphore, SemaphorePermit, mpsc, oneshot, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolsift_config::{Launch, ServerConfig};
use toolsift_login::Account;
use toolsift_wire::RawObject;

use crate::{
    Audience, Call, CallError, Era, Inventory, StartError, Updates,
    connection::Connection,
    supervisor::{Demand, Supervisor},
};

/// Under way or waiting for their turn.
pub(crate) const MAX_CALLS: usize = 1024;

/// Hears of every listing, and of every failure to start or list. It may block.
pub type Observer = Arc<dyn Fn(Result<Inventory, StartError>) + Send + Sync>;

/// What the servers of one gateway share.
#[derive(Clone)]
pub struct Host {
    pub audience: watch::Receiver<Audience>,
    /// Each supervisor runs here, until `closing` is cancelled and its server has stopped.
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
    /// For logins.
    pub store: toolsift_store::Store,
}

pub struct Answer {
    pub result: RawObject,
    /// The server has restarted since its last call, and no caller has been told.
    pub restarted: bool,
}

struct Blueprint {
    launch: Launch,
    era: Option<Era>,
    observer: Observer,
    host: Host,
}

/// The handle to one server. Nothing runs until it is called or listed.
pub struct Server {
    /// The supervisor starts with the first, since most servers are never wanted.
    demands: OnceLock<mpsc::UnboundedSender<Demand>>,
    blueprint: Arc<Blueprint>,
    /// The places for processes, if it is one identity's own.
    private: Option<Arc<Semaphore>>,
    /// Lets calls to a running server go past the supervisor.
    connection: ArcSwapOption<Connection>,
    /// The serial of the connection whose state callers may be relying on, or zero.
    relied_on: AtomicU64,
    config: Arc<ServerConfig>,
    admitted: Semaphore,
    running: Semaphore,
}

impl Server {
    /// `era` is what the server spoke last time.
    pub fn new(
        config: Arc<ServerConfig>,
        launch: Launch,
        era: Option<Era>,
        observer: Observer,
        host: Host,
    ) -> Self {
        Self::from(Blueprint { launch, era, observer, host }.into(), config, None)
    }

    /// The same server on a connection of its own. Its process needs one of `places`, and once it
    /// has been called, what it lists is not reported: that may tell of its caller.
    pub fn private_copy(&self, config: Arc<ServerConfig>, places: Arc<Semaphore>) -> Self {
        Self::from(self.blueprint.clone(), config, Some(places))
    }

    fn from(
        blueprint: Arc<Blueprint>,
        config: Arc<ServerConfig>,
        private: Option<Arc<Semaphore>>,
    ) -> Self {
        Self {
            demands: OnceLock::new(),
            blueprint,
            private,
            connection: ArcSwapOption::empty(),
            relied_on: AtomicU64::new(0),
            admitted: Semaphore::new(MAX_CALLS),
            running: Semaphore::new(config.concurrency.unwrap_or(MAX_CALLS)),
            config,
        }
    }

    fn supervise(&self) -> mpsc::UnboundedSender<Demand> {
        let Blueprint { launch, era, observer, host } = &*self.blueprint;
        let (sender, demands) = mpsc::unbounded_channel();
        let account = match launch {
            Launch::Http(remote) => Account::of(remote, &self.config.redactor, &host.store),
            Launch::Stdio(_) => None,
        };
        let supervisor = Supervisor {
            config: self.config.clone(),
            launch: launch.clone(),
            account,
            signed_in_at: None,
            era: *era,
            observer: observer.clone(),
            demands,
            host: host.clone(),
            backoff: Default::default(),
            private: self.private.clone(),
        };
        host.tasks.spawn(supervisor.run());
        sender
    }

    /// Has the server listed. If it was started only for that, it is stopped again.
    pub async fn list(&self) -> Result<(), StartError> {
        self.ask(Demand::List).await
    }

    /// Starts the server for a call that is about to come, and has it listed.
    pub async fn prepare(&self) -> Result<(), StartError> {
        // Asked together, so that the listing made on connecting serves.
        tokio::try_join!(biased; self.connect(), self.list()).map(drop)
    }

    /// Whether it is up for calls, and so can announce a change to its tools.
    pub fn is_connected(&self) -> bool {
        self.connected().is_some()
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Answer, CallError> {
        let _admitted = self.admitted.try_acquire().map_err(|_| StartError::Busy(MAX_CALLS))?;
        let _running = self.turn_to_run().await?;
        match self.send(&*self.connect().await?, call).await {
            // The connection had gone unnoticed, and the call provably went nowhere.
            Err(CallError::NotSent(_)) => Box::pin(self.send(&*self.connect().await?, call)).await,
            outcome => outcome,
        }
    }

    pub async fn watch(&self, uri: &str) -> Result<Updates, CallError> {
        self.connect().await?.watch(uri).await
    }

    /// A modern server asks for roots whenever it needs them, so it is not told.
    pub fn roots_changed(&self) {
        if let Some(connection) = self.connected().filter(|it| it.era() == Era::Legacy) {
            let peer = connection.peer.clone();
            tokio::spawn(async move { peer.notify_roots_list_changed().await });
        }
    }

    async fn turn_to_run(&self) -> Result<SemaphorePermit<'_>, StartError> {
        let turn = timeout(self.config.timeouts.call, self.running.acquire()).await;
        let busy = StartError::Busy(self.config.concurrency.unwrap_or(MAX_CALLS));
        turn.ok().and_then(Result::ok).ok_or(busy)
    }

    async fn send(&self, connection: &Connection, call: &Call<'_>) -> Result<Answer, CallError> {
        if !(call.may_go)() {
            return Err(CallError::Withdrawn);
        }
        connection.was_called.store(true, Relaxed);
        let _under_way = connection.activity.begin();
        let result = connection.call(call).await.inspect_err(|error| {
            if matches!(error, CallError::OutcomeUnknown(_)) && connection.is_retired() {
                // This caller hears of the end itself.
                self.relied_on.store(0, Relaxed);
            }
        })?;
        let is_stateless = !connection.has_process && connection.era() == Era::Modern;
        // Only a tool's result has room for the news.
        let restarted = call.definition.is_some() && !is_stateless && {
            let relied_on = self.relied_on.fetch_max(connection.serial, Relaxed);
            (1..connection.serial).contains(&relied_on)
        };
        Ok(Answer { result, restarted })
    }

    fn connected(&self) -> Option<Arc<Connection>> {
        self.connection.load_full().filter(|known| !known.is_retired())
    }

    /// Waits for the first listing too. By then a server has also asked for its roots.
    async fn connect(&self) -> Result<Arc<Connection>, StartError> {
        if let Some(connection) = self.connected() {
            return Ok(connection);
        }
        let connection = self.ask(Demand::Use).await?;
        self.connection.store(Some(connection.clone()));
        Ok(connection)
    }

    async fn ask<T>(
        &self,
        demand: fn(oneshot::Sender<Result<T, StartError>>) -> Demand,
    ) -> Result<T, StartError> {
        let (reply, answer) = oneshot::channel();
        self.demands
            .get_or_init(|| self.supervise())
            .send(demand(reply))
            .map_err(|_| StartError::Closed)?;
        answer.await.unwrap_or(Err(StartError::Closed))
    }
}
