//! The socket.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    str::FromStr,
    sync::Arc,
};

use axum::{Router, routing::get};
use rmcp::ServerHandler;
use tokio::net::{TcpListener, TcpSocket};
use toolsift_config::{HttpSettings, Identity};

use crate::{
    Oversight,
    door::{Admission, Door},
    endpoint::Endpoint,
    guard::Guard,
    limiter::Limiter,
    metadata::WELL_KNOWN,
    sessions::Sessions,
    stateless::Stateless,
};

pub(crate) const PATH: &str = "/mcp";
const BACKLOG: u32 = 4096;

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
    pub(crate) socket: TcpListener,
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

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn is_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// Serves until it has drained, with a new handler for each legacy session and modern request.
    pub async fn serve<S: ServerHandler>(
        self,
        settings: &HttpSettings,
        admission: Admission,
        oversight: Oversight,
        new_handler: impl Fn(&Identity) -> S + Send + Sync + 'static,
    ) -> prometheus::Result<()> {
        let endpoint = Arc::new(Endpoint {
            guard: Guard::new(settings, self.address.ip()),
            door: Door::new(admission, settings.limits),
            limiter: Limiter::default(),
            sessions: Sessions::new(settings),
            stateless: Stateless::new(),
            new_handler: Box::new(new_handler),
        });
        let describer = endpoint.clone();
        let describe = get(move |request| async move { describer.describe(request).await });
        let routes = Router::new()
            .route(WELL_KNOWN, describe.clone())
            .route(&format!("{WELL_KNOWN}/{{*path}}"), describe);
        oversight.serve(self.socket, settings, endpoint, routes).await
    }
}
