//! A client's rule about tools, and what it means for one server.

use std::collections::BTreeSet;

use crate::is_safe;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Deny,
    Ask,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rule {
    /// How the client names a server's tools, up to the tool: `mcp__{}__`.
    pub naming: &'static str,
    /// Over such names, with `*` for any text.
    pub pattern: String,
    pub effect: Option<Effect>,
    /// What the rule is, if we can only come close to it.
    pub inexact: Option<&'static str>,
}

impl Rule {
    pub fn new(naming: &'static str, pattern: impl Into<String>, effect: Option<Effect>) -> Self {
        Self { naming, pattern: pattern.into(), effect, inexact: None }
    }

    pub fn inexact(self, what: &'static str) -> Self {
        Self { inexact: Some(what), ..self }
    }

    /// Patterns for the tools of `server` that the rule covers.
    pub fn tools(&self, server: &str) -> BTreeSet<String> {
        let spellings = [server.to_owned(), server.replace(|c| !is_safe(c), "_")];
        let openings = spellings.map(|server| self.naming.replace("{}", &server));
        if openings.iter().any(|opening| opening.strip_suffix("__") == Some(&self.pattern)) {
            return ["*".to_owned()].into();
        }
        let rests = BTreeSet::from_iter(openings.iter().flat_map(|o| rests(&self.pattern, o)));
        // What a leading `*` leaves includes what skipping it leaves.
        let is_needed = |rest: &&&str| !rest.is_empty() && !rests.contains(&*format!("*{rest}"));
        rests.iter().filter(is_needed).map(|rest| (*rest).to_owned()).collect()
    }
}

/// What may be left of `pattern` once it has matched `opening`.
fn rests<'a>(pattern: &'a str, opening: &str) -> BTreeSet<&'a str> {
    opening.chars().fold([pattern].into(), |rests, c| {
        let step = |rest: &'a str| {
            let stays = rest.starts_with('*').then_some(rest);
            stays.into_iter().chain(rest.trim_start_matches('*').strip_prefix(c))
        };
        rests.into_iter().flat_map(step).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_cut_down_to_one_servers_tools() {
        for (pattern, expected) in [
            ("mcp__my_db", "*"),
            ("mcp__my_db__drop", "drop"),
            ("mcp__*", "*"),
            ("mcp__my*__drop_*", "*__drop_* _drop_* drop_*"),
            ("mcp__my", ""),
            ("mcp__my_db2__drop", ""),
            ("Bash", ""),
        ] {
            let tools = Rule::new("mcp__{}__", pattern, None).tools("my db");
            assert_eq!(Vec::from_iter(tools).join(" "), expected, "{pattern}");
        }
    }
}
