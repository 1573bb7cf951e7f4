//! Every tool on offer, under its one name.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, OnceLock},
};

use dashmap::DashMap;
use serde_json::Value;
use toolsift_search::{Document, Index, IndexError};
use toolsift_store::{Listing, Tool};

use crate::{call::Checker, naming::tool_name, snapshot::ServerEntry};

/// How much of a description is searched. Past this come manuals, not summaries.
const SEARCHED_BYTES: usize = 8 << 10;

pub(crate) struct Entry {
    pub name: Arc<str>,
    /// Its server's position in the snapshot.
    pub server: usize,
    listing: Arc<Listing>,
    position: usize,
}

impl Entry {
    pub fn tool(&self) -> &Tool {
        &self.listing.tools[self.position]
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.tool().definition).unwrap_or_default()
    }
}

pub(crate) struct Catalog {
    pub tools: Vec<Entry>,
    by_name: HashMap<Arc<str>, usize>,
    /// The searchable words for each server.
    servers: Vec<String>,
    index: OnceLock<Result<Index, IndexError>>,
    checkers: DashMap<Arc<str>, Arc<Checker>>,
}

impl Catalog {
    pub fn new(servers: &[Arc<ServerEntry>]) -> Self {
        let mut tools = Vec::new();
        for (server, entry) in servers.iter().enumerate() {
            let Some(listing) = &entry.listing else { continue };
            let others = servers.iter().map(|other| other.name.as_str());
            let longer: Vec<&str> = others
                .filter(|name| *name != entry.name && name.starts_with(&entry.name))
                .collect();
            let allowed = listing
                .tools
                .iter()
                .enumerate()
                .filter(|(_, tool)| entry.filter.allows(&tool.name));
            tools.extend(allowed.map(|(position, tool)| Entry {
                name: tool_name(&entry.name, &tool.name, &longer).into(),
                server,
                listing: listing.clone(),
                position,
            }));
        }
        let words = |server: &Arc<ServerEntry>| {
            format!("{} {}", server.name, server.description.as_deref().unwrap_or_default())
        };
        Self {
            by_name: tools.iter().map(|tool| tool.name.clone()).zip(0..).collect(),
            tools,
            servers: servers.iter().map(words).collect(),
            index: OnceLock::new(),
            checkers: DashMap::with_shard_amount(4),
        }
    }

    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|position| &self.tools[*position])
    }

    pub fn of_server(&self, server: usize) -> &[Entry] {
        let start = self.tools.partition_point(|tool| tool.server < server);
        &self.tools[start..self.tools.partition_point(|tool| tool.server <= server)]
    }

    pub fn checker(&self, tool: &Entry) -> Arc<Checker> {
        let compile = || Arc::new(Checker::new(&tool.definition()["inputSchema"]));
        self.checkers.entry(tool.name.clone()).or_insert_with(compile).clone()
    }

    /// Blocks while the index is mapped from under `root`, or built there.
    pub fn index(&self, root: &Path) -> Result<&Index, &IndexError> {
        let documents = || self.tools.iter().map(|tool| self.document(tool)).collect();
        self.index.get_or_init(|| Index::shared(root, &self.digest(), documents)).as_ref()
    }

    /// Covers all that goes into the documents, without reading a definition.
    fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let mut add = |text: &str| {
            hasher.update(text.as_bytes()).update(b"\0");
        };
        add(env!("CARGO_PKG_VERSION"));
        for tools in self.tools.chunk_by(|a, b| a.server == b.server) {
            add(&self.servers[tools[0].server]);
            add(&tools[0].listing.digest);
            tools.iter().for_each(|tool| add(&tool.name));
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }

    fn document(&self, tool: &Entry) -> Document {
        let definition = tool.definition();
        let prose = [&definition["title"], &definition["description"]];
        let parameters = definition["inputSchema"]["properties"].as_object().into_iter().flatten();
        let parameters = parameters.flat_map(|(name, schema)| {
            [name.as_str(), schema["description"].as_str().unwrap_or_default()]
        });
        Document {
            full_name: tool.name.to_string(),
            name: tool.tool().name.clone(),
            server: self.servers[tool.server].clone(),
            description: searched(prose.into_iter().filter_map(Value::as_str)),
            parameters: searched(parameters),
        }
    }
}

fn searched<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let mut text = texts.collect::<Vec<_>>().join("\n");
    text.truncate(text.floor_char_boundary(SEARCHED_BYTES));
    text
}
