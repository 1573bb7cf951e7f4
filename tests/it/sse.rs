use insta::assert_snapshot;
use serde_json::json;

use crate::home;

#[test]
fn the_older_transport_is_found_or_chosen() {
    for transport in ["auto", "sse"] {
        let home = home();
        let _remote = home.remote("s", &["--http", "sse", "--token", "right-token"]);
        home.configure(&format!("transport = {transport:?}"))
            .configure("headers = { Authorization = \"Bearer right-token\" }");
        let mut client = home.serve();
        let gate = home.path("gate");
        let slow = client.send_call("s__wait", json!({ "file": gate }));
        client.call("s__add_tool", json!({ "name": "late" })).text();
        assert!(client.call("s__late", json!({ "a": 1 })).text().contains(r#"{"a":1}"#));
        home.write("gate", "");
        assert!(client.receive(slow).text().ends_with("gate"));
    }
}

#[test]
fn a_fallback_keeps_the_first_error_and_a_choice_has_no_fallback() {
    let home = home();
    let elsewhere = ["--http", "sse", "--endpoint", "http://127.0.0.1:1/messages"];
    let _auto = home.remote("auto", &elsewhere);
    let _http = home.remote("http", &["--http", "sse"]);
    home.configure("transport = \"http\"");
    let _sse = home.remote("sse", &["--http", "json"]);
    home.configure("transport = \"sse\"");
    let errors = ["auto__x", "http__x", "sse__x"].map(|name| home.fails(&["call", name]));
    assert_snapshot!(errors.concat(), @"
    error: Not sent: server auto is unavailable: it answered HTTP 405 Method Not Allowed. Check its url and transport (and as an HTTP+SSE server, it wants its messages sent to another origin, http://127.0.0.1:1, which would get its credentials. If that is the same server, use that origin in its url).
    error: Not sent: server http is unavailable: it answered HTTP 405 Method Not Allowed. Check its url and transport.
    error: Not sent: server sse is unavailable: it answered HTTP 405 Method Not Allowed. Check its url and transport.
    ");
}

#[test]
fn only_a_call_that_was_not_run_is_sent_again() {
    let home = home();
    let _remote = home.remote("s", &["--http", "sse"]);
    let mut client = home.serve();
    client.call("s__expire_session", json!({})).text();
    assert!(client.call("s__echo", json!({})).text().contains("has restarted"));
    let calls = [
        ("s__http_status", json!({ "status": 403 })),
        ("s__http_status", json!({ "status": 502 })),
        ("s__raw", json!({ "result": "{\"x\":NaN}" })),
    ];
    let errors = calls.map(|(name, arguments)| client.call(name, arguments).error());
    assert_snapshot!(errors.join("\n"), @"
    Server s refused the call: it answered HTTP 403 Forbidden: the plan does not cover this.
    Outcome unknown: the call was sent to server s, but it answered HTTP 502 Bad Gateway: the plan does not cover this. It may have taken effect, so check before repeating it.
    Outcome unknown: the call was sent to server s, but its reply cannot be read: invalid JSON: expected value at line 1 column 39. It may have taken effect, so check before repeating it.
    ");
    assert!(client.call("s__crash", json!({})).error().starts_with("Outcome unknown"));
    assert!(client.call("s__echo", json!({})).error().starts_with("Not sent"));
    let run = ["expire_session", "echo", "http_status", "http_status", "raw", "crash"];
    assert_eq!(home.events("s", "call"), run);
}

#[test]
fn an_oversized_event_fails_its_call_alone() {
    let home = home();
    let _remote = home.remote("s", &["--http", "events"]);
    let mut client = home.serve();
    let oversized = client.call("s__bytes", json!({ "size": 65 << 20 }));
    assert!(oversized.error().contains("over the limit of 64 MiB"));
    assert_eq!(client.call("s__bytes", json!({ "size": 1 })).text(), "x");
}
