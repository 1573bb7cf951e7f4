use std::time::{Duration, SystemTime};

use crate::{StoreError, milliseconds};

/// What a result says in words or JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    pub text: String,
    /// Its structured content, where that is not simply the text.
    pub data: Option<String>,
}

impl Document {
    pub fn bytes(&self) -> usize {
        self.text.len() + self.data.as_ref().map_or(0, String::len)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    pub bytes: usize,
}

/// Results by their handles.
pub trait Results: Send + Sync {
    /// The oldest results make room for it.
    fn put(&self, handle: &str, it: &Document, keep: Retention) -> Result<(), StoreError>;

    fn get(&self, handle: &str, keep: Retention) -> Result<Option<Document>, StoreError>;

    /// Erases what has expired, where the store does not do so itself.
    fn sweep(&self, _: Retention) -> Result<(), StoreError> {
        Ok(())
    }
}

/// What was stored at this time or before has expired.
pub(crate) fn cutoff(age: Duration) -> i64 {
    SystemTime::now().checked_sub(age).map_or(0, milliseconds)
}
