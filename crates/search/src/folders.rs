//! Index folders that never change once they have their name, so they need no lock.

use std::{
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

/// Each config has its own index, and so has each state that a cold start passes through.
const KEPT: usize = 16;
/// A younger folder may be another process's draft.
const GRACE: Duration = Duration::from_secs(60);
const USED_MARK: &str = "used";

/// Builds `folder` beside its place, then gives it its name in one step.
pub(crate) fn publish<E: From<io::Error>>(
    folder: &Path,
    build: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    let root = folder.parent().unwrap_or(folder);
    fs::create_dir_all(root)?;
    // The caller could not open it, so what is there is damaged.
    let _ = fs::remove_dir_all(folder);
    let draft = tempfile::tempdir_in(root)?;
    build(draft.path())?;
    match fs::rename(draft.path(), folder) {
        Err(error) if !folder.exists() => return Err(error.into()),
        // Another process may have won the race, with the same content.
        _ => {}
    }
    prune(root);
    Ok(())
}

pub(crate) fn mark_used(folder: &Path) {
    // Without the mark the folder is merely pruned sooner.
    let _ = fs::write(folder.join(USED_MARK), "");
}

/// Removes the least recently used folders. A process that has one mapped keeps its copy.
fn prune(root: &Path) {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .map(|entry| entry.path())
        .filter_map(|path| Some((modified(&path.join(USED_MARK)).or(modified(&path))?, path)))
        .collect();
    folders.sort();
    for (used, path) in folders.iter().rev().skip(KEPT) {
        if *used + GRACE < SystemTime::now() {
            let _ = fs::remove_dir_all(path);
        }
    }
}
