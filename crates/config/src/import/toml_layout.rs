//! Where values and comments go in a TOML file that we edit.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

/// A table gets a heading, and what is within it does not.
pub(super) fn toml_item(value: &Value) -> Item {
    match toml(value) {
        toml_edit::Value::InlineTable(table) => Item::Table(table.into_table()),
        other => Item::Value(other),
    }
}

fn toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => false.into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.to_string().parse().unwrap_or(number.to_string().into()),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(toml).collect(),
        Value::Object(members) => {
            InlineTable::from_iter(members.iter().map(|(key, value)| (key, toml(value)))).into()
        }
    }
}

pub(super) fn prefix(decor: &toml_edit::Decor) -> &str {
    decor.prefix().and_then(|text| text.as_str()).unwrap_or_default()
}

/// Where each heading stands among those of the file.
fn positions(table: &Table) -> Vec<isize> {
    let within = table.iter().filter_map(|(_, item)| item.as_table()).flat_map(positions);
    within.chain(table.position().filter(|_| !table.is_implicit())).collect()
}

fn table_at(table: &mut Table, position: isize) -> Option<&mut Table> {
    let mut within = table.iter_mut().filter_map(|(_, item)| item.as_table_mut());
    within.find_map(|table| match table.position() == Some(position) {
        true => Some(table),
        false => table_at(table, position),
    })
}

/// The first table whose heading comes after `position`.
fn table_after(document: &mut DocumentMut, position: Option<isize>) -> Option<&mut Table> {
    let all = positions(document).into_iter();
    let next = all.filter(|at| Some(*at) > position.max(document.position())).min()?;
    table_at(document, next)
}

/// The comments over a heading may well be about the file, or the table before.
pub(super) fn keep_comments_above(removed: &Table, document: &mut DocumentMut) {
    let comments = prefix(removed.decor());
    if !comments.contains('#') {
        return;
    }
    let before = |rest: &str| format!("{}\n{rest}", comments.trim_end());
    match table_after(document, removed.position()) {
        Some(next) => {
            let text = before(prefix(next.decor()));
            next.decor_mut().set_prefix(text);
        }
        None => {
            let text = before(document.trailing().as_str().unwrap_or_default());
            document.set_trailing(text);
        }
    }
}

/// The first top-level `key` would otherwise go above the file's opening, and a `#:schema`
/// line works only there.
pub(super) fn keep_opening_on_top(document: &mut DocumentMut, key: &str) {
    let Some(first) = table_after(document, None) else { return };
    let comments = prefix(first.decor()).to_owned();
    let lines: Vec<&str> = comments.split_inclusive('\n').collect();
    let ends_opening = |line: &&str| line.trim().is_empty() || line.starts_with("#:");
    let (opening, rest) =
        lines.split_at(lines.iter().rposition(ends_opening).map_or(0, |at| at + 1));
    first.decor_mut().set_prefix(format!("\n{}", rest.concat()));
    if let Some(mut key) = document.key_mut(key) {
        key.leaf_decor_mut().set_prefix(opening.concat());
    }
}
