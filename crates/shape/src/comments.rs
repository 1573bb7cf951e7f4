//! The text after `//`: bounds and prose, cut to size, with nothing long said twice.

use std::collections::HashMap;

use crate::{notes::Notes, text::clip};

/// A shorter text costs less to repeat than to look up.
const LONG: usize = 60;

#[derive(Default)]
pub(crate) struct Comments {
    patterns: Said,
    prose: Said,
    /// Whether anything was left out.
    pub trimmed: bool,
}

impl Comments {
    /// `[1..100] Page size`, without bounds longer than `bound` or prose beyond `prose` bytes.
    pub fn on(&mut self, key: &str, notes: &Notes, bound: usize, prose: usize) -> String {
        let mut bounds = notes.bounds.clone();
        bounds.retain(|text| text.len() <= bound);
        self.trimmed |= bounds.len() < notes.bounds.len();
        let pattern = bounds.iter_mut().find(|text| text.starts_with('/'));
        let earlier = self.patterns.earlier(key, pattern.as_ref().map_or("", |text| text));
        if let Some((pattern, earlier)) = pattern.zip(earlier) {
            *pattern = format!("pattern of {earlier}");
        }
        let mut text = self.clip(&notes.prose.join(" "), prose);
        if let Some(earlier) = self.prose.earlier(key, &text) {
            text = format!("See {earlier} above");
        }
        match (bounds.join(", "), text) {
            (bounds, text) if bounds.is_empty() => text,
            (bounds, text) if text.is_empty() => format!("[{bounds}]"),
            (bounds, text) => format!("[{bounds}] {text}"),
        }
    }

    pub fn clip(&mut self, prose: &str, bytes: usize) -> String {
        self.trimmed |= prose.len() > bytes;
        if bytes == 0 { String::new() } else { clip(prose, bytes) }
    }
}

/// `text` with `comment` at the end of its first line.
pub(crate) fn commented(mut text: String, comment: &str) -> String {
    if !comment.is_empty() {
        text.insert_str(text.find('\n').unwrap_or(text.len()), &format!(" // {comment}"));
    }
    text
}

/// The long texts written so far.
#[derive(Default)]
struct Said {
    keys: HashMap<String, String>,
    texts: HashMap<String, String>,
}

impl Said {
    /// The field that has this text too, provided that it is the nearest of its name above.
    fn earlier(&mut self, key: &str, text: &str) -> Option<String> {
        if text.len() < LONG {
            if !self.texts.is_empty() {
                self.texts.remove(key);
            }
            return None;
        }
        let is_current = |key: &&str| self.texts.get(*key).is_some_and(|latest| latest == text);
        let first = self.keys.get(text).map(String::as_str);
        let earlier = [key].into_iter().chain(first).find(is_current).map(str::to_owned);
        self.texts.insert(key.to_owned(), text.to_owned());
        if earlier.is_none() {
            self.keys.insert(text.to_owned(), key.to_owned());
        }
        earlier
    }
}
