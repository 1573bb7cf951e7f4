use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::eventually;

use crate::{home, shop};

#[test]
fn wrong_arguments_get_the_problems_and_the_signature() {
    let home = shop::home();
    let arguments = json!({ "lines": [{ "sku": 7, "count": 0 }], "speed": "fast" });
    assert_snapshot!(home.serve().call("shop__createSalesOrder", arguments).error(), @r#"
    Not sent: wrong arguments for shop__createSalesOrder.
    - "customer" is a required property
    - lines.0.sku: the value is not of type "string"
    - lines.0.count: the value is less than the minimum of 1
    - speed: the value is not one of "normal" or "express"
    shop__createSalesOrder({ // Places an order. Stock is reserved at once.
     customer: string // The customer's code
     lines: { // [>=1 items]
      sku: string
      count?: integer = 1 // [>=1]
     }[]
     speed?: "normal"|"express" = "normal"
    })
    "#);
    assert!(home.events("shop", "call").is_empty());
}

#[test]
fn an_unknown_name_gets_near_names_and_nothing_runs() {
    let home = shop::home();
    home.ok(&["index"]);
    let mut client = home.serve();
    let errors = ["notes__delete_pages", "refund_payment", "zzz"]
        .map(|name| client.call(name, json!({ "id": 1 })).error());
    assert_snapshot!(errors.join("\n\n"), @"
    There is no tool named notes__delete_pages. Nothing was called. Near names:
    notes__delete_page({id: integer}) // Removes a page for good.
    notes__get_page({id: integer}) // Reads a page of the notebook.
    notes__create_page({title: string}) // Adds a page to the notebook.

    There is no tool named refund_payment. Nothing was called. Near names:
    shop__refund_payment({id: integer}) // Returns a payment to the customer.

    There is no tool named zzz. Find one with search_tools.
    ");
    assert!(home.events("notes", "call").is_empty() && home.events("shop", "call").is_empty());
}

#[test]
fn unambiguous_shapes_are_repaired() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    for (call, expected) in [
        (json!({ "name": "s__echo" }), json!({})),
        (json!({ "name": "s__echo", "arguments": null }), json!({})),
        (json!({ "name": "s__echo", "arguments": "" }), json!({})),
        (json!({ "name": "s__echo", "arguments": "{\"a\": 1}" }), json!({ "a": 1 })),
        (json!({ "name": "s__echo", "a": 1 }), json!({ "a": 1 })),
        (
            json!({ "name": "s__echo", "arguments": { "name": "x" }, "b": null }),
            json!({ "name": "x" }),
        ),
    ] {
        assert_eq!(client.tool("call_tool", call).json()["arguments"], expected);
    }
}

#[test]
fn ambiguous_shapes_are_explained() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    let calls = [
        json!({}),
        json!({ "name": "s__echo", "arguments": [1] }),
        json!({ "name": "s__echo", "arguments": "{a: 1}" }),
        json!({ "name": "s__echo", "arguments": { "a": 1 }, "dry_run": true }),
        json!({ "name": "s__echo", "args": { "a": 1 } }),
    ];
    assert_snapshot!(calls.map(|call| client.tool("call_tool", call).error()).join("\n"), @r#"
    Not sent: `name` must be the name of a tool. Write it like {"name": "server__tool", "arguments": {"key": "value"}}.
    Not sent: the arguments must be a JSON object. Write it like {"name": "server__tool", "arguments": {"key": "value"}}.
    Not sent: the arguments are not valid JSON (key must be a string at line 1 column 2). Write it like {"name": "server__tool", "arguments": {"key": "value"}}.
    Not sent: "dry_run" stands beside `arguments`, not in it. Write it like {"name": "server__tool", "arguments": {"key": "value"}}.
    Not sent: `args` must go in, or be called, `arguments`. Write it like {"name": "server__tool", "arguments": {"key": "value"}}.
    "#);
    assert!(home.events("s", "call").is_empty());
}

#[test]
fn a_broken_schema_never_blocks_a_call() {
    let field =
        |schema| json!({ "type": "object", "properties": { "a": schema }, "required": ["a"] });
    let closed = |name: &str| json!({ "properties": { name: {} }, "additionalProperties": false });
    let schemas = [
        json!(null),
        json!({ "type": "string" }),
        json!({ "$ref": "#" }),
        json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] }),
        json!({ "required": true, "properties": { "b": { "required": true } } }),
        json!({ "properties": { "b": {} }, "required": ["a"], "additionalProperties": false }),
        json!({ "properties": { "a": {}, "b": { "default": 1 } }, "required": ["a", "b", "c"] }),
        json!({ "allOf": [closed("a"), closed("b")] }),
        field(json!({ "type": "text" })),
        field(json!({ "$ref": "#/$defs/missing" })),
        field(json!({ "$ref": "other.json" })),
        field(json!({ "pattern": "(?P<open" })),
        field(json!({ "type": "string", "format": "uri" })),
        field(json!({ "enum": [] })),
        field(json!({ "type": "integer", "enum": ["x"] })),
        field(json!({ "minLength": 9, "maxLength": 0 })),
        field(json!({ "minLength": 9, "default": "x" })),
        field(json!({ "type": "integer", "default": "x" })),
        field(json!({ "oneOf": [{ "type": "string" }, { "minLength": 1 }] })),
    ];
    let tools = schemas
        .iter()
        .enumerate()
        .map(|(n, schema)| json!({ "name": format!("t{n}"), "inputSchema": schema }));
    let home = home();
    home.catalog("s", tools.collect());
    let mut client = home.serve();
    for (n, schema) in schemas.iter().enumerate() {
        let reply = client.call(&format!("s__t{n}"), json!({ "a": "x" }));
        assert_eq!(reply.result().get("isError"), None, "{schema}: {}", reply.line);
    }
}

