//! Changing our TOML, with its comments and layout kept.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::{Client, ConfigError, Environment, source::Source};

const BOM: &str = "\u{feff}";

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
            push(list, text);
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
        let saved = fs::read(path).and_then(|old| {
            replace(&backup, &old)?;
            let mark = if old.starts_with(BOM.as_bytes()) { BOM } else { "" };
            replace(path, format!("{mark}{}", self.text()).as_bytes())
        });
        saved.map_err(|cause| EditError::Unwritable { path: path.clone(), cause })
    }
}

/// In a list of several lines, `text` gets its own, and a comment stays with the item before.
fn push(list: &mut Array, text: &str) {
    let raw = |text: Option<&RawString>| text.and_then(RawString::as_str).unwrap_or("").to_owned();
    let last = list.iter_mut().last().map(Value::decor_mut);
    let (before, after) =
        last.as_ref().map(|last| (raw(last.prefix()), raw(last.suffix()))).unwrap_or_default();
    last.into_iter().for_each(|last| last.set_suffix(""));
    let end = after + &raw(Some(list.trailing()));
    match end.rsplit_once('\n') {
        Some((comments, closing)) => {
            let indent = before.rsplit_once('\n').map_or("  ", |(_, indent)| indent);
            list.push_formatted(Value::from(text).decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing(format!("\n{closing}"));
        }
        None => {
            list.push(text);
            list.set_trailing(end);
        }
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
