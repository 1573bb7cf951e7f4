use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::eventually;

use crate::{
    home,
    search::hits,
    shop::{self, plain},
};

#[test]
fn on_a_warm_cache_only_a_call_starts_a_server() {
    let home = shop::home();
    home.ok(&["index"]);
    let mut client = home.serve();
    assert_eq!(hits(&client.search("refund"))[0], "shop__refund_payment");
    home.ok(&["search", "refund"]);
    home.ok(&["status"]);
    assert_eq!((home.starts("shop").len(), home.starts("notes").len()), (1, 1));
    for _ in 0..2 {
        client.call("shop__stock_level", json!({})).text();
    }
    client.close();
    assert_eq!((home.starts("shop").len(), home.starts("notes").len()), (2, 1));
}

#[test]
fn a_server_started_only_to_be_listed_is_stopped_again() {
    let home = shop::home();
    let mut client = home.serve();
    client.search("refund");
    eventually("both have stopped", || {
        ["shop", "notes"].iter().all(|key| home.events(key, "eof").len() == 1)
    });
}

#[test]
fn a_slow_server_stalls_no_other_and_is_named_until_it_is_ready() {
    let home = shop::home();
    home.server("slow", &["--wait-for", "go"]);
    let mut client = home.serve();
    client.call("shop__stock_level", json!({})).text();
    let waiting = client.send_call("slow__bytes", json!({ "size": 1 }));
    let reply = client.search("refund");
    assert_eq!(hits(&reply)[0], "shop__refund_payment");
    assert!(reply.ends_with("Still starting, so not searched: slow. Search again shortly."));
    home.write("go", "");
    assert_eq!(client.receive(waiting).text(), "x");
    assert_eq!(hits(&client.search("echo"))[0], "slow__echo");
}

#[test]
fn listing_is_bounded_and_a_call_goes_ahead_of_it() {
    let home = home();
    home.configure("[catalog]\nconcurrency = 2");
    for key in ["a", "b", "c"] {
        home.server(key, &["--wait-for", "go"]);
    }
    home.server("wanted", &[]);
    let mut client = home.serve();
    eventually("two have started", || home.starts("a").len() + home.starts("b").len() == 2);
    client.call("wanted__echo", json!({})).text();
    assert!(home.starts("c").is_empty());
    home.write("go", "");
    eventually("the third has its turn", || home.starts("c").len() == 1);
}

#[test]
fn the_cache_is_keyed_by_what_defines_the_server() {
    let mut home = home();
    home.server("s", &[]).configure("env = { KEY = \"${KEY}\" }");
    home.set("KEY", "one");
    home.ok(&["search", "echo"]);
    home.write("config.toml", home.read("config.toml").replace("servers.\"s\"", "servers.renamed"));
    home.configure("timeout = 5");
    assert_eq!(hits(&home.ok(&["search", "echo"]))[0], "renamed__echo");
    assert_eq!(home.starts("s").len(), 1);
    home.set("KEY", "two");
    home.ok(&["search", "echo"]);
    assert_eq!(home.starts("s").len(), 2);
}

#[test]
fn a_change_notification_refreshes_the_listing_in_both_eras() {
    for era in ["legacy", "modern"] {
        let home = home();
        home.server("s", &["--era", era]);
        let mut client = home.serve();
        client.call("s__add_tool", json!({ "name": "teleport" })).text();
        eventually("it is found", || hits(&client.search("teleport")).contains(&"s__teleport"));
    }
}

#[test]
fn a_listing_is_refreshed_on_connecting_and_when_old() {
    for refresh_after in ["24h", "1s"] {
        let home = shop::home();
        home.configure(&format!("[catalog]\nrefresh_after = \"{refresh_after}\""));
        home.ok(&["index"]);
        home.write("shop.json", json!({ "tools": [plain("teleport", "")] }).to_string());
        let mut client = home.serve();
        if refresh_after == "24h" {
            assert!(client.call("shop__stock_level", json!({})).error().contains("no tool named"));
        }
        eventually("it is found", || hits(&client.search("teleport")).contains(&"shop__teleport"));
        assert!(!hits(&client.search("refund payment")).contains(&"shop__refund_payment"));
    }
}

