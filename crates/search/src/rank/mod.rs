//! Ranking: keywords and vectors pick candidates, and the weighted sum of their signals
//! orders them. A second sum judges whether the best is any good.

mod candidate;
mod keywords;
mod postings;
mod profiles;
mod ranking;
mod signals;

use crate::{Index, Query, Vector, Vectors, index::Field};
use candidate::Judge;
use keywords::Keywords;
pub(crate) use postings::RecentTerms;
pub(crate) use profiles::{Profiles, marks};
pub use ranking::{Hit, Ranking};
pub use signals::Reason;

/// Of all tools, this many have every signal measured. The rest are out of the running.
const CANDIDATES: usize = 60;
/// A tool with this share of the best keyword score counts as a further match.
const MATCHING: f32 = 0.8;

/// The vectors of the catalogue, and that of [`Query::for_embedding`].
#[derive(Clone, Copy)]
pub struct Meaning<'a> {
    pub tools: &'a Vectors,
    pub query: &'a Vector,
}

impl Index {
    /// Ranks the tools that `eligible` accepts.
    pub fn rank(
        &self,
        query: &Query,
        meaning: Option<Meaning>,
        eligible: impl Fn(usize) -> bool,
    ) -> Ranking {
        let profiles = self.profiles.get_or_init(|| Profiles::new(self));
        let keywords = Keywords::new(self, query);
        let mut exact = vec![false; self.len()];
        for name in &query.names {
            self.visit(Field::Exact, name, |tool, _, _| exact[tool] = true);
        }
        let in_running = |tool: &usize| {
            eligible(*tool)
                && (meaning.is_some() || exact[*tool] || keywords.tools[*tool].bm25 > 0.0)
        };
        let tools: Vec<usize> = (0..self.len()).filter(in_running).collect();
        let scores = || tools.iter().map(|tool| keywords.tools[*tool].bm25);
        let best = scores().fold(f32::MIN_POSITIVE, f32::max);
        let matching = scores().filter(|score| *score >= MATCHING * best).count();

        let rough = |tool: usize| {
            let words = &keywords.tools[tool];
            let likeness =
                meaning.map_or(0.0, |meaning| meaning.tools.overall(meaning.query, tool));
            let is_common = f32::from(profiles.tools[tool].is_common);
            10.0 * f32::from(exact[tool])
                + words.bm25 / best
                + 2.5 * likeness
                + 0.3 * words.server
                + 0.1 * is_common
        };
        let mut candidates: Vec<(f32, usize)> =
            tools.iter().map(|tool| (-rough(*tool), *tool)).collect();
        if candidates.len() > CANDIDATES {
            candidates
                .select_nth_unstable_by(CANDIDATES, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            candidates.truncate(CANDIDATES);
        }

        let judge = Judge::new(self, query, meaning, profiles, &keywords, best);
        let measured =
            candidates.into_iter().map(|(_, tool)| (tool, exact[tool], judge.signals(tool)));
        Ranking::new(query, measured.collect(), &keywords, meaning.is_some(), matching)
    }

    /// Whether any tool uses `word`.
    pub fn knows(&self, word: &str) -> bool {
        !postings::Lookup::new(self).of(&crate::terms::stem(word)).is_empty()
    }
}
