//! JSON Schema, well formed or not, read into types.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    notes::{Notes, either, forbids_everything, literal, prose, regex},
    references::{Address, Names, is_slight, resolve},
    text::{clip, one_line},
    types::{Definition, Field, Object, Schema, Shape, Type, distinct},
};

/// Deeper references get a name in place of being written out, which bounds the stack.
const DEEPEST_INLINE: usize = 24;
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "null", "array", "object"];

pub(crate) fn read(root: &Value) -> Schema {
    // A first reading names every target, to learn which of them need a name. Naming those
    // keeps the text as small as the schema, where writing them out could double it at each.
    let reader = |shared| Reader { root, shared, names: Names::default() };
    let shared = if refers(root) { reader(None).schema().1 } else { HashSet::new() };
    reader(Some(shared)).schema().0
}

fn refers(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers),
        Value::Object(members) => members.iter().any(|(key, it)| key == "$ref" || refers(it)),
        _ => false,
    }
}

struct Reader<'a> {
    root: &'a Value,
    /// The targets that need a name, once that is known.
    shared: Option<HashSet<Address>>,
    names: Names<'a>,
}

impl<'a> Reader<'a> {
    fn schema(mut self) -> (Schema, HashSet<Address>) {
        let arguments = self.reference("#", 0);
        let mut definitions = Vec::new();
        while let Some((name, target)) = self.names.targets.get(definitions.len()).cloned() {
            definitions.push(Definition { name, value: self.read(target, 0) });
        }
        (Schema { arguments, definitions }, self.names.shared)
    }

    fn read(&mut self, schema: &'a Value, depth: usize) -> Type {
        if schema == false || forbids_everything(schema) {
            return Type { shape: Shape::Never, notes: Notes::of(schema) };
        }
        let depth = depth + 1;
        // A value must satisfy every part of its schema.
        let mut parts = vec![self.own_type(schema, depth)];
        parts.extend(schema["$ref"].as_str().map(|reference| self.reference(reference, depth)));
        for branches in [list(&schema["anyOf"]), list(&schema["oneOf"])] {
            parts.extend((!branches.is_empty()).then(|| self.union(branches, depth)));
        }
        parts.extend(list(&schema["allOf"]).iter().map(|part| self.read(part, depth)));

        let (shapes, notes_of_parts) = split(parts);
        let mut notes = Notes::of(schema);
        notes.adopt(notes_of_parts);
        let mut shape = Shape::all_of(shapes);
        if schema["nullable"] == true && shape != Shape::Any {
            shape = Shape::any_of([shape, Shape::Null]);
        }
        Type { shape, notes }
    }

    fn own_type(&mut self, schema: &'a Value, depth: usize) -> Type {
        let values = schema.get("const").map_or(list(&schema["enum"]), std::slice::from_ref);
        if !values.is_empty() {
            let shape = |value: &Value| match value {
                Value::Null => Shape::Null,
                value => Shape::Literal(literal(value)),
            };
            return Shape::any_of(values.iter().map(shape)).into();
        }
        let mut names = strings(&schema["type"]);
        names.extend(schema["type"].as_str());
        // Fields and items are shown even where the type is missing or misspelt.
        let is_unknown = !names.iter().any(|name| TYPES.contains(name));
        let has_fields = ["properties", "patternProperties", "additionalProperties"]
            .iter()
            .any(|key| schema[key].is_object())
            || schema["required"].is_array();
        if has_fields && (is_unknown || std::ptr::eq(schema, self.root)) {
            names = vec!["object"];
        } else if is_unknown && (schema.get("items").is_some() || schema["prefixItems"].is_array())
        {
            names = vec!["array"];
        } else if names.is_empty() {
            return Type::default();
        }
        let mut notes = Notes::default();
        let shape = Shape::any_of(names.into_iter().map(|name| match name {
            "object" => self.object(schema, depth),
            "array" => self.array(schema, depth, &mut notes),
            "null" => Shape::Null,
            other => Shape::Word(clip(&one_line(other), 40)),
        }));
        Type { shape, notes }
    }

    fn reference(&mut self, reference: &str, depth: usize) -> Type {
        let Some(target) = resolve(self.root, reference) else {
            let bounds = vec![format!("$ref {}", literal(&reference.into()))];
            return Type { shape: Shape::Any, notes: Notes { bounds, ..Notes::default() } };
        };
        let is_single = self.shared.as_ref().is_some_and(|all| !all.contains(&(target as Address)));
        if is_slight(target) || (is_single && depth < DEEPEST_INLINE) {
            return self.read(target, depth);
        }
        Shape::Named(self.names.index(reference, target)).into()
    }

