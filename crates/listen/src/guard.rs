//! Who may send a request at all.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, header, uri::Authority};
use toolsift_config::{HttpSettings, Secret};
use url::Url;

use crate::{headers::single, refusal::Refusal};

pub(crate) struct Guard {
    /// Digests compare in constant time, whatever the length of a guess.
    token: blake3::Hash,
    own_address: IpAddr,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Guard {
    pub fn new(settings: &HttpSettings, token: &Secret, own_address: IpAddr) -> Self {
        Self {
            token: blake3::hash(token.expose().as_bytes()),
            own_address,
            hosts: settings.allowed_hosts.clone(),
            origins: settings.allowed_origins.clone(),
        }
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let (status, cause) = if !single(headers, header::HOST.as_str())?
            .is_some_and(|host| self.allows_host(host))
        {
            (StatusCode::FORBIDDEN, "this Host is not allowed. Add it to `allowed_hosts` in [http]")
        } else if !single(headers, header::ORIGIN.as_str())?
            .is_none_or(|origin| self.allows_origin(origin))
        {
            let cause = "this Origin is not allowed. Add it to `allowed_origins` in [http]";
            (StatusCode::FORBIDDEN, cause)
        } else if !single(headers, header::AUTHORIZATION.as_str())?
            .is_some_and(|credentials| self.is_token(credentials))
        {
            let cause = "the token is missing or wrong. Send `Authorization: Bearer TOKEN`";
            (StatusCode::UNAUTHORIZED, cause)
        } else {
            return Ok(());
        };
        Err(Refusal::new(status, cause))
    }

    /// A web page can point a name of its own at this address, but cannot send another Host.
    fn allows_host(&self, authority: &str) -> bool {
        authority.parse::<Authority>().is_ok_and(|authority| {
            let host = authority.host();
            is_loopback(host)
                || ip_address(host) == Some(self.own_address)
                || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
        })
    }

    fn allows_origin(&self, origin: &str) -> bool {
        let is_local = |url: Url| {
            matches!(url.scheme(), "http" | "https") && url.host_str().is_some_and(is_loopback)
        };
        self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
            || Url::parse(origin).is_ok_and(is_local)
    }

    fn is_token(&self, credentials: &str) -> bool {
        credentials.split_once(' ').is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && blake3::hash(token.trim().as_bytes()) == self.token
        })
    }
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|ip| ip.is_loopback())
}
