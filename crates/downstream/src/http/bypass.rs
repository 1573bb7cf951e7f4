//! A result's way round rmcp's reader of events, for which it would have to be quoted, and then
//! be read and copied again.

use std::sync::{Arc, Mutex};

use rmcp::model::{RequestId, ServerJsonRpcMessage, ServerResult};

/// It goes out with a request, and gets the result if that comes on the request's own stream.
#[derive(Clone, Default)]
pub(crate) struct Bypass(Arc<Mutex<Option<ServerResult>>>);

impl Bypass {
    /// Of the first answer to `request`, only an empty result is left for rmcp.
    pub(super) fn divert(&self, message: &mut ServerJsonRpcMessage, request: &RequestId) {
        if let ServerJsonRpcMessage::Response(answer) = message
            && answer.id == *request
            && let Ok(mut held) = self.0.lock()
        {
            held.get_or_insert(std::mem::replace(&mut answer.result, ServerResult::empty(())));
        }
    }

    pub fn take(self) -> Option<ServerResult> {
        self.0.lock().ok()?.take()
    }
}
