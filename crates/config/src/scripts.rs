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
        files.sort();
        for file in files {
            let script = match read_text(environment.consult(&file)) {
                _ if self.saved.len() == MOST_SAVED => Err(format!("there are over {MOST_SAVED}")),
                Ok(code) => SavedScript::parse(&file, code),
                Err(error) => Err(error.to_string()),
            };
            match script {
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
        let preamble =
            code.lines().take_while(|line| line.trim().is_empty() || line.starts_with("//"));
        let rest = code.lines().skip(preamble.count()).collect::<Vec<_>>().join("\n");
        let comment = rest.trim_start().strip_prefix("/**").and_then(|rest| rest.split_once("*/"));
        let lines = comment.unwrap_or_default().0.lines();
        let lines: Vec<&str> =
            lines.map(|line| line.trim().trim_start_matches('*').trim()).collect();
        let comment = format!(" {}", lines.join(" "));
        let mut parts = comment.split(" @");
        let description = parts.next().unwrap_or_default().trim();
        if description.is_empty() {
            return Err("start it with a /** comment */ that says what it does".to_owned());
        }
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for tag in parts.filter_map(|tag| tag.strip_prefix("param ")) {
            let (name, schema, is_required) = parameter(tag).ok_or_else(|| {
                format!("write `@param {}` like `@param {{string}} name What it is`", tag.trim())
            })?;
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

/// Reads `{type} name text`, `{type} [name] text` or `{type} [name=default] text`.
fn parameter(tag: &str) -> Option<(&str, Value, bool)> {
    let (kind, rest) = tag.trim().strip_prefix('{')?.split_once('}')?;
    let (mut schema, rest) = (schema(kind.trim())?, rest.trim());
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
        schema["default"] = literal(default).unwrap_or(default.trim().into());
    }
    let name = name.trim().trim_start_matches("params.");
    (!name.is_empty()).then_some((name, schema, !rest.starts_with('[')))
}

fn schema(kind: &str) -> Option<Value> {
    Some(match kind.to_lowercase().as_str() {
        "*" | "any" => json!({}),
        plain @ ("string" | "number" | "integer" | "boolean" | "object" | "array") => {
            json!({ "type": plain })
        }
        _ if kind.len() > 1000 => return None,
        _ if let Some(item) = kind.strip_suffix("[]") => {
            json!({ "type": "array", "items": schema(item)? })
        }
        _ => json!({ "enum": kind.split('|').map(literal).collect::<Option<Vec<_>>>()? }),
    })
}

fn literal(text: &str) -> Option<Value> {
    let quoted = text.trim().strip_prefix('\'').and_then(|text| text.strip_suffix('\''));
    quoted.map(Value::from).or_else(|| serde_json::from_str(text).ok())
}
