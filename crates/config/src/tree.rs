//! One tree for TOML and JSON, in which every value knows where it stands.

use std::time::Duration;

use jsonc_parser::{ParseOptions, ast, common::Ranged};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{Mistake, error::nearest, source::Source};

pub(crate) struct Tree {
    /// The byte offset of the value's key, or of the value where it has none.
    at: usize,
    value: Value,
}

enum Value {
    Null,
    Bool(bool),
    /// As written, so that passing one on as text changes no digit.
    Number(String),
    Text(String),
    List(Vec<Tree>),
    Table(Vec<(String, Tree)>),
}

/// The other leniencies would guess, and read "C:\dir" as "C:dir".
pub(crate) const JSON: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Tree {
    pub fn parse(source: &Source) -> Result<Self, Mistake> {
        if source.is_json() { Self::from_json(source) } else { Self::from_toml(source) }
    }

    pub fn from_toml(source: &Source) -> Result<Self, Mistake> {
        let table = DeTable::parse(&source.text).map_err(|error| {
            let cause = error.message();
            let help = if cause.contains("escape") || cause.contains("unicode") {
                "put a path with backslashes in single quotes"
            } else if cause.contains("duplicate") {
                "keep one of the two, or rename it"
            } else {
                "write each setting as key = \"value\", under a heading such as [servers.NAME]"
            };
            source.mistake(error.span().map_or(0, |span| span.start), cause, help)
        })?;
        Ok(Self::toml(0, &DeValue::Table(table.into_inner())))
    }

    fn toml(at: usize, value: &DeValue) -> Self {
        let item = |item: &Spanned<DeValue>| Self::toml(item.span().start, item.get_ref());
        let value = match value {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Integer(number) => Value::Number(number.to_string()),
            DeValue::Float(number) => Value::Number(number.to_string()),
            DeValue::Boolean(flag) => Value::Bool(*flag),
            DeValue::Datetime(time) => Value::Text(time.to_string()),
            DeValue::Array(items) => Value::List(items.iter().map(item).collect()),
            DeValue::Table(table) => Value::Table(
                table
                    .iter()
                    .map(|(key, value)| {
                        (key.get_ref().to_string(), Self::toml(key.span().start, value.get_ref()))
                    })
                    .collect(),
            ),
        };
        Self { at, value }
    }

    pub fn from_json(source: &Source) -> Result<Self, Mistake> {
        let parsed = jsonc_parser::parse_to_ast(&source.text, &Default::default(), &JSON).map_err(
            |error| {
                let cause = error.kind().to_string();
                let help = if cause.contains("escape") {
                    "write each backslash twice"
                } else {
                    "look for a missing comma, bracket or double quote here or just above"
                };
                source.mistake(error.range().start, format!("invalid JSON: {cause}"), help)
            },
        )?;
        Ok(parsed.value.map_or(Self { at: 0, value: Value::Null }, |root| Self::json(0, root)))
    }

    fn json(at: usize, value: ast::Value) -> Self {
        let value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
            ast::Value::NumberLit(number) => Value::Number(number.value.to_owned()),
            ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
            ast::Value::Array(array) => Value::List(
                array.elements.into_iter().map(|item| Self::json(item.start(), item)).collect(),
            ),
            ast::Value::Object(object) => {
                // Of two equal keys the last counts, as it does for the client.
                let mut seen = std::collections::HashSet::new();
                let mut members: Vec<_> = (object.properties.into_iter().rev())
                    .map(|member| (member.start(), member.name.into_string(), member.value))
                    .filter(|(_, key, _)| seen.insert(key.clone()))
                    .map(|(at, key, value)| (key, Self::json(at, value)))
                    .collect();
                members.reverse();
                Value::Table(members)
            }
        };
        Self { at, value }
    }

    pub fn root<'a>(&'a self, source: &'a Source) -> Node<'a> {
        Node { key: "the file", tree: self, source }
    }
}

/// A place in a [`Tree`], read with mistakes that point back to it.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub key: &'a str,
    tree: &'a Tree,
    source: &'a Source,
}

impl<'a> Node<'a> {
    pub fn mistake(self, cause: impl Into<String>, help: impl Into<String>) -> Mistake {
        self.source.mistake(self.tree.at, cause, help)
    }

    fn expected(self, kind: &str, example: &str) -> Mistake {
        let found = match self.tree.value {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
        };
        let cause = format!("`{}` must be {kind}, not {found}", self.key);
        self.mistake(cause, format!("write it like {example}"))
    }

    pub fn is_null(self) -> bool {
        matches!(self.tree.value, Value::Null)
    }

