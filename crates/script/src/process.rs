//! A worker, as its parent sees it.

use std::{path::PathBuf, process::Stdio, time::Duration};

use serde::Serialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
    time::{Instant, timeout_at},
};

use crate::{
    Failure, Limits, WORKER_ARGUMENT,
    message::{Job, Order, Report},
};

/// Dropping it kills the process.
pub(crate) struct Worker {
    _child: Child,
    stdin: ChildStdin,
    reports: Lines<BufReader<ChildStdout>>,
    limits: Limits,
    time_left: Duration,
    /// While it computes.
    deadline: Option<Instant>,
}

impl Worker {
    pub async fn start(job: Job, limits: Limits) -> Result<Self, Failure> {
        // The first still leads to this program after an upgrade has replaced its file.
        let program = match cfg!(target_os = "linux") {
            true => PathBuf::from("/proc/self/exe"),
            false => std::env::current_exe().map_err(Failure::Start)?,
        };
        let mut command = Command::new(program);
        command.arg(WORKER_ARGUMENT).env_clear().kill_on_drop(true);
        // The allocator would set a gigabyte aside before the limit on memory is in force.
        command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(Failure::Start)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or(Failure::Start(std::io::ErrorKind::BrokenPipe.into()))?;
        let (reports, time_left) = (BufReader::new(stdout).lines(), limits.time);
        let mut worker = Self { _child: child, stdin, reports, limits, time_left, deadline: None };
        worker.send(&Order { job, limits }).await;
        Ok(worker)
    }

    pub fn is_waiting(&self) -> bool {
        self.deadline.is_none()
    }

    /// Sets it computing. If it has died, its next report says so.
    pub async fn send(&mut self, message: &impl Serialize) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        let _ = self.stdin.write_all(&line).await;
        self.deadline = Some(Instant::now() + self.time_left);
    }

    pub async fn report(&mut self) -> Result<Report, Failure> {
        let Limits { time, memory } = self.limits;
        let line = match self.deadline {
            Some(deadline) => timeout_at(deadline, self.reports.next_line()).await,
            None => Ok(self.reports.next_line().await),
        };
        let line = line.map_err(|_| Failure::Time(time))?.ok().flatten();
        // Either kind of exhaustion aborts it.
        let report = line.and_then(|line| serde_json::from_str(&line).ok());
        if let Some(Report::Waiting) = report
            && let Some(deadline) = self.deadline.take()
        {
            self.time_left = deadline.saturating_duration_since(Instant::now());
        }
        report.ok_or(Failure::Memory(memory))
    }
}
