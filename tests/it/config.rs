use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::home;

#[test]
fn a_mistake_gets_its_file_line_cause_and_a_suggestion() {
    let home = home();
    let mistakes = [
        ("a.toml", "[servers.a]\ncomand = \"x\""),
        ("a.toml", "[servers.a]\ncommand = \"x\"\nargs = \"-y\""),
        ("a.toml", "[servers.a]\ncommand = \"C:\\Users\\me\\x\""),
        ("a.toml", "[servers.a]\nurl = \"https://a.test\"\n\nenv = {}"),
        ("a.toml", "\n[servers.a]"),
        ("a.toml", "[servers.a]\ncommand = \"x\"\ntimeout = \"soon\""),
        ("a.toml", "[servers.a]\ncommand = \"x\"\n[servers.a]"),
        ("a.toml", "[servers.a]\ncommand = \"x\"\nenv = { KEY = canary }"),
        ("a.toml", "[serach]"),
        ("a.toml", "[search]\nreply_tokens = 5"),
        ("a.toml", "[mcpServers.a]"),
        ("a.toml", "env_file = \"missing.env\""),
        ("a.json", "{\n\"mcpServers\": {\n\"a\": {} \"b\": {}}}"),
        ("a.json", "{\n\"mcpservers\": {}}"),
        ("a.json", ""),
    ];
    let errors = mistakes.map(|(name, text)| {
        home.write(name, text);
        home.fails(&["status", "--config", name])
    });
    assert_snapshot!(errors.concat() + &home.fails(&["status", "--config", "missing.toml"]));
}

#[test]
fn a_clients_file_works_unchanged_however_it_was_saved() {
    let home = home();
    let command = json!(home.fixture());
    let text = format!(
        "// mine\n{{ \"theme\": 1, \"mcpServers\": {{\n \"s\": {{ \"command\": {command}, \"env\": {{ \"PORT\": 80, }}, \
         \"disabledTools\": [\"crash\"] }}, /* off */\n \"off\": {{ \"command\": {command}, \"disabled\": true }},\n \
         \"odd\": {{ \"args\": [] }},\n}} }}"
    );
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut outputs = [
        text.clone().into_bytes(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        utf16,
    ]
    .map(|bytes| {
        home.write("client.json", bytes);
        home.ok(&["index", "--config", "client.json"])
    })
    .to_vec();
    outputs.dedup();
    assert_snapshot!(outputs.concat(), @"
    SERVER  STATE     TOOLS  PROTOCOL    LISTED
    s       ready     15     2025-11-25  just now
    off     disabled  -      -           -
      it is disabled in the config
    odd     unusable  -      -           -
      client.json:5: server `odd` has neither a command nor a url; give it the program to start, or its address

    15 tools from 3 servers in client.json
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    ");
    assert!(home.fails(&["call", "s__crash", "--config", "client.json"]).contains("no tool named"));
    assert!(home.fails(&["call", "off__echo", "--config", "client.json"]).contains("disabled"));
}

#[test]
fn variables_env_files_and_cwd_reach_the_server() {
    let mut home = home();
    home.set("SET", "set");
    home.write("shared.env", "SHARED=shared\nUNUSED=unused");
    home.write("work/own.env", "\u{feff}OWN='own'\r\n");
    home.configure("env_file = \"shared.env\"").server("s", &[]).configure(
        "cwd = \"work\"\nenv_file = \"work/own.env\"\nenv = { ALL = \"${SET} ${NONE:-default} ${SHARED} ${OWN}\" }",
    );
    let process: Value = serde_json::from_str(&home.ok(&["call", "s__process"])).unwrap();
    let env = ["ALL", "OWN", "UNUSED"].map(|name| process["env"][name].as_str());
    assert_eq!(env, [Some("set default shared own"), Some("own"), None]);
    assert!(process["cwd"].as_str().unwrap().ends_with("work"));
}

#[test]
fn an_unset_variable_disables_that_server_alone_and_says_so() {
    let home = home();
    home.server("tracker", &[]).configure("env = { KEY = \"${TRACKER_TOKEN}\" }").server("s", &[]);
    let outputs = [
        home.ok(&["index"]),
        home.ok(&["search", "echo", "--limit", "1"]),
        home.fails(&["call", "tracker__echo"]),
    ];
    assert_snapshot!(outputs.join("\n"), @"
    SERVER   STATE     TOOLS  PROTOCOL    LISTED
    tracker  unusable  -      -           -
      TRACKER_TOKEN is not set. Set it in an env_file, or where toolsift starts
    s        ready     16     2025-11-25  just now

    16 tools from 2 servers in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`

    s__echo() // Returns the request that it got.
    Server tracker is unavailable: TRACKER_TOKEN is not set. Set it in an env_file, or where toolsift starts

    error: Not sent: server tracker is unavailable: TRACKER_TOKEN is not set. Set it in an env_file, or where toolsift starts.
    ");
    assert!(home.starts("tracker").is_empty());
}

#[test]
fn the_configs_that_we_ship_load() {
    let home = home();
    for name in ["example.toml", "demo.toml"] {
        let path = format!("{}/config/{name}", env!("CARGO_MANIFEST_DIR"));
        assert!(home.ok(&["status", "--config", &path]).contains("unlisted"));
    }
}

#[test]
fn all_that_narrows_access_in_a_clients_file_holds() {
    let mut home = home();
    home.set("THEIRS", "value");
    let servers = json!({
        "s": { "command": home.fixture(), "excludeTools": ["echo"], "disabledTools": ["bytes"] },
        "off": { "enabled": false, "transport": { "command": home.fixture() } },
        "unusable": { "type": "pigeon", "url": "x", "headers": { "Key": "${THEIRS}" } },
    });
    home.write("client.json", json!({ "mcpServers": servers }).to_string());
    for name in ["s__echo", "s__bytes", "off__echo"] {
        home.fails(&["call", name, "--config", "client.json"]);
    }
    assert!(!home.ok(&["call", "s__process", "--config", "client.json"]).contains("THEIRS"));
}

#[test]
fn a_default_may_hold_a_reference() {
    let mut home = home();
    home.set("SET", "set");
    home.server("s", &[]).configure("env = { A = '${SET:-${NONE}} ${NONE:-${SET}/x}' }");
    let process: Value = serde_json::from_str(&home.ok(&["call", "s__process"])).unwrap();
    assert_eq!(process["env"]["A"], "set set/x");
}
