//! Every tool on offer, under its one name.

use std::{
    cell::OnceCell,
    collections::HashMap,
    path::Path,
    sync::{Arc, OnceLock},
};

use dashmap::DashMap;
use serde_json::Value;
use toolsift_config::{Policy, ToolSettings};
use toolsift_search::{Document, Folder, Index, IndexError, Vectors, near_names};
use toolsift_shape::strip_hidden;
use toolsift_store::{Listing, Tool};

use crate::{
    access::{Access, Names},
    call::Checker,
    naming::{ServerNames, tool_name},
    search::Signatures,
    snapshot::{ServerEntry, Settings},
};

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: Arc<str>,
    /// Its server's position in the snapshot.
    pub server: usize,
    listing: Arc<Listing>,
    position: usize,
    settings: Option<Box<ToolSettings>>,
    access: OnceLock<Access>,
}

impl Entry {
    pub fn tool(&self) -> &Tool {
        &self.listing.tools[self.position]
    }

    /// As its server listed it.
    pub fn original(&self) -> Value {
        serde_json::from_str(&self.tool().definition).unwrap_or_default()
    }

    /// As a model may read it: with the config's description, and nothing invisible.
    pub fn definition(&self) -> Value {
        self.readable(self.original())
    }

    fn readable(&self, mut definition: Value) -> Value {
        if let Some(description) =
            self.settings.as_ref().and_then(|settings| settings.description.as_deref())
        {
            definition["description"] = description.into();
        }
        strip_hidden(&mut definition);
        definition
    }
}

pub(crate) struct Catalog {
    pub tools: Vec<Entry>,
    /// Those that wait for approval. They are neither found nor callable.
    pub withheld: Vec<Entry>,
    by_name: HashMap<Arc<str>, usize>,
    /// Without their links, which must be free to close.
    servers: Vec<ServerEntry>,
    policy: Policy,
    uses_phrasebook: bool,
    index: OnceLock<Result<Index, IndexError>>,
    pub vectors: OnceLock<Vectors>,
    /// There once the index is.
    pub signatures: OnceLock<Signatures>,
    checkers: DashMap<Arc<str>, Arc<Checker>>,
}

