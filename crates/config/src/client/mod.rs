//! A client's own config, unchanged.
//!
//! The file is not ours, so keys that we do not know are ignored, and an entry that we
//! cannot use costs only that server. Whatever narrows access is honoured.

mod dialect;
mod entry;
mod limits;
mod locate;
mod rule;
mod template;

use std::path::{Path, PathBuf};

pub use dialect::{CLIENTS, Client};
pub(crate) use {entry::Entry, limits::Limits, locate::same_file, rule::Effect};

use crate::{
    Config, ConfigError, Environment, Mistake,
    error::nearest,
    safe_name,
    server::Draft,
    source::Source,
    tree::{Node, Tree},
};

/// One table of servers, and what narrows them.
pub(crate) struct Scope {
    /// The keys that lead to the table.
    pub table: Vec<String>,
    pub project: Option<PathBuf>,
    pub entries: Vec<Entry>,
    pub limits: Limits,
    /// The servers of a `.mcp.json` that the user has neither let in nor turned down.
    pub unapproved: Vec<String>,
}

pub(crate) struct ClientFile<'a> {
    pub client: &'static Client,
    pub source: &'a Source,
    tree: Tree,
    environment: &'a Environment,
}

impl<'a> ClientFile<'a> {
    pub fn parse(
        client: &'static Client,
        source: &'a Source,
        environment: &'a Environment,
    ) -> Result<Self, Mistake> {
        Ok(Self { client, source, tree: Tree::parse(source)?, environment })
    }

