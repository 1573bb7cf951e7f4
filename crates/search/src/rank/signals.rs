//! What is measured, and what each measure is worth: `data/weights.toml`.

use std::{collections::HashMap, ops, sync::LazyLock};

use serde::Serialize;

use crate::phrasebook::data_file;

/// Declares an enum whose variants index a list of measures, with a label for each.
macro_rules! measures {
    ($(#[$doc:meta])* $name:ident, $list:ident { $($(#[$why:meta])* $variant:ident: $label:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub(super) enum $name { $($(#[$why])* $variant,)* }

        #[derive(Debug, Clone, Copy, Default)]
        pub(super) struct $list(pub [f32; $list::LABELS.len()]);

        impl $list {
            pub const LABELS: &[&str] = &[$($label),*];

            pub fn dot(&self, weights: &Self) -> f32 {
                self.0.iter().zip(weights.0).map(|(value, weight)| value * weight).sum()
            }

            pub fn reasons(&self, weights: &Self) -> Vec<Reason> {
                let all = Self::LABELS.iter().zip(self.0).zip(weights.0);
                let present = all.filter(|((_, value), _)| *value != 0.0);
                present.map(|((signal, value), weight)| Reason { signal, value, points: value * weight }).collect()
            }

            fn weights(table: &str) -> Self {
                let table = FILE.get(table);
                Self(std::array::from_fn(|at| table.and_then(|table| table.get(Self::LABELS[at])).copied().unwrap_or(0.0)))
            }
        }

        impl ops::Index<$name> for $list {
            type Output = f32;

            fn index(&self, measure: $name) -> &f32 {
                &self.0[measure as usize]
            }
        }

        impl FromIterator<($name, f32)> for $list {
            fn from_iter<I: IntoIterator<Item = ($name, f32)>>(values: I) -> Self {
                let mut list = Self::default();
                values.into_iter().for_each(|(measure, value)| list.0[measure as usize] = value);
                list
            }
        }
    };
}

measures! {
    /// How a tool bears on a query. Each is from 0 to 1, or near it.
    Signal, Signals {
        /// The share of the query that the tool has, in these or other words.
        Words: "words",
        /// BM25F of the query's own words.
        ExactWords: "exact words",
        /// BM25F as a share of the best tool's.
        Lead: "keyword lead",
        Pairs: "word pairs",
        Server: "server named",
        Product: "product named",
        WholeName: "whole name asked",
        NameTogether: "name words together",
        ExtraName: "name words not asked",
        SameAction: "same action",
        Writes: "writes, asked to read",
        Reads: "reads, asked to write",
        Deletes: "deletes unasked",
        Opposite: "opposite",
        Number: "one or many",
        OnlyOne: "one, asked for all",
        Common: "everyday tool",
        /// Phrases give a tool more chances to match. This evens that out.
        Phrased: "has phrasebook",
        Deprecated: "deprecated",
        Meaning: "meaning",
        Description: "meaning of description",
        Nearest: "meaning of nearest phrase",
    }
}

measures! {
    /// Whether the best tool answers the query at all.
    Clue, Clues {
        Base: "base",
        Score: "best score",
        Words: "words",
        Missing: "weight of words missing",
        Unknown: "words no tool has",
        Server: "server named",
        Product: "product named",
        Elsewhere: "other product named",
        /// In a short query, where it can hardly be an aside.
        Absent: "product not connected",
        Name: "name asked",
        Phrased: "has phrasebook",
        Meaning: "meaning",
        Description: "meaning of description",
        Nearest: "meaning of nearest phrase",
        Likelihood: "clear lead",
        Length: "query length",
        /// Among more tools, one is likelier to seem to fit by chance.
        Size: "catalogue size",
    }
}

/// One measure's part in a sum.
#[derive(Debug, Clone, Serialize)]
pub struct Reason {
    pub signal: &'static str,
    pub value: f32,
    pub points: f32,
}

static FILE: LazyLock<HashMap<String, HashMap<String, f32>>> =
    LazyLock::new(|| data_file("weights.toml"));

/// The weights for one query. `length` is from 0 for a few words to 1 for a paragraph, in
/// which most words are beside the point.
pub(super) fn weights(is_hybrid: bool, length: f32) -> (Signals, Clues) {
    type Mode = (Signals, Signals, Clues);
    fn mode(name: &str) -> Mode {
        let [short, long] =
            ["short", "long"].map(|length| Signals::weights(&format!("{name}-{length}")));
        (short, long, Clues::weights(&format!("{name}-confidence")))
    }
    static MODES: LazyLock<[Mode; 2]> = LazyLock::new(|| ["keywords", "hybrid"].map(mode));
    let (short, long, clues) = &MODES[usize::from(is_hybrid)];
    (Signals(std::array::from_fn(|at| short.0[at] + length * (long.0[at] - short.0[at]))), *clues)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_weighs_every_measure_and_nothing_else() {
        for (table, labels) in
            [("short", Signals::LABELS), ("long", Signals::LABELS), ("confidence", Clues::LABELS)]
        {
            let weights = &FILE[&format!("hybrid-{table}")];
            assert_eq!(weights.len(), labels.len());
            assert!(labels.iter().all(|label| weights.contains_key(*label)));
            assert!(
                FILE[&format!("keywords-{table}")].keys().all(|label| weights.contains_key(label))
            );
        }
    }
}
