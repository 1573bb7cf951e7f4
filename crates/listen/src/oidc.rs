//! Access tokens from the configured issuer.

use std::{
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use axum::http::StatusCode;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, decode, decode_header, errors::ErrorKind};
use serde_json::Value;
use toolsift_config::{TokenHash, TokenRules};

use crate::keys::{KeySet, Keys};

const MAX_TOKEN_BYTES: usize = 16 << 10;
/// As OpenID Connect has it for `sub`.
const MAX_USER_BYTES: usize = 255;
/// Seconds by which the issuer's clock may differ.
const LEEWAY: u64 = 30;

/// Why a token gives no identity. It never quotes the token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("the token is missing or wrong. Send `Authorization: Bearer TOKEN`")]
    Unknown,
    #[error("the token is over the limit of {} KiB", MAX_TOKEN_BYTES >> 10)]
    TooLarge,
    #[error("the token is not signed with a key that the issuer publishes")]
    Signature,
    #[error("the token has expired. Get a new one")]
    Expired,
    #[error("the token is not valid yet. Check the clocks")]
    Early,
    #[error("the token's `{0}` is not the `{1}` in [oidc]")]
    Foreign(&'static str, &'static str),
    #[error("the token has no valid `{0}`")]
    Lacks(String),
    #[error("the issuer has not verified this e-mail address. Verify it there")]
    Unverified,
    #[error("this user has no profile. Give them one under [oidc.profiles]")]
    NoProfile,
    #[error("the issuer's keys cannot be fetched, and the gateway's log says why. Try again later")]
    NoKeys,
}

impl Rejection {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::NoProfile => StatusCode::FORBIDDEN,
            Self::NoKeys => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNAUTHORIZED,
        }
    }
}

impl From<ErrorKind> for Rejection {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::ExpiredSignature => Self::Expired,
            ErrorKind::ImmatureSignature => Self::Early,
            ErrorKind::InvalidIssuer => Self::Foreign("iss", "issuer"),
            ErrorKind::InvalidAudience => Self::Foreign("aud", "audience"),
            ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
                Self::Lacks(claim)
            }
            _ => Self::Signature,
        }
    }
}

/// What a verified token says.
pub(crate) struct Claims {
    pub rules: Arc<TokenRules>,
    pub user: String,
    /// Of the profile claim.
    pub values: Vec<String>,
    /// Since the epoch.
    expiry: Duration,
}

impl Claims {
    fn read(claims: &Value, rules: &Arc<TokenRules>) -> Result<Self, Rejection> {
        // Anyone can claim an address that nobody has checked.
        if rules.user_claim == "email"
            && (claims["email_verified"] == false || claims["email_verified"] == "false")
        {
            return Err(Rejection::Unverified);
        }
        let user = claim(claims, &rules.user_claim).as_str().filter(|user| {
            (1..=MAX_USER_BYTES).contains(&user.len()) && !user.contains(char::is_control)
        });
        let values = match claim(claims, &rules.profile_claim) {
            Value::Array(values) => values.iter().filter_map(Value::as_str).collect(),
            // Only there does a space separate. Elsewhere, "not admins" is one group.
            Value::String(list) if matches!(&*rules.profile_claim, "scope" | "scp") => {
                list.split(' ').collect()
            }
            value => Vec::from_iter(value.as_str()),
        };
        let expiry = claims["exp"].as_u64().ok_or_else(|| Rejection::Lacks("exp".to_owned()))?;
        Ok(Self {
            rules: rules.clone(),
            user: user.ok_or_else(|| Rejection::Lacks(rules.user_claim.clone()))?.to_owned(),
            values: values.into_iter().map(str::to_owned).collect(),
            expiry: Duration::from_secs(expiry.saturating_add(LEEWAY)),
        })
    }

    pub fn time_left(&self) -> Duration {
        self.expiry.saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default())
    }
}

/// By its whole name, which may be a URL, or else as a path with dots.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |within, key| &within[key]))
}

pub(crate) struct Issuer {
    pub rules: Arc<TokenRules>,
    keys: Keys,
}

impl Issuer {
    pub fn new(rules: TokenRules) -> Self {
        let rules = Arc::new(rules);
        Self { keys: Keys::new(rules.clone()), rules }
    }

    pub async fn verify(&self, token: &str, hash: TokenHash) -> Result<Arc<Claims>, Rejection> {
        let claims = match self.keys.current().recall(&hash) {
            Some(claims) => claims,
            None => Box::pin(self.verify_anew(token, hash)).await?,
        };
        if claims.time_left().is_zero() { Err(Rejection::Expired) } else { Ok(claims) }
    }

    async fn verify_anew(&self, token: &str, hash: TokenHash) -> Result<Arc<Claims>, Rejection> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(Rejection::TooLarge);
        }
        let header = decode_header(token).or(Err(Rejection::Unknown))?;
        // With a shared secret, whoever can check a token can make one.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Rejection::Signature);
        }
        let check = |keys: &KeySet| {
            let claims = Arc::new(Claims::read(&self.decode(token, &header, keys)?, &self.rules)?);
            keys.remember(hash, claims.clone());
            Ok(claims)
        };
        match check(&self.keys.current()) {
            Err(Rejection::Signature) => {
                check(&*self.keys.renewed().await.ok_or(Rejection::NoKeys)?)
            }
            outcome => outcome,
        }
    }

    fn decode(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Value, Rejection> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.rules.issuer]);
        validation.set_audience(&self.rules.audiences);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.validate_nbf, validation.leeway) = (true, LEEWAY);
        let mut outcomes = keys.fit_for(header).map(|key| match decode(token, &key, &validation) {
            Ok(decoded) => Ok(decoded.claims),
            Err(error) => Err(error.into_kind().into()),
        });
        let by_its_key = outcomes.find(|outcome| !matches!(outcome, Err(Rejection::Signature)));
        by_its_key.unwrap_or(Err(Rejection::Signature))
    }
}
