//! What narrows access from outside a server's entry. Each client has its own places for it.

use std::path::{Path, PathBuf};

use super::{
    Client,
    rule::{Effect, Rule},
};
use crate::{
    ConfigError, Environment, Mistake, ToolFilter,
    source::Source,
    tree::{Node, Tree},
};

const GEMINI_SWITCHES: &str = "mcp-server-enablement.json";
const CLAUDE: &str = "mcp__{}__";
const CLAUDE_MANAGED: &str = match std::env::consts::OS.as_bytes() {
    b"macos" => "/Library/Application Support/ClaudeCode/managed-settings.json",
    b"windows" => r"C:\Program Files\ClaudeCode\managed-settings.json",
    _ => "/etc/claude-code/managed-settings.json",
};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Limits {
    pub rules: Vec<Rule>,
    /// Over the names of servers.
    pub servers: ToolFilter,
    /// Of the servers in a `.mcp.json`, those that the user has turned down or let in.
    pub rejected: Vec<String>,
    pub approved: Vec<String>,
    pub approves_all: bool,
}

impl Limits {
    /// Those that hold for the file at `root`, in the folder `project` or everywhere.
    pub fn read(
        client: &Client,
        root: Node,
        project: Option<&Path>,
        environment: &Environment,
    ) -> Result<Self, ConfigError> {
        let mut limits = Self::default();
        // Gemini CLI's lists, which hold in a file that is not known for its own too.
        if client.table != "mcp" {
            limits.servers.include = root.at(&["mcp", "allowed"]).map(Node::texts).transpose()?;
            limits.servers.exclude = texts(root, &["mcp", "excluded"])?;
        }
        let add: fn(&mut Self, Node) -> Result<(), Mistake> = match client.name {
            "claude-code" => Self::claude_code,
            "codex" => Self::codex,
            "cursor" => Self::cursor,
            "gemini-cli" => Self::gemini,
            "opencode" => Self::opencode,
            "zed" => Self::zed,
            _ => return Ok(limits),
        };
        add(&mut limits, root)?;
        // One that cannot be read may hold a rule, so it is an error.
        for path in other_files(client, project, environment)
            .iter()
            .filter(|path| environment.consult(path).exists())
        {
            let source = Source::open(path)?;
            let tree = Tree::parse(&source)?;
            match path.ends_with(GEMINI_SWITCHES) {
                true => limits.gemini_switches(tree.root(&source), root),
                false => add(&mut limits, tree.root(&source))?,
            }
        }
        Ok(limits)
    }

    fn add(&mut self, rule: Rule) {
        if !self.rules.contains(&rule) {
            self.rules.push(rule);
        }
    }

    /// Reads a settings file, or a project's part of `~/.claude.json`.
    pub fn claude_code(&mut self, root: Node) -> Result<(), Mistake> {
        for (list, effect) in [("deny", Effect::Deny), ("ask", Effect::Ask)] {
            for written in texts(root, &["permissions", list])? {
                let rule = |pattern: &str| Rule::new(CLAUDE, pattern, Some(effect));
                match written.split_once('(') {
                    None => self.add(rule(&written)),
                    Some((name, "*)" | ")")) => self.add(rule(name)),
                    Some((name, _)) => self.add(rule(name).inexact("a rule about arguments")),
                }
            }
        }
        for event in ["PreToolUse", "PermissionRequest"] {
            let hooks = root.at(&["hooks", event]).and_then(|hooks| hooks.items().ok());
            for hook in hooks.unwrap_or_default() {
                let matcher = texts(hook, &["matcher"])?.concat();
                for opening in matcher.split('|').filter_map(|name| name.split("mcp__").nth(1)) {
                    // A hook for all servers sees our calls too. Any other is about some names.
                    if !matches!(opening, "" | "*" | ".*") {
                        let plain = opening.split(['.', '(', '[', '\\', '$', ')']).next();
                        let pattern = format!("mcp__{}*", plain.unwrap_or_default());
                        self.add(Rule::new(CLAUDE, pattern, None).inexact("a hook"));
                    }
                }
            }
        }
        let unnamed = Rule::new(CLAUDE, "*", None).inexact("a managed list of servers");
        if root.get("allowedMcpServers").is_some() {
            self.add(unnamed.clone());
        }
        for denied in root.read(&["deniedMcpServers"], Node::items)?.unwrap_or_default() {
            match denied.read(&["serverName"], Node::text)? {
                Some(name) => self.servers.exclude.push(name),
                None => self.add(unnamed.clone()),
            }
        }
        self.servers.exclude.extend(texts(root, &["disabledMcpServers"])?);
        self.rejected.extend(texts(root, &["disabledMcpjsonServers"])?);
        self.approved.extend(texts(root, &["enabledMcpjsonServers"])?);
        self.approves_all |= word(root.get("enableAllProjectMcpServers")) == "true";
        Ok(())
    }

