//! The part of a schema that is safe to enforce.
//!
//! Servers publish schemas that they do not follow themselves. Refusing a call that would
//! have worked is worse than passing on one that will not, so only plain constraints are
//! kept, and those only where they agree with each other.

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const RANGES: [(&str, &str); 3] =
    [("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")];

/// `None` for a schema that no arguments could satisfy.
pub(super) fn relax(schema: &Value) -> Option<Value> {
    let is_object = schema.get("type").is_none_or(|name| name == "object");
    is_object.then(|| relaxed(schema, false, !mentions(schema, "allOf")))
}

/// `may_close` is off where parts are combined, as each would forbid the others' fields.
fn relaxed(schema: &Value, is_optional: bool, may_close: bool) -> Value {
    let inner = |schema| relaxed(schema, false, may_close);
    let mut kept = Map::new();
    let mut keep = |key: &str, value: Value| drop(kept.insert(key.to_owned(), value));
    for key in ["$defs", "definitions"] {
        if let Some(definitions) = schema[key].as_object() {
            keep(key, definitions.iter().map(|(name, schema)| (name, inner(schema))).collect());
        }
    }

    let mut constraints = Map::new();
    match schema["$ref"].as_str() {
        // Older drafts ignore what stands beside a reference.
        Some(reference) => drop(constraints.insert("$ref".to_owned(), reference.into())),
        None => constraints = self::constraints(schema, may_close),
    }
    // Strict-mode models send null for what they leave out, and many servers take it.
    if is_optional || schema["nullable"] == true || schema.get("default") == Some(&Value::Null) {
        let otherwise = ["$ref", "type", "enum", "anyOf", "allOf"].into_iter();
        let otherwise = otherwise.filter_map(|key| Some((key, constraints.shift_remove(key)?)));
        keep("else", otherwise.collect());
        keep("if", json!({ "type": "null" }));
    }
    kept.extend(constraints);
    kept.into()
}

fn constraints(schema: &Value, may_close: bool) -> Map<String, Value> {
    let inner = |schema| relaxed(schema, false, may_close);
    let list = |key: &str| schema[key].as_array().filter(|items| !items.is_empty());
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let mut kept = Map::new();
    let mut keep = |key: &str, value: Value| drop(kept.insert(key.to_owned(), value));

    if let Some(value) = schema.get("const") {
        keep("enum", json!([value]));
    } else if let Some(values) = list("enum").filter(|_| schema["type"] != "array") {
        let default = schema.get("default").filter(|default| !values.contains(default));
        keep("enum", values.iter().chain(default).cloned().collect());
    } else if is_type(&schema["type"]) || list("type").is_some_and(|all| all.iter().all(is_type)) {
        keep("type", schema["type"].clone());
    }
    for (least, most) in RANGES {
        if !matches!((schema[least].as_f64(), schema[most].as_f64()), (Some(a), Some(b)) if a > b) {
            let bounds = [least, most].into_iter().filter(|key| schema[key].is_number());
            bounds.for_each(|key| keep(key, schema[key].clone()));
        }
    }
    // Branches of a `oneOf` often overlap, and then nothing matches exactly one.
    let branches = list("anyOf").or(list("oneOf"));
    if let Some(branches) = branches {
        let has_fields = schema.get("properties").is_some();
        keep(
            "anyOf",
            branches.iter().map(|b| relaxed(b, false, may_close && !has_fields)).collect(),
        );
    }
    if let Some(parts) = list("allOf") {
        keep("allOf", parts.iter().map(inner).collect());
    }
    if schema["items"].is_object() && schema.get("prefixItems").is_none() {
        keep("items", inner(&schema["items"]));
    }

    let Some(fields) = schema["properties"].as_object().filter(|fields| !fields.is_empty()) else {
        return kept;
    };
    let names = list("required").into_iter().flatten().filter_map(Value::as_str);
    let (required, undeclared): (Vec<&str>, Vec<&str>) =
        names.partition(|name| fields.contains_key(*name));
    let required: std::collections::BTreeSet<&str> =
        required.into_iter().filter(|name| fields[*name].get("default").is_none()).collect();
    let field = |(name, schema): (&String, _)| {
        (name.clone(), relaxed(schema, !required.contains(name.as_str()), may_close))
    };
    keep("properties", fields.iter().map(field).collect());
    keep("required", required.iter().copied().collect());
    let is_whole =
        undeclared.is_empty() && branches.is_none() && schema.get("patternProperties").is_none();
    if may_close && is_whole && schema["additionalProperties"] == false {
        keep("additionalProperties", false.into());
    }
    kept
}

fn mentions(schema: &Value, keyword: &str) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(|item| mentions(item, keyword)),
        Value::Object(members) => {
            members.iter().any(|(key, value)| key == keyword || mentions(value, keyword))
        }
        _ => false,
    }
}
