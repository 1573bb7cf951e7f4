//! A job object, which the system empties when the gateway's handle to it closes.

use std::{io, process::ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

pub(super) struct Tree(Box<dyn ChildWrapper>);

impl Tree {
    pub fn spawn(command: Command, _keeps_daemons: bool) -> io::Result<Self> {
        CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.0.stdin().take()?, self.0.stdout().take()?, self.0.stderr().take()?))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// Windows has no signal that asks.
    pub fn terminate(&mut self) {
        let _ = self.0.start_kill();
    }

    pub async fn kill(&mut self) {
        self.terminate();
        let _ = self.0.wait().await;
    }
}
