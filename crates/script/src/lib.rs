//! JavaScript, jq and grep, each run in a process that can be killed.
//!
//! No engine can be trusted to stop by itself: QuickJS does not look at its clock during a long
//! `indexOf`, and jq has neither a clock nor a limit on memory. So the program starts itself
//! again as a worker, with no environment and no right to open a file or socket. It calls
//! [`work`] there, and the two exchange lines of JSON.

mod filter;
mod host;
mod message;
mod process;
mod worker;

use std::time::Duration;

pub use filter::Filter;
pub use host::{Outcome, Script};
pub use message::Request;
pub use worker::work;

/// The argument that makes the program call [`work`].
pub const WORKER_ARGUMENT: &str = "--worker";

/// Of what a script logs and returns, or a filter gives.
const MAX_OUTPUT: usize = 64 << 20;

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    /// Of computing. Waiting for a tool does not count.
    pub time: Duration,
    pub memory: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// In the words of the engine, with the line where it knows one.
    #[error("{0}")]
    Mistake(String),
    #[error("it computed for over {0:?}, which is the limit (scripts.time)")]
    Time(Duration),
    #[error("it recursed too deeply, or ran out of its {} MiB of memory (scripts.memory_mb)", .0 >> 20)]
    Memory(usize),
    #[error("its output is over the limit of {} MiB", MAX_OUTPUT >> 20)]
    Output,
    #[error("it made more calls than the limit (scripts.max_calls). Do the work in parts")]
    Calls,
    #[error("it would sleep for over {0:?} in all, which is the limit")]
    Sleep(Duration),
    #[error("{0} scripts are running, which is the limit. Try again when one has finished")]
    Busy(usize),
    #[error("its worker process cannot be started: {0}")]
    Start(std::io::Error),
}
