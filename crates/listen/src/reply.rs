//! A handler's messages as an HTTP response.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::{Stream, StreamExt, stream};
use rmcp::{
    RoleServer,
    model::{ErrorCode, JsonRpcMessage, ServerJsonRpcMessage},
    transport::common::http_header::{EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE},
};
use tokio::time::timeout;
use toolsift_wire::{Era, Results, Side};

use crate::replies::Replies;

/// After this, a stream is opened, so that nothing in between gives up on a silent request.
const QUICK: Duration = Duration::from_secs(2);
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// Plain JSON if the answer comes first and soon, and otherwise a stream. `end` gets the answer,
/// and is dropped if the client leaves before.
pub(crate) async fn answer(
    mut replies: Replies,
    era: Era,
    end: impl FnOnce(&ServerJsonRpcMessage) + Send + 'static,
) -> Response {
    let mut first = timeout(QUICK, replies.first()).await.ok().flatten();
    if let Some(message) = first.take_if(|message| is_answer(message)) {
        end(&message);
        return json(status(&message, era), *message);
    }
    let rest = stream::unfold(Some((replies.rest(), end)), |open| async move {
        let (mut messages, end) = open?;
        let message = messages.recv().await?;
        if is_answer(&message) {
            end(&message);
            return Some((message, None));
        }
        Some((message, Some((messages, end))))
    });
    events(stream::iter(first).chain(rest))
}

pub(crate) fn json(status: StatusCode, message: ServerJsonRpcMessage) -> Response {
    match encode(message) {
        Ok(body) => (status, [(header::CONTENT_TYPE, JSON_MIME_TYPE)], body).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

pub(crate) fn events(
    messages: impl Stream<Item = Box<ServerJsonRpcMessage>> + Send + 'static,
) -> Response {
    let frames = stream::unfold(Box::pin(messages), |mut messages| async move {
        let frame = match timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => encode(*message?).map(|line| [b"data: ", &*line, b"\n\n"].concat()),
            Err(_) => Ok(b":\n\n".to_vec()),
        };
        Some((frame, messages))
    });
    let headers = [
        ("content-type", EVENT_STREAM_MIME_TYPE),
        ("cache-control", "no-cache"),
        // Or nginx holds events back.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(frames)).into_response()
}

/// Cuts a stream off at `end`. Any other response is whole already.
pub(crate) fn until(
    response: Response,
    end: impl Future<Output: Send> + Send + 'static,
) -> Response {
    response.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().take_until(end)),
    })
}

fn encode(message: ServerJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    RoleServer::encode(message, &mut Results::Typed)
}

fn is_answer(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

/// To a legacy client, 404 would mean that its session has ended.
fn status(answer: &ServerJsonRpcMessage, era: Era) -> StatusCode {
    let (JsonRpcMessage::Error(answer), Era::Modern) = (answer, era) else { return StatusCode::OK };
    match answer.error.code {
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION
        | ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
        | ErrorCode::HEADER_MISMATCH => StatusCode::BAD_REQUEST,
        ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}
