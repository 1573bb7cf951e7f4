//! `stats`.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Client, Era};

use crate::{
    call_log::{replaced, rows},
    home,
    stored::{relayed, text},
};

#[test]
fn stats_says_where_tokens_went_and_its_lines_can_be_pasted() {
    let home = home();
    home.configure("pin = [\"s__echo\"]").server("s", &[]).server("my db", &[]);
    assert!(home.ok(&["stats"]).starts_with("The log has nothing to count."));
    home.ok(&["index"]);
    let mut client = home.serve();
    for _ in 0..3 {
        client.search("s__bytes");
        client.call("s__bytes", json!({ "size": 8 })).text();
        relayed(&mut client, &text(&rows(60)), None).text();
    }
    client.tool("run_script", json!({ "code": "await tools.s.bytes({size: 80}); return 1" }));
    client.close();
    let unsteady =
        [(r"\d{4}-\S+ \d\d:\d\d", "2000-01-01 00:00"), (r"(?m) +[\d.]+ m?s$", "  [time]")];
    assert_snapshot!(replaced(&home.ok(&["stats", "--html", "page.html"]), &unsteady));
    assert!(home.read("page.html").contains("# Under [servers.&quot;my db&quot;]"));

    let advice = || {
        let stats: Value = serde_json::from_str(&home.ok(&["stats", "--json"])).unwrap();
        ["worth_pinning", "unused_servers", "worth_a_contract"]
            .map(|key| stats[key][0]["config"]["lines"].as_str().unwrap_or_default().to_owned())
    };
    let ([pin, unused, contract], config) = (advice(), home.read("config.toml"));
    let servers = config.split_once('\n').unwrap().1;
    home.write("config.toml", format!("{pin}\n{servers}{unused}\n{contract}\n"));
    assert_eq!(advice(), ["", "", ""]);
}

#[test]
fn no_contract_is_suggested_where_it_would_do_nothing() {
    let home = home();
    home.server("s", &[]).ok(&["index"]);
    let mut searching = home.serve();
    let mut passing = Client::start(home.command(&["serve", "--passthrough"]), Era::Legacy);
    for _ in 0..2 {
        relayed(&mut searching, &text(&"[note] Plain words. ".repeat(500)), None).text();
        let result = json!({ "content": [{ "type": "text", "text": rows(200) }] });
        passing.tool("raw", json!({ "result": result.to_string() })).text();
    }
    searching.close();
    passing.close();
    let stats: Value = serde_json::from_str(&home.ok(&["stats", "--json"])).unwrap();
    assert_eq!((&stats["tools"][0]["count"], &stats["worth_a_contract"]), (&json!(4), &json!([])));
    assert_eq!(home.ok(&["stats", "--since", "0s"]).trim(), "The log has no entry that recent.");
}
