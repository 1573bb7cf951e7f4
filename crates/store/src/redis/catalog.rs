use redis::{cmd, pipe};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Redis;
use crate::{
    Failure, Listing, Listings, StoreError, Tool, listing::FORGET_AFTER, milliseconds, time,
};

#[derive(Serialize, Deserialize)]
struct Record {
    listed_at: i64,
    protocol: String,
    instructions: Option<String>,
    offers: String,
    problems: Vec<String>,
    tools: Vec<(String, String)>,
}

impl From<&Listing> for Record {
    fn from(listing: &Listing) -> Self {
        let Listing { tools, listed_at, protocol, instructions, offers, problems, .. } =
            listing.clone();
        let tools = tools.into_iter().map(|tool| (tool.name, tool.definition)).collect();
        Self { listed_at: milliseconds(listed_at), protocol, instructions, offers, problems, tools }
    }
}

impl From<Record> for Listing {
    fn from(Record { listed_at, protocol, instructions, offers, problems, tools }: Record) -> Self {
        let tools = tools.into_iter().map(|(name, definition)| Tool { name, definition }).collect();
        let listing = Self::new(tools, protocol, instructions, problems);
        Self { listed_at: time(listed_at), offers, ..listing }
    }
}

/// It is a cache, so what cannot be read counts as missing.
impl Listings for Redis {
    fn listing(&self, server: &str) -> Result<Option<Listing>, StoreError> {
        let record: Option<Vec<u8>> =
            self.link.run(cmd("HGET").arg(self.key("listing", server)).arg("record"))?;
        Ok(record.and_then(|it| serde_json::from_slice::<Record>(&it).ok()).map(Listing::from))
    }

    fn version(&self, server: &str) -> Result<Option<String>, StoreError> {
        self.link.run(cmd("HGET").arg(self.key("listing", server)).arg("version"))
    }

    fn save_listing(&self, server: &str, listing: &Listing) -> Result<(), StoreError> {
        let key = self.key("listing", server);
        let record = serde_json::to_string(&Record::from(listing)).unwrap_or_default();
        let mut commands = pipe();
        commands.cmd("HSET").arg(&key).arg(("version", listing.version(), "record", record));
        commands.cmd("EXPIRE").arg(&key).arg(FORGET_AFTER.as_secs());
        commands.cmd("DEL").arg(self.key("failure", server));
        self.link.run_all(commands.add_command(self.announce()).atomic())
    }

    fn failure(&self, server: &str) -> Result<Option<Failure>, StoreError> {
        let record: Option<Vec<u8>> = self.link.run(cmd("GET").arg(self.key("failure", server)))?;
        let record = record.and_then(|record| serde_json::from_slice(&record).ok());
        Ok(record.map(|(at, reason)| Failure { at: time(at), reason }))
    }

    fn save_failure(&self, server: &str, failure: &Failure) -> Result<(), StoreError> {
        let record = json!([milliseconds(failure.at), failure.reason]).to_string();
        let key = self.key("failure", server);
        self.link.run(cmd("SET").arg((key, record, "EX", FORGET_AFTER.as_secs())))
    }
}
