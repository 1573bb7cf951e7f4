//! Finding out which era of the protocol a server speaks.

use rmcp::{
    RoleClient,
    model::{ErrorCode, ProtocolVersion},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use toolsift_config::{Launch, ServerConfig};
use toolsift_wire::LineTransport;

use crate::{
    StartError,
    handler::Handler,
    http::{self, HttpError},
    process::{Ending, Process},
};

pub(crate) const NEWEST_LEGACY: ProtocolVersion = ProtocolVersion::V_2025_11_25;
const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// Opens with `initialize`.
    Legacy,
    /// Stateless: each request says which revision it speaks.
    Modern,
}

impl Era {
    /// Revisions are dates, so they compare as text.
    pub fn of(revision: &str) -> Self {
        if revision >= MODERN.as_str() { Self::Modern } else { Self::Legacy }
    }
}

pub(crate) struct Greeted {
    pub service: RunningService<RoleClient, Handler>,
    pub process: Option<Process>,
}

/// How to open. Some old servers die of the modern probe, and a slow modern one may miss
/// it, so one failure earns a second try in another way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Probe,
    Only(Era),
}

struct Failed {
    error: StartError,
    next: Option<Opening>,
}

impl From<StartError> for Failed {
    fn from(error: StartError) -> Self {
        Self { error, next: None }
    }
}

pub(crate) async fn greet(
    config: &ServerConfig,
    launch: &Launch,
    last_era: Option<Era>,
    closing: &CancellationToken,
) -> Result<Greeted, StartError> {
    let deadline = Instant::now() + config.timeouts.startup;
    let opening = last_era.filter(|era| *era == Era::Legacy).map_or(Opening::Probe, Opening::Only);
    let (first, next) = match attempt(config, launch, opening, deadline, closing).await {
        Err(Failed { error, next: Some(next) }) if next != opening => (error, next),
        other => return other.map_err(|failed| failed.error),
    };
    attempt(config, launch, next, deadline, closing).await.map_err(|Failed { error, .. }| {
        let is_same_kind = std::mem::discriminant(&error) == std::mem::discriminant(&first);
        if is_same_kind || error == StartError::Closed {
            error
        } else {
            StartError::Twice { first: first.into(), second: error.into() }
        }
    })
}

async fn attempt(
    config: &ServerConfig,
    launch: &Launch,
    opening: Opening,
    deadline: Instant,
    closing: &CancellationToken,
) -> Result<Greeted, Failed> {
    let (handler, preferred_versions) = (Handler::default(), vec![MODERN]);
    let mode = match opening {
        Opening::Probe => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
        Opening::Only(Era::Modern) => ClientLifecycleMode::Discover { preferred_versions },
        Opening::Only(Era::Legacy) => ClientLifecycleMode::Initialize,
    };
    let (mut process, handshake): (_, futures::future::BoxFuture<_>) = match launch {
        Launch::Stdio(program) => {
            let (process, stdout, stdin) = Process::spawn(program, config)?;
            let transport = LineTransport::new(stdout, stdin);
            (Some(process), Box::pin(handler.serve_with_lifecycle(transport, mode)))
        }
        Launch::Http(remote) => {
            (None, Box::pin(handler.serve_with_lifecycle(http::transport(remote)?, mode)))
        }
    };
    let outcome = tokio::select! {
        biased;
        outcome = timeout_at(deadline, handshake) => outcome,
        // A grandchild may hold the pipe open, so an exit does not always show there.
        () = exited(&mut process) => Ok(Err(ClientInitializeError::ConnectionClosed(String::new()))),
        () = closing.cancelled() => Ok(Err(ClientInitializeError::Cancelled)),
    };
    let error = match outcome {
        Ok(Ok(service)) => return Ok(Greeted { service, process }),
        Ok(Err(error)) => Some(error),
        Err(_elapsed) => None,
    };
    let ending = match process {
        Some(process) => Some(process.stop().await),
        None => None,
    };
    Err(match error {
        Some(error) => explain(error, ending, config),
        None => {
            let stderr = ending.map(|ending| ending.stderr).unwrap_or_default();
            StartError::Timeout { limit: config.timeouts.startup, stderr }.into()
        }
    })
}

pub(crate) async fn exited(process: &mut Option<Process>) {
    match process {
        Some(process) => process.exited().await,
        None => std::future::pending().await,
    }
}

fn explain(error: ClientInitializeError, ending: Option<Ending>, config: &ServerConfig) -> Failed {
    use ClientInitializeError as E;
    let redact = |text: &dyn ToString| config.redactor.redact(&text.to_string());
    let as_legacy = Some(Opening::Only(Era::Legacy));
    match (error, ending) {
        (E::Cancelled, _) => StartError::Closed.into(),
        (E::LegacyFallbackFailed { fallback, .. }, ending) => explain(*fallback, ending, config),
        (E::ConnectionClosed(_) | E::TransportError { .. }, Some(Ending { status, stderr })) => {
            let error = StartError::Ended(format!("it {status} while starting{stderr}"));
            Failed { error, next: as_legacy }
        }
        (E::TransportError { error, .. }, None) => match HttpError::within(&error) {
            Some(http @ HttpError::Unreachable(_)) => StartError::Http(redact(http)).into(),
            Some(http) => Failed { error: StartError::Http(redact(http)), next: as_legacy },
            None => Failed { error: StartError::Handshake(redact(&error.error)), next: as_legacy },
        },
        (E::JsonRpcError(error), _) => {
            let is_modern = [ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, ErrorCode::METHOD_NOT_FOUND]
                .contains(&error.code);
            let next = Opening::Only(if is_modern { Era::Modern } else { Era::Legacy });
            Failed { error: StartError::Handshake(redact(&error.message)), next: Some(next) }
        }
        (E::ExpectedInitResult(_) | E::ExpectedInitResponse(_), _) => {
            let error = StartError::Handshake("it gave the wrong kind of answer".to_owned());
            Failed { error, next: as_legacy }
        }
        (other, _) => Failed { error: StartError::Handshake(redact(&other)), next: as_legacy },
    }
}
