//! Text to index terms: split identifiers, fold case and accents, stem. The build script shares
//! this file.

use frostem::{Algorithm, Stemmer};

use crate::without_accents;

/// Longer runs are ids, hashes and encoded data.
const LONGEST_WORD: usize = 40;

/// Words that say nothing about a tool. Particles such as "up", "out" and "all" do.
const STOP_WORDS: &[&str] = &[
    "a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by",
    "can", "could", "d", "did", "do", "does", "for", "from", "given", "had", "has", "have",
    "hello", "hi", "how", "i", "if", "in", "into", "is", "it", "its", "just", "kindly", "ll", "m",
    "might", "must", "need", "of", "on", "or", "our", "please", "really", "s", "should", "so",
    "some", "t", "than", "thanks", "that", "the", "their", "them", "then", "there", "these",
    "they", "this", "those", "to", "us", "using", "ve", "very", "via", "want", "was", "we", "were",
    "what", "which", "will", "with", "would", "you", "your",
];

/// A word of a query or a phrase.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Word {
    /// In lower case.
    pub text: String,
    pub stem: String,
    is_stop: bool,
}

impl Word {
    pub fn new(text: String, stem: String) -> Self {
        Self { is_stop: is_stop_word(&text), text, stem }
    }

    pub fn is_stop(&self) -> bool {
        self.is_stop
    }
}

/// Every word of `text`, in order.
pub(crate) fn read(text: &str) -> Vec<Word> {
    let word = |word: &str| Word::new(word.to_lowercase(), stem(word));
    words(text).into_iter().map(word).collect()
}

/// The telling words of `text`, in lower case, each with its stem.
pub fn keywords(text: &str) -> Vec<(String, String)> {
    let words = read(text).into_iter().filter(|word| !word.is_stop());
    words.map(|word| (word.text, word.stem)).collect()
}

/// The terms of `text`, in order.
pub(crate) fn terms(text: &str) -> Vec<String> {
    words(text).into_iter().filter(|word| !is_stop_word(word)).map(stem).collect()
}

/// The terms of `text`, and each mixed-case word whole too, so that "github" finds "GitHub".
pub(crate) fn terms_with_compounds(text: &str) -> Vec<String> {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    let compounds = runs.filter(|run| run.len() <= LONGEST_WORD && words(run).len() == 2);
    terms(text).into_iter().chain(compounds.map(stem)).collect()
}

/// A name without its case, spaces and punctuation, so that "Git Hub" is "github".
pub(crate) fn squashed(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The entries of a comma-separated list in a data file.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

fn is_stop_word(word: &str) -> bool {
    let lower = || word.bytes().map(|byte| byte.to_ascii_lowercase());
    word.len() <= 6 && STOP_WORDS.binary_search_by(|stop| stop.bytes().cmp(lower())).is_ok()
}

pub(crate) fn stem(word: &str) -> String {
    let plain = if word.is_ascii() { word.to_ascii_lowercase() } else { without_accents(word) };
    Stemmer::new(Algorithm::English).stem(&plain).into_owned()
}

/// Scripts written without spaces. They are indexed as overlapping pairs of characters.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}')
}

pub(crate) fn words(text: &str) -> Vec<&str> {
    let (mut words, mut chars) = (Vec::new(), Vec::new());
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        chars.clear();
        chars.extend(run.char_indices());
        let at = |position: usize| chars.get(position).map_or(run.len(), |(at, _)| *at);
        let char_at = |position: usize| chars.get(position).map(|(_, c)| *c);
        let mut start = 0;
        for end in 1..=chars.len() {
            let previous = chars[end - 1].1;
            let splits = char_at(end)
                .is_none_or(|next| starts_word(previous, next, char_at(end + 1), char_at(end + 2)));
            if !splits {
                continue;
            }
            if is_unspaced(previous) && end - start > 2 {
                words.extend((start..end - 1).map(|first| &run[at(first)..at(first + 2)]));
            } else if end - start <= LONGEST_WORD {
                words.push(&run[at(start)..at(end)]);
            }
            start = end;
        }
    }
    words
}

fn starts_word(previous: char, this: char, next: Option<char>, after: Option<char>) -> bool {
    // The "s" of "listURLs" and "IDsByName" belongs to the acronym.
    let plural = next == Some('s') && !after.is_some_and(char::is_lowercase);
    let ends_acronym = next.is_some_and(char::is_lowercase) && !plural;
    is_unspaced(previous) != is_unspaced(this)
        || (this.is_uppercase() && (previous.is_lowercase() || ends_acronym))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_at_case_and_punctuation() {
        for (text, expected) in [
            ("listSalesOrders", "list Sales Orders"),
            ("API-get_HTTPResponse.v2", "API get HTTP Response v2"),
            ("listURLsByID s3Bucket", "list URLs By ID s3 Bucket"),
            ("天気予報をget", "天気 気予 予報 報を get"),
        ] {
            assert_eq!(words(text).join(" "), expected);
        }
    }

    #[test]
    fn forms_of_a_word_share_a_term() {
        assert_eq!(terms("the Sales Orders"), terms("sale ordering"));
        assert_eq!(terms("Café"), terms("cafe"));
        assert!(terms_with_compounds("on GitHub").contains(&terms("github")[0]));
    }

    #[test]
    fn stop_words_are_sorted() {
        assert!(STOP_WORDS.is_sorted());
    }
}
