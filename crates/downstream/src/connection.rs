//! One life of a server, from its handshake to its end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use rmcp::{Peer, RoleClient, model::ServerPeerInfo};
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;
use toolsift_config::ServerConfig;

use crate::{
    Era, Level, StartError,
    handler::Handler,
    handshake::{Greeted, exited},
    idle::Activity,
};

/// How long rmcp has to read what a server wrote before it exited, or to end a session.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(crate) struct Connection {
    /// Differs from that of every earlier connection, and from zero.
    pub serial: u64,
    pub config: Arc<ServerConfig>,
    pub peer: Peer<RoleClient>,
    pub handler: Handler,
    pub info: Arc<ServerPeerInfo>,
    pub has_process: bool,
    /// Whether each request has a stream of its own.
    pub has_streams: bool,
    /// What a legacy server was last told.
    pub log_level: tokio::sync::Mutex<Option<Level>>,
    /// The resources of a legacy server that are subscribed to, once for each subscriber.
    pub watched: std::sync::Mutex<Vec<String>>,
    pub was_called: AtomicBool,
    /// Whether it has answered a call, which proves that it works.
    pub answered: AtomicBool,
    pub activity: Activity,
    /// Why it takes no more requests. Those under way may still finish.
    retired: watch::Sender<Option<StartError>>,
    stop: CancellationToken,
    stopped: CancellationToken,
}

impl Connection {
    pub fn new(greeted: Greeted, config: Arc<ServerConfig>) -> Result<Self, StartError> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let peer = greeted.service.peer().clone();
        let info = peer.peer_info().ok_or(StartError::Handshake("it did not finish".to_owned()))?;
        let connection = Self {
            serial: SERIAL.fetch_add(1, Relaxed),
            config,
            peer,
            handler: greeted.service.service().clone(),
            info,
            has_process: greeted.process.is_some(),
            has_streams: greeted.has_streams,
            log_level: Default::default(),
            watched: Default::default(),
            was_called: AtomicBool::new(false),
            answered: AtomicBool::new(false),
            activity: Activity::default(),
            retired: watch::Sender::new(None),
            stop: CancellationToken::new(),
            stopped: CancellationToken::new(),
        };
        let (retired, stop) = (connection.retired.clone(), connection.stop.clone());
        let stopped = connection.stopped.clone().drop_guard();
        let is_shared = connection.config.is_shared;
        tokio::spawn(async move {
            retired.send_replace(Some(keep(greeted, stop, is_shared).await));
            drop(stopped);
        });
        Ok(connection)
    }

    pub fn era(&self) -> Era {
        Era::of(self.info.protocol_version.as_str())
    }

    pub fn retire(&self, cause: StartError) {
        self.retired.send_replace(Some(cause));
    }

    pub fn is_retired(&self) -> bool {
        self.retired.borrow().is_some()
    }

    pub async fn retired(&self) -> StartError {
        let mut retired = self.retired.subscribe();
        let cause = retired.wait_for(Option::is_some).await;
        cause.ok().and_then(|cause| cause.clone()).unwrap_or(StartError::Closed)
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.stopped.cancelled().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Owns the session and the process until either ends, then ends the other.
async fn keep(greeted: Greeted, stop: CancellationToken, is_shared: bool) -> StartError {
    let Greeted { service, mut process, .. } = greeted;
    let session = service.cancellation_token();
    let mut ended = std::pin::pin!(futures::future::maybe_done(service.waiting()));
    tokio::select! {
        () = &mut ended => {}
        () = stop.cancelled() => {}
        () = exited(&mut process) => drop(timeout(LAST_WORDS, &mut ended).await),
    }
    session.cancel();
    let _ = timeout(LAST_WORDS, ended).await;
    let cause = match process {
        Some(process) => {
            let ending = process.stop().await;
            // Its last lines may tell one identity of another's calls.
            let stderr = if is_shared { "" } else { &ending.stderr };
            format!("it {}{stderr}", ending.status)
        }
        None => "the connection closed".to_owned(),
    };
    if stop.is_cancelled() { StartError::Closed } else { StartError::Ended(cause) }
}
