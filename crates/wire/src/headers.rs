//! The values that a modern request repeats as HTTP headers. rmcp keeps this logic private.

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    model::JsonObject,
    transport::common::http_header::{
        BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_PARAM_PREFIX,
    },
};
use serde_json::Value;

/// The schema keyword that asks for an argument to be repeated.
pub const MARK: &str = "x-mcp-header";

/// The header's name and the value of each argument that `schema` marks. An absent one is null.
pub fn mirrored_arguments<'a>(schema: &JsonObject, value: &'a Value) -> Vec<(String, &'a Value)> {
    let mut mirrored = Vec::new();
    for (name, schema) in schema.get("properties").and_then(Value::as_object).into_iter().flatten()
    {
        if let Some(header) = schema[MARK].as_str() {
            mirrored.push((format!("{HEADER_MCP_PARAM_PREFIX}{header}"), &value[name]));
        }
        if let Some(schema) = schema.as_object() {
            mirrored.extend(mirrored_arguments(schema, &value[name]));
        }
    }
    mirrored
}

/// Other kinds of value have no header.
pub fn header_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

pub fn encode_header(text: String) -> String {
    if encoded(&text).is_some() || text.trim() != text || text.contains(|c| !matches!(c, ' '..='~'))
    {
        return format!(
            "{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}",
            BASE64_STANDARD.encode(text)
        );
    }
    text
}

pub fn decode_header(header: &str) -> Option<String> {
    match encoded(header) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}

fn encoded(header: &str) -> Option<&str> {
    header.strip_circumfix(BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX)
}
