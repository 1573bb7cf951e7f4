//! rmcp's OAuth, on our HTTP clients and our stored form of a login.

use std::{
    error::Error,
    iter::successors,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Account, LoginError,
    network::{Http, may_reach},
    scopes::Scopes,
    vault::Login,
};

const ISSUER_PROMISE: &str = "authorization_response_iss_parameter_supported";
const DOCUMENT_PROMISE: &str = "client_id_metadata_document_supported";
const LONGEST_REASON: usize = 500;
/// How many seconds before its end a token is renewed.
const MARGIN: u64 = 30;

/// A server's sign-in service, as discovered just now.
pub(crate) struct Service {
    pub manager: AuthorizationManager,
    pub issuer: Option<String>,
    /// Whether a client's id may be the address of a document that describes it.
    pub reads_documents: bool,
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
            let [promises_issuer, reads_documents] = [ISSUER_PROMISE, DOCUMENT_PROMISE]
                .map(|name| metadata.additional_fields.get(name).is_some_and(|is| is == true));
            let issuer = metadata.issuer.clone();
            manager.set_metadata(metadata);
            Ok(Service { manager, issuer, reads_documents, promises_issuer, granted })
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
            service.login(login.client_secret, login.scopes).await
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
    pub async fn login(
        &self,
        client_secret: Option<String>,
        scopes: Scopes,
    ) -> Result<Login, AuthError> {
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
            scopes,
        })
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
