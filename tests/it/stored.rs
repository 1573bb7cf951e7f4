//! The budget for results, `read_result`, and output contracts.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Home, Reply, eventually};

use crate::home;

pub fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// Has the fixture answer with `result`.
pub fn relayed(client: &mut Client, result: &Value, select: Option<&str>) -> Reply {
    let call = json!({ "name": "s__raw", "arguments": { "result": result.to_string() }, "select": select });
    client.tool("call_tool", call)
}

pub fn handle(text: &str) -> String {
    text.split_once("handle: ").expect(text).1.split_whitespace().next().unwrap().to_owned()
}

fn shown(reply: &Reply) -> String {
    reply.text().replace(&handle(&reply.text()), "[handle]")
}

fn rows(count: usize) -> String {
    let row = |n| json!({ "id": n, "title": format!("Row {n}"), "state": "open", "done": false, "tags": [] });
    format!("{:#}", Value::from_iter((0..count).map(row)))
}

fn with(settings: &str) -> Home {
    let home = home();
    home.server("s", &[]).configure(settings);
    home
}

fn paged(client: &mut Client, handle: &str) -> String {
    let (mut whole, mut offset) = (String::new(), 0);
    loop {
        let page = client.tool("read_result", json!({ "handle": handle, "offset": offset }));
        let blocks = &page.result()["content"];
        whole += blocks[0]["text"].as_str().unwrap();
        match blocks[1]["text"].as_str().and_then(|note| note.split_once("offset: ")) {
            Some((_, next)) => offset = next.parse().unwrap(),
            None => return whole,
        }
    }
}

#[test]
fn a_result_within_the_budget_passes_exactly_even_when_repeated_as_structure() {
    let home = with("");
    let file = rows(150);
    let mut result = text(&file);
    result["structuredContent"] = json!({ "content": file });
    assert_eq!(relayed(&mut home.serve(), &result, None).result(), &result);
    assert!(!home.path("state/results.sqlite").exists());
}

#[test]
fn the_budget_is_exact_to_the_token() {
    let file = "ubiquitous zebra, 魑魅魍魎. ".repeat(50);
    let tokens = tiktoken_rs::o200k_base().unwrap().encode_ordinary(&file).len();
    for budget in [tokens, tokens - 1] {
        let home = with(&format!("[results]\nmax_tokens = {budget}"));
        let is_whole = relayed(&mut home.serve(), &text(&file), None).text() == file;
        assert_eq!(is_whole, budget == tokens);
    }
}

