//! The PATH of the user's login shell. A client that was started from an icon lacks it.

use std::{fs::File, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader, copy, sink},
    process::Command,
    sync::OnceCell,
    time::timeout,
};
use toolsift_config::Program;

use super::Tree;

const DEADLINE: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 1 << 20;
const MARK: &str = "TOOLSIFT_PATH=";

/// The shell is asked once, whatever comes of it.
pub(super) async fn path(program: &Program) -> Option<&'static str> {
    static PATH: OnceCell<Option<String>> = OnceCell::const_new();
    PATH.get_or_init(|| ask(program)).await.as_deref()
}

async fn ask(program: &Program) -> Option<String> {
    let mut shell = Command::new(std::env::var_os("SHELL").filter(|_| cfg!(unix))?);
    for name in &program.withheld {
        shell.env_remove(name);
    }
    // Version managers load only in an interactive shell, but that would fight us for a
    // terminal. Where there is one, our own PATH came from such a shell.
    if File::open("/dev/tty").is_err() {
        shell.arg("-i");
    }
    // Through `sh`, since fish and nushell write a PATH in their own ways.
    shell.args(["-l", "-c", &format!(r#"/bin/sh -c 'echo; printf "%s\n" "{MARK}$PATH"'"#)]);
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A profile may start an agent that other shells share.
    let mut tree = Tree::spawn(shell, true).ok()?;
    let (stdin, stdout, mut stderr) = tree.pipes()?;
    drop(stdin);
    let drain = tokio::spawn(async move { copy(&mut stderr, &mut sink()).await });
    // A profile may print anything, and may start something that keeps the pipe open.
    let mut lines = BufReader::new(stdout.take(MAX_BYTES)).split(b'\n');
    let marked = async {
        loop {
            if let Some(path) = lines.next_segment().await.ok()??.strip_prefix(MARK.as_bytes()) {
                return Some(String::from_utf8_lossy(path).into_owned());
            }
        }
    };
    let path = timeout(DEADLINE, marked).await.ok().flatten();
    tree.kill().await;
    drain.abort();
    path
}
