//! Headers must agree with the body, since what stands in between acts on them alone.

use std::fmt::Display;

use axum::http::{HeaderMap, HeaderName, header::AsHeaderName};
use rmcp::{
    ErrorData, ServerHandler,
    model::{ClientJsonRpcMessage, ClientRequest, GetMeta, JsonRpcMessage, ProtocolVersion},
    transport::common::http_header::{
        HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PROTOCOL_VERSION,
    },
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use toolsift_wire::{
    Era, MODERN,
    headers::{decode_header, header_text, mirrored_arguments},
};

/// A header that may be given once at most.
pub(crate) fn single(
    headers: &HeaderMap,
    name: impl AsHeaderName + Display + Copy,
) -> Result<Option<&str>, ErrorData> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| value.to_str()).transpose(), values.next()) {
        (Ok(value), None) => Ok(value),
        _ => Err(mismatch(format!("{name} must be given once, in ASCII"))),
    }
}

pub(crate) fn names_media_type(headers: &HeaderMap, name: HeaderName, wanted: &str) -> bool {
    let lists = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let mut types = lists.flat_map(|list| list.split(',')).filter_map(|one| one.split(';').next());
    types.any(|named| named.trim().eq_ignore_ascii_case(wanted))
}

/// The era of a request. GET and DELETE have no message.
pub(crate) fn era(
    headers: &HeaderMap,
    message: Option<&ClientJsonRpcMessage>,
) -> Result<Era, ErrorData> {
    let header = single(headers, HEADER_MCP_PROTOCOL_VERSION)?;
    let is_modern = header.is_some_and(|version| Era::of(version) == Era::Modern);
    let differs = || format!("{HEADER_MCP_PROTOCOL_VERSION} must be the version in the body");
    if let Some(JsonRpcMessage::Request(sent)) = message {
        let meta = sent.request.get_meta();
        let missing = || meta.missing_required_keys(&MODERN);
        match (&sent.request, meta.protocol_version()) {
            (ClientRequest::InitializeRequest(hello), _) => {
                return match header.is_none_or(|it| it == hello.params.protocol_version.as_str()) {
                    true => Ok(Era::Legacy),
                    false => Err(ErrorData::invalid_request(differs(), None)),
                };
            }
            (_, Some(version)) if header != Some(version.as_str()) => {
                return Err(mismatch(differs()));
            }
            // rmcp refuses a version that it does not know, and names those that it does.
            (_, Some(_)) if missing().is_empty() => return Ok(Era::Modern),
            (request, _) if is_modern || matches!(request, ClientRequest::DiscoverRequest(_)) => {
                let cause = format!("_meta lacks a valid {}", missing().join(" and "));
                return Err(ErrorData::invalid_params(cause, None));
            }
            _ => {}
        }
    }
    let known = ProtocolVersion::KNOWN_VERSIONS;
    if header.is_some_and(|header| known.iter().all(|version| version.as_str() != header)) {
        let known = known.iter().map(ProtocolVersion::as_str).collect::<Vec<_>>().join(", ");
        let cause = format!("{HEADER_MCP_PROTOCOL_VERSION} must be one of {known}");
        return Err(ErrorData::invalid_request(cause, None));
    }
    Ok(if is_modern { Era::Modern } else { Era::Legacy })
}

/// A request as its client wrote it. Decoding renames some methods.
#[derive(Deserialize)]
struct Envelope<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    name: Option<Value>,
    uri: Option<Value>,
    task_id: Option<Value>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// Checks what a modern request repeats of its body.
pub(crate) fn check_mirrored(
    headers: &HeaderMap,
    body: &str,
    handler: &impl ServerHandler,
) -> Result<(), ErrorData> {
    let unreadable = |cause: serde_json::Error| ErrorData::invalid_request(cause.to_string(), None);
    let Envelope { method, params } = serde_json::from_str(body).map_err(unreadable)?;
    if single(headers, HEADER_MCP_METHOD)? != Some(&method) {
        return Err(mismatch(format!("{HEADER_MCP_METHOD} must be the method in the body")));
    }
    let name = match method.as_str() {
        "tools/call" | "prompts/get" => params.name,
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => params.uri,
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.task_id,
        _ => None,
    };
    let Some(name) = name else { return Ok(()) };
    check(headers, HEADER_MCP_NAME, &name)?;

    let called = name.as_str().filter(|_| method == "tools/call");
    let Some(tool) = called.and_then(|name| handler.get_tool(name)) else { return Ok(()) };
    // Few tools mark any argument, and arguments can be large.
    if mirrored_arguments(&tool.input_schema, &Value::Null).is_empty() {
        return Ok(());
    }
    let arguments = params.arguments.map_or("null", RawValue::get);
    let arguments = serde_json::from_str(arguments).map_err(unreadable)?;
    let mirrored = mirrored_arguments(&tool.input_schema, &arguments);
    mirrored.iter().try_for_each(|(header, value)| check(headers, header, value))
}

fn check(headers: &HeaderMap, name: &str, value: &Value) -> Result<(), ErrorData> {
    let agrees = match (single(headers, name)?, header_text(value)) {
        (Some(sent), Some(expected)) => decode_header(sent).is_some_and(|sent| {
            sent == expected || (value.is_number() && whole(&sent) == whole(&expected))
        }),
        (sent, expected) => sent.is_none() && expected.is_none(),
    };
    agrees.ok_or_else(|| mismatch(format!("{name} must be the value in the body")))
}

/// 42.0 is 42.
fn whole(number: &str) -> &str {
    let parts = number.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    parts.map_or(number, |(whole, _)| whole)
}

fn mismatch(cause: String) -> ErrorData {
    ErrorData::header_mismatch(cause, None)
}
