//! Token counts that err on the high side.
//!
//! The o200k tokenizer splits text into pieces, then merges the bytes of each, commonest pair
//! first. We do the same with only its commonest tokens, so we stop merging sooner than it
//! does and count at least as many. No formula over letters could promise that: a rare word
//! costs several times as much as a common one of the same length.

use std::{collections::HashMap, sync::LazyLock};

use crate::pieces::pieces;

/// Merging takes quadratic time, so longer pieces are cut.
const LONGEST_PIECE: usize = 128;
/// What a cut is charged, in case it happens to merge better than the whole.
const CUT: usize = 2;

static RANKS: LazyLock<HashMap<&[u8], usize>> = LazyLock::new(|| {
    let mut rest: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/vocabulary"));
    let tokens = std::iter::from_fn(|| {
        let length = rest.split_off_first()?;
        rest.split_off(..usize::from(*length))
    });
    tokens.collect::<Vec<_>>().into_iter().zip(0..).collect()
});

/// At least as many as the o200k tokens in `text`.
pub fn estimate_tokens(text: &str) -> usize {
    costs(text).sum()
}

/// The estimate, unless it is over `most`. Text past that point is not read.
pub(crate) fn estimate_up_to(text: &str, most: usize) -> Option<usize> {
    costs(text).try_fold(0, |sum, cost| Some(sum + cost).filter(|sum| *sum <= most))
}

fn costs(text: &str) -> impl Iterator<Item = usize> {
    parts(text).map(|(part, charge)| merged(part) + charge)
}

/// The runs of bytes that merge by themselves, each with what it is charged besides.
pub(crate) fn parts(text: &str) -> impl Iterator<Item = (&[u8], usize)> {
    pieces(text).flat_map(|piece| {
        let parts = piece.as_bytes().chunks(LONGEST_PIECE).enumerate();
        parts.map(|(index, part)| (part, if index > 0 { CUT } else { 0 }))
    })
}

/// How many tokens are left of `piece` when no more neighbours merge.
pub(crate) fn merged(piece: &[u8]) -> usize {
    if RANKS.contains_key(piece) {
        return 1;
    }
    // Where each token starts, and the rank that it would have together with the next.
    let mut starts: Vec<usize> = (0..=piece.len()).collect();
    let rank = |starts: &[usize], at: usize| RANKS.get(&piece[starts[at]..starts[at + 2]]).copied();
    let mut ranks: Vec<_> = (0..piece.len() - 1).map(|at| rank(&starts, at)).collect();
    while let Some((_, at)) =
        ranks.iter().zip(0..).filter_map(|(rank, at)| Some(((*rank)?, at))).min()
    {
        starts.remove(at + 1);
        ranks.remove(at);
        let neighbours = at.saturating_sub(1)..ranks.len().min(at + 1);
        neighbours.for_each(|at| ranks[at] = rank(&starts, at));
    }
    starts.len() - 1
}
