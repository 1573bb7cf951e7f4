//! Checks that a signature has each field, required mark, type and enum value of a schema at
//! the same place as the schema does, and each description, default and pattern somewhere.

mod parser;

use std::collections::HashMap;

use serde_json::Value;

use parser::{Field, Node, parse};

pub fn loses_nothing(schema: &Value, text: &str) -> bool {
    parse(text).is_some_and(|(arguments, definitions)| {
        let squeezed = squeeze(text);
        let mut oracle =
            Oracle { root: schema, squeezed, definitions: &definitions, known: HashMap::new() };
        oracle.covers(schema, &arguments)
    })
}

struct Oracle<'a> {
    root: &'a Value,
    squeezed: String,
    definitions: &'a HashMap<String, Node>,
    known: HashMap<(*const Value, *const Node), bool>,
}

impl<'a> Oracle<'a> {
    fn covers(&mut self, schema: &Value, node: &'a Node) -> bool {
        let pair = (schema as *const Value, node as *const Node);
        if let Some(known) = self.known.get(&pair) {
            return *known;
        }
        // A cycle that comes back here has found nothing missing.
        self.known.insert(pair, true);
        let target =
            schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let parts = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(&schema[key]));
        let covers = self.has_notes(schema)
            && self.has_own_type(schema, node)
            && parts.chain(target).all(|part| self.covers(part, node));
        self.known.insert(pair, covers);
        covers
    }

    fn has_notes(&self, schema: &Value) -> bool {
        let default = Some(&schema["default"]).filter(|it| !it.is_null()).map(Value::to_string);
        let texts = ["description", "pattern", "format"].map(|key| schema[key].as_str());
        let mut texts = texts.into_iter().chain([default.as_deref()]).flatten();
        texts.all(|text| self.squeezed.contains(&squeeze(text)))
    }

    fn has_own_type(&mut self, schema: &Value, node: &'a Node) -> bool {
        let leaves = self.leaves(node);
        let values: Vec<_> = schema.get("const").into_iter().chain(list(&schema["enum"])).collect();
        if !values.is_empty() {
            let is = |leaf: &Node, value| matches!(leaf, Node::Literal(shown) if shown == value);
            return values.into_iter().all(|value| leaves.iter().any(|leaf| is(leaf, value)));
        }
        let types = list(&schema["type"]).iter().chain([&schema["type"]]);
        let mut types: Vec<&str> = types.filter_map(Value::as_str).collect();
        if types.is_empty() && schema["properties"].is_object() {
            types.push("object");
        }
        types.into_iter().all(|name| leaves.iter().any(|leaf| self.is_of_type(name, schema, leaf)))
    }

    fn is_of_type(&mut self, name: &str, schema: &Value, leaf: &'a Node) -> bool {
        let tuple = [list(&schema["prefixItems"]), list(&schema["items"])];
        let tuple: Vec<&Value> = tuple.into_iter().flatten().collect();
        match (name, leaf) {
            ("object", Node::Object(fields)) => self.has_fields(schema, fields),
            // The bare word may give way to any part that says more.
            ("object", _) => self.has_fields(schema, &[]),
            ("array", Node::Array(item)) => tuple.is_empty() && self.covers(&schema["items"], item),
            ("array", Node::Tuple(items)) => {
                items.len() >= tuple.len()
                    && tuple.into_iter().zip(items).all(|(schema, item)| self.covers(schema, item))
            }
            ("array", _) => false,
            (_, Node::Word(word)) => word == name,
            // So may another, to a list of values.
            (_, Node::Literal(_)) => true,
            _ => false,
        }
    }

    fn has_fields(&mut self, schema: &Value, fields: &'a [Field]) -> bool {
        let required = list(&schema["required"]);
        let find = |name: Option<&str>| fields.iter().find(|field| field.name.as_deref() == name);
        let others = &schema["additionalProperties"];
        let has_others = others.as_object().is_none_or(|others| others.is_empty())
            || find(None).is_some_and(|field| self.covers(others, &field.value));
        has_others
            && required.iter().all(|name| find(name.as_str()).is_some_and(|field| !field.optional))
            && schema["properties"].as_object().into_iter().flatten().all(|(name, schema)| {
                find(Some(name)).is_some_and(|field| {
                    field.optional != required.iter().any(|required| required == name)
                        && self.covers(schema, &field.value)
                })
            })
    }

    /// What `node` consists of, with groups and names opened.
    fn leaves(&self, node: &'a Node) -> Vec<&'a Node> {
        let (mut pending, mut opened, mut leaves) = (vec![node], Vec::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match node {
                Node::Group(operands) => pending.extend(operands),
                Node::Word(name)
                    if self.definitions.contains_key(name) && !opened.contains(&name) =>
                {
                    opened.push(name);
                    pending.push(&self.definitions[name]);
                }
                leaf => leaves.push(leaf),
            }
        }
        leaves
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Spacing and invisible characters are free to change.
fn squeeze(text: &str) -> String {
    text.chars().filter(|c| c.is_ascii_graphic() || c.is_alphanumeric()).collect()
}
