//! What tests and benches use to drive the real binary.
//!
//! A [`Home`] is a scratch `TOOLSIFT_HOME` whose config names `toolsift-fixture` servers. A
//! [`Client`] speaks MCP to a child process line by line, so tests see the exact bytes.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod client;
mod home;
mod http;
mod issuer;
#[cfg(target_os = "linux")]
mod orphans;
mod records;
#[cfg(unix)]
mod redis;

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

pub use client::{Client, Era, Reply};
pub use home::{Home, Output, Remote};
pub use http::{HttpResponse, Listening};
pub use issuer::{Issuer, SigningKey};
#[cfg(target_os = "linux")]
pub use orphans::{adopt_orphans, has_children};
pub use records::records;
#[cfg(unix)]
pub use redis::Redis;

/// Only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        sleep(Duration::from_millis(10));
    }
}

/// Whether a process runs. One that only waits to be reaped does not.
#[cfg(unix)]
pub fn is_running(pid: u32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
    rustix::process::test_kill_process(pid).is_ok() && !stat.contains(") Z ")
}
