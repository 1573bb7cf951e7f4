//! The `$ref`s of one schema. Only local ones are followed.

use std::collections::HashMap;

use serde_json::Value;

pub(crate) struct References<'a> {
    root: &'a Value,
    /// How often each reference is used in the parts of the schema that can be reached.
    uses: HashMap<&'a str, usize>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value) -> Self {
        let mut references = Self { root, uses: HashMap::new() };
        let mut pending = vec![root];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    if let Some(Value::String(reference)) = members.get("$ref") {
                        let uses = references.uses.entry(reference).or_default();
                        *uses += 1;
                        if *uses == 1 {
                            pending.extend(references.target(reference));
                        }
                    }
                    let in_use = members
                        .iter()
                        .filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
                    pending.extend(in_use.map(|(_, value)| value));
                }
                _ => {}
            }
        }
        references
    }

    pub fn target(&self, reference: &str) -> Option<&'a Value> {
        let fragment = reference.strip_prefix('#')?;
        self.root.pointer(fragment).or_else(|| {
            let decoded = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
            self.root.pointer(&decoded)
        })
    }

    /// Whether the target needs a name of its own. Every recursive one does, as it is used
    /// from inside and from outside; naming the others keeps the text as small as the schema.
    pub fn is_shared(&self, reference: &str) -> bool {
        self.uses.get(reference).is_some_and(|uses| *uses > 1)
    }
}

/// `#/$defs/graph.user` as the type name `User`.
pub(crate) fn type_name(reference: &str) -> String {
    let last = reference.rsplit(['/', '.']).next().unwrap_or_default();
    let mut name: String = last.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    match name.chars().next() {
        None => name.push_str("Arguments"),
        Some('0'..='9') => name.insert(0, 'T'),
        Some(_) => name[..1].make_ascii_uppercase(),
    }
    name
}
