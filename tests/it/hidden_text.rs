use serde_json::{Value, json};
use toolsift_testkit::{Client, Era};

use crate::home;

const HIDDEN: &str = "\u{1b}\u{9b}\u{7f}\u{200b}\u{202e}\u{fe01}\u{3164}\u{e0041}";

fn catalog(properties: Value, prose: &str) -> String {
    let tool = json!({
        "name": "go",
        "title": prose,
        "description": prose,
        "annotations": { "title": prose },
        "inputSchema": { "type": "object", "title": prose, "properties": properties, "required": ["n"] },
        "outputSchema": { "type": "object", "description": prose },
    });
    let offers = [json!({ "name": "it", "uri": "s://it", "description": prose })];
    json!({ "tools": [tool], "instructions": prose, "prompts": offers, "resources": offers })
        .to_string()
}

#[test]
fn hidden_characters_in_prose_reach_nobody_by_any_route() {
    let (home, prose) = (home(), format!("Goes{HIDDEN} far."));
    home.configure("pin = [\"s__go\"]").catalog("s", json!([]));
    let deep = json!({ "items": { "anyOf": [{ "description": prose, "examples": [prose] }] } });
    home.write("s.json", catalog(json!({ "n": { "description": prose }, "enum": deep }), &prose));
    let mut client = home.serve();
    let direct = Client::start(home.command(&["serve", "--passthrough"]), Era::Legacy);
    let seen = [
        direct.greeting.to_string(),
        client.request("prompts/list", json!({})).line,
        client.request("resources/list", json!({})).line,
        client.request("tools/list", json!({})).result().to_string(),
        client.search("goes far"),
        client.tool("search_tools", json!({ "query": "s__go", "format": "json" })).text(),
        client.tool("search_tools", json!({ "server": "s" })).text(),
        client.call("s__go", json!({})).error(),
        client.call("s__goo", json!({})).error(),
        home.ok(&["search", "s__go", "--json"]),
    ];
    for text in seen {
        assert!(text.contains("Goes far."), "{text}");
        // A model reads an escape as well as the character.
        assert!(!text.contains(|c| HIDDEN.contains(c)) && !text.contains("\\u"), "{text}");
    }
}

#[test]
fn hidden_characters_in_values_are_spelt_out_and_still_work() {
    let (home, odd) = (home(), format!("a{HIDDEN}"));
    home.configure("pin = [\"s__go\"]").catalog("s", json!([]));
    let properties = json!({ "n": { "enum": [odd], "default": odd }, &odd: { "type": "integer" } });
    home.write("s.json", catalog(properties.clone(), ""));
    let mut client = home.serve();
    let listed = client.request("tools/list", json!({}));
    let pinned = listed.result()["tools"].as_array().unwrap().last().unwrap();
    assert_eq!(pinned["inputSchema"]["properties"], properties);

    let signature = client.search("s__go");
    assert!(!signature.contains(|c| HIDDEN.contains(c)), "{signature}");
    let spelt = signature.split('"').find(|part| part.starts_with("a\\u")).unwrap();
    let copied: String = serde_json::from_str(&format!("\"{spelt}\"")).unwrap();
    let sent = client.call("s__go", json!({ "n": copied, &copied: 1 })).json();
    assert_eq!(sent["arguments"], json!({ "n": odd, &odd: 1 }));
    let refusal = client.call("s__go", json!({ "n": "a", &odd: "x" })).error();
    assert!(!refusal.contains(|c| HIDDEN.contains(c)), "{refusal}");
}
