//! Index folders that never change once they have their name, so they need no lock.

use std::{
    ffi::OsStr,
    fs, io,
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::Vectors;

/// Change it with anything that alters an index or its vectors, other than the data files.
const FORMAT: &str = "v4";
/// Each config has its own index, and so has each state that a cold start passes through. Beside
/// an index, each build and each policy has its own files.
const KEPT: usize = 16;
/// A younger one may be another process's draft.
const GRACE: Duration = Duration::from_secs(60);
const USED_MARK: &str = "used";

/// Where the index and vectors of one set of documents are kept.
pub struct Folder(pub(crate) PathBuf);

impl Folder {
    /// `digest` must cover all that the caller puts into the documents.
    pub fn new(root: &Path, digest: &str) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("DATA_DIGEST").as_bytes());
        let digest = hasher.update(digest.as_bytes()).finalize().to_hex();
        Self(root.join(format!("{FORMAT}-{}", &digest[..32])))
    }

    /// Builds the folder beside its place, then gives it its name in one step.
    pub(crate) fn publish<E: From<io::Error>>(
        &self,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let root = self.0.parent().unwrap_or(&self.0);
        fs::create_dir_all(root)?;
        let draft = tempfile::tempdir_in(root)?;
        build(draft.path())?;
        match fs::rename(draft.path(), &self.0) {
            Err(error) if !self.0.exists() => return Err(error.into()),
            // Another process may have won the race, with the same content.
            _ => {}
        }
        prune(root, None);
        Ok(())
    }

    pub(crate) fn mark_used(&self) {
        // Without the mark the folder is merely pruned sooner.
        let _ = fs::write(self.0.join(USED_MARK), "");
    }

    /// The vectors that were saved for `model`, if they are whole.
    pub fn vectors(&self, model: &str) -> Option<Vectors> {
        Vectors::from_bytes(fs::read(self.file(&vectors_name(model))).ok()?)
    }

    pub fn save_vectors(&self, model: &str, vectors: &Vectors) -> io::Result<()> {
        self.save(&vectors_name(model), vectors.as_bytes()).map(drop)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Puts a file beside the index, whole or not at all.
    pub fn save(&self, name: &str, bytes: &[u8]) -> io::Result<fs::File> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(bytes)?;
        let saved = draft.persist(self.file(name))?;
        prune(&self.0, Path::new(name).extension());
        Ok(saved)
    }
}

fn vectors_name(model: &str) -> String {
    format!("{}.vectors", &blake3::hash(model.as_bytes()).to_hex()[..16])
}

/// Removes the least recently used of what has this ending. A process that has one open keeps
/// its copy.
fn prune(parent: &Path, ending: Option<&OsStr>) {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension() == ending)
        .filter_map(|path| Some((modified(&path.join(USED_MARK)).or(modified(&path))?, path)))
        .collect();
    paths.sort();
    for (used, path) in paths.iter().rev().skip(KEPT) {
        if *used + GRACE < SystemTime::now() {
            let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
    }
}
