use insta::assert_snapshot;
use serde_json::json;
use toolsift_testkit::{Client, Era, Home};

use crate::{
    home,
    scripts::run,
    stored::{handle, relayed, text},
};

const MASKS: &str = "[mask]\nemails = true\nphones = true\npatterns = { card = '\\b\\d{16}\\b' }";
const ADDRESS: &str = "pat.o'neil+x@mail.example.com";

fn masking() -> Home {
    let home = home();
    home.server("s", &[]).configure(MASKS);
    home
}

pub fn without_ids(text: &str) -> String {
    regex::Regex::new("_[a-p]{14}]").unwrap().replace_all(text, "]").into_owned()
}

#[test]
fn addresses_numbers_and_patterns_are_masked_and_nothing_else() {
    let home = masking();
    let prose = "Mail josé@example.org, <a_b@example.co.uk> or 请写x%40example.com. Call +1 (555) 010-0199, \
        555-010-0199, (555) 010-0199, +442079460958, 020 7946 0958 or 01 23 45 67 89. Card 4111111111111111.\n\
        Not 2027-01-04, 2027-01-04T10:00:00+01:00, 1767225600, 10.0.12.255, v1.2.3, lodash@4.17.21 or 12345678901234567890.";
    assert_snapshot!(without_ids(&relayed(&mut home.serve(), &text(prose), None).text()), @"
    Mail [EMAIL], <[EMAIL]> or 请写[EMAIL]. Call [PHONE], [PHONE], [PHONE], [PHONE], [PHONE] or [PHONE]. Card [CARD].
    Not 2027-01-04, 2027-01-04T10:00:00+01:00, 1767225600, 10.0.12.255, v1.2.3, lodash@4.17.21 or 12345678901234567890.
    ");

    let json =
        r#"{ "to": "x\na\u0040example.com", "b@example.com": 1.10, "card": 4111111111111111 }"#;
    assert_snapshot!(without_ids(&relayed(&mut home.serve(), &text(json), None).text()), @r#"{ "to": "x\n[EMAIL]", "[EMAIL]": 1.10, "card": "[CARD]" }"#);
    let image = json!({ "content": [{ "type": "image", "data": "AA/+12345678901/".repeat(8) }] });
    assert_eq!(relayed(&mut home.serve(), &image, None).result(), &image);
}

#[test]
fn a_placeholder_is_stable_and_turns_back_into_its_value() {
    let home = masking();
    let placeholder = relayed(&mut home.serve(), &text(ADDRESS), None).text();
    let mut client = home.serve();
    assert_eq!(relayed(&mut client, &text(ADDRESS), None).text(), placeholder);
    // The fixture answers once this file exists, which it does only under the real name.
    home.write(ADDRESS, "");
    assert_eq!(client.call("s__wait", json!({ "file": placeholder })).text(), placeholder);
    assert_eq!(
        run(&mut client, &format!("return tools.s.wait({{file: '{placeholder}'}})")).text(),
        placeholder
    );

    assert_snapshot!(client.call("s__echo", json!({ "to": "[EMAIL_aaaaaaaaaaaaaa]" })).error(), @"Not sent: [EMAIL_aaaaaaaaaaaaaa] stands for no known value. Use a placeholder exactly as a result gave it.");
    assert!(home.events("s", "call echo").is_empty());
    assert_ne!(relayed(&mut masking().serve(), &text(ADDRESS), None).text(), placeholder);
}

#[test]
fn no_route_shows_the_value() {
    let home = home();
    let offers = json!({
        "server": ADDRESS,
        "instructions": format!("You act for {ADDRESS}."),
        "resources": [{ "uri": "a:b", "name": ADDRESS }],
        "prompts": [{ "name": "p", "description": ADDRESS }],
    });
    let file = home.write("s.json", offers.to_string());
    home.server("s", &["--catalog", file.to_str().unwrap(), "--era", "modern"]);
    let long = text(&format!("{ADDRESS}\n").repeat(5000));
    let before = handle(&relayed(&mut home.serve(), &long, None).text());
    home.configure(MASKS);

    let mut client =
        Client::start_with(home.command(&["serve"]), Era::Modern, json!({ "sampling": {} }));
    let sample =
        json!([{ "method": "sampling/createMessage", "params": { "systemPrompt": ADDRESS } }]);
    let meta = json!({ "progressToken": 1, "io.modelcontextprotocol/logLevel": "error" });
    let mut call = |name: &str, arguments| {
        let arguments = json!({ "name": name, "arguments": arguments });
        client
            .request(
                "tools/call",
                json!({ "name": "call_tool", "arguments": arguments, "_meta": meta }),
            )
            .line
    };
    let mut seen = vec![
        call(
            "s__raw",
            json!({ "result": json!({ "structuredContent": { "a": ADDRESS }, "isError": true }).to_string() }),
        ),
        call("s__ask", json!({ "questions": sample })),
    ];
    call("s__log", json!({ "data": ADDRESS }));
    call("s__progress", json!({ "steps": 1, "message": ADDRESS }));
    seen.extend(client.notifications.iter().map(ToString::to_string));
    seen.extend([
        relayed(&mut client, &long, None).line,
        relayed(&mut client, &text(ADDRESS), Some("split(\"@\")")).line,
        client.tool("read_result", json!({ "handle": before, "select": "split(\"@\")[0]" })).line,
        run(&mut client, &format!("return (await read('{before}')).split('@')[0].slice(0, 99)"))
            .line,
        client.tool("search_tools", json!({ "server": "s" })).line,
        client.request("resources/list", json!({})).line,
        client.request("prompts/list", json!({})).line,
        client.request("resources/read", json!({ "uri": "a:b" })).line,
        client.request("prompts/get", json!({ "name": "s__p" })).line,
        Client::start(home.command(&["serve", "--passthrough"]), Era::Legacy).greeting.to_string(),
        home.ok(&["read", &before]),
    ]);
    assert_eq!(seen.len(), 15);
    for line in seen {
        assert!(line.contains("[EMAIL_") && !line.contains("neil"), "{line}");
    }
}
