//! Other people's prose, made safe to show and cut to size.

/// Characters that a terminal acts on, or that hide text from the person reading along: the
/// controls, Unicode's default-ignorable code points, and its annotation marks.
fn is_hidden(c: char) -> bool {
    (c.is_control() && !c.is_whitespace())
        || matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}'
            | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Printable ASCII and line feeds, as most text is.
pub(crate) fn is_plain(text: &str) -> bool {
    // Without an early exit it is checked many bytes at a time.
    text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'))
}

/// `text` with its lines and tabs kept, and nothing invisible.
pub fn visible(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let is_break = |c| matches!(c, '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let text = text.replace("\r\n", "\n");
    text.chars().filter(|c| !is_hidden(*c)).map(|c| if is_break(c) { '\n' } else { c }).collect()
}

/// `text` on one line, with single spaces and nothing invisible.
pub fn one_line(text: &str) -> String {
    if is_plain(text) && !text.contains('\n') && !text.contains("  ") {
        return text.trim().to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace().filter(|word| !word.chars().all(is_hidden)) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.extend(word.chars().filter(|c| !is_hidden(*c)));
    }
    line
}

/// `text` with its lines and tabs kept, and every other control character spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// JSON text with the same meaning, in which nothing is invisible or breaks the line.
pub fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if is_hidden(c) || matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}') {
            shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The opening of `text`: whole sentences where they fill enough of `bytes`, else whole
/// words. A cut ends in `…`.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(bytes)];
    let late = |end: &usize| *end >= bytes / 2;
    let end = sentence_ends(head).last().filter(late).or_else(|| head.rfind(' ').filter(late));
    format!("{}…", &head[..end.unwrap_or(head.len())])
}

/// The first sentence or paragraph of `text`, on one line.
pub fn first_sentence(text: &str) -> String {
    /// A heading or a label such as "Read-only." says too little by itself.
    const SHORTEST: usize = 16;
    let text = text.trim();
    let paragraph = text.match_indices("\n\n").map(|(end, _)| end).find(|end| *end >= SHORTEST);
    let mut line = one_line(&text[..paragraph.unwrap_or(text.len())]);
    let end = sentence_ends(&line).find(|end| *end >= SHORTEST);
    line.truncate(end.unwrap_or(line.len()));
    line
}

fn sentence_ends(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices(['.', '!', '?', '。']).map(|(at, mark)| at + mark.len()).filter(|end| {
        let (before, after) = text.split_at(*end);
        let is_abbreviation = ["e.g.", "i.e.", " vs."].iter().any(|short| before.ends_with(short));
        before.ends_with('。') || (after.starts_with(' ') && !is_abbreviation)
    })
}

/// "1 tool", "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_invisible_survives() {
        assert_eq!(one_line(" a\r\n\tb\u{1b}[0m\u{202e}c\u{e0041} "), "a b[0mc");
        assert_eq!(printable("a\r\n\tb\u{1b}[0m\r"), "a\n\tb\\u{1b}[0m\\r");
        assert_eq!(visible_json("\"a\u{e0041}\""), r#""a\udb40\udc41""#);
    }

    #[test]
    fn cuts_fall_between_sentences_words_or_characters() {
        assert_eq!(clip("One sentence. And another one.", 20), "One sentence.…");
        assert_eq!(clip("no full stop in here", 14), "no full stop…");
        assert_eq!(clip("😀😀😀", 6), "😀…");
        assert_eq!(
            first_sentence("Read-only. Gets a file, e.g. a.txt. More."),
            "Read-only. Gets a file, e.g. a.txt."
        );
        assert_eq!(
            first_sentence("Lists all of\nthe files\n\nArgs: none"),
            "Lists all of the files"
        );
    }
}
