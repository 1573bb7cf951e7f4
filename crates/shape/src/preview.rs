//! What a model is shown of a result that is too large to pass.

use crate::{count_tokens, excerpt::excerpt, fits, fitting, text::count};

/// `text` within `tokens`: all of it if it fits, else the shape, counts and first
/// rows of JSON or JSON lines, else its head and tail. Every cut is marked with `…`.
pub fn preview(text: &str, tokens: usize) -> String {
    if fits(text, tokens) {
        return text.to_owned();
    }
    excerpt(text, tokens).or_else(|| head_and_tail(text, tokens)).unwrap_or_default()
}

/// `None` where `tokens` leaves no room even for the sizes.
fn head_and_tail(text: &str, tokens: usize) -> Option<String> {
    let lines = text.lines().count();
    let heading = format!("Text, {}, {}:", count(text.len(), "byte"), count(lines, "line"));
    let mut room = tokens;
    loop {
        let head = head(text, room - room / 3);
        let tail = tail(&text[head.len()..], room / 3);
        let cut = text.len() - head.len() - tail.len();
        let first = head.matches('\n').count() + 1;
        let before_tail = &text[..text.len() - tail.len()];
        let last = lines - tail.lines().count()
            + usize::from(!tail.is_empty() && !before_tail.ends_with('\n'));
        let place =
            if first < last { format!("lines {first}-{last}") } else { format!("line {first}") };
        let head = head.trim_suffix('\n');
        let shown =
            format!("{heading}\n{head}\n[… {} cut from {place} …]\n{tail}", count(cut, "byte"));
        match count_tokens(&shown).saturating_sub(tokens) {
            0 => return Some(shown),
            _ if room == 0 => return None,
            excess => room = room.saturating_sub(excess),
        }
    }
}

/// Whole lines, unless that would waste half of the room.
fn head(text: &str, tokens: usize) -> &str {
    let head = &text[..fitting(text, tokens)];
    head.rfind('\n').filter(|end| *end >= head.len() / 2).map_or(head, |end| &head[..=end])
}

fn tail(text: &str, tokens: usize) -> &str {
    /// Bytes to a token in all but the emptiest text.
    const SPARSEST: usize = 8;
    let earliest = text.len().saturating_sub(tokens.saturating_mul(SPARSEST));
    let starts: Vec<_> = (earliest..text.len()).filter(|at| text.is_char_boundary(*at)).collect();
    let first = starts.partition_point(|at| !fits(&text[*at..], tokens));
    let tail = starts.get(first).map_or("", |at| &text[*at..]);
    tail.find('\n').filter(|end| *end < tail.len() / 2).map_or(tail, |end| &tail[end + 1..])
}
