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

#[test]
fn a_long_call_keeps_no_other_server_from_stopping() {
    let home = home();
    let only_busy = home.server("busy", &[]).read("config.toml");
    let mut client = home.server("idle", &[]).serve();
    process(&mut client, "idle");
    let call = client.send_call("busy__wait", json!({ "file": "go" }));
    eventually("it arrives", || !home.events("busy", "call").is_empty());
    home.write("config.toml", only_busy);
    eventually("it stops", || home.events("idle", "eof").len() == home.starts("idle").len());
    home.write("go", "");
    assert_eq!(client.receive(call).text(), "go");
}

#[test]
fn a_config_that_is_written_slowly_never_loses_its_rules() {
    let home = home();
    let half = home.server("s", &[]).read("config.toml");
    let whole = home.configure("[policy]\ndeny = \"s__echo\"").read("config.toml");
    let mut client = home.serve();
    let pid = process(&mut client, "s")["pid"].clone();
    for part in ["", &half] {
        home.write("config.toml", part);
        let call = client.send_call("s__echo", json!({}));
        std::thread::sleep(std::time::Duration::from_millis(300));
        home.write("config.toml", &whole);
        assert!(client.receive(call).error().contains("policy does not allow"));
    }
    assert_eq!(process(&mut client, "s")["pid"], pid);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_to_a_file_of_the_same_size_and_date() {
    let home = home();
    let servers = home.server("s", &[]).read("config.toml");
    let deny = |tool: &str| {
        let file = home.write(tool, format!("{servers}[policy]\ndeny = \"s__{tool}\""));
        std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        std::os::unix::fs::symlink(file, home.path("link")).unwrap();
        std::fs::rename(home.path("link"), home.path("config.toml")).unwrap();
    };
    deny("wait");
    let mut client = home.serve();
    client.call("s__echo", json!({})).text();
    deny("echo");
    assert!(client.call("s__echo", json!({})).error().contains("policy does not allow"));
}

#[test]
fn a_broken_edit_is_taken_on_once_a_file_that_it_names_is_mended() {
    let home = home();
    let servers = home.server("s", &[]).read("config.toml");
    let mut client = home.serve();
    home.write("config.toml", format!("env_file = \"new.env\"\n{servers}[policy]\ndeny = \"*\""));
    assert!(client.search("echo").contains("not in force"));
    home.write("new.env", "");
    assert!(client.call("s__echo", json!({})).error().contains("policy does not allow"));
}

#[test]
fn a_search_of_one_server_survives_an_edit_that_moves_it() {
    let home = home();
    let first = home.server("first", &[]).read("config.toml");
    let mut client = home.server("slow", &["--wait-for", "go"]).serve();
    let arguments = json!({ "name": "search_tools", "arguments": { "server": "slow" } });
    let search = client.send("tools/call", arguments);
    client.call("first__echo", json!({})).text();
    home.write("config.toml", home.read("config.toml").replace(&first, ""));
    client.call("first__echo", json!({})).error();
    home.write("go", "");
    assert!(client.receive(search).text().contains("slow"));
}
