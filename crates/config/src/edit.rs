//! Changing our TOML, with its comments and layout kept.

use std::{
    io,
    path::{Path, PathBuf},
};

use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::{Client, ConfigError, Environment, change::Change};

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Unreadable(#[from] ConfigError),
    #[error("{} is a client's file, which has no place for this\n  help: move to a config.toml", .0.display())]
    NotOurs(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} was changed meanwhile, and is left as it is\n  help: run the command again", .0.display())]
    Changed(PathBuf),
}

pub struct Editor {
    file: Change,
    has_crlf: bool,
    pub(crate) document: DocumentMut,
}

impl Editor {
    pub fn open(path: &Path) -> Result<Self, EditError> {
        let file = Change::open(path)?;
        if file.before.is_none() {
            return Err(ConfigError::Missing(file.path).into());
        }
        let source = file.source()?;
        if Client::of(&source, &Environment::default()).is_some() {
            return Err(EditError::NotOurs(source.path));
        }
        let document = source.text.parse().map_err(|error: toml_edit::TomlError| {
            let at = error.span().map_or(0, |span| span.start);
            ConfigError::from(source.mistake(at, error.message(), "correct it first"))
        })?;
        Ok(Self { file, has_crlf: source.text.contains("\r\n"), document })
    }

    /// An empty document, for showing what an edit would add.
    pub fn blank() -> Self {
        Self { file: Change::default(), has_crlf: false, document: DocumentMut::new() }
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
        if self.has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }

    pub fn save(mut self) -> Result<(), EditError> {
        self.file.set_text(&self.text());
        self.file.commit_with_backup()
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
