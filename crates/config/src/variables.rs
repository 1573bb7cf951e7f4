//! `${NAME}`, `${NAME:-default}`, `${file:PATH}` and a few built-in names.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use crate::{Client, source::Source};

/// How far references are followed within defaults.
pub(crate) const DEEPEST: usize = 16;
pub(crate) const BUILT_IN: &[&str] =
    &["workspaceFolder", "workspaceFolderBasename", "userHome", "/"];
/// Names the workspace, for an editor that starts its servers somewhere else.
pub(crate) const WORKSPACE_VARIABLE: &str = "TOOLSIFT_WORKSPACE";

/// What a config is resolved against: variables and a working directory.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// Whose rules a JSON file follows, if the user said so.
    pub client: Option<&'static Client>,
    /// The files that have been looked for on a config's behalf.
    pub consulted: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Environment {
    pub fn current() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { variables, cwd: std::env::current_dir().unwrap_or_default(), ..Self::default() }
    }

    /// Notes that the config depends on `path`, whether or not it exists.
    pub(crate) fn consult<'a>(&self, path: &'a Path) -> &'a Path {
        if let Ok(mut consulted) = self.consulted.lock() {
            consulted.insert(path.to_owned());
        }
        path
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let mut all = self.variables.iter();
        let mut on_windows =
            || all.find(|(known, _)| cfg!(windows) && known.eq_ignore_ascii_case(name));
        self.variables.get(name).or_else(|| Some(on_windows()?.1)).map(String::as_str)
    }

    fn home(&self) -> Option<&str> {
        let [first, second] =
            if cfg!(windows) { ["USERPROFILE", "HOME"] } else { ["HOME", "USERPROFILE"] };
        self.get(first).or_else(|| self.get(second))
    }

    fn built_in(&self, name: &str) -> Option<&str> {
        let named = || self.get(WORKSPACE_VARIABLE).map(Path::new).filter(|path| path.is_dir());
        let workspace = || named().unwrap_or(&self.cwd);
        match name {
            "workspaceFolder" => workspace().to_str(),
            "workspaceFolderBasename" => workspace().file_name()?.to_str(),
            "userHome" => self.home(),
            "/" => Some(std::path::MAIN_SEPARATOR_STR),
            _ => None,
        }
    }

    /// `text` as a path, with `~` for the home folder, and relative to `base`.
    pub(crate) fn path(&self, text: &str, base: &Path) -> PathBuf {
        match (Path::new(text).strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => base.join(text),
        }
    }
}

/// Fills in one server's variables, and remembers which it needed.
pub(crate) struct Expander<'a> {
    environment: &'a Environment,
    /// From env files. The last of a name counts, and comes before the environment's.
    pub from_files: Vec<(String, String)>,
    pub used: BTreeMap<String, String>,
    pub unset: BTreeSet<String>,
}

impl<'a> Expander<'a> {
    pub fn new(environment: &'a Environment, from_files: Vec<(String, String)>) -> Self {
        Self { environment, from_files, used: BTreeMap::new(), unset: BTreeSet::new() }
    }

    pub fn expand(&mut self, template: &str) -> String {
        self.expand_within(template, DEEPEST)
    }

    fn expand_within(&mut self, template: &str, levels: usize) -> String {
        if levels == 0 {
            return template.to_owned();
        }
        let fill = |part| match part {
            Part::Literal(text) => text,
            Part::Reference(reference) => self.value(reference, levels),
        };
        parts(template).into_iter().map(fill).collect()
    }

    fn value(&mut self, reference: &str, levels: usize) -> String {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        if let Some(value) = self.environment.built_in(name) {
            return value.to_owned();
        }
        let file = name.strip_prefix("file:").and_then(|path| {
            Source::open(
                self.environment.consult(&self.environment.path(path, &self.environment.cwd)),
            )
            .ok()
        });
        let name = name.trim_prefix("env:");
        let in_file = self.from_files.iter().rfind(|(known, _)| known == name);
        let value = in_file.map(|(_, value)| value.as_str()).or_else(|| self.environment.get(name));
        match (file.as_ref().map(|file| file.text.trim()).or(value), default) {
            (None | Some(""), Some(default)) => self.expand_within(default, levels - 1),
            (Some(value), _) => {
                self.used.insert(name.to_owned(), value.to_owned());
                value.to_owned()
            }
            (None, None) => {
                self.unset.insert(name.to_owned());
                String::new()
            }
        }
    }
}

/// `text` as a template that gives just that.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// `text` in the capitals and underscores of a variable's name.
pub(crate) fn variable_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}

pub(crate) enum Part<'a> {
    Literal(String),
    /// What stands between the braces.
    Reference(&'a str),
}

pub(crate) fn parts(template: &str) -> Vec<Part<'_>> {
    let (mut parts, mut literal) = (Vec::new(), String::new());
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            literal.extend([before, "${"]);
            rest = after;
        } else if let Some(end) = closing_brace(after) {
            parts.push(Part::Literal(std::mem::take(&mut literal) + before));
            parts.push(Part::Reference(&after[..end]));
            rest = &after[end + 1..];
        } else {
            break;
        }
    }
    parts.push(Part::Literal(literal + rest));
    parts
}

/// The names in a template's references, those within defaults included.
pub(crate) fn references(template: &str) -> impl Iterator<Item = &str> {
    let openings = template.match_indices("${").filter(|(at, _)| !template[..*at].ends_with('$'));
    openings.filter_map(|(at, _)| template[at + 2..].split('}').next()?.split(":-").next())
}

/// Where the reference ends whose `${` came just before `text`.
pub(crate) fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.match_indices(['{', '}']).find_map(|(at, brace)| {
        open += if brace == "{" { i32::from(text[..at].ends_with('$')) } else { -1 };
        (open == 0).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_follow_the_shell() {
        let variables = [("A", "${B}"), ("B", "b"), ("EMPTY", "")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let environment = Environment { variables, ..Default::default() };
        let mut expander = Expander::new(&environment, vec![("F".into(), "f".into())]);
        for (template, expected) in [
            ("x${A}y${env:B}${F}", "x${B}ybf"),
            ("${EMPTY:-d}${EMPTY}${NONE:-a:b}${NONE:-}", "da:b"),
            ("$A $${A} $$ ${open", "$A ${A} $$ ${open"),
        ] {
            assert_eq!(expander.expand(template), expected);
        }
        assert!(expander.unset.is_empty());
        expander.expand("${NONE}");
        assert_eq!(Vec::from_iter(expander.unset), ["NONE"]);
    }
}
