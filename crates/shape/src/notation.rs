//! Types written like TypeScript's, at one level of detail.

use std::collections::HashMap;

use crate::{
    comments::{Comments, commented},
    detail::Detail,
    types::{Definition, Field, Object, Schema, Shape, Type, distinct},
};

/// An object without comments stays on one line up to this length.
const SHORT_OBJECT: usize = 200;
/// One line has no room for definitions, so names are written out. These limits keep names
/// that use other names from multiplying, or from exhausting the stack.
const MOST_EXPANSIONS: usize = 32;
const DEEPEST_EXPANSION: usize = 4;

/// Where in the arguments a type stands.
#[derive(Clone, Copy)]
struct Place {
    /// How many objects enclose it.
    level: usize,
    /// Whether every field on the way to it is required.
    required: bool,
}

struct Notation<'a> {
    definitions: &'a [Definition],
    detail: Detail,
    comments: Comments,
    /// The names that the text uses, in order, and the shallowest level of each.
    used: Vec<usize>,
    levels: HashMap<usize, usize>,
    /// The names that are being written out, and how many have been.
    expanding: Vec<usize>,
    expansions: usize,
}

/// The signature of `name`, and whether anything was left out of it.
pub(crate) fn write(name: &str, prose: &str, schema: &Schema, detail: Detail) -> (String, bool) {
    let Schema { arguments: Type { shape, notes }, definitions } = schema;
    let (comments, used, levels, expanding) = Default::default();
    let mut notation =
        Notation { definitions, detail, comments, used, levels, expanding, expansions: 0 };

    let about_tool = notation.comments.clip(prose, detail.tool_prose);
    let about_arguments = notation.comments.on(name, notes, detail.bound, detail.parameter_prose);
    let comment = match prose.contains(&about_arguments) {
        true => about_tool,
        false => format!("{about_tool} {about_arguments}"),
    };
    let arguments = notation.shape(shape, Place { level: 0, required: true });
    let arguments = if arguments == "{}" { "" } else { &arguments };
    let mut text = commented(format!("{name}({arguments})"), comment.trim());

    let mut defined = 0;
    while let Some(index) = notation.used.get(defined) {
        let Definition { name, value } = &definitions[*index];
        // Any one use of the name may be required.
        let place = Place { level: notation.levels[index], required: true };
        let (definition, comment) = notation.typed(name, value, place);
        text.push_str(&indented(&commented(format!("type {name} = {definition}"), &comment)));
        defined += 1;
    }
    (text, notation.comments.trimmed)
}

