//! A result as text to page through, and as JSON for jq and scripts.

use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use serde_json::{Value, value::RawValue};
use toolsift_shape::{fitting, preview};
use toolsift_store::Document;

use crate::mask::fixed;

/// A surrogate pair, half of one, or any other escape.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"(?i)\\ud[89ab]..\\ud[c-f]..|(?<half>\\ud[89a-f]..)|\\."));

/// The text of a JSON string. Half a character, as left by a cut, stays as its escape.
pub(crate) fn unquoted(literal: &str) -> Option<String> {
    if !literal.starts_with('"') {
        return None;
    }
    let spell = |it: &Captures| format!("{}{}", it.name("half").map_or("", |_| "\\"), &it[0]);
    let parse = |json: &str| serde_json::from_str(json).ok();
    parse(literal).or_else(|| parse(&ESCAPE.replace_all(literal, spell)))
}

/// The text of a result's blocks and its structured content, with nothing said twice.
pub(crate) fn document(text: String, structured: Option<&str>) -> Document {
    let Some(structured) = structured else { return Document { text, data: None } };
    let parse = |json: &str| serde_json::from_str::<Value>(json).ok();
    let (data, said) = (parse(structured), as_json(&text).and_then(|json| parse(&json)));
    // SDKs wrap whatever is not an object, as `result` or `content`.
    let members = data.as_ref().and_then(Value::as_object).filter(|members| members.len() == 1);
    let wrapped = members.and_then(|members| members.values().next());
    if wrapped.is_some_and(|wrapped| *wrapped == *text) || (said.is_some() && said == data) {
        return Document { text, data: None };
    }
    let is_repeat = said.is_some() && said.as_ref() == wrapped;
    let text = if is_repeat { text } else { format!("{text}\n{structured}") };
    Document { text, data: Some(structured.to_owned()) }
}

/// An object or an array. Several in a row become one array.
fn as_json(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let is_nested = |value: &&RawValue| value.get().starts_with(['{', '[']);
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values = values.map(|value| Some(value.ok().filter(is_nested)?.get()));
    match values.collect::<Option<Vec<_>>>()?.as_slice() {
        [] => None,
        [only] => Some((*only).to_owned()),
        several => Some(format!("[{}]", several.join(","))),
    }
}

pub(crate) fn data(document: &Document) -> Option<String> {
    document.data.clone().or_else(|| as_json(&document.text))
}

/// Its data, or else its text as a string.
pub(crate) fn json(document: &Document) -> String {
    data(document).unwrap_or_else(|| serde_json::to_string(&document.text).unwrap_or_default())
}

/// It shows the data as jq will see it.
pub(super) async fn glimpse(document: Arc<Document>, tokens: usize) -> String {
    let write = move || {
        let Some(data) = &document.data else { return preview(&document.text, tokens) };
        let words = document.text.strip_suffix(data.as_str()).unwrap_or_default();
        let words = &words[..fitting(words, tokens / 4)];
        format!("{}\n{}", words.trim_end(), preview(data, tokens * 2 / 3)).trim_start().to_owned()
    };
    tokio::task::spawn_blocking(write).await.unwrap_or_default()
}
