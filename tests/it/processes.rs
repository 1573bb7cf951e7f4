use insta::assert_snapshot;
use serde_json::json;
use toolsift_testkit::{Client, eventually, is_running};

use crate::home;

#[test]
fn no_descendant_outlives_the_gateway_however_it_ends() {
    let terminate = |client: &mut Client| {
        std::process::Command::new("kill").arg(client.pid().to_string()).status().unwrap();
    };
    let endings: [fn(&mut Client); 3] =
        [|client| assert!(client.close().success()), terminate, Client::kill];
    std::thread::scope(|scope| {
        for end in endings {
            scope.spawn(move || {
                let home = home();
                home.server("s", &["--fault", "ignore-eof"]);
                let mut client = home.serve();
                let mut pids = vec![client.call("s__spawn", json!({})).text().parse().unwrap()];
                assert!(is_running(pids[0]));
                pids.extend(home.starts("s"));
                end(&mut client);
                eventually("all have gone", || !pids.iter().any(|pid| is_running(*pid)));
                assert_eq!(home.events("s", "eof").len(), home.starts("s").len());
            });
        }
    });
}

#[test]
fn a_crash_fails_its_calls_at_once_and_the_next_call_restarts() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    // It holds the server's pipes open, so the crash does not show as their end.
    let grandchild = client.call("s__spawn", json!({})).text().parse().unwrap();
    let waiting = client.send_call("s__wait", json!({ "file": "never" }));
    let error = client.call("s__crash", json!({})).error();
    assert_snapshot!(error, @"Outcome unknown: the call was sent to server s, but it exited with status 7. Its stderr: out of cheese. It may have taken effect, so check before repeating it.");
    assert_eq!(client.receive(waiting).error(), error);
    eventually("the grandchild has gone", || !is_running(grandchild));
    client.call("s__echo", json!({})).json();
    assert_eq!(home.events("s", "call"), ["spawn", "wait", "crash", "echo"]);
}

