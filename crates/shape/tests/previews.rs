//! Previews and pages of large results.

use insta::assert_snapshot;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use toolsift_shape::{count_tokens, fitting, preview};

fn issues() -> impl Iterator<Item = Value> {
    (1..=300).map(|id| {
        let user = json!({"login": "ada", "teams": ["core", "docs"]});
        let mut issue = json!({"id": id, "body": "It fails.\n".repeat(40), "user": user});
        if id % 50 == 0 {
            issue["closed_at"] = json!("2026-01-02");
        }
        issue
    })
}

#[test]
fn json_shows_its_keys_counts_and_first_rows() {
    let text = format!("{:#}", json!({"total": 300, "issues": Value::from_iter(issues())}));
    assert_snapshot!([50, 200].map(|tokens| preview(&text, tokens)).join("\n\n"), @r#"
    JSON, 180126 bytes:
    {"total":300,"issues":[300 items: {…3 keys},{…3 keys},{…3 keys},{…3 keys},{…3 keys},…295 more]}

    JSON, 180126 bytes:
    {"total":300,"issues":[300 items: {"id":1,"body":"It fails.\nIt fails.\nIt fails.\nIt fai"…(440 bytes),"user":{"login":"ada","teams":["core","docs"]}},{"id":2,"body":"It fails.\nIt fails.\nIt fails.\nIt fai"…(440 bytes),"user":{"login":"ada","teams":["core","docs"]}},{"id":3,"body":"It fails.\nIt fails.\nIt fails.\nIt fai"…(440 bytes),"user":{"login":"ada","teams":["core","docs"]}},…297 more, some also with "closed_at"]}
    "#);
    let lines: String = issues().map(|issue| format!("{issue}\r\n")).collect();
    assert_snapshot!(preview(&lines, 100), @r#"
    JSON lines, 152742 bytes:
    [300 items: {"id":1,"body":"It fails.\nIt fails.\nIt fails.\nIt fails.\nIt fails.\nIt fails.\nIt fails.\nIt fails.\nIt fails.\n"…(440 bytes),"user":{"login":"ada","teams":[2 items: "core",…1 more]}},…299 more, some also with "closed_at"]
    "#);
}

#[test]
fn the_bulk_of_an_object_is_shown_wherever_it_stands() {
    let mut page: Value = (0..150).map(|key| (format!("k{key}"), json!(key))).collect();
    page["issues"] = issues().collect();
    assert_snapshot!(preview(&page.to_string(), 90), @r#"
    JSON, 153884 bytes:
    {"k0":0,"k1":1,"k2":2,"k3":3,"k4":4,"k5":5,"k6":6,"k7":7,"k8":8,"k9":9,"k10":10,"k11":11,"issues":[300 items: {…3 keys},…299 more],…138 more keys}
    "#);
}

#[test]
fn inner_arrays_leave_room_for_more_rows() {
    let matrix = json!(vec![Vec::from_iter(0..100); 5]).to_string();
    assert_snapshot!(preview(&matrix, 120), @"
    JSON, 1461 bytes:
    [[100 items: 0,1,2,…97 more],[100 items: 0,1,2,…97 more],[100 items: 0,1,2,…97 more],[100 items: 0,1,2,…97 more],[100 items: 0,1,2,…97 more]]
    ");
}

#[test]
fn text_shows_its_head_and_tail() {
    let log: String = (1..=500).map(|line| format!("line {line} of the log\n")).collect();
    assert_snapshot!(preview(&log, 70), @"
    Text, 9892 bytes, 500 lines:
    line 1 of the log
    line 2 of the log
    line 3 of the log
    line 4 of the log
    [… 9780 bytes cut from lines 5-498 …]
    line 499 of the log
    line 500 of the log
    ");
    assert_snapshot!(preview(&"列出所有问题。".repeat(500), 50), @"
    Text, 10500 bytes, 1 line:
    列出所有问题。列出所有问题。列出所有问题。列出所有
    [… 10389 bytes cut from line 1 …]
    所有问题。列出所有问题。
    ");
    assert_eq!(preview("{ }\n", 50), "{ }\n");
}

#[test]
fn extremes_are_cut_and_marked() {
    let long = |text: &str| text.repeat(200_000);
    let keys: Vec<_> = (0..100_000).map(|key| format!("\"k{key}\":0")).collect();
    let texts = [
        long("a"),
        long("[") + &long("]"),
        long("{\"a\":") + "1" + &long("}"),
        format!("{{{}}}", keys.join(",")),
        format!("[\"{}\",{}]", long("\\u00e9"), long("1")),
        format!("{{\"{}\":1}}", long("😀")),
        format!("[{}", long("1,")),
    ];
    for text in &texts {
        for tokens in [50, 1400] {
            let shown = preview(text, tokens);
            assert!(count_tokens(&shown) <= tokens && shown.contains('…'), "{shown}");
        }
    }
    assert_snapshot!(texts.map(|text| preview(&text, 50)).join("\n\n"), @r#"
    Text, 200000 bytes, 1 line:
    aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    [… 199796 bytes cut from line 1 …]
    aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa

    JSON, 400000 bytes:
    [[[[[[[[[…1 item]]]]]]]]]

    JSON, 1200001 bytes:
    {"a":{"a":{"a":{"a":{"a":{"a":{"a":{"a":{…1 key}}}}}}}}}

    JSON, 1088891 bytes:
    {"k0":0,"k1":0,"k2":0,"k3":0,…99996 more keys}

    JSON, 1400005 bytes:
    [2 items: "\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9"…(1200000 bytes),…1 more]

    JSON, 800006 bytes:
    {"😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀"…(800000 bytes):1}

    Text, 400001 bytes, 1 line:
    [1,1,1,1,1,1,1,1,1
    [… 399975 bytes cut from line 1 …]
    1,1,1,1,
    "#);
}

#[test]
fn a_page_has_at_least_one_character() {
    assert_eq!([fitting("", 0), fitting("😀😀", 0), fitting("a b", usize::MAX)], [0, 4, 3]);
}

fn text() -> impl Strategy<Value = String> {
    let words =
        ["a", "Word", " information", " ", "\n", "\r\n", "12", "'ll", "字", "😀", "{\"", "-"];
    let run = (select(words.to_vec()), prop_oneof![9 => 1..3usize, 1 => 1..90usize]);
    vec(run.prop_map(|(word, times)| word.repeat(times)), 1..60).prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_page_fits_and_one_more_character_would_not(text in text(), tokens in 4..120usize) {
        let end = fitting(&text, tokens);
        prop_assert!(end > 0 && count_tokens(&text[..end]) <= tokens);
        prop_assert_eq!(end == text.len(), count_tokens(&text) <= tokens);
        let longer = &text[..text.ceil_char_boundary(end + 1)];
        prop_assert!(end == text.len() || count_tokens(longer) > tokens);
    }

    #[test]
    fn previews_fit(text in text(), tokens in 50..150usize) {
        for text in [json!([{&text: [&text, &text]}]).to_string(), text] {
            let shown = preview(&text, tokens);
            prop_assert!(count_tokens(&shown) <= tokens);
            prop_assert!(shown == text || shown.starts_with("JSON, ") || shown.contains("[… "), "{shown}");
        }
    }
}
