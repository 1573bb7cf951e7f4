//! A file as it was read, and what is to take its place.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{ImportError, unwritable};
use crate::{
    ConfigError,
    edit::replace,
    source::{self, Source},
};

/// `None` is a file that does not exist.
#[derive(Clone)]
pub(super) struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

impl Change {
    /// Reads the file, and so far changes nothing.
    pub fn open(path: &Path) -> Result<Self, ConfigError> {
        let before = read(path)?;
        Ok(Self { path: path.to_owned(), after: before.clone(), before })
    }

    /// The text as it was read.
    pub fn source(&self) -> Result<Source, ConfigError> {
        Source::read(self.path.clone(), Ok(self.before.as_deref().unwrap_or_default()))
    }

    /// Keeps the file's encoding and byte-order mark.
    pub fn set_text(&mut self, text: &str) {
        let marked = format!("\u{feff}{text}");
        self.after = Some(match self.before.as_deref().unwrap_or_default() {
            [0xef, 0xbb, 0xbf, ..] => marked.into(),
            [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        });
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// Writes it in one step, unless someone else wrote first: a running client may.
    pub fn commit(&self) -> Result<(), ImportError> {
        if !self.is_needed() {
            return Ok(());
        }
        if read(&self.path)? != self.before {
            return Err(ImportError::Changed(self.path.clone()));
        }
        match &self.after {
            Some(content) => write(&self.path, content),
            None => fs::remove_file(&self.path).map_err(unwritable(&self.path)),
        }
    }
}

/// A new file is private, and so are the folders made for it.
pub(super) fn write(path: &Path, content: &[u8]) -> Result<(), ImportError> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    let made = folders.recursive(true).create(path.parent().unwrap_or(path));
    made.and_then(|()| replace(path, content)).map_err(unwritable(path))
}

pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, ConfigError> {
    match source::bytes(path, File::open(path)) {
        Err(ConfigError::Missing(_)) => Ok(None),
        other => other.map(Some),
    }
}
