//! What stands around the endpoint for those who run it: probes, metrics, and the way to stop.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use futures::future::BoxFuture;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use prometheus::{IntGauge, Registry, TEXT_FORMAT, TextEncoder};
use rmcp::ServerHandler;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::task::AbortOnDropHandle;
use toolsift_config::HttpSettings;

use crate::{
    Listener, connections::Connections, endpoint::Endpoint, listener::PATH, refusal::Refusal,
    traffic::Traffic,
};

/// Off loopback, there may be a balancer that has to notice.
const USUAL_DELAY: Duration = Duration::from_secs(5);

pub struct Oversight {
    /// The handlers' own metrics.
    pub registry: Registry,
    /// Where `/metrics` needs no token.
    pub scrapers: Option<Listener>,
    /// Draining starts when this is ready.
    pub stop: BoxFuture<'static, ()>,
    /// Waits for the calls whose connections have gone. It is polled once all have.
    pub idle: BoxFuture<'static, ()>,
}

struct Metrics<S> {
    registry: Registry,
    sessions: IntGauge,
    endpoint: Arc<Endpoint<S>>,
}

impl Oversight {
    /// Serves `endpoint` at its path, beside `routes`, until it has drained.
    pub(crate) async fn serve<S: ServerHandler>(
        self,
        socket: TcpListener,
        settings: &HttpSettings,
        endpoint: Arc<Endpoint<S>>,
        routes: Router,
    ) -> prometheus::Result<()> {
        let Self { registry, scrapers, stop, idle } = self;
        let connections = Connections::default();
        let traffic = Arc::new(Traffic::new(&registry, connections.closed.clone())?);
        let sessions = IntGauge::new("toolsift_sessions", "Open legacy sessions.")?;
        registry.register(Box::new(sessions.clone()))?;
        let metrics = Arc::new(Metrics { registry, sessions, endpoint: endpoint.clone() });

        let draining = connections.draining.clone();
        let readiness = move || async move {
            match draining.is_cancelled() {
                true => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
                false => (StatusCode::OK, "ready\n"),
            }
        };
        let probes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness));
        // It outlasts the drain, so that the drain can be watched.
        let _scrapers = scrapers.map(|Listener { socket, .. }| {
            let routes = probes.clone().route("/metrics", get(scrape).with_state(metrics.clone()));
            AbortOnDropHandle::new(tokio::spawn(async move {
                let answer = move |request| route(&routes, request);
                Connections::default().accept(socket, answer, std::future::pending()).await;
            }))
        });
        let routes =
            routes.merge(probes).route("/metrics", get(scrape_with_token).with_state(metrics));
        // The router would wrap each call in several layers, and clone them all.
        let answer = move |request: Request| match request.uri().path() {
            PATH => {
                let (place, endpoint) = (Box::new_uninit(), endpoint.clone());
                Box::into_pin(Box::write(place, traffic.clone().watch(endpoint, request)))
            }
            _ => route(&routes, request),
        };

        let is_local = socket.local_addr().is_ok_and(|address| address.ip().is_loopback());
        let delay = settings.drain_delay.or((!is_local).then_some(USUAL_DELAY)).unwrap_or_default();
        let noticed = async {
            stop.await;
            tracing::info!("draining: new requests are taken for another {delay:?}");
            connections.draining.cancel();
            tokio::time::sleep(delay).await;
        };
        connections.accept(socket, answer, noticed).await;
        let limit = settings.drain_timeout;
        let finished = async {
            connections.finish().await;
            idle.await;
        };
        match timeout(limit, finished).await {
            Ok(()) => tracing::info!("drained"),
            Err(_) => {
                tracing::warn!(
                    "calls still run after {limit:?}, and are ended. See `drain_timeout`"
                );
            }
        }
        Ok(())
    }
}

fn route(routes: &Router, request: Request) -> BoxFuture<'static, Response> {
    let routed = TowerToHyperService::new(routes.clone()).call(request);
    Box::pin(async { routed.await.into_response() })
}

async fn scrape_with_token<S: ServerHandler>(
    metrics: State<Arc<Metrics<S>>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    if metrics.endpoint.admit(&headers).await?.identity.profile.is_some() {
        let cause = "metrics name every server, so they need a token without a profile";
        return Err(Refusal::new(StatusCode::FORBIDDEN, cause));
    }
    Ok(scrape(metrics).await)
}

async fn scrape<S>(metrics: State<Arc<Metrics<S>>>) -> Response {
    metrics.sessions.set(metrics.endpoint.sessions.count() as i64);
    match TextEncoder.encode_to_string(&metrics.registry.gather()) {
        Ok(text) => ([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response(),
    }
}
