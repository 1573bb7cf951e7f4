//! Access tokens from an issuer on loopback.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Era, Home, Issuer, Listening, SigningKey, eventually};

use crate::{
    home,
    identities::{assert_cut_off, assert_in_no_file, hello, subscribe},
    serve_http::{HELLO, SESSION, call, open_session, outcome, ping, post_modern},
};

const EVERYONE: &str = "default_profile = 'one'";

struct Company {
    gateway: Listening,
    home: Home,
    issuer: Issuer,
    key: SigningKey,
}

impl Company {
    /// `settings` are for `[oidc]`.
    fn new(key: SigningKey, settings: &str) -> Self {
        let (home, issuer) = (home(), Issuer::start(&[&key]));
        home.server("s", &[]).configure("[profiles.one]\n[profiles.two]");
        home.configure(&issuer.section()).configure(settings);
        Self { gateway: home.listen(&["-vv"]), home, issuer, key }
    }

    fn user(&self, name: &str, changes: Value) -> Listening {
        self.gateway.with_token(&self.key.sign(&self.issuer.claims(name, changes)))
    }

    fn signed_with(&self, key: &SigningKey) -> Listening {
        self.gateway.with_token(&key.sign(&self.issuer.claims("alice", json!({}))))
    }

    fn edit(&self, old: &str, new: &str) {
        self.home.write("config.toml", self.home.read("config.toml").replace(old, new));
    }
}

#[test]
fn a_valid_token_calls_tools_and_is_kept_nowhere() {
    for key in [SigningKey::rsa("k"), SigningKey::ec("k")] {
        let company = Company::new(key, EVERYONE);
        let alice = company.user("alice", json!({ "aud": ["other", "toolsift"] }));
        for era in [Era::Legacy, Era::Modern] {
            assert!(alice.client(era).call("s__echo", json!({ "n": 41 })).text().contains("41"));
        }
        let requests = company.issuer.requests();
        assert_eq!(requests, ["/realm/.well-known/openid-configuration", "/realm/keys"]);
        assert!(!company.home.path("state/http-token-v1").exists());
        assert_in_no_file(&company.home.path(""), alice.token.rsplit('.').next().unwrap());
    }
}

