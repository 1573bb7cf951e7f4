//! Config files in every dialect, their variables, and env files.

use std::{fs, path::Path};

use serde_json::json;
use tempfile::TempDir;
use toolsift_config::{CLIENTS, Client, Config, Environment, Launch};

/// The value of `${TOKEN}`.
pub const SECRET: &str = "q7Zk2Lw9Xv4Rb8Nc5Td1";

/// An empty home, which is also the working directory.
pub fn home() -> (TempDir, Environment) {
    let home = tempfile::tempdir().expect("a scratch folder");
    let path = home.path().to_string_lossy();
    let variables = [("HOME", &*path), ("TOOLSIFT_HOME", "ours"), ("TOKEN", SECRET), ("EMPTY", "")];
    let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
    let environment = Environment { variables, cwd: home.path().into(), ..Default::default() };
    (home, environment)
}

/// Without the slashes on lines that name a file, so that none outside the home is read.
pub fn confined(text: &str) -> String {
    let names_a_file = |line: &str| line.contains("file") || line.contains("File");
    let line = |line: &str| line.replace('/', if names_a_file(line) { "_" } else { "/" });
    text.split_inclusive('\n').map(line).collect()
}

/// Each length has its dialect, which lets the fuzzer choose.
pub fn client_for(text: &str) -> &'static Client {
    &CLIENTS[text.len() % CLIENTS.len()]
}

pub fn file(text: &str) {
    let (text, (_home, environment)) = (confined(text), home());
    for client in [None, Some(client_for(&text))] {
        load(&text, &Environment { client, ..environment.clone() });
    }
}

/// The text as an argument in one dialect and in ours, and as an env file.
pub fn variables(text: &str) {
    let (text, (home, environment)) = (confined(text), home());
    let client = client_for(&text);
    let servers = json!({ "s": { "command": "c", "args": [text] } });
    let file = json!({ "mcpServers": servers, "servers": servers, "context_servers": servers, "mcp": {
        "s": { "type": "local", "command": ["c", text] },
    }});
    let theirs = Environment { client: Some(client), ..environment.clone() };
    let is_literal =
        matches!(client.name, "claude-desktop" | "zed") || !text.contains(['$', '{', '%']);
    if let Some(config) = load(&file.to_string(), &theirs)
        && let Some(Ok(Launch::Stdio(program))) = config.servers.first().map(|s| &s.launch)
        && is_literal
    {
        assert_eq!(program.args[0].expose(), text, "{} has no variable here", client.name);
    }

    fs::write(home.path().join("env"), &text).expect("a scratch file");
    let ours = format!("[servers.s]\ncommand = 'c'\nargs = [{}]\n", json!(text));
    load(&ours, &environment);
    let config = load("[servers.s]\ncommand = 'c'\nenv_file = 'env'", &environment);
    for server in config.expect("a bad env file costs only its server").servers {
        let hidden = server.redactor.redact(&text);
        assert!(hidden.len() <= 3 * text.len(), "redacting multiplies the text");
    }
}

/// No error shows the secret, and each server that holds it can hide it.
fn load(text: &str, environment: &Environment) -> Option<Config> {
    let is_hidden = |shown: &str| !shown.contains(SECRET) || text.contains(SECRET);
    let config = Config::parse(Path::new("config"), text, environment);
    let config = config.inspect_err(|error| assert!(is_hidden(&error.to_string()))).ok()?;
    for server in &config.servers {
        let shown = match &server.launch {
            Err(reason) => reason.to_string(),
            Ok(Launch::Http(remote)) => server.redactor.redact(remote.url.expose()),
            Ok(Launch::Stdio(program)) => {
                let values = program.args.iter().chain(program.env.values());
                let values: Vec<&str> = values.map(|value| value.expose()).collect();
                server.redactor.redact(&format!("{} {}", program.command, values.join(" ")))
            }
        };
        assert!(is_hidden(&shown), "{shown}");
    }
    Some(config)
}
