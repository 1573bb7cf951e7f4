//! Telling a server's descendants from all other processes, wherever they have gone.
//!
//! Linux keeps a limit on file locks for each process, and has not enforced it since 2.4. It
//! is inherited through `setsid`, a double fork and an emptied environment, and `/proc` shows
//! it. So a random limit marks a whole tree.

/// Runs `spawn`, whose children get a new mark. It is absent where the system allows none.
#[cfg(target_os = "linux")]
pub(super) fn marking<T>(spawn: impl FnOnce(Option<u64>) -> T) -> T {
    use std::sync::{Mutex, PoisonError};

    use rustix::process::{Resource::Locks, Rlimit, getrlimit, setrlimit};

    // The limit is this process's own until the child has inherited it.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let (usual, mark) = (getrlimit(Locks), fastrand::u64(1 << 40..1 << 62));
    let is_set = setrlimit(Locks, Rlimit { current: Some(mark), ..usual }).is_ok();
    let spawned = spawn(is_set.then_some(mark));
    let _ = setrlimit(Locks, usual);
    spawned
}

#[cfg(not(target_os = "linux"))]
pub(super) fn marking<T>(spawn: impl FnOnce(Option<u64>) -> T) -> T {
    spawn(None)
}
