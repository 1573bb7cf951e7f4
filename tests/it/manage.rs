//! `add` and `remove`.

use insta::assert_snapshot;

use crate::import::user;

const CONFIG: &str = "#:schema s.json\r\n# Mine.\r\n[servers.a] # First.\r\ncommand = 'a'\r\n\r\n[profiles.one]\r\nservers = [\"a\"]\r\n\r\n[profiles.two]\r\nservers = []\r\n";

#[test]
fn add_and_remove_change_only_that_entry() {
    let home = user();
    home.write("config.toml", CONFIG);
    let outputs = [
        home.ok(&[
            "add",
            "my db",
            "--profile",
            "one",
            "-e",
            "TOKEN=canary",
            "-e",
            "B=${B}",
            "--",
            "db",
            "-y",
        ]),
        home.ok(&[
            "add",
            "w",
            "https://w.test/sse",
            "-H",
            "X-Key: canary",
            "--transport",
            "sse",
            "--description",
            "wiki",
        ]),
        home.read("config.toml"),
    ];
    assert!(!outputs.concat().contains("canary"));
    assert_eq!(home.read("config.secrets.env").matches("canary").count(), 2);
    assert_snapshot!(outputs.join("\n"));
    home.ok(&["remove", "my db"]);
    home.ok(&["remove", "w"]);
    assert_eq!(
        home.read("config.toml"),
        CONFIG.replace("# Mine.", "env_file = [\"config.secrets.env\"]\r\n\r\n# Mine.")
    );
    assert!(!home.read("config.secrets.env").contains("canary"));
    home.ok(&["remove", "a"]);
    assert!(home.read("config.toml").contains("# Mine."));
    assert!(home.ok(&["status", "--profile", "one"]).contains("0 servers"));
}

#[test]
fn add_creates_the_config_and_the_server_works() {
    let home = user();
    home.ok(&["add", "s", "--env", "TOKEN=a\\n $b", "--", home.fixture().to_str().unwrap()]);
    assert!(home.ok(&["call", "s__process"]).contains(r#""a\\n $b""#));
}

#[test]
fn a_mistake_changes_nothing_and_quotes_no_value() {
    let home = user();
    home.write("config.toml", CONFIG);
    home.write("client.json", "{}");
    let mistakes: [&[&str]; 9] = [
        &["add", "a", "--", "x"],
        &["add", "b", "npx"],
        &["add", "b", "ftp://canary@h"],
        &["add", "b", "--env", "canary", "--", "x"],
        &["add", "b", "--profile", "three", "--", "x"],
        &["add", "b", "--", "toolsift", "serve"],
        &["add", "b", "--config", "client.json", "--", "x"],
        &["remove", "aa"],
        &["remove", "a", "--profile", "one"],
    ];
    assert_snapshot!(mistakes.map(|arguments| home.fails(arguments)).concat());
    assert_eq!(home.read("config.toml"), CONFIG);
}
