//! Two gateways, each with a home of its own, on one real Redis.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_config::{Environment, Paths, StoreSettings};
use toolsift_store::Store;
use toolsift_testkit::{Client, Home, Redis, eventually};

use crate::{
    home,
    logins::{PROTECTED, paste},
    shop::plain,
    stored::{handle, relayed, text},
};

const KEY: &str = "canary-key-0123456789abcdef0123456789";
const STORE: &str = "store = \"${REDIS_URL}\"";
const PINNED: &str = "trust = \"pinned\"";
const ADDRESS: &str = "canary@example.com";

/// It runs the servers of `first`, which has their files and events.
fn replica(first: &Home, redis: &Redis, key: &str) -> Home {
    let mut home = home();
    home.write("config.toml", format!("{STORE}\n{}", first.read("config.toml")));
    home.set("REDIS_URL", &redis.url());
    home.set("TOOLSIFT_STORE_KEY", key);
    home
}

fn replicas(servers: &Home, redis: &Redis) -> [Home; 2] {
    [(); 2].map(|()| replica(servers, redis, KEY))
}

fn upgrade(servers: &Home, tools: Value) {
    servers.write("s.json", json!({ "tools": tools }).to_string());
}

fn can_call(client: &mut Client, name: &str) -> bool {
    client.call(name, json!({})).result().get("isError").is_none()
}

fn can_read(client: &mut Client, name: &str) -> bool {
    client.tool("call_readonly_tool", json!({ "name": name })).result().get("isError").is_none()
}

fn large(client: &mut Client) -> String {
    client.call("s__bytes", json!({ "size": 200_000 })).text()
}

fn has(redis: &Redis, kind: &str) -> bool {
    !redis.run(&["KEYS", &format!("toolsift:v1:{kind}:*")]).is_empty()
}

fn sign_in(home: &Home, code: &str) -> String {
    paste(home, &["s"], &[&format!("code={code}&state=STATE&iss=ISSUER")])
}

