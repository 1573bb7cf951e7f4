use insta::assert_snapshot;
use serde_json::json;

use crate::{home, shop::tool};

#[test]
fn a_tool_with_a_bad_header_mark_is_left_out_where_marks_count() {
    let mark = |kind, header| json!({ "type": kind, "x-mcp-header": header });
    let optional = json!({ "type": ["integer", "null"], "x-mcp-header": "B" });
    let data = json!({ "default": { "x-mcp-header": "" } });
    let tools = [
        ("good", json!({ "a": { "properties": { "b": optional } }, "x-mcp-header": data })),
        ("spaced", json!({ "a": mark("string", "A B") })),
        ("twice", json!({ "a": mark("string", "A"), "b": mark("string", "a") })),
        ("fraction", json!({ "a": mark("number", "A") })),
        ("item", json!({ "a": { "items": mark("string", "A") } })),
    ]
    .map(|(name, properties)| tool(name, "", properties, &[]));
    let home = home();
    let file = home.write("s.json", json!({ "tools": tools }).to_string());
    let serving = |era| ["--catalog", file.to_str().unwrap(), "--era", era, "--http", "json"];
    let _remotes = ["modern", "legacy"].map(|era| home.remote(era, &serving(era)));
    home.server("local", &serving("modern")[..4]);
    for name in ["modern__good", "legacy__spaced", "local__spaced"] {
        home.ok(&["call", name]);
    }
    assert!(home.fails(&["call", "modern__spaced"]).contains("There is no tool named"));
    let status = home.ok(&["status"]);
    let notes = Vec::from_iter(status.lines().filter(|line| line.contains("x-mcp")).map(str::trim));
    assert_snapshot!(notes.join("\n"), @"
    `spaced` has an x-mcp-header that is no header's name, and is left out
    `twice` has an x-mcp-header that is used twice, and is left out
    `fraction` has an x-mcp-header on something other than a string, an integer or a boolean, and is left out
    `item` has an x-mcp-header that is not on a plain property, and is left out
    ");
}
