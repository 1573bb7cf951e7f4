//! One request: its deadline, its progress, its cancellation, and what its failure means.

use std::time::Duration;

use humantime::format_duration;
use rmcp::{
    RoleClient, ServiceError,
    model::{ClientRequest, CustomRequest, ProgressNotificationParam},
    service::{PeerRequestOptions, RequestHandle},
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};
use toolsift_wire::{RawResult, UNREADABLE};

use crate::{CallError, connection::Connection, http::HttpError};

/// Progress renews a timeout until this long has passed, or the timeout if that is longer.
const CEILING: Duration = Duration::from_secs(60 * 60);
const PROGRESS_BACKLOG: usize = 64;

pub(crate) type ProgressSink = mpsc::Sender<ProgressNotificationParam>;

/// A request under way. Dropped unanswered, it tells the server to stop.
struct Pending<'a> {
    connection: &'a Connection,
    handle: Option<RequestHandle<RoleClient>>,
    answered: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        if let Ok(mut routes) = self.connection.handler.progress.lock() {
            routes.remove(&handle.progress_token);
        }
        if !self.answered {
            tokio::spawn(handle.cancel(None));
        }
    }
}

impl Connection {
    pub async fn request(
        &self,
        request: CustomRequest,
        limit: Duration,
        relay: Option<&ProgressSink>,
    ) -> Result<RawResult, CallError> {
        let request = ClientRequest::CustomRequest(request);
        let sending = self.peer.send_request_with_option(request, PeerRequestOptions::default());
        let Ok(handle) = sending.await else { return Err(self.retired().await.into()) };
        let mut pending = Pending { connection: self, handle: None, answered: false };
        let handle = pending.handle.insert(handle);
        let (route, mut progress) = mpsc::channel(PROGRESS_BACKLOG);
        if let Ok(mut routes) = self.handler.progress.lock() {
            routes.insert(handle.progress_token.clone(), route);
        }

        let started = Instant::now();
        let mut deadline = started + limit;
        let reply = loop {
            tokio::select! {
                biased;
                Some(report) = progress.recv() => {
                    deadline = (Instant::now() + limit).min(started + limit.max(CEILING));
                    let _ = relay.map(|relay| relay.try_send(report));
                }
                reply = &mut handle.rx => break reply.unwrap_or(Err(ServiceError::TransportClosed)),
                () = sleep_until(deadline) => {
                    return Err(CallError::OutcomeUnknown(format!(
                        "it did not answer within its timeout of {}, and was told to stop",
                        format_duration(limit)
                    )));
                }
            }
        };
        pending.answered = true;
        match reply {
            Ok(result) => RawResult::try_from(result).map_err(|cause| self.unreadable(&cause)),
            Err(error) => Err(self.explain(error).await),
        }
    }

    async fn explain(&self, error: ServiceError) -> CallError {
        let redact = |text: &dyn ToString| self.config.redactor.redact(&text.to_string());
        match error {
            ServiceError::McpError(error) if error.code == UNREADABLE => {
                self.unreadable(&error.message)
            }
            ServiceError::McpError(error) => {
                let data = error.data.map(|data| format!(" {data}")).unwrap_or_default();
                let message = redact(&format!("{}{data}", error.message));
                CallError::Failed { code: error.code.0, message }
            }
            // The pipe took no complete line, so the server has no request.
            ServiceError::TransportSend(_) if self.has_process => {
                let _ = tokio::time::timeout(Duration::from_secs(1), self.retired()).await;
                self.stop().await;
                self.retired().await.into()
            }
            ServiceError::TransportClosed if self.has_process => {
                CallError::OutcomeUnknown(self.retired().await.to_string())
            }
            ServiceError::TransportSend(error) => match HttpError::within(&error) {
                Some(http @ HttpError::Scope(_)) => CallError::Refused(redact(http)),
                Some(http)
                    if http.is_before_sending() || matches!(http, HttpError::SessionExpired) =>
                {
                    let cause = http.redacted(&self.config.redactor);
                    self.retire(cause.clone());
                    cause.into()
                }
                Some(http @ HttpError::Status { status, .. }) if !status.is_server_error() => {
                    CallError::Refused(redact(http))
                }
                Some(http) => CallError::OutcomeUnknown(redact(http)),
                None => CallError::OutcomeUnknown(redact(&error.error)),
            },
            _ => CallError::OutcomeUnknown("the connection closed before its answer".to_owned()),
        }
    }

    fn unreadable(&self, cause: &dyn std::fmt::Display) -> CallError {
        let cause = format!("its reply cannot be read: {cause}");
        CallError::OutcomeUnknown(self.config.redactor.redact(&cause))
    }
}
