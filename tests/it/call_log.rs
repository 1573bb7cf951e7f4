//! `log`, and `serve --dump`.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use insta::assert_snapshot;
use regex::Regex;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, eventually};

use crate::{
    home,
    stored::{handle, relayed, text},
};

pub fn rows(count: usize) -> String {
    let row = |id| json!({ "id": id, "title": format!("Row {id}"), "state": "open" });
    format!("{:#}", Value::from_iter((0..count).map(row)))
}

pub fn replaced(text: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(text.to_owned(), |text, (pattern, by)| {
        Regex::new(pattern).unwrap().replace_all(&text, *by).into_owned()
    })
}

fn entries(home: &Home, filters: &[&str]) -> Vec<Value> {
    let lines = home.ok(&[&["log", "--json"], filters].concat());
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn exact(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

#[test]
fn the_log_traces_a_session_and_can_be_filtered() {
    let home = home();
    home.server("s", &[]);
    assert!(home.run(&["log"]).stderr.starts_with("The log is empty."));
    let mut client = home.serve();
    client.tool("search_tools", json!({ "queries": ["s__raw", "zorch \u{1b}[2J"] }));
    let stored = handle(&relayed(&mut client, &text(&rows(2000)), None).text());
    client.tool("read_result", json!({ "handle": stored, "select": "length" })).text();
    client.tool("read_result", json!({ "handle": "gone" })).error();
    client.tool("run_script", json!({ "code": "await tools.s.bytes({size: 80}); return 1" }));
    client.tool("call_tool", json!({ "arguments": {} })).error();
    client.call("s__fail", json!({ "code": 7 })).error();
    let waiting = client.send_call("s__wait", json!({ "file": "never" }));
    client.call("s__bytes", json!({ "size": 8 })).text();
    client.notify("notifications/cancelled", json!({ "requestId": waiting }));
    client.close();

    let unsteady = [
        (r"\d{4}-\S+ [\d:]{8}", "2000-01-01 00:00:00"),
        (r" +[\d.]+ m?s  ", " [took]  "),
        (r"[\d,]+ → [\d,]+", "[before → after]"),
        (&stored, "[handle]"),
    ];
    assert_snapshot!(replaced(&home.ok(&["log"]), &unsteady));

    let tokens = &entries(&home, &["--kind", "call", "--tool", "s__raw"])[0]["estimated_tokens"];
    let ratio = tokens["before"].as_f64().unwrap() / exact(&rows(2000)) as f64;
    assert!((0.9..1.2).contains(&ratio) && tokens["after"].as_u64().unwrap() < 1600, "{tokens}");
    let counts = [&["--failed"][..], &["--server", "s"], &["-n", "2"], &["--session", "shell"]];
    assert_eq!(counts.map(|filter| entries(&home, filter).len()), [5, 6, 2, 0]);
    assert_eq!(["1h", "1ms"].map(|age| entries(&home, &["--since", age]).len()), [11, 0]);
    assert!(
        entries(&home, &[]).iter().all(|it| it["arguments"].is_null() && it["result"].is_null())
    );
}

#[test]
fn arguments_and_results_are_kept_on_request_redacted_and_cut() {
    let home = home();
    home.server("s", &[]).configure("env = { TOKEN = \"canary-secret\" }");
    home.configure("[log]\narguments = true\nresults = true\n[mask]\nemails = true");
    let mut client = home.serve();
    let arguments = json!({ "a": "canary-secret", "password": "canary", "to": "canary@a.test" });
    client.call("s__echo", arguments).text();
    // Redaction shortens it, so the secret that the cut splits would come into view.
    for padding in 0..13 {
        let long = "x".repeat(padding) + &"canary-secret".repeat(700);
        client.call("s__echo", json!({ "a": long })).text();
    }
    client.call("s__echo", json!({ "a": "é".repeat(9000) })).text();
    client.close();
    let entries = entries(&home, &[]);
    for kept in entries.iter().flat_map(|entry| [&entry["arguments"], &entry["result"]]) {
        let kept = kept.as_str().unwrap();
        assert!(kept.len() < 4100 && !kept.contains("]c") && !kept.contains("canary"), "{kept}");
    }
    for key in ["arguments", "result"] {
        let first = entries[0][key].as_str().unwrap();
        assert!(first.contains(r#"{"a":"[redacted]","password":"[redacted]","to":"[EMAIL_"#));
    }
}

#[test]
fn queries_are_masked_unlisted_names_are_logged_and_a_server_is_found_by_its_key() {
    let home = home();
    home.server("my.db", &[]).configure("[mask]\nemails = true");
    let mut client = home.serve();
    client.search("mail canary@a.test");
    client.call("my-db__echo", json!({})).text();
    client.request("tools/call", json!({ "name": "my-db__echo" }));
    client.close();
    let query = entries(&home, &["--kind", "search"]).remove(0);
    assert!(query["subject"].as_str().unwrap().starts_with("mail [EMAIL_"), "{query}");
    let calls = entries(&home, &["--kind", "call", "--server", "my.db"]);
    assert_eq!(Vec::from_iter(calls.iter().map(|it| &it["outcome"])), ["ok", "unknown_tool"]);
}

#[test]
fn follow_shows_each_new_entry_and_ends_with_its_reader() {
    let home = home();
    home.server("s", &[]).ok(&["search", "first"]);
    let mut follower =
        home.command(&["log", "-f", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("first"));
    home.ok(&["search", "second"]);
    assert!(lines.next().unwrap().unwrap().contains("second"));
    drop(lines);
    home.ok(&["search", "third"]);
    eventually("it ends", || follower.try_wait().unwrap().is_some());
    assert!(follower.wait().unwrap().success());
}

#[test]
fn a_dump_holds_what_was_sent_with_exact_counts() {
    let home = home();
    home.server("s", &[]);
    let mut client = Client::start(home.command(&["serve", "--dump", "dump"]), Era::Legacy);
    let list = client.request("tools/list", json!({}));
    let search = client.tool("search_tools", json!({ "query": "echo" }));
    let call = relayed(&mut client, &text(&rows(2000)), None);
    client.close();

    let folder = home.path("dump").read_dir().unwrap().next().unwrap().unwrap().path();
    let read = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let index = Vec::from_iter(read("index.jsonl").lines().map(parse));
    let files = Vec::from_iter(index.iter().map(|entry| entry["file"].as_str().unwrap()));
    assert_snapshot!(files.join(" "), @"00001-instructions.txt 00002-tools-list.json 00003-tools-call.json 00004-tools-call.json");
    for (file, reply) in files[1..].iter().zip([&list, &search, &call]) {
        assert_eq!(&parse(&read(file)), reply.result());
    }
    let tokens = Vec::from_iter(index.iter().map(|it| it["tokens"].as_u64().unwrap() as usize));
    assert_eq!(tokens[2..], [exact(&search.text()), exact(&call.text())]);
    let bench = parse(&home.ok(&["bench", "--json"]));
    assert_eq!(bench["toolsift"]["up_front"], tokens[0] + tokens[1]);
    #[cfg(unix)]
    for path in [folder.clone(), folder.join("index.jsonl"), folder.join(files[3])] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert!(home.fails(&["serve", "--dump", "config.toml"]).contains("cannot dump into"));
}