    fn union(&mut self, schemas: &'a [Value], depth: usize) -> Type {
        let mut branches: Vec<Type> = schemas.iter().map(|one| self.read(one, depth)).collect();
        let is_choice = |branch: &&Type| !matches!(branch.shape, Shape::Null | Shape::Never);
        if branches.iter().filter(is_choice).count() > 1 {
            for (branch, schema) in branches.iter_mut().zip(schemas) {
                keep_notes_apart(branch, schema);
            }
        }
        // A branch without bounds counts only where it lifts those of another of its type.
        let bounded = branches.iter().filter(|branch| !branch.notes.bounds.is_empty());
        let bounded: HashSet<&Shape> = bounded.map(|branch| &branch.shape).collect();
        let rivals = branches.iter().filter(|branch| bounded.contains(&branch.shape));
        let bounds = either(rivals.map(|branch| branch.notes.bounds.clone()).collect());
        let (shapes, notes_of_branches) = split(branches);
        let mut notes = Notes::default();
        notes.adopt(notes_of_branches);
        notes.bounds = bounds;
        Type { shape: Shape::any_of(shapes), notes }
    }

    fn array(&mut self, schema: &'a Value, depth: usize, notes: &mut Notes) -> Shape {
        let (first, rest) = match (&schema["prefixItems"], &schema["items"]) {
            (Value::Array(first), rest) => (first.as_slice(), rest),
            (_, Value::Array(first)) => (first.as_slice(), &schema["additionalItems"]),
            (_, items) => (&[][..], items),
        };
        let (first, notes_of_first) = split(first.iter().map(|item| self.read(item, depth)));
        notes.adopt(
            notes_of_first.into_iter().zip(1..).map(|(of, at)| of.about(&format!("item {at}:"))),
        );
        let Type { shape, notes: notes_of_rest } = self.read(rest, depth);
        notes.adopt([notes_of_rest.about("each")]);
        match first.is_empty() {
            true => Shape::Array(shape.into()),
            false => Shape::Tuple(first, rest.is_object().then(|| shape.into())),
        }
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> Shape {
        let (properties, others) = (&schema["properties"], &schema["additionalProperties"]);
        let required = strings(&schema["required"]);
        let is_required: HashSet<&str> = required.iter().copied().collect();
        let undeclared = required.iter().filter(|name| properties.get(name).is_none());
        let mut fields = Vec::new();
        for (name, schema) in
            members(properties).chain(undeclared.map(|name| (*name, &Value::Null)))
        {
            let mut value = self.read(schema, depth);
            if value.notes.prose.is_empty() && has_telling_title(name, schema) {
                value.notes.prose = prose(&schema["title"]);
            }
            // Draft 3 has the mark on the field itself.
            let required = is_required.contains(name) || schema["required"] == true;
            fields.push(Field { key: key(name), required, value });
        }
        let patterned = members(&schema["patternProperties"]).map(|(keys, of)| (regex(keys), of));
        let typed = members(others).next().map(|_| ("string".to_owned(), others));
        for (keys, schema) in patterned.chain(typed) {
            let value = self.read(schema, depth);
            fields.push(Field { key: format!("[key: {keys}]"), required: false, value });
        }
        // A tool that lists no parameters means to take none, unless it says otherwise.
        let is_closed = others == false || (others.is_null() && std::ptr::eq(schema, self.root));
        if fields.is_empty() && (!is_closed || is_composed(schema)) {
            return Shape::Word("object".to_owned());
        }
        Shape::Object(Object { fields, prose: String::new() })
    }
}

/// Leaves no doubt which branch of a union a description is about.
fn keep_notes_apart(branch: &mut Type, schema: &Value) {
    let notes = &mut branch.notes;
    if notes.prose.is_empty() && matches!(branch.shape, Shape::Literal(_)) {
        notes.prose = prose(&schema["title"]);
    }
    match (&mut branch.shape, notes.prose.first_mut()) {
        (Shape::Object(object), Some(_)) => {
            object.prose = std::mem::take(&mut notes.prose).join(" ")
        }
        (Shape::Literal(label) | Shape::Word(label), Some(text)) => {
            *text = format!("{label}: {text}")
        }
        (Shape::Array(_) | Shape::Tuple(..), Some(text)) => *text = format!("array: {text}"),
        _ => {}
    }
}

/// Most titles are generated, from the name of the field or of a class.
fn has_telling_title(name: &str, schema: &Value) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    schema["title"]
        .as_str()
        .is_some_and(|title| title.contains(' ') && letters(title) != letters(name))
}

fn is_composed(schema: &Value) -> bool {
    ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some())
}

fn key(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$');
    let is_bare = !name.is_empty() && name.chars().all(is_plain);
    if is_bare { name.to_owned() } else { literal(&name.into()) }
}

fn split(types: impl IntoIterator<Item = Type>) -> (Vec<Shape>, Vec<Notes>) {
    types.into_iter().map(|Type { shape, notes }| (shape, notes)).unzip()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn strings(value: &Value) -> Vec<&str> {
    distinct(list(value).iter().filter_map(Value::as_str).collect())
}

fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
