//! The entries that import writes, run as their clients run them.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home};

use crate::{
    import::{shown, user},
    search::hits,
    shop::plain,
};

const CLAUDE: &str = ".claude.json";
const CURSOR: &str = ".cursor/mcp.json";
const CODEX: &str = ".codex/config.toml";

fn server(home: &Home, key: &str) -> Value {
    let tools = ["read", "send", "drop"].map(|name| plain(name, "Handles a record."));
    let catalog = home.write(&format!("{key}.json"), json!({ "tools": tools }).to_string());
    let events = home.path(&format!("{key}.events"));
    json!({ "command": home.fixture(), "args": ["--catalog", catalog, "--events", events] })
}

fn read(home: &Home, file: &str) -> Value {
    serde_json::from_str(&home.read(file)).unwrap()
}

/// With nothing of the environment but what the entry names.
fn start(home: &Home, entry: &Value) -> Client {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = Command::new(text(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(text)).current_dir(home.path(""));
    command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
    command.envs(entry["env"].as_object().unwrap().iter().map(|(name, v)| (name, text(v))));
    command.env("HF_HUB_OFFLINE", "1").env("DBUS_SESSION_BUS_ADDRESS", "unix:path=no-bus");
    Client::start_with(command, Era::Legacy, json!({ "elicitation": {} }))
}

fn tools(home: &Home, entry: &Value) -> String {
    let arguments = json!({ "query": "record", "limit": 20 });
    let reply = start(home, entry).tool("search_tools", arguments).text();
    let mut names = hits(&reply);
    names.sort();
    names.join(" ")
}

#[test]
fn each_entry_has_its_clients_tools_and_enforces_its_rules() {
    let home = user();
    let [db, mail, wiki] = ["db", "mail", "wiki"].map(|key| server(&home, key));
    home.write(CLAUDE, json!({ "mcpServers": { "my db": db, "mail": mail } }).to_string());
    let rules = json!({ "deny": ["mcp__my_db__drop"], "ask": ["mcp__mail__send"] });
    home.write(".claude/settings.json", json!({ "permissions": rules }).to_string());
    home.write(CURSOR, json!({ "mcpServers": { "sql": db, "mail": wiki } }).to_string());
    home.ok(&["import", "--apply"]);

    let [claude, cursor] =
        [CLAUDE, CURSOR].map(|f| read(&home, f)["mcpServers"]["toolsift"].take());
    assert_snapshot!([&claude, &cursor].map(|entry| tools(&home, entry)).join("\n"), @"
    mail__drop mail__read mail__send my-db__read my-db__send
    mail-cursor__drop mail-cursor__read mail-cursor__send my-db__drop my-db__read my-db__send
    ");
    let mut client = start(&home, &claude);
    assert!(client.call("my-db__drop", json!({})).error().contains("policy does not allow"));
    client.call("mail-cursor__read", json!({})).error();
    for action in ["decline", "accept"] {
        let call = client.send_call("mail__send", json!({}));
        client.answer(json!({ "action": action, "content": {} }));
        client.receive(call);
    }
    start(&home, &cursor).call("my-db__drop", json!({})).text();
    let calls = ["db", "mail", "wiki"].map(|key| home.events(key, "call").join(" "));
    assert_eq!(calls, ["drop", "send", ""]);
}

#[test]
fn entries_and_profiles_that_had_every_server_gain_none() {
    let home = user();
    home.catalog("had", json!([plain("read", "Handles a record.")]));
    home.configure("[profiles.careful]\ndeny = ['*__drop']");
    let ours = |args| json!({ "gateway": { "command": "toolsift", "args": args } });
    let project =
        json!({ "mcpServers": ours(json!(["--config", home.path("config.toml"), "serve"])) });
    let claude = json!({ "mcpServers": ours(json!(["serve"])), "projects": { "/shop": project } });
    home.write(CLAUDE, claude.to_string());
    assert!(home.ok(&["import"]).contains("nothing to import"));

    home.write(CURSOR, json!({ "mcpServers": { "db": server(&home, "db") } }).to_string());
    assert_snapshot!(home.ok(&["import", CURSOR]), @"
    cursor: [home]/.cursor/mcp.json
      db  moves
      Its entry serves the profile cursor

    claude-code: [home]/.claude.json
      Its entry serves the profile claude-code

    claude-code: [home]/.claude.json, in /shop
      Its entry serves the profile claude-code-shop

    The profile careful had every server, and now lists those it had.

    Nothing is changed yet. With --apply, the servers move to [home]/config.toml.
    ");
    home.ok(&["import", CURSOR, "--apply"]);
    // As if it had been stopped before this file.
    let finished = [CLAUDE, "config.toml"].map(|file| home.read(file));
    home.write(CLAUDE, claude.to_string());
    home.ok(&["import", CURSOR, "--apply"]);
    assert_eq!([CLAUDE, "config.toml"].map(|file| home.read(file)), finished);
    let file = read(&home, CLAUDE);
    for table in [&file, &file["projects"]["/shop"]] {
        assert_eq!(tools(&home, &table["mcpServers"]["gateway"]), "had__read");
    }
    assert!(home.fails(&["call", "db__read", "--profile", "careful"]).contains("profile"));
    assert!(home.ok(&["import"]).contains("nothing to import"));

    home.configure("# Edited.").ok(&["import", "--undo"]);
    assert_eq!(read(&home, CLAUDE), claude);
    home.ok(&["call", "had__read", "--profile", "careful"]);
}

#[test]
fn servers_never_move_behind_an_entry_that_would_not_serve_them() {
    let home = user();
    let with = |setting: &str, value| {
        let gateway = json!({ "command": "toolsift", "args": ["serve"], setting: value });
        json!({ "mcpServers": { "toolsift": gateway, "db": { "command": "no-db" } } })
    };
    home.write(CURSOR, with("disabled", json!(true)).to_string());
    assert!(home.ok(&["import"]).contains("stays: the entry that runs toolsift is disabled"));

    let before = with("env", json!({ "TOOLSIFT_HOME": home.path("another") }));
    home.write(CURSOR, before.to_string());
    home.ok(&["import", "--apply"]);
    let after = &read(&home, CURSOR)["mcpServers"];
    assert_eq!(after["toolsift"], before["mcpServers"]["toolsift"]);
    assert_eq!(after["toolsift-2"]["args"][2], "cursor");
}

#[test]
fn the_session_reaches_us_by_name_and_no_password_is_copied() {
    let mut home = user();
    home.set("HTTPS_PROXY", "http://me:canary@proxy.invalid");
    home.set("NO_PROXY", "intranet.invalid");
    home.set("SHELL", "/no/shell");
    let files = ["claude_desktop_config.json", ".gemini/settings.json", CODEX];
    for file in &files[..2] {
        home.write(file, r#"{"mcpServers": {"a": {"command": "/no/a"}}}"#);
    }
    home.write(CODEX, "[mcp_servers.a]\ncommand = '/no/a'");
    home.ok(&[&["import", "--apply"], &files[..]].concat());
    let written = files.map(|file| shown(&home, file)).join("\n");
    assert!(!written.contains("canary"));
    assert_snapshot!(written);
}
