//! One request: its deadline, its progress, its cancellation, and what its failure means.

use std::{future::poll_fn, task::Poll, time::Duration};

use humantime::format_duration;
use rmcp::{
    ErrorData, RoleClient, ServiceError,
    model::{ClientRequest, CustomRequest, RequestMetaObject},
    service::{PeerRequestOptions, RequestHandle},
};
use tokio::time::{Instant, sleep_until};
use toolsift_wire::{RawObject, Relayed, UNREADABLE};

use crate::{
    CallError, Caller,
    connection::Connection,
    http::{Bypass, HttpError},
};

/// Progress and questions renew a timeout until this long has passed, or the timeout if that
/// is longer.
const CEILING: Duration = Duration::from_secs(60 * 60);

/// A request under way. Dropped unanswered, it tells the server to stop.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            tokio::spawn(handle.cancel(None));
        }
    }
}

/// Lets the tasks that are ready run first. `yield_now` would also cost a system call.
async fn requeue() {
    poll_fn(|context| Poll::Ready(context.waker().clone())).await.wake();
    futures::pending!();
}

impl Connection {
    /// `sender` is absent for a request of our own.
    pub async fn request(
        &self,
        mut request: CustomRequest,
        limit: Duration,
        sender: Option<(&Caller, RequestMetaObject)>,
    ) -> Result<RawObject, CallError> {
        let (caller, mut options) = (sender.as_ref().map(|it| it.0), PeerRequestOptions::default());
        options.meta = sender.map(|(_, meta)| meta);
        let takes_turns = caller.is_some_and(|caller| self.could_confuse(caller));
        let line = self.handler.switchboard.enter(caller, takes_turns).await;
        let (lists_tools, relayed) = (request.method == "tools/list", Relayed::count());
        let bypass = self.has_streams.then(Bypass::default);
        bypass.iter().for_each(|bypass| drop(request.extensions.insert(bypass.clone())));
        let request = ClientRequest::CustomRequest(request);
        let sending = self.peer.send_request_with_option(request, options);
        let Ok(handle) = sending.await else { return Err(self.retired().await.into()) };
        line.sent_as(handle.id.clone(), handle.progress_token.clone());
        let mut pending = Pending(None);
        let handle = pending.0.insert(handle);

        let started = Instant::now();
        let mut deadline = started + limit;
        let reply = loop {
            tokio::select! {
                biased;
                reply = &mut handle.rx => break reply.unwrap_or(Err(ServiceError::TransportClosed)),
                () = line.unreadable.notified() => {
                    return Err(self.unreadable(&"it is malformed, and names no request"));
                }
                () = sleep_until(deadline) => {}
            }
            deadline = (line.heard_at() + limit).min(started + limit.max(CEILING));
            if deadline <= Instant::now() {
                return Err(CallError::OutcomeUnknown(format!(
                    "it did not answer within its timeout of {}, and was told to stop",
                    format_duration(limit)
                )));
            }
        };
        pending.0 = None;
        // rmcp hands over each notification in a task of its own. Those that came before the
        // reply must run while the line is still open.
        if Relayed::count() != relayed {
            requeue().await;
        }
        match reply {
            Ok(result) => Ok(bypass.and_then(Bypass::take).unwrap_or(result).into()),
            Err(error) => Err(Box::pin(self.explain(error, lists_tools)).await),
        }
    }

    async fn explain(&self, error: ServiceError, lists_tools: bool) -> CallError {
        let redact = |text: &dyn ToString| self.config.redactor.redact(&text.to_string());
        match error {
            ServiceError::McpError(error) if error.code == UNREADABLE => {
                self.unreadable(&error.message)
            }
            ServiceError::McpError(ErrorData { code, message, data }) => {
                let data = data.map(|data| redact(&data));
                let data = data.map(|text| serde_json::from_str(&text).unwrap_or(text.into()));
                CallError::Failed(ErrorData::new(code, redact(&message), data))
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
                // The session goes on, unless it is of no use without a new login.
                Some(http @ HttpError::Scope(_)) if !lists_tools => {
                    CallError::Refused(redact(http))
                }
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
