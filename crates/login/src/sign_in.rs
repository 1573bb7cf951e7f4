//! The authorization code flow, with a person at the browser.

use std::time::{Duration, SystemTime};

use reqwest::Url;
use rmcp::transport::auth::{AuthError, OAuthClientConfig};
use tokio::{sync::mpsc, time::timeout};
use toolsift_store::Key;

use crate::{
    Account, LoginError, Protection,
    callback::{Listener, answer, parameter},
    keychain,
    network::may_reach,
    oauth::Service,
    scopes::Scopes,
    vault::Stored,
};

const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub struct SignInOptions {
    /// By default, the keychain if there is one.
    pub store: Option<Protection>,
    /// Accepts an answer without `iss` from a page on another origin than its issuer.
    pub allows_missing_issuer: bool,
}

/// A sign-in that waits for its person.
pub struct SignIn<'a> {
    /// The page for them to open.
    pub page: Url,
    account: &'a Account,
    service: Service,
    listener: Listener,
    registered_secret: Option<String>,
    scopes: Scopes,
    key: Option<Key>,
}

impl Account {
    pub async fn sign_in(&self, options: SignInOptions) -> Result<SignIn<'_>, LoginError> {
        match self.vault.shared() {
            Some(_) if options.store.is_some() => return Err(LoginError::Shared),
            Some(logins) => logins.check()?,
            None => {}
        }
        let listener = Listener::bind(self.oauth.callback_port).await?;
        let mut service = self.discover().await?;
        let scopes = self.scopes(&service).await;
        let document = self.oauth.client_metadata_url.as_ref().filter(|_| service.reads_documents);
        let manager = &mut service.manager;
        manager.set_allow_missing_response_issuer(options.allows_missing_issuer);
        let asked: Vec<&str> = scopes.asked.iter().map(String::as_str).collect();
        let registered_secret = match self.oauth.client_id.as_ref().or(document) {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, &listener.address);
                client.client_secret = self.configured_secret();
                manager.configure_client(client).map_err(|error| self.failed(error))?;
                None
            }
            None => {
                let client = manager.register_client("toolsift", &listener.address, &asked).await;
                client
                    .map_err(|error| LoginError::Registration(self.explain(&error)))?
                    .client_secret
            }
        };
        registered_secret.iter().for_each(|secret| self.redactor.learn(secret));
        let page = manager.get_authorization_url(&asked).await.map_err(|e| self.failed(e))?;
        // The system would open any scheme, and some run programs.
        let page = Url::parse(&page).ok().filter(|page| may_reach(&self.resource, page));
        let page = page.ok_or(LoginError::Insecure)?;
        let key = self.key(options.store).await?;
        Ok(SignIn { page, account: self, service, listener, registered_secret, scopes, key })
    }

    /// Where the login is kept.
    pub fn place(&self) -> String {
        self.vault.place()
    }

    async fn key(&self, store: Option<Protection>) -> Result<Option<Key>, LoginError> {
        if store == Some(Protection::File) || self.vault.shared().is_some() {
            return Ok(None);
        }
        // Two first logins must not each make a key.
        let _locked = self.vault.lock().await?;
        match keychain::key_or_new(&self.vault.id).await {
            Err(error) if store.is_none() => {
                tracing::info!("{error}");
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn failed(&self, error: AuthError) -> LoginError {
        LoginError::Failed(self.explain(&error))
    }
}

impl SignIn<'_> {
    /// Waits for the browser to come back, or for its address among the `pasted` lines, and
    /// stores the login. `mistaken` hears of each line that is something else.
    pub async fn finish(
        self,
        mut pasted: mpsc::Receiver<String>,
        mistaken: impl Fn(),
    ) -> Result<Protection, LoginError> {
        let Self { page, account, service, listener, registered_secret, scopes, key } = self;
        let state = parameter(&page, "state").unwrap_or_default();
        let paste = async {
            loop {
                match answer(&pasted.recv().await?, &state) {
                    Some(url) => return Some(url),
                    None => mistaken(),
                }
            }
        };
        let either = async {
            tokio::select! {
                Some(url) = listener.visit(state.clone()) => Some(url),
                Some(url) = paste => Some(url),
                else => None,
            }
        };
        let url = timeout(PATIENCE, either).await.ok().flatten().ok_or(LoginError::Abandoned)?;

        let Some(code) = parameter(&url, "code") else {
            let words = ["error", "error_description"].map(|name| parameter(&url, name));
            let words: Vec<String> = words.into_iter().flatten().collect();
            return Err(LoginError::Refused(account.quote(&words.join(": "))));
        };
        account.redactor.learn(&code);
        let issuer = parameter(&url, "iss");
        let exchange = async {
            let manager = &service.manager;
            manager.exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref()).await?;
            service.login(registered_secret, scopes).await
        };
        let login = exchange.await.map_err(|error| match error {
            AuthError::AuthorizationServerMissingIssuer { .. } if !service.promises_issuer => {
                LoginError::NoIssuer
            }
            error => account.failed(error),
        })?;
        let signed_in_at = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
        account.vault.lock().await?.write(Stored { login, signed_in_at, key })?;
        Ok(match key {
            Some(_) => Protection::Keychain,
            None if account.vault.shared().is_some() => Protection::Shared,
            None => Protection::File,
        })
    }
}
