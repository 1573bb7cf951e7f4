//! All that the gateway knows of its servers at one moment.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolsift_config::{
    CatalogSettings, Launch, LogSettings, Policy, Profile, Redactor, ResultSettings,
    ScriptSettings, SearchSettings, ServerConfig, ToolFilter, ToolSettings, Trust, Unavailable,
};
use toolsift_downstream::Server;
use toolsift_search::Synonyms;
use toolsift_shape::text::one_line;
use toolsift_store::{Failure, Listing};

use crate::{
    catalog::Catalog, embeddings::Embeddings, mask::Masker, naming::ServerNames, offers::Offers,
    search::Passages, team::Lens, trust::Review,
};

#[derive(Clone)]
pub(crate) struct ServerEntry {
    /// What its tools' names start with.
    pub name: String,
    /// As the config has it.
    pub key: String,
    pub description: Option<String>,
    pub filter: ToolFilter,
    pub skips_phrasebook: bool,
    pub listing: Option<Arc<Listing>>,
    pub trust: Trust,
    /// Of that listing. The two change together.
    pub review: Arc<Review>,
    pub health: Health,
    /// Absent for a server that is off, or that is only an exported file.
    pub link: Option<Arc<Link>>,
    /// Its tools are the saved scripts.
    pub runs_scripts: bool,
}

pub(crate) struct Link {
    pub server: Server,
    /// The key of its listing in the store.
    pub fingerprint: String,
    pub config: Arc<ServerConfig>,
    /// Whether a task keeps its listing fresh.
    pub is_kept_up: AtomicBool,
    /// Cancelled when the config drops it. It stops once its last call has finished.
    pub dropped: CancellationToken,
}

impl Link {
    pub fn is_remote(&self) -> bool {
        matches!(self.config.launch, Ok(Launch::Http(_)))
    }

    /// Whether it is the server that `config` asks for, so that it can go on running.
    pub fn serves(&self, config: &ServerConfig) -> bool {
        let is_same = match (&self.config.launch, &config.launch) {
            // What it inherits changes with every other entry, and is no reason to restart.
            (Ok(Launch::Stdio(_)), Ok(launch)) => self.fingerprint == launch.fingerprint(),
            (old, new) => old == new,
        };
        is_same
            && self.config.timeouts == config.timeouts
            && self.config.concurrency == config.concurrency
            && self.config.is_shared == config.is_shared
            && self.config.keeps_daemons == config.keeps_daemons
    }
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
    /// Tools with no server behind them.
    pub fn listed(name: String, listing: Listing) -> Self {
        Self {
            key: name.clone(),
            name,
            description: None,
            filter: ToolFilter::default(),
            skips_phrasebook: false,
            listing: Some(listing.into()),
            trust: Trust::default(),
            review: Arc::default(),
            health: Health::Up,
            link: None,
            runs_scripts: false,
        }
    }

    /// A copy that does not keep the server from stopping once the config drops it.
    pub fn unlinked(&self) -> Self {
        Self { link: None, ..self.clone() }
    }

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

    /// All of it that the catalogue is built from.
    fn searched(&self) -> impl PartialEq {
        let digest = self.listing.as_ref().map(|listing| &listing.digest);
        let approval = (self.trust, &self.review.differences, &self.review.failure);
        (&self.key, &self.description, &self.filter, self.skips_phrasebook, digest, approval)
    }
}

/// What the config says, other than of servers.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub search: SearchSettings,
    pub synonyms: Arc<Synonyms>,
    pub tools: BTreeMap<String, ToolSettings>,
    pub pins: Vec<String>,
    pub policy: Policy,
    pub catalog: CatalogSettings,
    pub results: ResultSettings,
    /// The names of those whose results are compacted.
    pub compact_servers: Vec<String>,
    pub masker: Masker,
    pub scripts: Arc<ScriptSettings>,
    pub profiles: Vec<Profile>,
    pub log: LogSettings,
    /// Of every server in the config, in use or not.
    pub redactors: Arc<[Redactor]>,
    pub embeddings: Arc<Embeddings>,
}

