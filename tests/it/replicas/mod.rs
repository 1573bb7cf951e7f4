//! Replicas behind a balancer. `.ci/run` gives these tests a network of their own.

mod cluster;
mod load;

use std::thread::spawn;

use rustix::process::Signal;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Listening, eventually};

use crate::{
    shop::plain,
    stored::handle,
    trace_context::{post, try_post},
};
use cluster::{Cluster, team};
use load::Load;

const HELLO: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
const PING: &str = r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#;

fn try_call(gateway: &Listening, name: &str, arguments: Value) -> Option<String> {
    try_post(gateway, "call_tool", json!({ "name": name, "arguments": arguments }), &[], json!({}))
}

#[track_caller]
fn call(gateway: &Listening, name: &str, arguments: Value) -> String {
    try_call(gateway, name, arguments).expect("a result")
}

fn replica_of(user: &Listening) -> usize {
    let process: Value = serde_json::from_str(&call(user, "s__process", json!({}))).unwrap();
    process["env"]["REPLICA"].as_str().unwrap().parse().unwrap()
}

/// For each replica, a user whom the balancer sends there.
fn users(cluster: &mut Cluster, tokens: &[String]) -> [Listening; 3] {
    let balancer = cluster.balancer(true);
    [0, 1, 2].map(|replica| {
        let mut users = tokens.iter().map(|token| balancer.with_token(token));
        users.find(|user| replica_of(user) == replica).expect("affinity spreads the users")
    })
}

fn store(gateway: &Listening) -> String {
    call(gateway, "s__bytes", json!({ "size": 200_000 }))
}

