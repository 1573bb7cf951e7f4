//! The contract over TLS, and what only Redis has.

use std::{env, process::Command};

use toolsift_store::StoreError;
use toolsift_testkit::{Redis, eventually};

use super::*;

const KEY: &str = "0123456789abcdef0123456789abcdef";
const MINUTE: Duration = Duration::from_secs(60);
/// Names the server of the test that started this process.
const GIVEN_URL: &str = "CONTRACT_REDIS_URL";

fn connect(url: &str, prefix: &str, key: Option<&str>) -> Store {
    let (url, prefix, key) =
        (url.to_owned().into(), prefix.into(), key.map(|it| it.to_owned().into()));
    open(Path::new(""), Some(&StoreSettings { url, prefix, key, variables: Default::default() }))
}

fn replica(redis: &Redis) -> Store {
    connect(&redis.url(), "t", Some(KEY))
}

pub fn with(clause: fn(Open)) {
    let own = env::var(GIVEN_URL).is_err().then(Redis::plain);
    let url = own.as_ref().map_or_else(|| env::var(GIVEN_URL).unwrap(), Redis::url);
    let test = std::thread::current().name().unwrap().to_owned();
    clause(&|| connect(&url, &test, Some(KEY)));
}

/// In a process of its own, since trust comes from the environment.
#[test]
#[ignore = "needs redis-server"]
fn the_contract_holds_over_tls_with_a_trusted_certificate_only() {
    let redis = Redis::tls();
    let mut contract = Command::new(env::current_exe().unwrap());
    contract.args(["--ignored", "on_redis::"]).env(GIVEN_URL, redis.url());
    let output = contract.env("SSL_CERT_FILE", redis.certificate()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert!(redis.run(&["KEYS", "*"]).contains(":v1:approval:s"));
    let error = replica(&redis).approvals().digest("s").unwrap_err().to_string();
    assert!(error.contains("certificate"), "{error}");
}

/// These values are what format 1 wrote, and must not change.
#[test]
#[ignore = "needs redis-server"]
fn format_1_opens_whole() {
    let redis = Redis::plain();
    for command in [
        r#"HSET t:v1:approval:s digest d record ["é",[["a","{}"]]]"#,
        r#"HSET t:v1:listing:s version v record {"listed_at":1,"protocol":"p","instructions":null,"offers":"","problems":[],"tools":[["a","{}"]]}"#,
        r#"SET t:v1:failure:s [1,"down"]"#,
        "HSET t:v1:result:h at 1 text t data {}",
        r#"XADD t:v1:log:events 1-0 event {"at":1,"client":"c","microseconds":7,"kind":"later","subject":"","outcome":"ok"}"#,
        r#"XADD t:v1:log:events 1-1 event {"at":1,"client":"c","microseconds":7,"kind":"call","subject":"server__tool1","outcome":"ok"}"#,
        "SET t:v1:login:l zSuubcnemW5CP3rxN++ENuzQNMr82bXwrHyei3Wj/zYM",
        "SET t:v1:mask:[A] /9X0GKHw4jqsM+53MOYo8b4YoSS9/x9ZLMtLf6/fyGx1",
    ] {
        redis.run(&Vec::from_iter(command.split(' ')));
    }
    let (store, tools) = (replica(&redis), listing(&["a"]).tools);
    assert_eq!(store.listings().unwrap().listing("s").unwrap().unwrap().tools, tools);
    assert_eq!(store.listings().unwrap().failure("s").unwrap().unwrap().reason, "down");
    let approved = Approved { digest: "d".into(), instructions: Some("é".into()), tools };
    assert_eq!(store.approvals().get("s").unwrap(), Some(approved));
    let document = Document { text: "t".into(), data: Some("{}".into()) };
    assert_eq!(store.results().get("h", KEEP).unwrap(), Some(document));
    assert_eq!(store.call_log().unwrap().read(Seek::OLDEST, 1).unwrap()[0].1, call(1));
    assert_eq!(store.logins().unwrap().get("l").unwrap().unwrap(), b"login");
    assert_eq!(store.masks().unwrap().get("[A]").unwrap().unwrap(), "value");
}

#[test]
#[ignore = "needs redis-server"]
fn a_login_opens_only_in_its_own_entry_and_with_its_own_key() {
    let redis = Redis::plain();
    replica(&redis).logins().unwrap().set("a", b"canary-token").unwrap();
    assert!(!redis.dump().contains("canary"));
    redis.run(&["COPY", "t:v1:login:a", "t:v1:login:b"]);
    let read = |key, id| connect(&redis.url(), "t", key).logins().unwrap().get(id);
    assert_eq!(read(Some(KEY), "a").unwrap().unwrap(), b"canary-token");
    assert!(matches!(read(Some(KEY), "b"), Err(StoreError::WrongKey)));
    assert!(matches!(read(Some("another"), "a"), Err(StoreError::WrongKey)));
    assert!(matches!(read(None, "a"), Err(StoreError::NoKey)));
    assert!(matches!(read(None, "c"), Ok(None)));
}

#[test]
#[ignore = "needs redis-server"]
fn a_lock_has_one_holder_until_it_is_dropped_or_expires() {
    let redis = Redis::plain();
    let [one, other] = [(); 2].map(|()| replica(&redis).logins().unwrap());
    let held = one.try_lock("a", MINUTE).unwrap().unwrap();
    assert!(other.try_lock("a", MINUTE).unwrap().is_none());
    drop(held);
    let late = other.try_lock("a", Duration::from_millis(1)).unwrap().unwrap();
    let mut held = None;
    eventually("the lock expires", || {
        held = one.try_lock("a", MINUTE).unwrap();
        held.is_some()
    });
    drop(late);
    assert!(other.try_lock("a", MINUTE).unwrap().is_none());
}

#[test]
#[ignore = "needs redis-server"]
fn a_login_that_was_renewed_as_redis_failed_is_written_later_and_a_removed_one_stays_removed() {
    let mut redis = Redis::plain();
    let store = replica(&redis);
    let (logins, other) = (store.logins().unwrap(), replica(&redis).logins().unwrap());
    logins.set("a", b"old").unwrap();
    assert_eq!(other.get("a").unwrap().unwrap(), b"old");
    redis.kill();
    assert!(logins.set("a", b"new").unwrap_err().is_outage() && store.check().is_err());
    assert_eq!(logins.get("a").unwrap().unwrap(), b"new");
    redis.start();
    eventually("the other has it", || other.get("a").unwrap().unwrap() == b"new");
    assert!(store.check().is_ok() && other.remove("a").unwrap());
    eventually("it is gone for both", || logins.get("a").unwrap().is_none());
}
