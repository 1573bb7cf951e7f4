//! A process group, led by a watcher that outlives even a SIGKILL of the gateway.

use std::{
    io,
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

/// Waits for the gateway's end of a pipe to close, then ends its own group. A shell takes
/// a fraction of the memory that a second toolsift would.
const WATCHER: &str = "trap '' TERM HUP; read _; sleep 1; kill -TERM 0; sleep 2; kill -KILL 0";

pub(super) struct Tree {
    server: Child,
    /// Absent on a system without a shell, where the server leads the group.
    watcher: Option<Child>,
    group: Option<Pid>,
}

impl Tree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-c", WATCHER, "toolsift-watcher"]).current_dir("/").process_group(0);
        watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watcher = watcher.spawn().ok();
        let leader = watcher.as_ref().and_then(Child::id);
        let server =
            command.process_group(leader.unwrap_or(0) as i32).spawn().inspect_err(|_| {
                watcher.iter_mut().for_each(|watcher| drop(watcher.start_kill()));
            })?;
        let group = leader.or(server.id()).and_then(|id| Pid::from_raw(id as i32));
        Ok(Self { server, watcher, group })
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
        // It fails only when nobody is left.
        let _ = self.group.map(|group| kill_process_group(group, signal));
    }
}
