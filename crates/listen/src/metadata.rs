//! How a client learns where to sign in: protected-resource metadata, as in RFC 9728.

use axum::http::{HeaderMap, header, uri::Authority};
use serde_json::{Value, json};
use toolsift_config::Oidc;
use url::Url;

use crate::{guard::is_loopback, listener::PATH};

pub(crate) const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The document at `path`. Clients try the resource's own path, and then the bare one.
pub(crate) fn document(oidc: &Oidc, headers: &HeaderMap, path: &str) -> Option<Value> {
    let resource = resource(oidc, headers)?;
    let own = Url::parse(&resource).ok()?;
    ["", PATH, own.path()].contains(&path.strip_prefix(WELL_KNOWN)?).then_some(())?;
    let mut document = json!({
        "resource": resource,
        "authorization_servers": [oidc.rules.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !oidc.scopes.is_empty() {
        document["scopes_supported"] = json!(oidc.scopes);
    }
    Some(document)
}

/// The `WWW-Authenticate` of a 401.
pub(crate) fn challenge(oidc: &Oidc, headers: &HeaderMap, had_token: bool) -> String {
    let url = resource(oidc, headers).and_then(|resource| Url::parse(&resource).ok()).map(|url| {
        let path = Some(url.path()).filter(|path| *path != "/").unwrap_or_default();
        format!("{}{WELL_KNOWN}{path}", url.origin().ascii_serialization())
    });
    let parameters = [
        url.map(|url| format!(r#"resource_metadata="{url}""#)),
        (!oidc.scopes.is_empty()).then(|| format!(r#"scope="{}""#, oidc.scopes.join(" "))),
        had_token.then(|| r#"error="invalid_token""#.to_owned()),
    ];
    format!("Bearer {}", Vec::from_iter(parameters.into_iter().flatten()).join(", "))
}

/// The guard has allowed the Host. Other machines come through a proxy with TLS.
fn resource(oidc: &Oidc, headers: &HeaderMap) -> Option<String> {
    oidc.resource.clone().or_else(|| {
        let authority: Authority = headers.get(header::HOST)?.to_str().ok()?.parse().ok()?;
        let host = authority.host();
        let scheme = if is_loopback(host) { "http" } else { "https" };
        let port = authority.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{scheme}://{host}{port}{PATH}"))
    })
}
