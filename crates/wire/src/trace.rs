//! W3C trace context, which has the same three names in `_meta` and in HTTP headers.

pub const PARENT: &str = "traceparent";
pub const STATE: &str = "tracestate";
pub const BAGGAGE: &str = "baggage";
pub const KEYS: [&str; 3] = [PARENT, STATE, BAGGAGE];

const MAX_PARENT_BYTES: usize = 256;
const MAX_STATE_BYTES: usize = 1024;
const MAX_BAGGAGE_BYTES: usize = 8192;

/// The valid ones among the values that `find` has for [`KEYS`]. Each can be sent as a header.
pub fn valid<'a>(
    find: impl Fn(&'static str) -> Option<&'a str>,
) -> impl Iterator<Item = (&'static str, &'a str)> {
    let parent = find(PARENT).filter(|parent| trace_id(parent).is_some());
    // A state means nothing without the trace that it belongs to.
    let state = parent.and(find(STATE)).filter(|state| is_list(state, MAX_STATE_BYTES));
    let baggage = find(BAGGAGE).filter(|baggage| is_list(baggage, MAX_BAGGAGE_BYTES));
    KEYS.into_iter().zip([parent, state, baggage]).filter_map(|(key, value)| Some((key, value?)))
}

/// Of a valid `traceparent`. A version after the first may have further fields.
pub fn trace_id(parent: &str) -> Option<&str> {
    let mut fields = parent.split('-');
    let mut hex = |digits: usize| {
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        fields.next().filter(|field| field.len() == digits && field.bytes().all(is_hex))
    };
    let (version, trace, span, _flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    let is_valid = is_text(parent, MAX_PARENT_BYTES)
        && version != "ff"
        && (version != "00" || fields.next().is_none())
        && [trace, span].iter().all(|id| id.bytes().any(|digit| digit != b'0'));
    is_valid.then_some(trace)
}

/// `key=value` members between commas. Their meaning is left to whoever reads them.
fn is_list(list: &str, max_bytes: usize) -> bool {
    let mut members = list.split(',').map(str::trim).filter(|member| !member.is_empty());
    is_text(list, max_bytes)
        && list.contains('=')
        && members.all(|member| member.find('=').is_some_and(|at| at > 0))
}

fn is_text(text: &str, max_bytes: usize) -> bool {
    text.len() <= max_bytes && text.bytes().all(|byte| matches!(byte, b'\t' | b' '..=b'~'))
}