#[test]
fn a_large_result_is_previewed_and_paging_gives_every_byte_after_a_restart() {
    let home = with("[results]\nmax_tokens = 300");
    let mut random = fastrand::Rng::with_seed(6);
    let parts = ["😀", "é", " ", "word", "\r\n", "\u{0}", "\"", "漢字", "12", "\\"];
    let documents =
        [0; 4].map(|_| (0..3000).map(|_| parts[random.usize(..parts.len())]).collect::<String>());
    let mut client = home.serve();
    let handles =
        documents.each_ref().map(|it| handle(&relayed(&mut client, &text(it), None).text()));
    assert_snapshot!(shown(&relayed(&mut client, &text(&rows(500)), None)), @r#"
    Partial result: this is a preview of 51282 stored bytes. Get the rest with read_result, not by calling again.
    handle: [handle]

    JSON, 51282 bytes:
    [500 items: {"id":0,"title":"Row 0","state":"open","done":false,"tags":[]},{"id":1,"title":"Row 1","state":"open","done":false,"tags":[]},{"id":2,"title":"Row 2","state":"open","done":false,"tags":[]},{"id":3,"title":"Row 3","state":"open","done":false,"tags":[]},{"id":4,"title":"Row 4","state":"open","done":false,"tags":[]},…495 more]
    "#);
    drop(client);
    let mut client = home.serve();
    assert_eq!(handles.each_ref().map(|handle| paged(&mut client, handle)), documents);
    assert!(handles.iter().all(|handle| handle.len() == 32));
}

#[test]
fn a_preview_stays_small_and_no_copy_slips_past_it() {
    let home = with("");
    let (mut client, big) = (home.serve(), rows(3000));
    let image = json!({ "type": "image", "data": "AAAA".repeat(20_000), "mimeType": "image/png" });
    let data: Value = serde_json::from_str(&big).unwrap();
    for (blocks, structured) in [
        (json!([{ "type": "text", "text": big }]), json!({ "content": big })),
        (json!([{ "type": "text", "text": "3000 rows" }]), json!({ "rows": data })),
        (json!([]), json!({ "rows": data })),
        (json!([{ "type": "resource", "resource": { "uri": "a:b", "text": big } }]), Value::Null),
    ] {
        let mut result =
            json!({ "content": blocks, "structuredContent": structured, "_meta": { "a": 1 } });
        result["content"].as_array_mut().unwrap().push(image.clone());
        let reply = relayed(&mut client, &result, None);
        assert!(toolsift_shape::count_tokens(&reply.text()) <= 1500);
        assert_eq!(
            reply.result(),
            &json!({ "content": [text(&reply.text())["content"][0], image], "_meta": { "a": 1 } })
        );
        let last = json!({ "handle": handle(&reply.text()), "select": "(.rows? // .)[-1].title" });
        assert_eq!(client.tool("read_result", last).text(), r#""Row 2999""#);
    }
    let mut error = text(&big);
    error["isError"] = true.into();
    assert_eq!(relayed(&mut client, &error, Some(".[0]")).result(), &error);
}

#[test]
fn a_stored_result_is_read_by_filter_or_pattern() {
    let home = with("[results]\nmax_tokens = 300");
    let mut client = home.serve();
    let handle = handle(&relayed(&mut client, &text(&rows(500)), None).text());
    let replies = [
        json!({ "select": ".[:2][] | [.id, .title] | @csv" }),
        json!({ "grep": "row 49[89]" }),
        json!({ "select": ".[].title", "grep": "Row 77" }),
        json!({ "grep": "main(" }),
        json!({ "select": ".[] | select(.id < 0)" }),
        json!({ "select": ".title" }),
        json!({ "select": "env" }),
        json!({ "select": "halt" }),
        json!({ "offset": 1_000_000 }),
        json!({ "handle": "nonesuch" }),
    ];
    let replies = replies.map(|mut arguments| {
        arguments.as_object_mut().unwrap().entry("handle").or_insert(handle.clone().into());
        client.tool("read_result", arguments).result()["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    assert_snapshot!(replies.join("\n\n"));
    assert_eq!(home.ok(&["read", &handle]), rows(500) + "\n");
    assert_eq!(home.ok(&["read", &handle, "--select", "length"]), "500\n");
}

#[test]
fn results_expire_by_age_and_by_total_size() {
    let store =
        |client: &mut Client| handle(&client.call("s__bytes", json!({ "size": 400_000 })).text());
    let is_gone = |client: &mut Client, handle: &str| {
        client.tool("read_result", json!({ "handle": handle })).line.contains("has expired")
    };
    let home = with("[results]\nmax_mb = 1");
    let mut client = home.serve();
    let handles = [0; 3].map(|_| store(&mut client));
    assert_eq!(handles.map(|handle| is_gone(&mut client, &handle)), [true, false, false]);
    assert_eq!(client.call("s__bytes", json!({ "size": 2 << 20 })).text().len(), 2 << 20);

    let home = with("[results]\nkeep = '100ms'");
    let mut client = home.serve();
    let handle = store(&mut client);
    eventually("it expires", || is_gone(&mut client, &handle));
}

#[test]
fn a_result_that_cannot_be_stored_passes_whole() {
    let home = with("");
    home.write("state/results.sqlite/in the way", "");
    let (mut client, result) = (home.serve(), text(&rows(3000)));
    for select in [None, Some(".[0]")] {
        assert_eq!(relayed(&mut client, &result, select).result(), &result);
    }
}

#[test]
fn a_contract_shapes_a_result_and_names_the_original() {
    let home = with("compact = true\n[tools.s__raw]\nselect = '.[] | {id, state, done}'");
    let mut client = home.serve();
    let reply = relayed(&mut client, &text(&rows(4)), None);
    assert_snapshot!(shown(&reply), @r#"
    [each has {"state":"open","done":false}
    {"id":0},{"id":1},{"id":2},{"id":3}]
    Shaped result. Selected by `.[] | {id, state, done}`. Empty fields are omitted; in an array, `each has` gives fields common to all items, and each row after `columns` is one item. The original is stored.
    handle: [handle]
    "#);
    assert_eq!(paged(&mut client, &handle(&reply.text())), rows(4));
    let numbers = text(r#"{"id": 12345678901234567890123, "price": 1.10}"#);
    assert_snapshot!(shown(&relayed(&mut client, &numbers, Some(".id, .price"))), @"
    12345678901234567890123
    1.10
    Shaped result. Selected by `.id, .price`. The original is stored.
    handle: [handle]
    ");
    assert_eq!(client.call("s__bytes", json!({ "size": 3 })).text(), "xxx", "it is not JSON");

    let reply = relayed(&mut client, &text(&rows(9000)), Some(".[].title"));
    let selection = paged(&mut client, &handle(&reply.text()));
    assert_eq!(
        (selection.lines().count(), selection.lines().last()),
        (9000, Some(r#""Row 8999""#))
    );
}

#[test]
fn a_bad_filter_never_makes_anyone_repeat_a_call() {
    let home = with("[scripts]\ntime = 2\nmemory_mb = 16");
    let (mut client, result) = (home.serve(), text(r#"{"made": [7]}"#));
    let refusals = [".[", "nonesuch", &"(".repeat(16_000), &" .".repeat(9000)];
    let refusals = refusals.map(|select| relayed(&mut client, &result, Some(select)).error());
    assert_snapshot!([&*refusals[0], &refusals[1], &refusals[3]].join("\n"), @"
    Not sent: `select` is not a jq filter that can run: expected closing bracket at the end.
    Not sent: `select` is not a jq filter that can run: there is no filter `nonesuch`.
    Not sent: `select` is not a jq filter that can run: it is over 16384 bytes.
    ");
    assert!(home.events("s", "call").is_empty());

    let failures = [".made.id", "last(repeat(1))", r#""x" * 1000000000"#, "def f: 1 + f; f"];
    let failures = failures.map(|select| relayed(&mut client, &result, Some(select)));
    assert_snapshot!(failures.each_ref().map(shown).join("\n\n"));
    assert_eq!(paged(&mut client, &handle(&failures[1].text())), r#"{"made": [7]}"#);
}

#[cfg(target_os = "linux")]
#[test]
fn a_filter_gets_no_memory_past_its_limit_from_the_allocators_reserve() {
    let home = with("[scripts]\nmemory_mb = 16");
    let mut client = home.serve();
    let mut taking = |bytes: usize| {
        let select = format!(r#""x" * 1000 * {} | utf8bytelength"#, bytes / 1000);
        shown(&relayed(&mut client, &text("{}"), Some(&select)))
    };
    assert!(taking(10_000_000).starts_with("10000000"));
    assert!(taking(400_000_000).contains("16 MiB of memory"));
}

#[test]
fn the_shell_gets_a_result_whole_unless_it_asks_for_less() {
    let home = with("");
    assert_eq!(home.ok(&["call", "s__bytes", r#"{"size": 900000}"#]).len(), 900_001);
    assert!(
        home.ok(&["call", "s__bytes", r#"{"size": 900000}"#, "--preview"]).starts_with("Partial")
    );
    let output = home.run(&["call", "s__echo", r#"{"a": 1}"#, "--select", ".arguments"]);
    assert_eq!(output.stdout, "{\"a\":1}\n");
    assert!(output.stderr.contains("handle: "));
}

#[test]
fn a_pinned_tool_promises_an_output_schema_only_where_it_can_keep_it() {
    for (budget, is_promised) in [(8000, false), (0, true)] {
        let home = home();
        let object = json!({ "type": "object" });
        home.configure(&format!("pin = ['s__a']\nresults.max_tokens = {budget}"));
        home.catalog("s", json!([{ "name": "a", "inputSchema": object, "outputSchema": object }]));
        assert_eq!(
            home.serve().request("tools/list", json!({})).line.contains("outputSchema"),
            is_promised
        );
    }
}
