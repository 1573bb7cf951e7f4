//! Counts of o200k tokens.
//!
//! The tokenizer splits text into pieces, then merges the bytes of each, commonest pair first.
//! `tiktoken-rs` takes 100 ms and tens of MiB to load its vocabulary, so we read it in place.

use std::{cmp::Reverse, collections::BinaryHeap};

use toolsift_table::{Table, include_table};

use crate::pieces::pieces;

pub const TOKENIZER: &str = "o200k_base";

/// Merging takes many times a piece's size in memory, so longer ones are cut.
const LONGEST_PIECE: usize = 4096;
const LONGEST_TOKEN: usize = 128;

static RANKS: Table = include_table!("ranks");

/// Exact, but for a token or so in each 4 KiB of one unbroken word or run.
pub fn count_tokens(text: &str) -> usize {
    parts(text).map(merged).sum()
}

pub fn fits(text: &str, tokens: usize) -> bool {
    text.len() <= tokens || count_up_to(text, tokens).is_some()
}

/// The count, unless it is over `most`. Text past that point is not read.
pub(crate) fn count_up_to(text: &str, most: usize) -> Option<usize> {
    if text.len() / LONGEST_TOKEN > most {
        return None;
    }
    parts(text).try_fold(0, |sum, part| Some(sum + merged(part)).filter(|sum| *sum <= most))
}

/// The runs of bytes that merge by themselves.
pub(crate) fn parts(text: &str) -> impl Iterator<Item = &[u8]> {
    pieces(text).flat_map(|piece| piece.as_bytes().chunks(LONGEST_PIECE))
}

fn rank(bytes: &[u8]) -> Option<u32> {
    RANKS.get(bytes)?.try_into().ok().map(u32::from_le_bytes)
}

/// How many tokens are left of `piece` when no more neighbours merge.
pub(crate) fn merged(piece: &[u8]) -> usize {
    if piece.len() == 1 || rank(piece).is_some() {
        return 1;
    }
    // For each place where a token starts, where the ones before and after it do.
    let mut tokens = Vec::from_iter((0..piece.len()).map(|at| Some((at.checked_sub(1), at + 1))));
    let pair = |start, end| Some(Reverse((rank(piece.get(start..end)?)?, start, end)));
    let mut pairs = BinaryHeap::from_iter((0..piece.len()).filter_map(|at| pair(at, at + 2)));
    while let Some(Reverse((_, start, end))) = pairs.pop() {
        // Either half may have merged with its other neighbour since.
        if let Some((before, middle)) = tokens[start]
            && tokens.get(middle) == Some(&Some((Some(start), end)))
        {
            (tokens[start], tokens[middle]) = (Some((before, end)), None);
            pairs.extend(before.and_then(|before| pair(before, end)));
            if let Some(Some((previous, after))) = tokens.get_mut(end) {
                *previous = Some(start);
                pairs.extend(pair(start, *after));
            }
        }
    }
    tokens.iter().flatten().count()
}
