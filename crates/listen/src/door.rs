//! From a request's token to its identity.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use axum::http::{HeaderMap, StatusCode, header};
use futures::future::BoxFuture;
use tokio::sync::watch;
use toolsift_config::{Identities, Limits, Oidc, Secret, TokenHash};

use crate::{
    headers::single,
    metadata,
    oidc::{Issuer, Rejection},
    pass::{Pass, Proof},
    refusal::Refusal,
};

/// Who may get in.
pub struct Admission {
    pub own_token: Option<OwnToken>,
    pub identities: watch::Receiver<Arc<Identities>>,
    /// Brings `identities` up to date, so that an edit holds for the very next request.
    pub refresh: Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

pub struct OwnToken {
    pub token: Secret,
    /// Nobody chose to have it, so it counts only while there are no identities.
    pub is_generated: bool,
}

pub(crate) struct Door {
    admission: Admission,
    /// The time that it takes to compare digests tells nothing of the token.
    own: Option<(TokenHash, Proof)>,
    issuer: Mutex<Option<Arc<Issuer>>>,
}

impl Door {
    /// `limits` are those of the gateway's own token.
    pub fn new(mut admission: Admission, limits: Limits) -> Self {
        let own = admission.own_token.take().map(|OwnToken { token, is_generated }| {
            (TokenHash::of(token.expose()), Proof::Own { limits, is_generated })
        });
        Self { admission, own, issuer: Mutex::default() }
    }

    pub async fn identities(&self) -> Arc<Identities> {
        (self.admission.refresh)().await;
        self.admission.identities.borrow().clone()
    }

    pub async fn admit(&self, headers: &HeaderMap) -> Result<Pass, Refusal> {
        let token = single(headers, &header::AUTHORIZATION)?.and_then(bearer);
        let all = self.identities().await;
        let passed = match token {
            Some(token) => self.pass(token, &all).await,
            None => Err(Rejection::Unknown),
        };
        passed.map_err(|rejection| {
            let refusal = Refusal::new(rejection.status(), rejection.to_string());
            match all.oidc.as_ref().filter(|_| rejection.status() == StatusCode::UNAUTHORIZED) {
                Some(oidc) => refusal.with(
                    header::WWW_AUTHENTICATE,
                    metadata::challenge(oidc, headers, token.is_some()),
                ),
                None => refusal,
            }
        })
    }

    async fn pass(&self, token: &str, all: &Identities) -> Result<Pass, Rejection> {
        let (hash, checked_at) = (TokenHash::of(token), Instant::now());
        let (proof, otherwise) = match (&self.own, &all.oidc) {
            _ if all.holder(&hash).is_some() => (Proof::Token(hash), Rejection::Unknown),
            (Some((own, proof)), _) if *own == hash => (proof.clone(), Rejection::Unknown),
            (_, Some(oidc)) => {
                (Proof::Claims(self.issuer(oidc).verify(token, hash).await?), Rejection::NoProfile)
            }
            _ => return Err(Rejection::Unknown),
        };
        Pass::new(proof, &self.admission.identities, checked_at).ok_or(otherwise)
    }

    /// Its keys are kept for as long as its rules stay the same.
    fn issuer(&self, oidc: &Oidc) -> Arc<Issuer> {
        let mut issuer = self.issuer.lock().unwrap_or_else(PoisonError::into_inner);
        issuer.take_if(|issuer| *issuer.rules != oidc.rules);
        issuer.get_or_insert_with(|| Issuer::new(oidc.rules.clone()).into()).clone()
    }
}

fn bearer(credentials: &str) -> Option<&str> {
    let (scheme, token) = credentials.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}
