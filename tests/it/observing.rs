//! Probes, metrics and the log of `serve --http`.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Listening, eventually};

use crate::{
    home,
    trace_context::{PARENT, post},
};

const STRANGER: [(&str, &str); 2] = [("Authorization", ""), ("Host", "10.1.2.3:8080")];

pub fn has_metric(gateway: &Listening, sample: &str) -> bool {
    gateway.get("/metrics", &[]).1.lines().any(|line| line == sample)
}

#[test]
fn probes_need_nothing_and_metrics_the_token_or_their_own_address() {
    let home = home();
    let gateway = home.listen(&["--metrics", "0"]);
    assert_eq!(gateway.get("/healthz", &STRANGER), (200, "ok\n".into()));
    assert_eq!(gateway.get("/readyz", &STRANGER), (200, "ready\n".into()));
    assert_eq!(gateway.get("/metrics", &STRANGER[..1]).0, 401);
    assert_eq!(gateway.get("/metrics", &STRANGER[1..]).0, 403);

    let log = home.read("http.log");
    let address = log.split_once("at http://").unwrap().1.split_once('/').unwrap().0;
    let scraper = gateway.at(address);
    assert!(scraper.get("/metrics", &STRANGER).1.contains("toolsift_sessions 0"));
    assert_eq!(scraper.get("/readyz", &STRANGER).0, 200);
    assert_eq!(scraper.request("POST", &[], "{}").status, 404);
}

#[test]
fn a_profile_does_not_learn_of_other_servers_from_metrics() {
    let home = home();
    home.server("s", &[]).configure("[profiles.none]\nservers = []");
    let [scraper, bounded] =
        [&["scraper"][..], &["ann", "--profile", "none"]].map(|it| home.token(it));
    let gateway = home.listen(&["-v"]);
    assert_eq!(gateway.with_token(&scraper).get("/metrics", &[]).0, 200);
    assert_eq!(gateway.with_token(&bounded).get("/metrics", &[]).0, 403);
    gateway.with_token(&bounded).client(Era::Modern);
    eventually("the log names her", || home.read("http.log").contains(r#"identity="ann""#));
}

#[test]
fn metrics_count_without_the_log_and_take_no_label_from_a_client() {
    let home = home();
    home.configure("[log]\nmax_mb = 0\n[policy]\ndeny = [\"s__crash\"]");
    home.server("s", &[]).server("\"broken\"\n", &["--fault", "exit-at-start"]);
    let gateway = home.listen(&[]);
    let mut client = gateway.client(Era::Legacy);
    for name in ["s__echo", "s__echo", "s__fail", "s__crash", "s__nothing", "x\"\n__y", "z"] {
        client.call(name, json!({}));
    }
    client.search("bytes of text");
    client.tool("run_script", json!({ "code": "return tools.s.echo({})" })).text();
    client.tool("read_result", json!({ "handle": "gone" })).error();
    gateway.request("POST", &STRANGER[..1], "{}");
    client.send_call("s__wait", json!({ "file": home.path("never") }));
    eventually("the call is under way", || home.events("s", "call wait").len() == 1);
    eventually("it alone is", || has_metric(&gateway, "toolsift_http_requests_in_flight 1"));

    let metrics = gateway.get("/metrics", &[]).1;
    assert!(metrics.contains(r#"toolsift_call_duration_seconds_bucket{server="s",le="+Inf"} 6"#));
    let is_stable = |line: &&str| !["#", "_bucket", "_sum"].iter().any(|it| line.contains(it));
    assert_snapshot!(Vec::from_iter(metrics.lines().filter(is_stable)).join("\n"), @r#"
    toolsift_call_duration_seconds_count{server=""} 2
    toolsift_call_duration_seconds_count{server="s"} 6
    toolsift_calls_total{outcome="denied",server="s"} 1
    toolsift_calls_total{outcome="ok",server="s"} 3
    toolsift_calls_total{outcome="server_error",server="s"} 1
    toolsift_calls_total{outcome="unknown_tool",server=""} 2
    toolsift_calls_total{outcome="unknown_tool",server="s"} 1
    toolsift_http_refusals_total{status="401"} 1
    toolsift_http_requests_in_flight 1
    toolsift_http_requests_total{status="200"} 11
    toolsift_http_requests_total{status="202"} 1
    toolsift_http_requests_total{status="401"} 1
    toolsift_http_streams 1
    toolsift_read_duration_seconds_count 1
    toolsift_reads_total{outcome="expired"} 1
    toolsift_script_duration_seconds_count 1
    toolsift_scripts_total{outcome="ok"} 1
    toolsift_search_duration_seconds_count 1
    toolsift_searches_total{outcome="ok"} 1
    toolsift_server_up{server="-broken--"} 0
    toolsift_server_up{server="s"} 1
    toolsift_sessions 1
    toolsift_store_up 1
    "#);
}

#[test]
fn the_json_log_has_a_line_for_each_request_and_no_secret() {
    let mut home = home();
    home.set("TOOLSIFT_LOG_FORMAT", "json");
    let gateway = home.server("s", &[]).listen(&["-v"]);
    let call = json!({ "name": "s__echo", "arguments": { "password": "hunter2" } });
    let headers = [("traceparent", PARENT), ("baggage", "password=hunter2")];
    post(&gateway, "call_tool", call, &headers, json!({}));
    gateway.request("POST", &[("Authorization", "Bearer hunter2")], "{}");
    gateway.request("POST", &[], r#"{"jsonrpc":"2.0","id":1,"method":"a\n\"b"}"#);
    gateway.get("/readyz", &[]);
    let token = gateway.token.clone();
    drop(gateway);

    let log = home.read("http.log");
    assert!(!log.contains("hunter2") && !log.contains(&token), "{log}");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let requests = lines.filter(|line| line["message"] == "request").map(|mut line| {
        assert!(line["time"].take().is_string() && line["ms"].take().is_number());
        line.to_string()
    });
    assert_snapshot!(Vec::from_iter(requests).join("\n"), @r#"
    {"time":null,"level":"info","message":"request","http":"POST","status":200,"method":"tools/call","tool":"call_tool","ms":null,"trace_id":"0af7651916cd43dd8448eb211c80319c"}
    {"time":null,"level":"info","message":"request","http":"POST","status":401,"ms":null,"refusal":"the token is missing or wrong. Send `Authorization: Bearer TOKEN`"}
    {"time":null,"level":"info","message":"request","http":"POST","status":400,"method":"a\n\"b","ms":null,"refusal":"Mcp-Session-Id is missing. Send `initialize` to get one"}
    "#);

    let failure: Value = serde_json::from_str(&home.fails(&["serve", "--profile", "x"])).unwrap();
    assert_eq!(failure["level"], "error");
}

#[cfg(target_os = "linux")]
#[test]
fn the_limit_on_open_files_is_raised_for_the_gateway_alone() {
    use rustix::process::{Resource, getrlimit};

    let home = home();
    let plain = home.server("s", &[]).command(&[]);
    let mut command = std::process::Command::new("sh");
    command.args(["-c", r#"ulimit -Sn 200 && exec "$0" serve --http 0"#]).arg(plain.get_program());
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let gateway = home.listen_with(command);
    let server = gateway.client(Era::Modern).call("s__process", json!({})).json()["pid"].clone();
    let limit = |pid: String| {
        let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
        let rest = limits.split_once("Max open files").unwrap().1;
        rest.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    };
    let hard = getrlimit(Resource::Nofile).maximum.unwrap();
    assert_eq!(limit(gateway.pid().to_string()), hard.min(65_536) - 1);
    assert_eq!(limit(server.to_string()), 200);
}
