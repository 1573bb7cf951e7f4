//! Prompts, resources and completions, and the tools under `--passthrough`.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, eventually};

use crate::home;

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

fn offering(home: &Home, key: &str, options: &[&str]) {
    let offers = json!({
        "server": key,
        "instructions": format!("Mind {key}."),
        "resources": [{ "uri": format!("{key}://own"), "name": "own", "x-new": 1 }, { "uri": "memo://all", "name": "memo" }, { "name": "no uri" }],
        "resourceTemplates": [{ "uriTemplate": "file:///{path}", "name": "file" }],
        "prompts": [{ "name": "review", "arguments": [{ "name": "pr" }] }],
    });
    let file = home.write(&format!("{key}.json"), offers.to_string());
    home.server(key, &[&["--catalog", file.to_str().unwrap()], options].concat());
}

fn two() -> Home {
    let home = home();
    offering(&home, "a", &[]);
    offering(&home, "b", &["--era", "modern"]);
    home
}

/// Which server answered, and what it was asked about.
fn echoed(text: &Value, key: &str) -> String {
    let echo: Value = serde_json::from_str(text.as_str().expect("an echo")).unwrap();
    format!("{} {}", echo["server"].as_str().unwrap(), echo["params"][key]).replace('"', "")
}

fn read(client: &mut Client, uri: &str) -> String {
    let reply = client.request("resources/read", json!({ "uri": uri }));
    assert_eq!(reply.result()["contents"][0]["uri"], uri, "{}", reply.line);
    echoed(&reply.result()["contents"][0]["text"], "uri")
}

fn link(client: &mut Client, server: &str, uri: &str) -> String {
    let result = json!({ "content": [{ "type": "resource_link", "uri": uri, "name": "it" }] });
    let reply = client.call(&format!("{server}__raw"), json!({ "result": result.to_string() }));
    reply.result()["content"][0]["uri"].as_str().unwrap().to_owned()
}

