use insta::assert_snapshot;
use serde_json::json;

use crate::{home, shop::tool};

#[test]
fn headers_are_sent_and_never_shown() {
    let mut home = home();
    let _remote = home.remote("s", &["--http", "json", "--token", "right-token"]);
    home.configure("headers = { Authorization = \"Bearer ${TOKEN}\" }");
    home.set("TOKEN", "canary-token");
    let error = home.fails(&["call", "s__echo", "-vv"]);
    assert!(!error.contains("canary") && !home.ok(&["status"]).contains("canary"));
    assert_snapshot!(error.lines().last().unwrap(), @r#"error: Not sent: server s is unavailable: it answered HTTP 401 Unauthorized: Some("[redacted]") is no token of ours. Check the credentials in its headers."#);
    home.set("TOKEN", "right-token");
    home.ok(&["call", "s__echo"]);
}

#[test]
fn a_key_in_the_url_of_an_unreachable_server_is_never_shown() {
    let home = home();
    drop(home.remote("s", &["--http", "json"]));
    home.write("config.toml", home.read("config.toml").replace("/mcp", "/canary?key=canary"));
    let output = home.run(&["index", "-vv"]);
    assert!(output.stdout.contains("it cannot be reached"), "{}", output.stdout);
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("canary"));
}

#[test]
fn an_http_failure_names_its_status_and_is_not_repeated() {
    let home = home();
    let _remote = home.remote("s", &["--http", "events"]);
    let mut client = home.serve();
    let errors =
        [403, 502].map(|status| client.call("s__http_status", json!({ "status": status })).error());
    assert_snapshot!(errors.join("\n"), @"
    Server s refused the call: it answered HTTP 403 Forbidden: the plan does not cover this.
    Outcome unknown: the call was sent to server s, but it answered HTTP 502 Bad Gateway: the plan does not cover this. It may have taken effect, so check before repeating it.
    ");
    assert_eq!(home.events("s", "call").len(), 2);
    client.call("s__echo", json!({})).text();
}

#[test]
fn an_expired_session_is_renewed_once_for_all_callers() {
    let home = home();
    let _remote = home.remote("s", &["--http", "events"]);
    let mut client = home.serve();
    client.call("s__expire_session", json!({})).text();
    let handshakes = home.events("s", "initialize").len();
    let ids: Vec<u64> = (0..5).map(|_| client.send_call("s__echo", json!({}))).collect();
    let told = ids.into_iter().filter(|id| client.receive(*id).text().contains("has restarted"));
    assert_eq!(told.count(), 1);
    assert_eq!(home.events("s", "initialize").len(), handshakes + 1);
    assert_eq!(home.events("s", "call echo").len(), 5);
}

#[test]
fn a_connection_that_drops_mid_call_leaves_the_outcome_unknown() {
    for replies in ["json", "events"] {
        let home = home();
        let remote = home.remote("s", &["--http", replies]);
        let mut client = home.serve();
        assert!(client.call("s__crash", json!({})).error().starts_with("Outcome unknown"));
        // Until its process has gone, the port may still accept a connection.
        drop(remote);
        assert!(client.call("s__echo", json!({})).error().starts_with("Not sent"));
        assert_eq!(home.events("s", "call"), ["crash"]);
    }
}

#[test]
fn marked_arguments_are_repeated_as_headers() {
    let home = home();
    let marked = |header| json!({ "type": "string", "x-mcp-header": header });
    let tools = [tool("go", "", json!({ "a": marked("Region"), "b": marked("Note") }), &[])];
    let file = home.write("s.json", json!({ "tools": tools }).to_string());
    let _remote = home
        .remote("s", &["--http", "json", "--era", "modern", "--catalog", file.to_str().unwrap()]);
    let reply = home.serve().call("s__go", json!({ "a": "eu", "b": "x\r\ny: z" }));
    let expected = json!({ "mcp-param-region": "eu", "mcp-param-note": "=?base64?eA0KeTogeg==?=" });
    assert_eq!(reply.json()["headers"], expected);
}

#[test]
fn an_error_under_another_id_still_reaches_its_call() {
    for replies in ["json", "events"] {
        let home = home();
        let _remote = home.remote("s", &["--http", replies, "--fault", "misaddress-errors"]);
        let mut client = home.serve();
        assert!(client.call("s__fail", json!({ "code": 7 })).error().contains("error 7"));
        client.call("s__expire_session", json!({})).text();
        assert!(client.call("s__echo", json!({})).text().contains("has restarted"));
    }
}

#[test]
fn a_session_that_is_refused_under_the_calls_own_id_is_renewed() {
    let home = home();
    let _remote = home.remote("s", &["--http", "json", "--fault", "blame-session"]);
    let mut client = home.serve();
    client.call("s__expire_session", json!({})).text();
    assert!(client.call("s__echo", json!({})).text().contains("has restarted"));
    assert_eq!(home.events("s", "call echo").len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn no_loopback_address_goes_through_a_proxy() {
    let mut home = home();
    let _proxy = home.remote("proxy", &["--http", "json", "--token", "unknown"]);
    let proxy = home.read("config.toml").split('"').nth(3).unwrap().to_owned();
    for (name, value) in [("HTTP_PROXY", &*proxy), ("NO_PROXY", "example.test")] {
        home.set(name, value);
    }
    let _remote = home.remote("s", &["--http", "json", "--address", "127.0.0.2"]);
    home.ok(&["call", "s__echo"]);
}
