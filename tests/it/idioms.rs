//! Filters, scripts and results as models, people and servers really write them.

use insta::assert_snapshot;
use serde_json::json;
use toolsift_testkit::{Home, eventually};

use crate::{
    home,
    masks::without_ids,
    scripts::run,
    stored::{handle, relayed, text},
};

fn with(settings: &str) -> Home {
    let home = home();
    home.server("s", &[]).configure(settings);
    home
}

#[test]
fn filters_mean_what_they_do_in_jq() {
    let home = with("");
    let mut client = home.serve();
    let rows = text(r#"[{"id":1,"by":null},{"id":2,"by":{"url":"u"}}]"#);
    let handle = handle(&relayed(&mut client, &rows, Some(".")).text());
    let filters = [
        "map(.id | IN(2, 3))",
        "INDEX(.id) | keys",
        r#".[0] | [.id, .by, "x"] | join(",")"#,
        "del(.[].by.url)",
        "[1, 2, 3] | del(.[0, 1])",
        r#"[{Key: "a", Value: false}, {name: "b"}] | from_entries"#,
        ".[0].by[:5]",
    ];
    let select = |select| client.tool("read_result", json!({ "handle": handle, "select": select }));
    let replies = filters.map(select).map(|it| it.result()["content"][0]["text"].clone());
    assert_snapshot!(replies.map(|it| it.as_str().unwrap().to_owned()).join("\n"), @r#"
    [false,true]
    ["1","2"]
    "1,,x"
    [{"id":1,"by":null},{"id":2,"by":{}}]
    [3]
    {"a":false,"b":null}
    The filter failed: cannot use null as rangeable (array or string). Give it a default, as in `(.body // "")[:80]` or `(.tags // [])[]`. The result is still stored.
    "#);
}

#[test]
fn a_script_does_its_work_in_any_usual_form_or_says_that_it_did_none() {
    let home = with("");
    home.write("scripts/five.js", "/** A number. */ return 5");
    home.write("scripts/digit.js", "/** A string. */ return '5'");
    let mut client = home.serve();
    let scripts = [
        "async function main() { await sleep(1); console.log(await tools.s.bytes({size: 1})) }\nmain()",
        "await Promise.race([tools.s.bytes({size: 1}), sleep(1e6)]); console.log('won')",
        "return tools.s__bytes({size: 2})",
        "return [await tools.scripts.five(), await tools.scripts.digit()]",
        "async () => tools.s.bytes({size: 1})",
    ];
    assert_snapshot!(scripts.map(|code| run(&mut client, code).text()).join("\n"), @r#"
    x
    won
    xx
    [5,"5"]
    The script logged and returned nothing.
    It made no calls.
    "#);
    let cut = run(&mut client, "await tools.s.echo({title: '😀'.slice(0, 1)})").error();
    assert!(cut.contains("toWellFormed"), "{cut}");
}

#[test]
fn a_long_list_of_calls_hides_no_tool() {
    let code = "for (let n = 0; n < 30; n++) {
        await tools.s.echo(); await tools.s.bytes();
        if (n == 15) await tools.s.fail({code: 1}).catch(() => {});
    } throw 1";
    let error = run(&mut with("").serve(), code).error();
    assert_snapshot!(error.lines().last().unwrap(), @"In all: 1 × s__fail: failed; 30 × s__bytes: ok; 30 × s__echo: ok");
}

#[test]
fn saved_scripts_take_jsdoc_as_people_write_it() {
    let home = home();
    let script = "#!/usr/bin/env -S toolsift run
/**
 * @description Finds @mentions.
 * @param {Object} params
 * @param\t{string|number}\tparams.user Such as @bob
 * @param {Array<string>=} rooms
 * @param {string} [year=2024]
 * @param {object} [page]
 * @param {number} page.size
 */
return params";
    home.write("scripts/find.js", script);
    home.write("scripts/._find.js", [0, 255]);
    let mut client = home.serve();
    assert_snapshot!(client.search("scripts__find"), @r#"
    scripts__find({ // Finds @mentions.
     user: string|number // Such as @bob
     rooms?: string[]
     year?: string = "2024"
     page?: object
    })
    "#);
    assert_eq!(home.ok(&["run", "find", r#"{"user":1}"#]), "{\"user\":1,\"year\":\"2024\"}\n");
    assert!(!home.ok(&["status"]).contains("left out"));
    assert!(client.call("scripts__fnid", json!({})).error().starts_with("There is no tool named"));
    assert!(home.run(&["run", "fnid"]).stderr.contains("neither a file nor a saved script"));
    ["a b", "a-b"].iter().for_each(|name| drop(home.write(&format!("scripts/{name}.js"), script)));
    assert!(home.ok(&["status"]).contains("another file gives the name a-b"));
}

#[test]
fn half_a_character_costs_no_other_text() {
    let home = with("[mask]\nemails = true");
    let mut client = home.serve();
    let cut =
        |text| json!({ "result": format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#) });
    let masked = client.call("s__raw", cut(r"\ud83d\nbob@example.com")).text();
    assert_eq!(without_ids(&masked), "\\ud83d\n[EMAIL]");
    let code = format!("return tools.s.raw({})", cut(r"\ud83d\ude00\n\\ud83d \ud83d"));
    assert_eq!(run(&mut client, &code).text(), "😀\n\\ud83d \\ud83d");
}

#[test]
fn a_mask_takes_the_whole_value_and_no_more() {
    let home = with("[mask]\nemails = true\nphones = true");
    let said = concat!(
        r#"Rows: {"a":"hi\nbob@example.com","b":"jos\u00e9\u0040example.com"} иван@пример.рф "#,
        "+1 (415) 555-2671 2024-01-02, +442079460958 12 calls, 415–555–2671, +33\u{a0}612\u{a0}345\u{a0}678"
    );
    assert_snapshot!(without_ids(&relayed(&mut home.serve(), &text(said), None).text()), @r#"Rows: {"a":"hi\n[EMAIL]","b":"[EMAIL]"} [EMAIL] [PHONE] 2024-01-02, [PHONE] 12 calls, [PHONE], [PHONE]"#);
}

#[test]
fn an_expired_result_leaves_the_disk() {
    let home = with("");
    relayed(&mut home.serve(), &text(&"private ".repeat(100_000)), None);
    let file = || std::fs::read(home.path("state/results.sqlite")).unwrap();
    assert!(file().len() > 800_000);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let _client = home.configure("[results]\nkeep = 1").serve();
    eventually("the file shrinks", || file().len() < 50_000);
    assert!(!String::from_utf8_lossy(&file()).contains("private"));
}
