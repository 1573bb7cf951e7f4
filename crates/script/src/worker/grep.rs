//! Matches with their surroundings, in text whose lines may be of any length.

use std::{fmt::Write, ops::Range};

use regex::RegexBuilder;

/// On each side of a match: this many lines, within this many bytes.
const CONTEXT_LINES: usize = 2;
const CONTEXT_BYTES: usize = 240;

pub(super) fn run(pattern: &str, text: &str) -> Result<String, String> {
    let build = |pattern: &str| {
        let mut regex = RegexBuilder::new(pattern);
        regex.multi_line(true).crlf(true).case_insensitive(true).build()
    };
    // Such as `main(`, which can only be meant as it stands.
    let regex = build(pattern).or_else(|_| build(&regex::escape(pattern)));
    let (mut hunks, mut matches) = (Vec::<Range<usize>>::new(), 0);
    for found in regex.map_err(|error| error.to_string())?.find_iter(text) {
        matches += 1;
        let hunk = surroundings(text, found.range());
        match hunks.last_mut() {
            Some(last) if hunk.start <= last.end + 1 => last.end = last.end.max(hunk.end),
            _ => hunks.push(hunk),
        }
    }
    let mut output = format!("{matches} match{}", if matches == 1 { "" } else { "es" });
    let (mut line, mut counted) = (1, 0);
    for hunk in hunks {
        line += text[counted..hunk.start].matches('\n').count();
        counted = hunk.start;
        let _ = write!(output, "\n-- line {line}, offset {}\n{}", counted, &text[hunk]);
    }
    Ok(output)
}

fn surroundings(text: &str, found: Range<usize>) -> Range<usize> {
    let first = text.ceil_char_boundary(found.start.saturating_sub(CONTEXT_BYTES));
    let last = text.floor_char_boundary(found.end + CONTEXT_BYTES);
    let before = text[first..found.start].rmatch_indices('\n').nth(CONTEXT_LINES);
    let after = text[found.end..last].match_indices('\n').nth(CONTEXT_LINES);
    before.map_or(first, |(at, _)| first + at + 1)..after.map_or(last, |(at, _)| found.end + at)
}
