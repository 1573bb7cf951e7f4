use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use percent_encoding::percent_decode_str;
use url::Url;

/// Text that may be a credential. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

const HIDDEN: &str = "[redacted]";
/// Shorter values are levels, ports and flags far more often than secrets, and hiding
/// them would garble every message. A telling name lowers the bar.
const SHORTEST: usize = 8;
const SHORTEST_NAMED: usize = 4;
/// Tokens rotate, and old ones are worthless.
const MOST_LEARNED: usize = 32;

/// Removes a server's credentials from text that it sent back, such as its stderr.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    secrets: Vec<Secret>,
    /// Those that the config does not hold, newest first. Clones share them.
    learned: Arc<Mutex<VecDeque<Secret>>>,
}

impl Redactor {
    pub fn redact(&self, text: &str) -> String {
        let learned = self.learned.lock().unwrap_or_else(PoisonError::into_inner);
        if !learned.iter().chain(&self.secrets).any(|secret| text.contains(secret.expose())) {
            return text.to_owned();
        }
        // All are found first. Replacing one by one would break up a secret that overlaps
        // another, and would find secrets in the replacements.
        let mut is_secret = vec![false; text.len()];
        for secret in learned.iter().chain(&self.secrets) {
            for (at, found) in text.match_indices(secret.expose()) {
                is_secret[at..at + found.len()].fill(true);
            }
        }
        let mut at = 0;
        let runs = is_secret.chunk_by(|a, b| a == b).map(|run| {
            at += run.len();
            if run[0] { HIDDEN } else { &text[at - run.len()..at] }
        });
        runs.collect()
    }

    /// Hides a credential that was obtained while running, such as an access token.
    pub fn learn(&self, secret: &str) {
        let mut learned = self.learned.lock().unwrap_or_else(PoisonError::into_inner);
        if secret.len() >= SHORTEST_NAMED && learned.iter().all(|known| known.0 != secret) {
            learned.push_front(Secret(secret.to_owned()));
            learned.truncate(MOST_LEARNED);
        }
    }

    /// Hides the value of a variable or header.
    pub(crate) fn hide_setting(&mut self, name: &str, value: &str) {
        if names_a_secret(name) {
            // A token may come back without its "Bearer".
            self.hide(value.rsplit(' ').next().unwrap_or(value), SHORTEST_NAMED);
            value.lines().for_each(|line| self.hide(line, SHORTEST_NAMED));
        } else if !std::path::Path::new(value).exists() {
            // Stderr is redacted a line at a time.
            value.lines().for_each(|line| self.hide(line, SHORTEST));
        }
        self.hide_url(value);
    }

    /// Hides what follows a flag such as `--api-key`, and credentials in URLs.
    pub(crate) fn hide_arguments(&mut self, arguments: &[String]) {
        let mut previous = "";
        for argument in arguments {
            let (name, value) = argument
                .split_once(['=', ':'])
                .filter(|(name, _)| names_a_secret(name))
                .unwrap_or((if previous.starts_with('-') { previous } else { "" }, argument));
            if names_a_secret(name) && !value.starts_with('-') {
                self.hide_setting(name, value);
            }
            self.hide_url(argument);
            previous = argument;
        }
    }

    pub(crate) fn hide_url(&mut self, text: &str) {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return };
        let password = url.password().unwrap_or_default();
        self.hide(password, SHORTEST_NAMED);
        self.hide(&percent_decode_str(password).decode_utf8_lossy(), SHORTEST_NAMED);
        self.hide(url.username(), 2 * SHORTEST);
        self.hide(url.query().unwrap_or_default(), SHORTEST);
        for (name, value) in url.query_pairs() {
            self.hide(&value, if names_a_secret(&name) { SHORTEST_NAMED } else { SHORTEST });
        }
        // Some hosted servers put the key in the path.
        url.path().split('/').for_each(|segment| self.hide(segment, 2 * SHORTEST));
    }

    fn hide(&mut self, value: &str, shortest: usize) {
        let value = value.trim();
        if value.len() < shortest || matches!(value, "true" | "false") {
            return;
        }
        // A server may quote it as JSON.
        let escaped = value.replace('\\', r"\\").replace('"', r#"\""#);
        let forms = (escaped != value).then_some(escaped).into_iter().chain([value.to_owned()]);
        self.secrets.extend(forms.map(Secret));
    }
}

pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let telling = ["token", "key", "secret", "pass", "auth", "credential", "cookie"];
    telling.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_overlap_each_other_or_the_mark_are_hidden_whole() {
        let mut redactor = Redactor::default();
        for secret in ["left-middle", "middle-right", "long-token-value", "reda", "cted", "reda"] {
            redactor.hide_setting("key", secret);
        }
        redactor.learn("token");
        assert_eq!(
            redactor.redact("é left-middle-right long-token-value"),
            "é [redacted] [redacted]"
        );
    }

    #[test]
    fn credentials_are_hidden_and_plain_settings_are_not() {
        let mut redactor = Redactor::default();
        redactor.hide_setting("Authorization", "Bearer s3cr3t");
        redactor.hide_setting("LOG_LEVEL", "debug");
        redactor.hide_url("https://example.test/mcp/0123456789abcdef0?apiKey=k-77");
        let arguments = ["--token", "t-123", "--api-key=a-456", "postgres://me:pw-9@db/x", "serve"];
        redactor.hide_arguments(&arguments.map(String::from));
        assert_eq!(
            redactor.redact("s3cr3t 0123456789abcdef0 k-77 t-123 a-456 pw-9 debug serve"),
            format!("{}debug serve", "[redacted] ".repeat(6))
        );
    }
}
