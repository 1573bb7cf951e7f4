//! The issuer's public keys: fetched seldom, and kept through an outage.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jsonwebtoken::{
    DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use lru::LruCache;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use toolsift_config::{TokenHash, TokenRules};
use toolsift_http::is_loopback;
use url::Url;

use crate::oidc::Claims;

/// Anyone can send a token with an unknown key, and must not flood the issuer through us.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
/// How long a key that the issuer has withdrawn may go unnoticed.
const STALE_AFTER: Duration = Duration::from_secs(5 * 60);
const FETCH_TIME: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MOST_KEYS: usize = 100;
const MOST_VERIFIED: NonZeroUsize = NonZeroUsize::new(8192).unwrap();

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error("{0}")]
    Unreachable(String),
    #[error("it did not answer in {FETCH_TIME:?}")]
    Slow,
    #[error("it answered HTTP {0}")]
    Status(reqwest::StatusCode),
    #[error("its answer is not JSON of at most {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    Unreadable,
    #[error("its metadata names another issuer. Write `issuer` exactly as its tokens do")]
    OtherIssuer,
    #[error("its metadata has no https `jwks_uri`. Set `jwks_url`")]
    NoAddress,
    #[error("its answer is not a set of at most {MOST_KEYS} keys. Check `jwks_url`")]
    NoSet,
}

/// Keys, with the tokens that they have verified. A withdrawn key thus takes its tokens along.
pub(crate) struct KeySet {
    keys: Vec<Jwk>,
    verified: Mutex<LruCache<TokenHash, Arc<Claims>>>,
}

impl KeySet {
    fn new(keys: Vec<Jwk>) -> Arc<Self> {
        Arc::new(Self { keys, verified: LruCache::new(MOST_VERIFIED).into() })
    }

    pub fn fit_for(&self, header: &Header) -> impl Iterator<Item = DecodingKey> {
        let fits = |Jwk { common, .. }: &&Jwk| {
            (header.kid.is_none() || header.kid == common.key_id)
                && common.key_algorithm.is_none_or(|only| only == header.alg.into())
                && matches!(common.public_key_use, None | Some(PublicKeyUse::Signature))
        };
        let keys = self.keys.iter().filter(fits).filter_map(|key| DecodingKey::from_jwk(key).ok());
        keys.filter(|key| key.family() == header.alg.family())
    }

    pub fn recall(&self, token: &TokenHash) -> Option<Arc<Claims>> {
        lock(&self.verified).get(token).cloned()
    }

    pub fn remember(&self, token: TokenHash, claims: Arc<Claims>) {
        lock(&self.verified).put(token, claims);
    }
}

pub(crate) struct Keys {
    rules: Arc<TokenRules>,
    state: Arc<Mutex<State>>,
}

struct State {
    set: Arc<KeySet>,
    /// Cancelled when the fetch under way ends.
    fetching: Option<CancellationToken>,
    /// When the last fetch ended, and whether it succeeded.
    fetched: Option<(Instant, bool)>,
}

impl Keys {
    pub fn new(rules: Arc<TokenRules>) -> Self {
        let state = State { set: KeySet::new(Vec::new()), fetching: None, fetched: None };
        Self { rules, state: Arc::new(state.into()) }
    }

    /// Those at hand. Stale ones are renewed meanwhile.
    pub fn current(&self) -> Arc<KeySet> {
        self.fetch_after(STALE_AFTER).set.clone()
    }

    /// The newest that may be had, unless the issuer does not answer.
    pub async fn renewed(&self) -> Option<Arc<KeySet>> {
        let fetching = self.fetch_after(BETWEEN_FETCHES).fetching.clone();
        if let Some(fetching) = fetching {
            fetching.cancelled().await;
        }
        let state = lock(&self.state);
        matches!(state.fetched, Some((_, true))).then(|| state.set.clone())
    }

    fn fetch_after(&self, age: Duration) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if state.fetching.is_some() || state.fetched.is_some_and(|(at, _)| at.elapsed() < age) {
            return state;
        }
        let ended = state.fetching.insert(CancellationToken::new()).clone().drop_guard();
        let (rules, shared) = (self.rules.clone(), self.state.clone());
        // In a task, so that a client that leaves does not end it for the others.
        tokio::spawn(async move {
            let keys = timeout(FETCH_TIME, fetch(&rules)).await.unwrap_or(Err(FetchError::Slow));
            let mut state = lock(&shared);
            (state.fetching, state.fetched) = (None, Some((Instant::now(), keys.is_ok())));
            match keys {
                Ok(keys) if keys == state.set.keys => {}
                Ok(keys) => state.set = KeySet::new(keys),
                Err(cause) => tracing::warn!("cannot fetch the keys of {}: {cause}", rules.issuer),
            }
            drop(ended);
        });
        state
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn fetch(rules: &TokenRules) -> Result<Vec<Jwk>, FetchError> {
    let url = match &rules.jwks_url {
        Some(url) => Url::parse(url).or(Err(FetchError::NoAddress))?,
        None => discover(&rules.issuer).await?,
    };
    let Some(Value::Array(keys)) = get(url).await?.get_mut("keys").map(Value::take) else {
        return Err(FetchError::NoSet);
    };
    if keys.len() > MOST_KEYS {
        return Err(FetchError::NoSet);
    }
    // A key of a kind that we do not know must not spoil the others.
    Ok(keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect())
}

/// Where the keys are, by OpenID Connect's discovery or else by RFC 8414's.
async fn discover(issuer: &str) -> Result<Url, FetchError> {
    let own = Url::parse(issuer).or(Err(FetchError::NoAddress))?;
    let path = own.path().trim_end_matches('/');
    let at = |path: String| {
        let mut url = own.clone();
        url.set_path(&path);
        get(url)
    };
    let metadata = match at(format!("{path}/.well-known/openid-configuration")).await {
        Err(FetchError::Status(status)) if status.is_client_error() => {
            at(format!("/.well-known/oauth-authorization-server{path}")).await?
        }
        other => other?,
    };
    if metadata["issuer"] != issuer {
        return Err(FetchError::OtherIssuer);
    }
    let url = metadata["jwks_uri"].as_str().and_then(|url| Url::parse(url).ok());
    url.filter(|url| url.scheme() == "https" || (is_loopback(url) && is_loopback(&own)))
        .ok_or(FetchError::NoAddress)
}

async fn get(url: Url) -> Result<Value, FetchError> {
    let unreachable = |error| FetchError::Unreachable(toolsift_http::cause(&error));
    let client = toolsift_http::shared(&url).map_err(FetchError::Unreachable)?;
    let mut response = client.get(url).send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(FetchError::Status(response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_DOCUMENT_BYTES {
            return Err(FetchError::Unreadable);
        }
    }
    serde_json::from_slice(&body).or(Err(FetchError::Unreadable))
}
