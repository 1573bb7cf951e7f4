//! Against the fixture's sign-in service. A real one is in tests/interop.

use std::{
    io::{BufRead, BufReader, Read, Write},
    path::PathBuf,
    process::Stdio,
};

use insta::assert_snapshot;
use serde_json::json;
use toolsift_testkit::{Home, eventually};

use crate::home;

pub const PROTECTED: [&str; 4] = ["--http", "json", "--token", "canary-access"];

/// Runs `login`, and pastes each of `answers` as the query of a callback, with `STATE` and
/// `ISSUER` filled in. Returns what it says after its instructions.
pub fn paste(home: &Home, arguments: &[&str], answers: &[&str]) -> String {
    let mut command = home.command(&[&["login", "--no-browser"], arguments].concat());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut login = command.spawn().unwrap();
    let mut stderr = BufReader::new(login.stderr.take().unwrap());
    let lines = (&mut stderr).lines().map(Result::unwrap);
    let opening: Vec<String> = lines.take_while(|line| !line.contains("Paste")).collect();
    let page = opening.iter().find(|line| line.starts_with("http"));
    let page = page.unwrap_or_else(|| panic!("{opening:?}"));
    assert!(!page.contains("canary"), "{page}");
    let (issuer, query) = page.split_once("/authorize?").unwrap();
    let state = query.split('&').find_map(|pair| pair.strip_prefix("state=")).unwrap();
    for answer in answers {
        let answer = answer.replace("STATE", state).replace("ISSUER", issuer);
        writeln!(login.stdin.as_ref().unwrap(), "http://127.0.0.1/callback?{answer}").unwrap();
    }
    let mut said = String::new();
    stderr.chain(login.stdout.take().unwrap()).read_to_string(&mut said).unwrap();
    said += &format!("exit {}\n", login.wait().unwrap().code().unwrap());
    home.scrub(&said).replace(issuer, "[issuer]")
}

pub fn sign_in(home: &Home, name: &str, code: &str) -> String {
    paste(home, &[name, "--store", "file"], &[&format!("code={code}&state=STATE&iss=ISSUER")])
}

fn files(home: &Home) -> Vec<PathBuf> {
    let all = home.path("state/logins").read_dir().into_iter().flatten();
    let all = all.map(|file| file.unwrap().path());
    all.filter(|file| file.extension().is_some_and(|ending| ending == "json")).collect()
}

#[test]
fn a_running_gateway_asks_for_a_login_and_picks_it_up() {
    for replies in ["json", "sse"] {
        let home = home();
        let _remote = home.remote("s", &["--http", replies, "--token", "canary-access"]);
        let mut client = home.serve();
        let advice = "it needs a login. Run `toolsift login s`";
        assert!(client.search("echo").contains(advice));
        // Enough failures for a long backoff.
        for _ in 0..3 {
            assert!(client.call("s__echo", json!({})).error().contains(advice));
        }
        assert!(home.ok(&["status"]).contains(advice));

        assert!(sign_in(&home, "s", "good").ends_with("s has 16 tools\nexit 0\n"));
        eventually("the gateway lists it", || client.search("echo").contains("s__echo("));
        client.call("s__echo", json!({})).text();

        home.ok(&["logout", "s"]);
        assert!(files(&home).is_empty());
        assert!(client.call("s__echo", json!({})).error().contains(advice));
        assert!(home.ok(&["status"]).contains(advice));
        assert_eq!(home.events("s", "call echo").len(), 1);
    }
}

#[test]
fn a_login_belongs_to_one_entry_at_one_url() {
    let home = home();
    let _remote = home.remote("work", &PROTECTED);
    let entry = home.read("config.toml");
    home.configure(&entry.replace("work", "my own"));
    sign_in(&home, "work", "good");
    assert_snapshot!(home.fails(&["call", "my-own__echo"]), @"error: Not sent: server my-own is unavailable: it needs a login. Run `toolsift login 'my own'`.");
    assert_eq!(home.ok(&["status"]).matches("toolsift login").count(), 1);
    home.ok(&["call", "work__echo"]);
    home.write("config.toml", entry.replace("/mcp", "/mcp?team=2"));
    assert!(home.fails(&["call", "work__echo"]).contains("None is no token of ours"));
}

