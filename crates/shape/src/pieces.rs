//! Text split as the o200k tokenizer's regular expression splits it before merging.

use unicode_general_category::{GeneralCategory::*, get_general_category};

use Class::*;

#[derive(PartialEq)]
enum Class {
    Capital,
    Small,
    Caseless,
    /// It goes on a word, and also on a run of punctuation.
    Accent,
    Digit,
    Other,
}

pub(crate) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = word(text).or_else(|| digits(text)).or_else(|| marks(text));
        let (piece, rest) = text.split_at(length.or_else(|| spaces(text))?);
        text = rest;
        Some(piece)
    })
}

/// Capitals, then small letters, with the space or mark before and a contraction after.
fn word(text: &str) -> Option<usize> {
    let leads = |c: char| class(c) == Other && !matches!(c, '\r' | '\n');
    let letters = text.trim_prefix(leads);
    let capitals = run(letters, |c| matches!(class(c), Capital | Caseless | Accent));
    let small = run(&letters[capitals..], |c| matches!(class(c), Small | Caseless | Accent));
    // A letter without case counts as small where no small one follows.
    let length = match letters[..capitals + small].trim_end_matches(|c| class(c) == Capital).len() {
        0 => some(capitals)?,
        length => length,
    };
    let follows = |ending: &&str| {
        letters[length..].get(..ending.len()).is_some_and(|next| next.eq_ignore_ascii_case(ending))
    };
    let contraction = ["'s", "'ſ", "'t", "'re", "'ve", "'m", "'ll", "'d"].into_iter().find(follows);
    Some(text.len() - letters.len() + length + contraction.map_or(0, str::len))
}

fn digits(text: &str) -> Option<usize> {
    some(text.chars().take(3).take_while(|c| class(*c) == Digit).map(char::len_utf8).sum())
}

/// Punctuation, with the space before and the line breaks after.
fn marks(text: &str) -> Option<usize> {
    let start = usize::from(text.starts_with(' '));
    let is_mark = |c: char| !c.is_whitespace() && matches!(class(c), Other | Accent);
    let end = start + some(run(&text[start..], is_mark))?;
    Some(end + run(&text[end..], |c| matches!(c, '\r' | '\n' | '/')))
}

/// Up to the last line break, or else all but the space that the next piece takes.
fn spaces(text: &str) -> Option<usize> {
    let spaces = &text[..some(run(text, char::is_whitespace))?];
    let (last, _) = spaces.char_indices().next_back()?;
    Some(match spaces.rfind(['\r', '\n']) {
        Some(line_break) => line_break + 1,
        None if last > 0 && spaces.len() < text.len() => last,
        None => spaces.len(),
    })
}

fn class(c: char) -> Class {
    match get_general_category(c) {
        UppercaseLetter | TitlecaseLetter => Capital,
        LowercaseLetter => Small,
        ModifierLetter | OtherLetter => Caseless,
        NonspacingMark | SpacingMark | EnclosingMark => Accent,
        DecimalNumber | LetterNumber | OtherNumber => Digit,
        _ => Other,
    }
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn some(length: usize) -> Option<usize> {
    (length > 0).then_some(length)
}
