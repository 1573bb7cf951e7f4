//! Each client's sample, read in place and imported.

use std::{collections::BTreeMap, fs, net::TcpListener, path::Path};

use serde_json::{Value, json};
use toolsift_config::{Config, Environment, Launch, Secret, ServerConfig, Timeouts, Unavailable};
use toolsift_testkit::Home;

use crate::import::user;

/// Reads a sample, moved to the scratch home and to a port that hangs up.
fn sample(name: &str, home: &Home, port: u16) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/client-configs").join(name);
    let folder = json!(home.path("").canonicalize().unwrap()).to_string();
    (fs::read_to_string(path).unwrap())
        .replace("/home/sam", folder.trim_matches('"'))
        .replace("https://", &format!("http://127.0.0.1:{port}/"))
}

fn hanging_up() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    port
}

/// In the words of expected.json.
fn describe(server: &ServerConfig) -> Value {
    let texts = |settings: &BTreeMap<String, Secret>| {
        Value::from_iter(settings.iter().map(|(name, value)| (name, value.expose())))
    };
    let mut all = match server.launch.as_ref().unwrap() {
        Launch::Stdio(program) => json!({
            "transport": "stdio", "command": program.command, "env": texts(&program.env),
            "args": Value::from_iter(program.args.iter().map(Secret::expose)), "cwd": program.cwd,
            "unsetEnv": Value::from_iter(program.withheld.iter().filter(|name| *name == "DEBUG").cloned()),
        }),
        Launch::Http(remote) => json!({
            "transport": format!("{:?}", remote.transport).to_lowercase(),
            "url": remote.url.expose(), "headers": texts(&remote.headers),
            "oauth": { "clientId": remote.oauth.client_id, "scopes": remote.oauth.scopes },
        }),
    };
    all["callTimeoutMs"] = json!(server.timeouts.call.as_millis() as u64);
    all["startupTimeoutMs"] = json!(server.timeouts.startup.as_millis() as u64);
    all["includeTools"] = json!(server.tools.include);
    all["excludeTools"] = json!(server.tools.exclude);
    all
}

fn check(server: &ServerConfig, expected: &Value, workspace: &Path, context: &str) {
    if expected["enabled"] == false {
        return assert_eq!(server.launch, Err(Unavailable::Disabled), "{context}");
    }
    if expected.get("unresolved").is_some() {
        return assert!(matches!(server.launch, Err(Unavailable::Unset(_))), "{context}");
    }
    let usual = Timeouts::default();
    let defaults = json!({
        "cwd": workspace, "unsetEnv": [], "excludeTools": [],
        "oauth": { "clientId": null, "scopes": [] },
        "callTimeoutMs": usual.call.as_millis() as u64,
        "startupTimeoutMs": usual.startup.as_millis() as u64,
    });
    for (key, value) in describe(server).as_object().unwrap() {
        let wanted = expected.get(key).filter(|value| **value != false).unwrap_or(&defaults[key]);
        assert_eq!(value, wanted, "{context}: {key}");
    }
}