#[test]
fn null_for_an_optional_argument_is_the_servers_to_judge() {
    let arguments = json!({ "customer": null });
    assert_eq!(
        shop::home().serve().call("shop__listSalesOrders", arguments.clone()).json()["arguments"],
        arguments
    );
}

#[test]
fn a_stale_cache_never_blocks_a_call() {
    let home = shop::home();
    home.ok(&["index"]);
    let tools = [shop::plain("refund_payment", ""), shop::plain("brand_new", "")];
    for name in ["notes", "shop"] {
        home.write(&format!("{name}.json"), json!({ "tools": tools }).to_string());
    }
    let mut client = home.serve();
    assert_eq!(client.call("shop__refund_payment", json!({})).json()["name"], "refund_payment");
    assert_eq!(client.call("notes__brand_new", json!({})).json()["name"], "brand_new");
}

#[test]
fn references_are_checked_and_no_tangle_of_them_stalls_the_gateway() {
    let to = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let tool = |name: &str, definitions: Vec<Value>| {
        let definitions: Value = (0..).map(|n| n.to_string()).zip(definitions).collect();
        json!({ "name": name, "inputSchema": { "properties": { "a": to(0) }, "$defs": definitions } })
    };
    let node = |op| json!({ "properties": { "of": { "items": to(0) }, "op": { "const": op } } });
    let home = home();
    let tools = [
        tool("tree", vec![json!({ "anyOf": (["and", "or", "not"].map(node)) })]),
        tool("chain", (1..5000).map(to).collect()),
        tool("forks", (1..60).map(|n| json!({ "anyOf": [to(n), to(n)] })).collect()),
    ];
    home.catalog("s", json!(tools));
    let mut client = home.serve();
    let deep = (0..40).fold(json!({ "op": "?" }), |inner, _| json!({ "of": [inner], "op": "not" }));
    for name in ["s__tree", "s__chain", "s__forks"] {
        client.call(name, json!({ "a": deep })).text();
    }
    let error = client.call("s__tree", json!({ "a": { "op": "?" } })).error();
    assert!(error.contains("a: the value fits none of its forms"), "{error}");
}

#[test]
fn a_refusal_is_confirmed_with_a_server_that_was_listed_and_stopped() {
    let home = shop::home();
    let mut client = home.serve();
    client.search("refund");
    eventually("it has stopped", || home.events("shop", "eof").len() == 1);
    home.write("shop.json", json!({ "tools": [shop::plain("refund_payment", "")] }).to_string());
    client.call("shop__refund_payment", json!({})).text();
}
