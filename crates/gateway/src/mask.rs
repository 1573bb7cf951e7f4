//! Placeholders in place of what the model must not see, and the real values back in their place.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;
use toolsift_config::Mask;
use toolsift_store::{Masks, Store};
use toolsift_wire::RawObject;

use crate::{gateway::or_warn, results::document::unquoted, team::owned};

/// JSON within a string within JSON, and so on.
const DEEPEST: usize = 8;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| fixed(r"\[[A-Z0-9_]*_[a-p]{14}\]"));
/// A string or a number. The Base64 of an image comes first, to be left alone.
static JSON_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r#"(?<binary>"(?:data|blob)"\s*:\s*"[A-Za-z0-9+/=]{64,}")|"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#,
    )
});

static QUOTED: LazyLock<Regex> = LazyLock::new(|| fixed(r#""(?:[^"\\\n]|\\.)*""#));

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
pub(crate) fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

#[derive(Debug, thiserror::Error)]
#[error("{0} stands for no known value. Use a placeholder exactly as a result gave it")]
pub struct UnknownPlaceholder(String);

/// Without masks in the config, it changes nothing.
#[derive(Clone, Default)]
pub(crate) struct Masker {
    masks: Arc<[Mask]>,
    store: Option<Arc<dyn Masks>>,
    owner: String,
}

/// The placeholders of one text, with their values.
type Found = HashMap<String, String>;

impl Masker {
    pub fn new(masks: Vec<Mask>, store: &Store) -> Self {
        let store = (!masks.is_empty()).then(|| or_warn(store.masks().map(Some)));
        Self { masks: masks.into(), store: store.flatten(), owner: String::new() }
    }

    /// Its placeholders mean nothing to anybody else.
    pub fn of(&self, owner: &str) -> Self {
        Self { owner: owner.to_owned(), ..self.clone() }
    }

    pub fn is_on(&self) -> bool {
        !self.masks.is_empty()
    }

    /// JSON stays JSON, and keeps every byte outside the values that change.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found = Found::new();
        let masked = if self.is_on() { self.any(text, 0, &mut found) } else { text.into() };
        if let Some(store) = self.store.as_ref().filter(|_| !found.is_empty()) {
            or_warn(store.put(&found));
        }
        masked
    }

    pub fn mask_result(&self, result: RawObject) -> RawObject {
        if !self.is_on() {
            return result;
        }
        RawObject::parse(&self.mask(&result.to_string())).unwrap_or_default()
    }

    pub fn mask_value(&self, value: &mut Value) {
        if self.is_on() {
            *value = serde_json::from_str(&self.mask(&value.to_string())).unwrap_or_default();
        }
    }

    pub fn unmask(&self, value: &mut Value) -> Result<(), UnknownPlaceholder> {
        match value {
            _ if !self.is_on() => {}
            Value::String(text) => *text = self.unmasked(text)?,
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.unmask(item))?,
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    self.unmask(&mut member)?;
                    members.insert(self.unmasked(&key)?, member);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn unmasked(&self, text: &str) -> Result<String, UnknownPlaceholder> {
        let mut unknown = None;
        let text = PLACEHOLDER.replace_all(text, |found: &Captures| {
            let value = self
                .store
                .as_ref()
                .and_then(|store| or_warn(store.get(&owned(&self.owner, &found[0]))));
            value.unwrap_or_else(|| unknown.insert(found[0].to_owned()).clone())
        });
        unknown.map_or(Ok(text.into_owned()), |placeholder| Err(UnknownPlaceholder(placeholder)))
    }

    fn any<'a>(&self, text: &'a str, depth: usize, found: &mut Found) -> Cow<'a, str> {
        let is_json = text.trim_start().starts_with(['{', '[', '"'])
            && serde_json::Deserializer::from_str(text)
                .into_iter::<IgnoredAny>()
                .all(|it| it.is_ok());
        if depth == DEEPEST || !(is_json || text.contains('\\')) {
            return self.plain(text, found);
        }
        // Amid prose too, the `n` of a `\n` is no part of the address after it.
        let tokens = if is_json { &JSON_VALUE } else { &QUOTED };
        let text = tokens.replace_all(text, |token: &Captures| {
            let literal = &token[0];
            if token.name("binary").is_some() || !(is_json || literal.contains('\\')) {
                return literal.to_owned();
            }
            let number = || is_json.then(|| literal.to_owned());
            let Some(value) = unquoted(literal).or_else(number) else { return literal.to_owned() };
            match self.any(&value, depth + 1, found) {
                masked if masked == value => literal.to_owned(),
                masked => Value::from(masked).to_string(),
            }
        });
        if is_json { text } else { self.plain(&text, found).into_owned().into() }
    }

    /// Of matches that overlap the first counts, and a placeholder is not masked again.
    fn plain<'a>(&self, text: &'a str, found: &mut Found) -> Cow<'a, str> {
        let matches = self.masks.iter().flat_map(|mask| {
            let matches = mask.pattern.find_iter(text).filter(|it| !it.is_empty());
            matches.map(move |it| (it.range(), Some(mask)))
        });
        let mut matches: Vec<_> = matches.collect();
        if matches.is_empty() {
            return text.into();
        }
        matches.extend(PLACEHOLDER.find_iter(text).map(|it| (it.range(), None)));
        matches.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for (range, mask) in matches {
            // What an earlier match has left of this one.
            let start = range.start.max(done);
            if start < range.end {
                let value = &text[start..range.end];
                masked.push_str(&text[done..start]);
                masked.push_str(
                    &mask.map_or(value.to_owned(), |it| self.placeholder(it, value, found)),
                );
                done = range.end;
            }
        }
        (masked + &text[done..]).into()
    }

    fn placeholder(&self, mask: &Mask, value: &str, found: &mut Found) -> String {
        let Some(store) = &self.store else { return format!("[{}]", mask.label) };
        let hash = blake3::keyed_hash(store.key(), (owned(&self.owner, "") + value).as_bytes());
        let placeholder = format!("[{}_{}]", mask.label, crate::letters(&hash.as_bytes()[..7]));
        found.insert(owned(&self.owner, &placeholder), value.to_owned());
        placeholder
    }
}
