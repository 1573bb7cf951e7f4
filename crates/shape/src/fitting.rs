//! Where a number of tokens runs out.

use crate::tokens::{fits, merged, parts};

/// The length of an opening of `text` within `tokens`, which has no room for another character.
/// It has at least one, so that paging always moves on.
pub fn fitting(text: &str, tokens: usize) -> usize {
    // Finding the end of a word means reading it, so an endless one is seen through a window.
    let mut window = tokens.saturating_mul(8).saturating_add(256);
    let mut end = loop {
        match overflow(&text[..text.floor_char_boundary(window)], tokens) {
            Some(end) => break end,
            None if window >= text.len() => return text.len(),
            None => window = window.saturating_mul(2),
        }
    };
    // An opening may split into other pieces than the text that goes on, as spaces do.
    let fits = |end: usize| fits(&text[..end], tokens);
    let mut step = 1;
    while !fits(end) {
        end = text.floor_char_boundary(end.saturating_sub(step));
        step *= 2;
    }
    while end < text.len() && (end == 0 || fits(text.ceil_char_boundary(end + 1))) {
        end = text.ceil_char_boundary(end + 1);
    }
    end
}

/// The last boundary within `tokens`, unless all of `text` is.
fn overflow(text: &str, mut tokens: usize) -> Option<usize> {
    let mut start = 0;
    for part in parts(text) {
        let Some(left) = tokens.checked_sub(merged(part)) else {
            let fits = |length: &usize| merged(&part[..*length]) <= tokens;
            let lengths = (1..part.len()).filter(|length| text.is_char_boundary(start + length));
            let lengths = Vec::from_iter(lengths);
            let longest = lengths[..lengths.partition_point(fits)].last().unwrap_or(&0);
            return Some(text.floor_char_boundary(start + longest));
        };
        (start, tokens) = (start + part.len(), left);
    }
    None
}
