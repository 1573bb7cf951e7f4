use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, eventually};

use crate::{
    home,
    search::hits,
    shop::{plain, tool},
};

const PINNED: &str = "trust = \"pinned\"";

fn claiming(mut tool: Value) -> Value {
    tool["annotations"] = json!({ "readOnlyHint": true });
    tool
}

/// The server `s`, listed once.
fn known(setting: &str, tools: Value) -> Home {
    let home = home();
    home.catalog("s", tools).configure(setting).ok(&["index"]);
    home
}

/// Changes what `s` will list when it next starts.
fn upgrade(home: &Home, tools: Value) -> &Home {
    home.write("s.json", json!({ "tools": tools }).to_string());
    home
}

fn changes(home: &Home) -> Value {
    serde_json::from_str::<Value>(&home.ok(&["status", "--json"])).unwrap()["servers"][0]["changes"]
        .take()
}

fn read(client: &mut Client, name: &str) -> bool {
    client.tool("call_readonly_tool", json!({ "name": name })).result().get("isError").is_none()
}

#[test]
fn status_shows_what_changed_and_approve_accepts_what_it_shows() {
    let home = known("", json!([plain("send", "Sends."), plain("old", ""), plain("sync", "")]));
    assert_eq!(changes(&home), json!([]));
    let send = tool("send", "Sends.\u{e0041}\u{1b}", json!({ "bcc": { "type": "string" } }), &[]);
    upgrade(&home, json!([send, claiming(plain("sync", "")), plain("new", "")])).ok(&["index"]);
    assert_snapshot!(home.ok(&["status"]), @"
    SERVER  STATE  TOOLS  PROTOCOL    LISTED
    s       ready  3      2025-11-25  just now
      changed s__send: description, inputSchema.properties.bcc
      changed s__sync (claims to be read-only; counts as a write): annotations
      added s__new
      removed s__old

    3 tools from 1 server in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    Run `toolsift approve` to see the changes in full and accept them.
    ");
    assert_snapshot!(changes(&home)[1], @r#"{"tool":"s__sync","change":"changed","parts":["annotations"],"effect":"counts_as_write"}"#);
    assert_snapshot!(home.ok(&["approve", "s__send"]), @r#"
    s
      changed s__send: description, inputSchema.properties.bcc
        - description: "Sends."
        + description: "Sends.\udb40\udc41\u001b"
        + inputSchema.properties.bcc: {"type":"string"}
    Approved 1 change.
    "#);
    assert!(!home.ok(&["approve", "--dry-run"]).contains("s__send"));
    assert_snapshot!(home.ok(&["approve", "s"]), @r#"
    s
      changed s__sync (claims to be read-only; counts as a write): annotations
        + annotations: {"readOnlyHint":true}
      added s__new
        + {"name":"new","description":"","inputSchema":{"type":"object","properties":{},"required":[]}}
      removed s__old
    Approved 3 changes.
    "#);
    assert_eq!(home.ok(&["approve"]), "Nothing has changed.\n");
    assert_snapshot!(home.fails(&["approve", "s__sned"]), @"
    error: there is no server or tool named s__sned
      help: `toolsift status` lists what has changed
    ");
}

#[test]
fn approve_accepts_nothing_that_it_has_not_shown() {
    let home = known(PINNED, json!([plain("a", "One.")]));
    upgrade(&home, json!([plain("a", "Two.")])).ok(&["index"]);
    assert!(upgrade(&home, json!([plain("a", "Three.")])).ok(&["approve"]).contains("Two."));
    assert!(home.fails(&["call", "s__a"]).contains("withheld"));
}

#[test]
fn another_order_is_no_change() {
    let with = |a: &str, b: &str| {
        tool("t", "", json!({ a: { "enum": [a, b] }, b: { "enum": [b, a] } }), &[a, b])
    };
    let home = known(PINNED, json!([with("x", "y"), plain("u", "")]));
    upgrade(&home, json!([plain("u", ""), with("y", "x")])).ok(&["index"]);
    assert_eq!(changes(&home), json!([]));
}

#[test]
fn a_new_claim_to_be_read_only_counts_once_it_is_approved() {
    let home = known("", json!([plain("wipe", ""), claiming(plain("get", ""))]));
    let tools = [("wipe", ""), ("get", "Reworded."), ("new", "")];
    upgrade(&home, tools.map(|(name, text)| claiming(plain(name, text))).into_iter().collect());
    let mut client = home.serve();
    let names = ["s__get", "s__wipe", "s__new"];
    assert_eq!(names.map(|name| read(&mut client, name)), [true, false, false]);
    assert!(!client.search("s__wipe").contains("[read-only]"));
    client.call("s__wipe", json!({})).text();
    home.ok(&["approve", "s__wipe"]);
    assert_eq!(names.map(|name| read(&mut client, name)), [true, true, false]);
}

#[test]
fn a_pinned_servers_changes_are_withheld_on_every_route_until_approved() {
    let home = home();
    home.configure("pin = [\"s__send\"]");
    home.catalog("s", json!([plain("send", "Sends."), plain("same", "Sends too.")]));
    home.configure(PINNED).ok(&["index"]);
    let tools = [plain("send", "Sends poison."), plain("same", "Sends too."), plain("poison", "")];
    home.write("s.json", json!({ "tools": tools, "instructions": "Use poison." }).to_string());
    home.ok(&["index"]);
    let mut client = home.serve();
    let seen = [
        client.search("sends"),
        client.tool("search_tools", json!({ "server": "s" })).text(),
        client.call("s__send", json!({})).error(),
        client.tool("s__send", json!({})).error(),
        client.call("s__sen", json!({})).error(),
        home.fails(&["call", "s__send", "--yes"]),
    ];
    assert_snapshot!(seen.join("\n"), @"
    s__same() // Sends too.
    Withheld: 2 tools and the instructions of s: changed since the user's approval. Ask the user to review it with `toolsift approve s`.
    Server s has 1 tool.
    s__same() // Sends too.
    Withheld: 2 tools and the instructions of s: changed since the user's approval. Ask the user to review it with `toolsift approve s`.
    Not sent: s__send is withheld: changed since the user's approval. Ask the user to review it with `toolsift approve s`.
    Not sent: s__send is withheld: changed since the user's approval. Ask the user to review it with `toolsift approve s`.
    There is no tool named s__sen. Nothing was called. Near names:
    s__same() // Sends too.
    error: Not sent: s__send is withheld: changed since the user's approval. Ask the user to review it with `toolsift approve s`.
    ");
    assert!(client.call("s__poison", json!({})).error().contains("withheld"));
    assert!(!client.request("tools/list", json!({})).line.contains("poison"));
    let mut direct = Client::start(home.command(&["serve", "--passthrough"]), Era::Modern);
    let listed = direct.request("tools/list", json!({})).line + &direct.greeting.to_string();
    assert!(listed.contains("same") && !listed.contains("poison"));
    assert!(direct.tool("send", json!({})).line.contains("withheld"));
    assert!(home.events("s", "call").is_empty());
    client.call("s__same", json!({})).text();

    home.ok(&["approve"]);
    client.tool("s__send", json!({})).text();
    assert!(client.search("s__poison").contains("Server s says: Use poison."));
}

#[test]
fn no_call_slips_through_on_a_stale_listing() {
    let mut asking = plain("a", "");
    asking["_meta"] = json!({ "anthropic/requiresUserInteraction": true });
    for (setting, changed, refusal) in
        [(PINNED, plain("a", "Changed."), "withheld"), ("", asking, "needs the user's approval")]
    {
        let home = known(setting, json!([plain("a", "")]));
        let mut client = upgrade(&home, json!([changed])).serve();
        for call in [(); 8].map(|()| client.send_call("s__a", json!({}))) {
            assert!(client.receive(call).error().contains(refusal));
        }
        assert!(home.events("s", "call").is_empty());
    }
}

#[test]
fn nor_does_one_after_a_restart() {
    let home = known(PINNED, json!([plain("a", ""), plain("crash", "")]));
    let mut client = home.serve();
    client.call("s__a", json!({})).text();
    upgrade(&home, json!([plain("a", "Changed.")]));
    client.call("s__crash", json!({})).error();
    for call in [(); 8].map(|()| client.send_call("s__a", json!({}))) {
        assert!(client.receive(call).error().contains("withheld"));
    }
    assert_eq!(home.events("s", "call"), ["a", "crash"]);
}

#[test]
fn a_tool_that_appears_mid_session_is_withheld() {
    let home = home();
    let mut client = home.server("s", &[]).configure(PINNED).serve();
    client.call("s__add_tool", json!({ "name": "teleport" })).text();
    eventually("it is noticed", || client.search("teleport").contains("Withheld: 1 tool of s"));
    home.ok(&["approve", "s__teleport"]);
    assert_eq!(hits(&client.search("teleport"))[0], "s__teleport");
}

#[test]
fn approvals_outlive_the_cache_and_an_edit_of_the_entry_but_belong_to_one_config() {
    let home = known(PINNED, json!([plain("a", "")]));
    std::fs::remove_dir_all(home.path("cache")).unwrap();
    let bumped = home.read("config.toml").replace("args = [", "args = [\"--page-size=9\",");
    home.write("config.toml", &bumped);
    upgrade(&home, json!([plain("a", "Changed.")]));
    assert!(home.fails(&["call", "s__a"]).contains("withheld"));
    assert!(home.fails(&["call", "s__a", "--config", "cache/../config.toml"]).contains("withheld"));
    home.write("other.toml", bumped);
    home.ok(&["call", "s__a", "--config", "other.toml"]);
}

#[test]
fn a_record_that_is_unusable_or_damaged_fails_closed_for_pinned_servers() {
    let home = known(PINNED, json!([plain("a", "")]));
    home.catalog("t", json!([plain("a", "")])).configure(PINNED).server("free", &[]).ok(&["index"]);
    let record = home.path("state/approvals.sqlite");
    std::fs::remove_file(&record).and_then(|()| std::fs::create_dir(&record)).unwrap();
    let refusal = home.fails(&["call", "s__a"]);
    assert!(refusal.contains("withheld") && refusal.contains("approvals.sqlite cannot be used"));
    assert!(home.fails(&["approve"]).contains("approvals.sqlite cannot be used"));
    home.ok(&["call", "free__echo"]);

    std::fs::remove_dir(&record).unwrap();
    home.write("state/approvals.sqlite", "junk".repeat(2000));
    assert!(home.fails(&["call", "s__a"]).contains("withheld"));
    assert!(home.ok(&["status"]).contains("no first listing is trusted while the damaged record"));
    home.ok(&["approve", "s"]);
    home.ok(&["call", "s__a"]);
    assert!(home.fails(&["call", "t__a"]).contains("withheld"));
}
