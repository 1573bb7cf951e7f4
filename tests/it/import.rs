//! `import`: the plan, the files that it writes, and the way back.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_config::{Config, Environment};
use toolsift_testkit::Home;

const CURSOR: &str = ".cursor/mcp.json";
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";

/// A scratch home without a config, in which alone clients' files can be found.
pub fn user() -> Home {
    let mut home = crate::home();
    fs::remove_file(home.path("config.toml")).unwrap();
    let folder = home.path("").canonicalize().unwrap();
    for name in ["HOME", "USERPROFILE"] {
        home.set(name, folder.to_str().unwrap());
    }
    let places = "APPDATA LOCALAPPDATA CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME \
                  CURSOR_CONFIG_DIR XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME XDG_RUNTIME_DIR \
                  HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy \
                  no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";
    places.split(' ').for_each(|name| home.set(name, ""));
    home
}

pub fn shown(home: &Home, file: &str) -> String {
    let text = home.read(file).replace(home.fixture().to_str().unwrap(), "[fixture]");
    home.scrub(&text.replace(env!("CARGO_BIN_EXE_toolsift"), "[toolsift]"))
}

/// Three clients with a server in common, a name in common, comments and other settings.
fn three_clients(command: &Path) -> Home {
    let mut home = user();
    home.set("THEIRS", "a-referenced-canary");
    let write =
        |file, text: &str| home.write(file, text.replace("RUN", &json!(command).to_string()));
    write(
        CURSOR,
        r#"// Mine.
{
  "mcpServers": {
    // For work.
    "notes": { "command": RUN, "env": { "TOKEN": "canary-1 $x \"q\"", "LEVEL": "info" } },
    "db": { "command": RUN, "env": { "KEY": "${env:THEIRS}" } }
  },
  "theme": "dark" // Keep.
}
"#,
    );
    write(
        CODEX,
        r#"model = "m" # Keep.

# My servers.
[mcp_servers.jottings]
command = RUN
env = { LEVEL = "info", TOKEN = 'canary-1 $x "q"' }

[mcp_servers.db]
command = RUN
env_vars = ["THEIRS"]
disabled_tools = ["crash"]

[tui]
animations = false
"#,
    );
    write(
        GEMINI,
        r#"{
  "mcp": { "allowed": ["mail"] },
  "mcpServers": {
    "mail": { "command": RUN, "env": { "A": "$THEIRS" } },
    "wiki": { "httpUrl": "http://127.0.0.1/canary-2-0123456789?key=canary-3", "headers": { "Authorization": "Bearer canary-4" } },
    "odd": { "command": "odd", "args": ["--token", "canary-5", "${T_KEY:-canary-6}", "pg://me:canary-7@h/$THEIRS"] },
    "cloud": { "url": "http://127.0.0.1/", "authProviderType": "google_credentials" }
  }
}
"#,
    );
    home
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let within = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => fs::read(&path).into_iter().map(|bytes| (path.clone(), bytes)).collect(),
    };
    folder.read_dir().into_iter().flatten().flatten().flat_map(|e| within(e.path())).collect()
}

fn clients(home: &Home) -> [String; 3] {
    [CURSOR, CODEX, GEMINI].map(|file| home.read(file))
}

#[test]
fn the_plan_writes_and_starts_nothing() {
    let home = three_clients(&user().fixture());
    let events = home.path("s.events");
    let servers = json!({ "mcpServers": { "s": { "command": home.fixture(), "args": ["--events", events] } } });
    home.write(".claude.json", servers.to_string());
    home.write(".mcp.json", servers.to_string());
    home.write(".codeium/windsurf/mcp_config.json", "{ broken");
    let before = files(&home.path(""));
    assert_snapshot!(home.ok(&["import"]));
    assert_eq!(files(&home.path("")), before);
    assert!(home.fails(&["status"]).contains("toolsift import"));
}

