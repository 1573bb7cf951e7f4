//! One line of JSON-RPC, from a server and from a client.

use rmcp::{
    RoleClient, RoleServer,
    model::{ClientRequest, JsonRpcMessage, RequestId},
};
use serde_json::Value;
use toolsift_wire::{RawObject, Results, Side};

pub fn decode(line: &str) {
    let object = RawObject::parse(line).ok();
    let message = object.as_ref().filter(|object| object.text("jsonrpc") == Some("\"2.0\""));
    from_server(line, message);
    from_client(line, message);
    if let Some(object) = object {
        assert_eq!(RawObject::parse(&object.to_string()).ok(), Some(object));
    }
}

/// A reply ends its call, and its result reaches the client byte for byte, on one line.
fn from_server(line: &str, message: Option<&RawObject>) {
    let _ = <RoleClient as Side>::decode(Ok(line.into()), Results::Typed);
    let decoded = <RoleClient as Side>::decode(Ok(line.into()), Results::Raw);
    let Some(message) = message.filter(|message| message.text("method").is_none()) else { return };
    if id_of(line, message).is_some() && !line.contains("method") {
        assert!(decoded.is_ok(), "a reply is lost");
    }
    let Ok(reply @ JsonRpcMessage::Response(_)) = decoded else { return };
    let sent = <RoleServer as Side>::encode(reply, &mut Results::Raw).expect("it can be written");
    let sent = String::from_utf8(sent).expect("text");
    assert!(!sent.contains(['\n', '\r']));
    let result =
        message.get::<RawObject>("result").map(|it| it.to_string().replace(['\n', '\r'], " "));
    assert_eq!(RawObject::parse(&sent).expect("JSON").text("result"), result.as_deref());
}

/// A request is handled or refused under its own id, and a call keeps its arguments.
fn from_client(line: &str, message: Option<&RawObject>) {
    let decoded = <RoleServer as Side>::decode(Ok(line.into()), Results::Raw);
    let Some(message) = message.filter(|message| message.get::<String>("method").is_some()) else {
        return;
    };
    let Some(id) = id_of(line, message) else { return };
    match decoded {
        Err(Some(JsonRpcMessage::Error(refusal))) => assert_eq!(refusal.id, Some(id)),
        Ok(JsonRpcMessage::Request(request)) => {
            assert_eq!(request.id, id);
            if let ClientRequest::CustomRequest(call) = request.request
                && call.method.starts_with(toolsift_wire::RAW)
                && let Some(params) = message.get::<RawObject>("params")
                && let Some(arguments) = params.text("arguments")
                // serde_json takes an object with such a key for a number of its own making.
                && !arguments.contains("::private::")
            {
                let kept = call.params.as_ref().and_then(|params| params.get("arguments"));
                assert_eq!(kept.is_some_and(Value::is_object), arguments.starts_with('{'));
            }
        }
        other => panic!("a request gets no answer: {other:?}"),
    }
}

/// Unless the line may have two.
fn id_of(line: &str, message: &RawObject) -> Option<RequestId> {
    message.get("id").filter(|_| line.matches("\"id\"").count() == 1 && !line.contains("\\u006"))
}
