use std::{
    io::{Read, Write},
    process::{Child, Stdio},
};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Home, eventually};

use crate::home;

const RESULT: &str = r#"{"content":[{"type":"image","data":"AAEC","mimeType":"image/png","x":1},{"type":"hologram","z":"\ud83d","a":1.10}],"tools":[],"structuredContent":{"z":12345678901234567890123,"a":[1E400,-0]},"_meta":{"k":null},"future":true}"#;

#[test]
fn json_passes_unchanged_on_every_transport_and_in_every_pair_of_eras() {
    let home = home();
    let mut remotes = Vec::new();
    let mut servers = Vec::new();
    for era in ["legacy", "modern"] {
        home.server(era, &["--era", era]);
        servers.push(era.to_owned());
        for replies in ["json", "events"] {
            servers.push(format!("{era}-{replies}"));
            remotes
                .push(home.remote(&format!("{era}-{replies}"), &["--era", era, "--http", replies]));
        }
    }
    servers.push("sse".to_owned());
    remotes.push(home.remote("sse", &["--http", "sse"]));
    let arguments = r#"{"z":12345678901234567890123,"a":[0.10,{"y":null,"b":"é\u0000"}]}"#;
    for (era, ending) in [(Era::Legacy, "}}"), (Era::Modern, r#","resultType":"complete"}}"#)] {
        let mut client = home.serve_in(era);
        for server in &servers {
            let reply = client.call(&format!("{server}__raw"), json!({ "result": RESULT }));
            assert!(
                reply.line.ends_with(&format!("{}{ending}", &RESULT[..RESULT.len() - 1])),
                "{server}: {}",
                reply.line
            );
            let echo =
                client.call(&format!("{server}__echo"), serde_json::from_str(arguments).unwrap());
            assert!(echo.text().contains(arguments), "{server}: {}", echo.line);
            assert_eq!(echo.result().get("resultType").is_some(), era == Era::Modern);
        }
    }
}

#[test]
fn a_result_keeps_its_bytes_wherever_its_bulk_lies_and_its_buffer_grows() {
    let home = home();
    home.configure("[results]\nmax_tokens = 0").server("stdio", &[]);
    let _remotes = ["json", "events", "sse"].map(|kind| home.remote(kind, &["--http", kind]));
    let mut client = home.serve();
    for size in [(64 << 10) - 100, 64 << 10, (768 << 10) - 100, 768 << 10] {
        let bulk = format!(r#""bulk":{}"#, json!(toolsift_testkit::records(size)));
        for position in 0..3 {
            let mut members = vec![r#""content":[{"type":"text","text":"é"}]"#, r#""z":1.10"#];
            members.insert(position, &bulk);
            let result = format!("{{{}}}", members.join(","));
            for server in ["stdio", "json", "events", "sse"] {
                let reply = client.call(&format!("{server}__raw"), json!({ "result": result }));
                assert!(
                    reply.line.ends_with(&format!(r#""result":{result}}}"#)),
                    "{server}, {size}"
                );
            }
        }
    }
}

#[test]
fn structured_content_alone_also_comes_as_text() {
    let home = home();
    home.server("s", &["--era", "modern"]);
    let result = json!({ "result": r#"{"content":[ ],"structuredContent":[1]}"# });
    for (era, structured) in [(Era::Modern, json!([1])), (Era::Legacy, json!({ "result": [1] }))] {
        let reply = home.serve_in(era).call("s__raw", result.clone());
        assert_eq!(
            (reply.text().as_str(), &reply.result()["structuredContent"]),
            ("[1]", &structured)
        );
    }
}

#[test]
fn a_large_result_passes_whole_and_an_oversized_one_fails_alone() {
    let home = home();
    home.server("s", &[]).configure("[results]\nmax_tokens = 0");
    let mut client = home.serve();
    assert_eq!(client.call("s__bytes", json!({ "size": 20 << 20 })).text().len(), 20 << 20);
    assert!(
        client
            .call("s__bytes", json!({ "size": 65 << 20 }))
            .error()
            .contains("over the limit of 64 MiB")
    );
    assert_eq!(client.call("s__bytes", json!({ "size": 1 })).text(), "x");
}

#[test]
fn failures_name_the_server_and_the_connection_survives() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    let errors = [
        client.call("s__fail", json!({ "code": -32000 })),
        client.call("s__fail", json!({ "code": -32602 })),
        client.call("s__raw", json!({ "result": "{\"a\": NaN}" })),
        client.call("s__raw", json!({ "result": "7" })),
        client.call(
            "s__raw",
            json!({ "result": r#"{"isError":true,"content":[{"type":"text","text":"its own"}]}"# }),
        ),
    ];
    assert_snapshot!(errors.map(|reply| reply.error()).join("\n"), @"
    Server s answered with error -32000: the fixture says no.
    Server s answered with error -32602: the fixture says no.
    s__fail() // Answers with a JSON-RPC error of `code`.
    Outcome unknown: the call was sent to server s, but its reply cannot be read: invalid JSON: expected value at line 1 column 40. It may have taken effect, so check before repeating it.
    Outcome unknown: the call was sent to server s, but its reply cannot be read: its result is not an object, or its id or method is wrong. It may have taken effect, so check before repeating it.
    its own
    ");
    client.call("s__echo", json!({})).text();
    assert_eq!(home.starts("s").len(), 1);
}

#[test]
fn calls_overlap_on_one_process_and_each_gets_its_own_reply() {
    let home = home();
    home.server("s", &[]);
    home.ok(&["index"]);
    let mut client = home.serve();
    let files: Vec<String> = (0..10).map(|n| format!("gate{n}")).collect();
    let ids: Vec<u64> =
        files.iter().map(|file| client.send_call("s__wait", json!({ "file": file }))).collect();
    for (id, file) in ids.into_iter().zip(&files).rev() {
        home.write(file, "");
        assert_eq!(&client.receive(id).text(), file);
    }
    assert_eq!(home.starts("s").len(), 2);
}

#[test]
fn progress_and_metadata_are_relayed() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve_in(Era::Modern);
    let mut call = |name: &str, arguments: Value| {
        let arguments = json!({ "name": name, "arguments": arguments });
        let meta = json!({ "progressToken": "mine", "example.com/run": "7" });
        client.request(
            "tools/call",
            json!({ "name": "call_tool", "arguments": arguments, "_meta": meta }),
        )
    };
    let meta = call("s__echo", json!({})).json()["_meta"].clone();
    assert_eq!((&meta["example.com/run"], meta.as_object().unwrap().len()), (&json!("7"), 2));
    call("s__progress", json!({ "steps": 3 })).text();
    let reports = client.notifications.iter().map(|note| &note["params"]);
    let reports: Vec<_> = reports
        .map(|report| (report["progressToken"].as_str(), report["progress"].as_f64()))
        .collect();
    assert_eq!(reports, [1.0, 2.0, 3.0].map(|step| (Some("mine"), Some(step))));
}

#[test]
fn a_cancelled_or_overdue_call_is_cancelled_downstream_and_not_repeated() {
    let home = home();
    home.server("patient", &[]).server("hasty", &[]).configure("timeout = \"200ms\"");
    let mut client = home.serve();
    let id = client.send_call("patient__wait", json!({ "file": "never" }));
    eventually("the call arrives", || !home.events("patient", "call").is_empty());
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_snapshot!(client.call("hasty__wait", json!({ "file": "never" })).error(), @"Outcome unknown: the call was sent to server hasty, but it did not answer within its timeout of 200ms, and was told to stop. It may have taken effect, so check before repeating it.");
    for server in ["patient", "hasty"] {
        eventually("the server is told", || {
            home.events(server, "notifications/cancelled").len() == 1
        });
        assert_eq!(home.events(server, "call"), ["wait"]);
    }
}

#[test]
fn an_unreadable_request_is_refused_and_the_next_is_served() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    for (id, arguments) in [(901, "NaN"), (902, &deep)] {
        client.write(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"arguments":{arguments}}}}}"#));
        assert_eq!(client.receive(id).message["error"]["code"], -32700);
    }
    client.call("s__echo", json!({})).text();
}

/// A gateway that has been sent a handshake and one call, with id 1. Nothing reads its stdout.
fn piped(home: &Home, name: &str, arguments: Value) -> Child {
    let mut command = home.command(&["serve"]);
    let gateway = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let info = json!({ "name": "script", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
    let arguments = json!({ "name": name, "arguments": arguments });
    let call =
        json!({ "name": "call_tool", "arguments": arguments, "_meta": { "progressToken": 1 } });
    for (id, method, params) in [(0, "initialize", hello), (1, "tools/call", call)] {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(gateway.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    gateway
}

#[test]
fn a_script_that_closes_stdin_at_once_gets_a_slow_answer() {
    let home = home();
    home.server("s", &[]);
    let gateway = piped(&home, "s__progress", json!({ "steps": 1, "pause": 6000 }));
    let output = String::from_utf8(gateway.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.contains(r#""text":"done""#), "{output}");
}

#[test]
#[cfg(unix)]
fn a_call_does_not_keep_the_gateway_once_its_client_has_gone() {
    let home = home();
    home.server("s", &[]);
    let mut gateway = piped(&home, "s__wait", json!({ "file": "never" }));
    eventually("the call arrives", || !home.events("s", "call").is_empty());
    (gateway.stdin, gateway.stdout) = (None, None);
    eventually("it ends", || gateway.try_wait().unwrap().is_some());
}

#[test]
fn cancelling_a_call_leaves_no_half_written_line() {
    let home = home();
    home.server("s", &[]);
    let report = json!({ "steps": 1000, "pause": 100, "message": "x".repeat(1 << 20) });
    let mut gateway = piped(&home, "s__progress", report);
    // This reaches into the first report, and the rest of it does not fit in the pipe.
    let mut output = vec![0; 10_000];
    gateway.stdout.as_mut().unwrap().read_exact(&mut output).unwrap();
    let mut stdin = gateway.stdin.take().unwrap();
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    writeln!(stdin, "{cancel}").unwrap();
    eventually("the server is told", || !home.events("s", "notifications/cancelled").is_empty());
    writeln!(stdin, r#"{{"jsonrpc":"2.0","id":2,"method":"ping"}}"#).unwrap();
    drop(stdin);
    output.extend(gateway.wait_with_output().unwrap().stdout);
    let last = String::from_utf8(output).unwrap().lines().last().map(serde_json::from_str::<Value>);
    assert_eq!(last.unwrap().unwrap()["id"], 2);
}
