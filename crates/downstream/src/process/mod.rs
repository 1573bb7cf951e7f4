//! A server's program, with everything that it starts.

mod locate;
mod login_shell;
#[cfg(unix)]
mod mark;
#[cfg(unix)]
pub(crate) mod open_files;
mod stderr;
mod stdout;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod tree;

use std::{process::Stdio, time::Duration};

use tokio::{
    process::{ChildStdin, Command},
    time::timeout,
};
use toolsift_config::{LINEAGE_VARIABLE, Program, ServerConfig};

use crate::StartError;
use locate::{Located, locate};
use stderr::Stderr;
use stdout::Stdout;
use tree::Tree;

/// How long a server has to leave by itself once its stdin is closed, and after SIGTERM.
const AFTER_EOF: Duration = Duration::from_secs(1);
const AFTER_TERM: Duration = Duration::from_secs(2);

pub(crate) struct Process {
    tree: Tree,
    stderr: Stderr,
}

/// How a process ended, in words that can follow "it".
pub(crate) struct Ending {
    pub status: String,
    /// Empty, or a further sentence.
    pub stderr: String,
}

impl Process {
    pub async fn spawn(
        program: &Program,
        config: &ServerConfig,
    ) -> Result<(Self, Stdout, ChildStdin), StartError> {
        let Located { file, path } = locate(program, &config.redactor).await?;
        let mut command = Command::new(file);
        command.args(program.args.iter().map(|arg| arg.expose())).current_dir(&program.cwd);
        for name in &program.withheld {
            command.env_remove(name);
        }
        command.envs(program.env.iter().map(|(name, value)| (name, value.expose())));
        command.envs(path.map(|path| ("PATH", path)));
        command.env(LINEAGE_VARIABLE, &program.lineage);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let shown = || config.redactor.redact(&program.command);
        let cannot_run = |cause| StartError::CannotRun { command: shown(), cause };
        let mut tree = Tree::spawn(command, config.keeps_daemons)
            .map_err(|cause| cannot_run(cause.to_string()))?;
        let (stdin, stdout, stderr) =
            tree.pipes().ok_or_else(|| cannot_run("it has no pipes".to_owned()))?;
        Ok((Self { tree, stderr: Stderr::drain(stderr, config) }, stdout.into(), stdin))
    }

    pub async fn exited(&mut self) {
        let _ = self.tree.wait().await;
    }

    /// Ends the whole tree. The caller has closed stdin, which is the polite way to ask.
    pub async fn stop(mut self) -> Ending {
        let status = match timeout(AFTER_EOF, self.tree.wait()).await {
            Ok(Ok(status)) => match status.code() {
                Some(code) => format!("exited with status {code}"),
                None => format!("was ended by {status}"),
            },
            _ => "closed its output".to_owned(),
        };
        self.tree.terminate();
        // Descendants share stderr, so its end shows that they have gone too.
        let gone = async { tokio::join!(self.tree.wait(), self.stderr.closed()) };
        let _ = timeout(AFTER_TERM, gone).await;
        self.tree.kill().await;
        Ending { status, stderr: self.stderr.last_lines() }
    }
}
