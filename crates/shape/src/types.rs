//! A schema reduced to what a signature shows. Every string in it is safe to print on one line.

use crate::notes::Notes;

pub(crate) struct Schema {
    pub arguments: Type,
    /// The types that are recursive or used in several places.
    pub definitions: Vec<Definition>,
}

pub(crate) struct Definition {
    pub name: String,
    pub value: Type,
}

/// A shape, with its own notes and those of all its parts that have no line to themselves.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub shape: Shape,
    pub notes: Notes,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    #[default]
    Any,
    Never,
    Null,
    /// `string`, `integer`, or `object` when nothing is known of its fields.
    Word(String),
    /// One value, as JSON.
    Literal(String),
    Array(Box<Shape>),
    /// The first items, and the type of any others.
    Tuple(Vec<Shape>, Option<Box<Shape>>),
    Object(Object),
    Union(Vec<Shape>),
    Intersection(Vec<Shape>),
    /// An index into [`Schema::definitions`].
    Named(usize),
}

#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    pub fields: Vec<Field>,
    /// What tells it from the other objects of a union.
    pub prose: String,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Field {
    /// A name, quoted if need be, or `[key: …]` for many.
    pub key: String,
    pub required: bool,
    pub value: Type,
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Self {
        Self { shape, notes: Notes::default() }
    }
}

impl Shape {
    pub fn any_of(shapes: impl IntoIterator<Item = Self>) -> Self {
        let mut alternatives = Vec::new();
        for shape in shapes {
            match shape {
                Self::Never => {}
                Self::Union(inner) => alternatives.extend(inner),
                other => alternatives.push(other),
            }
        }
        match distinct(alternatives) {
            several if several.len() > 1 => Self::Union(several),
            mut one => one.pop().unwrap_or(Self::Never),
        }
    }

    /// Parts that add nothing to the others are left out.
    pub fn all_of(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| *part != Self::Any);
        let is_listed = parts.iter().any(Self::is_listed);
        let has_fields = parts.iter().any(|part| !matches!(part, Self::Word(_)));
        parts.retain(|part| match part {
            Self::Word(word) if word == "object" => !has_fields,
            Self::Word(_) => !is_listed,
            _ => true,
        });
        match distinct(parts) {
            several if several.len() > 1 => Self::Intersection(several),
            mut one => one.pop().unwrap_or_default(),
        }
    }

    fn is_listed(&self) -> bool {
        match self {
            Self::Union(alternatives) => alternatives.iter().all(Self::is_listed),
            other => matches!(other, Self::Literal(_)),
        }
    }
}

/// The first of each item, in order.
pub(crate) fn distinct<T: Eq + std::hash::Hash>(items: Vec<T>) -> Vec<T> {
    if items.len() < 2 {
        return items;
    }
    let mut seen = std::collections::HashSet::new();
    let is_first: Vec<bool> = items.iter().map(|item| seen.insert(item)).collect();
    items.into_iter().zip(is_first).filter_map(|(item, first)| first.then_some(item)).collect()
}
