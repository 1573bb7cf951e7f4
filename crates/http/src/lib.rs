//! HTTP clients that work on company networks. Every request that toolsift makes, to a
//! server, to its sign-in service or for a model, trusts the same certificates and takes the
//! same proxy.

mod trust;

use std::{error::Error, io, iter::successors, net::IpAddr, sync::LazyLock, time::Duration};

use reqwest::{Client, ClientBuilder, Url, redirect};

pub use trust::roots;

const MAX_REDIRECTS: usize = 5;

/// For requests to `url` that carry no credentials, and so may follow any redirect.
pub fn builder(url: &str) -> ClientBuilder {
    start(Url::parse(url).is_ok_and(|url| is_loopback(&url)))
}

/// For requests to `url` that carry credentials. Loading the system's certificates is slow,
/// so all share two clients.
pub fn shared(url: &Url) -> Result<Client, String> {
    type Shared = LazyLock<reqwest::Result<Client>>;
    static REMOTE: Shared = LazyLock::new(|| within_origin(start(false)));
    static LOOPBACK: Shared = LazyLock::new(|| within_origin(start(true)));
    let client = if is_loopback(url) { &*LOOPBACK } else { &*REMOTE };
    client.as_ref().cloned().map_err(|error| format!("HTTP cannot be set up: {}", cause(error)))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// What lies under an error. It never holds the URL, which may hold a key.
pub fn cause(error: &reqwest::Error) -> String {
    let root = causes(error).last().map(ToString::to_string);
    root.or_else(|| Some(format!("HTTP {}", error.status()?))).unwrap_or("it failed".to_owned())
}

/// Whether the peer's certificate was refused.
pub fn is_untrusted(error: &reqwest::Error) -> bool {
    causes(error).any(|e| matches!(e.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    // The source of an I/O error skips the error that it wraps.
    successors(error.source(), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

fn start(is_loopback: bool) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("toolsift/", env!("CARGO_PKG_VERSION")))
        .tls_certs_merge(trust::extra_roots())
        .referer(false)
        .connect_timeout(Duration::from_secs(20));
    if is_loopback { builder.no_proxy() } else { builder }
}

fn within_origin(builder: ClientBuilder) -> reqwest::Result<Client> {
    // Headers carry credentials, and other redirects turn a POST into a GET.
    let same_origin = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
        let follows = stays && keeps_body && attempt.previous().len() <= MAX_REDIRECTS;
        if follows { attempt.follow() } else { attempt.stop() }
    });
    // Node and uvicorn close an idle connection after 5 s. A call that raced the close
    // would have an unknown outcome.
    builder.redirect(same_origin).pool_idle_timeout(Duration::from_secs(4)).build()
}
