//! HTTP+SSE: a stream for each client, and an endpoint for its messages.

use std::sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed};

use axum::{
    Extension, Router,
    body::Body,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures::{StreamExt, channel::mpsc};
use serde_json::Value;

use crate::{http::asked_status, protocol::Fixture};

type Streams = Arc<Mutex<Vec<mpsc::UnboundedSender<String>>>>;

pub fn routes() -> Router<Arc<Fixture>> {
    Router::new()
        .route("/mcp", get(open))
        .route("/messages/{session}/{stream}", post(receive))
        .layer(Extension(Streams::default()))
}

async fn open(
    State(fixture): State<Arc<Fixture>>,
    Extension(streams): Extension<Streams>,
) -> Response {
    let mut streams = streams.lock().unwrap_or_else(PoisonError::into_inner);
    let own = format!("/messages/{}/{}", fixture.session.load(Relaxed), streams.len());
    let endpoint = fixture.options.endpoint.as_ref().unwrap_or(&own);
    let (sender, events) = mpsc::unbounded();
    let _ = sender.unbounded_send(format!(": hello\n\nevent: endpoint\ndata: {endpoint}\n\n"));
    streams.push(sender);
    let body = Body::from_stream(events.map(Ok::<_, !>));
    ([("content-type", "text/event-stream")], body).into_response()
}

async fn receive(
    State(fixture): State<Arc<Fixture>>,
    Extension(streams): Extension<Streams>,
    Path((session, stream)): Path<(u64, usize)>,
    body: String,
) -> Response {
    let stream = streams.lock().unwrap_or_else(PoisonError::into_inner).get(stream).cloned();
    let Some(stream) = stream.filter(|_| session == fixture.session.load(Relaxed)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let message: Value = serde_json::from_str(&body).unwrap_or_default();
    asked_status(&fixture, &message).unwrap_or_else(|| {
        let send = move |line| drop(stream.unbounded_send(format!("data: {line}\n\n")));
        tokio::spawn(async move { fixture.handle(message, &send).await });
        StatusCode::ACCEPTED.into_response()
    })
}
