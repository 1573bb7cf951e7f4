//! Response bodies, read within a bound.

use bstr::ByteVec;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::Response;
use rmcp::model::{ClientRequest, GetExtensions, JsonRpcRequest, RequestId, ServerJsonRpcMessage};
use sse_stream::Sse;
use toolsift_wire::{
    Decoded, MAX_MESSAGE_BYTES, Malformed, Relayed, Results, decode, make_room, too_large,
};

use super::{Bypass, HttpError, event_reader::EventReader};

const ERROR_BYTES: usize = 16 << 10;

pub(super) async fn whole(mut response: Response) -> Result<String, HttpError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        make_room(&mut bytes, chunk.len());
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(HttpError::Unreadable(too_large()));
        }
    }
    Ok(bytes.into_string_lossy())
}

/// As much of an error's body as can explain it.
pub(super) async fn opening(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    bytes.into_string_lossy()
}

/// Whatever is in the response to `request` is about it. An error under another id would reach
/// nobody, and the call would wait out its timeout.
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
    let mut reader = EventReader::default();
    let cut = |error: HttpError, is_oversized| {
        Err(Cut { error: sse_stream::Error::Body(error.into()), is_oversized })
    };
    let events = response.bytes_stream().flat_map(move |chunk| {
        stream::iter(match chunk {
            Err(error) => vec![cut(error.into(), false)],
            Ok(_) if reader.held_bytes() > MAX_MESSAGE_BYTES => {
                reader = EventReader::default();
                vec![cut(HttpError::Unreadable(too_large()), true)]
            }
            Ok(chunk) => reader.read(&chunk).into_iter().map(Ok).collect(),
        })
    });
    events.boxed()
}

/// The events of a stream, each rewritten so that rmcp's parser leaves its result as text.
/// One that cannot be read fails `sent`, the request that the stream answers.
pub(super) fn events(
    response: Response,
    results: Results,
    sent: Option<&JsonRpcRequest<ClientRequest>>,
) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let request = sent.map(|sent| sent.id.clone());
    let bypass = sent.and_then(|sent| sent.request.extensions().get::<Bypass>().cloned());
    let events = bounded_events(response).map(move |event| {
        let (event, decoded) = match event {
            Ok(mut event) => {
                let decoded = event.data.take().map(|data| decode(data, results));
                (event, decoded.unwrap_or(Decoded::Noise))
            }
            Err(cut) if cut.is_oversized && request.is_some() => {
                (Sse::default(), Decoded::Malformed(Malformed::reply(None, too_large())))
            }
            Err(cut) => return Err(cut.error),
        };
        let message = match decoded {
            Decoded::Message(mut message) => {
                bypass.iter().zip(&request).for_each(|(it, id)| it.divert(&mut message, id));
                Some(addressed(message, request.as_ref()))
            }
            Decoded::Malformed(malformed) => {
                Malformed { id: request.clone().or(malformed.id), ..malformed }.into_reply()
            }
            Decoded::Noise => None,
        };
        Ok(Sse { data: message.and_then(for_rmcp), ..event })
    });
    events.boxed()
}

/// rmcp skips an event that is nested too deeply for it, so an error goes without such `data`.
fn for_rmcp(message: ServerJsonRpcMessage) -> Option<String> {
    let text = serde_json::to_string(&message).ok()?;
    match message {
        ServerJsonRpcMessage::Error(mut reply) if text.parse::<serde_json::Value>().is_err() => {
            reply.error.data = None;
            serde_json::to_string(&reply).ok()
        }
        _ => Some(text),
    }
}
