//! `[scripts]`, and the saved scripts beside the config.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Map, Value, json};

use crate::{Environment, Mistake, read_text, safe_name, tree::Node};

pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MOST_SAVED: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptSettings {
    pub is_enabled: bool,
    /// This and the memory also bound a jq filter.
    pub time: Duration,
    pub memory: usize,
    pub max_calls: usize,
    pub saved: Vec<SavedScript>,
    /// Why files in the folder are left out.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedScript {
    pub name: String,
    pub file: PathBuf,
    /// As a server would list it.
    pub definition: Value,
    pub code: String,
}

impl Default for ScriptSettings {
    fn default() -> Self {
        Self {
            is_enabled: true,
            time: Duration::from_secs(10),
            memory: 256 << 20,
            max_calls: 500,
            saved: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl ScriptSettings {
    pub(crate) fn read(node: Node) -> Result<Self, Mistake> {
        node.only(&["enabled", "time", "memory_mb", "max_calls"])?;
        let usual = Self::default();
        let megabytes = node.read(&["memory_mb"], |size| size.count(8..=16_384))?;
        let max_calls = node.read(&["max_calls"], |calls| calls.count(1..=100_000))?;
        Ok(Self {
            is_enabled: node.read(&["enabled"], Node::flag)?.unwrap_or(usual.is_enabled),
            time: node.read(&["time"], Node::duration)?.unwrap_or(usual.time),
            memory: megabytes.map_or(usual.memory, |size| size << 20),
            max_calls: max_calls.unwrap_or(usual.max_calls),
            ..usual
        })
    }

    /// A broken file costs only itself.
    pub(crate) fn load_saved(&mut self, folder: &Path, environment: &Environment) {
        let files = environment.consult(folder).read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> = files.map(|file| file.path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "js"));
        // Such as the `._name.js` of macOS, or an editor's lock.
        files.retain(|file| {
            !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
        });
        files.sort();
        for file in files {
            let script = match read_text(environment.consult(&file)) {
                _ if self.saved.len() == MOST_SAVED => Err(format!("there are over {MOST_SAVED}")),
                Ok(code) => SavedScript::parse(&file, code),
                Err(error) => Err(error.to_string()),
            };
            match script {
                Ok(script) if self.saved.iter().any(|other| other.name == script.name) => {
                    let problem = format!("another file gives the name {}", script.name);
                    self.problems.push(format!("{} is left out: {problem}", file.display()))
                }
                Ok(script) => self.saved.push(script),
                Err(cause) => {
                    self.problems.push(format!("{} is left out: {cause}", file.display()))
                }
            }
        }
    }
}

impl SavedScript {
    /// Reads the JSDoc comment with which the file opens.
    fn parse(file: &Path, code: String) -> Result<Self, String> {
        let name = safe_name(&file.file_stem().unwrap_or_default().to_string_lossy());
        let comment = opening_comment(&code);
        let mut parts =
            comment.split("\n@").map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "));
        let (opening, tags) = (parts.next().unwrap_or_default(), parts.collect::<Vec<_>>());
        let tagged = |name| tags.iter().filter_map(move |tag| tag.strip_prefix(name));
        let description: Vec<_> = [&*opening].into_iter().chain(tagged("description ")).collect();
        let description = description.join(" ");
        let description = description.trim();
        if description.is_empty() {
            return Err("start it with a /** comment */ that says what it does".to_owned());
        }
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for tag in tagged("param ") {
            let (name, schema, is_required) = parameter(tag).ok_or_else(|| {
                format!("write `@param {}` like `@param {{string}} name What it is`", tag.trim())
            })?;
            // `params` itself, and the fields of an object, are no parameters of their own.
            let is_whole = name == "params" && tagged("param ").any(|tag| tag.contains("params."));
            if is_whole
                || name.contains('.')
                    && properties.contains_key(name.split(['.', '[']).next().unwrap_or(name))
            {
                continue;
            }
            properties.insert(name.to_owned(), schema);
            required.extend(is_required.then_some(name));
        }
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        let definition = json!({ "name": name, "description": description, "inputSchema": schema });
        Ok(Self { name, file: file.to_owned(), definition, code })
    }
}

/// Without its stars, and with each tag at the start of a line.
fn opening_comment(code: &str) -> String {
    let is_preamble =
        |line: &&str| line.is_empty() || line.starts_with("//") || line.starts_with("#!");
    let rest = code.lines().map(str::trim).skip_while(is_preamble).collect::<Vec<_>>().join("\n");
    let comment = rest.strip_prefix("/**").and_then(|rest| rest.split_once("*/"));
    let lines = comment.unwrap_or_default().0.lines();
    let lines = lines.map(|line| format!("\n{}", line.trim_start_matches('*').trim()));
    lines.collect::<String>().replace(" @param ", "\n@param ")
}

/// Reads `{type} name text`, `{type} [name] text` or `{type} [name=default] text`.
fn parameter(tag: &str) -> Option<(&str, Value, bool)> {
    let (kind, rest) = tag.trim().strip_prefix('{')?.split_once('}')?;
    let is_optional = kind.ends_with('=') || rest.trim().starts_with('[');
    let (mut schema, rest) = (schema(kind.trim_end_matches('=').trim())?, rest.trim());
    let (name, text) = match rest.strip_prefix('[') {
        Some(rest) => rest.split_once("] ").or_else(|| Some((rest.strip_suffix(']')?, "")))?,
        None => rest.split_once(' ').unwrap_or((rest, "")),
    };
    let text = text.trim_start_matches([' ', '-']).trim_end();
    if !text.is_empty() {
        schema["description"] = text.into();
    }
    let (name, default) = name.split_once('=').unwrap_or((name, ""));
    if !default.is_empty() {
        let value = literal(default)
            .filter(|it| it.is_string() || it.is_null() || schema["type"] != "string");
        schema["default"] = value.unwrap_or(default.trim().into());
    }
    let name = name.trim().trim_start_matches("params.");
    (!name.is_empty()).then_some((name, schema, !is_optional))
}

fn schema(kind: &str) -> Option<Value> {
    Some(match kind.to_lowercase().as_str() {
        "*" | "any" => json!({}),
        plain @ ("string" | "number" | "integer" | "boolean" | "object" | "array") => {
            json!({ "type": plain })
        }
        _ if kind.len() > 1000 => return None,
        _ if kind.contains('|')
            && !kind.contains(['(', '<', '\'', '"'])
            && kind.split('|').any(|it| literal(it).is_none()) =>
        {
            let kinds = kind.split('|').map(|it| schema(it.trim()));
            json!({ "anyOf": kinds.collect::<Option<Vec<_>>>()? })
        }
        _ if let Some(item) = kind.strip_suffix("[]") => {
            json!({ "type": "array", "items": schema(item)? })
        }
        _ if let Some(item) = kind.strip_circumfix("Array<", '>') => {
            json!({ "type": "array", "items": schema(item)? })
        }
        _ if kind.starts_with("Record<") || kind.starts_with("Object<") => {
            json!({ "type": "object" })
        }
        _ if let Some(inner) = kind.strip_circumfix('(', ')') => schema(inner)?,
        _ if let Some(choices) = kind.split('|').map(literal).collect::<Option<Vec<_>>>() => {
            json!({ "enum": choices })
        }
        _ => return None,
    })
}

fn literal(text: &str) -> Option<Value> {
    let quoted = text.trim().strip_circumfix('\'', '\'');
    quoted.map(Value::from).or_else(|| serde_json::from_str(text).ok())
}
