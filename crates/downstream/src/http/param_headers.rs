//! `Mcp-Param-*` headers. rmcp derives them only from a listing that it has parsed itself.

use reqwest::header::{HeaderName, HeaderValue};
use serde_json::Value;
use toolsift_wire::headers::{MARK, encode_header, header_text, mirrored_arguments};

/// The arguments that a tool's schema asks to have repeated as headers.
#[derive(Debug, Clone, Default)]
pub(crate) struct ParamHeaders(pub Vec<(HeaderName, HeaderValue)>);

impl ParamHeaders {
    pub fn new(definition: &str, arguments: &Value) -> Self {
        if definition.contains(MARK)
            && let Ok(definition) = serde_json::from_str::<Value>(definition)
            && let Some(schema) = definition["inputSchema"].as_object()
        {
            return Self(
                mirrored_arguments(schema, arguments).into_iter().filter_map(pair).collect(),
            );
        }
        Self::default()
    }
}

fn pair((name, value): (String, &Value)) -> Option<(HeaderName, HeaderValue)> {
    Some((name.parse().ok()?, encode_header(header_text(value)?).parse().ok()?))
}
