//! Other ways to say a word or phrase.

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

/// Values under phrases, which are found among the words of a text.
#[derive(Debug)]
pub(crate) struct Phrases<T>(HashMap<String, Vec<T>>);

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: PartialEq> Phrases<T> {
    pub fn insert(&mut self, phrase: &[Word], value: T) {
        let stems: Vec<&str> = phrase.iter().map(|word| word.stem.as_str()).collect();
        let values = self.0.entry(stems.join(" ")).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }

    /// Each phrase that opens `words`, shortest first: its length and its values.
    pub fn opening<'a>(&'a self, words: &[Word]) -> impl Iterator<Item = (usize, &'a [T])> {
        let mut key = String::new();
        (1..).zip(words.iter().take(LONGEST_PHRASE)).filter_map(move |(length, word)| {
            key.extend([if length == 1 { "" } else { " " }, &word.stem]);
            Some((length, self.0.get(&key)?.as_slice()))
        })
    }
}

/// Groups of words and phrases that mean the same.
#[derive(Debug, Default)]
pub struct Synonyms(Phrases<Wording>);

impl Synonyms {
    pub fn new(entries: &[(String, Vec<String>)]) -> Self {
        let mut synonyms = Self::default();
        for (word, others) in entries {
            let group: Vec<_> = others.iter().chain([word]).map(|phrase| read(phrase)).collect();
            synonyms.add_group(&group, 1.0);
        }
        synonyms
    }

    /// Each run of `words` that has another wording, with that wording.
    pub(crate) fn within(&self, words: &[Word]) -> Vec<(Range<usize>, Wording)> {
        let runs = (0..words.len()).flat_map(|at| {
            self.0.opening(&words[at..]).map(move |(length, others)| (at..at + length, others))
        });
        runs.flat_map(|(run, others)| others.iter().map(move |other| (run.clone(), other.clone())))
            .collect()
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
            self.0.insert(asked, Wording { terms, worth });
        }
    }
}
