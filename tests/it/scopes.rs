//! What a sign-in asks for, and as whom.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::Home;

use crate::{
    home,
    logins::{PROTECTED, sign_in},
};

/// A parameter of the page that `login` would open.
fn asked(home: &Home, parameter: &str) -> String {
    let mut command = home.command(&["login", "s", "--no-browser", "--store", "file"]);
    let mut login = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.starts_with("http")).unwrap();
    login.kill().and_then(|()| login.wait()).unwrap();
    let value = page.split(['?', '&']).find_map(|pair| pair.strip_prefix(&format!("{parameter}=")));
    value.unwrap_or_default().to_owned()
}

fn demand(scope: &str) -> Value {
    let challenge = format!(r#"Bearer error="insufficient_scope", scope="{scope}""#);
    json!({ "status": 403, "challenge": challenge })
}

const CHALLENGING: [&str; 2] = ["--fault", "challenge-posts"];

#[test]
fn a_scope_that_a_call_lacked_joins_the_next_sign_in() {
    let home = home();
    let _remote = home.remote("s", &[&PROTECTED[..], &CHALLENGING].concat());
    assert_eq!(asked(&home, "scope"), "read");
    sign_in(&home, "s", "good");
    let mut client = home.serve();
    client.call("s__echo", json!({})).text();
    assert_snapshot!(client.call("s__http_status", demand("write")).error(), @"Server s refused the call: its login lacks the scope write. Run `toolsift login s`.");
    assert_eq!(home.events("s", "call http_status").len(), 1);
    assert!(!client.call("s__echo", json!({})).text().contains("has restarted"));

    let flood = demand(&"x".repeat(3000));
    assert!(client.call("s__http_status", flood).error().contains("lacks the scope"));
    sign_in(&home, "s", "stale");
    assert_snapshot!(client.call("s__http_status", demand("write")).error(), @"Server s refused the call: its login asked for the scope write, but the server still misses it. Check what your account may do.");
    assert_eq!(asked(&home, "scope"), "read+write");
    home.ok(&["logout", "s"]);
    assert_eq!(asked(&home, "scope"), "read");
}

#[test]
fn scopes_that_the_user_chose_are_never_widened() {
    let home = home();
    let _remote = home.remote("s", &PROTECTED);
    home.configure("oauth.scopes = [\"notes\"]");
    sign_in(&home, "s", "good");
    let error = home.serve().call("s__http_status", demand("write")).error();
    assert!(error.contains("write, which belongs in its oauth.scopes"), "{error}");
    assert_eq!(asked(&home, "scope"), "notes");
}

#[test]
fn a_hosted_document_is_the_client_id_where_the_service_reads_one() {
    for (faults, id) in [
        (&["--fault", "read-documents"][..], "https%3A%2F%2Fexample.test%2Fme.json"),
        (&[], "registered"),
    ] {
        let home = home();
        let _remote = home.remote("s", &[&PROTECTED[..], faults].concat());
        home.configure("oauth.client_metadata_url = \"https://example.test/me.json\"");
        assert_eq!(asked(&home, "client_id"), id);
        home.write("config.toml", home.read("config.toml").replace("/me.json", ""));
        assert!(home.fails(&["status"]).contains("use an https address with a path"));
    }
}
