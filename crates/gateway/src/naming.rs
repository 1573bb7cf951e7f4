//! `server__tool`. Names depend on the config alone, never on who connected first.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use toolsift_config::{is_safe, safe_name};
use toolsift_shape::text::one_line;

use crate::snapshot::ServerEntry;

const SEPARATOR: &str = "__";

/// The name of each server. Where several keys come out alike, one that needed no change
/// keeps its name, and the others get a suffix.
pub fn server_names(keys: &[&str]) -> Vec<String> {
    let names: Vec<String> = keys.iter().map(|key| safe_name(key)).collect();
    let mut uses = HashMap::<&str, usize>::new();
    names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let name = |(key, name): (&&str, &String)| {
        let is_clear = key == name || uses[name.as_str()] == 1;
        if is_clear { name.clone() } else { with_suffix(name, key) }
    };
    keys.iter().zip(&names).map(name).collect()
}

/// The position of each. In order, so that those with one opening stand together.
pub(crate) struct ServerNames(BTreeMap<String, usize>);

impl ServerNames {
    pub fn of(servers: &[Arc<ServerEntry>]) -> Self {
        Self(servers.iter().map(|server| server.name.clone()).zip(0..).collect())
    }

    pub fn position(&self, server: &str) -> Option<usize> {
        self.0.get(server).copied()
    }

    /// The longest that `full_name` is under.
    pub fn owner<'a>(&self, full_name: &'a str) -> Option<&'a str> {
        let mut openings = full_name.rmatch_indices('_').map(|(end, _)| &full_name[..end]);
        openings.find(|it| full_name[it.len()..].starts_with(SEPARATOR) && self.0.contains_key(*it))
    }

    /// Those under which a tool of `server` could seem to be.
    pub fn longer(&self, server: &str) -> Vec<&str> {
        // `a_` is among them, since its tool `b` and the tool `_b` of `a` are both `a___b`.
        let opening = format!("{server}_");
        let later = self.0.range(opening.clone()..).map(|(name, _)| name.as_str());
        later.take_while(|name| name.starts_with(&opening)).collect()
    }
}

/// Whether `full_name` could be a tool of `server`.
pub fn is_under(full_name: &str, server: &str) -> bool {
    full_name.strip_prefix(server).is_some_and(|rest| rest.starts_with(SEPARATOR))
}

/// The name of a tool. `longer` are the servers whose names start with this server's: a
/// name that could be one of theirs is left to them.
pub(crate) fn tool_name(server: &str, tool: &str, longer: &[&str]) -> String {
    let shown = one_line(tool);
    let name = format!("{server}{SEPARATOR}{shown}");
    if shown != tool || longer.iter().any(|other| is_under(&name, other)) {
        return with_suffix(&name, &format!("{server}/{tool}"));
    }
    name
}

/// The name under which a tool is listed directly. Clients take 64 safe characters.
pub(crate) fn direct_name(full_name: &str) -> String {
    const LONGEST: usize = 64;
    if full_name.len() <= LONGEST && full_name.chars().all(is_safe) {
        return full_name.to_owned();
    }
    let safe = safe_name(full_name);
    with_suffix(&safe[..safe.len().min(LONGEST - 7)], full_name)
}

fn with_suffix(name: &str, identity: &str) -> String {
    format!("{name}-{}", &blake3::hash(identity.as_bytes()).to_hex()[..6])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colliding_keys_get_the_same_names_in_any_order() {
        let names = server_names(&["my db", "my-db", "my.db", "café"]);
        assert_eq!((names[1].as_str(), names[3].as_str()), ("my-db", "caf-"));
        assert!(names[0].starts_with("my-db-") && names[0] != names[2]);
        let mut reversed = server_names(&["café", "my.db", "my-db", "my db"]);
        reversed.reverse();
        assert_eq!(names, reversed);
    }
}
