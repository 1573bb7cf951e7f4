use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::{ConfigError, Mistake};

/// Claude Code keeps history beside its servers, so its file can reach many megabytes.
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// All of `file`, which is at `path`, within the limit.
pub(crate) fn bytes(path: &Path, file: io::Result<impl Read>) -> Result<Vec<u8>, ConfigError> {
    let (path, mut bytes) = (path.to_owned(), Vec::new());
    match file.and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > MAX_BYTES => Err(ConfigError::TooLarge(path)),
        Ok(_) => Ok(bytes),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(ConfigError::Missing(path)),
        Err(cause) => Err(ConfigError::Unreadable { path, cause }),
    }
}

/// The text of a file that a person wrote.
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, ConfigError> {
        Self::read(path.to_owned(), File::open(path))
    }

    pub fn read(path: PathBuf, file: io::Result<impl Read>) -> Result<Self, ConfigError> {
        let bytes = bytes(&path, file)?;
        let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self { path, text: text.into_owned() };
        match source.text.find(|c| c == '\0' || (damaged && c == char::REPLACEMENT_CHARACTER)) {
            Some(at) => {
                Err(source.mistake(at, "this is not UTF-8 text", "save it as UTF-8").into())
            }
            None => Ok(source),
        }
    }

    /// No TOML document can open with a brace or a slash, whatever the file is called.
    pub fn is_json(&self) -> bool {
        self.text.trim_start().starts_with(['{', '/'])
            || self.path.extension().is_some_and(|ending| ending == "json" || ending == "jsonc")
    }

    pub fn mistake(&self, at: usize, cause: impl Into<String>, help: impl Into<String>) -> Mistake {
        let before = self.text.as_bytes().iter().take(at);
        Mistake {
            path: self.path.clone(),
            line: 1 + before.filter(|byte| **byte == b'\n').count(),
            cause: cause.into(),
            help: help.into(),
        }
    }
}
