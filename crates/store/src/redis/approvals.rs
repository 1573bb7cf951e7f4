use std::sync::Arc;

use redis::cmd;
use serde_json::{Value, json};

use super::{Redis, locked, script, unique};
use crate::{Approvals, Approved, StoreError, Tool};

/// To find the new digest is success too, since a request may be sent twice.
const REPLACE: &str = "
    local digest = redis.call('HGET', KEYS[1], 'digest') or ''
    if digest ~= ARGV[1] then return digest == ARGV[2] end
    redis.call('HSET', KEYS[1], 'digest', ARGV[2], 'record', ARGV[3])
    redis.call('SET', KEYS[2], ARGV[4])
    return true";

impl Redis {
    /// The approval in Redis, or where that is out of reach, the last that was seen there.
    fn approval(&self, server: &str) -> Result<Option<Arc<Approved>>, StoreError> {
        let known = locked(&self.approvals).get(server).cloned();
        let stored = self.read_approval(server, known.as_ref());
        stored.or_else(|error| known.map(Some).ok_or(error))
    }

    fn read_approval(
        &self,
        server: &str,
        known: Option<&Arc<Approved>>,
    ) -> Result<Option<Arc<Approved>>, StoreError> {
        let key = self.key("approval", server);
        if let Some(known) = known {
            let is_current =
                match self.link.run::<Option<String>>(cmd("HGET").arg((&key, "digest")))? {
                    Some(digest) => digest == known.digest,
                    // Redis has lost it, and the next listing must not pass for the first.
                    None => self.replace(server, None, known)?,
                };
            if is_current {
                return Ok(Some(known.clone()));
            }
        }
        let (digest, record): (Option<String>, Option<Vec<u8>>) =
            self.link.run(cmd("HMGET").arg((&key, "digest", "record")))?;
        let Some(digest) = digest else { return Ok(known.cloned()) };
        // What cannot be read approves nothing.
        let (instructions, tools): (_, Vec<(String, String)>) =
            serde_json::from_slice(&record.unwrap_or_default()).unwrap_or_default();
        let tools = tools.into_iter().map(|(name, definition)| Tool { name, definition }).collect();
        let approved = Arc::new(Approved { digest, instructions, tools });
        locked(&self.approvals).insert(server.to_owned(), approved.clone());
        Ok(Some(approved))
    }
}

impl Approvals for Redis {
    fn digest(&self, server: &str) -> Result<Option<String>, StoreError> {
        Ok(self.approval(server)?.map(|approved| approved.digest.clone()))
    }

    fn get(&self, server: &str) -> Result<Option<Approved>, StoreError> {
        Ok(self.approval(server)?.map(Arc::unwrap_or_clone))
    }

    fn replace(
        &self,
        server: &str,
        expected: Option<&str>,
        new: &Approved,
    ) -> Result<bool, StoreError> {
        let tools = Value::from_iter(new.tools.iter().map(|tool| [&*tool.name, &*tool.definition]));
        let record = json!([new.instructions, tools]).to_string();
        let mut replace = script(REPLACE, &[&self.key("approval", server), &self.revision_key()]);
        replace.arg((expected.unwrap_or_default(), &new.digest, record, unique()));
        let is_stored = self.link.run(&replace)?;
        if is_stored {
            locked(&self.approvals).insert(server.to_owned(), new.clone().into());
        }
        Ok(is_stored)
    }
}
