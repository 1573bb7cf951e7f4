//! A process group, led by a watcher that outlives even a SIGKILL of the gateway.

use std::{
    io::{self, PipeWriter, Write},
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

/// Reads the server's id, waits for the gateway's end of the pipe to close, then ends both
/// groups. A shell takes a fraction of the memory that a second toolsift would.
const WATCHER: &str = "trap '' TERM HUP; read id; read _; \
    sleep 1; kill -s TERM -- ${id:+-$id} 0; sleep 2; kill -s KILL -- ${id:+-$id} 0";

pub(super) struct Tree {
    server: Child,
    /// Absent on a system without a shell, where the server leads the group.
    watcher: Option<Child>,
    _watched: PipeWriter,
    /// The server's own, which a wrapper such as `timeout` makes, and the watcher's.
    groups: Vec<Pid>,
}

impl Tree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let (watching, mut watched) = io::pipe()?;
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-c", WATCHER, "toolsift-watcher"]).current_dir("/").process_group(0);
        watcher.stdin(watching).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watcher = watcher.spawn().ok();
        let leader = watcher.as_ref().and_then(Child::id);
        let server =
            command.process_group(leader.unwrap_or(0) as i32).spawn().inspect_err(|_| {
                watcher.iter_mut().for_each(|watcher| drop(watcher.start_kill()));
            })?;
        let _ = server.id().map(|id| writeln!(watched, "{id}"));
        let leaders = server.id().into_iter().chain(leader);
        let groups = leaders.filter_map(|id| Pid::from_raw(id as i32)).collect();
        Ok(Self { server, watcher, _watched: watched, groups })
    }

    pub fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.server.stdin.take()?, self.server.stdout.take()?, self.server.stderr.take()?))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.server.wait().await
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        // The server may have left the group.
        for child in self.watcher.iter_mut().chain([&mut self.server]) {
            let _ = child.kill().await;
        }
    }

    fn signal(&self, signal: Signal) {
        for group in &self.groups {
            // It fails only when nobody is there.
            let _ = kill_process_group(*group, signal);
        }
    }
}
