//! Who may call what: `[policy]`, and the `[profiles]` that narrow it.

use crate::{Config, ConfigError, Mistake, Unavailable, error::nearest, tree::Node};

const RULES: [&str; 3] = ["allow", "deny", "ask"];

/// Full tool names, in which `*` stands for any text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn covers(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, name))
    }

    pub(crate) fn push(&mut self, pattern: String) {
        self.0.push(pattern);
    }

    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = name.strip_prefix(parts.next().unwrap_or_default());
    let Some(last) = parts.next_back() else { return rest == Some("") };
    let rest =
        rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Policy {
    /// A tool must be in each of these: the policy's list, and its profile's.
    pub allow: Vec<Patterns>,
    pub deny: Patterns,
    pub ask: Patterns,
    /// Whatever the tools claim. Where both cover a tool, it writes.
    pub read_only: Patterns,
    pub writes: Patterns,
}

impl Policy {
    pub(crate) fn read(node: Node) -> Result<Self, Mistake> {
        Self::rules(node.only(&[&RULES[..], &["read_only", "writes"]].concat())?)
    }

    fn rules(node: Node) -> Result<Self, Mistake> {
        let patterns = |key| Ok(node.read(&[key], Node::texts)?.map(Patterns));
        Ok(Self {
            allow: patterns("allow")?.into_iter().collect(),
            deny: patterns("deny")?.unwrap_or_default(),
            ask: patterns("ask")?.unwrap_or_default(),
            read_only: patterns("read_only")?.unwrap_or_default(),
            writes: patterns("writes")?.unwrap_or_default(),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    pub name: String,
    /// Keys. Without the list, it has every server.
    pub servers: Option<Vec<String>>,
    policy: Policy,
}

impl Profile {
    pub fn has(&self, key: &str) -> bool {
        self.servers.as_ref().is_none_or(|keys| keys.iter().any(|own| own == key))
    }

    pub fn narrow(&self, policy: &mut Policy) {
        policy.allow.extend(self.policy.allow.clone());
        policy.deny.0.extend(self.policy.deny.0.clone());
        policy.ask.0.extend(self.policy.ask.0.clone());
    }

    /// `keys` are those of the config's servers.
    pub(crate) fn read(node: Node, keys: &[&str]) -> Result<Self, Mistake> {
        node.only(&[&RULES[..], &["servers"]].concat())?;
        let servers = node.read(&["servers"], |list| {
            let servers = list.texts()?;
            match servers.iter().find(|key| *key != "scripts" && !keys.contains(&key.as_str())) {
                None => Ok(servers),
                Some(unknown) => Err(list.mistake(
                    format!("there is no server `{unknown}`"),
                    nearest(unknown, keys).map_or("take it out of the list".to_owned(), |key| {
                        format!("did you mean `{key}`?")
                    }),
                )),
            }
        })?;
        Ok(Self { name: node.key.to_owned(), servers, policy: Policy::rules(node)? })
    }
}

impl Config {
    /// Narrows the config to a profile. A profile can only take away.
    pub fn with_profile(mut self, name: &str) -> Result<Self, ConfigError> {
        let Some(profile) = self.profiles.iter().find(|profile| profile.name == name).cloned()
        else {
            let known = self.profiles.into_iter().map(|profile| profile.name).collect();
            return Err(ConfigError::NoProfile { name: name.to_owned(), known });
        };
        for server in &mut self.servers {
            if !profile.has(&server.key) {
                server.launch = Err(Unavailable::OtherProfile);
            }
        }
        if !profile.has("scripts") {
            (self.scripts.saved, self.scripts.problems) = Default::default();
        }
        profile.narrow(&mut self.policy);
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_text_and_nothing_else_is_special() {
        for (pattern, expected) in [
            ("*", true),
            ("db__drop_table", true),
            ("db__*", true),
            ("*__drop_*", true),
            ("d*_*table*", true),
            ("db", false),
            ("db__drop_table*e", false),
            ("db__?rop_table", false),
            ("", false),
        ] {
            assert_eq!(matches(pattern, "db__drop_table"), expected, "{pattern}");
        }
    }
}
