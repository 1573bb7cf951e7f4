//! The limit on open files. Each client's connection takes one, and the usual soft limit is 1,024
//! or less. Servers keep that limit, since `select` fails past it.

use std::sync::OnceLock;

use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};

/// Enough for every connection and call. macOS may allow only the second.
const WANTED: [u64; 2] = [65_535, 10_239];

/// Before and after.
static RAISED: OnceLock<(Rlimit, Rlimit)> = OnceLock::new();

pub fn raise_open_files() {
    let usual = getrlimit(Nofile);
    // One short of the hard limit, to tell it from a limit that a server has raised for itself.
    let most = usual.maximum.unwrap_or(u64::MAX).saturating_sub(1);
    let raised = (WANTED.into_iter().map(|wanted| wanted.min(most)))
        .filter(|wanted| usual.current.is_some_and(|current| current < *wanted))
        .map(|wanted| Rlimit { current: Some(wanted), ..usual })
        .find(|raised| setrlimit(Nofile, *raised).is_ok());
    let _ = raised.map(|raised| RAISED.set((usual, raised)));
}

/// Gives a child that has just started the usual limit. To do so before it starts takes unsafe code.
#[cfg(target_os = "linux")]
pub(super) fn restore(child: &tokio::process::Child) {
    use rustix::process::{Pid, prlimit};

    if let Some((usual, raised)) = RAISED.get()
        && let Some(child) = child.id().and_then(|id| Pid::from_raw(id as i32))
        && let Ok(its_own) = prlimit(Some(child), Nofile, *usual)
        && its_own != *raised
    {
        let _ = prlimit(Some(child), Nofile, its_own);
    }
}