#[test]
fn a_refused_token_is_renewed_once_and_never_shown() {
    let home = home();
    let _remote = home.remote("s", &PROTECTED);
    assert!(sign_in(&home, "s", "stale").ends_with("exit 0\n"));
    let mut client = home.serve();
    let quoting = json!({ "status": 403, "body": "not for canary-access or canary-refresh" });
    assert_snapshot!(client.call("s__http_status", quoting).error(), @"Server s refused the call: it answered HTTP 403 Forbidden: not for [redacted] or [redacted].");
    assert_eq!(home.events("s", "token grant_type=refresh_token").len(), 1);
}

#[test]
fn a_failed_renewal_keeps_the_login() {
    let home = home();
    let _remote = home.remote("s", &[&PROTECTED[..], &["--fault", "refuse-refresh"]].concat());
    sign_in(&home, "s", "stale");
    let error = home.fails(&["call", "s__echo"]);
    assert!(
        error.contains("invalid_client") && error.contains("run `toolsift login s`"),
        "{error}"
    );
    assert!(std::fs::read_to_string(&files(&home)[0]).unwrap().contains("canary-refresh"));
}

#[test]
fn only_the_answer_to_this_sign_in_from_this_issuer_counts() {
    let home = home();
    let _remote = home.remote("s", &PROTECTED);
    let said = [
        &["code=good&state=other&iss=ISSUER", "error=access_denied&state=STATE"][..],
        &["code=good&state=STATE&iss=https://id.example.test"],
        &["code=good&state=STATE"],
    ]
    .map(|answers| paste(&home, &["s", "--store", "file"], answers));
    assert_snapshot!(said.concat(), @"
    That is not the answer to this sign-in. Paste all of it.
    error: cannot sign in to s: the sign-in service refused: access_denied
    exit 1
    error: cannot sign in to s: the sign-in failed: Authorization server issuer mismatch: expected [issuer], received https://id.example.test
    exit 1
    error: cannot sign in to s: the sign-in failed: Authorization server response missing required issuer: expected [issuer]
    exit 1
    ");
    assert!(home.events("s", "token").is_empty() && files(&home).is_empty());
}

#[test]
fn a_page_on_another_origin_must_name_its_issuer_unless_the_user_allows() {
    let home = home();
    let _remote = home.remote("s", &[&PROTECTED[..], &["--fault", "split-issuer"]].concat());
    let (answer, flag) = (["code=good&state=STATE"], "--allow-missing-issuer");
    assert!(paste(&home, &["s", "--store", "file"], &answer).contains(flag));
    assert!(paste(&home, &["s", "--store", "file", flag], &answer).ends_with("exit 0\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_keychain_the_login_is_a_private_file() {
    use std::os::unix::fs::PermissionsExt;
    let home = home();
    let _remote = home.remote("s", &PROTECTED);
    let error = home.fails(&["login", "s", "--no-browser", "--store", "keychain"]);
    assert!(error.contains("the keychain cannot be used"), "{error}");
    let said = paste(&home, &["s"], &["code=good&state=STATE&iss=ISSUER"]);
    assert!(said.contains("the private file [home]/state/logins/"), "{said}");
    let file = &files(&home)[0];
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    std::fs::write(file, r#"{"version": 1, "signed_in_at": "", "sealed": "AAAA"}"#).unwrap();
    let error = home.serve().call("s__echo", json!({})).error();
    assert!(error.contains("Unlock it, or run `toolsift login s --store file`"), "{error}");
}

#[test]
fn a_server_that_takes_no_login_says_why() {
    let home = home();
    home.server("local", &[])
        .configure("[servers.keyed]\nurl = \"http://127.0.0.1:1\"\nheaders.authorization = \"x\"")
        .configure("[servers.clear]\nurl = \"http://mcp.example.test\"");
    let errors = ["local", "keyed", "clear", "other"]
        .map(|name| home.fails(&["login", name, "--no-browser", "--store", "file"]));
    assert_snapshot!(errors.concat(), @"
    error: local is a local server, so toolsift keeps no login for it
    error: keyed has credentials of its own
      help: remove its Authorization header, or the user in its url
    error: cannot sign in to clear: a login needs https, or else loopback for both the server and its sign-in service
    error: there is no server named other
      help: the config has local, keyed, clear
    ");
}
