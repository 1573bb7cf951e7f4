//! What each `--apply` did, for `--undo`: a private folder with each file before and after.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    ImportError,
    change::{self, Change},
    document::Document,
};
use crate::Paths;

const VERSION: u32 = 1;
const FILE: &str = "record.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub config: PathBuf,
    pub files: Vec<Edited>,
    pub profiles: Vec<Origin>,
    #[serde(skip)]
    pub folder: PathBuf,
}

/// A file that was changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Edited {
    pub path: PathBuf,
    /// The name of its copies, in the folders `before` and `after`.
    pub copy: String,
    /// The keys that lead to each server that was taken out.
    pub removed: Vec<Vec<String>>,
    /// Likewise for each entry of ours.
    pub entries: Vec<Vec<String>>,
}

/// Where a profile came from.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    pub profile: String,
    pub path: PathBuf,
    pub table: Vec<String>,
    /// The client's name for each server, and our key.
    pub servers: Vec<(String, String)>,
}

impl Record {
    pub fn new(paths: &Paths, config: &Path) -> Self {
        let number = folders(paths).last().map_or(1, |(last, _)| last + 1);
        let folder = paths.state_dir.join("imports").join(number.to_string());
        Self { version: VERSION, config: config.into(), files: vec![], profiles: vec![], folder }
    }

    /// Those of the imports into `config`, oldest first.
    pub fn all(paths: &Paths, config: &Path) -> Result<Vec<Self>, ImportError> {
        let mut records = Vec::new();
        for (_, folder) in folders(paths) {
            let path = folder.join(FILE);
            // Without it, that import changed nothing, or has been undone.
            let Some(bytes) = change::read(&path)? else { continue };
            match serde_json::from_slice::<Self>(&bytes) {
                Ok(record @ Self { version: VERSION, .. }) => {
                    records.push(Self { folder, ..record })
                }
                _ => return Err(ImportError::BadRecord(path)),
            }
        }
        records.retain(|record| crate::client::same_file(&record.config, config));
        Ok(records)
    }

    /// Backs up the file of `change`.
    pub fn keep(&mut self, change: &Change, mut edited: Edited) -> Result<(), ImportError> {
        let name = change.path.file_name().unwrap_or_default().to_string_lossy();
        edited.copy = format!("{}-{name}", self.files.len() + 1);
        for (side, content) in [("before", &change.before), ("after", &change.after)] {
            let path = self.folder.join(side).join(&edited.copy);
            content.iter().try_for_each(|content| change::write(&path, content))?;
        }
        self.files.push(edited);
        Ok(())
    }

    /// The change that would take `edited` back, if nobody has touched it since.
    pub fn reverse(&self, edited: &Edited) -> Result<Change, ImportError> {
        let copy = |side| change::read(&self.folder.join(side).join(&edited.copy));
        let (before, after) = (copy("after")?, copy("before")?);
        // Only our config can have been missing. A client's file is never deleted.
        if before.is_none() || after.is_none() && edited.path != self.config {
            return Err(ImportError::BadRecord(self.folder.join(FILE)));
        }
        Ok(Change { path: edited.path.clone(), before, after })
    }

    /// The keys that this import added, if it was stopped before it reached some client's file.
    pub fn unfinished(&self) -> Result<Vec<String>, ImportError> {
        let (mut added, mut was_stopped) = (Vec::new(), false);
        for edited in &self.files {
            let reverse = self.reverse(edited)?;
            if edited.path == self.config {
                let keys = |before| -> Result<_, ImportError> {
                    let source = Change { before, ..reverse.clone() }.source()?;
                    Ok(Document::parse(&source)?.keys(&["servers"]))
                };
                let earlier = keys(reverse.after.clone())?;
                added = keys(reverse.before.clone())?;
                added.retain(|key| !earlier.contains(key));
            } else {
                was_stopped |= change::read(&edited.path).is_ok_and(|now| now == reverse.after);
            }
        }
        Ok(if was_stopped { added } else { Vec::new() })
    }

    pub fn save(&self) -> Result<(), ImportError> {
        let path = self.folder.join(FILE);
        let bytes =
            serde_json::to_vec_pretty(self).map_err(|e| super::unwritable(&path)(e.into()))?;
        Ok(change::write(&path, &bytes)?)
    }

    /// The copies go too, unless they hold something that is now nowhere else.
    pub fn discard(&self, with_copies: bool) -> Result<(), ImportError> {
        let mut removed = std::fs::remove_file(self.folder.join(FILE));
        if with_copies {
            removed = removed.and_then(|()| std::fs::remove_dir_all(&self.folder));
        }
        Ok(removed.map_err(super::unwritable(&self.folder))?)
    }
}

impl Edited {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), copy: String::new(), removed: vec![], entries: vec![] }
    }
}

fn folders(paths: &Paths) -> Vec<(u64, PathBuf)> {
    let entries = paths.state_dir.join("imports").read_dir().into_iter().flatten().flatten();
    let numbered = |entry: std::fs::DirEntry| {
        Some((entry.file_name().to_str()?.parse::<u32>().ok()?.into(), entry.path()))
    };
    let mut folders: Vec<_> = entries.filter_map(numbered).collect();
    folders.sort();
    folders
}
