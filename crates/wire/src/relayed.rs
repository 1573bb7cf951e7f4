use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rmcp::model::{
    CustomNotification, CustomRequest, RequestId, ServerJsonRpcMessage, ServerNotification,
    ServerRequest,
};
use serde_json::Value;

/// The method under which it travels through rmcp, which would drop the fields it does not know.
const METHOD: &str = "toolsift/relayed";

static COUNT: AtomicU64 = AtomicU64::new(0);

/// A request or notification from a server that is meant for the client.
#[derive(Debug, Clone)]
pub struct Relayed {
    pub method: String,
    pub params: Value,
    /// Our request on whose stream it came. Only Streamable HTTP can tell.
    pub during: Option<RequestId>,
}

impl Relayed {
    /// Stands for a reply that cannot be read and names no request.
    pub const UNREADABLE: &str = "unreadable";

    pub fn new(method: impl Into<String>, params: Value) -> Self {
        Self { method: method.into(), params, during: None }
    }

    /// How many have come so far, from all servers.
    pub fn count() -> u64 {
        COUNT.load(Relaxed)
    }

    /// Reads the parts of a custom request or notification.
    pub fn unwrap(method: &str, params: Option<Value>) -> Option<Self> {
        let mut parts = params.filter(|_| method == METHOD)?;
        Some(Self {
            method: parts.get("method")?.as_str()?.to_owned(),
            params: parts.get_mut("params")?.take(),
            during: serde_json::from_str(parts.get("during").and_then(Value::as_str).unwrap_or(""))
                .ok(),
        })
    }

    /// A request if it has an `id`.
    pub(crate) fn wrap(self, id: Option<RequestId>) -> ServerJsonRpcMessage {
        COUNT.fetch_add(1, Relaxed);
        let parts =
            Some(Value::from_iter([("method", self.method.into()), ("params", self.params)]));
        match id {
            Some(id) => ServerJsonRpcMessage::request(
                ServerRequest::CustomRequest(CustomRequest::new(METHOD, parts)),
                id,
            ),
            None => ServerJsonRpcMessage::notification(ServerNotification::CustomNotification(
                CustomNotification::new(METHOD, parts),
            )),
        }
    }

    /// Notes that `message`, if it is one of these, came on the stream of `request`.
    pub fn trace(message: &mut ServerJsonRpcMessage, request: &RequestId) {
        let params = match message {
            ServerJsonRpcMessage::Request(sent) => match &mut sent.request {
                ServerRequest::CustomRequest(custom) => &mut custom.params,
                _ => return,
            },
            ServerJsonRpcMessage::Notification(sent) => match &mut sent.notification {
                ServerNotification::CustomNotification(custom) => &mut custom.params,
                _ => return,
            },
            _ => return,
        };
        if let Some(Value::Object(parts)) = params {
            let id = request.clone().into_json_value().to_string();
            parts.insert("during".to_owned(), id.into());
        }
    }
}