#[test]
fn apply_moves_the_servers_once_and_undo_restores_every_byte() {
    let home = three_clients(&user().fixture());
    let before = clients(&home);
    let output = home.run(&["import", "--apply", "-vv"]);
    let written =
        ["config.toml", CURSOR, CODEX, GEMINI].map(|file| shown(&home, file)).join("\n---\n");
    assert_snapshot!(written);
    assert!(output.stdout.contains("All 63 tools loaded up front"), "{}", output.stdout);
    let again = home.ok(&["import", "--apply", "--json"]);
    assert!(![output.stdout, output.stderr, again, written.clone()].concat().contains("canary"));
    assert_eq!(
        ["config.toml", CURSOR, CODEX, GEMINI].map(|file| shown(&home, file)).join("\n---\n"),
        written
    );
    #[cfg(unix)]
    for (path, bytes) in files(&home.path("")) {
        let mode = std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap());
        assert!(
            mode & 0o077 == 0 || !String::from_utf8_lossy(&bytes).contains("canary"),
            "{path:?}"
        );
    }

    let process = home.ok(&["call", "notes__process", "--profile", "codex"]);
    assert_eq!(
        serde_json::from_str::<Value>(&process).unwrap()["env"]["TOKEN"],
        "canary-1 $x \"q\""
    );
    assert!(home.fails(&["call", "mail__echo", "--profile", "codex"]).contains("profile"));

    assert_snapshot!(home.ok(&["import", "--undo"]), @"
    Restored [home]/.codex/config.toml
    Restored [home]/.gemini/settings.json
    Restored [home]/.cursor/mcp.json
    Removed [home]/config.toml
    Restart your clients.
    ");
    assert_eq!(clients(&home), before);
    let left = files(&home.path("state/imports")).len();
    assert_eq!((left, home.path("config.secrets.env").exists()), (0, false));
    assert_eq!(home.ok(&["import", "--undo"]), "There is no import to undo.\n");
}

#[test]
fn undo_takes_back_only_our_part_of_what_was_edited_since() {
    let home = three_clients("missing".as_ref());
    home.ok(&["import", "--apply"]);
    home.write(CURSOR, home.read(CURSOR).replace("dark", "light"));
    home.write(CODEX, home.read(CODEX) + "\n[mcp_servers.later]\ncommand = \"later\"\n");
    home.write(GEMINI, home.read(GEMINI).replacen('{', "{ // Later.", 1));
    home.ok(&["add", "mine", "--profile", "codex", "--env", "TOKEN=kept", "--", "mine"]);
    home.ok(&["import", "--undo"]);
    let files = ["config.toml", "config.secrets.env", CURSOR, CODEX, GEMINI];
    assert_snapshot!(files.map(|file| shown(&home, file)).join("\n---\n"));
}