#[test]
fn a_restart_between_calls_is_disclosed_once() {
    let home = home();
    home.server("s", &[]);
    let mut client = home.serve();
    let pid = client.call("s__process", json!({})).json()["pid"].as_u64().unwrap() as u32;
    std::process::Command::new("kill").arg(pid.to_string()).status().unwrap();
    eventually("it has gone", || !is_running(pid));
    assert_snapshot!(client.call("s__bytes", json!({ "size": 1 })).text(), @"
    x
    Note: s has restarted since its last call, so any state that it held is gone.
    ");
    assert_eq!(client.call("s__bytes", json!({ "size": 1 })).text(), "x");
}

#[test]
fn a_server_that_is_down_says_why_and_backs_off() {
    let mut home = home();
    home.set("SECRET", "canary-value");
    home.server("s", &["--fault", "exit-at-start"])
        .configure("env = { LAST_WORDS = \"${SECRET}\" }");
    let mut client = home.serve();
    assert_snapshot!(format!("{}\n{}", client.call("s__echo", json!({})).error(), client.search("echo")), @"
    Not sent: server s is unavailable: it exited with status 3 while starting. Its stderr: [redacted].
    No good match.
    Server s is unavailable: it exited with status 3 while starting. Its stderr: [redacted]
    Servers: s.
    ");
    eventually("it backs off", || {
        client.call("s__echo", json!({})).error().contains("next try is in")
    });
    assert!(home.starts("s").len() <= 10);
}

#[test]
fn a_server_that_cannot_be_run_says_what_to_do() {
    let home = home();
    home.write("plain-file", "");
    home.configure("[servers.a]\ncommand = \"no-such-program\"\nenv = { PATH = \"/nowhere\" }")
        .configure("[servers.b]\ncommand = \"./plain-file\"")
        .configure("[servers.c]\ncommand = \"sh\"\ncwd = \"missing\"")
        .server("d", &["--wait-for", "never"])
        .configure("startup_timeout = \"300ms\"");
    assert_snapshot!(["a__x", "b__x", "c__x", "d__x"].map(|name| home.fails(&["call", name])).concat(), @"
    error: Not sent: server a is unavailable: its command `no-such-program` was not found. Install it, or give its full path in the config. PATH is /nowhere.
    error: Not sent: server b is unavailable: its command `./plain-file` cannot be run: Permission denied (os error 13). Check the file and its permissions.
    error: Not sent: server c is unavailable: its cwd [home]/missing is not a folder. Create it, or correct the config.
    error: Not sent: server d is unavailable: it did not answer within 300ms. If it is only slow, raise its startup_timeout.
    ");
}

#[test]
fn noise_on_stdout_and_stderr_is_harmless() {
    let home = home();
    home.server("s", &["--fault", "dirty-stdout", "--fault", "flood-stderr"]);
    assert_eq!(home.ok(&["call", "s__bytes", r#"{"size": 2}"#]), "xx\n");
    assert_eq!(home.starts("s").len(), 1);
}

#[test]
fn a_server_that_dies_of_the_probe_is_remembered_as_legacy() {
    let home = home();
    home.server("s", &["--fault", "die-on-probe"]);
    home.ok(&["call", "s__echo"]);
    home.ok(&["call", "s__echo"]);
    assert_eq!((home.starts("s").len(), home.events("s", "server/discover").len()), (3, 1));
}

#[test]
fn a_server_gets_our_environment_without_the_secrets_of_others() {
    let mut home = home();
    for name in ["AWS_PROFILE", "MINE", "THEIRS"] {
        home.set(name, "value");
    }
    home.server("s", &[]).configure("env = { KEY = \"${MINE}\" }");
    home.server("other", &[]).configure("env = { KEY = \"${THEIRS}\", P = \"${PATH}\" }");
    let process = home.serve().call("s__process", json!({})).json();
    let has =
        ["KEY", "AWS_PROFILE", "PATH", "THEIRS"].map(|name| process["env"].get(name).is_some());
    assert_eq!(has, [true, true, true, false]);
}

#[test]
fn the_gateway_does_not_start_itself_even_through_a_wrapper() {
    let home = home();
    let toolsift = json!(env!("CARGO_BIN_EXE_toolsift"));
    home.configure(&format!("[servers.direct]\ncommand = {toolsift}\nargs = [\"serve\"]"));
    home.configure(&format!(
        "[servers.wrapped]\ncommand = \"env\"\nargs = [{toolsift}, \"serve\"]"
    ));
    assert_snapshot!(home.run(&["index"]).stdout, @"
    SERVER   STATE     TOOLS  PROTOCOL  LISTED
    direct   disabled  -      -         -
      it is toolsift itself
    wrapped  failed    -      -         -
      it exited with status 1 while starting. Its stderr: error: toolsift was started by itself, on the same config | help: remove the server that starts it

    0 tools from 2 servers in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    ");
}

#[test]
fn no_secret_shows_in_why_a_server_did_not_start() {
    let mut home = home();
    home.set("TOKEN", "canary-value");
    home.set("QUOTED", r#"canary"\value"#);
    home.set("PEM", "canary-line-one\ncanary-line-two");
    let dying = |words: &str| format!("command = 'sh'\nargs = ['-c', '{words} >&2']");
    let servers = [
        "command = 'sh --token ${TOKEN}'".to_owned(),
        "command = 'missing serve --api-key canary-literal'".to_owned(),
        "command = '${TOKEN}'\nenv = { PATH = '/${TOKEN}' }".to_owned(),
        "command = 'sh'\ncwd = '${TOKEN}'".to_owned(),
        "command = 'sh'\nenv_file = '${TOKEN}'".to_owned(),
        dying("cat escaped.json") + "\nenv = { A = '${QUOTED}' }",
        dying("printenv A") + "\nenv = { A = '${PEM}' }",
        dying("echo canary@word") + "\nenv = { A = 'postgres://me:canary%40word@db/x' }",
    ];
    home.write("escaped.json", json!(r#"canary"\value"#).to_string());
    for (n, server) in servers.iter().enumerate() {
        home.configure(&format!("[servers.s{n}]\n{server}"));
    }
    let output = home.run(&["index", "-vv"]);
    let shown = output.stdout + &output.stderr;
    assert!(shown.contains("Keep `sh` there") && !shown.contains("canary"), "{shown}");
}

#[test]
fn a_variable_called_path_in_small_letters_is_not_the_search_path() {
    let home = home();
    let fixture = json!(home.fixture());
    home.configure(&format!(
        "[servers.s]\ncommand = 'env'\nargs = [{fixture}]\nenv.path = '/data'"
    ));
    home.ok(&["call", "s__echo"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_that_makes_its_own_process_group_is_ended_too() {
    let endings: [fn(&mut Client); 2] = [|client| assert!(client.close().success()), Client::kill];
    for end in endings {
        let home = home();
        let args = json!(["600", home.fixture(), "--fault", "ignore-eof"]);
        home.configure(&format!("[servers.s]\ncommand = 'timeout'\nargs = {args}"));
        let mut client = home.serve();
        let pid = client.call("s__process", json!({})).json()["pid"].as_u64().unwrap() as u32;
        end(&mut client);
        eventually("it has gone", || !is_running(pid));
    }
}
