//! What an accepted token is good for, and for how long.

use std::{future::pending, sync::Arc, time::Instant};

use tokio::{sync::watch, time::sleep};
use toolsift_config::{Identities, Identity, Limits, TokenHash};

use crate::oidc::Claims;

/// What a token proved. It is judged again whenever the config changes.
#[derive(Clone)]
pub(crate) enum Proof {
    Own {
        limits: Limits,
        is_generated: bool,
    },
    Token(TokenHash),
    /// That it was one of this identity's tokens.
    Name(String),
    Claims(Arc<Claims>),
}

impl Proof {
    fn judge(&self, all: &Identities) -> Option<(Identity, Limits)> {
        let named = match self {
            Self::Own { limits, is_generated } => {
                return (!is_generated || all.is_empty()).then(|| (Identity::default(), *limits));
            }
            Self::Claims(claims) => {
                let oidc = all.oidc.as_ref().filter(|oidc| oidc.rules == *claims.rules)?;
                return Some((oidc.identity(&claims.user, &claims.values)?, oidc.limits));
            }
            Self::Token(hash) => all.holder(hash)?,
            Self::Name(name) => all.named(name).filter(|named| named.tokens > 0)?,
        };
        Some((named.identity.clone(), named.limits))
    }
}

#[derive(Clone)]
pub(crate) struct Pass {
    pub identity: Identity,
    pub limits: Limits,
    /// No other identity can get in.
    pub is_alone: bool,
    /// When the config was last looked at.
    pub checked_at: Instant,
    proof: Proof,
    identities: watch::Receiver<Arc<Identities>>,
}

impl Pass {
    pub fn new(
        proof: Proof,
        identities: &watch::Receiver<Arc<Identities>>,
        checked_at: Instant,
    ) -> Option<Self> {
        let all = identities.borrow().clone();
        let (identity, limits) = proof.judge(&all)?;
        let identities = identities.clone();
        Some(Self { identity, limits, is_alone: all.is_empty(), checked_at, proof, identities })
    }

    /// A session outlasts the token that opened it, so that rotation does not end it.
    pub fn for_session(&self) -> Self {
        let proof = match &self.proof {
            Proof::Token(_) => Proof::Name(self.identity.name.clone()),
            other => other.clone(),
        };
        Self { proof, ..self.clone() }
    }

    /// Waits until the config gives it another profile, or none.
    pub async fn revoked(mut self) {
        let is_revoked = |all: &Arc<Identities>| {
            self.proof.judge(all).is_none_or(|(identity, _)| identity != self.identity)
        };
        let _ = self.identities.wait_for(is_revoked).await;
    }

    pub fn expired(&self) -> impl Future<Output = ()> + use<> {
        let left = match &self.proof {
            Proof::Claims(claims) => Some(claims.time_left()),
            _ => None,
        };
        async move {
            match left {
                Some(left) => sleep(left).await,
                None => pending().await,
            }
        }
    }
}
