use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::Listening;

use crate::home;

pub const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const OTHER: &str = "00-11111111111111111111111111111111-2222222222222222-00";
const ALL: [(&str, &str); 3] = [("traceparent", PARENT), ("tracestate", "a=1"), ("baggage", "b=2")];

/// Calls one of our tools in a modern request, and returns the text of its result.
#[track_caller]
pub fn post(
    gateway: &Listening,
    tool: &str,
    arguments: Value,
    headers: &[(&str, &str)],
    meta: Value,
) -> String {
    try_post(gateway, tool, arguments, headers, meta).expect("a result")
}

pub fn try_post(
    gateway: &Listening,
    tool: &str,
    arguments: Value,
    headers: &[(&str, &str)],
    mut meta: Value,
) -> Option<String> {
    meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let usual =
        [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", tool)];
    let response = gateway.request("POST", &[&usual, headers].concat(), &body.to_string());
    let reply: Value = serde_json::from_str(&response.messages().last()?).ok()?;
    reply["result"]["content"][0]["text"].as_str().map(str::to_owned)
}

fn context(of: &Value) -> [Option<String>; 3] {
    ALL.map(|(key, _)| of[key].as_str().map(str::to_owned))
}

#[test]
fn it_reaches_servers_from_headers_or_meta_and_from_scripts() {
    let home = home();
    home.server("local", &[]);
    let _old = home.remote("old", &["--http", "json"]);
    let _new = home.remote("new", &["--http", "events", "--era", "modern"]);
    let gateway = home.listen(&[]);
    let all = ALL.map(|(_, value)| Some(value.to_owned()));
    for server in ["local", "old", "new"] {
        let call = ("call_tool", json!({ "name": format!("{server}__echo"), "arguments": {} }));
        let script = ("run_script", json!({ "code": format!("return tools.{server}.echo({{}})") }));
        for (tool, arguments) in [call, script] {
            for (headers, meta) in [(&ALL[..], json!({})), (&[], Value::from_iter(ALL))] {
                let seen = post(&gateway, tool, arguments.clone(), headers, meta);
                let seen: Value = serde_json::from_str(&seen).unwrap();
                assert_eq!(context(&seen["_meta"]), all, "{server} {tool}");
                if server != "local" {
                    assert_eq!(context(&seen["headers"]), all, "{server} {tool}");
                }
            }
        }
    }
}

#[test]
fn meta_comes_first_and_what_is_not_valid_is_dropped() {
    let home = home();
    let _remote = home.remote("s", &["--http", "json"]);
    let gateway = home.listen(&[]);
    let parent = |parent: String| json!({ "traceparent": parent, "tracestate": "c=3" });
    let lists = |list: String| json!({ "traceparent": OTHER, "tracestate": list, "baggage": list });
    let cases: [(_, &[_], _); 12] = [
        ("both", &ALL, json!({ "traceparent": OTHER })),
        ("bad meta", &ALL[..1], parent("00-ab".into())),
        ("two parents", &[ALL[0], ("traceparent", OTHER), ALL[1]], json!({})),
        ("two lists", &[ALL[2], ("baggage", "c=3")], json!({})),
        ("zeros", &[], parent(OTHER.replace('1', "0"))),
        ("capitals", &[], parent(PARENT.to_uppercase())),
        ("a fifth field", &[], parent(format!("{OTHER}-x"))),
        ("a later version", &[], parent(format!("01{}-x", &OTHER[2..]))),
        ("no text", &[], json!({ "traceparent": 1, "baggage": {} })),
        ("a line break", &[], lists("a=1\r\nb: 2".into())),
        ("no pairs", &[], lists("a=1,b".into())),
        ("too long", &[], lists(format!("a={}", "x".repeat(8191)))),
    ];
    let lines = cases.map(|(case, headers, meta)| {
        let call = json!({ "name": "s__echo", "arguments": {} });
        let seen = post(&gateway, "call_tool", call, headers, meta);
        let seen: Value = serde_json::from_str(&seen).unwrap();
        assert_eq!(context(&seen["_meta"]), context(&seen["headers"]));
        format!("{case}: {}", seen["headers"]).replace(PARENT, "PARENT").replace(OTHER, "OTHER")
    });
    assert_snapshot!(lines.join("\n"), @r#"
    both: {"traceparent":"OTHER","baggage":"b=2"}
    bad meta: {"traceparent":"PARENT"}
    two parents: {}
    two lists: {"baggage":"b=2,c=3"}
    zeros: {}
    capitals: {}
    a fifth field: {}
    a later version: {"traceparent":"01-11111111111111111111111111111111-2222222222222222-00-x","tracestate":"c=3"}
    no text: {}
    a line break: {"traceparent":"OTHER"}
    no pairs: {"traceparent":"OTHER"}
    too long: {"traceparent":"OTHER"}
    "#);
}
