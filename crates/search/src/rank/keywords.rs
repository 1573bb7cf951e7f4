//! How the words of a query match every tool.

use rustc_hash::FxHashMap;

use super::postings::{Lookup, rarity};
use crate::{
    Index, Query,
    index::{Field, pair},
    products::runs,
    query::Concept,
    synonyms::Wording,
    terms::stem,
};

const CORRECTION_WORTH: f32 = 0.7;
/// A word that nothing has is often a value, so it counts only this much against every tool.
const ABSENT: f32 = 0.6;
/// A saturated frequency of a third shows that the tool has the word.
const PRESENCE: f32 = 3.0;
/// Another wording weighs at most this many times its own rarity: a common word is weak
/// evidence, however rare the word that it stands for.
const MOST_BORROWED: f32 = 1.3;

/// How one tool matches, each part as a share of the query's whole weight.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Match {
    /// With other wordings.
    pub bm25: f32,
    /// BM25F of the query's own words.
    pub literal: f32,
    pub present: f32,
    pub pairs: f32,
    /// How surely the query names its server.
    pub server: f32,
}

#[derive(Default)]
pub(super) struct Keywords {
    pub tools: Vec<Match>,
    /// Each term that was looked for, and what a match is worth.
    pub sought: FxHashMap<String, f32>,
    /// The share of the query that no tool has.
    pub unknown: f32,
    pub weight: f32,
}

impl Keywords {
    pub fn new(index: &Index, query: &Query) -> Self {
        let mut lookup = Lookup::new(index);
        let mut keywords = Self { tools: vec![Match::default(); index.len()], ..Self::default() };
        let mut best = vec![0.0; index.len()];
        for concept in &query.concepts {
            keywords.add(concept, &mut lookup, &mut best);
        }
        let whole = keywords.weight.max(f32::MIN_POSITIVE);
        for tool in &mut keywords.tools {
            (tool.bm25, tool.literal, tool.present) =
                (tool.bm25 / whole, tool.literal / whole, tool.present / whole);
        }
        keywords.unknown /= whole;
        keywords.add_pairs(index, query);
        keywords.add_servers(query, &mut lookup);
        keywords
    }

    /// `best` is scratch space, all zeros.
    fn add(&mut self, concept: &Concept, lookup: &mut Lookup, best: &mut [f32]) {
        let own = &concept.word.stem;
        let weight = concept.weight * lookup.rarity(own);
        lookup
            .of(own)
            .iter()
            .for_each(|(tool, frequency)| self.tools[*tool].literal += weight * frequency);
        let may_be_slip = lookup.of(own).is_empty() && !concept.is_known();
        let correction = may_be_slip.then(|| lookup.correction(&concept.word)).flatten();
        let single = |term: String, worth| (Wording { terms: vec![term], worth }, 1);
        let singles: Vec<_> = [single(own.clone(), 1.0)]
            .into_iter()
            .chain(correction.map(|term| single(term, CORRECTION_WORTH)))
            .collect();

        // A tool that uses several wordings has still said one thing.
        let (mut touched, mut reachable) = (Vec::new(), 0.0_f32);
        for (wording, stands_for) in singles.iter().chain(&concept.wordings) {
            let postings = lookup.of_all(&wording.terms);
            if postings.is_empty() {
                continue;
            }
            let its_own: f32 = wording.terms.iter().map(|term| lookup.rarity(term)).sum();
            let most =
                concept.weight * MOST_BORROWED * its_own / (*stands_for as f32).max(1.0).sqrt();
            let worth = wording.worth * weight.min(most);
            reachable = reachable.max(worth);
            for (tool, frequency) in postings.iter() {
                if best[*tool] == 0.0 {
                    touched.push(*tool);
                }
                best[*tool] = best[*tool].max(worth * frequency);
            }
            for term in &wording.terms {
                let sought = self.sought.entry(term.clone()).or_default();
                *sought = sought.max(wording.worth * concept.weight);
            }
        }
        for tool in touched {
            let score = std::mem::take(&mut best[tool]);
            self.tools[tool].bm25 += score;
            self.tools[tool].present += (score * PRESENCE).min(reachable);
        }
        self.weight += reachable.max(weight * ABSENT);
        self.unknown += if reachable == 0.0 { weight * ABSENT } else { 0.0 };
    }

    fn add_pairs(&mut self, index: &Index, query: &Query) {
        let mut pairs: Vec<String> =
            query.terms().zip(query.terms().skip(1)).map(|(a, b)| pair(a, b)).collect();
        pairs.sort();
        pairs.dedup();
        for pair in pairs {
            let mut having = Vec::new();
            index.visit(Field::Pairs, &pair, |tool, _, _| having.push(tool));
            let share = rarity(having.len(), index.len()) / self.weight.max(1.0);
            having.into_iter().for_each(|tool| self.tools[tool].pairs += share);
        }
    }

    /// "linear" names a server. "time" seldom does, since so many other tools use the word.
    fn add_servers(&mut self, query: &Query, lookup: &mut Lookup) {
        for (run, name) in runs(&query.words) {
            let words = &query.words[run];
            let mut named = Vec::new();
            lookup.index.visit(Field::Product, &name, |tool, _, _| named.push(tool));
            if named.is_empty() || words.iter().all(|word| word.is_stop()) {
                continue;
            }
            let terms: Vec<String> = words.iter().map(|word| word.stem.clone()).collect();
            let using =
                lookup.of_all(&terms).len().max(lookup.of(&stem(&name)).len()).max(named.len());
            let sureness = (named.len() as f32 / using as f32).sqrt();
            named
                .into_iter()
                .for_each(|tool| self.tools[tool].server = self.tools[tool].server.max(sureness));
        }
    }
}
