use std::{sync::Arc, time::Duration};

use super::{Redis, locked, script, unique};
use crate::StoreError;

/// Writes our value if Redis has lost the key, or still has what it had when we last looked.
/// Returns the value that holds.
const SETTLE: &str = "
    local stored = redis.call('GET', KEYS[1])
    if (stored or '') == ARGV[1] or (stored and stored ~= ARGV[2]) then return stored or '' end
    redis.call('SET', KEYS[1], ARGV[1])
    redis.call('SET', KEYS[2], ARGV[3])
    return ARGV[1]";
const LOCK: &str = "
    redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
    return redis.call('GET', KEYS[1]) == ARGV[1]";
const UNLOCK: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/// One login, sealed. A removed one is empty, which tells it from one that Redis has lost.
#[derive(Default)]
pub(super) struct Known {
    ours: String,
    /// It differs from ours only while a write waits for Redis.
    stored: String,
}

/// Logins by their ids, encrypted. Every request to a remote server reads one, so reads are from
/// memory, which follows Redis in the background.
#[derive(Clone)]
pub struct Logins(pub(crate) Arc<Redis>);

/// The right to change a login, among all replicas.
pub struct LoginLock {
    redis: Arc<Redis>,
    key: String,
    holder: String,
}

impl Logins {
    /// Fails if no login could be stored at present.
    pub fn check(&self) -> Result<(), StoreError> {
        self.0.sealing_key().and(self.0.link.check())
    }

    pub fn get(&self, id: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let (key, mut logins) = (self.0.key("login", id), locked(&self.0.logins));
        if !logins.contains_key(&key) {
            logins.insert(key.clone(), self.0.settled(&key, &Known::default())?);
        }
        let sealed = logins.get(&key).filter(|known| !known.ours.is_empty());
        sealed.map(|known| self.0.unseal(&key, &known.ours)).transpose()
    }

    /// `None` while another holds it. Under the lock, [`Self::get`] is up to date.
    pub fn try_lock(&self, id: &str, expiry: Duration) -> Result<Option<LoginLock>, StoreError> {
        let (key, holder) = (self.0.key("login-lock", id), unique());
        if !self.0.link.run(script(LOCK, &[&key]).arg((&holder, expiry.as_millis() as u64)))? {
            return Ok(None);
        }
        let lock = LoginLock { redis: self.0.clone(), key, holder };
        self.change(id, |_| ()).map(|()| Some(lock))
    }

    /// For the holder of the lock. If Redis fails, the login holds here and is written later:
    /// its refresh token may be the only one that works.
    pub fn set(&self, id: &str, login: &[u8]) -> Result<(), StoreError> {
        let sealed = self.0.seal(&self.0.key("login", id), login)?;
        self.change(id, |ours| *ours = sealed)
    }

    /// For the holder of the lock. Says whether there was a login.
    pub fn remove(&self, id: &str) -> Result<bool, StoreError> {
        let mut was_there = false;
        self.change(id, |ours| was_there = !std::mem::take(ours).is_empty())?;
        Ok(was_there)
    }

    fn change(&self, id: &str, change: impl FnOnce(&mut String)) -> Result<(), StoreError> {
        let (key, mut logins) = (self.0.key("login", id), locked(&self.0.logins));
        let known = logins.entry(key.clone()).or_default();
        change(&mut known.ours);
        *known = self.0.settled(&key, known)?;
        Ok(())
    }
}

impl Redis {
    /// Writes the logins that wait for it, and if anything has changed, reads all again.
    pub(super) fn settle_logins(&self, has_changed: bool) -> Result<(), StoreError> {
        for (key, known) in locked(&self.logins).iter_mut() {
            if has_changed || known.ours != known.stored {
                *known = self.settled(key, known)?;
            }
        }
        Ok(())
    }

    fn settled(&self, key: &str, known: &Known) -> Result<Known, StoreError> {
        let mut settle = script(SETTLE, &[key, &self.revision_key()]);
        let stored: String = self.link.run(settle.arg((&known.ours, &known.stored, unique())))?;
        Ok(Known { ours: stored.clone(), stored })
    }
}

impl Drop for LoginLock {
    fn drop(&mut self) {
        // Failing this, it expires.
        let _ = self.redis.link.run::<()>(script(UNLOCK, &[&self.key]).arg(&self.holder));
    }
}
