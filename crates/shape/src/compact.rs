//! JSON in fewer tokens. It stays JSON but for arrays of objects, which may open with what
//! their items share and go on as a table:
//!
//! ```text
//! {"orders":[each has {"currency":"USD"} columns id,buyer.name,note
//! 1,"Ada","urgent"
//! 2,"Bo",
//! ]}
//! ```

use crate::{
    count_tokens, fits,
    json::{collection, minify},
    tree::Node,
};

/// Tells a model how to read what [`compact`] writes.
pub const COMPACT_LEGEND: &str = "Empty fields are omitted; in an array, `each has` gives \
    fields common to all items, and each row after `columns` is one item.";

/// In a longer row, a reader loses count of which cell belongs to which column.
const MOST_COLUMNS: usize = 16;
/// Bytes that `each has` or `columns` must save to be worth its words.
const LEAST_SAVING: usize = 24;

/// `json` with every value that is not empty, in no more bytes or tokens than minified JSON.
/// `None` unless it is an object or an array.
pub fn compact(json: &str) -> Option<String> {
    let minified = minify(collection(json)?)?;
    let mut text = String::new();
    write(&Node::read(&mut minified.as_str(), 0)?, &mut text);
    let is_smaller = text.len() < minified.len() && fits(&text, count_tokens(&minified));
    Some(if is_smaller { text } else { minified })
}

fn write(node: &Node, out: &mut String) {
    match node {
        Node::Verbatim(text) => out.push_str(text),
        Node::Array(items) => array(items, out),
        Node::Object(members) => {
            out.push('{');
            separated(members, out, |(key, value), out| {
                out.extend([*key, ":"]);
                write(value, out);
            });
            out.push('}');
        }
    }
}

fn array(items: &[Node], out: &mut String) {
    out.push('[');
    let rest = state_shared(items, out);
    let items = rest.as_deref().unwrap_or(items);
    match [true, false].into_iter().find_map(|flatten| table(items, flatten)) {
        Some(columns) => {
            out.push_str(if rest.is_some() { " columns " } else { "columns " });
            separated(&columns, out, |column, out| out.push_str(&column.name));
            out.push('\n');
            for row in 0..items.len() {
                separated(&columns, out, |column, out| {
                    column.cells[row].into_iter().for_each(|cell| write(cell, out));
                });
                out.push('\n');
            }
        }
        None => {
            out.extend(rest.is_some().then_some('\n'));
            separated(items, out, write);
        }
    }
    out.push(']');
}

/// Writes what all `items` have, if that pays, and returns them without it.
fn state_shared<'a>(items: &[Node<'a>], out: &mut String) -> Option<Vec<Node<'a>>> {
    let [first @ Node::Object(_), others @ ..] = items else { return None };
    (!others.is_empty()).then_some(())?;
    let shared = others.iter().try_fold(first.clone(), Node::shared_with)?;
    let mut text = String::new();
    write(&shared, &mut text);
    ((text.len() - "{}".len()) * others.len() >= LEAST_SAVING).then_some(())?;
    out.extend(["each has ", &text]);
    let mut rest = items.to_vec();
    rest.iter_mut().for_each(|item| _ = item.remove(&shared));
    Some(rest)
}

struct Column<'n, 'a> {
    name: String,
    cells: Vec<Option<&'n Node<'a>>>,
}

/// The columns of `items`, if they make a table that is narrow, half full and worth its heading.
fn table<'n, 'a>(items: &'n [Node<'a>], flatten: bool) -> Option<Vec<Column<'n, 'a>>> {
    (items.len() > 1).then_some(())?;
    let columns = columns(&items.iter().map(Some).collect::<Vec<_>>(), flatten)?;
    let filled = |column: &Column| column.cells.iter().flatten().count();
    let own_key =
        |column: &Column| column.name.rsplit('.').next().map_or(0, str::len) + "\"\":".len();
    let keys: usize = columns.iter().map(|column| filled(column) * own_key(column)).sum();
    let heading: usize = columns.iter().map(|column| column.name.len() + 1).sum();
    let is_dense = columns.iter().map(filled).sum::<usize>() * 2 >= columns.len() * items.len();
    // A row with nothing in it would be a blank line, were there only one column.
    let is_visible = columns.len() > 1 || columns.iter().all(|only| filled(only) == items.len());
    (is_dense && is_visible && keys >= heading + LEAST_SAVING).then_some(columns)
}

/// `None` unless the rows are objects with few keys between them. With `flatten`, a column of
/// objects becomes a column for each of their keys.
fn columns<'n, 'a>(rows: &[Option<&'n Node<'a>>], flatten: bool) -> Option<Vec<Column<'n, 'a>>> {
    let mut keyed: Vec<(&str, Vec<_>)> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let Some(row) = row else { continue };
        for (key, value) in row.members()? {
            let at = keyed.iter().position(|(known, _)| known == key).unwrap_or(keyed.len());
            if at == keyed.len() {
                (at < MOST_COLUMNS).then_some(())?;
                keyed.push((key, vec![None; rows.len()]));
            }
            keyed[at].1[index] = Some(value);
        }
    }
    let mut all = Vec::new();
    for (key, cells) in keyed {
        let name = bare(key);
        if flatten && cells.iter().flatten().all(|cell| cell.members().is_some()) {
            let nested =
                |inner: Column<'n, 'a>| Column { name: format!("{name}.{}", inner.name), ..inner };
            all.extend(columns(&cells, flatten)?.into_iter().map(nested));
        } else {
            all.push(Column { name: name.to_owned(), cells });
        }
        (all.len() <= MOST_COLUMNS).then_some(())?;
    }
    Some(all)
}

/// A key without its quotes, where it needs none.
fn bare(key: &str) -> &str {
    let name = &key[1..key.len() - 1];
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name } else { key }
}

fn separated<T>(items: &[T], out: &mut String, mut write: impl FnMut(&T, &mut String)) {
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(','));
        write(item, out);
    }
}
