//! A tool as a TypeScript module, for agents that explore files.

use serde_json::Value;

use crate::{
    notes::{Notes, literal},
    read::read,
    text::one_line,
    types::{Definition, Field, Object, Schema, Shape, Type, distinct},
};

/// What cannot name a function in a module.
const RESERVED: &str = "arguments await break case catch class const continue debugger default \
    delete do else enum eval export extends false finally for function globalThis if implements \
    import in instanceof interface let new null package private protected public return static \
    super switch this throw true try typeof undefined var void while with yield";
/// A longer chain of names for names counts as a cycle, which bounds the stack.
const LONGEST_CHAIN: usize = 32;
const ANY_OBJECT: &str = "{ [key: string]: any }";

/// The text of `servers/<server>/<tool>.ts`. `definition` is the tool as its server lists it.
pub fn typescript(server: &str, tool: &str, full_name: &str, definition: &Value) -> String {
    let (input, mut output) = (read(&definition["inputSchema"]), read(&definition["outputSchema"]));
    if is_unspecific(&output.arguments.shape) {
        output = Schema { arguments: Type::default(), definitions: Vec::new() };
    }
    let callee = match (identifier(server), identifier(tool)) {
        (Some(server), Some(tool)) => format!("tools.{server}.{tool}("),
        _ => format!("call({}, ", literal(&full_name.into())),
    };
    let function = match identifier(tool) {
        Some(name) if RESERVED.split(' ').any(|word| word == name) => name + "_",
        name => name.unwrap_or_else(|| "tool".to_owned()),
    };
    let mut texts = ["description", "title"].iter().filter_map(|key| definition[key].as_str());
    let description = texts.find(|text| !text.trim().is_empty()).unwrap_or_default();
    let about = format!("{}\n\nIn a script: `await {callee}input)`", description.trim());
    format!(
        "{}export declare function {function}(input: Input): Promise<Output>;\n{}{}",
        comment(about.trim_start()),
        declarations("Input", &input),
        declarations("Output", &output),
    )
}

/// Whether an output is an object of unknown members, or of one string, which scripts get
/// unwrapped and perhaps parsed.
fn is_unspecific(output: &Shape) -> bool {
    let Shape::Object(Object { fields, .. }) = output else { return false };
    match fields.as_slice() {
        [only] => !is_index(only) && matches!(&only.value.shape, Shape::Word(it) if it == "string"),
        fields => fields.is_empty(),
    }
}

fn identifier(name: &str) -> Option<String> {
    let name = name.replace('-', "_");
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '$'));
    (is_plain && name.starts_with(|c: char| !c.is_ascii_digit())).then_some(name)
}

/// The type `root`, and those that it uses. Their names start with it, so as to shadow nothing.
fn declarations(root: &str, Schema { arguments, definitions }: &Schema) -> String {
    let mut writer = Writer { root, definitions, grounded: vec![None; definitions.len()] };
    let named = definitions.iter().map(|Definition { name, value }| (name.as_str(), value));
    let declare = |(name, Type { shape, notes }): (&str, &Type)| {
        let shape = writer.shape(shape, name.is_empty());
        format!("\n{}export type {root}{name} = {shape};\n", comment(&remarks(notes)))
    };
    [("", arguments)].into_iter().chain(named).map(declare).collect()
}

struct Writer<'a> {
    root: &'a str,
    definitions: &'a [Definition],
    /// What [`Self::is_grounded`] has found for each definition.
    grounded: Vec<Option<bool>>,
}

