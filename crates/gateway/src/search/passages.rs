//! Parts of replies that were written lately. Fitting one to a budget takes longer than ranking.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use toolsift_shape::{Rendered, Signature};

const MOST_BYTES: usize = 1 << 20;
/// What an entry takes besides its text, roughly.
const OVERHEAD: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// Within this many tokens.
    Brief(usize),
    Within(usize),
    Full,
    Json,
}

impl Form {
    pub fn of(self, signature: &Signature) -> Rendered {
        match self {
            Self::Brief(tokens) => signature.brief(tokens),
            Self::Within(tokens) => signature.within(tokens),
            Self::Full => signature.full(),
            Self::Json => signature.json(),
        }
    }
}

/// By their positions in one snapshot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Tool(usize, Form),
    Instructions(usize),
}

struct Kept {
    passages: LruCache<Subject, Rendered>,
    bytes: usize,
}

pub(crate) struct Passages(Mutex<Kept>);

impl Default for Passages {
    fn default() -> Self {
        Self(Mutex::new(Kept { passages: LruCache::unbounded(), bytes: 0 }))
    }
}

impl Passages {
    pub(super) fn get_or(&self, subject: Subject, write: impl FnOnce() -> Rendered) -> Rendered {
        if let Some(known) = self.lock().passages.get(&subject) {
            return known.clone();
        }
        let size = |passage: &Rendered| passage.text.len() + OVERHEAD;
        let (passage, mut kept) = (write(), self.lock());
        kept.bytes += size(&passage);
        kept.bytes -= kept.passages.put(subject, passage.clone()).as_ref().map_or(0, size);
        while kept.bytes > MOST_BYTES
            && let Some((_, oldest)) = kept.passages.pop_lru()
        {
            kept.bytes -= size(&oldest);
        }
        passage
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_make_room() {
        let passages = Passages::default();
        let is_written = |server| {
            let mut is_written = false;
            passages.get_or(Subject::Instructions(server), || {
                is_written = true;
                Rendered::new("1".repeat(MOST_BYTES / 3), false)
            });
            is_written
        };
        assert_eq!([0, 1, 0, 2, 0, 1].map(is_written), [true, true, false, true, false, true]);
    }
}
