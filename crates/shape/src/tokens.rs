//! Token counts that err on the high side.
//!
//! The o200k tokenizer splits text into pieces, then merges the bytes of each, commonest pair
//! first. We do the same with only its commonest tokens, so we stop merging sooner than it
//! does and count at least as many. No formula over letters could promise that: a rare word
//! costs several times as much as a common one of the same length.

use toolsift_table::{Table, include_table};

use crate::pieces::pieces;

/// Merging takes quadratic time, so longer pieces are cut.
const LONGEST_PIECE: usize = 128;
/// What a cut is charged, in case it happens to merge better than the whole.
const CUT: usize = 2;

static RANKS: Table = include_table!("ranks");
/// The rank of bytes that are no token.
const NO_RANK: u16 = u16::MAX;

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

fn rank(bytes: &[u8]) -> u16 {
    RANKS.get(bytes).and_then(|rank| rank.try_into().ok()).map_or(NO_RANK, u16::from_le_bytes)
}

/// How many tokens are left of `piece` when no more neighbours merge.
pub(crate) fn merged(piece: &[u8]) -> usize {
    if piece.len() == 1 || rank(piece) != NO_RANK {
        return 1;
    }
    // Where each token starts, and the rank that it would have together with the next.
    let together = |at: usize| piece.get(at..at + 2).map_or(NO_RANK, rank);
    let mut tokens: Vec<_> = (0..=piece.len()).map(|at| (at, together(at))).collect();
    while let Some(at) = (0..tokens.len()).min_by_key(|at| tokens[*at].1)
        && tokens[at].1 != NO_RANK
    {
        tokens.remove(at + 1);
        for at in at.saturating_sub(1)..=at {
            let pair = tokens.get(at + 2).map(|(end, _)| &piece[tokens[at].0..*end]);
            tokens[at].1 = pair.map_or(NO_RANK, rank);
        }
    }
    tokens.len() - 1
}