/// `save` gives a text as someone else might have it.
fn every_sample_gives_its_servers(save: fn(&str) -> String, rename: fn(&str) -> String) {
    let port = hanging_up();
    let names: Value = serde_json::from_str(&sample("expected.json", &user(), port)).unwrap();
    assert_eq!(names["samples"].as_object().unwrap().len(), 13);
    for name in names["samples"].as_object().unwrap().keys() {
        let home = user();
        let read = |name| rename(&sample(name, &home, port));
        let all: Value = serde_json::from_str(&read("expected.json")).unwrap();
        let (context, expected) = (&all["context"], &all["samples"][name]);
        for (path, text) in context["files"].as_object().unwrap() {
            home.write(path, text.as_str().unwrap());
        }
        let mut variables: BTreeMap<String, String> =
            serde_json::from_value(context["env"].clone()).unwrap();
        variables.insert("HOME".into(), context["home"].as_str().unwrap().into());
        let cwd = context["workspace"].as_str().unwrap().into();
        let environment = Environment { variables, cwd, ..Default::default() };
        let run = |arguments: &[&str]| {
            let mut command = home.command(arguments);
            let output =
                command.current_dir(&environment.cwd).envs(&environment.variables).output();
            let output = output.unwrap();
            assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
            serde_json::from_slice::<Value>(&output.stdout).unwrap()
        };
        let servers = expected["servers"].as_object().unwrap();
        let text = save(&read(name));
        let file = home.write(name, &text);
        let path = file.to_str().unwrap();

        let in_place = Config::load(&file, &environment).unwrap();
        let usable =
            in_place.servers.iter().filter(|s| !matches!(s.launch, Err(Unavailable::Mistake(_))));
        assert_eq!(usable.clone().count(), servers.len(), "{name}");
        usable.for_each(|server| check(server, &servers[&server.key], &environment.cwd, name));
        let status = run(&["status", "--json", "--config", path]);
        assert_eq!(status["servers"].as_array().unwrap().len(), in_place.servers.len());

        let report = run(&["import", path, "--apply", "--json"]);
        let files = report["files"].as_array().unwrap();
        assert_eq!(files[0]["client"], expected["client"]);
        let fates = || files.iter().flat_map(|file| file["servers"].as_array().unwrap());
        let staying = fates().filter(|fate| fate["action"] == "stay").map(|fate| &fate["name"]);
        assert!(staying.eq(expected["skipped"].as_object().unwrap().keys()), "{name}");
        // The last profile is the one for the workspace.
        let profile = files.iter().filter_map(|file| file["profile"].as_str()).next_back().unwrap();
        let ours = home.path("config.toml");
        let imported = Config::load(&ours, &environment).unwrap().with_profile(profile).unwrap();
        let switched_on = home.read("config.toml").replace("enabled = false", "");
        let switched_on = Config::parse(&ours, &switched_on, &environment).unwrap();
        for (theirs, expected) in servers {
            let key = &fates().rfind(|fate| fate["name"] == *theirs).unwrap()["key"];
            let at = imported.servers.iter().position(|server| *key == server.key).unwrap();
            let is_on = expected["enabled"] == true;
            assert_eq!(
                imported.servers[at].launch.as_ref().is_err_and(|why| why.is_intended()),
                !is_on
            );
            let mut expected = expected.clone();
            expected["enabled"] = true.into();
            check(&switched_on.servers[at], &expected, &environment.cwd, name);
        }

        assert_eq!(run(&["import", path, "--apply", "--json"])["applied"], false, "{name}");
        run(&["import", "--undo", "--json"]);
        assert_eq!(home.read(name), text);
    }
}

#[test]
fn the_samples_give_their_servers() {
    every_sample_gives_its_servers(str::to_owned, str::to_owned);
}

#[test]
fn so_they_do_with_a_bom_crlf_spaces_and_accents() {
    every_sample_gives_its_servers(
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| {
            let text = text.replace("mcp_servers.notes", "mcp_servers.\"notes\"");
            text.replace("\"notes\"", "\"mes notés\"").replace("\"clock\"", "\"時計\"")
        },
    );
}

#[test]
fn the_client_is_told_from_the_flag_the_path_or_the_content() {
    let mut home = user();
    home.set("A", "a");
    let servers =
        json!({ "s": { "command": home.fixture(), "env": { "SEEN": "$A ${A} ${env:A}" } } });
    for (file, table, flag, expected) in [
        ("any.json", "mcpServers", None, "$A a a"),
        ("any.json", "mcpServers", Some("gemini-cli"), "a a a"),
        ("any.json", "context_servers", None, "$A ${A} ${env:A}"),
        ("any.json", "servers", None, "$A ${A} a"),
        ("p/.cursor/mcp.json", "mcpServers", None, "$A ${A} a"),
        ("p/.gemini/settings.json", "mcpServers", None, "a a a"),
        ("claude_desktop_config.json", "mcpServers", None, "$A ${A} ${env:A}"),
    ] {
        home.write(file, json!({ table: servers }).to_string());
        let mut arguments = vec!["call", "s__process", "--config", file];
        arguments.extend(flag.into_iter().flat_map(|client| ["--client", client]));
        let process: Value = serde_json::from_str(&home.ok(&arguments)).unwrap();
        assert_eq!(process["env"]["SEEN"], expected, "{file} {table}");
    }
}