#[test]
fn a_later_import_adds_to_the_profile_and_one_file_can_go_back_alone() {
    let home = three_clients("missing".as_ref());
    let before = clients(&home);
    home.ok(&["import", "--apply"]);
    home.write(
        CODEX,
        home.read(CODEX) + "\n[mcp_servers.later]\ncommand = \"later\"\nenv_vars = [\"NEW\"]\n",
    );
    home.ok(&["import", "--apply"]);
    assert!(home.read("config.toml").contains(r#"servers = ["notes", "db-codex", "later"]"#));
    assert!(home.read(CODEX).contains(r#"env_vars = ["THEIRS", "SHELL", "#));
    assert!(home.read(CODEX).contains(r#", "NEW"]"#));
    assert_eq!(home.ok(&["import", "--undo", CURSOR]).lines().count(), 2);
    assert!(home.read(CURSOR) == before[0] && home.read(GEMINI) != before[2]);
    home.ok(&["import", "--undo"]);
    assert!(home.read(CODEX).contains("jottings") && home.read(CODEX).contains("later"));
    assert!(!home.read(CODEX).contains("toolsift") && !home.path("config.toml").exists());
}

#[test]
fn killing_apply_loses_nothing_and_a_second_run_finishes() {
    let start = || three_clients("missing".as_ref());
    let results = |home: &Home| {
        ["config.toml", "config.secrets.env", CURSOR, CODEX, GEMINI].map(|f| shown(home, f))
    };
    let whole = start();
    let before = results(&whole);
    whole.ok(&["import", "--apply"]);
    let after = results(&whole);
    // Each copy, the record and each of the five files is one step. Half steps are drafts.
    for steps in 0..=2 * 13 {
        let home = start();
        let mut run = home.command(&["import", "--apply"]);
        let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let progress = || {
            let is_draft =
                |path: &&PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with(".tmp");
            let all = files(&home.path(""));
            let moved = clients(&home).iter().filter(|text| text.contains("toolsift")).count();
            2 * (all.len() + moved) - all.keys().filter(is_draft).count()
        };
        while progress() < 2 * 3 + steps && run.try_wait().unwrap().is_none() {}
        run.kill().and_then(|()| run.wait()).unwrap();

        let now = results(&home);
        assert!((0..5).all(|at| now[at] == before[at] || now[at] == after[at]), "{steps}");
        assert!(now[2..] == before[2..] || now[..2] == after[..2], "{steps}");
        if home.path("config.toml").exists() {
            Config::load(&home.path("config.toml"), &Environment::default()).unwrap();
        }
        if steps % 3 != 0 {
            home.ok(&["import", "--apply"]);
            assert_eq!(results(&home), after, "{steps}");
        }
        home.ok(&["import", "--undo"]);
        assert_eq!(results(&home), before, "{steps}");
    }
}

#[test]
fn a_record_of_version_1_is_undone_and_a_newer_one_is_left() {
    let home = user();
    let record = r#"{ "version": 1, "config": CONFIG,
        "files": [{ "path": CLIENT, "copy": "2-mcp.json",
                    "removed": [["mcpServers", "a"]], "entries": [["mcpServers", "toolsift"]] }],
        "profiles": [{ "profile": "cursor", "path": CLIENT, "table": ["mcpServers"], "servers": [["a", "a"]] }] }"#;
    let record = record
        .replace("CONFIG", &json!(home.path("config.toml")).to_string())
        .replace("CLIENT", &json!(home.path(CURSOR)).to_string());
    home.write("state/imports/1/before/2-mcp.json", r#"{"mcpServers": {"a": {}}}"#);
    home.write("state/imports/1/after/2-mcp.json", r#"{"mcpServers": {"toolsift": {}}}"#);
    home.write(CURSOR, r#"{"mcpServers": {"toolsift": {}}, "b": 1}"#);
    home.write("state/imports/1/record.json", record.replace(": 1,", ": 2,"));
    assert!(home.fails(&["import", "--undo"]).contains("newer toolsift"));
    home.write("state/imports/1/record.json", record);
    home.ok(&["import", "--undo"]);
    let restored: Value = serde_json::from_str(&home.read(CURSOR)).unwrap();
    assert_eq!(restored, json!({ "mcpServers": { "a": {} }, "b": 1 }));
}

#[cfg(unix)]
#[test]
fn a_linked_utf16_file_stays_one_and_the_entry_names_an_unusual_config() {
    let home = user();
    let text =
        "\u{feff}{\"mcpServers\": {\"é\": {\"command\": \"x\"}, \"é\": {\"command\": \"y\"}}}";
    let real =
        home.write("dotfiles/a", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    std::os::unix::fs::symlink(&real, home.path("link.json")).unwrap();
    home.ok(&["import", "link.json", "--apply", "--config", "new/own.toml"]);
    assert!(
        home.path("link.json").is_symlink() && fs::read(&real).unwrap().starts_with(&[0xff, 0xfe])
    );
    let text = home.scrub(&toolsift_config::read_text(&real).unwrap());
    assert!(
        text.contains(r#""--config", "[home]/new/own.toml""#) && !text.contains("\"é\""),
        "{text}"
    );
    assert!(home.read("new/own.toml").contains("command = \"y\""));
}
