//! Where clients keep their files, and whose a file is.

use std::{
    env::consts::OS,
    path::{Path, PathBuf},
};

use super::{CLIENTS, Client, dialect::CLAUDE_CODE};
use crate::{Environment, source::Source, tree::Tree};

impl Client {
    pub fn named(name: &str) -> Option<&'static Self> {
        CLIENTS.iter().find(|client| client.name == name)
    }

    /// The client whose file this is, unless it is ours.
    pub(crate) fn of(source: &Source, environment: &Environment) -> Option<&'static Self> {
        let tree = Tree::parse(source).ok();
        let has = |key| tree.as_ref().is_some_and(|tree| tree.root(source).get(key).is_some());
        let path = environment.cwd.join(&source.path);
        if !source.is_json() {
            let is_codex = has("mcp_servers") || path.ends_with(".codex/config.toml");
            return Self::named("codex").filter(|_| is_codex && !has("servers"));
        }
        let json = || CLIENTS.iter().filter(|client| client.name != "codex");
        let fitting = || json().filter(|client| has(client.table));
        let is_marked = |client: &&Self| client.marks.iter().any(|mark| source.text.contains(mark));
        (environment.client)
            .or_else(|| json().find(|client| client.keeps(&path, environment)))
            .or_else(|| fitting().find(|client| client.is_in_name(&path)))
            .or_else(|| fitting().find(|_| !has(CLAUDE_CODE.table)))
            .or_else(|| fitting().find(is_marked))
            .or(Some(&CLAUDE_CODE))
    }

    fn keeps(&self, path: &Path, environment: &Environment) -> bool {
        // The last two parts tell a file, or one if it is its client's alone.
        let is_like = |file: &&str| match Vec::from_iter(file.rsplit('/'))[..] {
            [name @ ("mcp.json" | "settings.json"), folder, ..] => {
                path.ends_with(Path::new(folder).join(name))
            }
            [name, ..] => path.ends_with(name),
            [] => false,
        };
        self.user_files.iter().chain(self.project_files).any(is_like)
            || self.files(environment).iter().any(|file| file == path)
    }

    /// As in `cursor.json` or `old-gemini.jsonc`.
    fn is_in_name(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let words = name.replace(|c: char| !c.is_alphanumeric(), "-");
        format!("-{words}-").contains(&format!("-{}-", self.name.trim_end_matches("-cli")))
    }

    /// The folder of the project, if `path` is a project's file.
    pub(crate) fn project_of(&self, path: &Path, environment: &Environment) -> Option<PathBuf> {
        let file = self.project_files.iter().find(|file| path.ends_with(file))?;
        let folder = path.ancestors().nth(file.split('/').count())?;
        let is_users = self.files(environment).iter().any(|own| same_file(own, path));
        (!is_users).then(|| folder.to_owned())
    }

    /// The user's own files that exist.
    pub(crate) fn files(&self, environment: &Environment) -> Vec<PathBuf> {
        let places = self.user_files.iter().flat_map(|file| locate(file, OS, environment));
        places.filter(|path| path.is_file()).collect()
    }
}

pub(crate) fn same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn locate(pattern: &str, os: &str, environment: &Environment) -> Vec<PathBuf> {
    let mut parts = pattern.split('/');
    let root = match (parts.next().unwrap_or_default(), os) {
        ("APP", "macos") => "|~/Library/Application Support",
        ("APP", "windows") => "$APPDATA|~/AppData/Roaming",
        ("APP" | "CONFIG", _) => "$XDG_CONFIG_HOME|~/.config",
        (other, _) => other,
    };
    let (variable, default) = root.split_once('|').unwrap_or(("", root));
    let set = environment.get(variable.trim_start_matches('$')).filter(|value| !value.is_empty());
    let root = set.or(Some(default).filter(|default| !default.is_empty()));
    let root = Vec::from_iter(root.map(|root| environment.path(root, &environment.cwd)));
    parts.fold(root, |folders, part| {
        let within = |folder: PathBuf| match part.strip_suffix('*') {
            None => vec![folder.join(part)],
            Some(opening) => (folder.read_dir().into_iter().flatten().flatten())
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(opening))
                .map(|entry| entry.path())
                .collect(),
        };
        folders.into_iter().flat_map(within).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platform_has_its_folders() {
        let local = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(local.path().join("Packages/Claude_x1")).unwrap();
        let variables =
            [("HOME", "/h"), ("APPDATA", "/r"), ("LOCALAPPDATA", local.path().to_str().unwrap())];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let environment = Environment { variables, ..Default::default() };
        for (pattern, os, expected) in [
            ("APP/a", "linux", "/h/.config/a".into()),
            ("APP/a", "macos", "/h/Library/Application Support/a".into()),
            ("APP/a", "windows", "/r/a".into()),
            ("CONFIG/a", "macos", "/h/.config/a".into()),
            ("$UNSET|~/a", "linux", "/h/a".into()),
            (
                "$LOCALAPPDATA|/Packages/Claude_*",
                "windows",
                local.path().join("Packages/Claude_x1"),
            ),
        ] {
            assert_eq!(locate(pattern, os, &environment), [expected]);
        }
        assert!(locate("$UNSET|/a", "linux", &environment).is_empty());
    }
}
