//! Requests that share an id. The protocol forbids it, and rmcp would answer only one of them.

use std::collections::HashMap;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};

#[derive(Default)]
pub(crate) struct Ids {
    /// The client's id for each request under way, by the id that rmcp has.
    under_way: HashMap<RequestId, RequestId>,
    aliases: u64,
}

impl Ids {
    pub fn received(&mut self, message: &mut ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                let own = request.id.clone();
                while self.under_way.contains_key(&request.id) {
                    self.aliases += 1;
                    request.id = RequestId::String(format!("alias-{}", self.aliases).into());
                }
                self.under_way.insert(request.id.clone(), own);
            }
            // A cancelled request gets no answer.
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.under_way.remove(id);
                }
            }
            _ => {}
        }
    }

    pub fn sending(&mut self, message: &mut ServerJsonRpcMessage) {
        let id = match message {
            JsonRpcMessage::Response(response) => Some(&mut response.id),
            JsonRpcMessage::Error(error) => error.id.as_mut(),
            _ => None,
        };
        if let Some(id) = id
            && let Some(own) = self.under_way.remove(id)
        {
            *id = own;
        }
    }
}
