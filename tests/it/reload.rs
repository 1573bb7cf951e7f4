use serde_json::{Value, json};
use toolsift_testkit::{Client, eventually};

use crate::{home, search::hits, shop};

fn process(client: &mut Client, server: &str) -> Value {
    client.call(&format!("{server}__process"), json!({})).json()
}

#[test]
fn an_edit_restarts_only_what_changed() {
    let mut home = home();
    home.set("TOKEN", "value");
    home.server("kept", &[])
        .server("changed", &[])
        .configure("env = { V = \"old\" }")
        .server("removed", &[]);
    let mut client = home.serve();
    client.request("tools/list", json!({}));
    let kept = process(&mut client, "kept")["pid"].clone();
    process(&mut client, "changed");
    process(&mut client, "removed");

    let text = home.read("config.toml").replace("\"old\"", "\"${TOKEN}\"");
    home.write("config.toml", text.split("[servers.\"removed\"]").next().unwrap());
    home.catalog("added", json!([shop::plain("teleport", "")]));
    assert_eq!(hits(&client.search("teleport"))[0], "added__teleport");
    assert_eq!(process(&mut client, "kept")["pid"], kept);
    assert_eq!(process(&mut client, "changed")["env"]["V"], "value");
    assert!(client.call("removed__echo", json!({})).error().starts_with("There is no tool"));
    let running = |key| home.starts(key).len() - home.events(key, "eof").len();
    eventually("the old ones have stopped", || (running("removed"), running("changed")) == (0, 1));
    assert!(
        client
            .notifications
            .iter()
            .any(|note| note["method"] == "notifications/tools/list_changed")
    );
}

#[test]
fn a_call_under_way_outlives_the_removal_of_its_server() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    let call = client.send_call("s__wait", json!({ "file": "go" }));
    eventually("it arrives", || !home.events("s", "call").is_empty());
    home.write("config.toml", "# None.");
    assert!(hits(&client.search("echo")).is_empty());
    home.write("go", "");
    assert_eq!(client.receive(call).text(), "go");
    eventually("it stops", || home.events("s", "eof").len() == home.starts("s").len());
}

#[test]
fn a_new_rule_holds_for_the_next_call_and_a_broken_edit_leaves_it_in_force() {
    let home = shop::home();
    let mut client = home.serve();
    client.call("shop__stock_level", json!({})).text();
    home.configure("[policy]\ndeny = [\"shop__stock_level\"]");
    let good = home.read("config.toml");
    for text in [good.clone(), good.replace("deny", "dney")] {
        home.write("config.toml", text);
        assert!(
            client.call("shop__stock_level", json!({})).error().contains("policy does not allow")
        );
    }
    let reply = client.search("refund");
    assert!(
        reply.contains("The edited config is not in force")
            && reply.contains("did you mean `deny`?"),
        "{reply}"
    );
    home.write("config.toml", format!("{good}[synonyms]\nzorch = \"refund\""));
    assert_eq!(
        client.search("zorch"),
        client.search("zorch").split("\nThe edited").next().unwrap()
    );
    assert_eq!(hits(&client.search("zorch"))[0], "shop__refund_payment");
}

#[test]
fn a_secret_that_appears_in_an_env_file_starts_its_server() {
    let home = home();
    home.write("keys.env", "");
    home.configure("env_file = \"keys.env\"")
        .server("s", &[])
        .configure("env = { V = \"${KEY}\" }");
    let mut client = home.serve();
    assert!(client.call("s__process", json!({})).error().contains("KEY is not set"));
    home.write("keys.env", "KEY=value");
    assert_eq!(process(&mut client, "s")["env"]["V"], "value");
}
