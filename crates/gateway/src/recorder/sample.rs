//! The tokens of a text of any length, estimated from a few windows on it.

use std::collections::HashMap;

use toolsift_shape::count_tokens;

use crate::ToolResult;

const WINDOWS: usize = 16;
const WINDOW: usize = 256;
/// Until something has been counted. Results are mostly JSON, which is denser than prose.
const TOKENS_PER_BYTE: f64 = 0.3;
/// Our notes are prose, but with a handle in them.
const BYTES_PER_NOTE_TOKEN: usize = 3;

pub(super) struct Sample {
    /// The whole text, or windows spread evenly over it, or nothing.
    windows: Vec<String>,
    bytes: usize,
    note_bytes: usize,
    is_json: bool,
}

impl Sample {
    /// Unless it is to be `read`, only its length is noted.
    pub fn text(text: &str, read: bool) -> Self {
        let window = |number: usize| {
            let start = (text.len() - WINDOW) / (WINDOWS - 1) * number;
            let [start, end] = [start, start + WINDOW].map(|at| boundary(text, at));
            text[start..end].to_owned()
        };
        let windows = match read {
            false => Vec::new(),
            true if text.len() <= WINDOWS * WINDOW => vec![text.to_owned()],
            true => (0..WINDOWS).map(window).collect(),
        };
        Self { windows, bytes: text.len(), note_bytes: 0, is_json: false }
    }

    pub fn result(result: &ToolResult, read: bool) -> Self {
        Self { note_bytes: note_bytes(result), is_json: true, ..Self::text(result.body(), read) }
    }

    pub fn is_as_long_as(&self, result: &ToolResult) -> bool {
        (self.bytes, self.note_bytes) == (result.body().len(), note_bytes(result))
    }

    pub fn held(&self) -> usize {
        self.windows.iter().map(String::len).sum()
    }

    fn tokens_held(&self) -> usize {
        let windows = self.windows.iter();
        if !self.is_json {
            return windows.map(|window| count_tokens(window)).sum();
        }
        // A model is not charged for an image by the length of its Base64.
        let has_media = windows.clone().any(|window| window.contains(r#""mimeType""#));
        let is_base64 = |run: &&str| has_media && run.len() >= WINDOW / 4;
        let tokens = |window: &String| {
            let text = unwrapped(window);
            let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
            let rest = runs.filter(is_base64).fold(text.clone(), |it, run| it.replace(run, ""));
            count_tokens(&rest)
        };
        windows.map(tokens).sum()
    }
}

/// The last place up to `at` that is not within a character or a `\u` escape.
fn boundary(text: &str, at: usize) -> usize {
    let [earliest, at] = [at.saturating_sub(5), at].map(|at| text.floor_char_boundary(at));
    text[earliest..at].rfind('\\').map_or(at, |escape| earliest + escape)
}

fn note_bytes(result: &ToolResult) -> usize {
    result.notes.iter().map(String::len).sum()
}

/// The text in any part of the JSON of a result's blocks, as nearly as a part can tell.
pub(super) fn unwrapped(json: &str) -> String {
    let json = match json.strip_prefix(r#"[{"type":"text","text":""#) {
        Some(text) => text.trim_suffix(r#""}]"#),
        None => json,
    };
    let (mut text, mut rest) = (String::with_capacity(json.len()), json);
    while let Some((plain, _)) = rest.split_once('\\') {
        text.push_str(plain);
        rest = &rest[plain.len()..];
        // An escape has two characters, or six, or twelve for a surrogate pair.
        let decoded = [2, 6, 12].into_iter().find_map(|length| {
            let escape = format!("\"{}\"", rest.get(..length)?);
            Some((serde_json::from_str::<char>(&escape).ok()?, length))
        });
        let (character, length) = decoded.unwrap_or(('\\', 1));
        text.push(character);
        rest = &rest[length..];
    }
    text + rest
}

/// A result that was not read is taken to be as dense as the last of its tool that was.
#[derive(Default)]
pub(super) struct Estimator(HashMap<String, f64>);

impl Estimator {
    pub fn tokens(&mut self, tool: &str, sample: &Sample) -> usize {
        let density = match sample.held() {
            0 => self.0.get(tool).copied().unwrap_or(TOKENS_PER_BYTE),
            held => {
                let density = sample.tokens_held() as f64 / held as f64;
                self.0.insert(tool.to_owned(), density);
                density
            }
        };
        (density * sample.bytes as f64).round() as usize + sample.note_bytes / BYTES_PER_NOTE_TOKEN
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_result_is_estimated_from_a_small_part_of_it() {
        let rows = (0..20_000).map(|id| format!("{{\"id\": {id}, \"title\": \"café order\"}}\n"));
        let text = String::from_iter(rows);
        let sample = Sample::result(&ToolResult::text(&text), true);
        assert!(sample.held() <= WINDOWS * (WINDOW + 8));
        let ratio = Estimator::default().tokens("t", &sample) as f64 / count_tokens(&text) as f64;
        assert!((0.9..1.1).contains(&ratio), "{ratio}");
    }

    #[test]
    fn a_text_gets_about_the_same_estimate_however_it_is_escaped() {
        for sentence in ["Москва является столицей России. ", "東京は日本の首都である。"]
        {
            let text = sentence.repeat(300);
            let escaped = String::from_iter(text.encode_utf16().map(|it| format!("\\u{it:04x}")));
            let sample = Sample { is_json: true, ..Sample::text(&escaped, true) };
            let ratio =
                Estimator::default().tokens("t", &sample) as f64 / count_tokens(&text) as f64;
            // A window then holds few words, and cuts two of them.
            assert!((0.9..1.2).contains(&ratio), "{ratio}");
        }
    }

    #[test]
    fn an_image_is_not_counted_as_text() {
        let data = "iVBORw0KGg/+".repeat(100_000);
        let json = format!(r#"[{{"type":"image","data":"{data}","mimeType":"image/png"}}]"#);
        let sample = Sample { is_json: true, ..Sample::text(&json, true) };
        assert!(sample.tokens_held() < 30);
    }

    #[test]
    fn escapes_are_undone_wherever_the_cut_falls() {
        assert_eq!(unwrapped(r#"a\n\"\u00e9\ud83d\ude00\\ \u00"#), "a\n\"é😀\\ \\u00");
    }
}
