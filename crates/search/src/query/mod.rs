//! What a search asks for.

mod literals;

use std::ops::Range;

use crate::{
    Synonyms,
    actions::Actions,
    glossary::{in_english, with_glosses},
    names::{is_identifier, spelled_names},
    products::{Product, named_in},
    synonyms::Wording,
    terms::{Word, entries, read, stem, terms, words},
    vocabulary::wordings_within,
};
use literals::read_literals;

/// Later words are not searched for.
const MOST_WORDS: usize = 240;
/// What a word inside a value weighs.
const VALUE_WEIGHT: f32 = 0.35;
/// What a tool of the same kind is worth, where a product is named.
const SAME_KIND: f32 = 0.2;

/// One word of a query, and what a tool may say in its place.
#[derive(Debug)]
pub(crate) struct Concept {
    pub word: Word,
    /// Each with the number of the query's words that it stands for.
    pub wordings: Vec<(Wording, usize)>,
    pub weight: f32,
}

impl Concept {
    /// Whether it is meant as written, even if no tool has it.
    pub fn is_known(&self) -> bool {
        self.weight < 1.0
            || self
                .wordings
                .iter()
                .any(|(wording, stands_for)| *stands_for == 1 && wording.worth < 1.0)
    }
}

#[derive(Debug)]
pub struct Query {
    pub(crate) words: Vec<Word>,
    pub(crate) concepts: Vec<Concept>,
    /// The keys of the tool names that it spells out.
    pub(crate) names: Vec<String>,
    pub(crate) actions: Actions,
    /// Those whose names mean nothing else.
    pub(crate) products: Vec<Product>,
    for_embedding: String,
}

impl Query {
    pub fn new(text: &str, synonyms: &Synonyms) -> Self {
        let reading = read_literals(text);
        let mut words = read(&with_glosses(&reading.text));
        words.truncate(MOST_WORDS);
        let mut named = named_in(&words);
        named.retain(|(_, product)| product.is_distinct);
        let users_own = synonyms.within(&words);
        let kinds = named.iter().flat_map(|(run, product)| {
            entries(product.about)
                .map(|kind| (run.clone(), Wording { terms: terms(kind), worth: SAME_KIND }))
        });
        // "key vault" is also written "keyvault".
        let joined = words.windows(2).zip(0..).map(|(two, at)| {
            (
                at..at + 2,
                Wording {
                    terms: vec![stem(&format!("{}{}", two[0].text, two[1].text))],
                    worth: 1.0,
                },
            )
        });
        let wordings = wordings_within(&words).into_iter().chain(users_own.clone());
        let concepts = concepts(&words, wordings.chain(kinds).chain(joined), &reading.values);

        let spaced = |word: &str| {
            if is_identifier(word) && !word.contains(['.', '/', '-']) {
                self::words(word).join(" ")
            } else {
                word.to_owned()
            }
        };
        let users_own = users_own.iter().map(|(_, wording)| wording.terms.join(" "));
        let for_embedding: Vec<String> =
            reading.text.split_whitespace().map(spaced).chain(users_own).collect();
        Self {
            actions: Actions::of_query(&read(&in_english(&reading.text))),
            products: named.into_iter().map(|(_, product)| product).collect(),
            names: spelled_names(text),
            for_embedding: in_english(&for_embedding.join(" ")),
            words,
            concepts,
        }
    }

    /// `text` with its quotations dropped, and each literal replaced by its kind.
    pub fn without_values(text: &str) -> String {
        read_literals(text).text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The text whose vector [`crate::Meaning`] wants.
    pub fn for_embedding(&self) -> &str {
        &self.for_embedding
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter(|word| !word.is_stop()).map(|word| word.stem.as_str())
    }
}

fn concepts(
    words: &[Word],
    wordings: impl Iterator<Item = (Range<usize>, Wording)>,
    values: &str,
) -> Vec<Concept> {
    let concept = |word: Word, weight| Concept { word, wordings: Vec::new(), weight };
    let mut concepts: Vec<Concept> = words.iter().map(|word| concept(word.clone(), 1.0)).collect();
    for (run, wording) in wordings {
        let stands_for = words[run.clone()].iter().filter(|word| !word.is_stop()).count();
        concepts[run]
            .iter_mut()
            .for_each(|concept| concept.wordings.push((wording.clone(), stands_for)));
    }
    let inside =
        read(values).into_iter().filter(|word| !word.text.contains(|c: char| c.is_ascii_digit()));
    concepts.extend(inside.take(MOST_WORDS).map(|word| concept(word, VALUE_WEIGHT)));
    let mut seen = rustc_hash::FxHashSet::default();
    concepts.retain(|concept| !concept.word.is_stop() && seen.insert(concept.word.stem.clone()));
    concepts
}
