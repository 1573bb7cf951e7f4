//! Changed definitions, as `status` and `approve` show them.

use serde_json::{Value, json};
use toolsift_gateway::{Change, ChangeKind, Effect, Part};
use toolsift_shape::text::{clip, visible_json};

const LONGEST_LIST: usize = 160;

pub fn summary(change: &Change) -> String {
    let subject = change.tool.as_deref().unwrap_or("its instructions");
    let kind = format!("{:?}", change.kind).to_lowercase();
    let effect = match change.effect {
        Some(Effect::Withheld) => " (withheld)",
        Some(Effect::CountsAsWrite) => " (claims to be read-only; counts as a write)",
        None => "",
    };
    let parts = clip(&paths(change).join(", "), LONGEST_LIST);
    format!("{kind} {subject}{effect}{}{parts}", if parts.is_empty() { "" } else { ": " })
}

/// Every value in full, with what is invisible in it spelt out.
pub fn details(change: &Change) -> Vec<String> {
    let lines = |part: &Part| {
        let place = if part.path.is_empty() { String::new() } else { format!("{}: ", path(part)) };
        [('-', &part.before), ('+', &part.after)]
            .map(|(sign, json)| Some(format!("{sign} {place}{}", visible_json(json.as_ref()?))))
    };
    let parts = change.parts.iter().filter(|_| change.kind != ChangeKind::Removed);
    parts.flat_map(lines).flatten().collect()
}

pub fn json(change: &Change) -> Value {
    json!({ "tool": change.tool, "change": change.kind, "parts": paths(change), "effect": change.effect })
}

fn paths(change: &Change) -> Vec<String> {
    change.parts.iter().filter(|part| !part.path.is_empty()).map(path).collect()
}

fn path(part: &Part) -> String {
    let quoted = visible_json(&json!(part.path.join(".")).to_string());
    quoted[1..quoted.len() - 1].to_owned()
}
