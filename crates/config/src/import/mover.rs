//! Moving the servers of one client's file, so that the client can reach no more than before.

use serde_json::json;

use super::{
    Fate, FileReport, Invocation, ServerReport,
    document::Document,
    ours::{Ours, free_name},
    plan::Input,
    record::Origin,
    secrets,
};
use crate::{
    Environment, Unavailable,
    client::{Effect, Entry, Scope},
    safe_name,
};

/// The client's name for a server, and our key.
type Member = (String, String);

pub(super) struct Mover<'a> {
    pub ours: &'a mut Ours,
    pub origins: &'a mut Vec<Origin>,
    /// The servers that our config ran before this import.
    pub at_first: &'a [String],
    pub input: &'a mut Input,
    pub invocation: &'a Invocation,
    pub environment: &'a Environment,
}

/// What the projects in Claude Code's file get from its main table.
#[derive(Default)]
struct Inherited {
    /// A project's entry takes the place of the one with its name.
    entry_name: Option<String>,
    profile: String,
    /// In the main profile since an earlier import, and since this one.
    old: Vec<Member>,
    new: Vec<Member>,
}

impl Mover<'_> {
    /// The main table comes first in `scopes`.
    pub fn run(&mut self, scopes: &[Scope]) -> Vec<FileReport> {
        let mut inherited = Inherited::default();
        let mut reports = Vec::new();
        for (index, scope) in scopes.iter().enumerate() {
            let report = self.scope(scope, scopes, index == 0, &mut inherited);
            if index == 0 || report.profile.is_some() || !report.servers.is_empty() {
                reports.push(report);
            }
        }
        reports
    }

    fn scope(
        &mut self,
        scope: &Scope,
        all: &[Scope],
        is_main: bool,
        inherited: &mut Inherited,
    ) -> FileReport {
        let (client, path) = (self.input.client, self.input.edited.path.clone());
        let mut report = FileReport::new(client, &path, scope.project.clone());
        let gateway = self.gateway(scope).map(|(entry, served)| (entry.draft.key.clone(), served));
        let served = gateway.as_ref().and_then(|(_, profile)| profile.as_deref());
        let profile = self.profile_name(scope, served);
        let is_new = self.ours.document.get(&["profiles", &profile]).is_none();
        let (mut moved, mut members): (Vec<&Entry>, Vec<Member>) = Default::default();
        let mut keys: Vec<String> = Vec::new();
        for entry in &scope.entries {
            let name = entry.draft.key.clone();
            if matches!(&gateway, Some((ours, Some(_))) if *ours == name) {
                continue;
            }
            let fate = match self.reason_to_stay(entry, scope, if is_main { all } else { &[] }) {
                Some(reason) => Fate::Stay { reason },
                None => {
                    let (key, merged) = self.place(entry, &profile, &keys);
                    let enabled = entry.draft.left_out.is_none();
                    // A server that is off here may be on for another client.
                    if enabled || !merged {
                        members.push((name.clone(), key.clone()));
                    }
                    moved.push(entry);
                    keys.push(key.clone());
                    let secrets = secrets::extract(&entry.draft, &key).1.len();
                    let rules = scope.limits.patterns(&name, &key).len();
                    Fate::Move { key, merged, enabled, secrets, rules }
                }
            };
            report.servers.push(ServerReport { name, fate });
        }

        let mut seeds = Vec::new();
        if is_main {
            if let Some((name, profile)) = &gateway {
                inherited.entry_name = Some(name.clone());
                inherited.old = self.members(profile.as_deref());
            }
            inherited.new = members.clone();
            inherited.profile = profile.clone();
        } else {
            let is_visible = |(name, _): &&Member| {
                scope.limits.servers.allows(name)
                    && scope.entries.iter().all(|own| own.draft.key != *name)
            };
            let is_narrowed = |member: &Member| {
                let patterns = |scope: &Scope| scope.limits.patterns(&member.0, "");
                !is_visible(&member) || Some(patterns(scope)) != all.first().map(patterns)
            };
            let is_needed = match gateway {
                Some(_) => !inherited.new.is_empty(),
                None => inherited.old.iter().chain(&inherited.new).any(is_narrowed),
            };
            if moved.is_empty() && !is_needed {
                return report;
            }
            // The main profile's rules may have been written by hand.
            if let Some(config) = self.copy(&inherited.profile, served.unwrap_or(&profile)) {
                config.set(&["profiles", served.unwrap_or(&profile), "servers"], &json!([]));
            }
            let old = inherited.old.iter().filter(|_| is_new);
            seeds.extend(old.chain(&inherited.new).filter(is_visible).cloned());
        }
        if is_main && moved.is_empty() {
            return report;
        }
        served.and_then(|served| self.copy(served, &profile));
        if matches!(gateway, Some((_, None))) {
            seeds.extend(self.members(None));
        }
        members.extend(seeds);
        self.fill_profile(&profile, &members, scope);
        let origin =
            Origin { profile: profile.clone(), path, table: scope.table.clone(), servers: members };
        self.origins.push(origin);

        let name = gateway.map(|(name, _)| name).or(inherited.entry_name.clone());
        let name = name.unwrap_or_else(|| self.entry_name(scope, all, is_main));
        inherited.entry_name.get_or_insert(name.clone());
        self.leave_entry(&name, &profile, &moved, scope);
        FileReport { profile: Some(profile), ..report }
    }

    /// Gives each entry of ours that has no profile one with the servers that it had.
    pub fn confine(&mut self, scope: &Scope) -> Option<String> {
        let mut last = None;
        for entry in &scope.entries {
            let name = &entry.draft.key;
            let path = [&scope.table[..], std::slice::from_ref(name)].concat();
            if self.serves(entry) == Some(None) && !self.input.edited.entries.contains(&path) {
                let (table, servers) = (json!({ "servers": self.at_first }), self.members(None));
                let mut profile = self.profile_name(scope, None);
                if self.ours.document.get(&["profiles", &profile]).is_some_and(|t| *t != table) {
                    profile = self.new_profile_name(scope);
                }
                self.ours.document.set(&["profiles", &profile], &table);
                self.leave_entry(name, &profile, &[], scope);
                let (path, table) = (self.input.edited.path.clone(), scope.table.clone());
                self.origins.push(Origin { profile: profile.clone(), path, table, servers });
                last = Some(profile);
            }
        }
        last
    }

    /// The table's entry for our config, an enabled one if there is any, and its profile.
    fn gateway<'s>(&self, scope: &'s Scope) -> Option<(&'s Entry, Option<String>)> {
        let ours = scope.entries.iter().filter_map(|entry| Some((entry, self.serves(entry)?)));
        ours.min_by_key(|(entry, _)| entry.draft.left_out.is_some())
    }

    fn serves(&self, entry: &Entry) -> Option<Option<String>> {
        self.invocation.serves(&entry.draft, self.environment)
    }

    /// `others` are the scopes that see the entry too.
    fn reason_to_stay(&self, entry: &Entry, scope: &Scope, others: &[Scope]) -> Option<String> {
        let name = &entry.draft.key;
        let is_foreign = scope.table.first().is_some_and(|key| key == "projects")
            && self.input.here.as_ref() != Some(&scope.table);
        let is_shut = self.gateway(scope).is_some_and(|(entry, _)| entry.draft.left_out.is_some());
        let mut inexact = others.iter().chain([scope]).filter_map(|s| s.limits.inexact_rule(name));
        Some(match &entry.draft.left_out {
            _ if self.invocation.is_run_by(&entry.draft) => "it is toolsift itself".to_owned(),
            _ if is_foreign => "it belongs to another project; run import there".to_owned(),
            Some(Unavailable::Mistake(mistake)) => mistake.cause.clone(),
            _ if scope.unapproved.contains(name) => {
                "approve it in Claude Code first, or use `toolsift add`".to_owned()
            }
            _ if is_shut => "the entry that runs toolsift is disabled".to_owned(),
            _ => format!("it is under {}, which toolsift cannot keep", inexact.next()?),
        })
    }

    /// Our key for the entry, and whether we had it already. Two entries of one table are
    /// never merged: they may be two accounts at one address.
    fn place(&mut self, entry: &Entry, profile: &str, claimed: &[String]) -> (String, bool) {
        let draft = &entry.draft;
        let mut twins = self.ours.twins(draft);
        twins.retain(|twin| !claimed.contains(&twin.key));
        twins.retain(|twin| twin.left_out.is_none() || draft.left_out.is_some());
        if let Some(twin) = twins.iter().min_by_key(|twin| twin.key != draft.key) {
            return (twin.key.clone(), true);
        }
        let wanted = match self.ours.is_taken(&draft.key) {
            true => format!("{}-{profile}", draft.key),
            false => draft.key.clone(),
        };
        self.ours.close_profiles(self.at_first);
        (self.ours.add(draft, &wanted), false)
    }

    /// The profile that the table's entry has `served`, unless it is another table's too.
    /// Otherwise the one that an earlier import gave this table, or else a new one.
    fn profile_name(&self, scope: &Scope, served: Option<&str>) -> String {
        let path = &self.input.edited.path;
        let is_same = |origin: &&Origin| origin.path == *path && origin.table == scope.table;
        let is_own =
            |name: &&str| self.origins.iter().filter(|o| o.profile == *name).all(|o| is_same(&o));
        if let Some(name) = served.filter(is_own) {
            return name.to_owned();
        }
        let earlier = self.origins.iter().rfind(is_same).map(|origin| origin.profile.clone());
        earlier.unwrap_or_else(|| self.new_profile_name(scope))
    }

    fn new_profile_name(&self, scope: &Scope) -> String {
        let client = self.input.client.name;
        let wanted = match scope.project.as_ref().and_then(|folder| folder.file_name()) {
            Some(folder) => format!("{client}-{}", safe_name(&folder.to_string_lossy())),
            None => client.to_owned(),
        };
        free_name(&wanted, |name| {
            self.ours.document.get(&["profiles", name]).is_none()
                && self.origins.iter().all(|origin| origin.profile != name)
        })
    }

    /// Starts the profile `to` as a copy, if it is new, and then gives the config.
    fn copy(&mut self, from: &str, to: &str) -> Option<&mut Document> {
        let document = &mut self.ours.document;
        let is_new = document.get(&["profiles", to]).is_none();
        let copy = document.get(&["profiles", from]).filter(|_| is_new)?.clone();
        document.set(&["profiles", to], &copy);
        Some(document)
    }

    /// What an entry with this profile, or with none, has served so far.
    fn members(&self, profile: Option<&str>) -> Vec<Member> {
        let listed =
            profile.and_then(|name| self.ours.document.list(&["profiles", name, "servers"]));
        let origins = self.origins.iter().filter(|origin| Some(&*origin.profile) == profile);
        let known: Vec<&Member> = origins.flat_map(|origin| &origin.servers).collect();
        let member = |key: String| match known.iter().find(|(_, known)| *known == key) {
            Some((name, _)) => (name.clone(), key),
            None => (key.clone(), key),
        };
        listed.unwrap_or_else(|| self.at_first.to_vec()).into_iter().map(member).collect()
    }

    fn fill_profile(&mut self, profile: &str, members: &[Member], scope: &Scope) {
        let document = &mut self.ours.document;
        if document.get(&["profiles", profile]).is_none() {
            document.set(&["profiles", profile], &json!({ "servers": [] }));
        }
        for (name, key) in members {
            // A profile without a list has every server already.
            if document.get(&["profiles", profile, "servers"]).is_some() {
                document.push(&["profiles", profile, "servers"], key);
            }
            for (effect, pattern) in scope.limits.patterns(name, &safe_name(key)) {
                let list = if effect == Effect::Deny { "deny" } else { "ask" };
                document.push(&["profiles", profile, list], &pattern);
            }
        }
    }

    /// A project's file gets another name than the user's, or it would hide that entry.
    fn entry_name(&self, scope: &Scope, all: &[Scope], is_main: bool) -> String {
        let wanted =
            if is_main && scope.project.is_some() { "toolsift-project" } else { "toolsift" };
        let entries = || all.iter().flat_map(|scope| &scope.entries);
        free_name(wanted, |name| {
            let mut namesakes = entries().filter(|entry| entry.draft.key == name);
            namesakes.all(|entry| self.serves(entry).is_some())
        })
    }

    fn leave_entry(&mut self, name: &str, profile: &str, moved: &[&Entry], scope: &Scope) {
        let Input { client, document, edited, .. } = self.input;
        let path = |name: &str| [scope.table.clone(), vec![name.to_owned()]].concat();
        let enabled: Vec<&Entry> =
            moved.iter().copied().filter(|e| e.draft.left_out.is_none()).collect();
        let earlier = document.get(&path(name));
        let entry = self.invocation.entry(client, profile, &enabled, earlier, self.environment);
        document.set(&path(name), &entry);
        edited.entries.push(path(name));
        if scope.limits.servers.include.is_some() && !moved.is_empty() {
            document.push(&["mcp", "allowed"], name);
        }
        for entry in moved {
            document.remove(&path(&entry.draft.key));
            edited.removed.push(path(&entry.draft.key));
        }
    }
}
