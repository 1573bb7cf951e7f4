use insta::assert_snapshot;
use serde_json::json;
use toolsift_testkit::Home;

use crate::{search::hits, shop};

const QUERIES: &str = r#"{"query": "refund a payment", "relevant": ["shop__refund_payment"], "kind": "mine"}
{"query": "cancel order", "relevant": ["shop__listSalesOrders"], "groups": [["shop__listSalesOrders"], ["notes__find_pages"]]}

{"query": "zorch", "relevant": ["notes__find_pages"]}
{"query": "tune the piano", "relevant": []}
"#;

#[test]
fn eval_scores_real_replies_and_lists_the_misses() {
    let home = shop::home();
    home.write("clean.jsonl", QUERIES);
    home.write("saved.jsonl", format!("\u{feff}{}", QUERIES.replace('\n', "\r\n")));
    let report = home.ok(&["eval", "clean.jsonl", "--min", "33", "--min", "hit@1=0.3"]);
    assert_snapshot!(report, @"
    miss: cancel order
      wanted shop__listSalesOrders
      got    shop__cancelSalesOrder, shop__createSalesOrder

    miss: zorch
      wanted notes__find_pages
      got    nothing

    Ranked by keywords alone: the model is not downloaded. Run `toolsift index`
    Queries with an answer    3
      hit@1                   33.3%
      hit@3                   33.3%
      hit@5                   33.3%
      MRR                     0.333
      a hit from every group  0.0%
      No good match           33.3%
    Queries without one       1
      No good match           100.0%
    ");
    assert_eq!(home.ok(&["eval", "saved.jsonl"]), report);
    home.write("bad.jsonl", "\n{\"query\": \"a\"}");
    let failures =
        [&["clean.jsonl", "--min", "90"][..], &["clean.jsonl", "--min", "best=1"], &["bad.jsonl"]];
    assert_snapshot!(failures.map(|rest| home.fails(&[&["eval"], rest].concat())).concat(), @r#"
    error: hit@5 is 33.33, below the floor of 90
    error: --min best=1 is not a floor
      help: write it like 90, hit@1=75 or mrr=0.8
    error: bad.jsonl:2: missing field `relevant` at column 14
      help: each line is like {"query": "open a ticket", "relevant": ["server__tool"]}
    "#);
}

/// Searches for each query, then makes the call.
fn episode(home: &Home, queries: &[&str], tool: &str) {
    let mut client = home.serve();
    queries.iter().for_each(|query| drop(client.search(query)));
    client.call(tool, json!({ "id": 1 })).text();
}

#[test]
fn tune_proposes_from_retries_and_apply_keeps_the_comments() {
    let home = shop::home();
    home.configure("\n# Mine.\n[synonyms]\nzorch = \"blat\" # odd words");
    episode(
        &home,
        &["make ann@example.test whole again", "refund payment"],
        "shop__refund_payment",
    );
    episode(&home, &["zorch quickly", "cancel quickly"], "shop__cancelSalesOrder");
    // Two steps of one task are no retry, and nor is a search before a call that failed.
    let mut client = home.serve();
    for query in ["在庫", "delete page", "frobnicate", "create page"] {
        client.search(query);
        if query == "delete page" {
            client.call("notes__delete_page", json!({ "id": 1 })).text();
            client.call("shop__stock_level", json!({})).text();
        }
    }
    client.call("notes__create_page", json!({})).error();
    client.close();

    let before = home.read("config.toml");
    assert_snapshot!(home.ok(&["tune"]), @r#"
    [synonyms]
    zorch = ["cancel"]

    [tools.shop__refund_payment]
    phrases = ["make email whole again"]
    "#);
    assert_eq!(home.read("config.toml"), before);
    home.ok(&["tune", "--apply"]);
    assert_snapshot!(home.read("config.toml").strip_prefix(before.split("# Mine").next().unwrap()).unwrap(), @r#"
    # Mine.
    [synonyms]
    zorch = ["blat", "cancel"] # odd words

    [tools.shop__refund_payment]
    phrases = ["make email whole again"]
    "#);
    assert_eq!(home.read("config.toml.bak"), before);
    assert_eq!(hits(&home.ok(&["search", "make them whole again"]))[0], "shop__refund_payment");
    assert_eq!(home.ok(&["tune"]), "");
}

#[test]
fn apply_keeps_the_layout_of_any_config() {
    let home = shop::home();
    episode(&home, &["zorch quickly", "cancel quickly"], "shop__cancelSalesOrder");
    let servers = home.read("config.toml");
    for (before, after) in [
        ("synonyms = { zorch = 'a' }", "synonyms = { zorch = [\"a\", \"cancel\"] }"),
        ("synonyms.zorch = [ 'a' ] # b", "synonyms.zorch = [ 'a', \"cancel\" ] # b"),
        ("synonyms.zorch = [\n 'a', # b\n]", "synonyms.zorch = [\n 'a', # b\n \"cancel\",\n]"),
        ("synonyms.zorch = [\n 'a' # b\n]", "synonyms.zorch = [\n 'a', # b\n \"cancel\"\n]"),
    ] {
        for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let saved = |lines| format!("{mark}{lines}\n{servers}").replace('\n', newline);
            home.write("config.toml", saved(before));
            home.ok(&["tune", "--apply"]);
            assert_eq!(home.read("config.toml"), saved(after));
        }
    }
}

#[test]
fn the_log_holds_no_arguments_or_secrets_and_can_be_turned_off() {
    let mut home = crate::home();
    home.set("TOKEN", "canary-secret");
    home.server("s", &[]).configure("env = { TOKEN = \"${TOKEN}\" }");
    home.server("off", &[]).configure("enabled = false\nenv = { KEY = \"canary-unused\" }");
    let logged = |home: &Home| {
        let mut client = home.serve();
        client.search("echo canary-secret canary-unused");
        client.call("canary-secret", json!({})).error();
        client.call("s__echo", json!({ "a": "canary-argument" })).text();
        client.close();
        String::from_utf8_lossy(&std::fs::read(home.path("state/log.sqlite")).unwrap_or_default())
            .into_owned()
    };
    let log = logged(&home);
    assert!(log.contains("echo [redacted]") && !log.contains("canary"));
    std::fs::remove_dir_all(home.path("state")).unwrap();
    home.configure("[log]\nmax_mb = 0");
    assert_eq!(logged(&home), "");
}

#[test]
fn the_prompt_lists_the_tools_without_phrases() {
    let home = shop::home();
    home.configure("[tools.notes__get_page]\nphrases = \"show a note\"");
    assert_snapshot!(home.ok(&["tune", "--prompt", "--server", "notes"]));
}

#[test]
fn advice_takes_no_room_from_a_later_query() {
    let home = shop::home();
    home.configure("[search]\nreply_tokens = 200");
    let queries =
        ["create order", "cancel order", "list orders", "create page", "delete page", "refund"];
    let reply = home.serve().tool("search_tools", json!({ "queries": queries })).text();
    assert_eq!(hits(&reply).len(), queries.len(), "{reply}");
}
