use std::{
    io::{self, Write},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use futures::{StreamExt, channel::mpsc};
use serde_json::{Value, json};

use crate::{Era, Fault, Replies, oauth, protocol::Fixture, sse};

pub async fn serve(fixture: Arc<Fixture>) -> io::Result<()> {
    let listener =
        tokio::net::TcpListener::bind((fixture.options.address, fixture.options.port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    writeln!(io::stdout(), "{origin}/mcp")?;
    let routes = match fixture.options.http {
        Some(Replies::Sse) => sse::routes(),
        _ => Router::new().route("/mcp", post(reply)),
    };
    let routes = routes
        .fallback(StatusCode::NOT_FOUND)
        .layer(middleware::from_fn_with_state(fixture.clone(), admit))
        .merge(oauth::routes(&origin, &fixture))
        .layer(DefaultBodyLimit::disable());
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes.with_state(fixture)).await
}

async fn admit(State(fixture): State<Arc<Fixture>>, request: Request, next: Next) -> Response {
    let header = request.headers().get("authorization").and_then(|value| value.to_str().ok());
    let token = header.and_then(|value| value.strip_prefix("Bearer "));
    if fixture.has(Fault::QuoteRequest) {
        let quote = format!("{} {:?}", request.uri(), request.headers());
        (StatusCode::FORBIDDEN, quote).into_response()
    } else if token != fixture.options.token.as_deref() && !request.uri().path().contains("/.") {
        let challenges = fixture.has(Fault::ChallengePosts) && request.method() == "POST";
        let challenge = challenges.then_some([("www-authenticate", r#"Bearer scope="read""#)]);
        (StatusCode::UNAUTHORIZED, challenge, format!("{token:?} is no token of ours"))
            .into_response()
    } else {
        next.run(request).await
    }
}

/// The answer to a call of `http_status`.
pub fn asked_status(fixture: &Fixture, message: &Value) -> Option<Response> {
    (message["params"]["name"] == "http_status").then(|| {
        fixture.record("call http_status");
        let arguments = &message["params"]["arguments"];
        let status = StatusCode::from_u16(arguments["status"].as_u64().unwrap_or(500) as u16);
        let body = arguments["body"].as_str().unwrap_or("the plan does not cover this");
        let challenge = arguments["challenge"].as_str().map(|text| [("www-authenticate", text)]);
        (status.unwrap_or_default(), challenge, body.to_owned()).into_response()
    })
}

async fn reply(State(fixture): State<Arc<Fixture>>, headers: HeaderMap, body: String) -> Response {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let mut message: Value = serde_json::from_str(&body).unwrap_or_default();
    let session = fixture.session.load(Relaxed).to_string();
    if fixture.options.era == Era::Legacy && message["method"] != "initialize" {
        match header("mcp-session-id") {
            None => return (StatusCode::BAD_REQUEST, "no session").into_response(),
            Some(id) if id == session => {}
            Some(_) if fixture.has(Fault::MisaddressErrors) => {
                let error = json!({ "code": -32600, "message": "Session not found" });
                let body = json!({ "jsonrpc": "2.0", "id": "server-error", "error": error });
                return (StatusCode::NOT_FOUND, body.to_string()).into_response();
            }
            Some(_) if fixture.has(Fault::BlameSession) => {
                let error = json!({ "code": -32000, "message": "No valid session ID provided" });
                let body = json!({ "jsonrpc": "2.0", "id": message["id"], "error": error });
                return (StatusCode::BAD_REQUEST, body.to_string()).into_response();
            }
            Some(_) => return StatusCode::NOT_FOUND.into_response(),
        }
    }
    if let Some(response) = asked_status(&fixture, &message) {
        return response;
    }
    if message["method"] == "tools/call" {
        let is_ours =
            |name: &str| ["mcp-param-", "trace", "baggage"].iter().any(|it| name.starts_with(it));
        let ours = headers.keys().filter(|name| is_ours(name.as_str()));
        message["params"]["headers"] =
            ours.map(|name| (name.as_str(), header(name.as_str()))).collect();
    }

    let is_request = message.get("id").is_some() && message.get("method").is_some();
    let streams = fixture.options.http == Some(Replies::Events);
    let (sender, lines) = mpsc::unbounded();
    tokio::spawn(async move {
        fixture.handle(message, &|line| drop(sender.unbounded_send(line))).await
    });
    let head = |kind| [("content-type", kind), ("mcp-session-id", session.as_str())];
    if !is_request {
        StatusCode::ACCEPTED.into_response()
    } else if streams {
        let events =
            lines.map(|line| Ok::<_, !>(format!("event: message\r\ndata: {line}\r\n\r\n")));
        (head("text/event-stream"), Body::from_stream(events)).into_response()
    } else {
        let last = lines.collect::<Vec<String>>().await.pop();
        (head("application/json"), last.unwrap_or_default()).into_response()
    }
}
