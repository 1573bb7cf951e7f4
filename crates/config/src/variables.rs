//! `${NAME}` and `${NAME:-default}`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// How far references are followed within defaults.
const DEEPEST: usize = 16;

/// What a config is resolved against: variables and a working directory.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub cwd: PathBuf,
}

impl Environment {
    pub fn current() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { variables, cwd: std::env::current_dir().unwrap_or_default() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let mut all = self.variables.iter();
        let mut on_windows =
            || all.find(|(known, _)| cfg!(windows) && known.eq_ignore_ascii_case(name));
        self.variables.get(name).or_else(|| Some(on_windows()?.1)).map(String::as_str)
    }

    /// `text` as a path, with `~` for the home folder, and relative to `base`.
    pub(crate) fn path(&self, text: &str, base: &Path) -> PathBuf {
        let home = self.get("HOME").or_else(|| self.get("USERPROFILE"));
        match (Path::new(text).strip_prefix("~"), home) {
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
        let mut expanded = String::new();
        let mut rest = template;
        while levels > 0
            && let Some((before, after)) = rest.split_once("${")
        {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
            } else if let Some(end) = closing_brace(after) {
                expanded.extend([before, &self.value(&after[..end], levels)]);
                rest = &after[end + 1..];
            } else {
                break;
            }
        }
        expanded + rest
    }

    fn value(&mut self, reference: &str, levels: usize) -> String {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        let in_file = self.from_files.iter().rfind(|(known, _)| known == name);
        let value = in_file.map(|(_, value)| value.as_str()).or_else(|| self.environment.get(name));
        match (value, default) {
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

/// Where the reference ends whose `${` came just before `text`.
fn closing_brace(text: &str) -> Option<usize> {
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
