//! Finding out which transport and which era of the protocol a server speaks.

use std::{mem::discriminant, sync::Arc};

use rmcp::{
    RoleClient,
    model::{ErrorCode, ProtocolVersion},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
};
use tokio::time::{Instant, timeout_at};
use toolsift_config::{Launch, ServerConfig, Transport};
use toolsift_login::Account;
use toolsift_wire::{Era, LineTransport, MODERN};

use crate::{
    Host, StartError,
    handler::Handler,
    http::{self, HttpClient, HttpError, SseTransport},
    process::{Ending, Process},
};

pub(crate) const NEWEST_LEGACY: ProtocolVersion = ProtocolVersion::V_2025_11_25;

pub(crate) struct Greeted {
    pub service: RunningService<RoleClient, Handler>,
    pub process: Option<Process>,
    pub has_streams: bool,
}

/// How to open. Some old servers die of the modern probe, and a slow modern one may miss
/// it, so one failure earns a second try in another way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Probe,
    Only(Era),
    /// Over HTTP+SSE, which is older than the modern era.
    Sse,
}

struct Failed {
    error: StartError,
    next: Option<Opening>,
    suggests_sse: bool,
}

impl Failed {
    fn then(error: StartError, next: Opening) -> Self {
        Self { error, next: Some(next), suggests_sse: false }
    }
}

impl From<StartError> for Failed {
    fn from(error: StartError) -> Self {
        Self { error, next: None, suggests_sse: false }
    }
}

pub(crate) async fn greet(
    config: &ServerConfig,
    launch: &Launch,
    account: Option<&Arc<Account>>,
    last_era: Option<Era>,
    host: &Host,
) -> Result<Greeted, StartError> {
    let deadline = Instant::now() + config.timeouts.startup;
    let attempt = |opening| attempt(config, launch, account, opening, deadline, host);
    let transport = match launch {
        Launch::Http(remote) => Some(remote.transport),
        Launch::Stdio(_) => None,
    };
    if transport == Some(Transport::Sse) {
        return attempt(Opening::Sse).await.map_err(|failed| failed.error);
    }
    let opening = last_era.filter(|era| *era == Era::Legacy).map_or(Opening::Probe, Opening::Only);
    let outcome = match attempt(opening).await {
        Err(Failed { error: first, next: Some(next), .. }) if next != opening => {
            attempt(next).await.map_err(|mut failed| {
                let is_same_kind = discriminant(&failed.error) == discriminant(&first);
                if !is_same_kind && !stands_alone(&failed.error) {
                    let (first, second) = (first.into(), failed.error.into());
                    failed.error = StartError::Twice { first, second };
                }
                failed
            })
        }
        other => other,
    };
    match outcome {
        Err(Failed { error: first, suggests_sse: true, .. })
            if transport == Some(Transport::Auto) =>
        {
            attempt(Opening::Sse).await.map_err(|Failed { error, .. }| {
                if error == first || stands_alone(&error) {
                    return error;
                }
                StartError::NorSse { first: first.into(), second: error.into() }
            })
        }
        other => other.map_err(|failed| failed.error),
    }
}

/// Whether what went before has no bearing on it.
fn stands_alone(error: &StartError) -> bool {
    matches!(error, StartError::Closed | StartError::Login(_))
}

async fn attempt(
    config: &ServerConfig,
    launch: &Launch,
    account: Option<&Arc<Account>>,
    opening: Opening,
    deadline: Instant,
    host: &Host,
) -> Result<Greeted, Failed> {
    let (handler, preferred_versions) = (Handler::new(&host.audience), vec![MODERN]);
    let mode = match opening {
        Opening::Probe => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
        Opening::Only(Era::Modern) => ClientLifecycleMode::Discover { preferred_versions },
        Opening::Only(Era::Legacy) | Opening::Sse => ClientLifecycleMode::Initialize,
    };
    let (mut process, handshake): (_, futures::future::BoxFuture<_>) = match launch {
        Launch::Stdio(program) => {
            let (process, stdout, stdin) = Process::spawn(program, config).await?;
            let transport = LineTransport::new(stdout, stdin);
            (Some(process), Box::pin(handler.serve_with_lifecycle(transport, mode)))
        }
        Launch::Http(remote) => {
            let client = HttpClient::new(remote, account.cloned(), &config.redactor)?;
            let handshake = async move {
                if opening != Opening::Sse {
                    return handler.serve_with_lifecycle(http::streamable(client), mode).await;
                }
                let transport = SseTransport::open(client).await.map_err(|error| {
                    ClientInitializeError::transport::<SseTransport>(error.into(), "open")
                })?;
                handler.serve_with_lifecycle(transport, mode).await
            };
            (None, Box::pin(handshake))
        }
    };
    let outcome = tokio::select! {
        biased;
        outcome = timeout_at(deadline, handshake) => outcome,
        // A grandchild may hold the pipe open, so an exit does not always show there.
        () = exited(&mut process) => Ok(Err(ClientInitializeError::ConnectionClosed(String::new()))),
        () = host.closing.cancelled() => Ok(Err(ClientInitializeError::Cancelled)),
    };
    let error = match outcome {
        Ok(Ok(service)) => {
            let has_streams = process.is_none() && opening != Opening::Sse;
            return Ok(Greeted { service, process, has_streams });
        }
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
    let as_legacy = Opening::Only(Era::Legacy);
    match (error, ending) {
        (E::Cancelled, _) => StartError::Closed.into(),
        (E::LegacyFallbackFailed { fallback, .. }, ending) => explain(*fallback, ending, config),
        (E::ConnectionClosed(_) | E::TransportError { .. }, Some(Ending { status, stderr })) => {
            let error = StartError::Ended(format!("it {status} while starting{stderr}"));
            Failed::then(error, as_legacy)
        }
        (E::TransportError { error, .. }, None) => match HttpError::within(&error) {
            Some(http) if http.is_before_sending() => http.redacted(&config.redactor).into(),
            Some(http) => Failed {
                error: http.redacted(&config.redactor),
                next: Some(as_legacy),
                suggests_sse: http.suggests_sse(),
            },
            None => Failed::then(StartError::Handshake(redact(&error.error)), as_legacy),
        },
        (E::JsonRpcError(error), _) => {
            let is_modern = [ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, ErrorCode::METHOD_NOT_FOUND]
                .contains(&error.code);
            let next = Opening::Only(if is_modern { Era::Modern } else { Era::Legacy });
            Failed::then(StartError::Handshake(redact(&error.message)), next)
        }
        (E::ExpectedInitResult(_) | E::ExpectedInitResponse(_), _) => {
            let error = StartError::Handshake("it gave the wrong kind of answer".to_owned());
            Failed::then(error, as_legacy)
        }
        (other, _) => Failed::then(StartError::Handshake(redact(&other)), as_legacy),
    }
}
