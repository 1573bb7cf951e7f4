//! The `$ref`s of one schema. Only local ones are followed.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// Targets are told apart by address, since one can be spelt in many ways.
pub(crate) type Address = *const Value;

/// The targets that have been given a name, in the order in which they were met.
#[derive(Default)]
pub(crate) struct Names<'a> {
    pub targets: Vec<(String, &'a Value)>,
    indices: HashMap<Address, usize>,
    taken: HashSet<String>,
    /// Those met more than once. That includes a target on every cycle, as it is met from
    /// outside and from inside.
    pub shared: HashSet<Address>,
}

impl<'a> Names<'a> {
    /// The place of `target` in [`Self::targets`].
    pub fn index(&mut self, reference: &str, target: &'a Value) -> usize {
        if let Some(index) = self.indices.get(&(target as Address)) {
            self.shared.insert(target);
            return *index;
        }
        let index = self.targets.len();
        let mut name = type_name(reference);
        if !self.taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        self.targets.push((name, target));
        self.indices.insert(target, index);
        index
    }
}

pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = reference.strip_prefix('#')?;
    let decoded = || percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
    root.pointer(fragment).or_else(|| root.pointer(&decoded()))
}

/// Whether `target` holds no other schema, and is hardly longer than a name for it.
pub(crate) fn is_slight(target: &Value) -> bool {
    let length = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(scalar.as_str().map_or(4, str::len)),
    };
    target.as_object().is_none_or(|members| {
        let total: Option<usize> = members.values().take(10).map(length).sum();
        !members.contains_key("$ref") && members.len() <= 10 && total.is_some_and(|sum| sum <= 40)
    })
}

/// `#/$defs/graph.user` as the type name `User`.
fn type_name(reference: &str) -> String {
    let last = reference.rsplit(['/', '.']).next().unwrap_or_default();
    let mut name: String = last.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    match name.chars().next() {
        None if reference == "#" => name.push_str("Arguments"),
        None | Some('0'..='9') => name.insert(0, 'T'),
        Some(_) => name[..1].make_ascii_uppercase(),
    }
    name
}
