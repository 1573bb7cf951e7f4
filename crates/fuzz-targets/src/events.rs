//! A server's event stream, however the network cuts it up.

#[expect(dead_code, reason = "only events are read here")]
#[path = "../../downstream/src/http/body.rs"]
mod body;
#[path = "../../downstream/src/http/bypass.rs"]
mod bypass;
#[path = "../../downstream/src/http/event_reader.rs"]
mod event_reader;

use futures::{StreamExt, executor::block_on, stream};
use rmcp::model::{ClientRequest, CustomRequest, JsonRpcRequest, RequestId, ServerJsonRpcMessage};
use sse_stream::Sse;
use toolsift_wire::{RawObject, Results};

use bypass::Bypass;

/// As much of downstream's error as `body` needs.
#[derive(Debug, thiserror::Error)]
enum HttpError {
    #[error(transparent)]
    Broken(#[from] reqwest::Error),
    #[error("{0}")]
    Unreadable(String),
}

pub fn read(bytes: &[u8]) {
    let whole = events(bytes, bytes.len().max(1));
    assert_eq!(events(bytes, 1 + bytes.len() % 7), whole);
    let is_reply = |data: &&str| RawObject::parse(data).expect("JSON").text("method").is_none();
    for data in whole.0.iter().filter_map(|event| event.data.as_deref()).filter(is_reply) {
        // rmcp skips an event that it cannot read, and the call would wait out its timeout.
        serde_json::from_str::<ServerJsonRpcMessage>(data).expect("rmcp reads what it is handed");
    }
}

/// What rmcp gets, and the result that goes round it.
fn events(bytes: &[u8], chunk: usize) -> (Vec<Sse>, Option<RawObject>) {
    let chunks: Vec<std::io::Result<_>> = bytes.chunks(chunk).map(|c| Ok(c.to_vec())).collect();
    let response = http::Response::new(reqwest::Body::wrap_stream(stream::iter(chunks)));
    let (mut call, bypass) = (CustomRequest::new("tools/call", None), Bypass::default());
    call.extensions.insert(bypass.clone());
    let sent = JsonRpcRequest::new(RequestId::Number(1), ClientRequest::CustomRequest(call));
    let events = body::events(response.into(), Results::Raw, Some(&sent));
    // The standard has no malformed stream: a line that makes no sense is ignored.
    let events = block_on(events.map(|event| event.expect("the stream is not cut")).collect());
    (events, bypass.take().map(RawObject::from))
}
