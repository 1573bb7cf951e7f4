//! The way to a legacy session's handler.

use std::sync::{Arc, OnceLock};

use rmcp::{
    ErrorData, ServerHandler, ServiceExt,
    model::{ClientJsonRpcMessage, JsonRpcMessage},
};
use tokio_util::sync::CancellationToken;
use toolsift_wire::{Shortcut, cancelled};

use crate::{
    limiter::Turn,
    replies::{Messages, Replies},
    sorter::{Inbox, Requests, Sorter},
};

pub(crate) struct Channel {
    inbox: Inbox,
    requests: Requests,
    /// There is none before the handshake.
    shortcut: Arc<OnceLock<Shortcut>>,
}

impl Channel {
    /// Runs `handler` until `ended`. Also returns the messages that belong to no request.
    pub fn open(handler: impl ServerHandler, ended: CancellationToken) -> (Self, Messages) {
        let (requests, shortcut) = (Requests::default(), Arc::new(OnceLock::new()));
        let (sorter, inbox, unrelated) = Sorter::new(requests.clone());
        let channel = Self { inbox, requests: requests.clone(), shortcut: shortcut.clone() };
        let handler = Arc::new(handler);
        tokio::spawn(async move {
            let _ends_the_session = ended.clone().drop_guard();
            // Boxed, since it is large and the session lasts.
            let handshake = Box::pin(handler.clone().serve_with_ct(sorter, ended.clone()));
            let Ok(running) = handshake.await else { return };
            let _ = shortcut.set(Shortcut { handler, peer: running.peer().clone().into() });
            ended.run_until_cancelled(running.waiting()).await;
            // Now, and not once the loop has sent its last messages.
            requests.stop();
        });
        (channel, unrelated)
    }

    /// Hands over a message. A request gets replies, which end with its answer.
    pub async fn deliver(
        &self,
        mut message: Box<ClientJsonRpcMessage>,
        turn: Option<Turn>,
    ) -> Result<Option<Replies>, ErrorData> {
        if let Some(shortcut) = self.shortcut.get().filter(|_| !self.inbox.is_closed())
            && let JsonRpcMessage::Request(sent) = &mut *message
            && let Some(request) = Shortcut::take(&mut sent.request)
        {
            let (key, id) = (sent.id.clone(), sent.id.clone());
            return Ok(Some(self.requests.run(shortcut, key, id, request, turn)?.0));
        }
        // First, since the client may leave during the wait.
        let place = self.inbox.reserve().await;
        let place = place.map_err(|_| ErrorData::invalid_request("the session has ended", None))?;
        cancelled(&message).inspect(|id| self.requests.withdraw(id));
        let replies = match &*message {
            JsonRpcMessage::Request(sent) => {
                Some(self.requests.open(sent.id.clone(), turn, None)?)
            }
            _ => None,
        };
        place.send(message);
        Ok(replies.map(Replies::from))
    }
}
