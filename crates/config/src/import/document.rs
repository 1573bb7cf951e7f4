//! Setting and removing values in JSON or TOML, with the comments and layout kept.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::toml_layout::{keep_comments_above, keep_opening_on_top, prefix, toml_item};
use crate::{
    Mistake,
    edit::table as toml_table,
    source::Source,
    tree::{JSON, Tree},
};

pub(super) struct Document {
    syntax: Syntax,
    /// What it says now.
    value: Value,
    has_crlf: bool,
}

enum Syntax {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    pub fn parse(source: &Source) -> Result<Self, Mistake> {
        let value = Tree::parse(source)?.root(source).to_json();
        let syntax = match source.is_json() {
            true => CstRootNode::parse(&source.text, &JSON).ok().map(Syntax::Json),
            false => source.text.parse().ok().map(Syntax::Toml),
        };
        let syntax =
            syntax.ok_or_else(|| source.mistake(0, "it cannot be edited", "change it by hand"))?;
        Ok(Self { syntax, value, has_crlf: source.text.contains("\r\n") })
    }

    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, key| value.get(key.as_ref()))
    }

    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        let table = self.get(path).and_then(Value::as_object);
        table.into_iter().flat_map(|table| table.keys().cloned()).collect()
    }

    /// A list of texts, or one text by itself.
    pub fn list(&self, path: &[&str]) -> Option<Vec<String>> {
        let value = self.get(path)?;
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    pub fn set(&mut self, path: &[impl AsRef<str>], value: &Value) {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let Some((key, parents)) = path.split_last() else { return };
        if self.get(&path) == Some(value) {
            return;
        }
        match &mut self.syntax {
            Syntax::Json(root) => {
                let object = json_object(root, parents);
                match properties(&object, key).pop() {
                    Some(property) => property.set_value(json(value)),
                    None => drop(object.append(key, json(value))),
                }
            }
            Syntax::Toml(document) => {
                let is_first = parents.is_empty() && document.get_values().is_empty();
                if let Some(table) = toml_table(document, parents) {
                    table.insert(key, toml_item(value));
                }
                if is_first {
                    keep_opening_on_top(document, key);
                }
            }
        }
        *self.slot(&path) = value.clone();
    }

    pub fn remove(&mut self, path: &[impl AsRef<str>]) {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let (Some((key, parents)), Some(_)) = (path.split_last(), self.get(&path)) else { return };
        match &mut self.syntax {
            Syntax::Json(root) => {
                let twins = properties(&json_object(root, parents), key);
                twins.into_iter().for_each(CstObjectProp::remove);
            }
            Syntax::Toml(document) => {
                let removed = toml_table(document, parents).and_then(|table| table.remove(key));
                if let Some(Item::Table(table)) = removed {
                    keep_comments_above(&table, document);
                }
            }
        }
        self.slot(parents).as_object_mut().map(|table| table.shift_remove(*key));
    }

    /// Adds `text` to a list, unless it is there.
    pub fn push(&mut self, path: &[&str], text: &str) {
        let mut list = self.list(path).unwrap_or_default();
        if !list.iter().any(|known| known == text) {
            list.push(text.to_owned());
            self.set_list(path, list);
        }
    }

    /// Takes `text` out of a list.
    pub fn pull(&mut self, path: &[&str], text: &str) {
        if let Some(list) = self.list(path).filter(|list| list.iter().any(|known| known == text)) {
            self.set_list(path, list.into_iter().filter(|known| known != text).collect());
        }
    }

    /// Item by item, so that the comments between them stay.
    fn set_list(&mut self, path: &[&str], list: Vec<String>) {
        let (Some((key, parents)), Some(Value::Array(old))) = (path.split_last(), self.get(path))
        else {
            return self.set(path, &list.into());
        };
        let is_kept = |item: &Value| list.iter().any(|text| item == text);
        let gone: Vec<usize> = (0..old.len()).rev().filter(|at| !is_kept(&old[*at])).collect();
        let new: Vec<&String> = list.iter().filter(|text| old.iter().all(|o| o != *text)).collect();
        match &mut self.syntax {
            Syntax::Json(root) => {
                let property = properties(&json_object(root, parents), key).pop();
                let Some(array) = property.and_then(|list| list.array_value()) else { return };
                let items = array.elements();
                gone.iter().filter_map(|at| items.get(*at).cloned()).for_each(CstNode::remove);
                new.iter().for_each(|text| drop(array.append(text.as_str().into())));
            }
            Syntax::Toml(document) => {
                let item = toml_table(document, parents).and_then(|table| table.get_mut(key));
                let Some(array) = item.and_then(Item::as_array_mut) else { return };
                gone.iter().for_each(|at| drop(array.remove(*at)));
                array.extend(new);
                if array.get(0).is_some_and(|first| prefix(first.decor()) == " ") {
                    array.iter_mut().take(1).for_each(|first| first.decor_mut().set_prefix(""));
                }
            }
        }
        *self.slot(path) = list.into();
    }

    fn slot(&mut self, path: &[&str]) -> &mut Value {
        path.iter().fold(&mut self.value, |value, key| {
            if !value.is_object() {
                *value = Value::Object(Default::default());
            }
            &mut value[*key]
        })
    }

    pub fn text(&self) -> String {
        match &self.syntax {
            Syntax::Json(root) => root.to_string(),
            Syntax::Toml(document) if self.has_crlf => {
                document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Syntax::Toml(document) => document.to_string(),
        }
    }
}

/// JSON may hold a key twice. The last one counts.
fn properties(object: &CstObject, key: &str) -> Vec<CstObjectProp> {
    let all = object.properties().into_iter();
    all.filter(|property| property.decoded_name().is_some_and(|name| name == key)).collect()
}

fn json_object(root: &CstRootNode, path: &[&str]) -> CstObject {
    path.iter().fold(root.object_value_or_set(), |object, key| {
        match properties(&object, key).pop() {
            Some(property) => property.object_value_or_set(),
            None => object.object_value_or_set(key),
        }
    })
}

fn json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), json(value))).collect(),
        ),
    }
}
