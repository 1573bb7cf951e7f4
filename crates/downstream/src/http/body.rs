//! Response bodies, read within a bound.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::{StreamExt, stream::BoxStream};
use reqwest::Response;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use sse_stream::{Sse, SseStream};
use toolsift_wire::{Decoded, MAX_MESSAGE_BYTES, Malformed, Relayed, Results, decode, too_large};

use super::HttpError;

const ERROR_BYTES: usize = 16 << 10;

pub(super) async fn whole(mut response: Response) -> Result<String, HttpError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(HttpError::Unreadable(too_large()));
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// As much of an error's body as can explain it.
pub(super) async fn opening(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whatever is in the response to `request` is about it. An error under another id would reach nobody, and the call would wait out its timeout.
pub(super) fn addressed(
    message: ServerJsonRpcMessage,
    request: Option<&RequestId>,
) -> ServerJsonRpcMessage {
    match (message, request) {
        (ServerJsonRpcMessage::Error(error), Some(id)) => {
            ServerJsonRpcMessage::error(error.error, Some(id.clone()))
        }
        (mut message, request) => {
            request.into_iter().for_each(|request| Relayed::trace(&mut message, request));
            message
        }
    }
}

/// Why a stream of events broke off.
pub(super) struct Cut {
    error: sse_stream::Error,
    pub is_oversized: bool,
}

/// The events of a stream, none larger than a message may be.
pub(super) fn bounded_events(response: Response) -> BoxStream<'static, Result<Sse, Cut>> {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counter = unparsed.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.len(), Relaxed) > MAX_MESSAGE_BYTES {
            return Err(HttpError::Unreadable(too_large()));
        }
        Ok(chunk)
    });
    let events = SseStream::from_bytes_stream(chunks).map(move |event| {
        let is_oversized = unparsed.swap(0, Relaxed) > MAX_MESSAGE_BYTES;
        event.map_err(|error| Cut { error, is_oversized })
    });
    events.boxed()
}

/// The events of a stream, each rewritten so that rmcp's parser leaves its result as text.
/// One that cannot be read fails `request`, the request that the stream answers.
pub(super) fn events(
    response: Response,
    results: Results,
    request: Option<RequestId>,
) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let events = bounded_events(response).map(move |event| {
        let (event, decoded) = match event {
            Ok(mut event) => {
                let decoded = event.data.take().map(|data| decode(&data, results));
                (event, decoded.unwrap_or(Decoded::Noise))
            }
            Err(cut) if cut.is_oversized && request.is_some() => {
                (Sse::default(), Decoded::Malformed(Malformed::reply(None, too_large())))
            }
            Err(cut) => return Err(cut.error),
        };
        let message = match decoded {
            Decoded::Message(message) => Some(addressed(message, request.as_ref())),
            Decoded::Malformed(malformed) => {
                Malformed { id: request.clone().or(malformed.id), ..malformed }.into_reply()
            }
            Decoded::Noise => None,
        };
        Ok(Sse { data: message.and_then(|message| serde_json::to_string(&message).ok()), ..event })
    });
    events.boxed()
}
