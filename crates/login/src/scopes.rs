//! Which scopes a sign-in asks for. A server may demand more for one tool than for the others,
//! and says so only when it refuses a call. The login remembers that for the next sign-in.

use serde::{Deserialize, Serialize};

use crate::{Account, LoginError, oauth::Service};

/// They all travel in the address of the sign-in page.
const MAX_DEMANDED_BYTES: usize = 2 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scopes {
    /// By the sign-in.
    pub asked: Vec<String>,
    /// By the server, when it refused a request of this login or an earlier one.
    demanded: Vec<String>,
}

impl Account {
    /// Notes that the server refused a request for want of `scopes`, and says what would help.
    pub async fn lacks(&self, scopes: &str) -> LoginError {
        let verdict = async {
            let locked = self.vault.lock().await?;
            let mut stored = self.vault.read().await?.ok_or(LoginError::Needed)?;
            let Scopes { asked, demanded } = &mut stored.login.scopes;
            let shown = self.quote(scopes);
            // Asking again would lead the user in a circle.
            if scopes.split_whitespace().all(|scope| asked.iter().any(|asked| asked == scope)) {
                return Ok(LoginError::NotGranted(shown));
            }
            add(demanded, scopes.split_whitespace().take(MAX_DEMANDED_BYTES));
            if !self.oauth.scopes.is_empty() || demanded.join(" ").len() > MAX_DEMANDED_BYTES {
                return Ok(LoginError::Scope(shown));
            }
            locked.write(stored).map(|()| LoginError::StepUp(shown))
        };
        verdict.await.unwrap_or_else(|_| LoginError::Scope(self.quote(scopes)))
    }

    /// For a new sign-in. The user's own choice is never widened.
    pub(crate) async fn scopes(&self, service: &Service) -> Scopes {
        if !self.oauth.scopes.is_empty() {
            return Scopes { asked: self.oauth.scopes.clone(), demanded: Vec::new() };
        }
        // A login that cannot be read is about to be replaced.
        let last = self.vault.read().await.ok().flatten().map(|stored| stored.login);
        let last = last.filter(|login| login.issuer == service.issuer);
        let demanded = last.map(|login| login.scopes.demanded).unwrap_or_default();
        let mut asked = service.manager.select_initial_scopes(&[]).await;
        add(&mut asked, demanded.iter().map(String::as_str));
        Scopes { asked, demanded }
    }
}

fn add<'a>(scopes: &mut Vec<String>, more: impl Iterator<Item = &'a str>) {
    for scope in more {
        if !scopes.iter().any(|known| known == scope) {
            scopes.push(scope.to_owned());
        }
    }
}
