//! After an import, no client reaches more than it did.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_config::{Config, Environment};
use toolsift_testkit::Home;

use crate::import::{shown, user};

fn servers(names: &[&str]) -> Value {
    names.iter().map(|name| (*name, json!({ "command": format!("no-{name}") }))).collect()
}

fn folder(home: &Home, name: &str) -> String {
    home.write(&format!("{name}/README"), "");
    home.path(name).canonicalize().unwrap().to_str().unwrap().to_owned()
}

/// The plan, and the profiles that it leads to.
fn imported(home: &Home, files: &[&str]) -> String {
    let plan = home.ok(&[&["import"], files].concat());
    home.ok(&[&["import", "--apply"], files].concat());
    assert!(home.ok(&[&["import"], files].concat()).contains("nothing to import"));
    let config = home.read("config.toml");
    plan + &config[config.find("[profiles").unwrap()..]
}

fn claude_code() -> Home {
    let home = user();
    let projects = json!({
        folder(&home, "plain"): { "allowedTools": [] },
        folder(&home, "strict"): {},
        folder(&home, "other"): { "disabledMcpServers": ["mail"], "mcpServers": servers(&["my db"]) },
    });
    let all = servers(&["my db", "mail", "shell", "watched"]);
    home.write(".claude.json", json!({ "mcpServers": all, "projects": projects }).to_string());
    let settings = json!({
        "permissions": {
            "allow": ["mcp__mail"],
            "deny": ["Bash(rm *)", "mcp__my_db__drop_*", "mcp__shell__run(command:rm*)"],
            "ask": ["mcp__mail__send"],
        },
        "hooks": { "PreToolUse": [{ "matcher": "Edit|mcp__watched__.*" }] },
    });
    home.write(".claude/settings.json", settings.to_string());
    home.write("strict/.claude/settings.local.json", r#"{"permissions": {"deny": ["mcp__mail"]}}"#);
    home
}

#[test]
fn claude_codes_rules_carry_over_for_each_project() {
    let home = claude_code();
    assert_snapshot!(imported(&home, &[]));
    let file: Value = serde_json::from_str(&home.read(".claude.json")).unwrap();
    let profile =
        |name| &file["projects"][folder(&home, name)]["mcpServers"]["toolsift"]["args"][2];
    assert_eq!(["plain", "strict"].map(profile), [&Value::Null, &json!("claude-code-strict")]);
}

#[test]
fn the_same_rules_hold_for_the_file_in_place() {
    let home = claude_code();
    let load = |project| {
        let variables = [("HOME".to_owned(), folder(&home, "."))].into();
        let environment =
            Environment { variables, cwd: folder(&home, project).into(), ..Default::default() };
        Config::load(&home.path(".claude.json"), &environment).unwrap().policy
    };
    let tools = ["my-db__drop_all", "my-db__select", "shell__run", "mail__read"];
    assert_eq!(tools.map(|tool| !load("plain").deny.covers(tool)), [false, true, false, true]);
    assert_eq!(tools.map(|tool| !load("strict").deny.covers(tool)), [false, true, false, false]);
    assert!(load("plain").ask.covers("mail__send"));
}

#[test]
fn settings_that_cannot_be_read_keep_the_servers_where_they_are() {
    let home = claude_code();
    home.write(".claude/settings.json", "{ \"permissions\": ");
    assert!(
        home.ok(&["import", "--apply"]).contains("Passed over: [home]/.claude/settings.json:1")
    );
    assert!(!home.path("config.toml").exists());
    home.fails(&["status", "--config", ".claude.json"]);
}

#[test]
fn a_projects_servers_keep_their_gate() {
    let home = user();
    let answers = json!({ "enabledMcpjsonServers": ["yes"], "disabledMcpjsonServers": ["no"] });
    home.write(
        ".claude.json",
        json!({ "projects": { folder(&home, "shop"): answers } }).to_string(),
    );
    home.write(
        "shop/.mcp.json",
        json!({ "mcpServers": servers(&["yes", "no", "unasked"]) }).to_string(),
    );
    let new = json!({ "command": home.fixture(), "args": ["--events", home.path("new.events")] });
    home.write("cloned/.mcp.json", json!({ "mcpServers": { "new": new } }).to_string());
    home.write("cloned/.claude/settings.json", r#"{"enableAllProjectMcpServers": true}"#);
    assert!(home.ok(&["import"]).contains("nothing to import"));
    assert_snapshot!(
        imported(&home, &["shop/.mcp.json", "cloned/.mcp.json"]) + &shown(&home, "shop/.mcp.json")
    );
    home.run(&["index"]);
    assert!(home.starts("new").is_empty());
}

#[test]
fn the_other_clients_rules_carry_over_or_keep_the_server() {
    let home = user();
    let local = |name| json!({ "type": "local", "command": [name] });
    for (path, file) in [
        (
            "my-opencode.json",
            json!({
                "mcp": { "oa": local("no-oa"), "ob": local("no-ob") },
                "tools": { "oa_write*": false }, "permission": { "*": "ask", "oa_send": "ask", "bash": "ask" },
                "agent": { "plan": { "tools": { "ob*": false } } },
            }),
        ),
        (
            "zed.json",
            json!({
                "context_servers": servers(&["za", "zb", "zc"]),
                "agent": {
                    "tool_permissions": { "tools": {
                        "mcp:za:send": { "default": "deny" }, "mcp:zc:send": { "default": "confirm" },
                    } },
                    "profiles": { "p": { "context_servers": { "zb": { "tools": { "x": false } } } } },
                },
            }),
        ),
        (
            "vscode.json",
            json!({ "servers": {
            "boxed": { "command": "no-box", "sandboxEnabled": true },
            "asks": { "command": "no-asks", "env": { "K": "${input:key}" }, "cwd": "sub" },
        } }),
        ),
        (
            "gemini.json",
            json!({ "mcpServers": servers(&["ga", "gb", "gc"]), "tools": { "exclude": ["wipe"] } }),
        ),
        (
            "strict-zed.json",
            json!({
                "context_servers": servers(&["zd"]),
                "agent": { "tool_permissions": { "default": "deny" } },
            }),
        ),
        ("cursor.json", json!({ "mcpServers": servers(&["ca", "cb"]) })),
        (
            ".config/cursor/cli-config.json",
            json!({ "permissions": { "deny": ["Shell(rm)", "Mcp(ca:drop_?)", "Mcp(cb)"] } }),
        ),
        (".gemini/mcp-server-enablement.json", json!({ "gb": { "enabled": false } })),
    ] {
        home.write(path, file.to_string());
    }
    home.write(".gemini/policies/p.toml", "[[rule]]\nmcpName = 'gc'\ndecision = 'deny'");
    home.write(
        "codex.toml",
        "[mcp_servers.c]\ncommand = 'no-c'\ntools.send.approval_mode = 'prompt'\n\
         [mcp_servers.w]\ncommand = 'no-w'\ndefault_tools_approval_mode = 'writes'",
    );
    let files = [
        "my-opencode.json",
        "zed.json",
        "vscode.json",
        "gemini.json",
        "codex.toml",
        "strict-zed.json",
        "cursor.json",
    ];
    assert_snapshot!(imported(&home, &files) + &shown(&home, "vscode.json"));
}

#[test]
fn we_never_import_ourselves_and_an_entry_of_ours_keeps_what_it_served() {
    let home = user();
    home.configure("[servers.had]\ncommand = 'no-had'");
    let mut all = servers(&["a"]);
    all["gateway"] = json!({ "command": "toolsift", "args": ["serve"] });
    all["toolsift"] =
        json!({ "command": "cmd", "args": ["/c", "C:\\bin\\toolsift.exe serve --config x"] });
    all["twin"] = all["a"].clone();
    home.write(".cursor/mcp.json", json!({ "mcpServers": all }).to_string());
    assert_snapshot!(imported(&home, &[]) + &shown(&home, ".cursor/mcp.json"));
}

#[test]
fn an_entry_copied_from_another_client_does_not_widen_that_clients_profile() {
    let home = user();
    home.write(".cursor/mcp.json", json!({ "mcpServers": servers(&["a"]) }).to_string());
    home.ok(&["import", "--apply"]);
    let mut copied: Value = serde_json::from_str(&home.read(".cursor/mcp.json")).unwrap();
    copied["mcpServers"]["b"] = json!({ "command": "no-b" });
    home.write("roo.json", copied.to_string());
    let profiles =
        "[profiles.cursor]\nservers = [\"a\"]\n\n[profiles.roo]\nservers = [\"a\", \"b\"]\n";
    assert!(imported(&home, &["roo.json"]).ends_with(profiles));
    assert!(home.read("roo.json").contains("\"roo\""));
}
