use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Home, HttpResponse, Listening, eventually};

use crate::home;

pub const HELLO: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
pub const PING: &str = r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#;
pub const VERSION: &str = "MCP-Protocol-Version";
pub const SESSION: &str = "Mcp-Session-Id";

fn with_server() -> Home {
    let home = home();
    home.server("s", &[]);
    home
}

pub fn modern(method: &str, version: &str, mut params: Value) -> String {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = version.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }).to_string()
}

pub fn call(name: &str, arguments: Value) -> Value {
    json!({ "name": "call_tool", "arguments": { "name": name, "arguments": arguments } })
}

pub fn post_modern(gateway: &Listening, params: Value) -> HttpResponse {
    let headers =
        [(VERSION, "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", "call_tool")];
    gateway.request("POST", &headers, &modern("tools/call", "2026-07-28", params))
}

pub fn open_session(gateway: &Listening) -> String {
    gateway.request("POST", &[], HELLO).headers["mcp-session-id"].clone()
}

pub fn ping(gateway: &Listening, session: &str) -> u16 {
    gateway.request("POST", &[(SESSION, session)], PING).status
}

pub fn outcome(response: HttpResponse) -> String {
    let status = response.status;
    let message: Value =
        response.messages().last().map_or(Value::Null, |line| serde_json::from_str(&line).unwrap());
    match message["error"]["message"].as_str() {
        Some(cause) => {
            format!("{status} id {} {} {cause}", message["id"], message["error"]["code"])
        }
        None => status.to_string(),
    }
}

#[test]
fn both_eras_search_and_get_results_byte_for_byte() {
    let result = r#"{"content":[{"type":"hologram","z":"\ud83d","a":1.10}],"future":[1E400,-0]"#;
    let home = with_server();
    let gateway = home.configure("[results]\nmax_tokens = 0").listen(&[]);
    assert!(gateway.address.starts_with("127.0.0.1:"));
    for era in [Era::Legacy, Era::Modern] {
        let mut client = gateway.client(era);
        let reply = client.call("s__raw", json!({ "result": format!("{result}}}") }));
        assert!(reply.line.contains(result), "{}", reply.line);
        assert!(client.search("bytes of text").contains("s__bytes"));
        assert_eq!(client.call("s__bytes", json!({ "size": 3_000_000 })).text().len(), 3_000_000);
    }
}

#[test]
fn clients_that_use_the_same_ids_get_their_own_answers() {
    let home = with_server();
    let gateway = home.listen(&[]);
    let mut clients =
        [Era::Legacy, Era::Legacy, Era::Modern, Era::Modern].map(|era| gateway.client(era));
    let file = |n: usize| home.path(&n.to_string()).to_str().unwrap().to_owned();
    let calls = [0, 1, 2, 3].map(|n| clients[n].send_call("s__wait", json!({ "file": file(n) })));
    eventually("all are under way", || home.events("s", "call wait").len() == 4);
    for n in [2, 1, 3, 0] {
        home.write(&n.to_string(), "");
        assert_eq!(clients[n].receive(calls[n]).text(), file(n));
    }
}

