//! Why each hit ranked where it did.

use serde::Serialize;
use toolsift_search::Reason;

use super::hits::Step;
use crate::snapshot::Snapshot;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub query: String,
    /// The words that were searched for.
    pub read_as: Vec<String>,
    /// From 0 to 1. Short and long queries weigh the signals differently.
    pub length: f32,
    /// The chance that any tool fits, and what it rests on.
    pub confidence: f32,
    pub reasons: Vec<Reason>,
    /// Best first. There are more of them than the reply shows.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Serialize)]
pub struct Candidate {
    pub name: String,
    pub is_exact: bool,
    pub score: f32,
    /// The chance that it is the one, if any is.
    pub likelihood: f32,
    pub reasons: Vec<Reason>,
}

impl Explanation {
    pub(super) fn new(snapshot: &Snapshot, Step { query, ranking }: &Step) -> Self {
        let candidates = ranking.hits.iter().map(|hit| Candidate {
            name: snapshot.catalog().tools[hit.tool].name.to_string(),
            is_exact: hit.exact,
            score: hit.score,
            likelihood: hit.likelihood,
            reasons: ranking.reasons_for(hit),
        });
        Self {
            query: query.to_string(),
            read_as: ranking.words.clone(),
            length: ranking.length,
            confidence: ranking.confidence(),
            reasons: ranking.reasons_for_confidence(),
            candidates: candidates.collect(),
        }
    }
}
