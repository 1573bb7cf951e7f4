//! One message as text, for a server and for a client.

use std::borrow::Cow;

use rmcp::{
    ErrorData, RoleClient, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientRequest, ClientResult, CustomRequest, CustomResult, JsonObject,
        JsonRpcMessage, JsonRpcRequest, RequestId, RequestMetaObject, ServerJsonRpcMessage,
    },
    service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Decoded, Malformed, RAW, RawObject, Results, decode, raw::carried};

/// What differs between talking to a server and talking to a client.
pub trait Side: ServiceRole {
    /// Writes a message, and notes how the results that follow must be read.
    fn encode(
        message: TxJsonRpcMessage<Self>,
        results: &mut Results,
    ) -> serde_json::Result<Vec<u8>>;

    /// Reads a line. The error is the refusal to send back, if any.
    fn decode(
        line: Result<Cow<str>, Malformed>,
        results: Results,
    ) -> Result<RxJsonRpcMessage<Self>, Option<TxJsonRpcMessage<Self>>>;
}

/// rmcp would copy all of the arguments to put `_meta` beside them.
#[derive(Serialize)]
struct Request<'a> {
    jsonrpc: &'a str,
    id: &'a RequestId,
    method: &'a str,
    params: Params<'a>,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<&'a RequestMetaObject>,
    #[serde(flatten)]
    own: &'a JsonObject,
}

impl Side for RoleClient {
    fn encode(message: ClientJsonRpcMessage, results: &mut Results) -> serde_json::Result<Vec<u8>> {
        if let JsonRpcMessage::Request(_) = message {
            *results = Results::expected_for(&message);
        }
        match &message {
            JsonRpcMessage::Request(JsonRpcRequest {
                id,
                request: ClientRequest::CustomRequest(sent),
                ..
            }) if let Some(Value::Object(own)) = &sent.params => {
                let params = Params { meta: sent.extensions.get(), own };
                serde_json::to_vec(&Request { jsonrpc: "2.0", id, method: &sent.method, params })
            }
            _ => serde_json::to_vec(&message),
        }
    }

    fn decode(
        line: Result<Cow<str>, Malformed>,
        results: Results,
    ) -> Result<ServerJsonRpcMessage, Option<ClientJsonRpcMessage>> {
        match line.map_or_else(Decoded::Malformed, |line| decode(line.into_owned(), results)) {
            // It could not read a request, and cannot say which.
            Decoded::Message(JsonRpcMessage::Error(error)) if error.id.is_none() => {
                Malformed::reply(None, error.error.message).into_reply().ok_or(None)
            }
            Decoded::Message(message) => Ok(message),
            Decoded::Malformed(malformed) => malformed.into_reply().ok_or(None),
            Decoded::Noise => Err(None),
        }
    }
}

impl Side for RoleServer {
    fn encode(message: ServerJsonRpcMessage, _: &mut Results) -> serde_json::Result<Vec<u8>> {
        let response = match message {
            JsonRpcMessage::Response(response) if carried(&response.result).is_some() => response,
            other => return serde_json::to_vec(&other),
        };
        let id = serde_json::to_string(&response.id)?;
        let opening = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#);
        let mut line = RawObject::from(response.result).between(&opening, "}").into_bytes();
        // An HTTP server may indent its JSON. There, a line break is only ever white space.
        if memchr::memchr2(b'\n', b'\r', &line).is_some() {
            line.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|it| *it = b' ');
        }
        Ok(line)
    }

    fn decode(
        line: Result<Cow<str>, Malformed>,
        _: Results,
    ) -> Result<ClientJsonRpcMessage, Option<ServerJsonRpcMessage>> {
        let Malformed { id, cause, .. } = match line {
            Ok(line) => match line.trim_start_matches('\u{feff}').trim() {
                "" => return Err(None),
                text if text.starts_with('[') => {
                    Malformed::reply(None, "batches are not supported. Send each message by itself")
                }
                text => match decode_request(text) {
                    Ok(message) => return Ok(message),
                    Err(cause) => Malformed::new(text, cause),
                },
            },
            Err(malformed) => malformed,
        };
        let error = ErrorData::parse_error(format!("unreadable message: {cause}"), None);
        Err(Some(JsonRpcMessage::error(error, id)))
    }
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<JsonObject>,
    result: Option<Value>,
}

fn decode_request(text: &str) -> serde_json::Result<ClientJsonRpcMessage> {
    const RAW_GROUPS: [&str; 6] =
        ["tools/", "prompts/", "resources/", "completion/", "logging/", RAW];
    match serde_json::from_str(text)? {
        Envelope { id: Some(id), method: Some(method), params, .. }
            if RAW_GROUPS.iter().any(|group| method.starts_with(group)) =>
        {
            let mut params = params.unwrap_or_default();
            let meta = params.shift_remove("_meta");
            let mut request = CustomRequest::new(format!("{RAW}{method}"), Some(params.into()));
            if let Some(Value::Object(meta)) = meta {
                request.extensions.insert(RequestMetaObject::from(meta));
            }
            Ok(JsonRpcMessage::request(ClientRequest::CustomRequest(request), id))
        }
        // The answer to a server's question, which gets it whole.
        Envelope { id: Some(id), method: None, result: Some(result), .. } => {
            Ok(JsonRpcMessage::response(ClientResult::CustomResult(CustomResult(result)), id))
        }
        _ => serde_json::from_str(text),
    }
}