impl Notation<'_> {
    /// `integer = 10`, and the comment that goes with it.
    fn typed(&mut self, key: &str, Type { shape, notes }: &Type, place: Place) -> (String, String) {
        let comment =
            self.comments.on(key, notes, self.detail.bound, self.detail.prose(place.level));
        let mut text = self.shape(shape, place);
        match &notes.default {
            Some(value) if value.len() <= self.detail.bound => text = format!("{text} = {value}"),
            default => self.comments.trimmed |= default.is_some(),
        }
        (text, comment)
    }

    fn shape(&mut self, shape: &Shape, place: Place) -> String {
        self.terms(shape, place).join("|")
    }

    /// The text as an operand of `[]` or `&`.
    fn operand(&mut self, shape: &Shape, place: Place) -> String {
        let terms = self.terms(shape, place);
        let is_intersection = |shape: &Shape| matches!(shape, Shape::Intersection(_));
        let is_compound = match shape {
            Shape::Named(index) => {
                self.detail.one_line && is_intersection(&self.definitions[*index].value.shape)
            }
            Shape::Union(alternatives) => alternatives.iter().any(is_intersection),
            other => is_intersection(other),
        };
        if is_compound || terms.len() > 1 {
            format!("({})", terms.join("|"))
        } else {
            terms.concat()
        }
    }

    /// The alternatives of a shape. Most have only one.
    fn terms(&mut self, shape: &Shape, place: Place) -> Vec<String> {
        vec![match shape {
            Shape::Any => "any".to_owned(),
            Shape::Never => "never".to_owned(),
            Shape::Null => "null".to_owned(),
            Shape::Word(text) | Shape::Literal(text) => text.clone(),
            Shape::Array(item) => self.operand(item, place) + "[]",
            Shape::Tuple(first, rest) => {
                let mut items: Vec<_> = first.iter().map(|item| self.shape(item, place)).collect();
                items.extend(rest.iter().map(|item| format!("...{}[]", self.operand(item, place))));
                format!("[{}]", items.join(", "))
            }
            Shape::Object(object) => self.object(object, place),
            Shape::Intersection(parts) => {
                distinct(parts.iter().map(|part| self.operand(part, place)).collect()).join(" & ")
            }
            Shape::Union(alternatives) => return self.union(alternatives, place),
            Shape::Named(index) => return self.named(*index, place),
        }]
    }

    fn union(&mut self, alternatives: &[Shape], place: Place) -> Vec<String> {
        let Detail { required_values, optional_values, one_line, .. } = self.detail;
        let most = if place.required { required_values } else { optional_values };
        let mut terms = Vec::new();
        let mut values = 0;
        for alternative in alternatives {
            values += usize::from(matches!(alternative, Shape::Literal(_)));
            match alternative {
                Shape::Literal(_) if values > most => {}
                // Leaving the field out does as well.
                Shape::Null if one_line && !place.required => {}
                shown => terms.extend(self.terms(shown, place)),
            }
        }
        if values > most {
            terms.push(self.omitted(format!("…{} more", values - most)));
        }
        distinct(terms)
    }

    fn named(&mut self, index: usize, place: Place) -> Vec<String> {
        let Definition { name, value } = &self.definitions[index];
        if let Shape::Object(object) = &value.shape
            && !object.fields.is_empty()
            && self.shown(object, place).next().is_none()
        {
            return vec![self.omitted("{…}".to_owned())];
        }
        if !self.detail.one_line {
            self.used.extend((!self.levels.contains_key(&index)).then_some(index));
            let level = self.levels.entry(index).or_insert(place.level);
            *level = place.level.min(*level);
            return vec![name.clone()];
        }
        if self.expanding.contains(&index)
            || self.expanding.len() == DEEPEST_EXPANSION
            || self.expansions == MOST_EXPANSIONS
        {
            return vec![
                if matches!(value.shape, Shape::Object(_)) { "{…}" } else { "…" }.to_owned(),
            ];
        }
        self.expansions += 1;
        self.expanding.push(index);
        let terms = self.terms(&value.shape, place);
        self.expanding.pop();
        terms
    }

    fn object(&mut self, object: &Object, place: Place) -> String {
        let level = place.level + 1;
        // A lone parameter is what the call is about, whether or not it says so.
        let is_wrapper = level == 1 && object.fields.len() == 1;
        let mut lines = Vec::new();
        for Field { key, required, value } in self.shown(object, place) {
            let place = Place { level, required: place.required && (*required || is_wrapper) };
            let (text, comment) = self.typed(key, value, place);
            let mark = if *required || key.starts_with('[') { "" } else { "?" };
            lines.push((format!("{key}{mark}: {text}"), comment));
        }
        match object.fields.len() - lines.len() {
            0 => {}
            _ if lines.is_empty() => return self.omitted("{…}".to_owned()),
            hidden => lines.push((self.omitted(format!("…{hidden} more")), String::new())),
        }
        let prose = self.comments.clip(&object.prose, self.detail.prose(place.level));
        let is_plain =
            lines.iter().all(|(text, comment)| comment.is_empty() && !text.contains('\n'));
        let length: usize = lines.iter().map(|(text, _)| text.len()).sum();
        let lines = lines.into_iter().map(|(text, comment)| commented(text, &comment));
        if self.detail.one_line || (is_plain && prose.is_empty() && length <= SHORT_OBJECT) {
            return format!("{{{}}}", lines.collect::<Vec<_>>().join(", "));
        }
        let heading = (!prose.is_empty()).then(|| format!("// {prose}"));
        let body: String = heading.into_iter().chain(lines).map(|line| indented(&line)).collect();
        format!("{{{body}\n}}")
    }

    /// The fields that there is room for.
    fn shown<'o>(
        &self,
        object: &'o Object,
        place: Place,
    ) -> impl Iterator<Item = &'o Field> + use<'o> {
        let Detail { one_line, required_depth, .. } = self.detail;
        // One line has no room for the inside of what need not be sent.
        let fields = if one_line && !place.required { &[][..] } else { &object.fields };
        let most = self.detail.optional_fields(place.level + 1);
        let mut optional = 0;
        fields.iter().filter(move |field| {
            optional += usize::from(!field.required);
            if field.required { place.level < required_depth } else { optional <= most }
        })
    }

    fn omitted(&mut self, mark: String) -> String {
        self.comments.trimmed = true;
        mark
    }
}

/// `text` on new lines, one space in. A single space joins the next word's token.
fn indented(text: &str) -> String {
    format!("\n {}", text.replace('\n', "\n "))
}
