//! `search --explain`.

use toolsift_gateway::{Explanation, SearchReply};
use toolsift_search::Reason;

use crate::output::table;

/// A few beyond those shown, since the wanted tool is often just below.
const CANDIDATES: usize = 10;
const SMALLEST: f32 = 0.05;

pub fn write(reply: &SearchReply, explanation: &Explanation, ranked_by: &str) -> String {
    let Explanation { read_as, confidence, reasons, candidates, .. } = explanation;
    let mut lines = vec![
        format!("Ranked by {ranked_by}"),
        format!("Read as: {}", read_as.join(", ")),
        format!("Chance that any tool fits: {:.0}%\n    {}\n", confidence * 100.0, list(reasons)),
    ];
    let candidates = &candidates[..candidates.len().min(CANDIDATES.max(reply.hits.len()))];
    let rows: Vec<[String; 5]> = (1..)
        .zip(candidates)
        .map(|(rank, candidate)| {
            let notes = [
                ("exact name", candidate.is_exact),
                ("not shown", !reply.hits.contains(&candidate.name)),
            ];
            let notes: Vec<&str> =
                notes.into_iter().filter(|(_, holds)| *holds).map(|(note, _)| note).collect();
            let (score, chance) = (
                format!("score {:.1}", candidate.score),
                format!("{:.0}%", candidate.likelihood * 100.0),
            );
            [format!("{rank:>2}"), candidate.name.clone(), score, chance, notes.join(", ")]
        })
        .collect();
    for (row, candidate) in table(&rows).into_iter().zip(candidates) {
        lines.push(format!("{row}\n    {}", list(&candidate.reasons)));
    }
    lines.join("\n")
}

fn list(reasons: &[Reason]) -> String {
    let mut reasons: Vec<&Reason> =
        reasons.iter().filter(|reason| reason.points.abs() >= SMALLEST).collect();
    reasons.sort_by(|a, b| b.points.total_cmp(&a.points));
    let reasons = reasons.iter().map(|reason| format!("{} {:+.1}", reason.signal, reason.points));
    reasons.collect::<Vec<_>>().join(", ")
}
