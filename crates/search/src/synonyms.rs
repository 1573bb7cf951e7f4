//! Other ways to say a word or phrase. The build script shares this file.

use std::{collections::HashMap, ops::Range};

use crate::terms::{Word, read};

/// The most words in a phrase that is looked up.
const LONGEST_PHRASE: usize = 6;

/// Terms that a tool may use in place of some of the query's.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Wording {
    pub terms: Vec<String>,
    /// What a match is worth, where the query's own words are worth 1.
    pub worth: f32,
}

pub(crate) fn phrase_key(phrase: &[Word]) -> String {
    Vec::from_iter(phrase.iter().map(|word| word.stem.as_str())).join(" ")
}

/// Each phrase that opens `words` and whose key `find` knows, shortest first: its length and
/// what was found.
pub(crate) fn opening<T>(
    words: &[Word],
    find: impl Fn(&str) -> Option<T>,
) -> impl Iterator<Item = (usize, T)> {
    let mut key = String::with_capacity(64);
    (1..).zip(words.iter().take(LONGEST_PHRASE)).filter_map(move |(length, word)| {
        key.extend([if length == 1 { "" } else { " " }, &word.stem]);
        Some((length, find(&key)?))
    })
}

/// Each run of `words` for whose key `find` has other wordings, with each of them.
pub(crate) fn within(
    words: &[Word],
    find: impl Fn(&str) -> Option<Vec<Wording>>,
) -> Vec<(Range<usize>, Wording)> {
    let runs = (0..words.len()).flat_map(|at| {
        opening(&words[at..], &find).map(move |(length, others)| (at..at + length, others))
    });
    runs.flat_map(|(run, others)| others.into_iter().map(move |other| (run.clone(), other)))
        .collect()
}

/// Groups of words and phrases that mean the same.
#[derive(Debug, Default)]
pub struct Synonyms(pub(crate) HashMap<String, Vec<Wording>>);

impl Synonyms {
    pub fn new(entries: &[(String, Vec<String>)]) -> Self {
        let mut synonyms = Self::default();
        for (word, others) in entries {
            let group: Vec<_> = others.iter().chain([word]).map(|phrase| read(phrase)).collect();
            synonyms.add_group(&group, 1.0);
        }
        synonyms
    }

    pub(crate) fn within(&self, words: &[Word]) -> Vec<(Range<usize>, Wording)> {
        within(words, |key| self.0.get(key).cloned())
    }

    pub(crate) fn add_group(&mut self, group: &[Vec<Word>], worth: f32) {
        for asked in group {
            group
                .iter()
                .filter(|used| *used != asked)
                .for_each(|used| self.add(asked, used, worth));
        }
    }

    /// Lets a query that says `asked` find a tool that says `used`.
    pub(crate) fn add(&mut self, asked: &[Word], used: &[Word], worth: f32) {
        let terms = used.iter().filter(|word| !word.is_stop()).map(|word| word.stem.clone());
        let terms: Vec<String> = terms.collect();
        // The index has no "in", and "log" alone is not "log in".
        let loses_its_sense = worth < 1.0 && terms.len() == 1 && used.len() > 1;
        if !terms.is_empty() && !loses_its_sense {
            let (known, wording) =
                (self.0.entry(phrase_key(asked)).or_default(), Wording { terms, worth });
            if !known.contains(&wording) {
                known.push(wording);
            }
        }
    }
}