#[test]
fn a_token_with_a_wrong_claim_is_told_which() {
    let company = Company::new(SigningKey::ec("k"), EVERYONE);
    let changes = [
        json!({ "exp": -120 }),
        json!({ "nbf": 600 }),
        json!({ "aud": "other" }),
        json!({ "aud": [] }),
        json!({ "iss": "https://other.test" }),
        json!({ "exp": null }),
        json!({ "exp": "never" }),
        json!({ "nbf": null }),
        json!({ "aud": null }),
        json!({ "iss": null }),
        json!({ "sub": null }),
        json!({ "sub": "" }),
        json!({ "sub": "a\nb" }),
        json!({ "exp": u64::MAX }),
    ];
    let outcomes = changes.map(|change| {
        let response = company.user("alice", change.clone()).request("POST", &[], HELLO);
        format!("{change}: {}", outcome(response))
    });
    assert_snapshot!(outcomes.join("\n"), @r#"
    {"exp":-120}: 401 id null -32600 the token has expired. Get a new one
    {"nbf":600}: 401 id null -32600 the token is not valid yet. Check the clocks
    {"aud":"other"}: 401 id null -32600 the token's `aud` is not the `audience` in [oidc]
    {"aud":[]}: 401 id null -32600 the token's `aud` is not the `audience` in [oidc]
    {"iss":"https://other.test"}: 401 id null -32600 the token's `iss` is not the `issuer` in [oidc]
    {"exp":null}: 401 id null -32600 the token has no valid `exp`
    {"exp":"never"}: 401 id null -32600 the token has no valid `exp`
    {"nbf":null}: 200
    {"aud":null}: 401 id null -32600 the token has no valid `aud`
    {"iss":null}: 401 id null -32600 the token has no valid `iss`
    {"sub":null}: 401 id null -32600 the token has no valid `sub`
    {"sub":""}: 401 id null -32600 the token has no valid `sub`
    {"sub":"a\nb"}: 401 id null -32600 the token has no valid `sub`
    {"exp":18446744073709551615}: 200
    "#);
}

#[test]
fn only_a_published_public_key_can_vouch_for_a_token() {
    let company = Company::new(SigningKey::rsa("k"), EVERYONE);
    let shared = SigningKey::hmac("shared", b"a secret that the issuer has published");
    company.issuer.publish(&[&company.key, &shared]);
    let claims = company.issuer.claims("alice", json!({}));
    let valid = company.key.sign(&claims);
    assert_eq!(hello(&company.gateway.with_token(&valid)), 200);

    let [header, body, signature] = Vec::from_iter(valid.split('.')).try_into().unwrap();
    let encode = |part: Value| BASE64.encode(part.to_string());
    let public = json!(company.key.public);
    let modulus = BASE64.decode(public["n"].as_str().unwrap()).unwrap();
    let bob = encode(company.issuer.claims("bob", json!({})));
    let outcomes = [
        ("alg none", format!("{}.{body}.", encode(json!({ "alg": "none", "kid": "k" })))),
        ("no signature", format!("{header}.{body}.")),
        ("other claims", format!("{header}.{bob}.{signature}")),
        ("HMAC with the modulus", SigningKey::hmac("k", &modulus).sign(&claims)),
        ("HMAC with the JWK", SigningKey::hmac("k", public.to_string().as_bytes()).sign(&claims)),
        ("a published secret", shared.sign(&claims)),
        ("another key of that id", SigningKey::rsa("k").sign(&claims)),
        ("another kind of that id", SigningKey::ec("k").sign(&claims)),
        ("an unknown key", SigningKey::ec("new").sign(&claims)),
        ("too large", "x".repeat(20_000)),
    ]
    .map(|(what, token)| {
        let response = company.gateway.with_token(&token).request("POST", &[], HELLO);
        format!("{what}: {}", outcome(response))
    });
    assert_snapshot!(outcomes.join("\n"), @"
    alg none: 401 id null -32600 the token is missing or wrong. Send `Authorization: Bearer TOKEN`
    no signature: 401 id null -32600 the token is not signed with a key that the issuer publishes
    other claims: 401 id null -32600 the token is not signed with a key that the issuer publishes
    HMAC with the modulus: 401 id null -32600 the token is not signed with a key that the issuer publishes
    HMAC with the JWK: 401 id null -32600 the token is not signed with a key that the issuer publishes
    a published secret: 401 id null -32600 the token is not signed with a key that the issuer publishes
    another key of that id: 401 id null -32600 the token is not signed with a key that the issuer publishes
    another kind of that id: 401 id null -32600 the token is not signed with a key that the issuer publishes
    an unknown key: 401 id null -32600 the token is not signed with a key that the issuer publishes
    too large: 401 id null -32600 the token is over the limit of 16 KiB
    ");
}

#[test]
fn a_new_key_is_fetched_at_a_bounded_rate_and_a_withdrawn_one_takes_its_tokens_along() {
    let company = Company::new(SigningKey::ec("old"), EVERYONE);
    let next = SigningKey::ec("new");
    let (old, new) = (company.signed_with(&company.key), company.signed_with(&next));
    assert_eq!(hello(&old), 200);
    assert_eq!([(); 100].map(|()| hello(&new)), [401; 100]);
    assert!(company.issuer.requests().len() < 50);
    company.issuer.publish(&[&next]);
    eventually("the new key counts", || hello(&new) == 200);
    assert_eq!(hello(&old), 401);
}

#[test]
fn keys_are_kept_through_an_outage() {
    let company = Company::new(SigningKey::ec("k"), EVERYONE);
    company.home.configure(&format!("jwks_url = '{}/keys'", company.issuer.url));
    company.issuer.set_down(true);
    let alice = company.user("alice", json!({}));
    assert_snapshot!(outcome(alice.request("POST", &[], HELLO)), @"503 id null -32600 the issuer's keys cannot be fetched, and the gateway's log says why. Try again later");
    assert!(company.home.read("http.log").contains("it answered HTTP 502"));
    company.issuer.set_down(false);
    eventually("it recovers", || hello(&alice) == 200);

    company.issuer.set_down(true);
    let unknown = company.signed_with(&SigningKey::ec("new"));
    eventually("a fetch fails", || hello(&unknown) == 503);
    assert_eq!([&alice, &company.user("bob", json!({}))].map(hello), [200, 200]);
    assert!(company.issuer.requests().iter().all(|path| path == "/realm/keys"));
}

#[test]
fn a_claims_values_choose_the_profile() {
    let company = Company::new(SigningKey::ec("k"), "profiles = { staff = 'two', all = 'one' }");
    let member = |groups: Value| company.user("alice", json!({ "groups": groups }));
    assert_snapshot!(outcome(member(json!(["guests"])).request("POST", &[], HELLO)), @"403 id null -32600 this user has no profile. Give them one under [oidc.profiles]");
    let groups = [json!(null), json!("not staff"), json!("staff")];
    assert_eq!(groups.map(|groups| hello(&member(groups))), [403, 403, 200]);
    // A session is one user's with one profile, and so shows which that is.
    let session = open_session(&member(json!(["all", "staff"])));
    assert_eq!(["staff", "all"].map(|one| ping(&member(json!([one])), &session)), [200, 404]);

    company.home.configure("profile_claim = 'scope'\nuser_claim = 'email'");
    let statuses = [true, false].map(|is_verified| {
        let claims =
            json!({ "scope": "a staff", "email": "a@b.test", "email_verified": is_verified });
        hello(&company.user("alice", claims))
    });
    assert_eq!(statuses, [200, 401]);
    company.edit("'scope'\nuser_claim = 'email'", "'realm.roles'");
    assert_eq!(hello(&company.user("alice", json!({ "realm": { "roles": ["all"] } }))), 200);
}

#[test]
fn a_user_calls_only_what_their_profile_has() {
    let settings =
        "default_profile = 'guest'\nprofiles.staff = 'one'\n[profiles.guest]\ndeny = ['s__echo']";
    let company = Company::new(SigningKey::ec("k"), settings);
    let [staff, guest] = ["staff", "guests"].map(|group| {
        let mut client = company.user(group, json!({ "groups": [group] })).client(Era::Modern);
        client.call("s__echo", json!({ "n": 41 }))
    });
    assert!(staff.text().contains("41") && guest.error().contains("s__echo"));
    assert_eq!(company.home.events("s", "call echo").len(), 1);
}

#[test]
fn a_user_is_no_other_user_and_no_token_holder_of_the_same_name() {
    let company =
        Company::new(SigningKey::ec("k"), &format!("{EVERYONE}\nrequests_per_minute = 2"));
    let holder = company.gateway.with_token(&company.home.token(&["alice", "--profile", "one"]));
    let [user, renewed, bob] = [("alice", 600), ("alice", 900), ("bob", 600)]
        .map(|(name, exp)| company.user(name, json!({ "exp": exp })));
    let session = open_session(&user);
    let statuses = [&holder, &bob, &renewed, &renewed].map(|who| ping(who, &session));
    assert_eq!(statuses, [404, 404, 200, 429]);
}

#[test]
fn an_edit_ends_the_streams_of_those_whom_it_shuts_out() {
    let company = Company::new(SigningKey::ec("k"), "profiles = { temps = 'one', staff = 'one' }");
    let [temp, staff] = ["temps", "staff"].map(|it| company.user(it, json!({ "groups": [it] })));
    let (stream, session) = (subscribe(&temp), open_session(&staff));
    company.edit("temps = 'one', ", "");
    assert_eq!((hello(&temp), ping(&staff, &session)), (403, 200));
    assert_cut_off(stream);

    let stream = staff.request("GET", &[(SESSION, &session)], "");
    company.edit(r#"audience = "toolsift""#, "audience = 'another'");
    assert_eq!(hello(&staff), 401);
    assert_cut_off(stream);
}

#[test]
fn a_token_that_expires_ends_its_streams_but_not_its_call_or_session() {
    let company = Company::new(SigningKey::ec("k"), EVERYONE);
    let lasting = company.user("alice", json!({}));
    let session = open_session(&lasting);
    // Within the 30 s that clocks may differ by.
    let brief = company.user("alice", json!({ "exp": -20 }));
    let streams = [brief.request("GET", &[(SESSION, &session)], ""), subscribe(&brief)];
    let waiting = post_modern(&brief, call("s__wait", json!({ "file": company.home.path("go") })));
    streams.into_iter().for_each(assert_cut_off);
    eventually("it is refused", || hello(&brief) == 401);
    company.home.write("go", "");
    assert!(waiting.rest().contains(r#""result""#));
    assert_eq!(ping(&lasting, &session), 200);
}

#[test]
fn a_client_without_a_token_learns_where_to_get_one() {
    const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
    let company = Company::new(SigningKey::ec("k"), EVERYONE);
    let gateway = &company.gateway;
    let fetch = |path: &str| gateway.get(&format!("{WELL_KNOWN}{path}"), &[("Authorization", "")]);
    let told = |token| {
        let refused = gateway.with_token(token).request("POST", &[], HELLO);
        let told = format!("{}\n{}", refused.headers["www-authenticate"], fetch("").1);
        told.replace(&company.issuer.url, "[issuer]").replace(&gateway.address, "[gateway]")
    };
    assert_snapshot!(told(""), @r#"
    Bearer resource_metadata="http://[gateway]/.well-known/oauth-protected-resource/mcp"
    {"resource":"http://[gateway]/mcp","authorization_servers":["[issuer]"],"bearer_methods_supported":["header"]}
    "#);
    assert_eq!((fetch("/mcp"), fetch("/other").0), (fetch(""), 404));
    company.home.configure("resource = 'https://mcp.test/team/mcp'\nscopes = ['mcp', 'email']");
    assert_snapshot!(told("wrong"), @r#"
    Bearer resource_metadata="https://mcp.test/.well-known/oauth-protected-resource/team/mcp", scope="mcp email", error="invalid_token"
    {"resource":"https://mcp.test/team/mcp","authorization_servers":["[issuer]"],"bearer_methods_supported":["header"],"scopes_supported":["mcp","email"]}
    "#);
    assert_eq!(fetch("/team/mcp").0, 200);
    assert_eq!(home().listen(&[]).get(WELL_KNOWN, &[]).0, 404);
}
