//! `Mcp-Param-*` headers. rmcp derives them only from a listing that it has parsed itself.

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::common::http_header::{
    BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_PARAM_PREFIX,
};
use serde_json::Value;

const MARK: &str = "x-mcp-header";

/// The arguments that a tool's schema asks to have repeated as headers.
#[derive(Debug, Clone, Default)]
pub(crate) struct ParamHeaders(pub Vec<(HeaderName, HeaderValue)>);

impl ParamHeaders {
    pub fn new(definition: &str, arguments: &Value) -> Self {
        let mut headers = Self::default();
        if definition.contains(MARK)
            && let Ok(definition) = serde_json::from_str::<Value>(definition)
        {
            headers.collect(&definition["inputSchema"], arguments);
        }
        headers
    }

    fn collect(&mut self, schema: &Value, value: &Value) {
        for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
            self.0.extend(schema[MARK].as_str().and_then(|header| pair(header, &value[name])));
            self.collect(schema, &value[name]);
        }
    }
}

fn pair(header: &str, value: &Value) -> Option<(HeaderName, HeaderValue)> {
    let mut text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return None,
    };
    let looks_encoded =
        text.starts_with(BASE64_HEADER_PREFIX) && text.ends_with(BASE64_HEADER_SUFFIX);
    if looks_encoded || text.trim() != text || text.contains(|c| !matches!(c, ' '..='~')) {
        let encoded = BASE64_STANDARD.encode(text);
        text = format!("{BASE64_HEADER_PREFIX}{encoded}{BASE64_HEADER_SUFFIX}");
    }
    Some((format!("{HEADER_MCP_PARAM_PREFIX}{header}").parse().ok()?, text.parse().ok()?))
}
