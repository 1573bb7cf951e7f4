//! The socket, and the limits on its connections.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    str::FromStr,
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::Request,
    routing::{any, get},
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rmcp::ServerHandler;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Semaphore,
};
use toolsift_config::{HttpSettings, Identity};

use crate::{
    door::{Admission, Door},
    endpoint::Endpoint,
    guard::Guard,
    limiter::Limiter,
    metadata::WELL_KNOWN,
    sessions::Sessions,
};

pub(crate) const PATH: &str = "/mcp";
const MOST_CONNECTIONS: usize = 16_384;
const BACKLOG: u32 = 4096;
const MAX_HEADER_BYTES: usize = 256 << 10;
/// It also ends an idle connection, so it is longer than the minute for which proxies reuse one.
const HEADER_TIME: Duration = Duration::from_secs(75);
/// Accepting fails while descriptors are used up, and would fail again at once.
const AFTER_FAILURE: Duration = Duration::from_millis(250);

/// Where to listen. Without a host, that is loopback.
#[derive(Debug, Clone, Copy)]
pub struct Address(SocketAddr);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
        let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        let address = on_loopback.or_else(|_| text.parse());
        address.map(Self).map_err(|_| "give a port, or an IP address and a port: 0.0.0.0:8080")
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot listen on {address}: {cause}\n  help: choose another address; port 0 takes any free port"
)]
pub struct ListenError {
    address: SocketAddr,
    cause: io::Error,
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    pub fn bind(Address(address): Address) -> Result<Self, ListenError> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let another program take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)? })
        };
        bind().map_err(|cause| ListenError { address, cause })
    }

    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    pub fn is_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// Serves until it is dropped, with a new handler for each legacy session and modern request.
    pub async fn serve<S: ServerHandler>(
        self,
        settings: &HttpSettings,
        admission: Admission,
        new_handler: impl Fn(&Identity) -> S + Send + Sync + 'static,
    ) {
        let endpoint = Arc::new(Endpoint {
            guard: Guard::new(settings, self.address.ip()),
            door: Door::new(admission, settings.limits),
            limiter: Limiter::default(),
            sessions: Sessions::new(settings),
            new_handler: Box::new(new_handler),
        });
        let describer = endpoint.clone();
        let describe = get(move |request| async move { describer.describe(request).await });
        let routes = Router::new()
            .route(WELL_KNOWN, describe.clone())
            .route(&format!("{WELL_KNOWN}/{{*path}}"), describe);
        let answer = move |request: Request| async move { endpoint.answer(request).await };
        let service = TowerToHyperService::new(routes.route(PATH, any(answer)));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
        http.max_buf_size(MAX_HEADER_BYTES);

        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    let connection = http.serve_connection(TokioIo::new(stream), service.clone());
                    tokio::spawn(async move { drop((connection.await, place)) });
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(AFTER_FAILURE).await;
                }
            }
        }
    }
}
