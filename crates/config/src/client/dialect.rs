//! What sets each client's file apart, as data.

use super::template::Syntax;
use crate::Transport;

/// An MCP client whose config we can read.
#[derive(Debug)]
pub struct Client {
    pub name: &'static str,
    /// The user's own files. `APP` is the platform's folder for applications' settings,
    /// `CONFIG` is `~/.config`, `$NAME|DEFAULT` is a variable, and `*` ends a folder's name.
    pub(crate) user_files: &'static [&'static str],
    pub(crate) project_files: &'static [&'static str],
    /// Keys or texts that no other client's file holds.
    pub(crate) marks: &'static [&'static str],
    /// The key over the servers.
    pub(crate) table: &'static str,
    pub(crate) syntax: Syntax,
    /// What a `url` without a `type` means. Some clients refuse it.
    pub(crate) untyped_url: Option<Transport>,
    /// What `"type": "http"` means.
    pub(crate) http: Transport,
    pub(crate) timeout: Unit,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Unit {
    Seconds,
    Milliseconds,
    /// Seconds below 1000, since no client is run with less than a second.
    Either,
}

const USUAL: Client = Client {
    name: "",
    user_files: &[],
    project_files: &[],
    marks: &[],
    table: "mcpServers",
    syntax: Syntax::Editor,
    untyped_url: Some(Transport::Auto),
    http: Transport::Http,
    timeout: Unit::Either,
};

pub(crate) const CLAUDE_CODE: Client = Client {
    name: "claude-code",
    user_files: &["$CLAUDE_CONFIG_DIR|~/.claude.json"],
    project_files: &[".mcp.json"],
    syntax: Syntax::Braces,
    untyped_url: None,
    ..USUAL
};

pub const CLIENTS: &[Client] = &[
    CLAUDE_CODE,
    Client {
        name: "claude-desktop",
        user_files: &[
            "APP/Claude/claude_desktop_config.json",
            "$LOCALAPPDATA|/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
        ],
        marks: &["\"globalShortcut\"", "\"menuBarEnabled\""],
        syntax: Syntax::Literal,
        ..USUAL
    },
    Client {
        name: "cursor",
        user_files: &["~/.cursor/mcp.json"],
        project_files: &[".cursor/mcp.json"],
        marks: &["${workspaceFolder", "${userHome}"],
        ..USUAL
    },
    Client {
        name: "vscode",
        user_files: &["APP/Code/User/mcp.json", "APP/Code - Insiders/User/mcp.json"],
        project_files: &[".vscode/mcp.json"],
        table: "servers",
        syntax: Syntax::VsCode,
        http: Transport::Auto,
        ..USUAL
    },
    Client {
        name: "windsurf",
        user_files: &[
            "~/.codeium/windsurf/mcp_config.json",
            "CONFIG/devin/mcp_config.json",
            "$APPDATA|/devin/mcp_config.json",
        ],
        project_files: &[".devin/mcp_config.json"],
        marks: &["\"serverUrl\""],
        syntax: Syntax::Windsurf,
        ..USUAL
    },
    Client {
        name: "cline",
        user_files: &[
            "~/.cline/data/settings/cline_mcp_settings.json",
            "APP/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ],
        marks: &["\"streamableHttp\""],
        untyped_url: Some(Transport::Sse),
        timeout: Unit::Seconds,
        ..USUAL
    },
    Client {
        name: "roo",
        user_files: &[
            "APP/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
        ],
        project_files: &[".roo/mcp.json"],
        marks: &["\"alwaysAllow\""],
        untyped_url: None,
        timeout: Unit::Seconds,
        ..USUAL
    },
    Client {
        name: "zed",
        user_files: &["CONFIG/zed/settings.json", "$APPDATA|/Zed/settings.json"],
        project_files: &[".zed/settings.json"],
        table: "context_servers",
        syntax: Syntax::Literal,
        untyped_url: Some(Transport::Http),
        timeout: Unit::Seconds,
        ..USUAL
    },
    Client {
        name: "gemini-cli",
        user_files: &["$GEMINI_CLI_HOME|~/.gemini/settings.json"],
        project_files: &[".gemini/settings.json"],
        marks: &["\"httpUrl\""],
        syntax: Syntax::Shell,
        timeout: Unit::Milliseconds,
        ..USUAL
    },
    Client {
        name: "codex",
        user_files: &["~/.codex/config.toml", "$CODEX_HOME|/config.toml"],
        project_files: &[".codex/config.toml"],
        table: "mcp_servers",
        syntax: Syntax::Literal,
        untyped_url: Some(Transport::Http),
        ..USUAL
    },
    Client {
        name: "opencode",
        user_files: &["CONFIG/opencode/opencode.json", "CONFIG/opencode/opencode.jsonc"],
        project_files: &["opencode.json", "opencode.jsonc"],
        table: "mcp",
        syntax: Syntax::OpenCode,
        timeout: Unit::Milliseconds,
        ..USUAL
    },
];
