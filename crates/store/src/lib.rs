//! What gateways keep, and any number of them share: a trait for each kind of thing, and a
//! [`Store`] that opens each in SQLite or in Redis.

mod approvals;
mod call_log;
mod error;
mod event;
mod listing;
mod masks;
mod redis;
mod results;
mod seal;
mod sqlite;
mod store;
mod vectors;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use self::redis::{LoginLock, Logins};
pub use approvals::{Approvals, Approved};
pub use call_log::{CallLog, Position, Seek};
pub use error::StoreError;
pub use event::{Event, Kind, Tokens};
pub use listing::{Failure, Listing, Listings, Tool};
pub use masks::Masks;
pub use results::{Document, Results, Retention};
pub use seal::Key;
pub use store::Store;
pub use vectors::VectorCache;

fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

fn time(milliseconds: i64) -> SystemTime {
    UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds.unsigned_abs())).unwrap_or(UNIX_EPOCH)
}
