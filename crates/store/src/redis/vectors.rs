use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use redis::{cmd, pipe};

use super::Redis;
use crate::{StoreError, VectorCache, listing::FORGET_AFTER, vectors::key};

pub(crate) struct SharedVectors {
    redis: Arc<Redis>,
    model: blake3::Hash,
}

impl SharedVectors {
    pub fn new(redis: Arc<Redis>, model: &str) -> Self {
        Self { redis, model: blake3::hash(model.as_bytes()) }
    }

    fn key(&self, text: &str) -> String {
        self.redis.key("vector", &BASE64_URL_SAFE_NO_PAD.encode(key(&self.model, text)))
    }
}

impl VectorCache for SharedVectors {
    fn get(&self, texts: &[&str]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.redis.link.run(cmd("MGET").arg(Vec::from_iter(texts.iter().map(|it| self.key(it)))))
    }

    fn put(&self, vectors: &[(&str, &[u8])]) -> Result<(), StoreError> {
        let mut commands = pipe();
        for (text, vector) in vectors {
            commands.cmd("SET").arg((self.key(text), vector, "EX", FORGET_AFTER.as_secs()));
        }
        self.redis.link.run_all(commands.atomic())
    }
}
