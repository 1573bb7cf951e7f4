//! JSON read in place, so that numbers keep their digits and no depth exhausts the stack.

use serde_json::{Deserializer, value::RawValue};

/// The text of `json`'s value, if that is a valid object or array.
pub(crate) fn collection(json: &str) -> Option<&str> {
    json.trim_start().starts_with(['{', '[']).then_some(())?;
    serde_json::from_str::<&RawValue>(json).ok().map(RawValue::get)
}

/// Takes the next key or value off `rest`, which is the inside of valid JSON. There is none at
/// a closing bracket.
pub(crate) fn take<'a>(rest: &mut &'a str) -> Option<&'a str> {
    *rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
    (!rest.starts_with([']', '}'])).then_some(())?;
    let value = Deserializer::from_str(rest).into_iter::<&RawValue>().next()?.ok()?.get();
    *rest = &rest[value.len()..];
    Some(value)
}

/// Valid JSON without its spacing and needless escapes.
pub(crate) fn minify(mut json: &str) -> Option<String> {
    let mut minified = String::new();
    loop {
        let (between, rest) = json.split_at(json.find('"').unwrap_or(json.len()));
        minified.extend(between.split_ascii_whitespace());
        json = rest;
        if json.is_empty() {
            return Some(minified);
        }
        let string = take(&mut json)?;
        minified.push_str(respelt(string).as_deref().unwrap_or(string));
    }
}

/// `"\u00e9"` as `"é"`. A string with half of a surrogate pair has no other spelling.
fn respelt(string: &str) -> Option<String> {
    string.contains('\\').then_some(())?;
    serde_json::to_string(&serde_json::from_str::<String>(string).ok()?).ok()
}
