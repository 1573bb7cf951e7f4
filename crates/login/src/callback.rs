//! Where the browser comes back to.

use std::net::Ipv4Addr;

use axum::{
    Router,
    http::{StatusCode, Uri},
    routing::get,
};
use reqwest::Url;
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::LoginError;

pub(crate) struct Listener {
    socket: TcpListener,
    /// The redirect URI.
    pub address: String,
}

impl Listener {
    pub async fn bind(fixed: Option<u16>) -> Result<Self, LoginError> {
        let port = fixed.unwrap_or(0);
        let failed = |cause| LoginError::Port { port, cause };
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let port = socket.local_addr().map_err(failed)?.port();
        // Clients with a fixed port are registered under the name.
        let host = if fixed.is_some() { "localhost" } else { "127.0.0.1" };
        Ok(Self { socket, address: format!("http://{host}:{port}/callback") })
    }

    /// The address of the first visit that carries `state`. Any page can send others here.
    pub async fn visit(self, state: String) -> Option<Url> {
        let (sender, mut visits) = mpsc::channel(1);
        let receive = move |uri: Uri| async move {
            match answer(&format!("http://localhost{uri}"), &state) {
                Some(url) => {
                    let _ = sender.try_send(url);
                    (StatusCode::OK, "You can close this page, and return to toolsift.")
                }
                None => (StatusCode::BAD_REQUEST, "This is not the sign-in that toolsift awaits."),
            }
        };
        let server = axum::serve(self.socket, Router::new().route("/callback", get(receive)));
        let _server = AbortOnDropHandle::new(tokio::spawn(server.into_future()));
        visits.recv().await
    }
}

/// `address`, if it answers the request that had `state`.
pub(crate) fn answer(address: &str, state: &str) -> Option<Url> {
    let url = Url::parse(address.trim()).ok()?;
    (parameter(&url, "state")? == state).then_some(url)
}

pub(crate) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
