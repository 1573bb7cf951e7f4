//! A definition without the text that a person reading it would not see.

use serde_json::{Map, Value};

use crate::text::{is_plain, visible};

/// Their values go back to the server, or say what may, so they must stay exact.
const EXACT: [&str; 12] = [
    "$anchor",
    "$id",
    "$ref",
    "const",
    "default",
    "dependentRequired",
    "enum",
    "name",
    "pattern",
    "required",
    "uri",
    "uriTemplate",
];
/// Their keys are names that the server chose, even one such as `default`.
const NAMING: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

/// Takes invisible and control characters out of the definition of a tool, a prompt or a
/// resource, at any depth. Names, addresses and the values of a schema stay as they are.
pub fn strip_hidden(definition: &mut Value) {
    match definition {
        Value::String(text) if !is_plain(text) => *text = visible(text),
        Value::Array(items) => items.iter_mut().for_each(strip_hidden),
        Value::Object(members) => strip_members(members),
        _ => {}
    }
}

fn strip_members(members: &mut Map<String, Value>) {
    // Cleaned, such a key could take the place of a real one.
    members
        .retain(|key, _| key.bytes().all(|byte| byte.is_ascii_graphic()) || visible(key) == *key);
    for (key, value) in members {
        match value {
            _ if EXACT.contains(&key.as_str()) => {}
            Value::Object(named) if NAMING.contains(&key.as_str()) => {
                named.values_mut().for_each(strip_hidden);
            }
            _ => strip_hidden(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn prose_is_cleaned_and_values_are_kept() {
        let with = |prose: &str| {
            json!({
                "title": prose,
                "arguments": [{ "name": "a\u{200b}", "description": prose }],
                "inputSchema": { "required": ["b\u{200b}"], "properties": {
                    "b\u{200b}": { "enum": ["\u{1b}"], "default": { "title": "\u{1b}" } },
                    "default": { "anyOf": [{ "description": prose, "examples": [prose] }] },
                }},
            })
        };
        let mut definition = with("a\u{e0041}\u{fe01}\u{1b}\r\n\tb\rc");
        definition["title\u{200b}"] = "x".into();
        strip_hidden(&mut definition);
        assert_eq!(definition, with("a\n\tb\nc"));
    }
}
