use std::{sync::Arc, time::SystemTime};

use serde::Serialize;
use toolsift_shape::text::one_line;

use crate::{
    Change, Gateway,
    naming::is_under,
    snapshot::{Health, ServerEntry},
};

#[derive(Debug, Clone)]
pub struct ServerStatus {
    pub name: String,
    pub state: State,
    /// Why it failed or is not started.
    pub reason: Option<String>,
    pub tools: usize,
    pub protocol: Option<String>,
    pub listed_at: Option<SystemTime>,
    /// What is wrong with single tools.
    pub problems: Vec<String>,
    /// What is wrong with the record of its approval, which is no fault of the server.
    pub approval_problem: Option<String>,
    /// Since its definitions were approved.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ready,
    /// It has never been listed.
    Unlisted,
    /// Its last start or listing failed.
    Failed,
    /// Its entry cannot be used, as when a variable is unset.
    Unusable,
    Disabled,
}

impl Gateway {
    pub fn has_tool(&self, name: &str) -> bool {
        self.published.current().catalog().find(name).is_some()
    }

    /// Broken scripts, a store that is down, and settings that name a tool which seems not to exist.
    pub fn config_problems(&self) -> Vec<String> {
        let snapshot = self.published.current();
        let settings = &snapshot.settings;
        let named = settings.pins.iter().map(|name| ("pin", name));
        let named = named.chain(settings.tools.keys().map(|name| ("[tools]", name)));
        let is_unknown = |name: &str| {
            let may_be_its = |server: &Arc<ServerEntry>| {
                server.listing.is_none() && is_under(name, &server.name)
            };
            let is_withheld = snapshot.catalog().withheld.iter().any(|tool| *tool.name == *name);
            !self.has_tool(name) && !is_withheld && !snapshot.servers.iter().any(may_be_its)
        };
        let problems = named.filter(|(_, name)| is_unknown(name)).map(|(setting, name)| {
            let near = snapshot.catalog().near(name, 1).next();
            let near = near.map(|tool| format!(". Did you mean {}?", tool.name));
            format!("{setting} names {name}, which is no tool{}", near.unwrap_or_default())
        });
        let problems = problems.chain(self.store.check().err().map(|outage| outage.to_string()));
        // A misspelt rule protects nothing.
        let rules = [("policy.deny", &settings.policy.deny), ("policy.ask", &settings.policy.ask)];
        let rules = rules
            .into_iter()
            .flat_map(|(list, patterns)| patterns.iter().map(move |pattern| (list, pattern)));
        let idle = rules.filter(|(_, pattern)| {
            let server = pattern.split('*').next().unwrap_or_default();
            let may_be_its = |name: &str| {
                is_under(pattern, name)
                    || (server != *pattern && format!("{name}__").starts_with(server))
            };
            !snapshot.servers.iter().any(|entry| may_be_its(&entry.name) || may_be_its(&entry.key))
        });
        problems
            .chain(settings.scripts.problems.iter().map(|problem| one_line(problem)))
            .chain(
                idle.map(|(list, pattern)| format!("{list} has {pattern}, which names no server")),
            )
            .collect()
    }

    pub fn status(&self) -> Vec<ServerStatus> {
        let snapshot = self.published.current();
        let statuses = snapshot.servers.iter().enumerate().map(|(position, server)| {
            let listing = server.listing.as_deref();
            let (state, reason) = match &server.health {
                Health::Off(reason) if reason.is_intended() => (State::Disabled, server.trouble()),
                Health::Off(_) => (State::Unusable, server.trouble()),
                Health::Down(failure) | Health::Unasked(Some(failure)) => {
                    (State::Failed, Some(one_line(&failure.reason)))
                }
                _ if listing.is_some() => (State::Ready, None),
                _ => (State::Unlisted, None),
            };
            ServerStatus {
                name: server.name.clone(),
                state,
                reason,
                tools: snapshot.catalog().of_server(position).len(),
                protocol: listing.map(|listing| one_line(&listing.protocol)),
                listed_at: listing.map(|listing| listing.listed_at),
                problems: listing.map(|listing| listing.problems.clone()).unwrap_or_default(),
                approval_problem: server.approval_problem(),
                changes: snapshot.changes(server),
            }
        });
        statuses.collect()
    }
}
