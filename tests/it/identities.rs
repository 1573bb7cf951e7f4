//! Named tokens, and what keeps their holders apart at the listener.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Home, HttpResponse, Listening, eventually};

use crate::{
    home,
    serve_http::{
        HELLO, PING, SESSION, VERSION, call, modern, open_session, outcome, ping, post_modern,
    },
};

/// The SHA-256 of "test".
const HASH: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

/// A gateway as alice and as bob see it. `settings` are alice's.
fn team(home: &Home, settings: &str) -> [Listening; 2] {
    home.server("s", &[]).configure("[profiles.one]\n[profiles.two]");
    home.configure(&format!("[identities.alice]\n{settings}"));
    let tokens = ["alice", "bob"].map(|name| home.token(&[name, "--profile", "one"]));
    let gateway = home.listen(&["-vv"]);
    tokens.map(|token| gateway.with_token(&token))
}

pub fn hello(gateway: &Listening) -> u16 {
    gateway.request("POST", &[], HELLO).status
}

pub fn subscribe(gateway: &Listening) -> HttpResponse {
    let (method, wanted) = ("subscriptions/listen", json!({ "toolsListChanged": true }));
    let request = modern(method, "2026-07-28", json!({ "notifications": wanted }));
    gateway.request("POST", &[(VERSION, "2026-07-28"), ("Mcp-Method", method)], &request)
}

/// Waits for the end of a stream, which must have had no answer.
#[track_caller]
pub fn assert_cut_off(stream: HttpResponse) {
    assert_eq!(stream.status, 200);
    let rest = stream.rest();
    assert!(!rest.contains(r#""result""#), "{rest}");
}

fn legacy_call(id: u8, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }).to_string()
}

