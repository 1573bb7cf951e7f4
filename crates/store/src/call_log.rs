use crate::{Event, StoreError};

/// An event's place in the log. One that was written later has a greater one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub(crate) i64, pub(crate) i64);

/// Where to read from, and which way.
#[derive(Debug, Clone, Copy)]
pub enum Seek {
    /// Oldest first.
    After(Position),
    /// Newest first.
    Before(Position),
}

impl Seek {
    pub const OLDEST: Self = Self::After(Position(0, 0));
    pub const NEWEST: Self = Self::Before(Position(i64::MAX, 0));
}

/// What clients asked for, and what came of it.
pub trait CallLog: Send + Sync {
    /// Adds `events`, and drops the oldest until the log takes at most `max_bytes`.
    fn append(&self, events: &[Event], max_bytes: usize) -> Result<(), StoreError>;

    /// Up to `most` events. Kinds that only a later release knows are left out.
    fn read(&self, from: Seek, most: usize) -> Result<Vec<(Position, Event)>, StoreError>;
}

impl dyn CallLog + '_ {
    /// Every event from there on, read a page at a time.
    pub fn scan(&self, from: Seek) -> impl Iterator<Item = Result<(Position, Event), StoreError>> {
        const PAGE: usize = 512;
        let mut next = Some(from);
        let pages = std::iter::from_fn(move || {
            let page = self.read(next.take()?, PAGE);
            next = page.iter().flat_map(|page| page.last()).next().map(|(last, _)| match from {
                Seek::After(_) => Seek::After(*last),
                Seek::Before(_) => Seek::Before(*last),
            });
            Some(page)
        });
        pages.flat_map(|page| match page {
            Ok(events) => events.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }
}
