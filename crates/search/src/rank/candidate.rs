//! Measuring one tool against a query.

use super::{
    Meaning,
    keywords::Keywords,
    profiles::{NameTerm, Profiles, is_about_many},
    signals::{Signal, Signals},
};
use crate::{
    Index, Query,
    actions::Actions,
    index::Field,
    terms::{entries, squashed, terms},
    vocabulary::opposites,
};

/// What "remove" is worth against a name that says "delete".
const SAME_FAMILY: f32 = 0.8;

pub(super) struct Judge<'a> {
    query: &'a Query,
    meaning: Option<Meaning<'a>>,
    profiles: &'a Profiles,
    keywords: &'a Keywords,
    best_bm25: f32,
    /// The query's terms, in order.
    terms: Vec<&'a str>,
    opposites: Vec<&'a str>,
    /// For each tool, whether it belongs to or speaks of a product that the query names.
    has_product: Vec<bool>,
    wants_many: bool,
}

impl<'a> Judge<'a> {
    pub fn new(
        index: &Index,
        query: &'a Query,
        meaning: Option<Meaning<'a>>,
        profiles: &'a Profiles,
        keywords: &'a Keywords,
        best_bm25: f32,
    ) -> Self {
        let mut has_product = vec![false; index.len()];
        let mut mark =
            |field, term: &str| index.visit(field, term, |tool, _, _| has_product[tool] = true);
        for name in query.products.iter().flat_map(|product| entries(product.names)) {
            mark(Field::Product, &squashed(name));
            if let [term] = &terms(name)[..] {
                Field::PROSE.into_iter().for_each(|field| mark(field, term));
            }
        }
        let terms: Vec<&str> = query.terms().collect();
        let opposites = terms.iter().flat_map(|term| opposites(term));
        let opposites = opposites.filter(|opposite| !terms.contains(opposite)).collect();
        let wants_many = is_about_many(&query.words);
        Self {
            query,
            meaning,
            profiles,
            keywords,
            best_bm25,
            terms,
            opposites,
            has_product,
            wants_many,
        }
    }

    pub fn signals(&self, tool: usize) -> Signals {
        let (words, profile) = (&self.keywords.tools[tool], &self.profiles.tools[tool]);
        let name: Vec<&NameTerm> =
            profile.name.iter().map(|term| &self.profiles.terms[*term]).collect();
        let whole = name.iter().map(|term| term.rarity).sum::<f32>().max(f32::MIN_POSITIVE);
        let (asked, extra) = name.iter().fold((0.0, 0.0_f32), |(asked, extra), term| {
            let sureness = self.asked(term);
            (asked + sureness * term.rarity, extra + (1.0 - sureness))
        });
        let (wanted, does) = (self.query.actions, profile.actions);
        let likeness = self
            .meaning
            .map(|meaning| meaning.tools.likeness(meaning.query, tool))
            .unwrap_or_default();
        let facts = [
            (Signal::Product, self.has_product[tool]),
            (Signal::SameAction, wanted.meets(does)),
            (Signal::Writes, wanted.only_looks() && does.only_changes()),
            (Signal::Reads, wanted.only_changes() && does.only_looks()),
            (Signal::Deletes, !wanted.meets(does) && does == Actions::named("delete")),
            (Signal::Opposite, self.is_opposite(&name)),
            (Signal::Number, self.wants_many == profile.is_for_many),
            (
                Signal::OnlyOne,
                wanted.only_looks()
                    && !profile.is_for_many
                    && self.terms.iter().take(3).any(|term| *term == "all"),
            ),
            (Signal::Common, profile.is_common),
            (Signal::Phrased, profile.is_in_book),
            (Signal::Deprecated, profile.is_deprecated),
        ];
        let amounts = [
            (Signal::Words, words.present),
            (Signal::ExactWords, words.literal),
            (Signal::Lead, words.bm25 / self.best_bm25),
            (Signal::Pairs, words.pairs),
            (Signal::Server, words.server),
            (Signal::WholeName, (asked / whole).powi(3)),
            (Signal::NameTogether, (self.together(&name) / whole).powi(2)),
            (Signal::ExtraName, extra.min(4.0) / 4.0),
            (Signal::Meaning, likeness.overall),
            (Signal::Description, likeness.description),
            (Signal::Nearest, likeness.nearest),
        ];
        facts.into_iter().map(|(signal, holds)| (signal, f32::from(holds))).chain(amounts).collect()
    }

    /// How surely the query asks for one word of a name.
    fn asked(&self, term: &NameTerm) -> f32 {
        let by_family = if term.actions.meets(self.query.actions) { SAME_FAMILY } else { 0.0 };
        self.keywords.sought.get(&term.term).map_or(by_family, |worth| worth.max(by_family))
    }

    /// The most of a name's weight that stands close together in the query.
    fn together(&self, name: &[&NameTerm]) -> f32 {
        let starts =
            (0..self.terms.len()).filter(|at| name.iter().any(|word| word.term == self.terms[*at]));
        let weights = starts.map(|start| {
            let window = &self.terms[start..self.terms.len().min(start + name.len() + 1)];
            name.iter().filter(|word| window.contains(&&*word.term)).map(|word| word.rarity).sum()
        });
        weights.fold(0.0, f32::max)
    }

    /// A name with both of a pair, as in `start_or_stop`, is not the opposite of either.
    fn is_opposite(&self, name: &[&NameTerm]) -> bool {
        name.iter().filter(|word| self.opposites.contains(&&*word.term)).any(|word| {
            !opposites(&word.term).any(|other| name.iter().any(|word| word.term == other))
        })
    }
}
