//! Each request to the endpoint is counted, and is one line of the log once it has ended.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use axum::{
    extract::Request,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};
use prometheus::{IntCounterVec, IntGauge, Opts, Registry};
use rmcp::{
    ServerHandler,
    model::{ClientJsonRpcMessage, ClientRequest, GetMeta, JsonRpcMessage},
};
use tokio_util::sync::CancellationToken;
use toolsift_wire::{RAW, trace};
use tracing::Level;

use crate::{endpoint::Endpoint, reply};

/// As nginx writes it, for a client that left before any response.
const LEFT: &str = "499";
const LONGEST_TEXT: usize = 200;

tokio::task_local! {
    static ENTRY: Arc<Entry>;
}

pub(crate) struct Traffic {
    requests: IntCounterVec,
    refusals: IntCounterVec,
    in_flight: IntGauge,
    streams: IntGauge,
    /// Ends the streams that would never end by themselves.
    closed: CancellationToken,
}

struct Entry {
    traffic: Arc<Traffic>,
    started: Instant,
    verb: Method,
    /// It is a stream of notifications, and no call.
    listens: bool,
    status: OnceLock<StatusCode>,
    identity: OnceLock<String>,
    subject: OnceLock<Subject>,
    refusal: OnceLock<String>,
}

#[derive(Default)]
struct Subject {
    method: Option<String>,
    tool: Option<String>,
    trace_id: Option<String>,
}

impl Traffic {
    pub fn new(registry: &Registry, closed: CancellationToken) -> prometheus::Result<Self> {
        let by_status = |name, help| IntCounterVec::new(Opts::new(name, help), &["status"]);
        let traffic = Self {
            requests: by_status("toolsift_http_requests_total", "Requests that have ended.")?,
            refusals: by_status("toolsift_http_refusals_total", "Requests turned away unread.")?,
            in_flight: IntGauge::new("toolsift_http_requests_in_flight", "Requests under way.")?,
            streams: IntGauge::new("toolsift_http_streams", "Open streams of notifications.")?,
            closed,
        };
        registry.register(Box::new(traffic.requests.clone()))?;
        registry.register(Box::new(traffic.refusals.clone()))?;
        registry.register(Box::new(traffic.in_flight.clone()))?;
        registry.register(Box::new(traffic.streams.clone()))?;
        Ok(traffic)
    }

    fn gauge(&self, listens: bool) -> &IntGauge {
        if listens { &self.streams } else { &self.in_flight }
    }

    pub async fn watch<S: ServerHandler>(
        self: Arc<Self>,
        endpoint: Arc<Endpoint<S>>,
        request: Request,
    ) -> Response {
        let verb = request.method().clone();
        let listens = verb == Method::GET
            || request.headers().get("mcp-method").is_some_and(|it| it == "subscriptions/listen");
        self.gauge(listens).inc();
        let (status, identity, subject, refusal) = Default::default();
        let (traffic, started) = (self, Instant::now());
        let entry =
            Arc::new(Entry { traffic, started, verb, listens, status, identity, subject, refusal });
        let answer = async { endpoint.answer(request).await.into_response() };
        let response = ENTRY.scope(entry.clone(), answer).await;
        let _ = entry.status.set(response.status());
        reply::until(response, async move {
            // The entry lasts as long as a stream does.
            match entry.listens {
                true => entry.traffic.closed.cancelled().await,
                false => std::future::pending().await,
            }
            drop(entry);
        })
    }
}

/// Notes who sent the current request.
pub(crate) fn is_from(identity: &str) {
    if !identity.is_empty() {
        let _ = ENTRY.try_with(|entry| drop(entry.identity.set(clip(identity))));
    }
}

/// Notes what the current request asks for. Arguments and URIs may hold secrets, and are left out.
pub(crate) fn asks(message: &ClientJsonRpcMessage) {
    let JsonRpcMessage::Request(sent) = message else { return };
    if !tracing::enabled!(Level::INFO) {
        return;
    }
    let method = sent.request.method().trim_start_matches(RAW);
    let tool = match &sent.request {
        ClientRequest::CustomRequest(call) if method == "tools/call" => {
            call.params.as_ref().and_then(|params| params["name"].as_str())
        }
        _ => None,
    };
    let trace_id = sent.request.get_meta().get_traceparent().and_then(trace::trace_id);
    let [method, tool, trace_id] = [Some(method), tool, trace_id].map(|text| text.map(clip));
    let _ = ENTRY.try_with(|entry| drop(entry.subject.set(Subject { method, tool, trace_id })));
}

/// Notes that the current request reached no handler.
pub(crate) fn refused(cause: &str) {
    let _ = ENTRY.try_with(|entry| drop(entry.refusal.set(clip(cause))));
}

fn clip(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

impl Drop for Entry {
    fn drop(&mut self) {
        let status = self.status.get().map_or(LEFT, StatusCode::as_str);
        self.traffic.gauge(self.listens).dec();
        self.traffic.requests.with_label_values(&[status]).inc();
        if self.refusal.get().is_some() {
            self.traffic.refusals.with_label_values(&[status]).inc();
        }
        let Subject { method, tool, trace_id } = self.subject.take().unwrap_or_default();
        tracing::info!(
            http = clip(self.verb.as_str()),
            status = status.parse::<u16>().ok(),
            identity = self.identity.get(),
            method,
            tool,
            ms = self.started.elapsed().as_micros() as f64 / 1000.0,
            trace_id,
            refusal = self.refusal.get(),
            "request"
        );
    }
}
