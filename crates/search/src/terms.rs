//! Text to index terms: split identifiers, fold case and accents, stem.

use std::cell::RefCell;

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, Stemmer, TextAnalyzer, WhitespaceTokenizer,
};

/// Longer runs are ids, hashes and encoded data.
const LONGEST_WORD: usize = 40;

/// Words that say nothing about a tool. Particles such as "up", "out" and "all" do.
const STOP_WORDS: &[&str] = &[
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could",
    "did", "do", "does", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is",
    "it", "its", "of", "on", "or", "our", "please", "s", "should", "so", "some", "t", "than",
    "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to", "us",
    "was", "we", "were", "what", "which", "will", "with", "would", "you", "your",
];

thread_local! {
    static STEMMER: RefCell<TextAnalyzer> = RefCell::new(
        TextAnalyzer::builder(WhitespaceTokenizer::default())
            .filter(LowerCaser)
            .filter(AsciiFoldingFilter)
            .filter(Stemmer::new(Language::English))
            .build(),
    );
}

/// The terms of `text`, in order.
pub(crate) fn terms(text: &str) -> Vec<String> {
    stems(words(text).into_iter().filter(|word| !is_stop_word(word)))
}

/// The terms of `text`, and each mixed-case word whole too, so that "github" finds "GitHub".
pub(crate) fn terms_with_compounds(text: &str) -> Vec<String> {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    let compounds = runs.filter(|run| run.len() <= LONGEST_WORD && words(run).len() == 2);
    [terms(text), stems(compounds)].concat()
}

fn is_stop_word(word: &str) -> bool {
    word.len() <= 6 && STOP_WORDS.binary_search(&word.to_ascii_lowercase().as_str()).is_ok()
}

fn stems<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let text = words.collect::<Vec<_>>().join(" ");
    let mut stems = Vec::new();
    STEMMER.with_borrow_mut(|stemmer| {
        stemmer.token_stream(&text).process(&mut |token| stems.push(token.text.clone()));
    });
    stems
}

/// Scripts written without spaces. They are indexed as overlapping pairs of characters.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}')
}

fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        let chars: Vec<(usize, char)> = run.char_indices().collect();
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
