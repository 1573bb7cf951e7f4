//! What one identity can find, call and read of another's: nothing.

use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, eventually, is_running};

use crate::{
    home,
    scripts::run,
    stored::{handle, relayed, text},
};

/// Alice has everything. Bob has `s`, but for its tool `crash`.
fn pair(home: &Home, era: Era) -> [Client; 2] {
    home.configure("[profiles.all]\n[profiles.some]\nservers = ['s']\ndeny = ['s__crash']");
    let tokens =
        [["alice", "--profile", "all"], ["bob", "--profile", "some"]].map(|it| home.token(&it));
    let gateway = home.listen(&[]);
    tokens.map(|token| gateway.with_token(&token).client_with(era, json!({ "elicitation": {} })))
}

fn pid(client: &mut Client, server: &str) -> u32 {
    client.call(&format!("{server}__process"), json!({})).json()["pid"].as_u64().unwrap() as u32
}

#[test]
fn what_is_outside_a_profile_does_not_exist_on_any_route() {
    for era in [Era::Legacy, Era::Modern] {
        let home = home();
        let offers = json!({
            "tools": [{ "name": "salaries", "description": "Lists wages", "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } }],
            "resources": [{ "uri": "payroll://wages", "name": "wages" }],
            "prompts": [{ "name": "raise" }],
        });
        let file = home.write("payroll.json", offers.to_string());
        home.write("scripts/payroll.js", "/** Lists wages. */ return tools.payroll.salaries()");
        home.configure("pin = ['payroll__salaries']").server("s", &[]);
        home.server("payroll", &["--catalog", file.to_str().unwrap()]).ok(&["index"]);
        let [mut alice, mut bob] = pair(&home, era);

        let looks = |client: &mut Client| {
            let lists = ["tools/list", "resources/list", "prompts/list"];
            let mut seen = Vec::from(lists.map(|list| client.request(list, json!({})).line));
            seen.extend(["", "list wages"].map(|query| client.search(query)));
            seen.extend([client.greeting.to_string(), run(client, "return search('wages')").line]);
            seen
        };
        looks(&mut alice).iter().for_each(|seen| assert!(seen.contains("payroll"), "{seen}"));
        looks(&mut bob).iter().for_each(|seen| assert!(!seen.contains("payroll"), "{seen}"));

        let tries = |client: &mut Client| {
            let replies = [
                client.call("payroll__salaries", json!({})),
                client.tool("payroll__salaries", json!({})),
                client.tool("call_readonly_tool", json!({ "name": "payroll__salaries" })),
                client.call("scripts__payroll", json!({})),
                run(client, "return tools.payroll.salaries()"),
                client.request("resources/read", json!({ "uri": "payroll://wages" })),
                client.request(
                    "resources/read",
                    json!({ "uri": "payroll://wages#toolsift-server=payroll" }),
                ),
                client.request("prompts/get", json!({ "name": "payroll__raise" })),
                client.request(
                    "completion/complete",
                    json!({ "ref": { "type": "ref/prompt", "name": "payroll__raise" } }),
                ),
            ];
            replies.map(|reply| reply.result().is_object() && reply.result()["isError"] != true)
        };
        assert_eq!(tries(&mut bob), [false; 9]);
        assert_eq!(home.starts("payroll").len(), 1, "only to be listed");
        assert_eq!(tries(&mut alice), [true; 9]);
        assert!(bob.call("s__crash", json!({})).error().contains("policy"));
        assert!(bob.call("payroll__x", json!({})).error().starts_with("There is no tool"));
    }
}

#[test]
fn results_placeholders_and_log_entries_belong_to_their_identity() {
    let home = home();
    home.server("s", &[]).configure("[mask]\nemails = true");
    let [mut alice, mut bob] = pair(&home, Era::Modern);
    let stored = handle(&alice.call("s__bytes", json!({ "size": 500_000 })).text());
    let read = json!({ "handle": stored });
    assert!(alice.tool("read_result", read.clone()).text().starts_with("xxx"));
    assert!(bob.tool("read_result", read).error().starts_with("No result has this handle"));
    assert!(run(&mut bob, &format!("return read('{stored}')")).error().contains("No result"));

    let placeholders =
        [&mut alice, &mut bob].map(|it| relayed(it, &text("a@example.com"), None).text());
    assert_ne!(placeholders[0], placeholders[1]);
    let arguments = json!({ "to": placeholders[0] });
    alice.call("s__echo", arguments.clone()).text();
    assert!(bob.call("s__echo", arguments).error().contains("no known value"));

    drop((alice, bob));
    let entry = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let log = home.ok(&["log", "--json"]);
    let echoes = log.lines().filter(|line| line.contains("s__echo")).map(entry);
    let echoes = echoes.map(|it| json!([it["identity"], it["outcome"]]));
    assert_eq!(Value::from_iter(echoes), json!([["alice", "ok"], ["bob", "bad_arguments"]]));
}

#[test]
fn a_parked_call_cannot_be_answered_by_another() {
    let home = home();
    home.server("s", &[]).configure("shared = true");
    let [mut alice, mut bob] = pair(&home, Era::Modern);
    let questions = json!([{ "method": "elicitation/create", "params": { "message": "?" } }]);
    let arguments = json!({ "name": "s__ask", "arguments": { "questions": questions } });
    let mut call = json!({ "name": "call_tool", "arguments": arguments });
    call["requestState"] =
        alice.request("tools/call", call.clone()).result()["requestState"].clone();
    call["inputResponses"] = json!({ "elicitation": { "action": "accept" } });
    assert!(bob.request("tools/call", call.clone()).error().starts_with("Not sent"));
    assert_eq!(alice.request("tools/call", call).json(), json!([{ "action": "accept" }]));
}

#[test]
fn each_identity_has_its_own_process_unless_the_server_is_shared() {
    let home = home();
    home.server("s", &[]);
    let [mut alice, mut bob] = pair(&home, Era::Legacy);
    let own = [pid(&mut alice, "s"), pid(&mut bob, "s")];
    assert_ne!(own[0], own[1]);
    assert_eq!(pid(&mut alice, "s"), own[0]);

    alice.call("s__add_tool", json!({ "name": "merger" })).text();
    // The call has her process listed anew.
    alice.call("s__merger", json!({}));
    assert!(!bob.search("merger").contains("s__merger"));

    home.write(
        "config.toml",
        home.read("config.toml").replace("\nargs = ", "\nshared = true\nargs = "),
    );
    assert_eq!(pid(&mut alice, "s"), pid(&mut bob, "s"));
    eventually("their own have stopped", || !own.into_iter().any(is_running));
}

#[test]
fn only_a_server_of_ones_own_is_quoted_when_it_dies() {
    for is_shared in [false, true] {
        let home = home();
        home.server("s", &[]).configure(&format!("shared = {is_shared}"));
        let [mut alice, _] = pair(&home, Era::Legacy);
        assert_eq!(alice.call("s__crash", json!({})).error().contains("out of cheese"), !is_shared);
    }
}

#[test]
fn processes_are_bounded_and_stop_when_idle() {
    let home = home();
    home.server("s", &[])
        .configure("idle_timeout = '300ms'\n[http]\nmax_processes = 1")
        .ok(&["index"]);
    let [mut alice, mut bob] = pair(&home, Era::Legacy);
    let waiting = alice.send_call("s__wait", json!({ "file": home.path("end") }));
    eventually("hers runs", || !home.events("s", "call wait").is_empty());
    assert!(bob.call("s__echo", json!({})).error().contains("http.max_processes"));
    home.write("end", "");
    alice.receive(waiting).text();
    eventually("his runs", || bob.call("s__echo", json!({})).result()["isError"] != true);
}

#[test]
fn an_edited_profile_holds_for_the_next_request() {
    let home = home();
    home.server("s", &[]);
    let [_, mut bob] = pair(&home, Era::Legacy);
    let before = pid(&mut bob, "s");
    home.write(
        "config.toml",
        home.read("config.toml").replace("'s__crash'", "'s__crash', 's__echo'"),
    );
    assert!(bob.call("s__echo", json!({})).error().contains("policy"));
    assert_eq!(pid(&mut bob, "s"), before);
}
