//! The tools on offer, for those who count what they cost.

use serde_json::{Value, json};

use crate::{Gateway, catalog::Entry};

pub struct Offered {
    pub server: String,
    entry: Entry,
}

impl Offered {
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// What a client that had its server directly would show the model.
    pub fn schema_text(&self) -> String {
        schema_text(&self.entry.original())
    }
}

impl Gateway {
    /// Server by server. No definition is parsed until it is asked for.
    pub fn offered(&self) -> Vec<Offered> {
        let snapshot = self.published.current();
        let offered = |entry: &Entry| Offered {
            server: snapshot.servers[entry.server].name.clone(),
            entry: entry.clone(),
        };
        snapshot.catalog().tools.iter().map(offered).collect()
    }
}

/// A client shows the model these parts of a tool, and no others.
pub fn schema_text(tool: &Value) -> String {
    let shown = ["name", "description", "inputSchema"].map(|key| (key, json!(tool[key])));
    Value::from_iter(shown).to_string()
}
