//! JSON Schema written like TypeScript.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;

use crate::{
    detail::Detail,
    references::{References, type_name},
    text::{clip, one_line, visible_json},
};

/// Deeper references get a name in place of being written out, which bounds the stack.
const DEEPEST_INLINE: usize = 24;
/// An object without notes stays on one line up to this length.
const SHORT_OBJECT: usize = 100;

/// Where in the arguments a type stands.
#[derive(Clone, Copy)]
struct Place {
    /// How many objects enclose it.
    level: usize,
    /// Whether every field on the way to it is required.
    required: bool,
    /// How many schemas enclose it.
    nesting: usize,
}

/// A written type: its alternatives, and the notes that belong beside it.
#[derive(Default)]
struct Written {
    alternatives: Vec<String>,
    default: Option<String>,
    bounds: Vec<String>,
    prose: Vec<String>,
}

impl Written {
    fn of(text: impl Into<String>) -> Self {
        Self { alternatives: vec![text.into()], ..Self::default() }
    }

    fn text(&self) -> String {
        if self.alternatives.is_empty() { "any".to_owned() } else { self.alternatives.join(" | ") }
    }

    /// The text as an operand of `[]` or `&`.
    fn operand(&self) -> String {
        let text = self.text();
        let is_compound = self.alternatives.len() > 1 || text.contains(" & ");
        if is_compound { format!("({text})") } else { text }
    }

    /// Takes over the notes of a type that this one is made of.
    fn adopt_notes(&mut self, part: Self) {
        self.default = self.default.take().or(part.default);
        self.bounds.extend(part.bounds);
        self.prose.extend(part.prose);
    }

    /// What follows the type on its line: `= 10 // [1..100] Page size`.
    fn notes(&self) -> String {
        let bounds =
            (!self.bounds.is_empty()).then(|| format!("[{}]", distinct(&self.bounds).join(", ")));
        let comment: Vec<&str> =
            bounds.as_deref().into_iter().chain(distinct(&self.prose)).collect();
        let default = self.default.as_ref().map(|default| format!(" = {default}"));
        let comment = (!comment.is_empty()).then(|| format!(" // {}", comment.join(" ")));
        default.into_iter().chain(comment).collect()
    }
}

fn distinct(texts: &[String]) -> Vec<&str> {
    let mut seen = HashSet::new();
    texts.iter().map(String::as_str).filter(|text| seen.insert(*text)).collect()
}

pub(crate) struct Notation<'a> {
    references: &'a References<'a>,
    detail: Detail,
    /// Whether everything must stay on one line.
    brief: bool,
    names: HashMap<&'a str, String>,
    taken: HashSet<String>,
    undefined: VecDeque<(String, &'a Value, Place)>,
    /// Whether anything was left out.
    pub trimmed: bool,
}

impl<'a> Notation<'a> {
    pub fn new(references: &'a References<'a>, detail: Detail, brief: bool) -> Self {
        let (names, taken, undefined) = Default::default();
        Self { references, detail, brief, names, taken, undefined, trimmed: false }
    }

    /// The type of the arguments, and a line defining each name that it uses.
    pub fn arguments(&mut self, schema: &'a Value) -> (String, Vec<String>) {
        let arguments = self.write(schema, Place { level: 0, required: true, nesting: 0 });
        let mut definitions = Vec::new();
        while let Some((name, schema, place)) = self.undefined.pop_front() {
            let written = self.write(schema, Place { nesting: 0, ..place });
            definitions.push(format!("type {name} = {}{}", written.text(), written.notes()));
        }
        (arguments.text(), definitions)
    }

    pub fn prose(&mut self, text: &str, bytes: usize) -> Option<String> {
        // Only as much is cleaned as can be shown, with room for indentation to collapse.
        let head = &text[..text.floor_char_boundary(bytes.saturating_mul(8).max(1))];
        let line = one_line(head);
        self.trimmed |= line.len() > bytes || head.len() < text.len();
        (bytes > 0 && !line.is_empty()).then(|| clip(&line, bytes))
    }

