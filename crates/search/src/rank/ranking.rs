use super::{
    keywords::Keywords,
    signals::{Clue, Clues, Reason, Signal, Signals, weights},
};
use crate::{Query, terms::entries};

const FEWEST: usize = 2;
const MOST: usize = 5;
/// Hits are left out only while the chance that one of them is the right one is below this.
const NEGLIGIBLE: f32 = 0.008;
/// A hit with this share of the best one's likelihood is nearly as likely.
const CLOSE: f32 = 0.75;

#[derive(Debug, Clone, Copy)]
pub struct Hit {
    /// The tool's position in the index.
    pub tool: usize,
    /// The query spells out the tool's name.
    pub exact: bool,
    pub score: f32,
    /// The chance that it is the one, if any is.
    pub likelihood: f32,
    signals: Signals,
}

/// The likeliest tools, best first.
#[derive(Debug)]
pub struct Ranking {
    pub hits: Vec<Hit>,
    /// How many tools match the keywords about as well as the best.
    pub matching: usize,
    /// The words that were searched for.
    pub words: Vec<String>,
    /// Where the query stands between short, 0, and long, 1.
    pub length: f32,
    /// A product that a short query names, and none of the hits belongs to or mentions.
    pub absent_product: Option<&'static str>,
    clues: Clues,
    weights: (Signals, Clues),
}

impl Ranking {
    pub(super) fn new(
        query: &Query,
        measured: Vec<(usize, bool, Signals)>,
        keywords: &Keywords,
        is_hybrid: bool,
        matching: usize,
    ) -> Self {
        let words = (query.concepts.len().max(1) as f32).ln();
        let length = ((words - 2.0) / 1.5).clamp(0.0, 1.0);
        let weights = weights(is_hybrid, length);
        let hit = |(tool, exact, signals): (usize, bool, Signals)| Hit {
            tool,
            exact,
            score: signals.dot(&weights.0),
            likelihood: 0.0,
            signals,
        };
        let mut hits: Vec<Hit> = measured.into_iter().map(hit).collect();
        hits.sort_by(|a, b| {
            b.exact.cmp(&a.exact).then(b.score.total_cmp(&a.score)).then(a.tool.cmp(&b.tool))
        });
        let top = hits.iter().map(|hit| hit.score).fold(f32::MIN, f32::max);
        let sum: f32 = hits.iter().map(|hit| (hit.score - top).exp()).sum();
        hits.iter_mut().for_each(|hit| hit.likelihood = (hit.score - top).exp() / sum);

        let is_connected = hits.iter().any(|hit| hit.signals[Signal::Product] > 0.0);
        let clues = hits.first().map(|best| {
            let signals = best.signals;
            Clues::from_iter([
                (Clue::Base, 1.0),
                (Clue::Score, best.score),
                (Clue::Words, signals[Signal::Words]),
                // Capped, like the length, or no long request would ever go unmatched.
                (Clue::Missing, (1.0 - signals[Signal::Words]) * keywords.weight.min(30.0) / 10.0),
                (Clue::Unknown, keywords.unknown),
                (Clue::Server, signals[Signal::Server]),
                (Clue::Product, signals[Signal::Product]),
                (
                    Clue::Elsewhere,
                    f32::from(!query.products.is_empty()) * (1.0 - signals[Signal::Product]),
                ),
                (
                    Clue::Absent,
                    f32::from(!query.products.is_empty() && !is_connected) * (1.0 - length),
                ),
                (Clue::Name, signals[Signal::WholeName].cbrt()),
                (Clue::Phrased, signals[Signal::Phrased]),
                (Clue::Meaning, signals[Signal::Meaning]),
                (Clue::Description, signals[Signal::Description]),
                (Clue::Nearest, signals[Signal::Nearest]),
                (Clue::Likelihood, best.likelihood),
                (Clue::Length, words.min(2.5)),
                (Clue::Size, (keywords.tools.len().clamp(30, 2000) as f32).log10()),
            ])
        });
        let words = query.concepts.iter().map(|concept| concept.word.text.clone()).collect();
        let absent = query.products.first().filter(|_| !is_connected && length < 0.5);
        let absent_product = absent.and_then(|product| entries(product.names).next());
        Self {
            hits,
            matching,
            absent_product,
            words,
            length,
            clues: clues.unwrap_or_default(),
            weights,
        }
    }

    /// The chance that any tool fits.
    pub fn confidence(&self) -> f32 {
        match self.hits.first() {
            None => 0.0,
            Some(best) if best.exact => 1.0,
            Some(_) => 1.0 / (1.0 + (-self.clues.dot(&self.weights.1)).exp()),
        }
    }

    pub fn is_good_match(&self) -> bool {
        self.confidence() >= 0.5
    }

    /// How many hits are worth showing, from 2 to 5.
    pub fn worth_showing(&self) -> usize {
        let shown = &self.hits[..self.hits.len().min(MOST)];
        let is_enough = |count: &usize| {
            let left_out = shown.iter().skip(*count);
            left_out.map(|hit| if hit.exact { 1.0 } else { hit.likelihood }).sum::<f32>()
                < NEGLIGIBLE
        };
        (FEWEST..MOST).find(is_enough).filter(|_| self.is_good_match()).unwrap_or(MOST)
    }

    /// Whether the hit is the best one, or nearly as likely.
    pub fn is_leading(&self, hit: &Hit) -> bool {
        hit.exact || (!self.hits[0].exact && hit.likelihood >= CLOSE * self.hits[0].likelihood)
    }

    pub fn reasons_for(&self, hit: &Hit) -> Vec<Reason> {
        hit.signals.reasons(&self.weights.0)
    }

    pub fn reasons_for_confidence(&self) -> Vec<Reason> {
        self.clues.reasons(&self.weights.1)
    }
}
