//! The gateway's own tools, as a client sees them. They depend on the config alone, so that
//! a client's prompt cache holds from run to run.

use serde_json::{Value, json};
use toolsift_shape::text::{clip, one_line};

use crate::{Gateway, snapshot::Snapshot};

pub(crate) const SEARCH_TOOLS: &str = "search_tools";
pub(crate) const CALL_TOOL: &str = "call_tool";
pub(crate) const CALL_READONLY_TOOL: &str = "call_readonly_tool";

/// Some clients cut a description at 2,048 characters, and show only some 250 of the
/// instructions up front.
const SERVERS_IN_DESCRIPTION: usize = 1600;
const SERVERS_IN_INSTRUCTIONS: usize = 100;

impl Gateway {
    pub fn instructions(&self) -> String {
        self.published.current().instructions()
    }

    pub fn tools(&self) -> Vec<Value> {
        self.published.current().tools()
    }
}

impl Snapshot {
    pub fn instructions(&self) -> String {
        if self.is_passthrough {
            return self.all_instructions();
        }
        format!(
            "Use {SEARCH_TOOLS} before giving up or using a shell for: {}.",
            self.server_list(SERVERS_IN_INSTRUCTIONS)
        )
    }

    pub fn tools(&self) -> Vec<Value> {
        if self.is_passthrough {
            return self.listed(self.catalog().tools.iter());
        }
        let search = json!({
            "name": SEARCH_TOOLS,
            "description": format!(
                "Find tools of: {}. Query: service, action, object, e.g. \"calendar create \
                 event\". An exact tool name gives its full schema.",
                self.server_list(SERVERS_IN_DESCRIPTION)
            ),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": { "type": "string" },
                    "queries": {
                        "type": "array",
                        "items": { "type": "string" },
                        "description": "Further steps",
                    },
                    "server": { "type": "string" },
                    "limit": { "type": "integer" },
                    "format": { "type": "string", "enum": ["signature", "json"] },
                },
                "required": ["query"],
            },
            "annotations": { "readOnlyHint": true },
        });
        let call = json!({
            "name": CALL_TOOL,
            "description": format!("Call a tool from {SEARCH_TOOLS}."),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "name": { "type": "string" },
                    // Some providers empty an object that does not say it is open.
                    "arguments": { "type": "object", "additionalProperties": true },
                },
                "required": ["name"],
            },
            "annotations": { "destructiveHint": true },
        });
        let read = json!({
            "name": CALL_READONLY_TOOL,
            "description": "Prefer for [read-only] tools.",
            "inputSchema": call["inputSchema"],
            "annotations": { "readOnlyHint": true },
        });
        let mut tools = [vec![search, call, read], self.pinned()].concat();
        for tool in &mut tools {
            // Without it, a client that defers schemas would have to search for our search.
            tool["_meta"]["anthropic/alwaysLoad"] = true.into();
        }
        tools
    }

    /// The servers on offer within `bytes`, with their descriptions if all of those fit.
    pub(crate) fn server_list(&self, bytes: usize) -> String {
        let described = self.offered().map(|server| match &server.description {
            Some(text) => format!("{} ({})", server.name, clip(&one_line(text), 120)),
            None => server.name.clone(),
        });
        match described.collect::<Vec<_>>().join(", ") {
            list if list.is_empty() => "no servers yet".to_owned(),
            list if list.len() <= bytes => list,
            _ => list_within(self.offered().map(|server| server.name.as_str()), bytes),
        }
    }
}

/// `a, b and 3 more`, in about `bytes`.
pub(crate) fn list_within<'a>(names: impl Iterator<Item = &'a str>, bytes: usize) -> String {
    let mut length = 0;
    let (shown, hidden): (Vec<&str>, Vec<&str>) = names.partition(|name| {
        length += name.len() + 2;
        length <= bytes
    });
    match hidden.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