    fn write(&mut self, schema: &'a Value, place: Place) -> Written {
        if schema == false {
            return Written::of("never");
        }
        let place = Place { nesting: place.nesting + 1, ..place };
        let mut written = Written::default();
        self.note(schema, place, &mut written);

        // A schema must satisfy all of its parts.
        let mut parts = vec![self.own_type(schema, place)];
        if let Some(reference) = schema["$ref"].as_str() {
            parts.push(self.reference(reference, place));
        }
        for branches in ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()) {
            parts.push(self.union(branches, place));
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            parts.push(self.write(part, place));
        }
        let is_vague = |part: &&Written| matches!(part.text().as_str(), "any" | "object" | "{}");
        let mut telling: Vec<&Written> = parts.iter().filter(|part| !is_vague(part)).collect();
        if telling.is_empty() {
            telling.extend(parts.iter().find(|part| !part.alternatives.is_empty()));
        }
        written.alternatives = match telling[..] {
            [] => Vec::new(),
            [only] => only.alternatives.clone(),
            _ => vec![telling.iter().map(|part| part.operand()).collect::<Vec<_>>().join(" & ")],
        };
        if schema["nullable"] == true && !written.alternatives.is_empty() {
            written.alternatives.push("null".to_owned());
        }
        written.alternatives =
            distinct(&written.alternatives).into_iter().map(String::from).collect();
        parts.into_iter().for_each(|part| written.adopt_notes(part));
        written
    }

    fn note(&mut self, schema: &Value, place: Place, written: &mut Written) {
        let bytes =
            if place.level <= 1 { self.detail.parameter_prose } else { self.detail.nested_prose };
        written
            .prose
            .extend(schema["description"].as_str().and_then(|text| self.prose(text, bytes)));
        // On an optional field, `= null` says nothing that `?` does not.
        let default = schema.get("default").filter(|default| !default.is_null());
        let bounds = bounds(schema);
        if self.detail.limits {
            (written.default, written.bounds) = (default.map(literal), bounds);
        } else {
            self.trimmed |= default.is_some() || !bounds.is_empty();
        }
    }

    fn own_type(&mut self, schema: &'a Value, place: Place) -> Written {
        if let Some(value) = schema.get("const") {
            return Written::of(literal(value));
        }
        if let Some(values) = schema["enum"].as_array().filter(|values| !values.is_empty()) {
            let Detail { required_values, optional_values, .. } = self.detail;
            let shown = if place.required { required_values } else { optional_values };
            let mut alternatives: Vec<String> = values.iter().take(shown).map(literal).collect();
            if values.len() > shown {
                self.trimmed = true;
                alternatives.push("…".to_owned());
            }
            return Written { alternatives, ..Written::default() };
        }
        let has = |keys: &[&str]| keys.iter().any(|key| schema.get(key).is_some());
        let mut types: Vec<&str> = match &schema["type"] {
            Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
            single => single.as_str().into_iter().collect(),
        };
        // Parameters are shown even where the type is missing or misspelt.
        if has(&["properties", "required"]) && (types.is_empty() || place.level == 0) {
            types = vec!["object"];
        } else if has(&["items", "prefixItems"]) && types.is_empty() {
            types = vec!["array"];
        }
        let mut seen = HashSet::new();
        let mut written = Written::default();
        for name in types.into_iter().filter(|name| seen.insert(*name)) {
            let text = match name {
                "object" => self.object(schema, place),
                "array" => self.array(schema, place, &mut written),
                other => clip(&one_line(other), 40),
            };
            written.alternatives.push(text);
        }
        written
    }

    fn union(&mut self, branches: &'a [Value], place: Place) -> Written {
        let mut union = Written::default();
        let mut accepts_anything = false;
        for branch in branches {
            let mut branch = self.write(branch, place);
            accepts_anything |= branch.alternatives.is_empty();
            // The usual way to describe each value of an enum.
            if let ([value], [prose]) = (&branch.alternatives[..], &mut branch.prose[..])
                && value.starts_with('"')
            {
                *prose = format!("{value}: {prose}");
            }
            union.alternatives.append(&mut branch.alternatives);
            union.adopt_notes(branch);
        }
        if accepts_anything && !union.alternatives.is_empty() {
            union.alternatives.push("any".to_owned());
        }
        union
    }

    fn reference(&mut self, reference: &'a str, place: Place) -> Written {
        let Some(target) = self.references.target(reference) else {
            return Written::default();
        };
        // The parameters themselves are always written out, even if they recur.
        let is_root = place.level == 0 && place.nesting == 1;
        if is_root || (!self.references.is_shared(reference) && place.nesting < DEEPEST_INLINE) {
            return self.write(target, place);
        }
        if self.brief {
            self.trimmed = true;
            let is_plain = [
                "$ref",
                "anyOf",
                "oneOf",
                "allOf",
                "properties",
                "items",
                "prefixItems",
                "additionalProperties",
                "patternProperties",
            ]
            .iter()
            .all(|key| target.get(key).is_none());
            return match target["type"].as_str() {
                _ if is_plain => self.write(target, place),
                Some("array") => Written::of("any[]"),
                _ => Written::of("object"),
            };
        }
        if let Some(name) = self.names.get(reference) {
            return Written::of(name);
        }
        let mut name = type_name(reference);
        while !self.taken.insert(name.clone()) {
            name = format!("{name}{}", self.taken.len());
        }
        self.names.insert(reference, name.clone());
        // Another use of the name may be required, even if this one is not.
        self.undefined.push_back((name.clone(), target, Place { required: true, ..place }));
        Written::of(name)
    }

    fn array(&mut self, schema: &'a Value, place: Place, array: &mut Written) -> String {
        let (tuple, rest) = match (&schema["prefixItems"], &schema["items"]) {
            (Value::Array(tuple), rest) => (tuple.as_slice(), rest),
            (_, Value::Array(tuple)) => (tuple.as_slice(), &schema["additionalItems"]),
            (_, items) => (&[][..], items),
        };
        let mut item = |schema, text: fn(&Written) -> String| {
            let mut item = self.write(schema, place);
            let text = text(&item);
            let default = item.default.take().map(|default| format!("default {default}"));
            item.bounds = item
                .bounds
                .into_iter()
                .chain(default)
                .map(|bound| format!("each {bound}"))
                .collect();
            array.adopt_notes(item);
            text
        };
        if tuple.is_empty() {
            return format!("{}[]", item(rest, Written::operand));
        }
        let mut items: Vec<String> =
            tuple.iter().map(|schema| item(schema, Written::text)).collect();
        if rest.is_object() {
            items.push(format!("...{}[]", item(rest, Written::operand)));
        }
        format!("[{}]", items.join(", "))
    }

    fn object(&mut self, schema: &'a Value, place: Place) -> String {
        let fields = self.fields(schema, place);
        match fields.as_slice() {
            [] if schema["additionalProperties"] == false || place.level == 0 => {
                return "{}".to_owned();
            }
            [] => return "object".to_owned(),
            [only] if only.0.starts_with('…') && place.level > 0 => return "{…}".to_owned(),
            _ => {}
        }
        let length: usize = fields.iter().map(|(field, _)| field.len()).sum();
        let is_plain =
            fields.iter().all(|(field, notes)| !notes.contains(" // ") && !field.contains('\n'));
        let fields = fields.into_iter().map(|(field, notes)| field + &notes);
        if self.brief || (is_plain && length <= SHORT_OBJECT) {
            return format!("{{{}}}", fields.collect::<Vec<_>>().join(", "));
        }
        let lines: String =
            fields.map(|field| format!(" {}\n", field.replace('\n', "\n "))).collect();
        format!("{{\n{lines}}}")
    }

    /// Each field as `name?: type`, and its notes.
    fn fields(&mut self, schema: &'a Value, place: Place) -> Vec<(String, String)> {
        let required: Vec<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let is_required: HashSet<&str> = required.iter().copied().collect();
        let declared = schema["properties"].as_object().into_iter().flatten();
        let undeclared = required.iter().filter(|name| schema["properties"].get(name).is_none());
        let named = declared
            .map(|(name, schema)| (name.as_str(), schema))
            .chain(undeclared.map(|name| (*name, &Value::Null)))
            .map(|(name, schema)| {
                let required = is_required.contains(name);
                (format!("{}{}", key(name), if required { "" } else { "?" }), schema, required)
            });
        let patterns = schema["patternProperties"].as_object().into_iter().flatten();
        let patterned = patterns
            .map(|(pattern, schema)| (format!("[key: /{}/]", one_line(pattern)), schema, false));
        let others = Some(&schema["additionalProperties"])
            .filter(|others| others.as_object().is_some_and(|others| !others.is_empty()))
            .map(|others| ("[key: string]".to_owned(), others, false));

        let level = place.level + 1;
        let mut optional_left =
            if level <= self.detail.optional_depth { self.detail.optional_fields } else { 0 };
        let mut fields = Vec::new();
        let mut hidden = 0;
        for (label, schema, required) in named.chain(patterned).chain(others) {
            let shown =
                if required { level <= self.detail.required_depth } else { optional_left > 0 };
            // One line has no room for the inside of what need not be sent.
            if !shown || (self.brief && !place.required) {
                hidden += 1;
                continue;
            }
            optional_left -= usize::from(!required);
            let written =
                self.write(schema, Place { level, required: required && place.required, ..place });
            fields.push((format!("{label}: {}", written.text()), written.notes()));
        }
        if hidden > 0 {
            self.trimmed = true;
            fields.push((format!("…{hidden} more"), String::new()));
        }
        fields
    }
}

