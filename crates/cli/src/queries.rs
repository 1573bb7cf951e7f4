//! A file of labelled queries, and how well replies answer them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toolsift_config::read_text;
use toolsift_gateway::Explanation;

const FORMAT: &str =
    r#"each line is like {"query": "open a ticket", "relevant": ["server__tool"]}"#;

#[derive(Deserialize, Serialize)]
pub struct Labelled {
    pub query: String,
    /// Any of them is a hit. With none, the query has no answer.
    pub relevant: Vec<String>,
    /// The task needs a tool from each.
    #[serde(default, skip_serializing)]
    pub groups: Vec<Vec<String>>,
}

pub fn read(path: &Path) -> Result<Vec<Labelled>> {
    let text = read_text(path)?;
    let lines = (1..).zip(text.lines().map(str::trim));
    let lines = lines
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"));
    let parse = |(number, line)| {
        serde_json::from_str(line).map_err(|cause| {
            let cause = cause.to_string().replace(" at line 1 column", " at column");
            anyhow::anyhow!("{}:{number}: {cause}\n  help: {FORMAT}", path.display())
        })
    };
    let queries: Vec<Labelled> = lines.map(parse).collect::<Result<_>>()?;
    ensure!(!queries.is_empty(), "{} has no queries\n  help: {FORMAT}", path.display());
    Ok(queries)
}

/// What one query got.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub labelled: Labelled,
    /// In the reply, from 1.
    pub rank: Option<usize>,
    pub hits: Vec<String>,
    pub no_good_match: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

impl Outcome {
    pub fn is_answerable(&self) -> bool {
        !self.labelled.relevant.is_empty()
    }

    pub fn is_miss(&self) -> bool {
        if self.is_answerable() { self.rank.is_none() } else { !self.no_good_match }
    }
}

/// Percentages, which are absent where no query bears on them.
#[derive(Serialize)]
pub struct Scores {
    pub answerable: usize,
    pub unanswerable: usize,
    #[serde(rename = "hit@1")]
    pub at_1: Option<f64>,
    #[serde(rename = "hit@3")]
    pub at_3: Option<f64>,
    #[serde(rename = "hit@5")]
    pub at_5: Option<f64>,
    /// From 0 to 1.
    pub mrr: Option<f64>,
    pub all_groups: Option<f64>,
    pub no_match_on_answerable: Option<f64>,
    pub no_match_on_unanswerable: Option<f64>,
}

impl Scores {
    pub fn new(outcomes: &[Outcome]) -> Self {
        let (answerable, unanswerable): (Vec<&Outcome>, Vec<&Outcome>) =
            outcomes.iter().partition(|o| o.is_answerable());
        let grouped: Vec<&Outcome> =
            outcomes.iter().filter(|o| !o.labelled.groups.is_empty()).collect();
        let within = |most| percent(&answerable, |o| o.rank.is_some_and(|rank| rank <= most));
        let has_all = |o: &Outcome| {
            o.labelled.groups.iter().all(|group| group.iter().any(|tool| o.hits.contains(tool)))
        };
        Self {
            answerable: answerable.len(),
            unanswerable: unanswerable.len(),
            at_1: within(1),
            at_3: within(3),
            at_5: within(5),
            mrr: mean(&answerable, |o| o.rank.map_or(0.0, |rank| 1.0 / rank as f64)),
            all_groups: percent(&grouped, has_all),
            no_match_on_answerable: percent(&answerable, |o| o.no_good_match),
            no_match_on_unanswerable: percent(&unanswerable, |o| o.no_good_match),
        }
    }

    /// Checks a floor such as `90`, which is for hit@5, or `hit@1=75`.
    pub fn check(&self, floor: &str) -> Result<()> {
        let (name, least) = floor.split_once('=').unwrap_or(("hit@5", floor));
        let wrong = || {
            format!("--min {floor} is not a floor\n  help: write it like 90, hit@1=75 or mrr=0.8")
        };
        let least: f64 = least
            .trim_end_matches('%')
            .parse()
            .ok()
            .filter(|least: &f64| least.is_finite())
            .with_context(wrong)?;
        // Nobody means a floor of under one percent.
        let percentage = if least <= 1.0 { least * 100.0 } else { least };
        let (score, least) = match name {
            "hit@1" => (self.at_1, percentage),
            "hit@3" => (self.at_3, percentage),
            "hit@5" => (self.at_5, percentage),
            "mrr" => (self.mrr, percentage / 100.0),
            _ => anyhow::bail!(wrong()),
        };
        let score = score.unwrap_or_default();
        ensure!(score + 1e-9 >= least, "{name} is {score:.2}, below the floor of {least}");
        Ok(())
    }
}

fn mean(outcomes: &[&Outcome], value: impl Fn(&Outcome) -> f64) -> Option<f64> {
    let sum: f64 = outcomes.iter().map(|outcome| value(outcome)).sum();
    (!outcomes.is_empty()).then(|| sum / outcomes.len() as f64)
}

fn percent(outcomes: &[&Outcome], holds: impl Fn(&Outcome) -> bool) -> Option<f64> {
    mean(outcomes, |outcome| if holds(outcome) { 100.0 } else { 0.0 })
}