#[test]
fn an_answer_is_json_unless_something_precedes_it_or_it_is_slow() {
    let home = with_server();
    let gateway = home.listen(&[]);
    eventually("an answer is quick", || {
        post_modern(&gateway, call("s__echo", json!({}))).headers["content-type"]
            == "application/json"
    });

    let mut params = call("s__progress", json!({ "steps": 1, "pause": 0 }));
    params["_meta"]["progressToken"] = "p".into();
    let reporting = post_modern(&gateway, params);
    assert_eq!(reporting.headers["content-type"], "text/event-stream");
    let messages: Vec<_> = reporting.messages().collect();
    assert!(messages[0].contains("notifications/progress") && messages[1].contains("done"));

    let slow = post_modern(&gateway, call("s__wait", json!({ "file": home.path("go") })));
    assert_eq!(slow.headers["content-type"], "text/event-stream");
    home.write("go", "");
    assert!(slow.messages().next().unwrap().contains(r#""result""#));
}

#[test]
fn a_question_travels_on_the_stream_of_the_call_that_asks_it() {
    let home = with_server();
    home.configure("[policy]\nask = [\"s__echo\"]");
    let gateway = home.listen(&[]);
    let hello = HELLO.replace(r#""capabilities":{}"#, r#""capabilities":{"elicitation":{}}"#);
    let session = gateway.request("POST", &[], &hello).headers["mcp-session-id"].clone();
    let post =
        |message: Value| gateway.request("POST", &[(SESSION, &session)], &message.to_string());
    let params = call("s__echo", json!({ "n": 41 }));
    let request = json!({ "jsonrpc": "2.0", "id": 5, "method": "tools/call", "params": params });
    let mut stream = post(request.clone()).messages();
    let question: Value = serde_json::from_str(&stream.next().unwrap()).unwrap();
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(outcome(post(request)), "400 id 5 -32600 this id is in use");

    let accept = json!({ "action": "accept", "content": {} });
    assert_eq!(
        post(json!({ "jsonrpc": "2.0", "id": question["id"], "result": accept })).status,
        202
    );
    assert!(stream.next().unwrap().contains("41"));
    assert_eq!(stream.next(), None);
}

#[test]
fn a_changed_list_is_announced_on_the_newest_get_stream() {
    let home = home();
    home.configure("pin = [\"s__later\"]").server("s", &[]);
    let gateway = home.listen(&[]);
    let session = open_session(&gateway);
    let send = |method, body| gateway.request(method, &[(SESSION, &session)], body);
    send("POST", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    send("POST", r#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#).messages().count();
    let (old, new) = (send("GET", ""), send("GET", ""));
    assert_eq!(old.messages().next(), None);
    gateway.client(Era::Modern).call("s__add_tool", json!({ "name": "later" })).text();
    assert!(new.messages().next().unwrap().contains("notifications/tools/list_changed"));
}

#[test]
fn leaving_cancels_a_modern_call_and_only_cancelling_or_delete_a_legacy_one() {
    let home = with_server();
    let gateway = home.listen(&[]);
    let cancelled = || home.events("s", "notifications/cancelled").len();
    let started = |count| eventually("it starts", || home.events("s", "call wait").len() == count);
    let session = open_session(&gateway);
    let send = |method, body: &str| gateway.send(method, &[(SESSION, &session)], body);
    let params = call("s__wait", json!({ "file": "never" }));
    let wait = |id: u8| {
        let request =
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params });
        send("POST", &request.to_string())
    };
    let (left, stays) = (wait(3), wait(4));
    started(2);
    drop(left);

    let mut client = gateway.client(Era::Modern);
    client.send_call("s__wait", json!({ "file": "never" }));
    started(3);
    assert_eq!(cancelled(), 0);
    drop(client);
    eventually("the modern call is cancelled", || cancelled() == 1);

    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":4}}"#;
    assert_eq!(HttpResponse::read(send("POST", cancel)).unwrap().status, 202);
    assert_eq!(HttpResponse::read(stays).unwrap().messages().next(), None);
    eventually("that call is cancelled", || cancelled() == 2);

    assert_eq!(HttpResponse::read(send("DELETE", "")).unwrap().status, 200);
    eventually("the session's last call is cancelled", || cancelled() == 3);
    assert_eq!(ping(&gateway, &session), 404);
}

#[test]
fn the_idlest_session_makes_room_and_one_with_a_stream_never_does() {
    let home = home();
    home.configure("[http]\nmax_sessions = 2");
    let gateway = home.listen(&[]);
    let [first, second] = [(); 2].map(|()| open_session(&gateway));
    assert_eq!(ping(&gateway, &first), 200);
    let third = open_session(&gateway);
    assert_eq!([&first, &second, &third].map(|id| ping(&gateway, id)), [200, 404, 200]);
    let _streams = [&first, &third].map(|id| gateway.request("GET", &[(SESSION, id)], ""));
    assert_snapshot!(outcome(gateway.request("POST", &[], HELLO)), @"503 id 1 -32600 all 2 sessions are in use. Raise `max_sessions`");
}

#[test]
fn an_idle_session_expires_unless_it_has_a_stream() {
    let home = home();
    home.configure("[http]\nsession_timeout = \"2s\"");
    let gateway = home.listen(&[]);
    let listening = open_session(&gateway);
    let _stream = gateway.request("GET", &[(SESSION, &listening)], "");
    let idle = open_session(&gateway);
    eventually("it expires", || {
        // Asking counts as use.
        std::thread::sleep(std::time::Duration::from_millis(2500));
        ping(&gateway, &idle) == 404
    });
    assert_eq!(ping(&gateway, &listening), 200);
}

#[test]
fn host_origin_and_token_are_checked() {
    let home = home();
    home.configure(
        "[http]\nallowed_hosts = [\"MCP.test\"]\nallowed_origins = [\"https://app.test:443/\"]",
    );
    let gateway = home.listen(&[]);
    let outcomes = [
        ("Host", "localhost:1"),
        ("Host", "[::1]"),
        ("Host", "mcp.test:8443"),
        ("Host", "localhost.other.test"),
        ("Host", ""),
        ("Origin", "http://localhost:6274"),
        ("Origin", "https://app.test"),
        ("Origin", "https://app.test:444"),
        ("Origin", "http://127.0.0.1.other.test"),
        ("Origin", "null"),
        ("Authorization", ""),
        ("Authorization", "Bearer"),
        ("Authorization", "Bearer wrong"),
    ]
    .map(|header| format!("{header:?}: {}", outcome(gateway.request("POST", &[header], HELLO))));
    assert_snapshot!(outcomes.join("\n"), @r#"
    ("Host", "localhost:1"): 200
    ("Host", "[::1]"): 200
    ("Host", "mcp.test:8443"): 200
    ("Host", "localhost.other.test"): 403 id null -32600 this Host is not allowed. Add it to `allowed_hosts` in [http]
    ("Host", ""): 403 id null -32600 this Host is not allowed. Add it to `allowed_hosts` in [http]
    ("Origin", "http://localhost:6274"): 200
    ("Origin", "https://app.test"): 200
    ("Origin", "https://app.test:444"): 403 id null -32600 this Origin is not allowed. Add it to `allowed_origins` in [http]
    ("Origin", "http://127.0.0.1.other.test"): 403 id null -32600 this Origin is not allowed. Add it to `allowed_origins` in [http]
    ("Origin", "null"): 403 id null -32600 this Origin is not allowed. Add it to `allowed_origins` in [http]
    ("Authorization", ""): 401 id null -32600 the token is missing or wrong. Send `Authorization: Bearer TOKEN`
    ("Authorization", "Bearer"): 401 id null -32600 the token is missing or wrong. Send `Authorization: Bearer TOKEN`
    ("Authorization", "Bearer wrong"): 401 id null -32600 the token is missing or wrong. Send `Authorization: Bearer TOKEN`
    "#);
    for method in ["GET", "DELETE"] {
        let refused = gateway.request(method, &[("Authorization", "")], "");
        assert_eq!((refused.status, &*refused.headers["www-authenticate"]), (401, "Bearer"));
    }
}

#[test]
fn a_request_that_breaks_the_transports_rules_is_told_why() {
    let home = home();
    let gateway = home.listen(&[]);
    let now = (VERSION, "2026-07-28");
    let search = modern("tools/call", now.1, json!({ "name": "search_tools", "arguments": {} }));
    let calls = ("Mcp-Method", "tools/call");
    let cases: [(&str, &[_], &str); _] = [
        ("PUT", &[], ""),
        ("GET", &[now], ""),
        ("GET", &[], ""),
        ("POST", &[], PING),
        ("POST", &[(SESSION, "unknown")], PING),
        ("POST", &[(VERSION, "1999-01-01")], PING),
        ("POST", &[("Accept", "application/json")], HELLO),
        ("POST", &[("Content-Type", "text/plain")], HELLO),
        ("POST", &[("Content-Length", "67108865")], ""),
        ("POST", &[], ""),
        ("POST", &[], r#"{"jsonrpc":"2.0","id":3,"method":"#),
        ("POST", &[(VERSION, "2025-06-18")], HELLO),
        ("POST", &[now], PING),
        ("POST", &[], &search),
        ("POST", &[now, now], &search),
        ("POST", &[now, ("Mcp-Method", "tools/list")], &search),
        ("POST", &[now, calls], &search),
        ("POST", &[now, calls, ("Mcp-Name", "call_tool")], &search),
        ("POST", &[now, calls, ("Mcp-Name", "=?base64?c2VhcmNoX3Rvb2xz?=")], &search),
        ("POST", &[now, ("Mcp-Method", "ping")], &modern("ping", now.1, json!({}))),
        (
            "POST",
            &[(VERSION, "2999-01-01"), ("Mcp-Method", "tools/list")],
            &modern("tools/list", "2999-01-01", json!({})),
        ),
    ];
    let outcomes =
        cases.map(|(method, headers, body)| outcome(gateway.request(method, headers, body)));
    assert_snapshot!(outcomes.join("\n"), @"
    405 id null -32600 send messages with POST
    405 id null -32600 send messages with POST
    400 id null -32600 Mcp-Session-Id is missing. Send `initialize` to get one
    400 id 2 -32600 Mcp-Session-Id is missing. Send `initialize` to get one
    404 id 2 -32600 the session has ended, or is on another replica. Send `initialize` again. Behind a load balancer, the likely cause is a lack of session affinity
    400 id 2 -32600 MCP-Protocol-Version must be one of 2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28
    406 id null -32600 Accept must list text/event-stream
    415 id null -32600 Content-Type must be application/json
    413 id null -32600 unreadable message: it is over the limit of 64 MiB
    400 id null -32700 the body is empty
    400 id 3 -32700 unreadable message: EOF while parsing a value at line 1 column 33
    400 id 1 -32600 MCP-Protocol-Version must be the version in the body
    400 id 2 -32602 _meta lacks a valid io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities
    400 id 7 -32020 MCP-Protocol-Version must be the version in the body
    400 id 7 -32020 MCP-Protocol-Version must be given once, in ASCII
    400 id 7 -32020 Mcp-Method must be the method in the body
    400 id 7 -32020 Mcp-Name must be the value in the body
    400 id 7 -32020 Mcp-Name must be the value in the body
    200
    404 id 7 -32601 ping
    400 id 7 -32022 Unsupported protocol version
    ");
}

#[cfg(unix)]
#[test]
fn a_batch_is_refused_as_one() {
    let home = home();
    let gateway = home.listen(&[]);
    for batch in [&format!("[{PING}]"), r#"[1, "tools/list", {}, null]"#] {
        assert_eq!(
            outcome(gateway.request("POST", &[], batch)),
            "400 id null -32700 unreadable message: batches are not supported. Send each message by itself"
        );
    }
}

#[test]
fn the_stored_token_is_private_and_lasts() {
    use std::{fs, os::unix::fs::PermissionsExt};
    let home = home();
    let (made, file) = (home.listen(&["-vv"]).token.clone(), home.path("state/http-token-v1"));
    assert_eq!((made.len(), file.metadata().unwrap().permissions().mode() & 0o777), (43, 0o600));
    let log = home.scrub(&home.read("http.log"));
    assert!(
        log.contains("token is in [home]/state/http-token-v1") && !log.contains(&made),
        "{log}"
    );

    home.write("state/http-token-v1", "a-token-of-format-version-1\n");
    let gateway = home.listen(&[]);
    let bearer = ("Authorization", "Bearer a-token-of-format-version-1");
    assert_eq!(gateway.request("POST", &[bearer], HELLO).status, 200);

    fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    assert_snapshot!(home.fails(&["serve", "--http", ":0"]), @"
    error: cannot use [home]/state/http-token-v1: other users have access to it
      help: delete it to get a new token, or set TOOLSIFT_HTTP_TOKEN
    ");
}

#[test]
fn a_token_from_the_environment_comes_before_the_configs_and_no_server_inherits_either() {
    let mut home = with_server();
    home.configure("[http]\ntoken = \"${TEAM_TOKEN}\"");
    assert_snapshot!(home.fails(&["serve", "--http", "0"]), @"
    error: [home]/config.toml:5: `token` needs TEAM_TOKEN, which is not set
      help: set it, or remove `token` to have one made
    ");
    for (name, token) in
        [("TEAM_TOKEN", "hunter2-from-the-config"), ("TOOLSIFT_HTTP_TOKEN", "hunter2-from-outside")]
    {
        home.set(name, token);
        let mut gateway = home.listen(&["-vv"]);
        gateway.token = token.to_owned();
        assert!(
            !gateway.client(Era::Modern).call("s__process", json!({})).text().contains("hunter2")
        );
        gateway.token = "hunter2-wrong".to_owned();
        assert_eq!(gateway.request("POST", &[], HELLO).status, 401);
        assert!(!home.read("http.log").contains("hunter2"));
    }
    assert!(!home.path("state/http-token-v1").exists());
}

#[test]
fn a_bad_address_or_setting_names_its_remedy() {
    let home = home();
    let gateway = home.listen(&[]);
    assert!(home.fails(&["serve", "--http", &gateway.address]).contains("choose another address"));
    assert!(home.run(&["serve", "--http", "nowhere"]).stderr.contains("give a port"));
    let mistakes = ["allowed_hosts = [\"mcp.test:80\"]", "allowed_origins = [\"*\"]"].map(|line| {
        home.write("config.toml", format!("[http]\n{line}"));
        home.fails(&["serve", "--http", "0"])
    });
    assert_snapshot!(mistakes.concat(), @r#"
    error: [home]/config.toml:2: this is not a host
      help: write it in full, without a port: "mcp.example.com"
    error: [home]/config.toml:2: this is not an origin
      help: write it in full: "https://app.example.com"
    "#);
}

#[test]
fn marked_arguments_must_be_repeated_in_headers() {
    let home = home();
    let marked = |kind: &str, header: &str| json!({ "type": kind, "x-mcp-header": header });
    let page = json!({ "type": "object", "properties": { "size": marked("integer", "Size") } });
    let properties = json!({ "city": marked("string", "City"), "page": page });
    let schema = json!({ "type": "object", "properties": properties });
    home.catalog("s", json!([{ "name": "find", "inputSchema": schema }])).ok(&["index"]);
    let gateway = home.listen(&["--passthrough"]);
    let (city, size) = ("Mcp-Param-City", "Mcp-Param-Size");
    for (arguments, header, status) in [
        (json!({ "city": "Oslo" }), (city, "Oslo"), 200),
        (json!({ "city": "Köln" }), (city, "=?base64?S8O2bG4=?="), 200),
        (json!({ "page": { "size": 42 } }), (size, "42.0"), 200),
        (json!({ "page": { "size": 42 } }), (size, "42.5"), 400),
        (json!({ "city": "Oslo" }), (city, "oslo"), 400),
        (json!({ "city": "Oslo" }), (city, ""), 400),
        (json!({ "city": "Oslo" }), (city, "=?base64?!?="), 400),
        (json!({}), (city, "Oslo"), 400),
    ] {
        let headers =
            [(VERSION, "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", "find"), header];
        let params = json!({ "name": "find", "arguments": arguments });
        let response =
            gateway.request("POST", &headers, &modern("tools/call", "2026-07-28", params));
        assert_eq!(response.status, status, "{arguments} with {header:?}");
        response.messages().count();
    }
    assert_eq!(home.events("s", "call find").len(), 3);
}

#[test]
fn a_legacy_calls_progress_precedes_its_answer_on_its_own_stream() {
    let home = home();
    home.catalog("s", json!([{ "name": "chaos", "inputSchema": { "type": "object" } }]));
    let gateway = home.listen(&[]);
    let session = open_session(&gateway);
    let mut params = call("s__chaos", json!({ "act": "flood progress" }));
    params["_meta"]["progressToken"] = "p".into();
    let request = json!({ "jsonrpc": "2.0", "id": 5, "method": "tools/call", "params": params });
    // The answer races the last reports.
    for _ in 0..10 {
        let stream =
            gateway.request("POST", &[(SESSION, &session)], &request.to_string()).messages();
        let messages: Vec<Value> =
            stream.map(|line| serde_json::from_str(&line).unwrap()).collect();
        let (answer, reports) = messages.split_last().unwrap();
        let steps = reports.iter().map(|report| report["params"]["progress"].as_u64().unwrap());
        assert_eq!((Vec::from_iter(steps), &answer["id"]), (Vec::from_iter(1..=500), &json!(5)));
    }
}

#[test]
fn a_modern_client_hears_of_changes_on_its_subscription() {
    let home = home();
    home.configure("pin = [\"s__later\"]").server("s", &[]);
    let gateway = home.listen(&[]);
    let (method, wanted) = ("subscriptions/listen", json!({ "toolsListChanged": true }));
    let request = modern(method, "2026-07-28", json!({ "notifications": wanted }));
    let headers = [(VERSION, "2026-07-28"), ("Mcp-Method", method)];
    let mut stream = gateway.request("POST", &headers, &request).messages();
    assert!(stream.next().unwrap().contains("notifications/subscriptions/acknowledged"));
    let config = home.read("config.toml");
    gateway.client(Era::Legacy).call("s__add_tool", json!({ "name": "later" })).text();
    assert!(stream.next().unwrap().contains("notifications/tools/list_changed"));
    // The list is again as it was when the stream opened.
    home.write("config.toml", config.replace("s__later", "s__never"));
    assert!(stream.next().unwrap().contains("notifications/tools/list_changed"));
}

#[test]
fn modern_calls_with_one_id_and_token_get_only_their_own_progress() {
    let home = with_server();
    let gateway = home.listen(&[]);
    let names = ["one", "two", "three"];
    let streams = names.map(|name| {
        let mut params = call("s__progress", json!({ "steps": 20, "pause": 20, "message": name }));
        params["_meta"]["progressToken"] = "p".into();
        post_modern(&gateway, params)
    });
    for (name, stream) in names.into_iter().zip(streams) {
        let messages = Vec::from_iter(stream.messages().map(|it| it.parse::<Value>().unwrap()));
        let (answer, reports) = messages.split_last().unwrap();
        assert_eq!((reports.len(), &answer["id"]), (20, &json!(7)));
        assert!(reports.iter().all(|report| report["params"]["message"] == name));
    }
}

#[test]
fn a_legacy_call_runs_to_its_end_when_its_client_leaves() {
    let home = with_server();
    let gateway = home.listen(&[]);
    let session = open_session(&gateway);
    let params = call("s__wait", json!({ "file": home.path("go") }));
    let request = json!({ "jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": params });
    let connection = gateway.send("POST", &[(SESSION, &session)], &request.to_string());
    eventually("it starts", || home.events("s", "call wait").len() == 1);
    drop(connection);
    assert_eq!(ping(&gateway, &session), 200);
    home.write("go", "");
    eventually("it ends well", || {
        let log = home.ok(&["log", "--json"]);
        log.contains("s__wait") && log.contains(r#""ok""#)
    });
}

#[cfg(unix)]
#[test]
fn the_state_folder_is_private_when_the_token_is_the_first_thing_in_it() {
    use std::os::unix::fs::MetadataExt;
    let home = with_server();
    let _gateway = home.listen(&[]);
    assert_eq!(home.path("state").metadata().unwrap().mode() & 0o077, 0);
}
