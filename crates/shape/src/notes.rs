//! What a schema says about a value besides its type.

use serde_json::{Number, Value};

use crate::{
    text::{one_line, visible_json},
    types::distinct,
};

/// Keywords too rare to have a notation. They are shown as JSON.
const VERBATIM: [&str; 13] = [
    "not",
    "if",
    "then",
    "else",
    "contains",
    "minContains",
    "maxContains",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "example",
    "examples",
];

#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Notes {
    pub default: Option<String>,
    pub bounds: Vec<String>,
    pub prose: Vec<String>,
}

impl Notes {
    pub fn of(schema: &Value) -> Self {
        // On an optional field, `= null` says nothing that `?` does not.
        let default = schema.get("default").filter(|default| !default.is_null()).map(literal);
        Self { default, bounds: bounds(schema), prose: prose(&schema["description"]) }
    }

    /// Takes over the notes of a type's parts.
    pub fn adopt(&mut self, parts: impl IntoIterator<Item = Self>) {
        for part in parts {
            self.default = self.default.take().or(part.default);
            self.bounds.extend(part.bounds);
            self.prose.extend(part.prose);
        }
        self.bounds = distinct(std::mem::take(&mut self.bounds));
        self.prose = distinct(std::mem::take(&mut self.prose));
    }

    /// These notes as those of a part of a value, such as `each` item.
    pub fn about(self, part: &str) -> Self {
        let default = self.default.map(|default| format!("default {default}"));
        let bounds = self.bounds.into_iter().chain(default).map(|bound| format!("{part} {bound}"));
        Self { default: None, bounds: bounds.collect(), prose: self.prose }
    }
}

pub(crate) fn prose(text: &Value) -> Vec<String> {
    text.as_str().map(one_line).into_iter().filter(|line| !line.is_empty()).collect()
}

pub(crate) fn literal(value: &Value) -> String {
    visible_json(&value.to_string())
}

/// Spaces matter in a pattern, so what cannot be shown is escaped and nothing is dropped.
pub(crate) fn regex(pattern: &str) -> String {
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
    format!("/{}/", visible_json(&pattern.chars().map(escape).collect::<String>()))
}

/// The bounds of a union. Side by side, those of its branches would read as all applying at once.
pub(crate) fn either(branches: Vec<Vec<String>>) -> Vec<String> {
    let branches = distinct(branches);
    if branches.len() < 2 {
        return branches.concat();
    }
    let all = |bounds: &Vec<String>| {
        if bounds.is_empty() { "any".to_owned() } else { bounds.join(" and ") }
    };
    vec![branches.iter().map(all).collect::<Vec<_>>().join(" or ")]
}

/// Whether the schema is `{"not": {}}`, which is how Zod writes `undefined`.
pub(crate) fn forbids_everything(schema: &Value) -> bool {
    schema["not"].as_object().is_some_and(|not| not.is_empty())
}

fn bounds(schema: &Value) -> Vec<String> {
    // Most schemas have no other keys, and this is quicker than looking for each bound.
    let is_no_bound = |key: &String| {
        matches!(
            key.as_str(),
            "$ref"
                | "additionalProperties"
                | "anyOf"
                | "default"
                | "description"
                | "enum"
                | "items"
                | "nullable"
                | "properties"
                | "required"
                | "title"
                | "type"
        )
    };
    if schema.as_object().is_none_or(|members| members.keys().all(is_no_bound)) {
        return Vec::new();
    }
    let mut bounds = numeric_bounds(schema);
    for (least, most, unit) in [
        ("minLength", "maxLength", "chars"),
        ("minItems", "maxItems", "items"),
        ("minProperties", "maxProperties", "keys"),
    ] {
        let least = schema[least].as_number().filter(|least| least.as_u64() != Some(0));
        bounds.extend(range(least, schema[most].as_number()).map(|span| format!("{span} {unit}")));
    }
    bounds.extend(prose(&schema["format"]));
    bounds.extend(prose(&schema["contentEncoding"]));
    bounds.extend(prose(&schema["contentMediaType"]));
    bounds.extend(schema["pattern"].as_str().map(regex));
    for (key, word) in
        [("uniqueItems", "unique"), ("deprecated", "deprecated"), ("readOnly", "read-only")]
    {
        bounds.extend((schema[key] == true).then(|| word.to_owned()));
    }
    for (key, value) in VERBATIM.iter().filter_map(|key| Some((*key, schema.get(key)?))) {
        let json = literal(value);
        if !matches!(
            (key, json.as_str()),
            ("not", "{}") | ("propertyNames", r#"{"type":"string"}"#)
        ) {
            bounds.push(format!("{key} {json}"));
        }
    }
    distinct(bounds)
}

fn numeric_bounds(schema: &Value) -> Vec<String> {
    /// What Zod gives every integer, and so no bound at all.
    const SAFE_INTEGER: u64 = (1 << 53) - 1;
    let number = |key: &str| {
        let number = schema[key].as_number()?;
        (number.as_i64().map(i64::unsigned_abs) != Some(SAFE_INTEGER)).then_some(number)
    };
    // Draft 4 marks a bound as exclusive, where later drafts give another number.
    let ends = |inclusive, exclusive| match schema[exclusive] == true {
        true => (None, number(inclusive)),
        false => (number(inclusive), number(exclusive)),
    };
    let (least, above) = ends("minimum", "exclusiveMinimum");
    let (most, below) = ends("maximum", "exclusiveMaximum");
    let bounds = [
        above.map(|above| format!(">{above}")),
        range(least, most),
        below.map(|below| format!("<{below}")),
        number("multipleOf").map(|step| format!("multiple of {step}")),
    ];
    bounds.into_iter().flatten().collect()
}

fn range(least: Option<&Number>, most: Option<&Number>) -> Option<String> {
    match (least, most) {
        (Some(least), Some(most)) if least == most => Some(least.to_string()),
        (Some(least), Some(most)) if (least, most) == (&i32::MIN.into(), &i32::MAX.into()) => {
            Some("int32".to_owned())
        }
        (Some(least), Some(most)) => Some(format!("{least}..{most}")),
        (Some(least), None) => Some(format!(">={least}")),
        (None, Some(most)) => Some(format!("<={most}")),
        (None, None) => None,
    }
}
