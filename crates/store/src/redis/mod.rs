//! The store of replicas, in Redis or Valkey.
//!
//! Redis may be down, and may come back empty. So a replica remembers the approvals and logins
//! that it has seen, answers from those during an outage, and puts back any that are missing.

mod approvals;
mod call_log;
mod catalog;
mod link;
mod logins;
mod masks;
mod results;
mod vectors;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, SystemTime},
};

use redis::{Cmd, cmd};
use tokio::sync::watch;
use toolsift_config::StoreSettings;

use crate::{Approved, Key, StoreError};
use link::Link;
pub use logins::{LoginLock, Logins};
pub(crate) use masks::SharedMasks;
pub(crate) use vectors::SharedVectors;

/// A new format takes new keys, so that two releases never undo each other's work.
const FORMAT: &str = "v1";
/// How often Redis is asked whether it is there, and whether anything has changed.
const BEAT: Duration = Duration::from_millis(500);

pub(crate) struct Redis {
    pub settings: StoreSettings,
    pub link: Link,
    pub changes: watch::Sender<()>,
    approvals: Mutex<HashMap<String, Arc<Approved>>>,
    logins: Mutex<HashMap<String, logins::Known>>,
    unsaved_masks: Mutex<masks::Unsaved>,
}

impl Redis {
    pub fn open(settings: &StoreSettings) -> Result<Arc<Self>, StoreError> {
        let (changes, approvals, logins, unsaved_masks) = Default::default();
        let (link, settings) = (Link::new(settings.url.expose())?, settings.clone());
        let redis = Arc::new(Self { settings, link, changes, approvals, logins, unsaved_masks });
        let (revision, watched) = (redis.revision(), Arc::downgrade(&redis));
        std::thread::spawn(move || Self::watch(&watched, revision));
        Ok(redis)
    }

    /// Runs until the store is dropped.
    fn watch(redis: &Weak<Self>, mut seen: Option<String>) {
        loop {
            std::thread::sleep(BEAT);
            let Some(redis) = redis.upgrade() else { return };
            if redis.link.check().is_err() {
                seen = None;
            }
            let Some(revision) = redis.revision() else { continue };
            // What fails here is tried again at the next beat.
            let _ = redis.save_masks();
            let is_new = seen.replace(revision.clone()) != Some(revision);
            let _ = redis.settle_logins(is_new);
            if is_new {
                redis.changes.send_replace(());
            }
        }
    }

    /// Absent during an outage.
    fn revision(&self) -> Option<String> {
        let revision: Option<String> = self.link.probe(cmd("GET").arg(self.revision_key()))?;
        Some(revision.unwrap_or_default())
    }

    /// Has every replica look again. A counter could repeat itself once Redis has been emptied.
    fn announce(&self) -> Cmd {
        cmd("SET").arg(self.revision_key()).arg(unique()).clone()
    }

    fn revision_key(&self) -> String {
        self.key("store", "revision")
    }

    fn key(&self, kind: &str, name: &str) -> String {
        format!("{}:{FORMAT}:{kind}:{name}", self.settings.prefix)
    }

    /// Each purpose has a key of its own.
    fn derive(&self, purpose: &str) -> Result<[u8; 32], StoreError> {
        let secret = self.settings.key.as_ref().ok_or(StoreError::NoKey)?;
        Ok(blake3::derive_key(purpose, secret.expose().as_bytes()))
    }

    fn sealing_key(&self) -> Result<Key, StoreError> {
        self.derive("toolsift store 1 seal").map(Key)
    }

    /// The result opens under no other Redis key than `key`.
    fn seal(&self, key: &str, plain: &[u8]) -> Result<String, StoreError> {
        self.sealing_key()?.seal(key, plain.to_vec()).ok_or(StoreError::Unsealed)
    }

    fn unseal(&self, key: &str, sealed: &str) -> Result<Vec<u8>, StoreError> {
        self.sealing_key()?.open(key, sealed).ok_or(StoreError::WrongKey)
    }
}

/// A Lua script on these keys. Its arguments follow.
fn script(source: &str, keys: &[&str]) -> Cmd {
    cmd("EVAL").arg(source).arg(keys.len()).arg(keys).clone()
}

fn unique() -> String {
    let random = Key::random().map(|key| key.0);
    blake3::hash(format!("{random:?}{:?}", SystemTime::now()).as_bytes()).to_hex()[..32].to_owned()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
