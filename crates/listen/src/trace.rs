//! Trace context in HTTP headers, which goes on from here as if it had come in `_meta`.

use axum::http::HeaderMap;
use rmcp::model::{ClientJsonRpcMessage, GetMeta, JsonRpcMessage};
use toolsift_wire::trace::{self, BAGGAGE, KEYS, PARENT};

/// `_meta` comes first, since it is of this very request, and a proxy may have made up a header.
pub(crate) fn adopt(headers: &HeaderMap, message: &mut ClientJsonRpcMessage) {
    let JsonRpcMessage::Request(sent) = message else { return };
    if !headers.keys().any(|name| KEYS.contains(&name.as_str())) {
        return;
    }
    // A list may be spread over several headers. Two parents, so joined, are not valid.
    let joined = KEYS.map(|key| {
        let values = headers.get_all(key).iter().map(|value| value.to_str());
        (key, values.collect::<Result<Vec<_>, _>>().unwrap_or_default().join(","))
    });
    let meta = sent.request.get_meta();
    let own = Vec::from_iter(trace::valid(|key| meta.get(key)?.as_str()).map(|(key, _)| key));
    let header = |key| {
        let is_given = own.contains(if key == BAGGAGE { &BAGGAGE } else { &PARENT });
        joined.iter().find(|(name, _)| *name == key && !is_given).map(|(_, value)| value.as_str())
    };
    for (key, value) in trace::valid(header) {
        let meta = sent.request.get_meta_mut();
        if key == PARENT {
            meta.shift_remove(trace::STATE);
        }
        meta.insert(key.to_owned(), value.into());
    }
}
