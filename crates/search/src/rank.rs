//! BM25F. tantivy's own scorer saturates each field by itself, which counts a word once for
//! every field that repeats it; here the fields are weighed first and saturate together.

use crate::{Index, Query, index::Field};

/// Each field's weight, and how much its length counts against it.
const FIELDS: [(Field, f32, f32); 4] = [
    (Field::Name, 3.0, 0.75),
    (Field::Server, 2.0, 0.0),
    (Field::Description, 1.0, 0.75),
    (Field::Parameters, 0.5, 0.75),
];
const SATURATION: f32 = 1.6;
/// A best hit with less than this share of the query's weight is no answer.
const GOOD_MATCH: f32 = 0.25;
/// Hits below this share of the best score are not counted as matches.
const RELEVANT: f32 = 0.5;
/// Hits above this share of the best score are nearly as likely.
const CLOSE: f32 = 0.97;
/// With the runner-up below this share, the best hit is all but certain.
const CLEAR_LEAD: f32 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// The tool's position in the index.
    pub tool: usize,
    pub score: f32,
    /// The query spells out the tool's name.
    pub exact: bool,
}

/// Every tool that matches at all, best first.
#[derive(Debug, Default)]
pub struct Ranking {
    pub hits: Vec<Hit>,
    /// The score that a tool matching every word perfectly would approach.
    ceiling: f32,
}

impl Ranking {
    fn share(&self, hit: &Hit) -> f32 {
        hit.score / self.hits[0].score.max(f32::MIN_POSITIVE)
    }

    pub fn is_good_match(&self) -> bool {
        self.hits.first().is_some_and(|best| best.exact || best.score >= GOOD_MATCH * self.ceiling)
    }

    /// How many hits are worth showing, from 2 to 5.
    pub fn worth_showing(&self) -> usize {
        let exact = self.hits.iter().take_while(|hit| hit.exact).count();
        let is_sure = self.hits.get(1).is_none_or(|second| self.share(second) < CLEAR_LEAD);
        if is_sure { exact.clamp(2, 5) } else { 5 }
    }

    /// Whether the hit is the best one, or nearly as likely.
    pub fn is_leading(&self, hit: &Hit) -> bool {
        hit.exact || (!self.hits[0].exact && self.share(hit) >= CLOSE)
    }

    /// How many hits match well enough to be worth asking for.
    pub fn relevant(&self) -> usize {
        self.hits.iter().filter(|hit| hit.exact || self.share(hit) >= RELEVANT).count()
    }
}

impl Index {
    /// Ranks the tools that `eligible` accepts.
    pub fn rank(&self, query: &Query, eligible: impl Fn(usize) -> bool) -> Ranking {
        let mut scores = vec![0.0; self.len()];
        let mut ceiling = 0.0;
        for wordings in &query.concepts {
            // A tool that uses several wordings has still said one thing.
            let mut best = vec![0.0_f32; self.len()];
            let mut least_weight = f32::MAX;
            for wording in wordings {
                let mut sum = vec![0.0; self.len()];
                let weight: f32 = wording.iter().map(|term| self.score_term(term, &mut sum)).sum();
                least_weight = least_weight.min(weight);
                best.iter_mut().zip(sum).for_each(|(best, sum)| *best = best.max(sum));
            }
            ceiling += least_weight;
            scores.iter_mut().zip(best).for_each(|(score, best)| *score += best);
        }

        let mut exact = vec![false; self.len()];
        for name in &query.names {
            self.visit(Field::Exact, name, |tool, _, _| exact[tool] = true);
        }
        let mut hits: Vec<Hit> = (0..self.len())
            .map(|tool| Hit { tool, score: scores[tool], exact: exact[tool] })
            .filter(|hit| (hit.exact || hit.score > 0.0) && eligible(hit.tool))
            .collect();
        hits.sort_by(|a, b| b.exact.cmp(&a.exact).then(b.score.total_cmp(&a.score)));
        Ranking { hits, ceiling }
    }

    /// Adds each tool's score for `term` to `scores`, and returns the term's weight.
    fn score_term(&self, term: &str, scores: &mut [f32]) -> f32 {
        let mut frequencies = vec![0.0; self.len()];
        for (field, weight, length_matters) in FIELDS {
            self.visit(field, term, |tool, count, length| {
                frequencies[tool] +=
                    weight * count / (1.0 - length_matters + length_matters * length);
            });
        }
        let having = frequencies.iter().filter(|frequency| **frequency > 0.0).count() as f32;
        // A word that no tool has weighs no more than the rarest that one has.
        let having = having.max(1.0);
        let rarity = (1.0 + (self.len() as f32 - having + 0.5) / (having + 0.5)).ln();
        for (score, frequency) in scores.iter_mut().zip(frequencies) {
            *score += rarity * frequency / (frequency + SATURATION);
        }
        rarity
    }
}
