//! Minified JSON as a tree of borrowed text, without the members that are empty.

use std::collections::{HashMap, HashSet};

use crate::json::take;

/// What lies deeper is kept as text, which bounds the stack.
const DEEPEST: usize = 64;

/// Keys are distinct, and spelt with their quotes.
pub(crate) type Members<'a> = Vec<(&'a str, Node<'a>)>;

#[derive(Clone, PartialEq)]
pub(crate) enum Node<'a> {
    /// A scalar, or JSON that is best left alone.
    Verbatim(&'a str),
    Array(Vec<Node<'a>>),
    Object(Members<'a>),
}

impl<'a> Node<'a> {
    /// Takes one value off `rest`.
    pub fn read(rest: &mut &'a str, depth: usize) -> Option<Self> {
        *rest = rest.trim_start_matches([',', ':']);
        let start = *rest;
        if depth == DEEPEST || !start.starts_with(['[', '{']) {
            return take(rest).map(Self::Verbatim);
        }
        *rest = &start[1..];
        if start.starts_with('[') {
            let items = std::iter::from_fn(|| Self::read(rest, depth + 1)).collect();
            *rest = rest.strip_prefix(']')?;
            return Some(Self::Array(items));
        }
        let mut members: Members =
            std::iter::from_fn(|| take(rest).zip(Self::read(rest, depth + 1))).collect();
        *rest = rest.strip_prefix('}')?;
        let mut keys = HashSet::new();
        // Readers differ on which of two equal keys counts, so both stay, even if empty.
        if !members.iter().all(|(key, _)| keys.insert(*key)) {
            return Some(Self::Verbatim(&start[..start.len() - rest.len()]));
        }
        members.retain(|(_, value)| !value.is_empty());
        Some(Self::Object(members))
    }

    pub fn members(&self) -> Option<&Members<'a>> {
        match self {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Verbatim(text) => matches!(*text, "null" | "\"\"" | "[]" | "{}"),
            Self::Array(items) => items.is_empty(),
            Self::Object(members) => members.is_empty(),
        }
    }

    /// What this value and `other` have in common, at any depth of objects.
    pub fn shared_with(self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Object(members), Self::Object(others)) => {
                let others = by_key(others);
                let shared =
                    |(key, value): (_, Self)| Some((key, value.shared_with(others.get(key)?)?));
                Some(Self::Object(members.into_iter().filter_map(shared).collect()))
                    .filter(|shared| !shared.is_empty())
            }
            (value, other) => (value == *other).then_some(value),
        }
    }

    /// Takes out what [`Self::shared_with`] found, and says whether anything is left.
    pub fn remove(&mut self, shared: &Self) -> bool {
        let (Self::Object(members), Self::Object(shared)) = (self, shared) else { return false };
        let shared = by_key(shared);
        members.retain_mut(|(key, value)| shared.get(key).is_none_or(|part| value.remove(part)));
        !members.is_empty()
    }
}

fn by_key<'a, 'm>(members: &'m Members<'a>) -> HashMap<&'a str, &'m Node<'a>> {
    members.iter().map(|(key, value)| (*key, value)).collect()
}
