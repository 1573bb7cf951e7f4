//! Prompts and resources, for a catalogue file that has them. Each answers with its request.

use serde_json::{Value, json};

use crate::{
    Era, Fault,
    protocol::{Fixture, Reply},
};

impl Fixture {
    pub fn offer(&self, method: &str, params: &Value) -> Option<Reply> {
        let offers = &self.state().offers;
        offers.get("resources")?;
        let list = |key: &str| json!({ key: offers.get(key).unwrap_or(&json!([])) });
        let echo = json!({ "server": offers["server"], "params": params }).to_string();
        let uri = params["uri"].as_str().unwrap_or_default();
        Some(Reply::Result(match method {
            "resources/list" if self.has(Fault::IgnoreResources) => return Some(Reply::Nothing),
            "resources/list" => list("resources"),
            "resources/templates/list" => list("resourceTemplates"),
            "prompts/list" => list("prompts"),
            "resources/read" if uri.ends_with("missing") => {
                let code = if self.options.era == Era::Modern { -32602 } else { -32002 };
                return Some(Reply::Error(code, "no such resource".to_owned()));
            }
            "resources/read" => json!({ "contents": [{ "uri": uri, "text": echo }] }),
            "prompts/get" => {
                json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": echo } }] })
            }
            "completion/complete" => json!({ "completion": { "values": [echo] } }),
            "resources/subscribe" | "resources/unsubscribe" => json!({}),
            _ => return None,
        }))
    }
}
