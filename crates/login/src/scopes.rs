//! Which scopes a sign-in asks for. A server may demand more of one tool than of the others,
//! and says so only when it refuses a call. The login remembers that for the next sign-in.

use crate::{Account, LoginError, oauth::Service};

/// They all travel in the address of the sign-in page.
const MAX_DEMANDED_BYTES: usize = 2 << 10;

impl Account {
    /// Notes that the server refused a request for want of `scopes`, and says what to do.
    pub async fn lacks(&self, scopes: &str) -> LoginError {
        let shown = self.quote(scopes);
        match self.oauth.scopes.is_empty() && matches!(self.remember(scopes).await, Ok(true)) {
            true => LoginError::StepUp(shown),
            false => LoginError::Scope(shown),
        }
    }

    /// Whether they fit.
    async fn remember(&self, scopes: &str) -> Result<bool, LoginError> {
        let locked = self.vault.lock().await?;
        let mut stored = self.vault.read().await?.ok_or(LoginError::Needed)?;
        let demanded = &mut stored.login.demanded_scopes;
        let known = demanded.len();
        add(demanded, scopes.split_whitespace());
        if demanded.join(" ").len() > MAX_DEMANDED_BYTES {
            return Ok(false);
        } else if demanded.len() > known {
            locked.write(stored)?;
        }
        Ok(true)
    }

    /// What the server demanded of the last login, if this service gave it.
    pub(crate) async fn demanded_scopes(&self, service: &Service) -> Vec<String> {
        // A login that cannot be read is about to be replaced.
        let last = self.vault.read().await.ok().flatten().map(|stored| stored.login);
        let last = last.filter(|login| login.issuer == service.issuer);
        last.map(|login| login.demanded_scopes).unwrap_or_default()
    }

    /// The user's choice is never widened.
    pub(crate) async fn scopes(&self, service: &Service, demanded: &[String]) -> Vec<String> {
        if !self.oauth.scopes.is_empty() {
            return self.oauth.scopes.clone();
        }
        let mut scopes = service.manager.select_initial_scopes(&[]).await;
        add(&mut scopes, demanded.iter().map(String::as_str));
        scopes
    }
}

fn add<'a>(scopes: &mut Vec<String>, more: impl Iterator<Item = &'a str>) {
    for scope in more.take(MAX_DEMANDED_BYTES) {
        if !scopes.iter().any(|known| known == scope) {
            scopes.push(scope.to_owned());
        }
    }
}
