use std::{fs, path::Path, process::Stdio};

use serde_json::json;
use toolsift_testkit::{Client, Era};

use crate::{
    home,
    logins::{PROTECTED, sign_in},
};

/// "canary", as it stands in the Base64 of the URL's user and password.
const ENCODED: &str = "Y2FuYXJ5";

fn contents(folder: &Path, found: &mut Vec<(String, String)>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            contents(&path, found);
        } else {
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            found.push((path.display().to_string(), text));
        }
    }
}

#[test]
fn a_canary_shows_nowhere_even_when_servers_repeat_it() {
    let mut home = home();
    home.set("FROM_OUTSIDE", "canary-variable");
    let mut remotes = Vec::new();
    for (key, replies) in [("http", "json"), ("sse", "sse"), ("gone", "json")] {
        remotes.push(home.remote(key, &["--http", replies, "--fault", "quote-request"]));
        home.configure("headers = { X-Team = \"canary-header\", X-Key = \"${FROM_OUTSIDE}\" }")
            .configure(if key == "sse" { "transport = \"sse\"" } else { "" });
    }
    remotes.pop();
    let keyed = (home.read("config.toml"))
        .replace("http://", "http://canary-user-0123456:canary-password@")
        .replace("/mcp", "/canary-path-0123456789/mcp?k=canary-query");
    home.write("config.toml", keyed);
    home.server("local", &["--fault", "exit-at-start", "--token", "canary-argument"])
        .configure("env = { LAST_WORDS = \"canary-env\" }");
    remotes.push(home.remote("oauth", &[&PROTECTED[..], &["--fault", "refuse-refresh"]].concat()));
    home.configure("oauth = { client_id = \"ours\", client_secret = \"canary-client\" }");
    home.server("working", &[]);

    let mut seen = Vec::new();
    for code in ["wrong", "stale"] {
        seen.push((format!("login {code}"), sign_in(&home, "oauth", code)));
    }
    let tools = ["http__echo", "sse__echo", "gone__echo", "local__echo", "oauth__echo"];
    let calls = tools.map(|tool| vec!["call", tool]);
    let others = ["index", "status", "doctor", "search"]
        .into_iter()
        .flat_map(|command| [vec![command], vec![command, "--json"]]);
    for arguments in others.chain(calls).chain([vec!["search", "echo"]]) {
        let output = home.run(&[&arguments[..], &["-vv"]].concat());
        seen.push((arguments.join(" "), output.stdout + &output.stderr));
    }
    let mut serve = home.command(&["serve", "-vv"]);
    serve.stderr(Stdio::from(fs::File::create(home.path("serve.log")).unwrap()));
    let mut client = Client::start(serve, Era::Legacy);
    seen.extend(tools.map(|tool| (format!("serve {tool}"), client.call(tool, json!({})).line)));
    seen.push(("serve search".to_owned(), client.search("echo canary-header")));
    client.close();
    seen.push(("serve -vv".to_owned(), home.read("serve.log")));

    // Each server did repeat what it was given.
    for tool in ["http__echo", "sse__echo", "local__echo", "oauth__echo"] {
        let (_, text) = seen.iter().find(|(source, _)| *source == format!("call {tool}")).unwrap();
        assert!(text.contains("[redacted]"), "{text}");
    }
    contents(&home.path("cache"), &mut seen);
    contents(&home.path("state"), &mut seen);
    for (source, mut text) in seen {
        // A login holds its own tokens, and a search reply may quote its own query.
        if source.contains("logins") {
            text = text.replace("canary-stale", "").replace("canary-refresh", "");
        } else if source == "serve search" {
            text = text.replace("echo canary-header", "");
        }
        assert!(!text.contains("canary") && !text.contains(ENCODED), "{source}: {text}");
    }
}
