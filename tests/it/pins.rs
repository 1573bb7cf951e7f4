use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, eventually};

use crate::{home, shop::plain};

fn pinned(client: &mut Client) -> Vec<Value> {
    let tools = client.request("tools/list", json!({})).result()["tools"].clone();
    tools
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["name"].as_str().unwrap().contains("__"))
        .cloned()
        .collect()
}

#[test]
fn a_pinned_tool_is_listed_whole_on_a_cold_cache_and_called_directly() {
    let home = home();
    let mut tool = plain("go", "Goes.");
    tool["execution"] = json!({ "future": 1 });
    let long = "very.".repeat(20);
    home.configure(&format!("pin = [\"s__go\", \"s__{long}\", \"s__gone\"]"));
    home.catalog("s", json!([tool, { "name": long }, plain("other", "")]));
    home.configure("[tools.s__go]\ndescription = \"Ours.\"");
    let mut client = home.serve();
    let tools = pinned(&mut client);
    assert_snapshot!(format!("{}\n{}", tools[0], tools[1]), @r#"
    {"name":"s__go","description":"Ours.","inputSchema":{"type":"object","properties":{},"required":[]},"execution":{"future":1},"_meta":{"anthropic/alwaysLoad":true}}
    {"name":"s__very-very-very-very-very-very-very-very-very-very-very-6c791b","inputSchema":{"type":"object"},"_meta":{"anthropic/alwaysLoad":true}}
    "#);
    assert_eq!(tools.len(), 2);
    assert_eq!(client.tool(tools[1]["name"].as_str().unwrap(), json!({})).json()["name"], long);
    assert_eq!(client.tool("s__go", json!({ "a": 1 })).json()["arguments"], json!({ "a": 1 }));
    assert_eq!(client.tool("s__other", json!({})).message["error"]["code"], -32602);
    assert!(
        home.ok(&["status"]).contains("pin names s__gone, which is no tool. Did you mean s__go?")
    );
}

#[test]
fn the_client_hears_when_a_pinned_tool_appears() {
    for era in [Era::Legacy, Era::Modern] {
        let home = home();
        home.configure("pin = [\"s__later\"]").server("s", &[]);
        let mut client = home.serve_in(era);
        if era == Era::Modern {
            client.send(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            );
        }
        assert!(pinned(&mut client).is_empty());
        client.call("s__add_tool", json!({ "name": "later" })).text();
        eventually("it is told", || {
            client.search("echo");
            client
                .notifications
                .iter()
                .any(|note| note["method"] == "notifications/tools/list_changed")
        });
        assert_eq!(pinned(&mut client)[0]["name"], "s__later");
    }
}

#[test]
fn each_stream_of_one_client_hears_of_a_change() {
    let home = home();
    home.configure("pin = [\"s__later\"]").server("s", &[]);
    let mut client = home.serve_in(Era::Modern);
    let wanted = json!({ "notifications": { "toolsListChanged": true } });
    let streams = [(); 2].map(|()| client.send("subscriptions/listen", wanted.clone()));
    assert!(pinned(&mut client).is_empty());
    client.call("s__add_tool", json!({ "name": "later" })).text();
    eventually("both are told", || {
        client.search("echo");
        let changes = client.notifications.iter();
        let changes = changes.filter(|note| note["method"] == "notifications/tools/list_changed");
        let key = "io.modelcontextprotocol/subscriptionId";
        let mut told = Vec::from_iter(changes.filter_map(|it| it["params"]["_meta"][key].as_u64()));
        told.sort();
        told == streams
    });
}
