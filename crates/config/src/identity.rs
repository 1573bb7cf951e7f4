//! Who a request over HTTP is from: `[identities]`, and the limits on each.

use std::{collections::HashMap, fmt};

use sha2::{Digest, Sha256};

use crate::{Editor, Mistake, Oidc, Profile, edit::table, error::nearest, is_safe, tree::Node};

const HASHES: &str = "token_sha256";
const LONGEST_NAME: usize = 64;
pub(crate) const LIMITS: &[&str] = &["requests_per_minute", "concurrency", "max_sessions"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Whatever is stored for it is stored under this. Empty for the gateway's own token, whose
    /// holder is the user who runs it.
    pub name: String,
    /// Without one, it has all that the gateway has.
    pub profile: Option<String>,
}

impl Identity {
    /// What a name under `[identities]` must be, in words.
    pub const NAME_RULE: &str = "use up to 64 letters, digits and the characters _ - . @";

    /// It has no colon, which the name of each OIDC user has.
    pub fn is_name(name: &str) -> bool {
        (1..=LONGEST_NAME).contains(&name.len())
            && name.chars().all(|c| is_safe(c) || matches!(c, '.' | '@'))
    }
}

/// What one identity may ask of one gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub requests_per_minute: usize,
    pub concurrency: usize,
    /// Of legacy sessions, and again of modern subscriptions.
    pub max_sessions: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { requests_per_minute: 6000, concurrency: 256, max_sessions: 256 }
    }
}

impl Limits {
    pub(crate) const NONE: Self =
        Self { requests_per_minute: usize::MAX, concurrency: usize::MAX, max_sessions: usize::MAX };

    /// With those that `table` sets.
    pub(crate) fn read(self, table: Node) -> Result<Self, Mistake> {
        let count = |key| table.read(&[key], |most| most.count(1..=1_000_000));
        Ok(Self {
            requests_per_minute: count("requests_per_minute")?.unwrap_or(self.requests_per_minute),
            concurrency: count("concurrency")?.unwrap_or(self.concurrency),
            max_sessions: count("max_sessions")?.unwrap_or(self.max_sessions),
        })
    }
}

/// A token's SHA-256. A token is long and random, so a slow hash would add nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    fn parse(hex: &str) -> Option<Self> {
        let digits = hex.chars().map(|c| c.to_digit(16)).collect::<Option<Vec<_>>>()?;
        let (pairs, []) = digits.as_chunks() else { return None };
        let bytes: Vec<_> = pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect();
        bytes.try_into().ok().map(Self)
    }
}

impl fmt::Display for TokenHash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Everyone who may use `serve --http`, beside the holder of its own token.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identities {
    named: HashMap<String, Named>,
    /// The name that each token belongs to.
    holders: HashMap<TokenHash, String>,
    pub oidc: Option<Oidc>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Named {
    pub identity: Identity,
    pub limits: Limits,
    pub tokens: usize,
}

impl Identities {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.oidc.is_none()
    }

    pub fn named(&self, name: &str) -> Option<&Named> {
        self.named.get(name)
    }

    pub fn holder(&self, token: &TokenHash) -> Option<&Named> {
        self.named(self.holders.get(token)?)
    }

    pub(crate) fn read(root: Node, profiles: &[Profile]) -> Result<Self, Mistake> {
        let oidc = root.read(&["oidc"], |oidc| Oidc::read(oidc, profiles))?;
        let mut all = Self { oidc, ..Self::default() };
        for node in root.read(&["identities"], Node::members)?.unwrap_or_default() {
            all.add(node, profiles)?;
        }
        Ok(all)
    }

    fn add(&mut self, node: Node, profiles: &[Profile]) -> Result<(), Mistake> {
        let name = node.only(&[&[HASHES, "profile"], LIMITS].concat())?.key;
        if !Identity::is_name(name) {
            return Err(node.mistake("this cannot be the name of an identity", Identity::NAME_RULE));
        }
        let hashes = node.read(&[HASHES], Node::texts)?.unwrap_or_default();
        let (list, help) = (
            node.get(HASHES).unwrap_or(node),
            format!("take it out, and run `toolsift token {name}`"),
        );
        for hash in &hashes {
            let hash = TokenHash::parse(hash)
                .ok_or_else(|| list.mistake("this is not a SHA-256 in 64 hex digits", &help))?;
            if let Some(other) = self.holders.insert(hash, name.to_owned()) {
                return Err(list.mistake(format!("`{other}` has this token already"), help));
            }
        }
        let profile = node.read(&["profile"], |name| known_profile(name, profiles))?;
        let identity = Identity { name: name.to_owned(), profile };
        let named = Named { identity, limits: Limits::default().read(node)?, tokens: hashes.len() };
        self.named.insert(name.to_owned(), named);
        Ok(())
    }
}

pub(crate) fn known_profile(node: Node, profiles: &[Profile]) -> Result<String, Mistake> {
    let (name, known) = (node.text()?, Vec::from_iter(profiles.iter().map(|it| &*it.name)));
    if known.contains(&&*name) {
        return Ok(name);
    }
    let help = match nearest(&name, &known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("add a [profiles.{name}] table"),
    };
    Err(node.mistake(format!("there is no profile `{name}`"), help))
}

impl Editor {
    /// Gives an identity, which may be new, one more token. Without `profile` it keeps its own.
    pub fn add_token(&mut self, name: &str, token: TokenHash, profile: Option<&str>) {
        let path = ["identities", name];
        // First, so that no part of the file has the token without its bounds.
        if let Some((identity, profile)) = table(&mut self.document, &path).zip(profile) {
            *identity.entry("profile").or_insert(profile.into()) = toml_edit::value(profile);
        }
        self.add_to_list(&path, HASHES, &token.to_string());
    }

    /// The identity stays, since a gateway with none would accept a generated token.
    pub fn revoke_tokens(&mut self, name: &str) {
        let identity = table(&mut self.document, &["identities", name]);
        if let Some(hashes) = identity.and_then(|identity| identity.get_mut(HASHES)) {
            *hashes = toml_edit::value(toml_edit::Array::new());
        }
    }
}
