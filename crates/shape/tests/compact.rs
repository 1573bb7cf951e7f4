//! What `compact` writes, and that nothing but empties is lost in it.

mod expand;

use expand::{exact_tokens, expand, without_empties};
use insta::assert_snapshot;
use proptest::{
    collection::vec,
    option::weighted,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use toolsift_shape::{COMPACT_LEGEND, compact};

#[test]
fn rows_become_a_table_under_what_they_share() {
    let order = |id: u32, name: &str, note: Value| {
        let buyer = json!({"name": name, "kind": "person"});
        json!({"id": id, "currency": "USD", "buyer": buyer, "paid": id > 1, "note": note, "tags": []})
    };
    let orders =
        [order(0, "Ada", json!("a,b\nc")), order(1, "007", json!(null)), order(2, "Cy", json!(""))];
    let text = compact(&format!("{:#}", json!({"orders": orders, "next": null}))).unwrap();
    assert_snapshot!(format!("{COMPACT_LEGEND}\n{text}"), @r#"
    Empty fields are omitted; in an array, `each has` gives fields common to all items, and each row after `columns` is one item.
    {"orders":[each has {"currency":"USD","buyer":{"kind":"person"}} columns id,buyer.name,paid,note
    0,"Ada",false,"a,b\nc"
    1,"007",false,
    2,"Cy",true,
    ]}
    "#);
}

#[test]
fn wide_rows_keep_their_keys() {
    let row = |row: u32| -> Value {
        let own = ('a'..='q').map(|key| (key.to_string(), json!(row)));
        own.chain([("owner".to_owned(), json!("the same in every row"))]).collect()
    };
    assert_snapshot!(compact(&json!([row(1), row(2)]).to_string()).unwrap(), @r#"
    [each has {"owner":"the same in every row"}
    {"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"j":1,"k":1,"l":1,"m":1,"n":1,"o":1,"p":1,"q":1},{"a":2,"b":2,"c":2,"d":2,"e":2,"f":2,"g":2,"h":2,"i":2,"j":2,"k":2,"l":2,"m":2,"n":2,"o":2,"p":2,"q":2}]
    "#);
}

#[test]
fn values_positions_and_duplicate_keys_are_kept() {
    for kept in [
        r#"{"id":123456789012345678901,"price":1.10,"e":1E400,"z":-0,"no":false,"n":0}"#,
        r#"[null,"",[],{},1]"#,
        r#"[{"a":1,"a":null},{"a":1,"a":2},{"a":1,"a":3}]"#,
        r#"["\ud800"," two  spaces ","\"\\"]"#,
        "{}",
    ] {
        assert_eq!(compact(&format!(" {kept}\n")).unwrap(), kept);
    }
    assert_eq!(compact(r#"{ "a": {"b": [ ]}, "\u00e9": "\/" }"#).unwrap(), r#"{"é":"/"}"#);
}

#[test]
fn only_objects_and_arrays_are_compacted() {
    for other in ["", "1", "null", "\"[]\"", "[1,]", "{'a': 1}", "{}\n{}", "[1"] {
        assert_eq!(compact(other), None, "{other}");
    }
}

#[test]
fn depth_and_width_are_no_obstacle() {
    let deep = "[ ".repeat(100_000) + &"]".repeat(100_000);
    assert_eq!(compact(&deep).unwrap(), deep.replace(' ', ""));
    let row: Value = (0..20_000).map(|key| (format!("k{key}"), json!(key))).collect();
    assert_eq!(
        compact(&json!([row, row]).to_string()).unwrap(),
        format!("[each has {row}\n{{}},{{}}]")
    );
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", "id", "created_at", "description", "a.b", "a,b", "two\nlines", "\"", "\\", "]", "1", "1.10",
    "null", "columns ", "each has {}", "名前", " ", "\u{2028}", "/x", "😀", "'s", "zqxjk",
];

fn value() -> impl Strategy<Value = Value> {
    let others =
        ["null", "0", "false", "true", "1.10", "-1e-7", "123456789012345678901", "[]", "{}"];
    let scalar = prop_oneof![
        select(WORDS).prop_map(Value::from),
        select(others.to_vec()).prop_map(|json| serde_json::from_str(json).expect("valid JSON")),
    ];
    scalar.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((select(WORDS), inner.clone()), 0..4).prop_map(Value::from_iter),
            rows(inner),
        ]
    })
}

/// Objects whose columns may be nested, constant or full of gaps.
fn rows(cell: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let column = (vec(select(WORDS), 1..3), any::<bool>(), vec(weighted(0.9, cell), 6));
    (vec(column, 1..5), 1..=6usize).prop_map(|(columns, length)| {
        let row = |index: usize| {
            let mut row = json!({});
            for (path, is_constant, cells) in &columns {
                let Some(cell) = &cells[if *is_constant { 0 } else { index }] else { continue };
                let place = path.iter().fold(&mut row, |at, key| {
                    if !at.is_object() {
                        *at = json!({});
                    }
                    &mut at[key]
                });
                *place = cell.clone();
            }
            row
        };
        (0..length).map(row).collect()
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_value_is_recovered_from_no_more_than_minified_json(value in rows(value())) {
        let (text, minified) = (compact(&format!("{value:#}")).unwrap(), value.to_string());
        prop_assert!(text.len() <= minified.len());
        prop_assert!(exact_tokens(&text) <= exact_tokens(&minified), "{text}");
        prop_assert_eq!(without_empties(expand(&text)), without_empties(value), "{}", text);
    }
}
