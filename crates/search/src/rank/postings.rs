//! Which tools have a term, by BM25F. tantivy's own scorer saturates each field by itself,
//! which counts a word once for every field that repeats it; here the fields are weighed
//! first and saturate together.

use std::{
    cmp::Reverse,
    num::NonZero,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use lru::LruCache;

use crate::{Index, index::Field, terms::Word};

/// Each field's weight, and how much its length counts against it.
const FIELDS: [(Field, f32, f32); 8] = [
    (Field::Name, 3.0, 0.5),
    (Field::Server, 2.0, 0.0),
    (Field::About, 0.5, 0.0),
    (Field::Summary, 1.2, 0.5),
    (Field::Details, 0.5, 0.7),
    (Field::Parameters, 0.45, 0.7),
    (Field::Operations, 1.0, 0.3),
    (Field::Phrases, 1.2, 0.3),
];
const SATURATION: f32 = 1.1;
/// Rarity is judged as if the catalogue had this many more tools, since ten tools cannot
/// show which words are telling.
const BACKGROUND: usize = 20;

pub(super) fn rarity(having: usize, tools: usize) -> f32 {
    // A word that no tool has weighs no more than the rarest that one has.
    let (having, tools) = (having.max(1) as f32, (tools + BACKGROUND) as f32);
    (1.0 + (tools - having + 0.5) / (having + 0.5)).ln()
}

/// Tools in order, each with its saturated frequency.
pub(super) type Postings = Arc<[(usize, f32)]>;

/// A term takes a look in each field, and queries share most of their terms and wordings.
pub(crate) struct RecentTerms(Mutex<LruCache<String, Postings>>);

impl Default for RecentTerms {
    fn default() -> Self {
        const KEPT: NonZero<usize> = NonZero::new(8192).unwrap();
        Self(Mutex::new(LruCache::sparse(KEPT)))
    }
}

impl RecentTerms {
    fn lock(&self) -> MutexGuard<'_, LruCache<String, Postings>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Lookup<'a> {
    pub index: &'a Index,
    /// Scratch space, all zeros.
    frequencies: Vec<f32>,
}

impl<'a> Lookup<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, frequencies: vec![0.0; index.len()] }
    }

    pub fn of(&mut self, term: &str) -> Postings {
        if let Some(known) = self.index.recent.lock().get(term) {
            return known.clone();
        }
        let mut having = Vec::new();
        for (field, weight, length_matters) in FIELDS {
            self.index.visit(field, term, |tool, count, length| {
                if self.frequencies[tool] == 0.0 {
                    having.push(tool);
                }
                self.frequencies[tool] +=
                    weight * count / (1.0 - length_matters + length_matters * length);
            });
        }
        // A stable sort merges the fields' runs.
        having.sort();
        let saturated = |tool: usize| {
            let frequency = std::mem::take(&mut self.frequencies[tool]);
            (tool, frequency / (frequency + SATURATION))
        };
        let postings: Postings = having.into_iter().map(saturated).collect();
        self.index.recent.lock().put(term.to_owned(), postings.clone());
        postings
    }

    /// The tools that have every term, each as weak as its weakest.
    pub fn of_all(&mut self, terms: &[String]) -> Postings {
        let both = |one: Postings, other: Postings| {
            let shared = one.iter().filter_map(|(tool, frequency)| {
                let at = other.binary_search_by_key(tool, |(tool, _)| *tool).ok()?;
                Some((*tool, frequency.min(other[at].1)))
            });
            shared.collect()
        };
        terms.iter().map(|term| self.of(term)).reduce(both).unwrap_or_default()
    }

    pub fn rarity(&mut self, term: &str) -> f32 {
        rarity(self.of(term).len(), self.index.len())
    }

    /// The term of a name that `word` is most likely a slip for. Few slips are in the first letter.
    pub fn correction(&self, word: &Word) -> Option<String> {
        let Word { text, stem, .. } = word;
        if text.len() < 4 || !text.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return None;
        }
        let most_slips = if text.len() >= 9 { 2 } else { 1 };
        let mut nearest = None;
        for field in [Field::Name, Field::Server] {
            self.index.visit_terms(field, &text[..1], |term, having| {
                // The slip may have kept the stemmer from cutting the word short.
                let cut = text
                    .get(..term.len())
                    .filter(|_| term.len() >= 6 && text.len() <= term.len() + 5);
                let forms = cut.into_iter().chain([stem.as_str()]);
                let forms = forms.filter(|form| {
                    term.len() >= 4 && form.len().abs_diff(term.len()) <= most_slips
                });
                if let Some(slips) = forms
                    .map(|form| strsim::osa_distance(form, term))
                    .min()
                    .filter(|slips| *slips <= most_slips)
                {
                    nearest = nearest.take().max(Some((Reverse(slips), having, term.to_owned())));
                }
            });
        }
        nearest.map(|(_, _, term)| term)
    }
}
