//! Where a request may come from, whatever its token.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, header, uri::Authority};
use toolsift_config::HttpSettings;
use url::Url;

use crate::{headers::single, refusal::Refusal};

pub(crate) struct Guard {
    own_address: IpAddr,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Guard {
    pub fn new(settings: &HttpSettings, own_address: IpAddr) -> Self {
        Self {
            own_address,
            hosts: settings.allowed_hosts.clone(),
            origins: settings.allowed_origins.clone(),
        }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let cause = if !single(headers, &header::HOST)?.is_some_and(|host| self.allows_host(host)) {
            "this Host is not allowed. Add it to `allowed_hosts` in [http]"
        } else if !single(headers, &header::ORIGIN)?.is_none_or(|origin| self.allows_origin(origin))
        {
            "this Origin is not allowed. Add it to `allowed_origins` in [http]"
        } else {
            return Ok(());
        };
        Err(Refusal::new(StatusCode::FORBIDDEN, cause))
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
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|ip| ip.is_loopback())
}
