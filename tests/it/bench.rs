//! `bench`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{home, shop};

#[test]
fn a_small_config_is_told_that_it_gains_nothing() {
    let home = shop::home();
    // Search replies quote the PATH, and they are counted.
    home.configure("[servers.broken]\ncommand = 'no-such-program'\nenv.PATH = '/nowhere'");
    assert_snapshot!(home.ok(&["bench", "--top", "3"]));
    let failures = ["100", "100000"].map(|budget| home.fails(&["bench", "--budget", budget]));
    assert!(failures[0].contains("tokens, over the budget of 100"), "{}", failures[0]);
    assert!(failures[1].contains("cannot be checked without broken"), "{}", failures[1]);
    assert_eq!(home.run(&["bench", "--price", "NaN"]).code, Some(2));
    assert!(crate::home().fails(&["bench"]).contains("no tools to count"));
}

#[test]
fn a_server_that_is_down_is_named() {
    let home = home();
    let file = home.write("s.json", json!({ "tools": [shop::plain("a", "Does.")] }).to_string());
    home.server("s", &["--catalog", file.to_str().unwrap()]).ok(&["index"]);
    std::fs::remove_file(file).unwrap();
    let free = ["--cache-read", "0", "--output-price", "0"];
    let receipt = home.ok(&[&["bench", "--budget", "5000"], &free[..]].concat());
    assert!(receipt.contains("Down, so counted as last listed: s."), "{receipt}");
    assert!(!receipt.contains("NaN"), "{receipt}");

    let home = crate::home();
    home.server("t", &["--fault", "exit-at-start"]);
    assert!(home.fails(&["bench"]).contains("no tools to count\n  t: it exited with status 3"));
}

#[test]
fn counts_are_exact_and_a_large_catalogue_gains() {
    let home = home();
    let tool = |n| shop::plain(&format!("get_item{n}"), &"Gets an item, or 在庫. ".repeat(20));
    let tools = Vec::from_iter((0..150).map(tool));
    let o200k = tiktoken_rs::o200k_base_singleton();
    let exact: usize = tools.iter().map(|it| o200k.encode_ordinary(&it.to_string()).len()).sum();
    home.write("files/a.json", json!({ "server": "a", "tools": tools }).to_string());
    home.write("mine.jsonl", r#"{"query": "get item7", "relevant": []}"#);
    let options = ["--queries", "mine.jsonl", "--context", "50000", "--budget", &exact.to_string()];
    let receipt = home.ok(&[&["bench", "--json", "--catalog", "files"], &options[..]].concat());
    let receipt: Value = serde_json::from_str(&receipt).unwrap();
    assert_eq!(receipt["tokens"], exact);
    assert_eq!(receipt["servers"][0]["tokens"], exact);
    assert_eq!(receipt["share_of_context"].as_f64(), Some(exact as f64 / 50_000.0));
    assert_eq!(receipt["too_small_to_gain"], false);
    assert!(receipt["break_even"]["cached"].as_u64().unwrap() < exact as u64);
    let reply = home.ok(&["search", "get item7", "--catalog", "files"]);
    assert_eq!(receipt["search_replies"]["mean"], o200k.encode_ordinary(reply.trim_end()).len());
}

#[test]
fn a_megabyte_of_spaces_is_counted_and_markup_stays_text() {
    let home = home();
    let tools = [shop::plain("<script>alert(1)</script>", &format!("a{}b", " ".repeat(1 << 20)))];
    home.write("files/a.json", json!({ "server": "a", "tools": tools }).to_string());
    let receipt = home.ok(&["bench", "--catalog", "files", "--json", "--html", "page.html"]);
    let tokens = serde_json::from_str::<Value>(&receipt).unwrap()["tokens"].as_u64().unwrap();
    // The longest token has 128 spaces.
    assert!((8192..8500).contains(&tokens), "{tokens}");
    let page = home.read("page.html");
    assert!(page.contains("a__&lt;script&gt;") && page.contains("<svg"));
    assert!(["<script", "src=", "href=", "url("].iter().all(|outside| !page.contains(outside)));
}
