//! The short way to a handler.
//!
//! rmcp's loop passes a request through three tasks and two queues, which takes about as long as
//! all of our own work on a call. So a transport hands calls to rmcp's dispatch itself, and leaves
//! the handshake and all that a handler sends meanwhile to the loop.

use std::{
    mem::{replace, take},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use futures::FutureExt;
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
        RequestId, ServerJsonRpcMessage, ServerResult,
    },
    service::{DynService, RequestContext},
};
use tokio_util::sync::CancellationToken;

type Outcome = Result<ServerResult, ErrorData>;

pub struct Shortcut {
    pub handler: Arc<dyn DynService<RoleServer>>,
    /// The loop through which the handler reaches the client.
    pub peer: Arc<Peer<RoleServer>>,
}

impl Shortcut {
    /// Takes out the contents of `request`, if it may go this way. A handshake or a subscription
    /// changes what the loop knows.
    pub fn take(request: &mut ClientRequest) -> Option<ClientRequest> {
        matches!(request, ClientRequest::CustomRequest(_) | ClientRequest::PingRequest(_))
            .then(|| replace(request, ClientRequest::PingRequest(Default::default())))
    }

    /// The answer to a request, and the token that cuts it short.
    pub fn answer(
        &self,
        id: RequestId,
        mut request: ClientRequest,
    ) -> (impl Future<Output = Outcome> + use<>, CancellationToken) {
        let mut context = RequestContext::new(id, Peer::clone(&self.peer));
        context.extensions = take(request.extensions_mut());
        context.meta = context.extensions.remove().unwrap_or_default();
        let (handler, stop) = (self.handler.clone(), context.ct.clone());
        let answer = async move {
            let answer = handler.handle_request(request, context);
            let answer = AssertUnwindSafe(answer).catch_unwind().await;
            answer.unwrap_or_else(|_| Err(ErrorData::internal_error("the request failed", None)))
        };
        (answer, stop)
    }
}

pub fn answer_to(id: RequestId, outcome: Outcome) -> ServerJsonRpcMessage {
    match outcome {
        Ok(result) => JsonRpcMessage::response(result, id),
        Err(error) => JsonRpcMessage::error(error, Some(id)),
    }
}

/// The request that `message` cancels. It gets no answer.
pub fn cancelled(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Notification(sent)
            if let ClientNotification::CancelledNotification(it) = &sent.notification =>
        {
            it.params.request_id.as_ref()
        }
        _ => None,
    }
}