    /// The member of a table. `null` counts as absent.
    pub fn get(self, key: &str) -> Option<Self> {
        let Value::Table(members) = &self.tree.value else { return None };
        let (key, tree) = members.iter().find(|(name, _)| name == key)?;
        Some(Self { key, tree, ..self }).filter(|node| !node.is_null())
    }

    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn to_json(self) -> serde_json::Value {
        let within = |tree| Self { tree, ..self }.to_json();
        match &self.tree.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Number(text) => text.parse().map_or((**text).into(), serde_json::Value::Number),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(within).collect(),
            Value::Table(members) => {
                members.iter().map(|(key, tree)| (key.as_str(), within(tree))).collect()
            }
        }
    }

    /// Reads the member under the first of `keys` that is present.
    pub fn read<T>(
        self,
        keys: &[&str],
        read: impl FnOnce(Self) -> Result<T, Mistake>,
    ) -> Result<Option<T>, Mistake> {
        keys.iter().find_map(|key| self.get(key)).map(read).transpose()
    }

    pub fn members(self) -> Result<Vec<Self>, Mistake> {
        match &self.tree.value {
            Value::Table(members) => {
                Ok(members.iter().map(|(key, tree)| Self { key, tree, ..self }).collect())
            }
            _ if self.source.is_json() => Err(self.expected("an object", r#"{ "key": "value" }"#)),
            _ => Err(self.expected("a table", r#"{ key = "value" }"#)),
        }
    }

    /// Refuses a table with a key outside `known`, since a misspelt setting would
    /// otherwise be ignored.
    pub fn only(self, known: &[&str]) -> Result<Self, Mistake> {
        match self.members()?.into_iter().find(|member| !known.contains(&member.key)) {
            None => Ok(self),
            Some(unknown) => Err(unknown.mistake(
                format!("unknown setting `{}`", unknown.key),
                match nearest(unknown.key, known) {
                    Some(name) => format!("did you mean `{name}`?"),
                    None => format!("the settings here are {}", known.join(", ")),
                },
            )),
        }
    }

    pub fn items(self) -> Result<Vec<Self>, Mistake> {
        match &self.tree.value {
            Value::List(items) => Ok(items.iter().map(|tree| Self { tree, ..self }).collect()),
            _ => Err(self.expected("a list", r#"["first", "second"]"#)),
        }
    }

    /// Text, or a number or flag where text is wanted, as in `PORT = 8080`.
    pub fn text(self) -> Result<String, Mistake> {
        match &self.tree.value {
            Value::Text(text) | Value::Number(text) => Ok(text.clone()),
            Value::Bool(flag) => Ok(flag.to_string()),
            _ => Err(self.expected("text", r#""this""#)),
        }
    }

    /// A list of texts, or one text by itself.
    pub fn texts(self) -> Result<Vec<String>, Mistake> {
        match &self.tree.value {
            Value::Text(text) => Ok(vec![text.clone()]),
            _ => self.items()?.into_iter().map(Self::text).collect(),
        }
    }

    /// Every text within, at any depth.
    pub fn all_texts(self) -> Vec<String> {
        let within = |tree| Self { tree, ..self }.all_texts();
        match &self.tree.value {
            Value::Text(text) => vec![text.clone()],
            Value::List(items) => items.iter().flat_map(within).collect(),
            Value::Table(members) => members.iter().flat_map(|(_, tree)| within(tree)).collect(),
            _ => Vec::new(),
        }
    }

    pub fn flag(self) -> Result<bool, Mistake> {
        match self.tree.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.expected("true or false", "true, without quotes")),
        }
    }

    pub fn number(self) -> Result<f64, Mistake> {
        let number = self.text().ok().and_then(|text| text.parse().ok());
        number.ok_or_else(|| self.expected("a number", "30"))
    }

    pub fn count(self, range: std::ops::RangeInclusive<usize>) -> Result<usize, Mistake> {
        let number = self.number()?;
        let count = number as usize;
        if number.fract() == 0.0 && range.contains(&count) {
            return Ok(count);
        }
        let help = format!("use a whole number from {} to {}", range.start(), range.end());
        Err(self.mistake(format!("`{}` is out of range", self.key), help))
    }

    /// Seconds, or text with a unit.
    pub fn duration(self) -> Result<Duration, Mistake> {
        let seconds = self
            .number()
            .ok()
            .or_else(|| Some(humantime::parse_duration(&self.text().ok()?).ok()?.as_secs_f64()));
        self.seconds(seconds.unwrap_or(f64::NAN))
    }

    pub fn seconds(self, seconds: f64) -> Result<Duration, Mistake> {
        const YEAR: f64 = 366.0 * 24.0 * 60.0 * 60.0;
        if seconds > 0.0 && seconds <= YEAR {
            return Ok(Duration::from_secs_f64(seconds));
        }
        Err(self.mistake(
            format!("`{}` must be a time above zero, of at most a year", self.key),
            r#"give seconds, or a time with its unit: 30, "500ms", "5m", "12h""#,
        ))
    }
}