impl Catalog {
    pub fn new(servers: &[Arc<ServerEntry>], settings: &Settings) -> Self {
        let (mut tools, policy) = (Vec::new(), &settings.policy);
        let is_open = *policy == Policy::default();
        let names = ServerNames::of(servers);
        for (server, entry) in servers.iter().enumerate() {
            let Some(listing) = &entry.listing else { continue };
            let longer = names.longer(&entry.name);
            let allowed = listing
                .tools
                .iter()
                .enumerate()
                .filter(|(_, tool)| entry.filter.allows(&tool.name));
            tools.extend(allowed.filter_map(|(position, tool)| {
                let name = tool_name(&entry.name, &tool.name, &longer);
                let settings = settings.tools.get(&name).cloned().map(Box::new);
                let is_allowed = is_open
                    || Names([&name, &format!("{}__{}", entry.key, tool.name)]).are_allowed(policy);
                is_allowed.then(|| Entry {
                    name: name.into(),
                    server,
                    listing: listing.clone(),
                    position,
                    settings,
                    access: OnceLock::new(),
                })
            }));
        }
        let is_withheld =
            |tool: &mut Entry| servers[tool.server].withholds(Some(&tool.tool().name));
        let withheld = tools.extract_if(.., is_withheld).collect();
        Self {
            withheld,
            by_name: tools.iter().map(|tool| tool.name.clone()).zip(0..).collect(),
            tools,
            servers: servers.iter().map(|server| server.unlinked()).collect(),
            policy: settings.policy.clone(),
            uses_phrasebook: settings.search.phrasebook,
            index: OnceLock::new(),
            vectors: OnceLock::new(),
            signatures: OnceLock::new(),
            checkers: DashMap::with_shard_amount(4),
        }
    }

    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|position| &self.tools[*position])
    }

    /// Up to `count` tools whose names `typed` most resembles, nearest first.
    pub fn near(&self, typed: &str, count: usize) -> impl Iterator<Item = &Entry> {
        let names = self.tools.iter().map(|tool| (&*tool.name, tool.tool().name.as_str()));
        near_names(typed, names, count).into_iter().map(|position| &self.tools[position])
    }

    pub fn of_server(&self, server: usize) -> &[Entry] {
        let start = self.tools.partition_point(|tool| tool.server < server);
        &self.tools[start..self.tools.partition_point(|tool| tool.server <= server)]
    }

    pub fn checker(&self, tool: &Entry) -> Arc<Checker> {
        let compile = || Arc::new(Checker::new(&tool.original()["inputSchema"]));
        self.checkers.entry(tool.name.clone()).or_insert_with(compile).clone()
    }

    pub fn access(&self, tool: &Entry) -> Access {
        *tool.access.get_or_init(|| self.judge(tool, &tool.original()))
    }

    fn judge(&self, tool: &Entry, original: &Value) -> Access {
        let (server, name) = (&self.servers[tool.server], &tool.tool().name);
        let (as_written, is_new) =
            (format!("{}__{name}", server.key), server.is_newly_read_only(name));
        Access::new(&Names([&tool.name, &as_written]), original, is_new, &self.policy)
    }

    /// The definition for a search reply, which says if the tool is read-only.
    pub fn shown(&self, tool: &Entry) -> Value {
        let original = tool.original();
        let access = tool.access.get_or_init(|| self.judge(tool, &original));
        let mut definition = tool.readable(original);
        if access.is_read_only {
            let texts = ["description", "title"]
                .map(|key| definition[key].as_str().unwrap_or_default().trim());
            let text = texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
            definition["description"] = format!("[read-only] {text}").into();
        }
        definition
    }

    /// Blocks while the index is mapped from under `root`, or built there. `documents` holds
    /// them afterwards, if it was built.
    pub fn index(
        &self,
        root: &Path,
        documents: &OnceCell<Vec<Document>>,
    ) -> Result<&Index, &IndexError> {
        let documents = || &documents.get_or_init(|| self.documents())[..];
        let open = || {
            let folder = self.folder(root);
            let index = Index::shared(&folder, documents);
            self.signatures.get_or_init(|| Signatures::open(folder, &self.read_only_rules()));
            index
        };
        self.index.get_or_init(open).as_ref()
    }

    /// All besides its definition that decides whether a tool is shown as read-only.
    fn read_only_rules(&self) -> String {
        let servers = self.servers.iter().map(|server| {
            let doubted = server.review.differences.iter().filter(|it| it.is_newly_read_only);
            (&server.key, Vec::from_iter(doubted.map(|it| &it.tool)))
        });
        format!("{:?}", (&self.policy, Vec::from_iter(servers)))
    }

    pub fn is_indexed(&self) -> bool {
        self.index.get().is_some()
    }

    /// Named for all that goes into the documents, without reading a definition.
    pub fn folder(&self, root: &Path) -> Folder {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
        for (server, uses_phrasebook, tools) in self.by_server() {
            let identity =
                (&server.name, &server.description, uses_phrasebook, &tools[0].listing.digest);
            hasher.update(format!("{identity:?}").as_bytes());
            for tool in tools {
                hasher.update(tool.name.as_bytes()).update(b"\0");
                if let Some(settings) = &tool.settings {
                    hasher.update(format!("{settings:?}").as_bytes());
                }
            }
        }
        Folder::new(root, &hasher.finalize().to_hex())
    }

    pub fn documents(&self) -> Vec<Document> {
        Document::of_servers(self.by_server().map(|(server, uses_phrasebook, tools)| {
            let tools = tools.iter().map(|tool| toolsift_search::Tool {
                full_name: &tool.name,
                definition: tool.definition(),
                phrases: tool.settings.as_ref().map_or(&[], |settings| &settings.phrases),
            });
            let description = server.description.as_deref().unwrap_or_default();
            (
                toolsift_search::Server { name: &server.name, description, tools: tools.collect() },
                uses_phrasebook,
            )
        }))
    }

    /// Each server that has tools, whether the phrasebook applies to it, and the tools.
    fn by_server(&self) -> impl Iterator<Item = (&ServerEntry, bool, &[Entry])> {
        self.tools.chunk_by(|a, b| a.server == b.server).map(|tools| {
            let server = &self.servers[tools[0].server];
            (server, self.uses_phrasebook && !server.skips_phrasebook, tools)
        })
    }
}
