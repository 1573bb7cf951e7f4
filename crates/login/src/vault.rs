//! One login, in its file or in the store of replicas.

use std::{
    path::Path,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use toolsift_store::{Key, Logins, StoreError};

use crate::{LoginError, file::LoginFile, keychain, scopes::Scopes};

const VERSION: u32 = 1;
/// Longer than a renewal takes. A replica that dies holds the lock for this long.
const LOCK_EXPIRY: Duration = Duration::from_secs(75);
/// Longer than anyone holds the lock.
const LOCK_WAIT: Duration = Duration::from_secs(90);

/// What protects a login.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    /// Encryption, with a key in the system's keychain.
    Keychain,
    /// The file's permissions alone.
    File,
    /// Encryption, in the store of replicas.
    Shared,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Login {
    /// The sign-in service that gave the tokens. No other is ever shown them.
    pub issuer: Option<String>,
    pub client_id: String,
    /// Only from dynamic registration. The config's own is never copied.
    pub client_secret: Option<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970, shortly before the access token expires.
    pub renew_at: Option<u64>,
    #[serde(default)]
    pub scopes: Scopes,
}

/// A login, and what it takes to write it back in the same way.
pub(crate) struct Stored {
    pub login: Login,
    pub signed_in_at: String,
    pub key: Option<Key>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    signed_in_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    login: Option<Login>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sealed: Option<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

enum Place {
    File(LoginFile),
    Shared(Logins),
}

pub(crate) struct Vault {
    /// Names the file, and the key in the keychain.
    pub id: String,
    place: Place,
    /// Kept, so that a keychain which locks later stops nothing.
    key: Mutex<Option<Key>>,
}

/// The right to change a login, among all processes.
pub(crate) struct Locked<'a> {
    vault: &'a Vault,
    _lock: Box<dyn Send + Sync>,
}

impl Vault {
    pub fn new(folder: &Path, entry: &str, url: &str, shared: Option<Logins>) -> Self {
        let identity = format!("{}:{entry}{url}", entry.len());
        let id = blake3::hash(identity.as_bytes()).to_hex()[..32].to_owned();
        let place = shared.map_or_else(|| Place::File(LoginFile::new(folder, &id)), Place::Shared);
        Self { id, place, key: Mutex::default() }
    }

    pub fn shared(&self) -> Option<&Logins> {
        match &self.place {
            Place::File(_) => None,
            Place::Shared(logins) => Some(logins),
        }
    }

    /// Where it is, for the user.
    pub fn place(&self) -> String {
        match &self.place {
            Place::File(file) => file.path.display().to_string(),
            Place::Shared(_) => "the store".to_owned(),
        }
    }

    pub fn signed_in_at(&self) -> Option<String> {
        Some(self.record().ok()??.signed_in_at)
    }

    pub async fn read(&self) -> Result<Option<Stored>, LoginError> {
        let Some(Record { signed_in_at, login, sealed, .. }) = self.record()? else {
            return Ok(None);
        };
        if let Some(login) = login {
            return Ok(Some(Stored { login, signed_in_at, key: None }));
        }
        let sealed = sealed.ok_or_else(|| self.damaged())?;
        let open = |key: Key| Some((serde_json::from_slice(&key.open("", &sealed)?).ok()?, key));
        let known = || self.key.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = *known();
        let (login, key) = match kept.and_then(open) {
            Some(opened) => opened,
            None => keychain::key(&self.id).await?.and_then(open).ok_or_else(|| self.damaged())?,
        };
        *known() = Some(key);
        Ok(Some(Stored { login, signed_in_at, key: Some(key) }))
    }

    pub async fn lock(&self) -> Result<Locked<'_>, LoginError> {
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            let lock: Option<Box<dyn Send + Sync>> = match &self.place {
                Place::File(file) => file.try_lock()?.map(|lock| Box::new(lock) as _),
                Place::Shared(logins) => {
                    logins.try_lock(&self.id, LOCK_EXPIRY)?.map(|lock| Box::new(lock) as _)
                }
            };
            match lock {
                Some(lock) => return Ok(Locked { vault: self, _lock: lock }),
                None if Instant::now() > deadline => return Err(LoginError::Busy),
                None => sleep(Duration::from_millis(25)).await,
            }
        }
    }

    fn record(&self) -> Result<Option<Record>, LoginError> {
        let bytes = match &self.place {
            Place::File(file) => file.read()?,
            Place::Shared(logins) => match logins.get(&self.id) {
                // Most servers need no login. One that does will ask for it.
                Err(error) if error.is_outage() => None,
                outcome => outcome?,
            },
        };
        let Some(bytes) = bytes else { return Ok(None) };
        match serde_json::from_slice(&bytes) {
            Ok(Versioned { version }) if version > VERSION => Err(LoginError::Newer(self.place())),
            _ => serde_json::from_slice(&bytes).map(Some).map_err(|_| self.damaged()),
        }
    }

    fn damaged(&self) -> LoginError {
        LoginError::Damaged(self.place())
    }
}

