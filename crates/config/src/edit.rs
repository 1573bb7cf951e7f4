//! Changing our TOML, with its comments and layout kept.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use crate::{Client, ConfigError, Environment, source::Source};

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Unreadable(#[from] ConfigError),
    #[error("{} is a client's file, which has no place for this\n  help: move to a config.toml", .0.display())]
    NotOurs(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

pub struct Editor {
    source: Source,
    document: DocumentMut,
}

impl Editor {
    pub fn open(path: &Path) -> Result<Self, EditError> {
        let source = Source::open(path)?;
        if Client::of(&source, &Environment::default()).is_some() {
            return Err(EditError::NotOurs(source.path));
        }
        let document = source.text.parse().map_err(|error: toml_edit::TomlError| {
            let at = error.span().map_or(0, |span| span.start);
            ConfigError::from(source.mistake(at, error.message(), "correct it first"))
        })?;
        Ok(Self { source, document })
    }

    /// An empty document, for showing what an edit would add.
    pub fn blank() -> Self {
        Self {
            source: Source { path: PathBuf::new(), text: String::new() },
            document: DocumentMut::new(),
        }
    }

    /// Adds `text` to the list under `key` in the table at `path`, unless it is there.
    pub fn add_to_list(&mut self, path: &[&str], key: &str, text: &str) {
        let Some(table) = table(&mut self.document, path) else { return };
        let item = table.entry(key).or_insert(Array::new().into());
        if let Some(Value::String(single)) = item.as_value() {
            let mut list = Array::from_iter([single.value()]);
            *list.decor_mut() = single.decor().clone();
            *item = list.into();
        }
        if let Some(list) =
            item.as_array_mut().filter(|list| list.iter().all(|known| known.as_str() != Some(text)))
        {
            list.push(text);
        }
    }

    pub fn text(&self) -> String {
        let text = self.document.to_string();
        if self.source.text.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        }
    }

    /// Replaces the file in one step, and keeps the old one beside it as `.bak`.
    pub fn save(&self) -> Result<(), EditError> {
        let path = &self.source.path;
        let backup = path.with_added_extension("bak");
        let saved = fs::read(path).and_then(|old| replace(&backup, &old));
        saved
            .and_then(|()| replace(path, self.text().as_bytes()))
            .map_err(|cause| EditError::Unwritable { path: path.clone(), cause })
    }
}

/// The table at `path`, which is made if it is missing.
pub(crate) fn table<'a>(
    document: &'a mut DocumentMut,
    path: &[&str],
) -> Option<&'a mut dyn TableLike> {
    path.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| {
        if !table.contains_key(key) {
            let mut new = Table::new();
            new.set_implicit(true);
            table.insert(key, Item::Table(new));
        }
        table.get_mut(key)?.as_table_like_mut()
    })
}

/// Writes a file whole or not at all. It keeps its permissions, and a link to it stays a
/// link. A new file is private.
pub(crate) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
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
