//! `[results]` and `[mask]`: what becomes of a result on its way to the model.

use std::time::Duration;

use crate::{Mistake, tree::Node};

/// In alphabets that part words with spaces. Elsewhere a match would take in the words around it.
const EMAIL: &str = concat!(
    r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9_][\p{Latin}\p{Cyrillic}\p{Greek}0-9_.%+'-]*(?:@|%40)",
    r"(?:[\p{Latin}\p{Cyrillic}\p{Greek}0-9-]+\.)+(?:[A-Za-z]{2,}|[\p{Cyrillic}\p{Greek}]{2,})",
);
/// International, North American, and national with a leading zero. Bare digits are too often
/// an id or a time.
const PHONE: &str = concat!(
    // These two are whole, so that a date or a count after them is not taken in.
    r"\+(?:[1-9][0-9]{10,14}|1(?:[\p{Zs}\p{Pd}.()]{0,2}[0-9]){10})(?-u:\b)",
    r"|\+[1-9](?:[\p{Zs}\p{Pd}.()]{0,2}[0-9]){7,14}(?-u:\b)",
    r"|(?:\([0-9]{3}\)\p{Zs}?|(?-u:\b)(?:1[ .-])?[0-9]{3}[\p{Zs}\p{Pd}.])[0-9]{3}[\p{Zs}\p{Pd}.][0-9]{4}(?-u:\b)",
    r"|(?:\(0[0-9]{1,4}\) ?|(?-u:\b)0[1-9][0-9]{0,3}[ -])(?:[0-9]{3,4}[ -]?[0-9]{3,4}|[0-9]{2}(?: [0-9]{2}){3})(?-u:\b)",
);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultSettings {
    /// A larger result is stored. With zero, none is.
    pub max_tokens: usize,
    pub keep: Duration,
    /// Of all stored results together.
    pub max_bytes: usize,
}

impl Default for ResultSettings {
    fn default() -> Self {
        Self { max_tokens: 8000, keep: Duration::from_secs(7 * 24 * 60 * 60), max_bytes: 512 << 20 }
    }
}

impl ResultSettings {
    pub(crate) fn read(node: Node) -> Result<Self, Mistake> {
        node.only(&["max_tokens", "keep", "max_mb"])?;
        let usual = Self::default();
        let max_tokens = node.read(&["max_tokens"], |tokens| tokens.count(0..=1_000_000_000))?;
        let megabytes = node.read(&["max_mb"], |size| size.count(1..=100_000))?;
        Ok(Self {
            max_tokens: max_tokens.unwrap_or(usual.max_tokens),
            keep: node.read(&["keep"], Node::duration)?.unwrap_or(usual.keep),
            max_bytes: megabytes.map_or(usual.max_bytes, |size| size << 20),
        })
    }
}

/// A kind of text that the model must not see.
#[derive(Debug, Clone)]
pub struct Mask {
    /// What its placeholders are called.
    pub label: String,
    pub pattern: regex::Regex,
}

impl Mask {
    pub(crate) fn read(node: Node) -> Result<Vec<Self>, Mistake> {
        node.only(&["emails", "phones", "patterns"])?;
        let mut masks = Vec::new();
        for own in node.read(&["patterns"], Node::members)?.unwrap_or_default() {
            if !own.key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(own.mistake("a pattern has an odd name", "use letters, digits and _"));
            }
            masks.push(Self::new(own, own.key, &own.text()?)?);
        }
        for (key, label, pattern) in [("emails", "email", EMAIL), ("phones", "phone", PHONE)] {
            if node.read(&[key], Node::flag)? == Some(true) {
                masks.push(Self::new(node, label, pattern)?);
            }
        }
        Ok(masks)
    }

    fn new(node: Node, label: &str, pattern: &str) -> Result<Self, Mistake> {
        let pattern = regex::Regex::new(pattern).map_err(|error| {
            // The lines before the last quote the pattern, which may spell out what it hides.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let cause = format!("the pattern `{label}` cannot be used: {cause}");
            node.mistake(cause, "write a regular expression, in single quotes")
        })?;
        Ok(Self { label: label.to_uppercase(), pattern })
    }
}