    fn root(&self) -> Node<'_> {
        self.tree.root(self.source)
    }

    fn path(&self) -> PathBuf {
        self.environment.cwd.join(&self.source.path)
    }

    /// The projects for which Claude Code's own file holds servers and switches.
    pub fn projects(&self) -> Vec<&str> {
        let all = self.root().get("projects").filter(|_| self.client.name == "claude-code");
        let all = all.and_then(|all| all.members().ok()).unwrap_or_default();
        all.into_iter().map(|project| project.key).collect()
    }

    /// Of those, the one that we run in: the working directory, or else its repository.
    pub fn current_project(&self) -> Option<&str> {
        let cwd = self.environment.cwd.as_path();
        let repository = cwd.ancestors().find(|folder| folder.join(".git").exists());
        let known =
            |folder| self.projects().into_iter().find(|key| same_file(key.as_ref(), folder));
        known(cwd).or_else(|| known(repository?))
    }

    /// The file's main table, or that of one of its [`projects`](Self::projects).
    pub fn scope(&self, project: Option<&str>) -> Result<Scope, ConfigError> {
        let (root, path) = (self.root(), self.path());
        let mut table = project.map_or(Vec::new(), |key| vec!["projects", key]);
        table.push(self.client.table);
        // OpenCode 2 keeps them a level deeper, where OpenCode 1 may have a server of that name.
        let is_table = |node: Node| node.get("type").is_none_or(|kind| kind.text().is_err());
        if self.client.name == "opencode" && root.at(&["mcp", "servers"]).is_some_and(is_table) {
            table.push("servers");
        }
        let own_folder = self.client.project_of(&path, self.environment);
        let is_gated = own_folder.is_some() && self.client.name == "claude-code";
        let folder = project.map(PathBuf::from).or(own_folder);
        let mut limits = Limits::read(self.client, root, folder.as_deref(), self.environment)?;
        if let Some(switches) = project.and_then(|key| root.at(&["projects", key])) {
            limits.claude_code(switches)?;
        }
        let gated = folder.as_ref().filter(|_| is_gated);
        let was_opened = gated.map(|folder| self.approvals(folder, &mut limits)).transpose()?;

        let nodes = root.at(&table).map(Node::members).transpose()?.unwrap_or_default();
        let read = |node: Node| {
            let mut entry = Entry::read(node, self.client, path.parent().unwrap_or(&path));
            let is_rejected = is_gated && limits.rejected.iter().any(|name| name == node.key);
            if is_rejected || !limits.servers.allows(node.key) {
                entry.switch_off();
            }
            entry
        };
        let entries: Vec<Entry> = nodes.into_iter().map(read).collect();
        // Until the folder has been opened, an approval may have come with the repository.
        let is_approved = |name: &String| {
            was_opened.is_none_or(|opened| {
                opened && (limits.approves_all || limits.approved.contains(name))
            })
        };
        let enabled = entries.iter().filter(|entry| entry.draft.left_out.is_none());
        let names = enabled.map(|entry| entry.draft.key.clone());
        let unapproved = names.filter(|name| !is_approved(name)).collect();
        let table = table.into_iter().map(str::to_owned).collect();
        Ok(Scope { table, project: folder, entries, limits, unapproved })
    }

    /// Adds what `~/.claude.json` says of a project, and tells whether it was ever opened.
    fn approvals(&self, folder: &Path, limits: &mut Limits) -> Result<bool, ConfigError> {
        let mut is_known = false;
        for path in self.client.files(self.environment) {
            let source = Source::open(self.environment.consult(&path))?;
            let file = ClientFile::parse(self.client, &source, self.environment)?;
            let keys = file.projects().into_iter().filter(|key| same_file(key.as_ref(), folder));
            for switches in keys.filter_map(|key| file.root().at(&["projects", key])) {
                limits.claude_code(switches)?;
                is_known = true;
            }
        }
        Ok(is_known)
    }

    /// What the client would run in the working directory.
    pub fn config(&self) -> Result<(Config, Vec<Draft>), ConfigError> {
        let Scope { mut entries, mut limits, project, .. } = self.scope(None)?;
        if let Some(key) = self.current_project() {
            let own = self.scope(Some(key))?;
            let is_shadowed =
                |entry: &Entry| own.entries.iter().any(|own| own.draft.key == entry.draft.key);
            entries.retain(|entry| !is_shadowed(entry));
            entries.extend(own.entries);
            limits = own.limits;
        }
        if entries.is_empty() && self.root().get(self.client.table).is_none() {
            return Err(self.no_servers().into());
        }
        if project.is_none() {
            let here = Some(self.environment.cwd.as_path());
            limits
                .rules
                .extend(Limits::read(self.client, self.root(), here, self.environment)?.rules);
        }
        let mut config = Config::default();
        let names: Vec<String> = entries.iter().map(|entry| safe_name(&entry.draft.key)).collect();
        let mut uses = std::collections::HashMap::<&str, usize>::new();
        names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        for (entry, name) in entries.iter_mut().zip(&names) {
            if !limits.servers.allows(&entry.draft.key) {
                entry.switch_off();
            }
            // Keys that come out alike are told apart by a suffix.
            let is_shared = uses[name.as_str()] > 1;
            let suffix = if is_shared && *name != entry.draft.key { "-*" } else { "" };
            for (effect, pattern) in limits.patterns(&entry.draft.key, &format!("{name}{suffix}")) {
                match effect {
                    Effect::Deny => config.policy.deny.push(pattern),
                    Effect::Ask => config.policy.ask.push(pattern),
                }
            }
        }
        Ok((config, entries.into_iter().map(|entry| entry.draft).collect()))
    }

    fn no_servers(&self) -> Mistake {
        let (root, table) = (self.root(), self.client.table);
        let cause = format!("there is no `{table}` object");
        let members = root.members().unwrap_or_default();
        match members.into_iter().find(|member| nearest(member.key, &[table]).is_some()) {
            Some(near) => near.mistake(cause, format!("rename `{}` to `{table}`", near.key)),
            None => root.mistake(
                cause,
                format!(r#"list servers like {{ "{table}": {{ "NAME": {{ … }} }} }}"#),
            ),
        }
    }
}

impl Limits {
    /// The rules about the client's server `theirs`, over the tools of our server `ours`.
    pub fn patterns(&self, theirs: &str, ours: &str) -> Vec<(Effect, String)> {
        let mut patterns = Vec::new();
        for rule in &self.rules {
            let tools = rule.tools(theirs).into_iter();
            patterns
                .extend(tools.filter_map(|tool| Some((rule.effect?, format!("{ours}__{tool}")))));
        }
        patterns
    }

    /// A rule about `server` that we could not keep exactly.
    pub fn inexact_rule(&self, server: &str) -> Option<&'static str> {
        self.rules.iter().find_map(|rule| rule.inexact.filter(|_| !rule.tools(server).is_empty()))
    }
}
