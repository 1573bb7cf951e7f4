use std::fmt;

use rmcp::{
    ErrorData,
    model::{
        ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId, ServerJsonRpcMessage,
        ServerResult,
    },
};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use crate::{Relayed, raw::Members};

/// The code of the error that stands in for a reply that could not be read. It is far
/// from any range that servers use.
pub const UNREADABLE: ErrorCode = ErrorCode(i32::MIN);

/// How results reach rmcp. It reads those of the handshake itself, so they must be typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Results {
    Typed,
    Raw,
}

impl Results {
    pub fn expected_for(sent: &ClientJsonRpcMessage) -> Self {
        use ClientRequest::{DiscoverRequest, InitializeRequest};
        match sent {
            ClientJsonRpcMessage::Request(sent)
                if matches!(sent.request, InitializeRequest(_) | DiscoverRequest(_)) =>
            {
                Self::Typed
            }
            _ => Self::Raw,
        }
    }
}

/// What a piece of text from a server turned out to be.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "matched at once, never stored")]
pub enum Decoded {
    Message(ServerJsonRpcMessage),
    Malformed(Malformed),
    /// A banner, a log line, or anything else that does not claim to be JSON-RPC.
    Noise,
}

/// A message that cannot be read, and the request that it concerns where that shows.
#[derive(Debug)]
pub struct Malformed {
    pub id: Option<RequestId>,
    /// It is no reply, but a server's own request or a log line that quotes ours.
    pub has_method: bool,
    pub cause: String,
}

impl Malformed {
    pub(crate) fn new(text: &str, cause: impl fmt::Display) -> Self {
        let Opening { id, has_method } = Opening::of(text);
        Self { id: id.or_else(|| trailing_id(text)), has_method, cause: cause.to_string() }
    }

    /// The reply to `id`, for this cause.
    pub fn reply(id: Option<RequestId>, cause: impl fmt::Display) -> Self {
        Self { id, has_method: false, cause: cause.to_string() }
    }

