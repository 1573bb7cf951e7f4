//! Whether anything outlives its parent, whatever it is called. Only Linux can tell.

use rustix::{
    io::Errno,
    process::{WaitOptions, getpid, set_child_subreaper, wait},
};

/// From now on, descendants that lose their parent become children of this process.
pub fn adopt_orphans() {
    set_child_subreaper(Some(getpid())).unwrap();
}

/// Whether any child still runs. It reaps the others, so nothing else may be waiting for one.
pub fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            outcome => return outcome.err() != Some(Errno::CHILD),
        }
    }
}
