//! Our config and its secrets, being edited.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    ImportError,
    change::Change,
    document::Document,
    secrets::{self, SecretsFile},
};
use crate::{
    Client, EditError, Environment, OAuth, Timeouts, Transport, native, safe_name, server::Draft,
    source::Source,
};

pub(super) struct Ours {
    pub file: Change,
    pub document: Document,
    pub secrets: SecretsFile,
    /// As the file has them, and then those added.
    pub servers: Vec<Draft>,
    /// The profiles that [`Self::close_profiles`] gave a list.
    pub closed: Vec<String>,
    /// As the document gives it back unchanged.
    unchanged: String,
}

impl Ours {
    /// A config that is missing is an empty one.
    pub fn open(path: &Path, environment: &Environment) -> Result<Self, ImportError> {
        let file = Change::open(&environment.cwd.join(path))?;
        let source = file.source()?;
        if Client::of(&source, environment).is_some() {
            return Err(EditError::NotOurs(source.path).into());
        }
        let (_, servers) = native::read(&source, environment)?;
        let (document, secrets) = (Document::parse(&source)?, SecretsFile::beside(&file.path)?);
        Ok(Self {
            unchanged: document.text(),
            file,
            document,
            secrets,
            servers,
            closed: Vec::new(),
        })
    }

    /// The servers that are `draft` under another key, or the same one.
    pub fn twins(&self, draft: &Draft) -> Vec<&Draft> {
        let is_twin = |known: &&Draft| {
            let (hidden, variables) = secrets::extract(draft, &known.key);
            (draft.timeouts == known.timeouts || draft.timeouts == Timeouts::default())
                && (identity(known) == identity(draft)
                    || identity(known) == identity(&hidden) && self.secrets.holds(&variables))
        };
        self.servers.iter().filter(is_twin).collect()
    }

    /// A key whose tools would be named like another's renames both, which escapes rules.
    pub fn is_taken(&self, key: &str) -> bool {
        self.servers.iter().any(|known| safe_name(&known.key) == safe_name(key))
    }

    /// A profile without a list would gain every server that is added, so it gets `keys`.
    pub fn close_profiles(&mut self, keys: &[String]) {
        for profile in self.document.keys(&["profiles"]) {
            if self.document.get(&["profiles", &profile, "servers"]).is_none() {
                self.document.set(&["profiles", &profile, "servers"], &json!(keys));
                self.closed.push(profile);
            }
        }
    }

    /// Adds `draft` under the first free key of `wanted`, `wanted-2` and so on.
    pub fn add(&mut self, draft: &Draft, wanted: &str) -> String {
        let key = free_name(wanted, |key| {
            !self.is_taken(key) && self.secrets.has_room_for(&secrets::extract(draft, key).1)
        });
        self.add_as(draft, &key, &key);
        key
    }

    /// Adds `draft` as `key`, with its secrets named after `label`. Returns how many it has.
    pub fn add_as(&mut self, draft: &Draft, key: &str, label: &str) -> usize {
        let (hidden, variables) = secrets::extract(draft, label);
        let count = variables.len();
        if count > 0 {
            self.document.push(&["env_file"], &self.secrets.name());
        }
        self.secrets.add(variables);
        self.document.set(&["servers", key], &table(&hidden));
        self.servers.push(Draft { key: key.to_owned(), ..hidden });
        count
    }

    /// From the profiles too. Rules stay: they can only take away.
    pub fn remove(&mut self, key: &str) {
        self.document.remove(&["servers", key]);
        for profile in self.document.keys(&["profiles"]) {
            self.document.pull(&["profiles", &profile, "servers"], key);
        }
        self.servers.retain(|server| server.key != key);
    }

    /// Takes the edits into [`Self::file`], and checks that the result would load.
    pub fn finish(&mut self, environment: &Environment) -> Result<(), ImportError> {
        let text = self.document.text();
        if text != self.unchanged {
            self.file.set_text(&text);
            // The env files are not written yet.
            self.document.remove(&["env_file"]);
            native::read(
                &Source { path: self.file.path.clone(), text: self.document.text() },
                environment,
            )?;
        }
        Ok(())
    }
}

pub(super) fn free_name(wanted: &str, is_free: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: u32| format!("{wanted}-{number}"));
    let mut names = [wanted.to_owned()].into_iter().chain(numbered);
    names.find(|name| is_free(name)).unwrap_or_default()
}

/// What makes two servers one: what runs, with which credentials, and which tools it shows.
fn identity(draft: &Draft) -> Value {
    table(&Draft {
        description: None,
        left_out: None,
        transport: Transport::Auto,
        timeouts: Timeouts::default(),
        ..draft.clone()
    })
}

/// The server as our TOML has it.
fn table(draft: &Draft) -> Value {
    let usual = Timeouts::default();
    let time = |time, usual| (time != usual).then(|| humantime::format_duration(time).to_string());
    let OAuth { client_id, client_secret, client_metadata_url, scopes, callback_port } =
        &draft.oauth;
    let connection = match &draft.url {
        None => json!({
            "command": draft.command,
            "args": draft.args,
            "env": Value::from_iter(draft.env.iter().map(|(name, value)| {
                (name, value.as_ref().map_or(json!({ "unset": true }), |value| json!(value)))
            })),
            "cwd": draft.cwd,
        }),
        Some(url) => json!({
            "url": url,
            "headers": Value::from_iter(draft.headers.iter().cloned()),
            "transport": match draft.transport {
                Transport::Auto => None,
                Transport::Http => Some("http"),
                Transport::Sse => Some("sse"),
            },
            "oauth": without_blanks(json!({
                "client_id": client_id,
                "client_secret": client_secret.as_ref().map(|secret| secret.expose()),
                "client_metadata_url": client_metadata_url,
                "scopes": scopes,
                "callback_port": callback_port,
            })),
        }),
    };
    let mut table = connection;
    table["description"] = json!(draft.description);
    table["env_file"] = json!(draft.env_files);
    table["timeout"] = json!(time(draft.timeouts.call, usual.call));
    table["startup_timeout"] = json!(time(draft.timeouts.startup, usual.startup));
    table["exclude_tools"] = json!(draft.tools.exclude);
    table["enabled"] = json!(draft.left_out.as_ref().map(|_| false));
    let mut table = without_blanks(table);
    // An empty list here is no blank: it lets nothing in.
    if let Some(tools) = &draft.tools.include {
        table["include_tools"] = json!(tools);
    }
    table
}

pub(super) fn without_blanks(mut table: Value) -> Value {
    if let Some(members) = table.as_object_mut() {
        members.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    table
}
