//! What SIGTERM does to `serve --http`.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;
use toolsift_testkit::{Era, Home, HttpResponse, Listening, eventually, is_running};

use crate::{home, observing::has_metric};

const HELLO: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;

fn start(settings: &str) -> (Home, Listening) {
    let home = home();
    let gateway = home.configure(&format!("[http]\n{settings}")).server("s", &[]).listen(&["-v"]);
    assert_eq!(gateway.get("/readyz", &[]).0, 200);
    (home, gateway)
}

fn wait_until_closed(gateway: &Listening) {
    eventually("the socket closes", || TcpStream::connect(&gateway.address).is_err());
}

#[test]
fn calls_finish_streams_end_and_the_log_is_written() {
    let (home, gateway) = start("drain_timeout = \"1h\"\ndrain_delay = 0");
    let session = gateway.request("POST", &[], HELLO).headers["mcp-session-id"].clone();
    let session = [("Mcp-Session-Id", session.as_str())];
    let stream = gateway.request("GET", &session, "");
    let mut client = gateway.client(Era::Modern);
    client.send("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    let call = client.send_call("s__wait", json!({ "file": home.path("first") }));
    // A legacy call goes on without its connection.
    let wait = json!({ "name": "s__wait", "arguments": { "file": home.path("second") } });
    let params = json!({ "name": "call_tool", "arguments": wait });
    let left = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params });
    let left = gateway.send("POST", &session, &left.to_string());
    eventually("both are under way", || home.events("s", "call wait").len() == 2);
    eventually("both listen", || has_metric(&gateway, "toolsift_http_streams 2"));
    drop(left);
    let _idle = TcpStream::connect(&gateway.address).unwrap();

    gateway.signal(Signal::TERM);
    assert_eq!(stream.messages().count(), 0);
    wait_until_closed(&gateway);
    home.write("first", "");
    assert!(client.receive(call).text().ends_with("first"));
    home.write("second", "");
    assert_eq!(gateway.exit_code(), Some(0));
    assert!(home.starts("s").into_iter().all(|server| !is_running(server)));
    let log = std::fs::read(home.path("state/log.sqlite")).unwrap();
    let log = String::from_utf8_lossy(&log);
    assert!(log.contains("s__wait") && !log.contains("cancelled"));
}

#[test]
fn during_the_delay_it_is_unready_but_works_and_a_second_signal_ends_it() {
    let (home, gateway) = start("drain_delay = \"1h\"");
    let mut kept = TcpStream::connect(&gateway.address).unwrap();
    gateway.signal(Signal::TERM);
    eventually("it is unready", || gateway.get("/readyz", &[]) == (503, "draining\n".into()));
    gateway.client(Era::Modern).call("s__echo", json!({})).text();

    kept.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let response = HttpResponse::read(kept.try_clone().unwrap()).unwrap();
    assert_eq!((response.status, &*response.headers["connection"]), (200, "close"));
    kept.read_to_end(&mut Vec::new()).unwrap();

    gateway.signal(Signal::TERM);
    assert_eq!(gateway.exit_code(), Some(143));
    assert!(home.starts("s").into_iter().all(|server| !is_running(server)));
}

#[test]
fn a_call_that_outlasts_the_limit_is_ended() {
    let (home, gateway) = start("drain_timeout = \"100ms\"");
    let mut client = gateway.client(Era::Modern);
    let call = client.send_call("s__wait", json!({ "file": home.path("never") }));
    eventually("it is under way", || home.events("s", "call wait").len() == 1);
    gateway.signal(Signal::TERM);
    assert_snapshot!(client.receive(call).error(), @"Outcome unknown: the call was sent to server s, but toolsift is shutting down. It may have taken effect, so check before repeating it.");
    assert_eq!(gateway.exit_code(), Some(0));
    assert!(home.read("http.log").contains("calls still run after 100ms"));
}

#[test]
fn no_connection_that_was_made_loses_its_request() {
    let (_home, gateway) = start("");
    let ask_until_refused = || {
        while let Ok(mut stream) = TcpStream::connect(&gateway.address) {
            stream.write_all(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
            assert_eq!(HttpResponse::read(stream).expect("a response").status, 200);
        }
    };
    std::thread::scope(|scope| {
        let _clients = [(); 8].map(|()| scope.spawn(ask_until_refused));
        gateway.signal(Signal::TERM);
    });
    assert_eq!(gateway.exit_code(), Some(0));
}
