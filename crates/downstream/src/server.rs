use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use arc_swap::ArcSwapOption;
use rmcp::model::{CustomRequest, JsonObject, ProgressNotificationParam, RequestMetaObject};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolsift_config::{Launch, ServerConfig};
use toolsift_login::Account;
use toolsift_wire::RawResult;

use crate::{
    CallError, Era, Inventory, StartError,
    connection::Connection,
    http::ParamHeaders,
    supervisor::{Demand, Supervisor},
};

/// Hears of every listing, and of every failure to start or list. It may block.
pub type Observer = Arc<dyn Fn(Result<Inventory, StartError>) + Send + Sync>;

pub struct Call<'a> {
    pub tool: &'a str,
    /// The tool as its server listed it.
    pub definition: &'a str,
    pub arguments: &'a Value,
    pub meta: &'a JsonObject,
    /// Asked just before each sending, since connecting may have brought a new listing.
    pub may_go: &'a (dyn Fn() -> bool + Sync),
    pub progress: Option<&'a mpsc::Sender<ProgressNotificationParam>>,
}

pub struct Answer {
    pub result: RawResult,
    /// The server has restarted since its last call, and no caller has been told.
    pub restarted: bool,
}

/// The handle to one server. Nothing runs until it is called or listed.
pub struct Server {
    demands: mpsc::UnboundedSender<Demand>,
    /// Lets calls to a running server go past the supervisor.
    connection: ArcSwapOption<Connection>,
    /// The serial of the connection whose state callers may be relying on, or zero.
    relied_on: AtomicU64,
}

impl Server {
    /// `era` is what the server spoke last time. Its supervisor runs on `tasks`, and ends
    /// once `closing` is cancelled and the server has stopped.
    pub fn new(
        config: Arc<ServerConfig>,
        launch: Launch,
        era: Option<Era>,
        observer: Observer,
        tasks: &TaskTracker,
        closing: CancellationToken,
    ) -> Self {
        let (sender, demands) = mpsc::unbounded_channel();
        let backoff = Default::default();
        let account = match &launch {
            Launch::Http(remote) => Account::of(remote, &config.redactor),
            Launch::Stdio(_) => None,
        };
        let supervisor = Supervisor {
            config,
            launch,
            account,
            signed_in_at: None,
            era,
            observer,
            demands,
            closing,
            backoff,
        };
        tasks.spawn(supervisor.run());
        Self { demands: sender, connection: ArcSwapOption::empty(), relied_on: AtomicU64::new(0) }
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
        let connection = self.connect().await?;
        match self.send(&connection, call).await {
            // The connection had gone unnoticed, and the call provably went nowhere.
            Err(CallError::NotSent(_)) => self.send(&*self.connect().await?, call).await,
            outcome => outcome,
        }
    }

    async fn send(&self, connection: &Connection, call: &Call<'_>) -> Result<Answer, CallError> {
        if !(call.may_go)() {
            return Err(CallError::Withdrawn);
        }
        let _under_way = connection.activity.begin();
        let params = [("name", call.tool.into()), ("arguments", call.arguments.clone())];
        let mut request = CustomRequest::new("tools/call", Some(Value::from_iter(params)));
        request.extensions.insert(RequestMetaObject::from(call.meta.clone()));
        let is_stateless = !connection.has_process && connection.era() == Era::Modern;
        if is_stateless {
            request.extensions.insert(ParamHeaders::new(call.definition, call.arguments));
        }
        let limit = connection.config.timeouts.call;
        let result =
            connection.request(request, limit, call.progress).await.inspect_err(|error| {
                if matches!(error, CallError::OutcomeUnknown(_)) && connection.is_retired() {
                    // This caller hears of the end itself.
                    self.relied_on.store(0, Relaxed);
                }
            })?;
        connection.answered.store(true, Relaxed);
        let relied_on = self.relied_on.fetch_max(connection.serial, Relaxed);
        let restarted = !is_stateless && (1..connection.serial).contains(&relied_on);
        Ok(Answer { result, restarted })
    }

    fn connected(&self) -> Option<Arc<Connection>> {
        self.connection.load_full().filter(|known| !known.is_retired())
    }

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
        self.demands.send(demand(reply)).map_err(|_| StartError::Closed)?;
        answer.await.unwrap_or(Err(StartError::Closed))
    }
}
