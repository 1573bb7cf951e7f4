//! What ranking needs to know of each tool, read back from the index once.

use super::postings::rarity;
use crate::{
    Document, Index,
    actions::{Actions, FAMILIES},
    glossary::with_glosses,
    index::Field,
    terms::{Word, read, terms},
};

const IN_BOOK: &str = "in-book";
const COMMON: &str = "common";
const DEPRECATED: &str = "deprecated";
const MANY: &str = "many";
/// What the terms of the name start with.
const NAME: &str = "name:";

#[derive(Debug, Clone, Default)]
pub(crate) struct Profile {
    /// The terms of its name other than its server's, as positions in [`Profiles::terms`].
    pub name: Vec<usize>,
    pub actions: Actions,
    pub is_in_book: bool,
    pub is_common: bool,
    pub is_deprecated: bool,
    /// It works on many things, not one.
    pub is_for_many: bool,
}

pub(crate) struct NameTerm {
    pub term: String,
    pub rarity: f32,
    /// Its families, if it is a verb.
    pub actions: Actions,
}

pub(crate) struct Profiles {
    pub tools: Vec<Profile>,
    pub terms: Vec<NameTerm>,
}

/// The terms of [`Field::Marks`].
pub(crate) fn marks(document: &Document) -> Vec<String> {
    let facts = [
        (IN_BOOK, document.is_in_book),
        (COMMON, document.is_common),
        (DEPRECATED, document.is_deprecated),
        (MANY, is_about_many(&read(&document.name))),
    ];
    let facts = facts.into_iter().filter(|(_, holds)| *holds).map(|(fact, _)| fact);
    let product = terms(&document.products.join(" "));
    let name = terms(&with_glosses(&document.name));
    let own = name
        .iter()
        .filter(|term| !product.contains(term) || name.iter().all(|term| product.contains(term)));
    facts
        .chain(document.actions.names())
        .map(String::from)
        .chain(own.map(|term| format!("{NAME}{term}")))
        .collect()
}

pub(crate) fn is_about_many(words: &[Word]) -> bool {
    words.iter().any(|word| {
        let is_plural = word.text.ends_with('s') && !word.stem.ends_with('s') && !word.is_stop();
        is_plural
            || ["all", "batch", "bulk", "every", "list", "many", "multiple", "several"]
                .contains(&&*word.text)
    })
}

impl Profiles {
    pub fn new(index: &Index) -> Self {
        let mut tools = vec![Profile::default(); index.len()];
        let mut mark = |mark: &str, set: &dyn Fn(&mut Profile)| {
            index.visit(Field::Marks, mark, |tool, _, _| set(&mut tools[tool]));
        };
        mark(IN_BOOK, &|tool| tool.is_in_book = true);
        mark(COMMON, &|tool| tool.is_common = true);
        mark(DEPRECATED, &|tool| tool.is_deprecated = true);
        mark(MANY, &|tool| tool.is_for_many = true);
        for family in FAMILIES {
            mark(family, &|tool| tool.actions = tool.actions.and(Actions::named(family)));
        }
        let mut terms = Vec::new();
        index.visit_terms(Field::Marks, NAME, |marked, having| {
            let position = terms.len();
            mark(marked, &|tool| tool.name.push(position));
            let term = marked[NAME.len()..].to_owned();
            let actions =
                Actions::opening(&[Word::new(term.clone(), term.clone())]).unwrap_or_default();
            terms.push(NameTerm { term, actions, rarity: rarity(having as usize, index.len()) });
        });
        Self { tools, terms }
    }
}
