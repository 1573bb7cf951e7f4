//! What toolsift aims for, mostly as ratios within one run. A target whose figures were not
//! measured is left out.

use serde::Serialize;

use crate::{
    report::{Report, print_table},
    sections::SCALE,
};

const OURS: &str = "toolsift";
const KEYWORDS: &str = "toolsift, keywords";
const HYBRID: &str = "toolsift, hybrid";
const COMPRESSOR: &str = "mcp-compressor";
const FLOOR: &str = "rmcp relay";

#[derive(Serialize)]
pub struct Target {
    name: String,
    value: f64,
    bound: Bound,
    is_met: bool,
}

#[derive(Serialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Bound {
    AtMost(f64),
    AtLeast(f64),
}
use Bound::{AtLeast, AtMost};

struct Judge<'a> {
    report: &'a Report,
    targets: Vec<Target>,
}

impl Judge<'_> {
    fn value(&self, table: &str, contender: &str, measure: &str) -> Option<f64> {
        self.report.get(table, contender, measure).map(|figure| figure.value)
    }

    fn quotient(&self, table: &str, measure: &str, ours: &str, theirs: &str) -> Option<f64> {
        let (ours, theirs) =
            (self.value(table, ours, measure)?, self.value(table, theirs, measure)?);
        // Noise can make a peer seem faster than no proxy at all, and then a ratio means nothing.
        Some(if theirs > 0.0 { ours / theirs } else { f64::NAN })
    }

    fn ratio(&mut self, table: &str, measure: &str, ours: &str, theirs: &str, bound: Bound) {
        let value = self.quotient(table, measure, ours, theirs);
        self.add(format!("{table}, {measure}: {ours} ÷ {theirs}"), value, bound);
    }

    fn limit(&mut self, table: &str, measure: &str, ours: &str, most: f64) {
        self.add(
            format!("{table}, {measure}: {ours}"),
            self.value(table, ours, measure),
            AtMost(most),
        );
    }

    fn add(&mut self, name: String, value: Option<f64>, bound: Bound) {
        let Some(value) = value else { return };
        let is_met = match bound {
            AtMost(most) => value <= most,
            AtLeast(least) => value >= least,
        };
        self.targets.push(Target { name, value, bound, is_met });
    }
}

pub fn judge(report: &Report) -> Vec<Target> {
    let mut judge = Judge { report, targets: Vec::new() };
    for transport in ["pipes", "sockets", "HTTP", "remote server"] {
        let table = format!("call, {transport}");
        for measure in ["added p50", "added p99"] {
            judge.ratio(&table, measure, OURS, COMPRESSOR, AtMost(0.5));
            // Where rmcp alone misses that target, this one takes its place.
            if judge.quotient(&table, measure, FLOOR, COMPRESSOR).is_none_or(|floor| floor > 0.5) {
                judge.ratio(&table, measure, OURS, FLOOR, AtMost(1.2));
            }
        }
        for size in ["1 MB", "10 MB"] {
            judge.ratio(&format!("{size}, {transport}"), "p50", OURS, COMPRESSOR, AtMost(1.0));
        }
    }
    judge.ratio("search", "p50", KEYWORDS, "Ratel, BM25", AtMost(1.0));
    judge.ratio("search", "p50", HYBRID, "Ratel, hybrid", AtMost(0.1));
    for (ours, mebibytes) in [(KEYWORDS, 40.0), (HYBRID, 100.0)] {
        judge.ratio("start", "p50", ours, COMPRESSOR, AtMost(0.1));
        judge.limit("start", "servers started", ours, 0.0);
        judge.limit("memory", "resident", ours, mebibytes);
        judge.limit("memory", "idle processor", ours, 0.0);
        for (table, measure) in [("start", "p50"), ("search", "p50"), ("memory", "resident")] {
            let (table, larger) = (format!("{table} at scale"), format!("{ours} ×{SCALE}"));
            judge.ratio(&table, measure, &larger, ours, AtMost(SCALE as f64));
        }
    }
    judge.limit("load", "errors", OURS, 0.0);
    for peer in [COMPRESSOR, "FastMCP"] {
        judge.ratio("load", "calls a second", OURS, peer, AtLeast(2.0));
    }
    judge.targets
}

pub fn print(targets: &[Target]) {
    let mut rows = vec![["target", "measured", "bound", ""].map(str::to_owned).to_vec()];
    rows.extend(targets.iter().map(|Target { name, value, bound, is_met }| {
        let bound = match bound {
            AtMost(most) => format!("≤ {most}"),
            AtLeast(least) => format!("≥ {least}"),
        };
        let verdict = match is_met {
            true => "met",
            false if value.is_nan() => "noise",
            false => "MISSED",
        };
        vec![name.clone(), format!("{value:.2}"), bound, verdict.to_owned()]
    }));
    print_table(&rows);
}
