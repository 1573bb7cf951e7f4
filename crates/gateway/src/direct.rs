//! Tools that are listed directly: those that are pinned, or under `--passthrough` all.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    catalog::Entry,
    naming::{direct_name, tool_name},
    snapshot::{ServerEntry, Snapshot},
};

impl Snapshot {
    /// The server whose names need no prefix.
    pub(crate) fn sole_server(&self) -> Option<&Arc<ServerEntry>> {
        let mut servers = self.offered().filter(|_| self.is_passthrough);
        servers.next().filter(|_| servers.next().is_none())
    }

    /// The pinned tools that exist.
    pub(crate) fn pinned(&self) -> Vec<Value> {
        self.listed(self.settings.pins.iter().filter_map(|name| self.catalog().find(name)))
    }

    /// Each under a name that every client accepts, unless the server stands alone.
    pub(crate) fn listed<'a>(&self, tools: impl Iterator<Item = &'a Entry>) -> Vec<Value> {
        let is_prefixed = self.sole_server().is_none();
        let listed = tools.map(|tool| {
            let mut definition = tool.definition();
            if is_prefixed {
                definition["name"] = direct_name(&tool.name).into();
            }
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
                definition.as_object_mut().map(|members| members.shift_remove("_meta"));
            }
            definition
        });
        listed.collect()
    }

    /// The full name of the tool that is listed as `name`. Under `--passthrough` any name may be
    /// one, since the cache may be out of date.
    pub(crate) fn direct_tool(&self, name: &str) -> Option<String> {
        if !self.is_passthrough {
            return self.settings.pins.iter().find(|pin| direct_name(pin) == name).cloned();
        }
        if let Some(server) = self.sole_server() {
            return Some(tool_name(&server.name, name, &self.longer_names(server)));
        }
        let catalog = self.catalog();
        let altered = || catalog.tools.iter().find(|tool| direct_name(&tool.name) == name);
        Some(catalog.find(name).or_else(altered).map_or(name, |tool| &tool.name).to_owned())
    }

    /// The servers' own instructions, for a client that gets their tools without searching.
    pub(crate) fn all_instructions(&self) -> String {
        let texts = self.offered().filter_map(|server| {
            let text = server.instructions()?;
            Some(match self.sole_server() {
                Some(_) => text,
                None => format!("## {}\n{text}", server.name),
            })
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}
