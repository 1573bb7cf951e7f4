//! How a listing differs from the one that was approved.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use toolsift_store::{Approved, Listing, Tool};

use crate::access::seems_harmless;

/// Some servers build these from sets, so that their order differs in every run.
const UNORDERED: [&str; 2] = ["enum", "required"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Difference {
    /// By the server's own name. Without one, it is the server's instructions that differ.
    pub tool: Option<String>,
    pub kind: ChangeKind,
    /// One with an empty path, where all of it is new or gone.
    pub parts: Vec<Part>,
    pub is_newly_read_only: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// As JSON.
    pub before: Option<String>,
    pub after: Option<String>,
}

pub(super) fn between(approved: &Approved, listing: &Listing) -> Vec<Difference> {
    let parsed = |tool: &Tool| serde_json::from_str::<Value>(&tool.definition).unwrap_or_default();
    let text = |text: &Option<String>| text.as_deref().map(Value::from);
    let mut found =
        Vec::from_iter(difference(None, text(&approved.instructions), text(&listing.instructions)));
    let mut old: HashMap<&str, &Tool> =
        approved.tools.iter().map(|tool| (&*tool.name, tool)).collect();
    for tool in &listing.tools {
        let before = old.remove(&*tool.name);
        if before != Some(tool) {
            found.extend(difference(Some(&tool.name), before.map(parsed), Some(parsed(tool))));
        }
    }
    let gone = approved.tools.iter().filter(|tool| old.contains_key(&*tool.name));
    found.extend(gone.filter_map(|tool| difference(Some(&tool.name), Some(parsed(tool)), None)));
    found
}

fn difference(
    tool: Option<&str>,
    before: Option<Value>,
    after: Option<Value>,
) -> Option<Difference> {
    let (before, after, mut parts) = (before.as_ref(), after.as_ref(), Vec::new());
    compare(&[], before, after, &mut parts);
    (!parts.is_empty()).then(|| Difference {
        tool: tool.map(str::to_owned),
        kind: match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        },
        parts,
        is_newly_read_only: after.is_some_and(seems_harmless)
            && !before.is_some_and(seems_harmless),
    })
}

fn compare(path: &[&str], before: Option<&Value>, after: Option<&Value>, parts: &mut Vec<Part>) {
    let sorted = |items: &[Value]| {
        let mut texts = Vec::from_iter(items.iter().map(Value::to_string));
        texts.sort();
        texts
    };
    let is_unordered = path.last().is_some_and(|key| UNORDERED.contains(key));
    match (before, after) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                compare(&[path, &[key]].concat(), old.get(key), new.get(key), parts);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if is_unordered && sorted(old) == sorted(new) => {}
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if !is_unordered && old.len() == new.len() =>
        {
            for (at, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&[path, &[&at.to_string()]].concat(), Some(old), Some(new), parts);
            }
        }
        _ if before == after => {}
        _ => parts.push(Part {
            path: path.iter().map(|key| key.to_string()).collect(),
            before: before.map(Value::to_string),
            after: after.map(Value::to_string),
        }),
    }
}