impl Settings {
    fn searched(&self) -> (&SearchSettings, &BTreeMap<String, ToolSettings>, &Policy) {
        (&self.search, &self.tools, &self.policy)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub settings: Arc<Settings>,
    pub servers: Vec<Arc<ServerEntry>>,
    /// Why the config on disk is not the one in force.
    pub notice: Option<String>,
    /// Built on first use, and shared with later snapshots while no tool changes.
    catalog: Arc<OnceLock<Catalog>>,
    pub derived: Arc<Derived>,
    /// Whether clients get every tool, and none of ours.
    pub is_passthrough: bool,
}

/// Built on first use, and again after any change.
#[derive(Default)]
pub(crate) struct Derived {
    offers: OnceLock<Offers>,
    names: OnceLock<ServerNames>,
    pub awaits_approval: OnceLock<bool>,
    pub passages: Passages,
    /// What clients list, as JSON and by its digest.
    pub lists: [OnceLock<(Box<RawValue>, blake3::Hash)>; 4],
}

impl Snapshot {
    /// Takes on other servers and settings. The catalogue stays unless its tools would differ.
    pub fn renew(&mut self, servers: Vec<ServerEntry>, settings: Arc<Settings>) {
        let is_alike =
            |(old, new): (&Arc<ServerEntry>, &ServerEntry)| old.searched() == new.searched();
        let stays = self.servers.len() == servers.len()
            && self.servers.iter().zip(&servers).all(is_alike)
            && self.settings.searched() == settings.searched();
        let catalog = if stays { self.catalog.clone() } else { Arc::default() };
        (self.settings, self.catalog, self.notice) = (settings, catalog, None);
        self.servers = servers.into_iter().map(Arc::new).collect();
    }

    /// For work that takes long, and calls no server.
    pub fn unlinked(&self) -> Self {
        let servers = self.servers.iter().map(|server| server.unlinked().into()).collect();
        Self { servers, ..self.clone() }
    }

    pub fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| Catalog::new(&self.servers, &self.settings))
    }

    pub fn is_indexed(&self) -> bool {
        self.catalog.get().is_some_and(Catalog::is_indexed)
    }

    pub fn offers(&self) -> &Offers {
        self.derived.offers.get_or_init(|| Offers::new(self))
    }

    pub fn has_same_catalog(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.catalog, &other.catalog)
    }

    pub fn server(&self, name: &str) -> Option<&Arc<ServerEntry>> {
        self.position(name).map(|position| &self.servers[position])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names().position(name)
    }

    pub fn longer_names(&self, server: &ServerEntry) -> Vec<&str> {
        self.names().longer(&server.name)
    }

    pub fn names(&self) -> &ServerNames {
        self.derived.names.get_or_init(|| ServerNames::of(&self.servers))
    }

    pub fn offered(&self) -> impl Iterator<Item = &Arc<ServerEntry>> {
        self.servers.iter().filter(|server| server.is_offered())
    }
}

/// The current snapshot, and a way to wait for a later one.
#[derive(Clone, Default)]
pub(crate) struct Published {
    whole: watch::Sender<Arc<Snapshot>>,
    lenses: Vec<Arc<Lens>>,
}

impl Published {
    pub fn current(&self) -> Arc<Snapshot> {
        self.view(&self.whole.borrow())
    }

    pub fn through(&self, lens: Lens) -> Self {
        let mut narrower = self.clone();
        narrower.lenses.push(lens.into());
        narrower
    }

    fn view(&self, whole: &Arc<Snapshot>) -> Arc<Snapshot> {
        self.lenses.iter().fold(whole.clone(), |snapshot, lens| lens.view(&snapshot))
    }

    pub fn change(&self, change: impl FnOnce(&mut Snapshot)) {
        self.whole.send_modify(|snapshot| {
            let snapshot = Arc::make_mut(snapshot);
            change(snapshot);
            snapshot.derived = Arc::default();
        });
    }

    pub async fn wait_for(&self, is_ready: impl Fn(&Snapshot) -> bool) {
        self.until(|snapshot| is_ready(snapshot).then_some(())).await;
    }

    pub async fn until<T>(&self, mut find: impl FnMut(&Snapshot) -> Option<T>) -> T {
        toolsift_downstream::until(&self.whole, |whole| find(&self.view(whole))).await
    }

    /// Changes a server, unless the config has put another in its place.
    pub fn update(&self, name: &str, fingerprint: &str, change: impl FnOnce(&mut ServerEntry)) {
        let is_it = |server: &&mut Arc<ServerEntry>| {
            server.name == name
                && server.link.as_ref().is_some_and(|link| link.fingerprint == fingerprint)
        };
        self.change(|snapshot| {
            if let Some(server) = snapshot.servers.iter_mut().find(is_it) {
                let before = server.clone();
                change(Arc::make_mut(server));
                if server.searched() != before.searched() {
                    snapshot.catalog = Arc::default();
                }
            }
        });
    }
}