impl Writer<'_> {
    /// TypeScript lets a name recur only where an object or an array encloses it.
    fn shape(&mut self, shape: &Shape, may_recur: bool) -> String {
        match shape {
            Shape::Any => "any".to_owned(),
            Shape::Never => "never".to_owned(),
            Shape::Null => "null".to_owned(),
            Shape::Literal(json) => json.clone(),
            Shape::Word(word) => match word.as_str() {
                "string" | "number" | "boolean" => word,
                "integer" => "number",
                "object" => ANY_OBJECT,
                _ => "any",
            }
            .to_owned(),
            Shape::Array(item) => self.operand(item, true) + "[]",
            Shape::Tuple(first, rest) => {
                let mut items: Vec<_> = first.iter().map(|item| self.shape(item, true)).collect();
                items.extend(rest.iter().map(|item| format!("...{}[]", self.operand(item, true))));
                format!("[{}]", items.join(", "))
            }
            Shape::Object(object) => self.object(object),
            Shape::Union(parts) => {
                distinct(parts.iter().map(|part| self.shape(part, may_recur)).collect()).join(" | ")
            }
            Shape::Intersection(parts) => {
                distinct(parts.iter().map(|part| self.operand(part, may_recur)).collect())
                    .join(" & ")
            }
            Shape::Named(index) if may_recur || self.is_grounded(shape, 0) => {
                format!("{}{}", self.root, self.definitions[*index].name)
            }
            Shape::Named(_) => "unknown".to_owned(),
        }
    }

    fn operand(&mut self, shape: &Shape, may_recur: bool) -> String {
        let text = self.shape(shape, may_recur);
        if matches!(shape, Shape::Union(_) | Shape::Intersection(_)) {
            format!("({text})")
        } else {
            text
        }
    }

    /// Whether following the names that nothing encloses comes to an end.
    fn is_grounded(&mut self, shape: &Shape, depth: usize) -> bool {
        match shape {
            _ if depth == LONGEST_CHAIN => false,
            Shape::Union(parts) | Shape::Intersection(parts) => {
                parts.iter().all(|part| self.is_grounded(part, depth + 1))
            }
            Shape::Named(index) => self.grounded[*index].unwrap_or_else(|| {
                self.grounded[*index] = Some(false);
                let is_grounded =
                    self.is_grounded(&self.definitions[*index].value.shape, depth + 1);
                *self.grounded[*index].insert(is_grounded)
            }),
            _ => true,
        }
    }

    fn object(&mut self, Object { fields, prose }: &Object) -> String {
        let (indices, named): (Vec<_>, Vec<_>) = fields.iter().partition(|field| is_index(field));
        let mut body = comment(prose);
        for Field { key, required, value } in named {
            let quote = if key.starts_with(|c: char| c.is_ascii_digit()) { "\"" } else { "" };
            let (mark, shape) = (if *required { "" } else { "?" }, self.shape(&value.shape, true));
            body += &format!(
                "{}{quote}{key}{quote}{mark}: {shape};\n",
                comment(&remarks(&value.notes))
            );
        }
        if !indices.is_empty() {
            let about = |Field { key, value, .. }: &&Field| match key.as_str() {
                "[key: string]" => remarks(&value.notes),
                pattern => format!("{pattern} {}", remarks(&value.notes)),
            };
            body += &comment(indices.iter().map(about).collect::<Vec<_>>().join("\n").trim());
            // There can be only one index signature, and every other field must satisfy it.
            let shape = match fields.as_slice() {
                [only] => self.shape(&only.value.shape, true),
                _ => "any".to_owned(),
            };
            body += &format!("[key: string]: {shape};\n");
        }
        let body: String = body.lines().map(|line| format!("\n  {line}")).collect();
        if body.is_empty() { "{}".to_owned() } else { format!("{{{body}\n}}") }
    }
}

fn is_index(field: &Field) -> bool {
    field.key.starts_with('[')
}

/// `Page size [1..100, default 30]`.
fn remarks(Notes { default, bounds, prose }: &Notes) -> String {
    let default = default.iter().map(|value| format!("default {value}"));
    let bounds: Vec<_> = bounds.iter().cloned().chain(default).collect();
    let bounds = (!bounds.is_empty()).then(|| format!("[{}]", bounds.join(", ")));
    prose.iter().cloned().chain(bounds).collect::<Vec<_>>().join(" ")
}

/// A doc comment that `text` can neither close nor turn into a directive for the compiler.
fn comment(text: &str) -> String {
    let inert = |line| one_line(line).replace("*/", "*\\/").replace("@ts-", "\\@ts-");
    match text.lines().map(inert).collect::<Vec<_>>().as_slice() {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        lines => {
            let starred = |line| format!(" * {line}").trim_end().to_owned() + "\n";
            format!("/**\n{} */\n", lines.iter().map(starred).collect::<String>())
        }
    }
}