#[test]
fn every_page_is_read_and_a_repeated_cursor_ends_the_list() {
    let home = home();
    let tools: Value = (0..130).map(|n| plain(&format!("t{n}"), "")).collect();
    let file = home.write("s.json", json!({ "tools": tools }).to_string());
    let options =
        ["--catalog", file.to_str().unwrap(), "--page-size", "50", "--fault", "repeat-cursor"];
    home.server("paged", &options[..4]).server("circular", &options);
    let status: Value = serde_json::from_str(&home.ok(&["index", "--json"])).unwrap();
    assert_eq!([&status["servers"][0]["tools"], &status["servers"][1]["tools"]], [130, 130]);
}

#[test]
fn one_bad_tool_costs_only_itself() {
    let home = home();
    home.catalog("s", json!([plain("a", ""), 7, { "name": "bare" }, { "name": 1 }, plain("a", ""), plain("z", "")]));
    assert_snapshot!(home.ok(&["index"]), @"
    SERVER  STATE  TOOLS  PROTOCOL    LISTED
    s       ready  3      2025-11-25  just now
      tool 2 has no name, and is left out
      `bare` has no input schema; its calls go unchecked
      tool 4 has no name, and is left out
      `a` is listed twice; the first counts

    3 tools from 1 server in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    ");
    home.ok(&["call", "s__bare"]);
}

#[test]
fn colliding_names_stay_apart_and_reach_their_own_server() {
    let home = home();
    home.catalog("a", json!([plain("_b", "Frobs.")])).catalog("a_", json!([plain("b", "Frobs.")]));
    home.catalog("my db", json!([plain("c", "Frobs.")]))
        .catalog("my-db", json!([plain("d", "Frobs.")]));
    let mut client = home.serve();
    let reply = client.search("frobs");
    let mut routes: Vec<String> = hits(&reply)
        .iter()
        .map(|name| format!("{name} {}", client.call(name, json!({})).json()["name"]))
        .collect();
    routes.sort();
    assert_snapshot!(routes.join("\n"), @r#"
    a___b "b"
    a___b-7393e0 "_b"
    my-db-ae976f__c "c"
    my-db__d "d"
    "#);
}

#[test]
fn several_gateways_share_one_cache() {
    let home = shop::home();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let output = home.run(&["search", "refund"]);
                assert_eq!(
                    (hits(&output.stdout)[0], &*output.stderr),
                    ("shop__refund_payment", "")
                );
            });
        }
    });
    let starts = home.starts("shop").len();
    home.ok(&["search", "refund"]);
    assert_eq!(home.starts("shop").len(), starts);
}

#[test]
fn a_damaged_or_unusable_cache_changes_no_answer() {
    fn damage(folder: &std::path::Path) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                damage(&path)
            } else {
                std::fs::write(path, "junk".repeat(2000)).unwrap()
            }
        }
    }
    let home = shop::home();
    let expected = home.ok(&["search", "refund"]);
    damage(&home.path("cache"));
    assert_eq!(home.ok(&["search", "refund"]), expected);
    std::fs::remove_dir_all(home.path("cache")).unwrap();
    home.write("cache", "a file in the folder's place");
    assert_eq!(home.ok(&["search", "refund"]), expected);
}

#[test]
#[cfg(unix)]
fn projects_that_start_their_own_server_alike_do_not_share_a_listing() {
    for (name, option) in [("plain", "--catalog=tools.json"), ("npm", "--era=legacy")] {
        let home = home();
        std::os::unix::fs::symlink(home.fixture(), home.path(name)).unwrap();
        let (command, events) = (json!(home.path(name)), home.path("s.events"));
        let args = json!([option, "--events", events]);
        home.configure(&format!("[servers.s]\ncommand = {command}\nargs = {args}"));
        for project in ["one", "two", "one"] {
            home.write(&format!("{project}/tools.json"), r#"{"tools": []}"#);
            home.command(&["search"]).current_dir(home.path(project)).output().unwrap();
        }
        assert_eq!(home.starts("s").len(), 2, "{name}");
    }
}