#[test]
fn lists_come_from_the_cache_and_start_nothing() {
    let home = two();
    home.ok(&["index"]);
    let mut client = home.serve();
    let lists = ["resources/list", "resources/templates/list", "prompts/list"];
    assert_snapshot!(lists.map(|list| client.request(list, json!({})).result().to_string()).join("\n"), @r#"
    {"resources":[{"uri":"a://own","name":"own","x-new":1},{"uri":"memo://all","name":"memo"},{"uri":"b://own","name":"own","x-new":1},{"uri":"memo://all#toolsift-server=b","name":"memo"}]}
    {"resourceTemplates":[{"uriTemplate":"file:///{path}","name":"file"},{"uriTemplate":"file:///{path}#toolsift-server=b","name":"file"}]}
    {"prompts":[{"name":"a__review","arguments":[{"name":"pr"}]},{"name":"b__review","arguments":[{"name":"pr"}]}]}
    "#);
    assert_eq!((home.starts("a").len(), home.starts("b").len()), (1, 1));
}

#[test]
fn each_request_reaches_the_server_that_has_its_subject() {
    for era in ERAS {
        let home = two();
        let mut client = home.serve_in(era);
        assert_eq!(read(&mut client, "b://own"), "b b://own");
        assert_eq!(read(&mut client, "b://unlisted"), "b b://unlisted");
        assert_eq!(read(&mut client, "memo://all"), "a memo://all");
        assert_eq!(read(&mut client, "file:///x#toolsift-server=b"), "b file:///x");

        let prompt = client
            .request("prompts/get", json!({ "name": "b__review", "arguments": { "pr": "7" } }));
        let text = &prompt.result()["messages"][0]["content"]["text"];
        assert_eq!([echoed(text, "name"), echoed(text, "arguments")], ["b review", "b {pr:7}"]);
        for (target, expected) in [
            (
                json!({ "type": "ref/prompt", "name": "a__review" }),
                "a {type:ref/prompt,name:review}",
            ),
            (
                json!({ "type": "ref/resource", "uri": "file:///{path}#toolsift-server=b" }),
                "b {type:ref/resource,uri:file:///{path}}",
            ),
        ] {
            let reply = client.request("completion/complete", json!({ "ref": target }));
            assert_eq!(echoed(&reply.result()["completion"]["values"][0], "ref"), expected);
        }

        for uri in ["a://missing", "b://missing", "other://x"] {
            let code =
                &client.request("resources/read", json!({ "uri": uri })).message["error"]["code"];
            assert_eq!(code, if era == Era::Legacy { -32002 } else { -32602 }, "{uri}");
        }
    }
}

#[test]
fn a_link_leads_to_the_server_that_gave_it() {
    let home = two();
    home.ok(&["index"]);
    let mut client = home.serve();
    for uri in ["ui://page/1", "memo://all", "file:///same"] {
        let links = ["a", "b"].map(|server| link(&mut client, server, uri));
        assert_eq!(links[0], uri, "a link that leads the right way is left alone");
        assert_eq!(
            links.map(|link| read(&mut client, &link)),
            [format!("a {uri}"), format!("b {uri}")]
        );
    }
    let posing = link(&mut client, "a", "memo://all#toolsift-server=b");
    assert!(read(&mut client, &posing).starts_with("a "));
}

#[test]
fn the_policy_covers_prompts_and_resources() {
    let home = two();
    home.configure("[policy]\nallow = ['a__*', 'b__echo']");
    let mut client = home.serve();
    let lists = ["resources/list", "prompts/list"].map(|list| client.request(list, json!({})).line);
    assert!(
        lists
            .iter()
            .all(|list| !list.contains("b:") && !list.contains("=b") && !list.contains("b__"))
    );
    client.request("resources/read", json!({ "uri": "b://own" }));
    client.request("resources/read", json!({ "uri": "memo://all#toolsift-server=b" }));
    client.request("prompts/get", json!({ "name": "b__review" }));
    assert!(
        home.events("b", "resources/read").is_empty() && home.events("b", "prompts/get").is_empty()
    );
}

#[test]
fn a_subscriber_hears_of_updates_until_it_leaves() {
    for (era, server) in ERAS.into_iter().flat_map(|era| [(era, "a"), (era, "b")]) {
        let home = two();
        let (mut client, uri) = (home.serve_in(era), format!("{server}://own"));
        let filter = json!({ "notifications": { "resourceSubscriptions": [uri] } });
        match era {
            Era::Legacy => drop(client.request("resources/subscribe", json!({ "uri": uri }))),
            Era::Modern => drop(client.send("subscriptions/listen", filter)),
        }
        eventually("an update comes", || {
            client.call(&format!("{server}__touch"), json!({ "uri": uri })).text();
            client.notifications.iter().any(|notice| {
                notice["method"] == "notifications/resources/updated"
                    && notice["params"]["uri"] == uri
            })
        });
        if (era, server) == (Era::Legacy, "a") {
            client.request("resources/unsubscribe", json!({ "uri": uri }));
            eventually("the server is told", || {
                !home.events("a", "resources/unsubscribe").is_empty()
            });
        }
    }
}

#[test]
fn a_subscriber_hears_of_parts_of_its_resource_but_not_of_neighbours() {
    let home = two();
    let mut client = home.serve_in(Era::Legacy);
    client.request("resources/subscribe", json!({ "uri": "a://note/1" }));
    for uri in ["a://note/10", "a://note/1/title"] {
        client.call("a__touch", json!({ "uri": uri })).text();
    }
    eventually("an update comes", || {
        client.request("ping", json!({}));
        !client.notifications.is_empty()
    });
    assert_eq!(client.notifications[0]["params"]["uri"], "a://note/1/title");
}

#[test]
fn a_completion_leaves_a_servers_question_to_the_next_call() {
    let home = home();
    offering(&home, "a", &["--fault", "ask-roots"]);
    home.ok(&["index"]);
    let has_roots = json!({ "roots": {} });
    let mut client = Client::start_with(home.command(&["serve"]), Era::Modern, has_roots);
    let target = json!({ "ref": { "type": "ref/prompt", "name": "a__review" } });
    assert_eq!(client.request("completion/complete", target).result()["resultType"], "complete");
    let call = client.call("a__echo", json!({}));
    assert_eq!(call.result()["inputRequests"]["roots"]["method"], "roots/list");
}

#[test]
fn a_server_that_ignores_resource_listing_keeps_its_tools() {
    let home = home();
    offering(&home, "a", &["--fault", "ignore-resources"]);
    home.ok(&["call", "a__echo"]);
    assert!(home.ok(&["status"]).contains("resources/list stopped after 0: it took over 3 s"));
}

#[test]
fn one_server_passes_through_under_its_own_names() {
    for era in ERAS {
        let home = home();
        offering(&home, "a", &[]);
        let mut client = Client::start(home.command(&["serve", "--passthrough"]), era);
        let mut direct = std::process::Command::new(home.fixture());
        direct.arg("--catalog").arg(home.path("a.json"));
        let mut direct = Client::start(direct, Era::Legacy);
        assert_eq!(client.greeting["instructions"], "Mind a.");
        for (list, key) in [("tools/list", "tools"), ("prompts/list", "prompts")] {
            let [ours, theirs] = [&mut client, &mut direct].map(|it| it.request(list, json!({})));
            assert_eq!(ours.result()[key], theirs.result()[key]);
        }
        let [ours, theirs] =
            [&mut client, &mut direct].map(|it| it.tool("fail", json!({ "code": 5 })));
        assert_eq!(ours.message["error"], theirs.message["error"]);
        assert_eq!(client.tool("echo", json!({})).json()["name"], "echo");
        assert_eq!(client.tool("search_tools", json!({})).message["error"]["code"], -32602);
    }
}

#[test]
fn several_servers_pass_through_with_prefixes_and_under_the_policy() {
    let home = two();
    home.configure("[policy]\ndeny = ['a__crash']");
    let mut client = Client::start(home.command(&["serve", "--passthrough"]), Era::Legacy);
    assert_eq!(client.greeting["instructions"], "## a\nMind a.\n\n## b\nMind b.");
    let list = client.request("tools/list", json!({})).line;
    assert!(
        list.contains("b__crash") && !list.contains("a__crash") && !list.contains("search_tools")
    );
    assert!(client.tool("a__crash", json!({})).error().contains("policy"));

    client.tool("b__add_tool", json!({ "name": "new.one" })).text();
    eventually("the client is told", || {
        client.request("ping", json!({}));
        client
            .notifications
            .iter()
            .any(|notice| notice["method"] == "notifications/tools/list_changed")
    });
    let tools = client.request("tools/list", json!({})).result()["tools"].clone();
    let name = tools.as_array().unwrap().last().unwrap()["name"].as_str().unwrap();
    assert_eq!(client.tool(name, json!({})).json()["name"], "new.one");
}
