//! rmcp's OAuth, on our HTTP clients and our stored form of a login.

use std::{
    error::Error,
    iter::successors,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthAddressPolicy,
    OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};
use serde::Deserialize;
use serde_json::json;
use toolsift_http::{cause, is_loopback};

use crate::{Account, LoginError, vault::Login};

const ISSUER_PROMISE: &str = "authorization_response_iss_parameter_supported";
const MAX_REPLY_BYTES: usize = 1 << 20;
const LONGEST_REASON: usize = 500;
/// How many seconds before its end a token is renewed.
const MARGIN: u64 = 30;

/// A server's sign-in service, as discovered just now.
pub(crate) struct Service {
    pub manager: AuthorizationManager,
    /// Whether it says that its answers carry `iss`. Then none without is accepted.
    pub promises_issuer: bool,
    /// Where the manager leaves what it is granted.
    granted: InMemoryCredentialStore,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u64>,
}

impl Account {
    pub(crate) async fn discover(&self) -> Result<Service, LoginError> {
        if !may_reach(&self.resource, &self.resource) {
            return Err(LoginError::Insecure);
        }
        let discover = async {
            let (url, http) = (self.resource.clone(), Arc::new(Http(self.resource.clone())));
            let mut manager = AuthorizationManager::new_with_oauth_http_client(url, http).await?;
            let granted = InMemoryCredentialStore::new();
            manager.set_credential_store(granted.clone());
            let metadata = manager.resolve_metadata().await?.metadata;
            let promise = metadata.additional_fields.get(ISSUER_PROMISE);
            let promises_issuer = promise.is_some_and(|promise| promise == true);
            manager.set_metadata(metadata);
            Ok(Service { manager, promises_issuer, granted })
        };
        discover.await.map_err(|error| LoginError::Discovery(self.explain(&error)))
    }

    pub(crate) async fn refresh(&self, login: Login) -> Result<Login, LoginError> {
        let mut service = self.discover().await?;
        let mut client = OAuthClientConfig::new(&login.client_id, "http://127.0.0.1/unused");
        client.client_secret = login.client_secret.clone().or(self.configured_secret());
        let refresh = async {
            let tokens = json!({
                "token_type": "bearer",
                "access_token": login.access_token,
                "refresh_token": login.refresh_token,
            });
            let tokens = serde_json::from_value(tokens).ok();
            let held = StoredCredentials::new(login.client_id, tokens, Vec::new(), None);
            // rmcp refuses to go on if the service is no longer this issuer.
            service.granted.save(held.with_issuer(login.issuer)).await?;
            service.manager.configure_client(client)?;
            service.manager.refresh_token().await?;
            service.login(login.client_secret).await
        };
        refresh.await.map_err(|error| match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => {
                LoginError::Expired
            }
            error => LoginError::Renewal(self.explain(&error)),
        })
    }

    pub(crate) fn configured_secret(&self) -> Option<String> {
        self.oauth.client_secret.as_ref().map(|secret| secret.expose().to_owned())
    }

    pub(crate) fn explain(&self, error: &AuthError) -> String {
        if let AuthError::DiscoveryRequestFailed { url, source } = error {
            // The rest of the address repeats the server's path, which may hold a key.
            return self.quote(&format!("{}: {source}", url.origin().ascii_serialization()));
        }
        let chain = successors(Some(error as &dyn Error), |error| (*error).source());
        self.quote(&chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    pub(crate) fn quote(&self, text: &str) -> String {
        self.redactor.redact(text).chars().take(LONGEST_REASON).collect()
    }
}

impl Service {
    /// What the service has granted.
    pub async fn login(&self, client_secret: Option<String>) -> Result<Login, AuthError> {
        let granted = self.granted.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        let tokens: Tokens = serde_json::to_value(granted.token_response)
            .and_then(serde_json::from_value)
            .map_err(|_| AuthError::AuthorizationRequired)?;
        let life = tokens.expires_in.filter(|life| *life > 0);
        Ok(Login {
            issuer: granted.issuer,
            client_id: granted.client_id,
            client_secret,
            access_token: tokens.access_token,
            refresh_token: tokens.refresh_token,
            renew_at: life.map(|life| now().saturating_add(life - MARGIN.min(life / 2))),
        })
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// A server names the addresses of its sign-in. They must keep tokens off the open network,
/// and a distant server must not steer us to this machine's own services.
pub(crate) fn may_reach(server: &Url, url: &Url) -> bool {
    match url.scheme() {
        "http" | "https" if is_loopback(url) => is_loopback(server),
        "https" => OAuthAddressPolicy::new(server).allowing_private_addresses().allows_url(url),
        _ => false,
    }
}

/// rmcp's own client would not trust the extra certificates.
struct Http(Url);

impl OAuthHttpClient for Http {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let broke = |error: reqwest::Error| cause(&error);
            let mut request = reqwest::Request::try_from(asked.request).map_err(broke)?;
            if !may_reach(&self.0, request.url()) {
                return Err(LoginError::Insecure.into());
            }
            *request.timeout_mut() = asked.timeout;
            let client = toolsift_http::shared(request.url())?;
            let mut response = client.execute(request).await.map_err(broke)?;
            let mut reply = http::Response::new(Vec::new());
            *reply.status_mut() = response.status();
            *reply.headers_mut() = response.headers().clone();
            // Discovery asks the server itself, which may answer with an endless stream.
            let kind = response.headers().get(http::header::CONTENT_TYPE);
            if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
                return Ok(reply);
            }
            while let Some(chunk) = response.chunk().await.map_err(broke)? {
                reply.body_mut().extend_from_slice(&chunk);
                if reply.body().len() > MAX_REPLY_BYTES {
                    return Err(format!("its reply is over {} MiB", MAX_REPLY_BYTES >> 20).into());
                }
            }
            Ok(reply)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_stays_on_https_or_within_this_machine() {
        let (near, far) = ("http://127.0.0.1:1/mcp", "https://mcp.example.com/");
        for (server, url, expected) in [
            (far, "https://id.example.com/token", true),
            (far, "http://id.example.com/token", false),
            (far, "https://localhost/token", false),
            (far, "file:///tmp/page", false),
            (near, "http://localhost:2/token", true),
            (near, "https://id.example.com/token", true),
        ] {
            let allowed = may_reach(&server.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(allowed, expected, "{url}");
        }
    }
}
