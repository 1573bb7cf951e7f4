//! The worker process.

mod grep;
mod javascript;
mod jq;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use serde::de::DeserializeOwned;

use crate::{
    Filter, Limits,
    message::{Job, Order, Report},
};

/// Does the one job that comes on stdin.
pub fn work() -> ExitCode {
    let Order { job, limits } = receive();
    confine(limits);
    report(&Report::Done(match job {
        Job::Script { code, params } => javascript::run(&code, &params, limits),
        Job::Filter { filter, input } => apply(&filter, input),
    }));
    ExitCode::SUCCESS
}

fn apply(filter: &Filter, input: Option<String>) -> Result<String, String> {
    let text = match &filter.select {
        Some(select) => jq::run(select, input.as_deref())?,
        None => input.unwrap_or_default(),
    };
    match &filter.grep {
        Some(pattern) => grep::run(pattern, &text),
        None => Ok(text),
    }
}

/// With its parent gone, a worker has nothing to do.
fn receive<T: DeserializeOwned>() -> T {
    let line = io::stdin().lines().next().and_then(Result::ok);
    line.and_then(|line| serde_json::from_str(&line).ok()).unwrap_or_else(|| std::process::exit(1))
}

fn report(report: &Report) {
    let mut line = serde_json::to_vec(report).unwrap_or_default();
    line.push(b'\n');
    if io::stdout().write_all(&line).is_err() {
        std::process::exit(1);
    }
}

/// Neither engine has a way to the outside. This holds even if one is broken, and ends a loop
/// whose parent was killed.
#[cfg(unix)]
fn confine(limits: Limits) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    /// For the program itself, and for the copies that pass into and out of the engine.
    const HEADROOM: u64 = 256 << 20;
    for (resource, most) in [
        (Resource::Data, limits.memory as u64 + HEADROOM),
        (Resource::Cpu, limits.time.as_secs() + 2),
        (Resource::Nofile, 0),
        (Resource::Fsize, 0),
        (Resource::Nproc, 0),
        (Resource::Core, 0),
    ] {
        // It fails where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

#[cfg(not(unix))]
fn confine(_: Limits) {}
