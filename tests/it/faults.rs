//! Ways in which servers and gateways have been seen to fail.

use std::fs;

use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, eventually};

use crate::{home, search::hits, shop::plain};

#[test]
fn a_server_that_failed_again_and_again_is_used_once_it_works() {
    let home = home();
    home.server("s", &["--catalog", "later.json"]);
    let mut client = home.serve();
    eventually("it backs off", || {
        client.call("s__a", json!({})).error().contains("next try is in")
    });
    home.write("later.json", json!({ "tools": [plain("a", ""), plain("crash", "")] }).to_string());
    eventually("it is back", || client.call("s__a", json!({})).result().get("isError").is_none());
    // The failures are forgotten, so the next one costs no wait.
    client.call("s__crash", json!({})).error();
    client.call("s__a", json!({})).text();
}

#[test]
fn a_server_that_refuses_connections_costs_the_others_nothing() {
    let home = home();
    drop(home.remote("gone", &["--http", "json"]));
    let reply = home.server("s", &[]).serve().search("echo");
    assert_eq!(hits(&reply)[0], "s__echo");
    assert!(reply.contains("Server gone is unavailable"), "{reply}");
}

#[test]
fn calls_that_share_an_id_each_get_their_own_answer() {
    let home = home();
    home.server("s", &[]).ok(&["index"]);
    let mut client = home.serve();
    for file in ["one", "two"] {
        let arguments = json!({ "name": "s__wait", "arguments": { "file": file } });
        let params = json!({ "name": "call_tool", "arguments": arguments });
        let call = json!({ "jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": params });
        client.write(&call.to_string());
    }
    eventually("both have arrived", || home.events("s", "call").len() == 2);
    for file in ["two", "one"] {
        home.write(file, "");
        assert_eq!(client.receive(900).text(), file);
    }
}

#[test]
fn a_launcher_in_a_folder_with_spaces_gets_its_arguments_whole() {
    let home = home();
    let fixture = home.fixture().display().to_string();
    #[cfg(windows)]
    home.write("my tools/launch.cmd", format!("@\"{fixture}\" %*"));
    #[cfg(unix)]
    fs::set_permissions(
        home.write("my tools/launch", format!("#!/bin/sh\nexec '{fixture}' \"$@\"")),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let (args, path) = (json!(["--events", "a & b.events"]), json!(home.path("my tools")));
    home.configure(&format!("[servers.s]\ncommand = 'launch'\nargs = {args}\nenv.PATH = {path}"));
    home.ok(&["call", "s__echo"]);
    assert_eq!(home.events("a & b", "call"), ["echo"]);
}

#[test]
fn two_projects_that_use_one_entry_each_get_their_own_directory() {
    let home = home();
    home.server("s", &[]);
    let clients = ["one", "two"].map(|project| {
        fs::create_dir(home.path(project)).unwrap();
        let mut command = home.command(&["serve"]);
        command.current_dir(home.path(project));
        (project, Client::start(command, Era::Legacy))
    });
    for (project, mut client) in clients {
        let process = client.call("s__process", json!({})).json();
        assert!(process["cwd"].as_str().unwrap().ends_with(project));
    }
}

#[test]
fn a_server_is_stopped_for_idleness_only_where_its_config_asks() {
    let home = home();
    home.server("kept", &[]).server("idle", &[]).configure("idle_timeout = '200ms'").ok(&["index"]);
    let mut client = home.serve();
    let pid = client.call("kept__process", json!({})).json()["pid"].clone();
    // A call under way is not idleness, however long it takes.
    let slow = json!({ "steps": 1, "pause": 700 });
    assert_eq!(client.call("idle__progress", slow).text(), "done");
    eventually("it has stopped", || home.events("idle", "eof").len() == 2);
    assert!(client.call("idle__echo", json!({})).text().contains("idle has restarted"));
    assert_eq!(client.call("kept__process", json!({})).json()["pid"], pid);
}

#[test]
fn progress_keeps_a_call_alive_past_its_timeout() {
    let home = home();
    home.server("s", &[]).configure("timeout = '2s'");
    let reply = home.serve().call("s__progress", json!({ "steps": 25, "pause": 100 }));
    assert_eq!(reply.text(), "done");
}

#[test]
fn a_server_that_answers_calls_keeps_its_tools_whatever_else_it_rejects() {
    let home = home();
    home.server("s", &["--fault", "list-only-once"]);
    home.ok(&["index"]);
    let mut client = home.serve();
    for _ in 0..2 {
        client.call("s__echo", json!({})).json();
        assert_eq!(hits(&client.search("echo"))[0], "s__echo");
    }
    assert_eq!(home.starts("s").len(), 2);
}

#[test]
fn an_odd_error_to_discovery_leads_to_the_older_handshake() {
    let home = home();
    home.server("s", &["--fault", "odd-error-on-probe"]);
    home.serve_in(Era::Modern).call("s__echo", json!({})).json();
    assert!(!home.events("s", "initialize").is_empty());
}

#[test]
fn a_listing_that_may_not_be_cached_still_serves_searches() {
    let home = home();
    // It gives its listing a `ttlMs` of zero.
    home.server("s", &["--era", "modern"]).ok(&["index"]);
    assert_eq!(hits(&home.serve().search("echo"))[0], "s__echo");
    assert_eq!(home.starts("s").len(), 1);
}

#[test]
fn our_own_text_names_the_servers_and_stays_short_however_many_there_are() {
    let home = home();
    for n in 0..300 {
        home.configure(&format!(
            "[servers.tracker-{n}]\ncommand = '${{UNSET}}'\ndescription = 'tickets of team {n}'"
        ));
    }
    let mut client = home.serve();
    let listed = client.request("tools/list", json!({}));
    let texts = [&client.greeting["instructions"], &listed.result()["tools"][0]["description"]];
    for text in texts.map(Value::to_string) {
        assert!(
            text.contains("tracker-0") && text.contains(" more") && text.len() < 2048,
            "{text}"
        );
    }
}