#[test]
fn a_token_is_shown_once_and_only_its_hash_is_kept() {
    let home = home();
    home.server("s", &[]).configure("# Ours.\n[profiles.review]");
    let made = home.run(&["token", "alice", "--profile", "review"]);
    assert_snapshot!(made.stderr, @"alice has the profile review. This token is shown once; its hash is in [home]/config.toml");
    let tokens = [made.stdout.trim().to_owned(), home.token(&["alice"])];
    let hashes = regex::Regex::new("[0-9a-f]{64}").unwrap();
    let config = home.read("config.toml");
    assert_snapshot!(hashes.replace_all(&config[config.find("# Ours").unwrap()..], "HASH"), @r#"
    # Ours.
    [profiles.review]

    [identities.alice]
    profile = "review"
    token_sha256 = ["HASH", "HASH"]
    "#);

    home.configure(&format!("[identities.by-hand]\ntoken_sha256 = {HASH:?}"));
    let gateway = home.listen(&[]);
    for (token, era) in tokens.iter().zip([Era::Legacy, Era::Modern]) {
        let reply = gateway.with_token(token).client(era).call("s__echo", json!({ "n": 41 }));
        assert!(reply.text().contains("41"));
    }
    assert_eq!(["test", HASH, ""].map(|token| hello(&gateway.with_token(token))), [200, 401, 401]);
    assert!(!home.path("state/http-token-v1").exists());
}

#[test]
fn a_mistake_names_its_remedy() {
    let home = home();
    let commands: [&[_]; _] =
        [&["token", "oidc:alice"], &["token", "a", "--profile", "x"], &["token", "a", "--revoke"]];
    let commands = commands.map(|arguments| home.fails(arguments));
    assert_eq!(home.read("config.toml"), "");
    let configs = [
        "[identities.'oidc:alice']".to_owned(),
        "[identities.'']".to_owned(),
        "[identities.a]\ntoken_sha256 = 'toolsift_pasted'".to_owned(),
        format!("identities.a.token_sha256 = '{HASH}'\nidentities.b.token_sha256 = '{HASH}'"),
        "[profiles.review]\n[identities.a]\nprofile = 'reveiw'".to_owned(),
        "[oidc]\nissuer = 'http://login.test'".to_owned(),
        "[oidc]\nissuer = 'https://login.test'".to_owned(),
        "[oidc]\nissuer = 'https://login.test'\naudience = 'a'\nprofiles.admins = 'all'".to_owned(),
    ];
    let configs = configs.map(|config| {
        home.write("config.toml", config);
        home.fails(&["status"])
    });
    assert_snapshot!(commands.concat() + &configs.concat(), @"
    error: this cannot be the name of an identity
      help: use up to 64 letters, digits and the characters _ - . @
    error: the config has no profile `x`
      help: add a [profiles.x] table
    error: the config has no identity `a`
    error: [home]/config.toml:1: this cannot be the name of an identity
      help: use up to 64 letters, digits and the characters _ - . @
    error: [home]/config.toml:1: this cannot be the name of an identity
      help: use up to 64 letters, digits and the characters _ - . @
    error: [home]/config.toml:2: this is not a SHA-256 in 64 hex digits
      help: take it out, and run `toolsift token a`
    error: [home]/config.toml:2: `a` has this token already
      help: take it out, and run `toolsift token b`
    error: [home]/config.toml:3: there is no profile `reveiw`
      help: did you mean `review`?
    error: [home]/config.toml:2: `issuer` is not an https address
      help: write it in full, without credentials. Only loopback may have http
    error: [home]/config.toml:1: [oidc] needs `audience`
      help: give the `aud` of tokens for this gateway
    error: [home]/config.toml:4: there is no profile `all`
      help: add a [profiles.all] table
    ");
}

#[test]
fn beside_identities_the_own_token_works_only_if_it_is_set() {
    let mut home = home();
    let generated = home.listen(&[]);
    let stream = generated.request("GET", &[(SESSION, &open_session(&generated))], "");
    let alice = generated.with_token(&home.token(&["alice"]));
    assert_eq!([&alice, &generated].map(hello), [200, 401]);
    assert_cut_off(stream);
    home.ok(&["token", "alice", "--revoke"]);
    assert_eq!([&alice, &generated].map(hello), [401, 401]);

    home.set("TOOLSIFT_HTTP_TOKEN", "a-token-that-was-chosen");
    home.configure("[http]\nrequests_per_minute = 1");
    let stored = home.listen(&[]);
    let own = stored.with_token("a-token-that-was-chosen");
    assert_eq!([&stored, &own, &own].map(hello), [401, 200, 429]);
}

#[test]
fn revoking_ends_an_identitys_streams_and_calls_and_no_others() {
    let home = home();
    let [alice, bob] = team(&home, "");
    let [hers, his] = [&alice, &bob].map(open_session);
    let wait = || call("s__wait", json!({ "file": home.path("go") }));
    let streams = [
        alice.request("GET", &[(SESSION, &hers)], ""),
        alice.request("POST", &[(SESSION, &hers)], &legacy_call(3, wait())),
        post_modern(&alice, wait()),
        subscribe(&alice),
    ];
    let spared = post_modern(&bob, wait());
    eventually("all are under way", || home.events("s", "call wait").len() == 3);

    assert_snapshot!(home.ok(&["token", "alice", "--revoke"]), @"Revoked 1 token of alice");
    streams.into_iter().for_each(assert_cut_off);
    eventually("hers are cancelled", || home.events("s", "notifications/cancelled").len() == 2);
    assert_eq!((ping(&alice, &hers), ping(&bob, &his)), (401, 200));
    home.write("go", "");
    assert!(spared.rest().contains(r#""result""#));
    assert_eq!(ping(&alice.with_token(&home.token(&["alice"])), &hers), 404);
}

#[test]
fn a_session_outlasts_rotation_but_not_a_change_of_profile() {
    let home = home();
    let [alice, _] = team(&home, &format!("token_sha256 = [{HASH:?}]"));
    let old = alice.with_token("test");
    let session = open_session(&old);
    let stream = old.request("GET", &[(SESSION, &session)], "");
    home.write("config.toml", home.read("config.toml").replace(&format!("{HASH:?},"), ""));
    assert_eq!((ping(&old, &session), ping(&alice, &session)), (401, 200));
    assert_cut_off(stream);

    let stream = alice.request("GET", &[(SESSION, &session)], "");
    home.token(&["alice", "--profile", "two"]);
    assert_eq!((ping(&alice, &session), hello(&alice)), (404, 200));
    assert_cut_off(stream);
}

#[test]
fn anothers_session_is_as_unknown_as_one_that_never_was() {
    let home = home();
    let [alice, bob] = team(&home, "");
    let session = open_session(&alice);
    for (method, body) in [("POST", PING), ("GET", ""), ("DELETE", "")] {
        let [foreign, unknown] =
            [&session, "unknown"].map(|id| outcome(bob.request(method, &[(SESSION, id)], body)));
        assert!(foreign.starts_with("404") && foreign.contains("affinity"), "{foreign}");
        assert_eq!(foreign, unknown);
    }
    assert_eq!(ping(&alice, &session), 200);
}

#[test]
fn an_identity_ends_only_its_own_sessions_and_leaves_room_for_others() {
    let home = home();
    home.configure("[http]\nmax_sessions = 4");
    let [alice, bob] = team(&home, "");
    let his = open_session(&bob);
    let hers = [(); 4].map(|()| open_session(&alice));
    assert_eq!(hers.each_ref().map(|id| ping(&alice, id)), [404, 404, 200, 200]);
    let _streams = [2, 3].map(|n| alice.request("GET", &[(SESSION, &hers[n])], ""));
    assert_snapshot!(outcome(alice.request("POST", &[], HELLO)), @"429 id 1 -32600 this identity is at its limit of 2 sessions in use. Wait, or raise `max_sessions` in [http], of which it may have half");
    assert_eq!(hello(&bob), 200);
    assert_eq!(hello(&bob.with_token(&home.token(&["carol"]))), 503);
    assert_eq!(ping(&bob, &his), 200);
}

#[test]
fn past_its_rate_an_identity_is_told_when_to_return() {
    let home = home();
    let [alice, bob] = team(&home, "requests_per_minute = 1");
    let session = open_session(&alice);
    let refused = post_modern(&alice, call("s__echo", json!({})));
    assert!((1..=60).contains(&refused.headers["retry-after"].parse::<u8>().unwrap()));
    assert_snapshot!(outcome(refused), @"429 id 7 -32600 this identity is at its limit of 1 requests a minute. Wait, or raise its `requests_per_minute`");
    assert_eq!((ping(&alice, &session), hello(&bob), hello(&bob)), (429, 200, 200));
    assert_eq!(alice.request("DELETE", &[(SESSION, &session)], "").status, 200);
}

#[test]
fn a_call_holds_its_place_until_it_ends_and_can_always_be_cancelled() {
    let home = home();
    let [alice, bob] = team(&home, "concurrency = 1\nmax_sessions = 1");
    let (session, _subscription) = (open_session(&alice), subscribe(&alice));
    assert_snapshot!(outcome(subscribe(&alice)), @"429 id 7 -32600 this identity is at its limit of 1 open subscriptions. Wait, or raise its `max_sessions`");
    let wait = legacy_call(3, call("s__wait", json!({ "file": "never" })));
    let left = alice.send("POST", &[(SESSION, &session)], &wait);
    eventually("it starts", || home.events("s", "call wait").len() == 1);
    drop(left);
    assert_eq!(hello(&bob), 200);
    let refused = alice.request("POST", &[(SESSION, &session)], PING);
    assert_eq!(refused.headers["retry-after"], "1");
    assert_snapshot!(outcome(refused), @"429 id 2 -32600 this identity is at its limit of 1 open requests. Wait, or raise its `concurrency`");
    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}"#;
    assert_eq!(alice.request("POST", &[(SESSION, &session)], cancel).status, 202);
    assert_eq!(ping(&alice, &session), 200);
}

#[test]
fn the_answer_to_a_question_passes_the_limits_and_nothing_that_poses_as_one() {
    let accept = json!({ "action": "accept", "content": {} });
    for era in [Era::Legacy, Era::Modern] {
        let home = home();
        home.configure("[policy]\nask = [\"s__echo\"]");
        let [alice, _] = team(&home, "requests_per_minute = 2\nconcurrency = 1");
        let mut client = alice.client_with(era, json!({ "elicitation": {} }));
        let mut params = call("s__echo", json!({ "n": 41 }));
        let mut reply = client.request_answering("tools/call", params.clone(), |_| accept.clone());
        if let Some(questions) = reply.result()["inputRequests"].as_object() {
            let answers = questions.keys().map(|key| (key.clone(), accept.clone()));
            params["inputResponses"] = answers.collect();
            params["requestState"] = "made up".into();
            assert_eq!(post_modern(&alice, params.clone()).status, 429);
            params["requestState"] = reply.result()["requestState"].clone();
            reply = client.request("tools/call", params.clone());
        }
        assert!(reply.text().contains("41"));
        assert_eq!(post_modern(&alice, params).status, 429);
    }
}

#[test]
fn a_token_reaches_no_server_and_no_file() {
    let home = home();
    let _remote = home.remote("r", &["--http", "json"]);
    let _quoting = home.remote("q", &["--http", "json", "--fault", "quote-request"]);
    home.configure("[log]\narguments = true\nresults = true");
    let [alice, _] = team(&home, "");
    let mut seen = String::new();
    for era in [Era::Legacy, Era::Modern] {
        let mut client = alice.client(era);
        // This server refuses any token, and the next quotes its headers.
        seen += &client.call("r__echo", json!({})).text();
        seen += &client.call("q__echo", json!({})).error();
        seen += &client.call("s__process", json!({})).text();
    }
    assert!(seen.contains("user-agent") || seen.contains("content-type"), "{seen}");
    assert_eq!(hello(&alice.with_token(&format!("{}x", alice.token))), 401);
    let token = alice.token.clone();
    assert!(!seen.contains(&token));
    assert_in_no_file(&home.path(""), &token);
}

pub fn assert_in_no_file(folder: &std::path::Path, secret: &str) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            assert_in_no_file(&path, secret);
        }
        let content = std::fs::read(&path).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&content).contains(secret), "{}", path.display());
    }
}