    fn codex(&mut self, root: Node) -> Result<(), Mistake> {
        for server in members(root, &["mcp_servers"]) {
            let tools = members(server, &["tools"]).into_iter();
            let modes = tools.map(|tool| (tool.key, tool.get("approval_mode")));
            for (tool, mode) in modes.chain([("*", server.get("default_tools_approval_mode"))]) {
                let rule = Rule::new("{}/", format!("{}/{tool}", server.key), Some(Effect::Ask));
                match word(mode).as_str() {
                    "prompt" => self.add(rule),
                    "writes" => self.add(rule.inexact("a rule to ask before writes")),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn cursor(&mut self, root: Node) -> Result<(), Mistake> {
        for written in texts(root, &["permissions", "deny"])? {
            if let Some(pattern) = written.strip_circumfix("Mcp(", ')') {
                let tools = if pattern.contains(':') { "" } else { ":*" };
                self.add(Rule::new("{}:", pattern.replace('?', "*") + tools, Some(Effect::Deny)));
            }
        }
        Ok(())
    }

    /// What `gemini mcp disable` wrote, under names in lower case.
    fn gemini_switches(&mut self, switches: Node, settings: Node) {
        for server in members(settings, &["mcpServers"]) {
            if word(switches.at(&[&server.key.to_lowercase(), "enabled"])) == "false" {
                self.servers.exclude.push(server.key.to_owned());
            }
        }
    }

    /// Reads the settings, or a policy file.
    fn gemini(&mut self, root: Node) -> Result<(), Mistake> {
        let excluded = [texts(root, &["tools", "exclude"])?, texts(root, &["excludeTools"])?];
        // One with arguments is the shell's.
        for name in excluded.concat().into_iter().filter(|name| !name.contains('(')) {
            for naming in ["", "{}__", "mcp_{}_"] {
                self.add(Rule::new(naming, &*name, Some(Effect::Deny)));
            }
        }

        self.servers.exclude.extend(texts(root, &["mcp", "excluded"])?);
        for policy in root.read(&["rule"], Node::items)?.unwrap_or_default() {
            let Some(effect) = effect(policy.get("decision")) else { continue };
            let server = policy.read(&["mcpName"], Node::text)?;
            for tool in policy.read(&["toolName"], Node::texts)?.unwrap_or(vec!["*".to_owned()]) {
                let pattern = server.as_ref().map_or(tool.clone(), |s| format!("mcp_{s}_{tool}"));
                for naming in ["{}__", "mcp_{}_"] {
                    self.add(Rule::new(naming, &*pattern, Some(effect)).inexact("a policy file"));
                }
            }
        }
        Ok(())
    }

    fn opencode(&mut self, root: Node) -> Result<(), Mistake> {
        let agents = [members(root, &["agent"]), members(root, &["agents"])].concat();
        for (index, scope) in [root].into_iter().chain(agents).enumerate() {
            let listed = scope.get("permissions").and_then(|list| list.items().ok());
            let listed = listed.into_iter().flatten();
            let keyed = [members(scope, &["tools"]), members(scope, &["permission"])].concat();
            let for_all = scope.get("permission").filter(|setting| setting.text().is_ok());
            let written = (for_all.map(|setting| ("*".to_owned(), Some(setting))).into_iter())
                .chain(keyed.into_iter().map(|setting| (setting.key.to_owned(), Some(setting))))
                .chain(listed.map(|rule| (word(rule.get("action")), rule.get("effect"))));
            for (pattern, setting) in written {
                let setting = setting.map(|setting| setting.get("*").unwrap_or(setting));
                let rule = Rule::new("{}_", pattern.replace('?', "*"), effect(setting));
                match rule.effect {
                    // The client asks about our tools too, and once is enough.
                    Some(Effect::Ask) if rule.pattern == "*" => {}
                    Some(_) if index == 0 => self.add(rule),
                    Some(_) => self.add(Rule { effect: None, ..rule }.inexact("an agent's rule")),
                    None if self.rules.is_empty() => {}
                    None => self.add(rule.inexact("an exception to a rule")),
                }
            }
        }
        Ok(())
    }

    fn zed(&mut self, root: Node) -> Result<(), Mistake> {
        for tool in members(root, &["agent", "tool_permissions", "tools"]) {
            let rule = Rule::new("mcp:{}:", tool.key, effect(tool.get("default")));
            match rule.effect {
                Some(Effect::Deny) => self.add(rule),
                // Zed has no elicitation, so we could only refuse the call.
                Some(Effect::Ask) => self.add(rule.inexact("a rule to confirm calls")),
                None => {}
            }
        }
        // It would deny our tools, and with them the exceptions.
        if word(root.at(&["agent", "tool_permissions", "default"])) == "deny" {
            self.add(Rule::new("mcp:{}:", "*", None).inexact("a denial by default"));
        }
        for profile in members(root, &["agent", "profiles"]) {
            for server in members(profile, &["context_servers"]) {
                if !members(server, &["tools"]).is_empty() {
                    let rule = Rule::new("{}:", format!("{}:*", server.key), None);
                    self.add(rule.inexact("an agent profile"));
                }
            }
        }
        Ok(())
    }
}

fn other_files(client: &Client, project: Option<&Path>, environment: &Environment) -> Vec<PathBuf> {
    let at_home = |path| environment.path(path, &environment.cwd);
    let place = |name, usual| environment.get(name).filter(|set| !set.is_empty()).unwrap_or(usual);
    let in_project = |file| project.map(|folder| folder.join(file));
    let mut files = Vec::new();
    match client.name {
        "claude-code" => {
            let folder = at_home(place("CLAUDE_CONFIG_DIR", "~/.claude"));
            for name in ["settings.json", "settings.local.json"] {
                files.push(folder.join(name));
                files.extend(in_project(".claude").map(|folder| folder.join(name)));
            }
            files.push(CLAUDE_MANAGED.into());
        }
        "cursor" => {
            let in_xdg = at_home(place("XDG_CONFIG_HOME", "~/.config")).join("cursor");
            let folders = [at_home(place("CURSOR_CONFIG_DIR", "~/.cursor")), in_xdg];
            files.extend(folders.map(|folder| folder.join("cli-config.json")));
            files.extend(in_project(".cursor/cli.json"));
        }
        "gemini-cli" => {
            let folder = at_home(place("GEMINI_CLI_HOME", "~")).join(".gemini");
            let policies = folder.join("policies").read_dir().into_iter().flatten().flatten();
            files.extend(policies.map(|file| file.path()));
            files.retain(|file| file.extension().is_some_and(|ending| ending == "toml"));
            files.extend([GEMINI_SWITCHES, "settings.json"].map(|f| folder.join(f)));
        }
        _ => files = client.files(environment),
    }
    files
}

fn effect(setting: Option<Node>) -> Option<Effect> {
    match word(setting).as_str() {
        "deny" | "false" => Some(Effect::Deny),
        "ask" | "ask_user" | "confirm" => Some(Effect::Ask),
        _ => None,
    }
}

fn texts(root: Node, path: &[&str]) -> Result<Vec<String>, Mistake> {
    root.at(path).map_or(Ok(Vec::new()), Node::texts)
}

fn word(node: Option<Node>) -> String {
    node.and_then(|node| node.text().ok()).unwrap_or_default()
}

fn members<'a>(root: Node<'a>, path: &[&str]) -> Vec<Node<'a>> {
    root.at(path).and_then(|table| table.members().ok()).unwrap_or_default()
}
