//! All that the gateway knows of its servers at one moment.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use tokio::sync::watch;
use toolsift_config::{Redactor, SearchSettings, ToolFilter, ToolSettings, Unavailable};
use toolsift_downstream::Server;
use toolsift_search::Synonyms;
use toolsift_shape::text::one_line;
use toolsift_store::{Failure, Listing};

use crate::catalog::Catalog;

#[derive(Clone)]
pub(crate) struct ServerEntry {
    /// What its tools' names start with.
    pub name: String,
    pub description: Option<String>,
    pub filter: ToolFilter,
    pub skips_phrasebook: bool,
    pub listing: Option<Arc<Listing>>,
    pub health: Health,
    /// Absent for a server that is off, or that is only an exported file.
    pub link: Option<Arc<Link>>,
}

pub(crate) struct Link {
    pub server: Server,
    /// The key of its listing in the store.
    pub fingerprint: String,
    pub is_remote: bool,
    pub redactor: Redactor,
}

#[derive(Debug, Clone)]
pub(crate) enum Health {
    /// This gateway has not heard from it. Any failure is from an earlier run.
    Unasked(Option<Failure>),
    Up,
    Down(Failure),
    Off(Unavailable),
}

impl ServerEntry {
    /// Whether its first listing is still to come.
    pub fn is_starting(&self) -> bool {
        self.listing.is_none() && matches!(self.health, Health::Unasked(_))
    }

    /// Whether the model should know of it.
    pub fn is_offered(&self) -> bool {
        !matches!(&self.health, Health::Off(reason) if reason.is_intended())
    }

    /// Why it cannot be called at present.
    pub fn trouble(&self) -> Option<String> {
        match &self.health {
            Health::Down(failure) => Some(one_line(&failure.reason)),
            Health::Off(reason) => Some(one_line(&reason.to_string())),
            Health::Unasked(_) | Health::Up => None,
        }
    }

    fn digest(&self) -> Option<&str> {
        Some(&self.listing.as_ref()?.digest)
    }
}

/// What the config says of searches and tools.
#[derive(Default)]
pub(crate) struct Settings {
    pub search: SearchSettings,
    pub synonyms: Synonyms,
    pub tools: BTreeMap<String, ToolSettings>,
    pub pins: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub settings: Arc<Settings>,
    pub servers: Vec<Arc<ServerEntry>>,
    /// Built on first use, and shared with later snapshots while no tool changes.
    catalog: Arc<OnceLock<Catalog>>,
}

impl Snapshot {
    pub fn new(servers: Vec<ServerEntry>, settings: Arc<Settings>) -> Self {
        Self {
            settings,
            servers: servers.into_iter().map(Arc::new).collect(),
            catalog: Arc::default(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| Catalog::new(&self.servers, &self.settings))
    }

    pub fn has_catalog_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.catalog, &other.catalog)
    }

    pub fn server(&self, name: &str) -> Option<&Arc<ServerEntry>> {
        self.servers.iter().find(|server| server.name == name)
    }

    pub fn offered(&self) -> impl Iterator<Item = &Arc<ServerEntry>> {
        self.servers.iter().filter(|server| server.is_offered())
    }
}

/// The current snapshot, and a way to wait for a later one.
#[derive(Clone, Default)]
pub(crate) struct Published(watch::Sender<Arc<Snapshot>>);

impl Published {
    pub fn current(&self) -> Arc<Snapshot> {
        self.0.borrow().clone()
    }

    pub fn replace(&self, snapshot: Snapshot) {
        self.0.send_replace(Arc::new(snapshot));
    }

    pub async fn wait_for(&self, is_ready: impl Fn(&Snapshot) -> bool) {
        let _ = self.0.subscribe().wait_for(|snapshot| is_ready(snapshot)).await;
    }

    pub fn update(&self, name: &str, change: impl FnOnce(&mut ServerEntry)) {
        self.0.send_modify(|snapshot| {
            let snapshot = Arc::make_mut(snapshot);
            if let Some(server) = snapshot.servers.iter_mut().find(|server| server.name == name) {
                let before = server.clone();
                change(Arc::make_mut(server));
                if server.digest() != before.digest() {
                    snapshot.catalog = Arc::default();
                }
            }
        });
    }
}
