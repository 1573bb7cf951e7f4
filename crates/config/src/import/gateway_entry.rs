//! The one entry that import leaves in a client's file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{ours::without_blanks, secrets, session};
use crate::{
    Client, Environment, Paths,
    client::{Entry, same_file},
    server::Draft,
    variables::{BUILT_IN, WORKSPACE_VARIABLE, references},
};

/// These decide where our files are, and a client may not have them or pass them on.
const PLACES: [&str; 4] = ["TOOLSIFT_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"];

/// How to start this toolsift again.
pub struct Invocation {
    pub binary: PathBuf,
    /// If it is not in its usual place.
    pub config: Option<PathBuf>,
}

impl Invocation {
    /// Whether `draft` runs toolsift, directly or through a wrapper such as `cmd /c`.
    pub(super) fn is_run_by(&self, draft: &Draft) -> bool {
        let is_us = |word: &str| {
            let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
            Path::new(word) == self.binary || matches!(name, "toolsift" | "toolsift.exe")
        };
        let line = [&draft.command].into_iter().chain(&draft.args);
        let mut words = line.flat_map(|text| text.split(' ')).skip_while(|word| !is_us(word));
        is_us(&draft.command) || words.any(|word| word == "serve")
    }

    /// For an entry that serves this very config: its profile, if it has one.
    pub(super) fn serves(
        &self,
        draft: &Draft,
        environment: &Environment,
    ) -> Option<Option<String>> {
        let split = |arg: &'_ String| match arg.split_once('=').filter(|_| arg.starts_with("--")) {
            Some((flag, value)) => vec![flag.to_owned(), value.to_owned()],
            None => vec![arg.clone()],
        };
        let mut words = draft.args.iter().flat_map(split);
        let (mut is_serve, mut profile, mut config) = (false, None, None);
        while let Some(word) = words.next() {
            match word.as_str() {
                "serve" => is_serve = true,
                "--profile" => profile = words.next(),
                "--config" => config = words.next().map(PathBuf::from),
                _ => return None,
            }
        }
        let home = draft.env.iter().find(|(name, _)| name == "TOOLSIFT_HOME");
        let mut theirs = environment.clone();
        theirs.variables.extend(home.and_then(|(name, path)| Some((name.clone(), path.clone()?))));
        let file = |config: Option<PathBuf>, environment: &Environment| {
            let file = config.or_else(|| Some(Paths::discover(environment).ok()?.config_file))?;
            Some(environment.cwd.join(file))
        };
        let is_same = same_file(&file(config, &theirs)?, &file(self.config.clone(), environment)?);
        (is_serve && is_same && self.is_run_by(draft)).then_some(profile)
    }

    fn config_arguments(&self) -> Vec<String> {
        let arguments = |path: &PathBuf| ["--config".to_owned(), path.display().to_string()];
        self.config.iter().flat_map(arguments).collect()
    }

    /// The entry for `profile`, on top of what an earlier one had.
    pub(super) fn entry(
        &self,
        client: &Client,
        profile: &str,
        servers: &[&Entry],
        earlier: Option<&Value>,
        environment: &Environment,
    ) -> Value {
        let mut entry = earlier.filter(|entry| entry.is_object()).cloned().unwrap_or(json!({}));
        let env_key = if client.name == "opencode" { "environment" } else { "env" };
        let mut env = entry[env_key].as_object().cloned().unwrap_or_default();
        let mut passed = entry["env_vars"].as_array().cloned().unwrap_or_default();
        for name in PLACES {
            if let Some(place) = environment.get(name).filter(|place| !place.is_empty()) {
                env.insert(name.into(), environment.path(place, &environment.cwd).to_str().into());
            }
        }
        for (name, written) in
            forwarded(client, servers).into_iter().chain(session::variables(client, environment))
        {
            match written {
                Some(written) => drop(env.entry(name).or_insert(written.into())),
                None if passed.contains(&json!(name)) => {}
                None => passed.push(name.into()),
            }
        }
        let binary = self.binary.display().to_string();
        let args = ["serve", "--profile", profile].map(str::to_owned).to_vec();
        let args = [args, self.config_arguments()].concat();
        match client.name {
            "opencode" => entry["type"] = "local".into(),
            "claude-code" | "vscode" => entry["type"] = "stdio".into(),
            _ => {}
        }
        if client.name == "opencode" {
            entry["command"] = [vec![binary], args].concat().into();
        } else {
            (entry["command"], entry["args"]) = (binary.into(), args.into());
        }
        (entry[env_key], entry["env_vars"]) = (env.into(), passed.into());
        // The client's limit for a call now covers all of these servers.
        let usual = crate::Timeouts::default().call;
        let calls = servers.iter().map(|server| server.draft.timeouts.call);
        let (key, unit, default) = match client.name {
            "cline" | "roo" | "zed" => ("timeout", 1.0, 60.0),
            "codex" => ("tool_timeout_sec", 1.0, 300.0),
            "gemini-cli" => ("timeout", 1000.0, 600.0),
            _ => return without_blanks(entry),
        };
        let limit = entry[key].as_f64().map_or(default, |limit| limit / unit);
        let longest = calls.filter(|call| *call != usual).max().unwrap_or_default().as_secs_f64();
        if longest > limit {
            entry[key] = ((longest * unit).ceil() as u64).into();
        }
        without_blanks(entry)
    }
}

/// The variables that the client must hand us, each with how it spells the value.
fn forwarded(client: &Client, servers: &[&Entry]) -> BTreeMap<String, Option<String>> {
    let mut variables = BTreeMap::new();
    for Entry { draft, inputs } in servers {
        let mut templates = Vec::from_iter(draft.cwd.iter().chain(&draft.env_files).cloned());
        draft.clone().rewrite(|_, template| {
            templates.push(template.to_owned());
            String::new()
        });
        for name in templates.iter().flat_map(|template| references(template)) {
            let is_known = BUILT_IN.contains(&name) || secrets::is_ours(name);
            let (name, written) = match client.name {
                // The other editors start us in the workspace.
                "cursor" if name.starts_with("workspaceFolder") => {
                    (WORKSPACE_VARIABLE, Some("${workspaceFolder}".to_owned()))
                }
                _ if is_known || name.is_empty() || name.starts_with("file:") => continue,
                _ if inputs.contains_key(name) => (name, inputs.get(name).cloned()),
                "codex" => (name, None),
                _ => match client.syntax.forwarding(name) {
                    Some(written) => (name, Some(written)),
                    None => continue,
                },
            };
            variables.insert(name.to_owned(), written);
        }
    }
    variables
}
