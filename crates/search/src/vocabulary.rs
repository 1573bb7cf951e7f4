//! What words mean on any server: `data/vocabulary.toml`, as the build script packs it.

use std::ops::Range;

use toolsift_table::{Table, include_table};

use crate::{
    synonyms::{Wording, opening, within},
    terms::{Word, entries},
};

/// Each has a list under a phrase's key. A wording is its worth, then its terms.
static WORDINGS: Table = include_table!("wordings");
static VERBS: Table = include_table!("verbs");
static OPPOSITES: Table = include_table!("opposites");

/// Each run of `words` that has another wording, with that wording.
pub(crate) fn wordings_within(words: &[Word]) -> Vec<(Range<usize>, Wording)> {
    let wording = |written: &str| {
        let (worth, terms) = written.split_once(' ')?;
        let terms = terms.split(' ').map(String::from).collect();
        Some(Wording { terms, worth: worth.parse().ok()? })
    };
    within(words, |key| Some(entries(WORDINGS.text(key)?).filter_map(wording).collect()))
}

/// The families of the longest verb that opens `words`.
pub(crate) fn families(words: &[Word]) -> Option<impl Iterator<Item = &'static str> + use<>> {
    opening(words, |key| VERBS.text(key)).last().map(|(_, families)| entries(families))
}

pub(crate) fn opposites(stem: &str) -> impl Iterator<Item = &'static str> + use<> {
    entries(OPPOSITES.text(stem).unwrap_or_default())
}