fn read(gateway: &Listening, stored: &str) -> String {
    post(gateway, "read_result", json!({ "handle": handle(stored) }), &[], json!({}))
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_stored_result_is_read_through_any_replica_by_its_owner_alone() {
    let (servers, tokens) = team();
    let mut cluster = Cluster::start(servers);
    let stored = store(&cluster.balancer(false).with_token(&tokens[0]));
    for replica in &cluster.replicas {
        assert!(read(&replica.with_token(&tokens[0]), &stored).starts_with("xxx"));
        assert!(!read(&replica.with_token(&tokens[1]), &stored).contains("xxx"));
    }
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn killing_a_replica_fails_only_its_calls_in_flight() {
    let (servers, tokens) = team();
    let mut cluster = Cluster::start(servers);
    let users = users(&mut cluster, &tokens);
    let load = Load::start(&users);
    let wait = json!({ "file": cluster.servers.path("go") });
    let held = users.clone().map(|user| {
        let wait = wait.clone();
        spawn(move || try_call(&user, "s__wait", wait))
    });
    eventually("each holds a call", || cluster.servers.events("s", "call wait").len() == 3);

    cluster.replicas[1].signal(Signal::KILL);
    assert_eq!(cluster.replicas[1].exit_code(), None);
    let first_after = load.next_serial();
    load.go_on();
    cluster.servers.write("go", "");
    assert_eq!(held.map(|call| call.join().unwrap().is_some()), [true, false, true]);
    cluster.replace(1);
    eventually("its user is back", || replica_of(&users[1]) == 1);

    let failed = load.finish(&cluster.servers);
    assert!(failed.iter().all(|call| call.user == 1 && call.serial < first_after), "{failed:?}");
    assert_eq!(cluster.servers.events("s", "call wait").len(), 3);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_rolling_restart_fails_no_call() {
    let (servers, tokens) = team();
    let mut cluster = Cluster::start(servers);
    let users = users(&mut cluster, &tokens);
    let wanderer = cluster.balancer(false);
    let load = Load::start(&[&users[..], &[wanderer]].concat());
    for (number, user) in users.iter().enumerate() {
        let (held, file) = (user.clone(), cluster.servers.path(&format!("go-{number}")));
        let held = spawn(move || call(&held, "s__wait", json!({ "file": file })));
        eventually("a call is held", || cluster.servers.events("s", "call wait").len() > number);

        cluster.replicas[number].signal(Signal::TERM);
        eventually("its user has moved", || replica_of(user) != number);
        let file = cluster.servers.write(&format!("go-{number}"), "");
        assert_eq!(held.join().unwrap(), file.to_str().unwrap());
        assert_eq!(cluster.replicas[number].exit_code(), Some(0));
        cluster.replace(number);
        eventually("its user is back", || replica_of(user) == number);
        load.go_on();
    }
    let failed = load.finish(&cluster.servers);
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn without_redis_what_is_approved_goes_on_and_the_rest_waits_for_it() {
    let (servers, tokens) = team();
    servers.catalog("bank", json!([plain("pay", "Pays a bill.")])).configure("trust = \"pinned\"");
    let mut cluster = Cluster::start(servers);
    let users = users(&mut cluster, &tokens);
    let pay = |user: &Listening| call(user, "bank__pay", json!({}));
    let can_pay = |user: &Listening| pay(user).starts_with('{');
    let stored = store(&users[0]);
    cluster.redis.dump();
    cluster.redis.kill();

    // This one has never seen the approval.
    cluster.replicas[2].signal(Signal::TERM);
    assert_eq!(cluster.replicas[2].exit_code(), Some(0));
    cluster.replace(2);
    eventually("its user is back", || replica_of(&users[2]) == 2);
    let refusal = pay(&users[2]);
    assert!(refusal.starts_with("Not sent: bank__pay is withheld"), "{refusal}");
    assert!(cluster.servers.events("bank", "call").is_empty());
    assert!(users[..2].iter().all(can_pay));
    for (user, replica) in users.iter().zip(&cluster.replicas) {
        let found = post(user, "search_tools", json!({ "query": "echo" }), &[], json!({}));
        assert!(found.contains("s__echo("), "{found}");
        assert_eq!(replica.get("/readyz", &[]).0, 200);
    }
    assert!(!read(&users[0], &stored).contains("xxx"));

    cluster.redis.start();
    eventually("all can pay", || users.iter().all(can_pay));
    for replica in &cluster.replicas {
        let replica = replica.with_token(&users[0].token);
        eventually("it reads again", || read(&replica, &stored).starts_with("xxx"));
        eventually("it stores again", || store(&replica).contains("handle: "));
    }
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn sessions_and_parked_calls_work_with_affinity_and_fail_clearly_without() {
    let (servers, tokens) = team();
    servers.server("new", &["--era", "modern"]).configure("[policy]\nask = [\"new__echo\"]");
    let mut cluster = Cluster::start(servers);
    for has_affinity in [false, true] {
        let user = cluster.balancer(has_affinity).with_token(&tokens[0]);
        let session = user.request("POST", &[], HELLO).headers["mcp-session-id"].clone();
        let pong = user.request("POST", &[("Mcp-Session-Id", &session)], PING);
        assert_eq!(pong.status, if has_affinity { 200 } else { 404 });
        assert_eq!(pong.rest().contains("affinity"), !has_affinity);

        // One is parked by its server's question, and one by the policy's.
        let mut client = user.client_with(Era::Modern, json!({ "elicitation": {} }));
        let form = json!({ "message": "Sure?", "requestedSchema": { "type": "object" } });
        let questions = json!([{ "method": "elicitation/create", "params": form }]);
        for name in ["s__ask", "new__echo"] {
            let arguments = json!({ "name": name, "arguments": { "questions": questions } });
            let mut params = json!({ "name": "call_tool", "arguments": arguments });
            let asked = client.request("tools/call", params.clone()).result().clone();
            let keys = asked["inputRequests"].as_object().unwrap().keys();
            params["inputResponses"] =
                keys.map(|key| (key, json!({ "action": "accept" }))).collect();
            params["requestState"] = asked["requestState"].clone();
            let reply = client.request("tools/call", params);
            match has_affinity {
                true => assert!(!reply.text().is_empty()),
                false => {
                    assert!(reply.error().contains("replicas need affinity"), "{}", reply.line)
                }
            }
        }
    }
    assert_eq!(cluster.servers.events("s", "call ask").len(), 2);
    assert_eq!(cluster.servers.events("new", "call echo").len(), 1);
}