    /// The message that fails the call waiting for this reply.
    pub fn into_reply(self) -> Option<ServerJsonRpcMessage> {
        match self {
            Self { has_method: true, .. } => None,
            Self { id: None, .. } => {
                Some(Relayed::new(Relayed::UNREADABLE, Value::Null).wrap(None))
            }
            Self { id, cause, .. } => {
                Some(ServerJsonRpcMessage::error(ErrorData::new(UNREADABLE, cause, None), id))
            }
        }
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<IgnoredAny>,
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<Members<'a>>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// Reads one message from a server.
pub fn decode(whole: String, results: Results) -> Decoded {
    // A byte-order mark, or a banner without its own line, may come first.
    let Some(text) = whole.find('{').map(|start| &whole[start..]) else {
        return Decoded::Noise;
    };
    let envelope = match serde_json::from_str::<Envelope>(text) {
        Ok(envelope) if envelope.jsonrpc.is_some() => envelope,
        Err(cause) if text.contains("\"jsonrpc\"") => {
            // Such an error would quote the value, which may be the whole result.
            let cause = match cause.is_data() {
                true => "its result is not an object, or its id or method is wrong".to_owned(),
                false => format!("invalid JSON: {cause}"),
            };
            return Decoded::Malformed(Malformed::new(text, cause));
        }
        _ => return Decoded::Noise,
    };
    match envelope {
        Envelope { method: Some(method), id, params, .. } if is_relayed(&method) => {
            match serde_json::from_str(params.map_or("{}", |params| params.get())) {
                Ok(params @ Value::Object(_)) => {
                    Decoded::Message(Relayed::new(method, params).wrap(id))
                }
                _ => Decoded::Malformed(Malformed::new(text, "invalid request")),
            }
        }
        Envelope { method: Some(_), .. } => serde_json::from_str(text).map_or_else(
            |_| Decoded::Malformed(Malformed::new(text, "invalid request")),
            Decoded::Message,
        ),
        Envelope { error: Some(error), id, .. } => {
            let error = serde_json::from_str(error.get())
                .unwrap_or_else(|_| ErrorData::internal_error(error.get().to_owned(), None));
            Decoded::Message(ServerJsonRpcMessage::error(error, id))
        }
        Envelope { result: Some(result), id: Some(id), .. } => {
            let result = result.cut(&whole).out_of(whole);
            let typed =
                (results == Results::Typed).then(|| serde_json::from_str(&result.to_string()));
            let result = match typed {
                Some(Ok(typed)) => typed,
                _ => ServerResult::CustomResult(result.into()),
            };
            Decoded::Message(ServerJsonRpcMessage::response(result, id))
        }
        Envelope { id, .. } => {
            Decoded::Malformed(Malformed::reply(id, "it has neither a result nor an error"))
        }
    }
}

/// The rest concern the connection itself, and rmcp must know them.
fn is_relayed(method: &str) -> bool {
    let is_own = ["ping", "notifications/cancelled", "notifications/resources/updated"];
    !is_own.contains(&method)
        && !method.ends_with("/list_changed")
        && !method.starts_with("notifications/subscriptions/")
}

/// What a broken message says before the damage. Most SDKs give the id there.
#[derive(Default)]
struct Opening {
    id: Option<RequestId>,
    has_method: bool,
}

impl Opening {
    fn of(text: &str) -> Self {
        let mut opening = Self::default();
        // The text is known to be broken; only how far the reader got matters.
        let _ = serde_json::Deserializer::from_str(text).deserialize_map(&mut opening);
        opening
    }
}

impl<'de> Visitor<'de> for &mut Opening {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" if self.id.is_none() => self.id = map.next_value()?,
                "method" => self.has_method = map.next_value::<Option<String>>()?.is_some(),
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}

/// The id of a broken message that ends with it, as the TypeScript SDK's do.
fn trailing_id(text: &str) -> Option<RequestId> {
    let tail = &text[text.rfind("\"id\"")?..];
    serde_json::from_str::<Envelope>(&format!("{{{tail}")).ok()?.id
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RawObject;

    fn raw_result(text: &str) -> String {
        match decode(text.to_owned(), Results::Raw) {
            Decoded::Message(ServerJsonRpcMessage::Response(response)) => {
                RawObject::from(response.result).to_string()
            }
            other => panic!("{other:?}"),
        }
    }

    fn failed_id(text: &str) -> Option<RequestId> {
        match decode(text.to_owned(), Results::Raw) {
            Decoded::Malformed(malformed) => malformed.id,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn results_keep_their_text() {
        let result = r#"{"tools":[],"content":[{"type":"new","n":1.10,"s":"\udc00"}]}"#;
        for prefix in ["", "\u{feff}", "ready> "] {
            let text =
                format!(r#"{prefix}{{"jsonrpc":"2.0","id":1,"error":null,"result":{result}}}"#);
            assert_eq!(raw_result(&text), result);
        }
    }

    #[test]
    fn log_lines_are_noise() {
        for text in ["listening", r#"{"level":"info","id":1,"error":"x"}"#, "{oops", ""] {
            assert!(matches!(decode(text.to_owned(), Results::Raw), Decoded::Noise), "{text}");
        }
    }

    #[test]
    fn a_broken_reply_names_its_request_and_no_other() {
        let seven = Some(RequestId::Number(7));
        assert_eq!(failed_id(r#"{"jsonrpc":"2.0","id":7,"result":{"id":3,"x":NaN}}"#), seven);
        assert_eq!(failed_id(r#"{"result":{"id":3,"x":NaN},"jsonrpc":"2.0","id":7}"#), seven);
        assert_eq!(failed_id(r#"{"jsonrpc":"2.0","id":7}"#), seven);
        assert_eq!(failed_id(r#"{"jsonrpc":"2.0","result":{"x":NaN,"id":3}}"#), None);
    }
}
