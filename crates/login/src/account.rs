//! One entry's login, as a gateway uses it.

use std::{sync::Arc, time::Duration};

use reqwest::Url;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use toolsift_config::{OAuth, Redactor, Remote, Secret};
use toolsift_store::{Store, StoreError};

use crate::{
    LoginError,
    oauth::now,
    vault::{Login, Stored, Vault},
};

/// It includes discovery, and the lock is held throughout.
const RENEWAL_LIMIT: Duration = Duration::from_secs(60);
const LAST_RENEWAL: Duration = Duration::from_secs(10);
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

pub struct Account {
    entry: String,
    /// The server's URL as others may see it: without a query, which may hold a key.
    pub(crate) resource: Url,
    pub(crate) oauth: OAuth,
    pub(crate) redactor: Redactor,
    pub(crate) vault: Vault,
    renewals: TaskTracker,
}

impl Account {
    /// `None` for a server whose entry brings its own authorization.
    pub fn of(remote: &Remote, redactor: &Redactor, store: &Store) -> Option<Arc<Self>> {
        let place = remote.login.as_ref()?;
        let mut resource = Url::parse(remote.url.expose()).ok()?;
        resource.set_query(None);
        resource.set_fragment(None);
        Some(Arc::new(Self {
            entry: place.entry.clone(),
            resource,
            oauth: remote.oauth.clone(),
            redactor: redactor.clone(),
            vault: Vault::new(&place.folder, &place.entry, remote.url.expose(), store.logins()),
            renewals: TaskTracker::new(),
        }))
    }

    /// The access token, renewed first if it is about to expire. `None` if nobody signed in.
    pub async fn token(self: &Arc<Self>) -> Result<Option<Secret>, LoginError> {
        let Some(Stored { login, .. }) = self.read().await? else { return Ok(None) };
        let is_due = login.refresh_token.is_some() && login.renew_at.is_some_and(|at| at <= now());
        let token = Secret::from(login.access_token);
        if !is_due {
            return Ok(Some(token));
        }
        match self.renew(token.clone()).await {
            // It has a little life left.
            Err(LoginError::Store(_)) => Ok(Some(token)),
            renewed => renewed.map(Some),
        }
    }

    /// A token in place of `stale`. However many processes ask, the service is asked once.
    pub async fn renew(self: &Arc<Self>, stale: Secret) -> Result<Secret, LoginError> {
        let account = self.clone();
        // Dropped with a cancelled call, it could spend the refresh token and keep nothing.
        let renewal = self.renewals.spawn(async move { account.renew_in_turn(stale).await });
        renewal.await.unwrap_or_else(|error| Err(LoginError::Renewal(error.to_string())))
    }

    async fn renew_in_turn(&self, stale: Secret) -> Result<Secret, LoginError> {
        let locked = self.vault.lock().await?;
        let mut stored = self.read().await?.ok_or(LoginError::Needed)?;
        if stored.login.access_token != stale.expose() {
            return Ok(stored.login.access_token.into());
        } else if stored.login.refresh_token.is_none() {
            return Err(LoginError::Expired);
        }
        tracing::info!("renewing the login of {}", self.entry);
        let too_slow = |_| LoginError::Renewal("its sign-in service does not answer".to_owned());
        // A failure leaves the file as it is.
        stored.login =
            timeout(RENEWAL_LIMIT, self.refresh(stored.login)).await.map_err(too_slow)??;
        self.hide(&stored.login);
        let token = stored.login.access_token.clone();
        match locked.write(stored) {
            // The store writes it once it can.
            Err(LoginError::Store(error)) => {
                tracing::warn!("a renewed login is not shared yet: {error}")
            }
            outcome => outcome?,
        }
        Ok(token.into())
    }

    /// Lets a renewal that is under way reach the disk, before the process ends.
    pub async fn settle(&self) {
        self.renewals.close();
        let _ = timeout(LAST_RENEWAL, self.renewals.wait()).await;
    }

    /// Whether there was a login.
    pub async fn sign_out(&self) -> Result<bool, LoginError> {
        self.vault.lock().await?.remove().await
    }

    /// Tells one sign-in from another. A renewal does not change it.
    pub fn signed_in_at(&self) -> Option<String> {
        self.vault.signed_in_at()
    }

    /// Waits for a sign-in other than `known`, by any process.
    pub async fn signed_in_since(&self, known: Option<&str>) {
        while self.signed_in_at().is_none_or(|time| Some(&*time) == known) {
            sleep(WATCH_INTERVAL).await;
        }
    }

    /// `error` with its remedy.
    pub fn advise(&self, error: &LoginError) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let name = match &self.entry {
            entry if entry.chars().all(is_plain) => entry.clone(),
            entry => format!("'{}'", entry.replace('\'', r"'\''")),
        };
        let login = format!("toolsift login {name}");
        let obstacle = self.vault.shared().and_then(|logins| logins.check().err());
        if let (LoginError::Needed, Some(obstacle)) = (error, obstacle) {
            return format!("{error}, but {obstacle}");
        }
        match error {
            LoginError::Store(StoreError::WrongKey) => format!("{error}, or run `{login}`"),
            LoginError::Store(_) => format!("its login cannot be used: {error}"),
            LoginError::Keychain(_) => format!("{error}. Unlock it, or run `{login} --store file`"),
            LoginError::NotGranted(_) => format!("{error}. Check what your account may do"),
            LoginError::Newer(_) => format!("{error}. Upgrade, or run `{login}`"),
            LoginError::Renewal(_) | LoginError::Discovery(_) | LoginError::Busy => {
                format!("{error}. Try again, or run `{login}`")
            }
            _ => format!("{error}. Run `{login}`"),
        }
    }

    async fn read(&self) -> Result<Option<Stored>, LoginError> {
        Ok(self.vault.read().await?.inspect(|stored| self.hide(&stored.login)))
    }

    fn hide(&self, login: &Login) {
        let secrets = login.refresh_token.iter().chain(&login.client_secret);
        secrets.chain([&login.access_token]).for_each(|secret| self.redactor.learn(secret));
    }
}
