//! A file as it was read, and what is to take its place.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    ConfigError, EditError, create_private_folder,
    source::{self, Source},
};

/// `None` is a file that does not exist.
#[derive(Clone, Default)]
pub(crate) struct Change {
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
    pub fn commit(&self) -> Result<(), EditError> {
        if !self.is_needed() {
            return Ok(());
        }
        if read(&self.path)? != self.before {
            return Err(EditError::Changed(self.path.clone()));
        }
        match &self.after {
            Some(content) => write(&self.path, content),
            None => fs::remove_file(&self.path).map_err(unwritable(&self.path)),
        }
    }

    /// Commits it, and keeps the old file beside it as `.bak`.
    pub fn commit_with_backup(&self) -> Result<(), EditError> {
        let backup = self.path.with_added_extension("bak");
        self.before.iter().try_for_each(|old| write(&backup, old))?;
        self.commit()
    }
}

/// A new file is private, and so are the folders made for it.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), EditError> {
    let made = create_private_folder(path.parent().unwrap_or(path));
    made.and_then(|()| replace(path, content)).map_err(unwritable(path))
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, ConfigError> {
    match source::bytes(path, File::open(path)) {
        Err(ConfigError::Missing(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// Writes a file whole or not at all. It keeps its permissions, and a link to it stays a
/// link. A new file is private.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(content)?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    // So that after a power cut, no later write is there without this one.
    let _ = path.parent().map(|folder| fs::File::open(folder).and_then(|folder| folder.sync_all()));
    Ok(())
}

pub(crate) fn unwritable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> EditError {
    |cause| EditError::Unwritable { path: path.into(), cause }
}
