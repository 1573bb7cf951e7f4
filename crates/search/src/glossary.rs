//! English keywords for Chinese and Japanese text: `data/glossary.toml`. The default model
//! reads only English, and queries often cross languages.

use toolsift_table::{Table, include_table};

use crate::terms::{entries, is_unspaced};

const LONGEST_WORD: usize = 8;

static GLOSSARY: Table = include_table!("glossary");

/// `text`, followed by every English keyword for it.
pub(crate) fn with_glosses(text: &str) -> String {
    let glosses = pieces(text).filter_map(|(_, gloss)| gloss);
    std::iter::once(text).chain(glosses).collect::<Vec<_>>().join(" ")
}

/// `text` with each word of the glossary replaced by its first English keyword.
pub(crate) fn in_english(text: &str) -> String {
    let piece = |(piece, gloss): (&str, Option<&str>)| match gloss {
        Some(gloss) => format!(" {} ", entries(gloss).next().unwrap_or_default()),
        None => piece.to_owned(),
    };
    pieces(text).map(piece).collect()
}

/// Cuts `text` at the longest words of the glossary.
fn pieces(mut text: &str) -> impl Iterator<Item = (&str, Option<&'static str>)> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let (length, gloss) = if is_unspaced(first) {
            let ends = text.char_indices().take(LONGEST_WORD).map(|(at, c)| at + c.len_utf8());
            let known = ends.filter_map(|end| Some((end, Some(GLOSSARY.text(&text[..end])?))));
            known.last().unwrap_or((first.len_utf8(), None))
        } else {
            (text.find(is_unspaced).unwrap_or(text.len()), None)
        };
        let piece;
        (piece, text) = text.split_at(length);
        Some((piece, gloss))
    })
}
