//! Tools that are listed directly, so that they need no search.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    Gateway,
    naming::{direct_name, is_under},
    snapshot::Snapshot,
};

/// How long a listing waits for the servers of pinned tools. Some clients allow only 5 s.
const WAIT: Duration = Duration::from_secs(4);

impl Snapshot {
    /// The pinned tools that exist, each under a name that every client accepts.
    pub(crate) fn pinned(&self) -> Vec<Value> {
        let tools = self.settings.pins.iter().filter_map(|name| self.catalog().find(name));
        let pinned = tools.map(|tool| {
            let mut definition = tool.definition();
            definition["name"] = direct_name(&tool.name).into();
            // A client may run what is marked read-only without asking.
            if definition["annotations"]["readOnlyHint"] == true {
                let is_read_only = self.catalog().access(tool).is_read_only;
                definition["annotations"]["readOnlyHint"] = is_read_only.into();
            }
            // Clients reject a whole list over one tool that breaks these rules.
            if definition["inputSchema"]["type"] != "object" {
                let schema = definition["inputSchema"].as_object().cloned().unwrap_or_default();
                definition["inputSchema"] = schema.into();
                definition["inputSchema"]["type"] = "object".into();
            }
            if definition["outputSchema"]["type"] != "object" {
                definition.as_object_mut().map(|members| members.shift_remove("outputSchema"));
            }
            if !definition["_meta"].is_object() {
                definition["_meta"] = json!({});
            }
            definition
        });
        pinned.collect()
    }

    /// The full name of the pinned tool that is listed as `name`.
    pub(crate) fn pin_named(&self, name: &str) -> Option<&String> {
        self.settings.pins.iter().find(|pin| direct_name(pin) == name)
    }
}

impl Gateway {
    pub(crate) async fn wait_for_pins(&self) {
        let snapshot = self.published.current();
        let is_pinned =
            |server: &str| snapshot.settings.pins.iter().any(|pin| is_under(pin, server));
        let awaited = snapshot
            .servers
            .iter()
            .filter(|server| server.is_starting() && is_pinned(&server.name));
        // They go ahead of the servers that wait their turn to be listed.
        let listings = awaited.filter_map(|server| Some(server.link.as_ref()?.server.list()));
        let _ = timeout(WAIT, futures::future::join_all(listings)).await;
    }
}