impl Locked<'_> {
    pub fn write(&self, Stored { login, signed_in_at, key }: Stored) -> Result<(), LoginError> {
        let encode = || {
            let mut record = Record { version: VERSION, signed_in_at, login: None, sealed: None };
            match key {
                // Each file has a key of its own, which binds it.
                Some(key) => record.sealed = Some(key.seal("", serde_json::to_vec(&login).ok()?)?),
                None => record.login = Some(login),
            }
            serde_json::to_vec_pretty(&record).ok()
        };
        let bytes = encode().ok_or(StoreError::Unsealed)?;
        match &self.vault.place {
            Place::File(file) => file.write(&bytes),
            Place::Shared(logins) => Ok(logins.set(&self.vault.id, &bytes)?),
        }
    }

    /// Whether there was a login.
    pub async fn remove(&self) -> Result<bool, LoginError> {
        let Vault { id, place, .. } = self.vault;
        let is_sealed = matches!(self.vault.record(), Ok(Some(Record { sealed: Some(_), .. })));
        let was_there = match place {
            Place::File(file) => file.remove()?,
            Place::Shared(logins) => logins.remove(id)?,
        };
        if is_sealed && let Err(error) = keychain::forget(id).await {
            tracing::warn!("the login is gone, but its key stays, since {error}");
        }
        Ok(was_there)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn open(text: &str) -> Result<Login, LoginError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("e94b125761b3cc4b8fa02558ed2251fc.json"), text).unwrap();
        let vault = Vault::new(folder.path(), "wiki", "https://wiki.example.com/mcp", None);
        *vault.key.lock().unwrap() = Some(Key([7; 32]));
        Ok(vault.read().await?.unwrap().login)
    }

    #[tokio::test]
    async fn version_1_opens_plain_and_sealed() {
        let plain = r#"{"version": 1, "signed_in_at": "2027-01-04T12:00:00Z", "login": {
            "issuer": "https://id.example.com", "client_id": "c", "client_secret": null,
            "access_token": "a", "refresh_token": "r", "renew_at": 1799064000}}"#;
        let login = open(plain).await.unwrap();
        assert_eq!((login.refresh_token.as_deref(), login.renew_at), (Some("r"), Some(1799064000)));
        let sealed = r#"{"version": 1, "signed_in_at": "2027-01-04T12:00:00Z", "sealed":
            "AAECAwQFBgcICQoLY6OKHHRstz0o24G+2HoP2M0e1+17BwRCSboM0eu5Tz/8DmSfhfwYiuf82VYizddUGXoeCA=="}"#;
        assert_eq!(open(sealed).await.unwrap().access_token, "a");
    }

    #[tokio::test]
    async fn a_later_version_is_told_from_damage() {
        assert!(matches!(open(r#"{"version": 2}"#).await, Err(LoginError::Newer(_))));
        assert!(matches!(open(r#"{"version": 1, "#).await, Err(LoginError::Damaged(_))));
    }
}