fn literal(value: &Value) -> String {
    visible_json(&value.to_string())
}

fn key(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    if !name.is_empty() && name.chars().all(is_plain) {
        name.to_owned()
    } else {
        literal(&name.into())
    }
}

fn bounds(schema: &Value) -> Vec<String> {
    /// What Zod gives every integer, and so no bound at all.
    const SAFE_INTEGER: u64 = (1 << 53) - 1;
    let number = |key: &str| {
        let number = schema[key].as_number()?;
        (number.as_i64().map(i64::unsigned_abs) != Some(SAFE_INTEGER)).then_some(number)
    };
    let mut bounds = Vec::new();
    for (least, most, unit) in [
        ("minimum", "maximum", ""),
        ("minLength", "maxLength", " chars"),
        ("minItems", "maxItems", " items"),
        ("minProperties", "maxProperties", " keys"),
    ] {
        bounds.extend(match (number(least), number(most)) {
            (Some(least), Some(most)) => Some(format!("{least}..{most}{unit}")),
            (Some(least), None) => Some(format!(">={least}{unit}")),
            (None, Some(most)) => Some(format!("<={most}{unit}")),
            (None, None) => None,
        });
    }
    for (key, sign) in
        [("exclusiveMinimum", ">"), ("exclusiveMaximum", "<"), ("multipleOf", "multiple of ")]
    {
        bounds.extend(number(key).map(|number| format!("{sign}{number}")));
    }
    bounds.extend(schema["format"].as_str().map(one_line));
    bounds.extend(schema["pattern"].as_str().map(|pattern| format!("/{}/", one_line(pattern))));
    for (key, word) in [("uniqueItems", "unique"), ("deprecated", "deprecated")] {
        bounds.extend((schema[key] == true).then(|| word.to_owned()));
    }
    bounds
}
