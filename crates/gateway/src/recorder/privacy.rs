//! How much of a text the log keeps, and what is taken out of it.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use toolsift_shape::text::clip;
use toolsift_store::{Event, Kind};

use super::sample::unwrapped;
use crate::{mask::fixed, snapshot::Snapshot};

const KEPT: usize = 4 << 10;
/// More is taken than kept, so that a secret which lies across the cut is still recognised.
const TAKEN: usize = 2 * KEPT;
const LONGEST_NAME: usize = 400;

/// A JSON member whose name says that it is a credential.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r#"((?i-u:token|secret|password|passphrase|(?:api|access|private)[_-]?key|authorization|credentials?|cookie)"\s*:\s*)"(?:[^"\\]|\\.)*"?"#,
    )
});

pub(super) fn opening(text: &str) -> String {
    text[..text.ceil_char_boundary(TAKEN)].to_owned()
}

pub(super) fn json_opening(value: &impl Serialize) -> String {
    let mut buffer = std::io::Cursor::new([0; TAKEN]);
    // It fails once the buffer is full.
    let _ = serde_json::to_writer(&mut buffer, value);
    String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]).into_owned()
}

pub(super) fn clean(event: &mut Event, snapshot: &Snapshot) {
    // Any text at all may have been given as a tool's name.
    let is_name = match event.kind {
        Kind::Call => snapshot.catalog().find(&event.subject).is_some(),
        kind => kind == Kind::Script,
    };
    if !is_name {
        let longest = if event.kind == Kind::Search { KEPT } else { LONGEST_NAME };
        let subject = redacted(&event.subject, snapshot);
        event.subject = clip(&snapshot.settings.masker.mask(&subject), longest);
    }
    let kept = |taken: String, is_escaped: bool| {
        let mut text = redacted(&taken, snapshot);
        // A secret is looked for both as it was sent and as it reads.
        if is_escaped {
            text = redacted(&unwrapped(&text), snapshot);
        }
        let text = CREDENTIAL.replace_all(&text, r#"$1"[redacted]""#);
        let text = snapshot.settings.masker.mask(&text);
        // What was cut may end in part of a secret, however much redaction has shortened it.
        let sure = if taken.len() < TAKEN { KEPT } else { text.len().saturating_sub(KEPT / 2) };
        clip(&text, sure.min(KEPT))
    };
    event.arguments = event.arguments.take().map(|text| kept(text, false));
    event.result = event.result.take().map(|text| kept(text, true));
}

/// `text` without any secret that the config knows of.
fn redacted(text: &str, snapshot: &Snapshot) -> String {
    let redactors = snapshot.settings.redactors.iter();
    redactors.fold(text.to_owned(), |text, redactor| redactor.redact(&text))
}
