//! The `[oidc]` section: whose access tokens are accepted, and what their users get.

use url::{Host, Url};

use crate::{
    Identity, Limits, Mistake, Profile,
    identity::{LIMITS, known_profile},
    tree::Node,
};

const KEYS: &[&str] = &[
    "issuer",
    "audience",
    "jwks_url",
    "user_claim",
    "profile_claim",
    "profiles",
    "default_profile",
    "resource",
    "scopes",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Oidc {
    pub rules: TokenRules,
    /// A value of the profile claim, and its profile. In the order of the file.
    profiles: Vec<(String, String)>,
    default_profile: Option<String>,
    /// The gateway's address as clients know it.
    pub resource: Option<String>,
    /// What clients are told to ask the issuer for.
    pub scopes: Vec<String>,
    /// For each user.
    pub limits: Limits,
}

/// How a token is checked and read. What was verified under other rules counts for nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenRules {
    /// As written, since a token's must be the same text.
    pub issuer: String,
    pub audiences: Vec<String>,
    pub jwks_url: Option<String>,
    pub user_claim: String,
    pub profile_claim: String,
}

impl Oidc {
    /// Who `user` is, with these values of the profile claim. Nobody, if they give no profile.
    pub fn identity(&self, user: &str, values: &[String]) -> Option<Identity> {
        let mapped = self.profiles.iter().find(|(value, _)| values.contains(value));
        let profile = mapped.map(|(_, profile)| profile).or(self.default_profile.as_ref())?;
        Some(Identity { name: format!("oidc:{user}"), profile: Some(profile.clone()) })
    }

    pub(crate) fn read(node: Node, known: &[Profile]) -> Result<Self, Mistake> {
        node.only(&[KEYS, LIMITS].concat())?;
        let lacks = |key, help: &str| node.mistake(format!("[oidc] needs `{key}`"), help);
        let text = |key, default: &str| {
            Ok::<_, Mistake>(node.read(&[key], Node::text)?.unwrap_or(default.to_owned()))
        };
        let issuer = node.read(&["issuer"], secure_url)?;
        let audiences = node.read(&["audience"], Node::texts)?;
        let rules = TokenRules {
            issuer: issuer.ok_or_else(|| lacks("issuer", "give the `iss` of its tokens"))?,
            audiences: audiences
                .filter(|all| !all.is_empty() && all.iter().all(|one| !one.is_empty()))
                .ok_or_else(|| lacks("audience", "give the `aud` of tokens for this gateway"))?,
            jwks_url: node.read(&["jwks_url"], secure_url)?,
            user_claim: text("user_claim", "sub")?,
            profile_claim: text("profile_claim", "groups")?,
        };
        let profiles = node.read(&["profiles"], Node::members)?.unwrap_or_default().into_iter();
        let profiles = profiles.map(|one| Ok((one.key.to_owned(), known_profile(one, known)?)));
        Ok(Self {
            rules,
            profiles: profiles.collect::<Result<_, Mistake>>()?,
            default_profile: node.read(&["default_profile"], |name| known_profile(name, known))?,
            resource: node.read(&["resource"], secure_url)?,
            scopes: node.read(&["scopes"], scopes)?.unwrap_or_default(),
            limits: Limits::default().read(node)?,
        })
    }
}

/// Whoever could change the keys on their way could sign in as anyone.
fn secure_url(node: Node) -> Result<String, Mistake> {
    let text = node.text()?;
    let is_secure = |url: Url| {
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        url.authority().find('@').is_none()
            && (url.scheme() == "https" || (url.scheme() == "http" && is_loopback))
    };
    Url::parse(&text).is_ok_and(is_secure).then_some(text).ok_or_else(|| {
        let help = "write it in full, without credentials. Only loopback may have http";
        node.mistake(format!("`{}` is not an https address", node.key), help)
    })
}

/// They are quoted in a header.
fn scopes(node: Node) -> Result<Vec<String>, Mistake> {
    let scopes = node.texts()?;
    let is_fit = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
    match scopes.iter().all(|scope| !scope.is_empty() && scope.chars().all(is_fit)) {
        true => Ok(scopes),
        false => Err(node.mistake("this is not a scope", r#"list each alone: ["read", "write"]"#)),
    }
}
