use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era, Home, Reply};

use crate::{
    home,
    search::hits,
    shop::{self, plain, tool},
};

fn claiming(mut tool: Value) -> Value {
    tool["annotations"] = json!({ "readOnlyHint": true });
    tool
}

fn read(client: &mut Client, name: &str) -> Reply {
    client.tool("call_readonly_tool", json!({ "name": name }))
}

fn asking(home: &Home, era: Era) -> Client {
    Client::start_with(home.command(&["serve"]), era, json!({ "elicitation": {} }))
}

#[test]
fn a_denied_tool_is_neither_found_nor_callable_by_any_route() {
    let home = home();
    home.configure("pin = [\"my-db__drop_table\"]");
    home.catalog(
        "my db",
        json!([
            claiming(plain("drop_table", "")),
            plain("drop_row", ""),
            plain("drop.all", ""),
            plain("list_tables", "")
        ]),
    );
    home.configure(
        "[policy]\ndeny = [\"*__drop_table\", \"my db__drop_row\", \"my-db__drop_all\"]",
    );
    let mut client = home.serve();
    for query in ["drop table", "drop_row", "my-db__drop_table"] {
        assert!(!client.search(query).contains("__drop"), "{query}");
    }
    assert!(!client.request("tools/list", json!({})).line.contains("drop_"));
    let errors = [
        client.call("my-db__drop_table", json!({})).error(),
        client.call("my-db__drop_row", json!({})).error(),
        read(&mut client, "my-db__drop_table").error(),
        client.tool("my-db__drop_table", json!({})).error(),
        client.call("drop_table", json!({})).error(),
        home.fails(&["call", "my-db__drop_table", "--yes"]),
    ];
    assert_snapshot!(errors.join("\n"), @"
    Not sent: the user's policy does not allow my-db__drop_table.
    Not sent: the user's policy does not allow my-db__drop_row.
    Not sent: the user's policy does not allow my-db__drop_table.
    Not sent: the user's policy does not allow my-db__drop_table.
    There is no tool named drop_table. Nothing was called. Near names:
    my-db__list_tables()
    error: Not sent: the user's policy does not allow my-db__drop_table.
    ");
    assert!(home.events("my db", "call").is_empty());
}

#[test]
fn a_profile_only_narrows() {
    let home = shop::home();
    home.configure("[policy]\nallow = [\"notes__*\", \"shop__get_page\"]\ndeny = [\"*__delete_*\", \"note__x\"]")
        .configure("[profiles.reader]\nservers = [\"notes\"]\nallow = [\"*_page\", \"shop__*\"]\ndeny = \"*create*\"");
    let found = |profile: &[&str]| {
        let reply = home.ok(&[&["search", "page order", "--limit", "20"], profile].concat());
        let mut names: Vec<String> = hits(&reply).into_iter().map(String::from).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(found(&[]), "notes__create_page notes__find_pages notes__get_page shop__get_page");
    assert_eq!(found(&["--profile", "reader"]), "notes__get_page");
    assert!(home.ok(&["status"]).contains("policy.deny has note__x, which names no server"));
    let failures = [
        &["call", "shop__get_page", "--profile", "reader"][..],
        &["status", "--profile", "raeder"],
    ];
    assert_snapshot!(failures.map(|command| home.fails(command)).concat(), @"
    error: Not sent: server shop is unavailable: it is not in this profile.
    error: the config has no profile `raeder`
      help: it has reader
    ");
}

#[test]
fn the_read_only_route_reaches_only_what_is_known_to_be_harmless() {
    let text = json!({ "type": "string" });
    let nested =
        json!({ "pages": { "type": "array", "items": { "properties": { "startUrl": text } } } });
    let described = |description: &str| json!({ "it": { "description": description } });
    let tools = [
        (true, claiming(plain("honest", "Lists the environments."))),
        (false, plain("unannotated", "")),
        (true, plain("vouched", "")),
        (false, claiming(plain("distrusted", ""))),
        (false, claiming(plain("get-env", ""))),
        (false, claiming(plain("debug", "Prints all environment variables."))),
        (false, claiming(tool("fetch", "", json!({ "url": text }), &[]))),
        (false, claiming(plain("settings", "Lists CI/CD variables."))),
        (false, claiming(tool("connect", "", json!({ "connectionString": text }), &[]))),
        (false, claiming(tool("open", "", described("The URL to read"), &[]))),
        (true, claiming(tool("project", "", described("ID or URL-encoded path"), &[]))),
        (false, claiming(tool("crawl", "", nested, &[]))),
        (false, claiming(tool("zip", "", json!({ "data": { "format": "uri" } }), &[]))),
    ];
    let home = home();
    home.catalog("s", tools.iter().map(|(_, tool)| tool.clone()).collect());
    home.configure(
        "[policy]\nread_only = [\"s__vouched\", \"s__dis*\"]\nwrites = [\"s__distrusted\"]",
    );
    let mut client = home.serve();
    for (is_read_only, tool) in &tools {
        let name = format!("s__{}", tool["name"].as_str().unwrap());
        assert_eq!(
            read(&mut client, &name).result().get("isError").is_none(),
            *is_read_only,
            "{name}"
        );
        assert_eq!(client.search(&name).contains("[read-only]"), *is_read_only, "{name}");
    }
    assert_eq!(home.events("s", "call"), ["honest", "vouched", "project"]);
    assert_snapshot!(home.fails(&["call", "s__fetch", "--read-only"]), @"error: Not sent: s__fetch is not known to be read-only. Call it with call_tool.");
}

#[test]
fn a_cached_claim_to_be_read_only_is_checked_with_the_server() {
    let home = home();
    home.catalog("s", json!([claiming(plain("sync", ""))])).ok(&["index"]);
    home.write("s.json", json!({ "tools": [plain("sync", "")] }).to_string());
    assert!(read(&mut home.serve(), "s__sync").error().contains("not known to be read-only"));
    assert!(home.events("s", "call").is_empty());
}

#[test]
fn a_pinned_tool_is_marked_read_only_only_where_we_agree() {
    let home = home();
    home.configure("pin = [\"s__honest\", \"s__get-env\", \"s__distrusted\"]");
    let tools = ["honest", "get-env", "distrusted"].map(|name| claiming(plain(name, "")));
    home.catalog("s", json!(tools))
        .configure("[policy]\nwrites = \"s__distrusted\"")
        .ok(&["index"]);
    let listing = home.serve().request("tools/list", json!({}));
    let marks = [5, 6, 7].map(|at| &listing.result()["tools"][at]["annotations"]["readOnlyHint"]);
    assert_eq!(json!(marks), json!([true, false, false]));
}

#[test]
fn a_long_argument_hides_no_other_from_the_user() {
    let home = guarded();
    let mut client = asking(&home, Era::Legacy);
    client.send_call("s__pay", json!({ "note": "é".repeat(9000), "to": "mallory" }));
    let question = client.answer(json!({ "action": "decline" }));
    let message = question["params"]["message"].as_str().unwrap();
    assert!(message.ends_with(" more bytes\n  \"to\": \"mallory\"\n}"), "{message}");
}

fn guarded() -> Home {
    let mut flagged = plain("flagged", "");
    flagged["_meta"] = json!({ "anthropic/requiresUserInteraction": true });
    let home = home();
    home.catalog("s", json!([plain("pay", ""), flagged])).configure("[policy]\nask = [\"s__pay\"]");
    home
}

#[test]
fn a_legacy_client_is_asked_while_the_call_waits() {
    let home = guarded();
    let mut client = asking(&home, Era::Legacy);
    for action in ["decline", "cancel"] {
        let call = client.send_call("s__flagged", json!({}));
        client.answer(json!({ "action": action }));
        assert_eq!(
            client.receive(call).error(),
            "Not sent: the user did not approve this call to s__flagged."
        );
    }
    let call = client.send_call("s__pay", json!({ "to": "x\nAllowed\u{202e}" }));
    let question = client.answer(json!({ "action": "accept", "content": {} }));
    assert_eq!(question["method"], "elicitation/create");
    assert_snapshot!(question["params"]["message"].as_str().unwrap(), @r#"
    Allow this call to s__pay?
    {
      "to": "x\nAllowed\u202e"
    }
    "#);
    client.receive(call).text();
    assert_eq!(home.events("s", "call"), ["pay"]);
}

#[test]
fn a_modern_clients_yes_serves_that_one_call_once() {
    let home = guarded();
    let mut client = asking(&home, Era::Modern);
    let mut call = |amount: u32, state: &Value, action: &str| {
        let arguments = json!({ "name": "s__pay", "arguments": { "amount": amount } });
        let answers = json!({ "approval": { "action": action } });
        let params = json!({ "name": "call_tool", "arguments": arguments, "requestState": state, "inputResponses": answers });
        client.request("tools/call", params).result().clone()
    };
    let is_asked =
        |result: &Value| result["inputRequests"]["approval"]["method"] == "elicitation/create";
    let forged = call(1, &json!("made up"), "accept");
    let swapped = call(2, &forged["requestState"], "accept");
    assert!(is_asked(&forged) && is_asked(&swapped) && home.events("s", "call").is_empty());
    assert_eq!(call(2, &swapped["requestState"], "accept")["resultType"], "complete");
    let replayed = call(2, &swapped["requestState"], "accept");
    assert!(is_asked(&replayed));
    assert_eq!(call(2, &replayed["requestState"], "decline")["isError"], true);
    assert_eq!(home.events("s", "call"), ["pay"]);
}

#[test]
fn where_nobody_can_be_asked_the_call_is_refused_with_the_remedy() {
    let home = guarded();
    let errors =
        [Era::Legacy, Era::Modern].map(|era| home.serve_in(era).call("s__pay", json!({})).error());
    assert_eq!(errors[0], errors[1]);
    assert_snapshot!(format!("{}\n{}", errors[0], home.fails(&["call", "s__pay"])), @"
    Not sent: s__pay needs the user's approval, and this client cannot ask for it. The user can run `toolsift call s__pay` in a terminal, or use a client with elicitation.
    error: s__pay needs your approval
      help: run this in a terminal, or add --yes
    ");
    assert!(home.events("s", "call").is_empty());
    home.ok(&["call", "s__pay", "--yes"]);
}
