//! An OIDC issuer on loopback.

use std::{
    future::IntoFuture,
    sync::{Arc, Mutex},
};

use aws_lc_rs::{encoding::AsDer, rsa, signature};
use axum::{
    Router,
    http::{StatusCode, Uri},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

/// Serves its metadata and keys until it is dropped.
pub struct Issuer {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct State {
    keys: Vec<Jwk>,
    is_down: bool,
    paths: Vec<String>,
}

pub struct SigningKey {
    header: Header,
    private: EncodingKey,
    pub public: Jwk,
}

impl SigningKey {
    pub fn ec(id: &str) -> Self {
        let pair = signature::EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING);
        let der = pair.unwrap().to_pkcs8v1().unwrap();
        Self::new(id, Algorithm::ES256, EncodingKey::from_ec_der(der.as_ref()))
    }

    pub fn rsa(id: &str) -> Self {
        /// What PKCS #8 puts before the PKCS #1 form of a key of this size.
        const WRAPPING: usize = 26;
        let der = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
        Self::new(id, Algorithm::RS256, EncodingKey::from_rsa_der(&der.as_ref()[WRAPPING..]))
    }

    pub fn hmac(id: &str, secret: &[u8]) -> Self {
        Self::new(id, Algorithm::HS256, EncodingKey::from_secret(secret).unwrap())
    }

    fn new(id: &str, algorithm: Algorithm, private: EncodingKey) -> Self {
        let mut public = Jwk::from_encoding_key(&private, algorithm).unwrap();
        public.common.key_id = Some(id.to_owned());
        let header = Header { kid: Some(id.to_owned()), ..Header::new(algorithm) };
        Self { header, private, public }
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.private).unwrap()
    }
}

impl Issuer {
    pub fn start(keys: &[&SigningKey]) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/realm", socket.local_addr().unwrap());
        let issuer = Self { url: url.clone(), state: Arc::default(), _runtime: runtime };
        let state = issuer.state.clone();
        let answer = move |uri: Uri| async move {
            let mut state = state.lock().unwrap();
            state.paths.push(uri.path().to_owned());
            let document = match uri.path() {
                _ if state.is_down => return Err(StatusCode::BAD_GATEWAY),
                "/realm/keys" => json!({ "keys": state.keys }),
                "/realm/.well-known/openid-configuration" => {
                    json!({ "issuer": url, "jwks_uri": format!("{url}/keys") })
                }
                _ => return Err(StatusCode::NOT_FOUND),
            };
            Ok(document.to_string())
        };
        issuer._runtime.spawn(axum::serve(socket, Router::new().fallback(answer)).into_future());
        issuer.publish(keys);
        issuer
    }

    pub fn publish(&self, keys: &[&SigningKey]) {
        self.state.lock().unwrap().keys = keys.iter().map(|key| key.public.clone()).collect();
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().unwrap().is_down = is_down;
    }

    /// The path of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().paths.clone()
    }

    /// The opening of a config's section that trusts it.
    pub fn section(&self) -> String {
        format!("[oidc]\nissuer = {:?}\naudience = \"toolsift\"", self.url)
    }

    /// Those of a valid token, with `changes`. `exp` and `nbf` count from now; null takes one out.
    pub fn claims(&self, user: &str, changes: Value) -> Value {
        let mut claims =
            json!({ "iss": self.url, "aud": "toolsift", "sub": user, "nbf": 0, "exp": 3600 });
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        for time in ["nbf", "exp"] {
            if let Some(seconds) = members.get(time).and_then(Value::as_i64) {
                members[time] = get_current_timestamp().saturating_add_signed(seconds).into();
            }
        }
        claims
    }
}
