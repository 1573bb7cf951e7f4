//! A process group, led by a watcher that outlives even a SIGKILL of the gateway.

use std::{
    io::{self, PipeWriter, Write},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::mark::marking;

/// A shell takes a fraction of the memory that a second toolsift would.
const WATCHER: &str = include_str!("watcher.sh");
/// How long the watcher may take to end the tree, and itself with it. To give up on it
/// leaves daemons behind, so this allows for a very busy machine.
const SWEEP: Duration = Duration::from_secs(30);

pub(super) struct Tree {
    server: Child,
    /// Absent on a system without a shell, where the server leads the group.
    watcher: Option<Child>,
    watched: PipeWriter,
    /// The server's own, which a wrapper such as `timeout` makes, and the watcher's.
    groups: Vec<Pid>,
}

impl Tree {
    pub fn spawn(mut command: Command, keeps_daemons: bool) -> io::Result<Self> {
        let (watching, mut watched) = io::pipe()?;
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-s", "toolsift-watcher"]).current_dir("/").process_group(0);
        watcher.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        watcher.stdin(watching).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watcher = watcher.spawn().ok();
        let leader = watcher.as_ref().and_then(Child::id);
        command.process_group(leader.unwrap_or(0) as i32);
        let server = marking(|mark| {
            let mark = mark.filter(|_| !keeps_daemons).map(|mark| mark.to_string());
            let _ = watched
                .write_all(format!("id= mark={}\n{WATCHER}", mark.unwrap_or_default()).as_bytes());
            command.spawn()
        });
        let server = server.inspect_err(|_| {
            watcher.iter_mut().for_each(|watcher| drop(watcher.start_kill()));
        })?;
        #[cfg(target_os = "linux")]
        super::open_files::restore(&server);
        let _ = server.id().map(|id| watched.write_all(format!("id={id}\n").as_bytes()));
        let leaders = server.id().into_iter().chain(leader);
        let groups = leaders.filter_map(|id| Pid::from_raw(id as i32)).collect();
        Ok(Self { server, watcher, watched, groups })
    }

    pub fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.server.stdin.take()?, self.server.stdout.take()?, self.server.stderr.take()?))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.server.wait().await
    }

    pub fn terminate(&mut self) {
        if self.watched.write_all(b"ask\n").is_err() {
            self.signal(Signal::TERM);
        }
    }

    pub async fn kill(&mut self) {
        if let (Some(watcher), Ok(())) = (&mut self.watcher, self.watched.write_all(b"finish\n")) {
            let _ = timeout(SWEEP, watcher.wait()).await;
        }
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
