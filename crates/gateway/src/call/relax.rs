//! The part of a schema that is safe to enforce.
//!
//! Servers publish schemas that they do not follow themselves. Refusing a call that would
//! have worked is worse than passing on one that will not, so only plain constraints are
//! kept, and those only where they agree with each other.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const RANGES: [(&str, &str); 3] =
    [("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")];
/// What lies past these is left to the server.
const DEEPEST: usize = 24;
const INLINED_BYTES: usize = 256 << 10;

/// `None` for a schema that no arguments could satisfy.
pub(super) fn relax(schema: &Value) -> Option<Value> {
    let is_object = schema.get("type").is_none_or(|name| name == "object");
    let mut walk = Walk { root: schema, path: Vec::new(), allowance: INLINED_BYTES };
    is_object.then(|| walk.relaxed(schema, false, !mentions(schema, "allOf")))
}

/// Writes references out, but not within themselves. A validator that follows them takes
/// exponential time over a recursive union, and every other call would wait for it.
struct Walk<'a> {
    root: &'a Value,
    /// The schemas that enclose the current one.
    path: Vec<&'a Value>,
    allowance: usize,
}

impl<'a> Walk<'a> {
    /// `may_close` is off where parts are combined, as each would forbid the others' fields.
    fn relaxed(&mut self, schema: &'a Value, is_optional: bool, may_close: bool) -> Value {
        if self.path.len() == DEEPEST {
            return json!({});
        }
        self.path.push(schema);
        let kept = match schema["$ref"].as_str().map(|reference| self.follow(reference)) {
            // Older drafts ignore what stands beside a reference.
            Some(Some(target)) => self.relaxed(target, false, may_close),
            Some(None) => json!({}),
            None => self.constraints(schema, may_close).into(),
        };
        self.path.pop();

        // Strict-mode models send null for what they leave out, and many servers take it.
        let null = (is_optional || schema["nullable"] == true).then_some(&Value::Null);
        // The signature shows the default, even one that breaks the rules beside it.
        let exempt = Vec::from_iter(null.into_iter().chain(schema.get("default")));
        if exempt.is_empty() {
            return kept;
        }
        Value::from_iter([("if", json!({ "enum": exempt })), ("else", kept)])
    }

    fn follow(&mut self, reference: &str) -> Option<&'a Value> {
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        if self.allowance == 0 || self.path.iter().any(|outer| std::ptr::eq(*outer, target)) {
            return None;
        }
        self.allowance = self.allowance.saturating_sub(target.to_string().len());
        Some(target)
    }

    fn constraints(&mut self, schema: &'a Value, may_close: bool) -> Map<String, Value> {
        let list = |key: &str| schema[key].as_array().filter(|items| !items.is_empty());
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let mut kept = Map::new();
        let mut keep = |key: &str, value: Value| drop(kept.insert(key.to_owned(), value));

        if let Some(value) = schema.get("const") {
            keep("enum", json!([value]));
        } else if let Some(values) = list("enum").filter(|_| schema["type"] != "array") {
            keep("enum", values.clone().into());
        } else if is_type(&schema["type"])
            || list("type").is_some_and(|all| all.iter().all(is_type))
        {
            keep("type", schema["type"].clone());
        }
        for (least, most) in RANGES {
            if !matches!((schema[least].as_f64(), schema[most].as_f64()), (Some(a), Some(b)) if a > b)
            {
                let bounds = [least, most].into_iter().filter(|key| schema[key].is_number());
                bounds.for_each(|key| keep(key, schema[key].clone()));
            }
        }
        // Branches of a `oneOf` often overlap, and then nothing matches exactly one.
        let branches = list("anyOf").or(list("oneOf"));
        if let Some(branches) = branches {
            let may_close = may_close && schema.get("properties").is_none();
            keep("anyOf", branches.iter().map(|b| self.relaxed(b, false, may_close)).collect());
        }
        if let Some(parts) = list("allOf") {
            keep("allOf", parts.iter().map(|part| self.relaxed(part, false, may_close)).collect());
        }
        if schema["items"].is_object() && schema.get("prefixItems").is_none() {
            keep("items", self.relaxed(&schema["items"], false, may_close));
        }

        let Some(fields) = schema["properties"].as_object().filter(|fields| !fields.is_empty())
        else {
            return kept;
        };
        let names = list("required").into_iter().flatten().filter_map(Value::as_str);
        let (required, undeclared): (Vec<&str>, Vec<&str>) =
            names.partition(|name| fields.contains_key(*name));
        let required: BTreeSet<&str> =
            required.into_iter().filter(|name| fields[*name].get("default").is_none()).collect();
        let field = |(name, schema): (&String, _)| {
            (name.clone(), self.relaxed(schema, !required.contains(name.as_str()), may_close))
        };
        keep("properties", fields.iter().map(field).collect());
        keep("required", required.iter().copied().collect());
        let is_whole = undeclared.is_empty()
            && branches.is_none()
            && schema.get("patternProperties").is_none();
        if may_close && is_whole && schema["additionalProperties"] == false {
            keep("additionalProperties", false.into());
        }
        kept
    }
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
