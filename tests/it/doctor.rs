use std::{fs, os::unix::fs::PermissionsExt};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::Home;

use crate::home;

/// Makes `script` the login shell, and leaves toolsift a desktop's bare PATH.
fn on_a_desktop(home: &mut Home, script: &str) {
    let shell = home.write("shell", format!("#!/bin/sh\necho asked >> shell.log\n{script}\n"));
    fs::set_permissions(&shell, fs::Permissions::from_mode(0o755)).unwrap();
    home.set("SHELL", shell.to_str().unwrap());
    home.set("PATH", "/desktop");
}

/// Like a profile: it prints, extends PATH, and runs the last argument.
const PROFILE: &str = r#"printf 'Welcome'; echo oops >&2; export PATH="$PWD/bin"
for last; do :; done; eval "$last""#;

#[test]
fn a_command_is_found_in_the_login_shells_path_and_gets_that_path() {
    let mut home = home();
    on_a_desktop(&mut home, PROFILE);
    fs::create_dir(home.path("bin")).unwrap();
    std::os::unix::fs::symlink(home.fixture(), home.path("bin/launcher")).unwrap();
    home.configure("[servers.a]\ncommand = \"launcher\"\n[servers.b]\ncommand = \"launcher\"");
    let mut client = home.serve();
    for tool in ["a__process", "b__process"] {
        let process = client.call(tool, json!({})).json();
        assert_eq!(home.scrub(process["env"]["PATH"].as_str().unwrap()), "[home]/bin");
    }
    assert_eq!(home.read("shell.log"), "asked\n");
}

#[test]
fn a_login_shell_that_hangs_is_given_up_and_ended() {
    let mut home = home();
    on_a_desktop(&mut home, "echo $$ > shell.pid; exec /bin/sleep 600");
    home.configure("[servers.a]\ncommand = \"launcher\"");
    assert_snapshot!(home.fails(&["call", "a__x"]), @"error: Not sent: server a is unavailable: its command `launcher` was not found. Install it, or give its full path in the config. PATH is /desktop, and no login shell gave another.");
    assert!(!toolsift_testkit::is_running(home.read("shell.pid").trim().parse().unwrap()));
}

#[test]
fn each_failure_comes_with_its_fix() {
    let mut home = home();
    on_a_desktop(&mut home, PROFILE);
    home.configure("pin = [\"fine__ecko\"]")
        .server("fine", &[])
        .catalog("sloppy", json!([{ "name": "go" }, { "description": "nameless" }]))
        .configure("[servers.missing]\ncommand = \"uvx\"")
        .configure("[servers.unset]\ncommand = \"x\"\nenv = { KEY = \"${NO_SUCH_KEY}\" }")
        .server("dying", &["--fault", "exit-at-start"])
        .configure("env = { LAST_WORDS = \"no disk\" }")
        .server("off", &[])
        .configure("enabled = false");
    let _locked = home.remote("locked", &["--http", "json", "--token", "unknown"]);
    drop(home.remote("gone", &["--http", "json"]));
    let output = home.run(&["doctor"]);
    assert_eq!(output.code, Some(1));
    insta::with_settings!({ filters => [(r"os error \d+", "os error N")] }, {
        assert_snapshot!(output.stdout);
    });
}

#[test]
fn named_servers_alone_are_started_even_when_cached() {
    let home = home();
    home.server("a", &[]).server("b", &["--fault", "exit-at-start"]);
    assert!(home.ok(&["doctor", "a"]).ends_with("No problems.\n"));
    let report: Value = serde_json::from_str(&home.ok(&["doctor", "--json", "a"])).unwrap();
    let a = json!({ "name": "a", "state": "ready", "detail": "16 tools, protocol 2025-11-25", "problems": [] });
    assert_eq!((&report["ok"], &report["servers"]), (&json!(true), &json!([a])));
    assert_eq!((home.starts("a").len(), home.starts("b").len()), (2, 0));
}

#[test]
fn a_broken_config_is_a_finding_like_any_other() {
    let home = home();
    home.configure("[servers.a]\ncomand = \"x\"");
    assert_snapshot!(home.run(&["doctor"]).stdout, @"
    FAIL  config  [home]/config.toml
          [home]/config.toml:2: unknown setting `comand`
            help: did you mean `command`?

    1 problem.
    ");
    let output = home.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((output.code, &report["ok"]), (Some(1), &json!(false)));
}
