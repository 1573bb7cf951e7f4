//! What gateways keep on disk, and any number of them share.
//!
//! The catalogue and the vectors are caches: a damaged file is replaced. The call log and the
//! approvals are the user's: they are migrated, and never thrown away. Only a cache falls back to
//! memory where its folder is unusable.

mod approvals;
mod call_log;
mod catalog;
mod database;
mod event;
mod listing;
mod masks;
mod results;
mod vectors;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use approvals::{Approvals, Approved};
pub use call_log::{CallLog, Position, Seek};
pub use catalog::Store;
pub use database::StoreError;
pub use event::{Event, Kind, Tokens};
pub use listing::{Failure, Listing, Tool};
pub use masks::Masks;
pub use results::{Document, Results, Retention};
pub use vectors::VectorCache;

fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

fn time(milliseconds: i64) -> SystemTime {
    UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds.unsigned_abs())).unwrap_or(UNIX_EPOCH)
}
