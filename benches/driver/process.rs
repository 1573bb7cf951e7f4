//! A contender's process, and what Linux says that it uses.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::contender::Contender;

/// Reads have no timeout, which would cost a system call. A process that hangs is killed instead.
const LIFETIME: Duration = Duration::from_secs(600);
const TIME_TO_STOP: Duration = Duration::from_secs(3);

pub struct Process {
    child: Child,
    log: PathBuf,
    _watchdog: mpsc::Sender<()>,
}

#[derive(Default)]
pub struct Usage {
    pub resident_mib: f64,
    pub processor: Duration,
    pub servers: usize,
}

impl Process {
    pub fn start(contender: &Contender, mut command: Command) -> Self {
        let log = contender.stage.join(format!("{}.log", contender.name));
        let child = command.stderr(File::create(&log).unwrap()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (pid, (watchdog, dropped)) = (Pid::from_child(&child), mpsc::channel());
        thread::spawn(move || {
            if dropped.recv_timeout(LIFETIME) == Err(RecvTimeoutError::Timeout) {
                let _ = kill_process(pid, Signal::KILL);
            }
        });
        Self { child, log, _watchdog: watchdog }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn fail(&self, cause: impl std::fmt::Display) -> ! {
        panic!("{cause}\nSee {}", self.log.display())
    }

    /// Of the process and all below it, except that fixture servers are only counted.
    pub fn usage(&self) -> Usage {
        let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        for pid in names.filter_map(|name| name.to_str()?.parse().ok()) {
            children.entry(status(pid, "PPid:")).or_default().push(pid);
        }
        let (mut usage, mut pending) = (Usage::default(), vec![self.child.id()]);
        while let Some(pid) = pending.pop() {
            pending.extend(children.remove(&pid).unwrap_or_default());
            let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
            if program.ends_with("toolsift-fixture") {
                usage.servers += 1;
            } else {
                usage.resident_mib += f64::from(status(pid, "VmRSS:")) / 1024.0;
                usage.processor += processor_time(pid);
            }
        }
        usage
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended() {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        let deadline = Instant::now() + TIME_TO_STOP;
        while !self.has_ended() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn status(pid: u32, key: &str) -> u32 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status.lines().find_map(|line| first_number(line.strip_prefix(key)?)).unwrap_or_default()
}

/// By the scheduler's count, since `stat` has only ticks of 10 ms.
fn processor_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let counts =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    counts.filter_map(|counts| first_number(&counts)).map(Duration::from_nanos).sum()
}

fn first_number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.split_whitespace().next()?.parse().ok()
}