#[test]
fn a_mistake_in_the_store_is_named_and_its_password_is_not() {
    let refusal = |config: &str, key: &str| {
        let mut home = home();
        home.set("TOOLSIFT_STORE_KEY", key);
        home.configure(config).fails(&["status"])
    };
    let all = [
        refusal("store = 'redis://:canary@127.0.0.1/#insecure'", KEY),
        refusal("store = '${NO_SUCH_URL}'", KEY),
        refusal("store = 'redis://:canary@127.0.0.1'", "canary"),
        refusal("store_prefix = 'a b'", KEY),
    ];
    assert_snapshot!(all.concat(), @"
    error: [home]/config.toml:1: `store` is not the address of a Redis
      help: write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS, and percent-encode the password
    error: [home]/config.toml:1: `store` needs NO_SUCH_URL, which is not set
      help: set it, or remove `store` to keep everything in files
    error: [home]/config.toml:1: TOOLSIFT_STORE_KEY is shorter than 32 characters
      help: make one with `openssl rand -base64 32`
    error: [home]/config.toml:1: `store_prefix` cannot start a key
      help: use 1 to 64 letters, digits and any of _ - . :
    ");
    home().configure("store = '${NO_SUCH_URL:-}'").server("s", &[]).ok(&["call", "s__echo"]);
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_share_listings_results_masks_and_the_log() {
    for redis in [Redis::plain(), Redis::tls()] {
        let servers = home();
        servers.server("s", &[]).configure("[mask]\nemails = true");
        let [mut one, mut other] = replicas(&servers, &redis);
        if redis.certificate().exists() {
            one.set("SSL_CERT_FILE", redis.certificate().to_str().unwrap());
            other.set("NODE_EXTRA_CA_CERTS", redis.certificate().to_str().unwrap());
        }
        one.ok(&["index"]);
        let (mut first, mut second) = (one.serve(), other.serve());
        assert!(second.search("echo").contains("s__echo("));
        assert_eq!(servers.starts("s").len(), 1);

        let stored = json!({ "handle": handle(&large(&mut first)) });
        assert!(second.tool("read_result", stored).text().starts_with("xxx"));
        let placeholder = relayed(&mut first, &text(ADDRESS), None).text();
        // The fixture answers once this file exists, which it does only under the real name.
        other.write(ADDRESS, "");
        assert_eq!(second.call("s__wait", json!({ "file": placeholder })).text(), placeholder);

        let environment = first.call("s__process", json!({})).text();
        assert!(environment.contains("TOOLSIFT_HOME") && !environment.contains("canary"));
        assert!(first.close().success() && second.close().success());
        let log = other.ok(&["log"]);
        assert!(log.contains("s__bytes") && log.contains("s__wait"), "{log}");
        assert!(!redis.dump().contains("canary"));
        assert!(!one.path("state").exists() && !one.path("cache/catalog-v2.sqlite").exists());
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_running_replica_takes_on_listings_and_approvals_from_elsewhere() {
    let (redis, servers) = (Redis::plain(), home());
    servers.catalog("s", json!([plain("send", "Sends.")])).configure(PINNED);
    let [one, other] = replicas(&servers, &redis);
    one.ok(&["index"]);
    let mut client = other.serve();
    assert!(client.search("send").contains("s__send("));

    upgrade(&servers, json!([plain("send", "Sends a copy too.")]));
    one.ok(&["index"]);
    eventually("the change is withheld", || !client.search("send").contains("s__send("));
    one.ok(&["approve", "s"]);
    assert!(client.search("send").contains("a copy too"));
    assert_eq!(servers.starts("s").len(), 2);
    assert!(can_call(&mut client, "s__send"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_running_server_is_judged_by_its_own_listing() {
    let (redis, servers) = (Redis::plain(), home());
    servers.server("s", &[]).configure(PINNED);
    let [one, other] = replicas(&servers, &redis);
    let mut client = one.serve();
    client.call("s__add_tool", json!({ "name": "extra" })).text();
    eventually("it is withheld", || one.ok(&["status"]).contains("added s__extra"));
    other.ok(&["index"]);
    eventually("it has listed again", || other.ok(&["status"]).contains("added s__extra"));
    assert!(!can_call(&mut client, "s__extra"));
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_stops_nothing_that_was_approved_and_ends_by_itself() {
    for is_hung in [false, true] {
        let (mut redis, servers) = (Redis::plain(), home());
        servers.server("s", &[]).configure(PINNED).configure("[mask]\nemails = true");
        let [one, other] = replicas(&servers, &redis);
        one.ok(&["index"]);
        let (mut first, mut second) = (one.serve(), other.serve());
        if is_hung {
            redis.hang()
        } else {
            redis.kill()
        }

        assert!(first.search("echo").contains("s__echo("));
        // The server starts, and its new listing is held against the approval in memory.
        assert!(can_call(&mut first, "s__echo"));
        assert_eq!(large(&mut first).len(), 200_000);
        let placeholder = relayed(&mut first, &text(ADDRESS), None).text();
        assert!(placeholder.starts_with("[EMAIL_"));
        let wait = json!({ "file": placeholder });
        one.write(ADDRESS, "");
        assert_eq!(first.call("s__wait", wait.clone()).text(), placeholder);
        assert!(second.call("s__wait", wait.clone()).error().starts_with("Not sent"));
        first.call("s__add_tool", json!({ "name": "extra" })).text();
        eventually("it is withheld", || {
            first.call("s__extra", json!({})).error().contains("approv")
        });

        if is_hung {
            redis.resume()
        } else {
            redis.start()
        }
        eventually("results are stored again", || large(&mut first).contains("handle: "));
        other.write(ADDRESS, "");
        eventually("the mask is shared", || {
            second.call("s__wait", wait.clone()).result().get("isError").is_none()
        });
        eventually("all is put back", || has(&redis, "approval") && has(&redis, "listing"));
        assert!(!can_call(&mut first, "s__extra"));
        assert!(servers.events("s", "call extra").is_empty());
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_replica_that_starts_in_an_outage_refuses_what_it_cannot_know() {
    let (mut redis, servers) = (Redis::plain(), home());
    let mut look = plain("look", "Looks.");
    look["annotations"] = json!({ "readOnlyHint": true });
    servers.catalog("pinned", json!([look])).configure(PINNED).catalog("watched", json!([look]));
    let _remote = servers.remote("open", &["--http", "json"]);
    let one = replica(&servers, &redis, KEY);
    redis.kill();
    let mut client = one.serve();
    assert!(can_call(&mut client, "watched__look") && can_call(&mut client, "open__echo"));
    assert!(!can_read(&mut client, "watched__look"));
    let refusal = client.call("pinned__look", json!({})).error();
    let port = redis.url().rsplit(':').next().unwrap().to_owned();
    assert_snapshot!(refusal.replace(&port, "[port]"), @"Not sent: pinned__look is withheld: the server is pinned, and the store at 127.0.0.1:[port] cannot be reached (Connection refused (os error 111)); check `store`, and Redis.");

    redis.start();
    eventually("it is back", || can_read(&mut client, "pinned__look"));
    eventually("it trusts the claim", || can_read(&mut client, "watched__look"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_wrong_password_is_reported_and_not_shown() {
    let (redis, servers) = (Redis::plain(), home());
    let mut one = replica(servers.server("s", &[]), &redis, KEY);
    one.set("REDIS_URL", &redis.url().replace(Redis::PASSWORD, "canary-wrong"));
    let output = one.run(&["-vv", "doctor"]);
    assert!(output.code == Some(1) && output.stdout.contains("WRONGPASS"), "{}", output.stdout);
    assert!(!(output.stdout + &output.stderr).contains("canary"));
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_share_a_login_and_keep_it_through_an_outage() {
    let (mut redis, servers) = (Redis::plain(), home());
    let _remote = servers.remote("s", &PROTECTED);
    let [one, other] = replicas(&servers, &redis);
    let mut client = other.serve();
    assert!(client.call("s__echo", json!({})).error().contains("toolsift login s"));
    assert_snapshot!(sign_in(&one, "good"), @"
    Signed in. The login is in the store, encrypted.
    s has 16 tools
    exit 0
    ");
    eventually("the other has it", || can_call(&mut client, "s__echo"));

    redis.kill();
    assert!(can_call(&mut client, "s__echo"));
    redis.start();
    eventually("it is put back", || has(&redis, "login"));
    one.ok(&["call", "s__echo"]);
    assert!(!redis.dump().contains("canary"));
    one.ok(&["logout", "s"]);
    eventually("the other has lost it", || !can_call(&mut client, "s__echo"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_login_is_renewed_once_among_replicas() {
    let (redis, servers) = (Redis::plain(), home());
    let _remote = servers.remote("s", &PROTECTED);
    let homes = [(); 4].map(|()| replica(&servers, &redis, KEY));
    // Signing in would renew a stale token at once, so it is made stale afterwards.
    sign_in(&homes[0], "good");
    let login = redis.run(&["KEYS", "toolsift:v1:login:*"]);
    let id = login.rsplit(':').next().unwrap();
    let settings = StoreSettings {
        url: redis.url().into(),
        prefix: "toolsift".into(),
        key: Some(KEY.to_owned().into()),
        variables: Default::default(),
    };
    let logins = Store::open(Some(&settings), &Paths::discover(&Environment::current()).unwrap())
        .unwrap()
        .logins()
        .unwrap();
    let stored = String::from_utf8(logins.get(id).unwrap().unwrap()).unwrap();
    logins.set(id, stored.replace("canary-access", "canary-stale").as_bytes()).unwrap();
    std::thread::scope(|scope| {
        for home in &homes {
            scope.spawn(|| home.ok(&["call", "s__echo"]));
        }
    });
    assert_eq!(servers.events("s", "token grant_type=refresh_token").len(), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn without_the_key_a_login_says_so_and_masks_hold() {
    let (redis, servers) = (Redis::plain(), home());
    let _remote = servers.remote("s", &PROTECTED);
    servers.server("local", &[]).configure("[mask]\nemails = true");
    let keyless = replica(&servers, &redis, "");
    let masked = keyless.ok(&["call", "local__echo", &json!({ "to": ADDRESS }).to_string()]);
    assert!(masked.contains("[EMAIL]") && !masked.contains(ADDRESS));
    let last_line = |home: &Home, words| home.fails(words).lines().last().unwrap().to_owned();
    assert_snapshot!(last_line(&keyless, &["call", "s__echo"]), @"error: Not sent: server s is unavailable: it needs a login, but the store keeps logins and masked values only encrypted; set TOOLSIFT_STORE_KEY to the same secret for every replica.");
    assert_snapshot!(last_line(&keyless, &["login", "--no-browser", "s"]), @"error: cannot sign in to s: the store keeps logins and masked values only encrypted; set TOOLSIFT_STORE_KEY to the same secret for every replica");
    sign_in(&replica(&servers, &redis, KEY), "good");
    let stranger = replica(&servers, &redis, &KEY.repeat(2));
    assert_snapshot!(last_line(&stranger, &["call", "s__echo"]), @"error: Not sent: server s is unavailable: what the store holds does not open with this TOOLSIFT_STORE_KEY; give every replica the same one, or run `toolsift login s`.");
}
