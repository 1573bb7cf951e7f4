use std::{collections::HashMap, sync::Arc, time::Duration};

use redis::{cmd, pipe};

use super::{Redis, locked};
use crate::{Masks, StoreError};

/// From when a value was last seen.
const KEEP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MOST_UNSAVED_BYTES: usize = 16 << 20;

/// Sealed values that Redis has yet to take, by their keys.
#[derive(Default)]
pub(super) struct Unsaved {
    values: HashMap<String, String>,
    bytes: usize,
}

pub(crate) struct SharedMasks {
    redis: Arc<Redis>,
    /// Derived, so that replicas agree on it even while Redis is down, and Redis never holds it.
    key: [u8; 32],
}

impl SharedMasks {
    pub fn new(redis: Arc<Redis>) -> Result<Self, StoreError> {
        Ok(Self { key: redis.derive("toolsift store 1 placeholders")?, redis })
    }
}

impl Masks for SharedMasks {
    fn key(&self) -> &[u8; 32] {
        &self.key
    }

    fn put(&self, values: &HashMap<String, String>) -> Result<(), StoreError> {
        let sealed = values.iter().map(|(placeholder, value)| {
            let key = self.redis.key("mask", placeholder);
            self.redis.seal(&key, value.as_bytes()).map(|sealed| (key, sealed))
        });
        let sealed = sealed.collect::<Result<_, _>>()?;
        self.redis.write_masks(&sealed).inspect_err(|_| {
            let mut unsaved = locked(&self.redis.unsaved_masks);
            for (key, value) in sealed {
                let bytes = unsaved.bytes + key.len() + value.len();
                if bytes <= MOST_UNSAVED_BYTES && unsaved.values.insert(key, value).is_none() {
                    unsaved.bytes = bytes;
                }
            }
        })
    }

    fn get(&self, placeholder: &str) -> Result<Option<String>, StoreError> {
        let key = self.redis.key("mask", placeholder);
        let unsaved = locked(&self.redis.unsaved_masks).values.get(&key).cloned();
        let sealed = match unsaved {
            None => self.redis.link.run(cmd("GET").arg(&key))?,
            some => some,
        };
        let value = sealed.map(|sealed| self.redis.unseal(&key, &sealed)).transpose()?;
        Ok(value.and_then(|value| String::from_utf8(value).ok()))
    }
}

impl Redis {
    pub(super) fn save_masks(&self) -> Result<(), StoreError> {
        let saved = locked(&self.unsaved_masks).values.clone();
        self.write_masks(&saved)?;
        let Unsaved { values, bytes } = &mut *locked(&self.unsaved_masks);
        values.retain(|key, _| !saved.contains_key(key));
        *bytes = values.iter().map(|(key, value)| key.len() + value.len()).sum();
        Ok(())
    }

    fn write_masks(&self, sealed: &HashMap<String, String>) -> Result<(), StoreError> {
        if sealed.is_empty() {
            return Ok(());
        }
        let mut commands = pipe();
        for (key, value) in sealed {
            commands.cmd("SET").arg((key, value, "EX", KEEP.as_secs()));
        }
        self.link.run_all(&commands)
    }
}
