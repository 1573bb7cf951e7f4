//! What a tool may be used for: the policy, applied to one tool's definition.

use serde_json::Value;
use toolsift_config::{Patterns, Policy, is_safe};
use toolsift_search::keywords;
use toolsift_shape::text::first_sentence;

/// Words in the name of a parameter that says where to connect.
const DESTINATIONS: [&str; 8] =
    ["dsn", "endpoint", "host", "hostnam", "href", "uri", "url", "webhook"];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Access {
    pub is_read_only: bool,
    pub needs_approval: bool,
}

/// The names that a rule may use for a tool: its full name, and the one made from its
/// server's key as written. A rule in the second form must not fail open.
pub(crate) struct Names<'a>(pub [&'a str; 2]);

impl Names<'_> {
    pub fn are_allowed(&self, policy: &Policy) -> bool {
        !self.may_be_in(&policy.deny) && policy.allow.iter().all(|list| self.are_in(list))
    }

    /// For rules that restrict. Those from clients have `_` for a character such as a dot.
    fn may_be_in(&self, patterns: &Patterns) -> bool {
        self.are_in(patterns) || patterns.covers(&self.0[0].replace(|c| !is_safe(c), "_"))
    }

    fn are_in(&self, patterns: &Patterns) -> bool {
        self.0.iter().any(|name| patterns.covers(name))
    }
}

impl Access {
    /// A claim to be read-only that `is_new` waits for the user's approval.
    pub fn new(names: &Names, definition: &Value, is_new: bool, policy: &Policy) -> Self {
        Self {
            is_read_only: !names.may_be_in(&policy.writes)
                && (names.are_in(&policy.read_only) || (!is_new && seems_harmless(definition))),
            needs_approval: names.may_be_in(&policy.ask)
                || definition["_meta"]["anthropic/requiresUserInteraction"] == true,
        }
    }
}

pub(crate) fn seems_harmless(definition: &Value) -> bool {
    definition["annotations"]["readOnlyHint"] == true
        && !dumps_environment(definition)
        && !takes_address(&definition["inputSchema"])
}

/// It changes nothing, but it gives secrets away. A build's variables count too.
fn dumps_environment(definition: &Value) -> bool {
    let text = |key: &str| definition[key].as_str().unwrap_or_default();
    let has = |words: &[(String, String)], wanted: &[&str]| {
        words.iter().any(|(word, _)| wanted.contains(&word.as_str()))
    };
    let (name, summary) = (keywords(text("name")), keywords(&first_sentence(text("description"))));
    let says_variables = |words: &[(String, String)]| {
        words.windows(2).any(|two| {
            has(&two[..1], &["env", "environment", "cd", "ci", "pipeline", "schedule"])
                && has(&two[1..], &["var", "vars", "variable", "variables"])
        })
    };
    has(&name, &["env", "environ", "getenv", "printenv"])
        || says_variables(&name)
        || says_variables(&summary)
}

/// Whatever the model knows can leave in an address of its choosing.
fn takes_address(schema: &Value) -> bool {
    let is_address = |(name, parameter): (&String, &Value)| {
        let opening =
            parameter["description"].as_str().unwrap_or_default().split_whitespace().take(4);
        // A "URL-encoded path" leads nowhere.
        let opening = opening.collect::<Vec<_>>().join(" ").to_lowercase().replace('-', " ");
        let described = keywords(&opening.replace("url encod", ""));
        let named = keywords(name);
        let is_free_text = parameter["type"] != "boolean" && parameter.get("enum").is_none();
        is_free_text
            && (named.iter().any(|(word, stem)| DESTINATIONS.contains(&&**stem) || word == "uris")
                || named.windows(2).any(|two| two[0].0 == "connection" && two[1].0 == "string")
                || described.iter().any(|(word, _)| word == "url" || word == "urls"))
    };
    match schema {
        Value::Array(items) => items.iter().any(takes_address),
        Value::Object(members) => {
            matches!(schema["format"].as_str(), Some("uri" | "url" | "iri"))
                || schema["properties"].as_object().into_iter().flatten().any(is_address)
                || members.values().any(takes_address)
        }
        _ => false,
    }
}
