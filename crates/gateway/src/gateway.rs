use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tokio::{sync::Semaphore, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolsift_config::{CatalogSettings, Config, Launch, Paths, ServerConfig};
use toolsift_downstream::{Era, Observer, Server};
use toolsift_search::Synonyms;
use toolsift_store::{Failure, Store, StoreError};

use crate::{
    embeddings::Embeddings,
    naming::server_names,
    recorder::Recorder,
    snapshot::{Health, Link, Published, ServerEntry, Settings, Snapshot},
    vet::vet,
};

pub struct Gateway {
    pub(crate) published: Published,
    pub(crate) store: Arc<Store>,
    pub(crate) index_dir: PathBuf,
    pub(crate) embeddings: Embeddings,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) catalog_settings: CatalogSettings,
    /// Turns to be listed. Remote servers have their own, since they cost no memory here.
    pub(crate) local_turns: Semaphore,
    pub(crate) remote_turns: Semaphore,
    /// Searches share one wait for servers that are starting, and it runs from here.
    pub(crate) first_search: OnceLock<Instant>,
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
}

impl Gateway {
    /// Reads the cached catalogue, and starts nothing.
    pub fn open(config: Config, paths: &Paths) -> Result<Arc<Self>, StoreError> {
        let gateway = Self {
            published: Published::default(),
            store: Arc::new(Store::open(&paths.cache_dir)?),
            index_dir: paths.cache_dir.join("index"),
            embeddings: Embeddings::new(&config.search, paths),
            recorder: Recorder::new(paths.state_dir.clone(), config.log.max_bytes),
            local_turns: Semaphore::new(config.catalog.concurrency),
            remote_turns: Semaphore::new(config.catalog.concurrency),
            catalog_settings: config.catalog,
            first_search: OnceLock::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        };
        let keys: Vec<&str> = config.servers.iter().map(|server| server.key.as_str()).collect();
        let servers = server_names(&keys).into_iter().zip(config.servers);
        let servers = servers.map(|(name, server)| gateway.entry(name, server));
        let Config { search, tools, mut pins, .. } = config;
        let mut seen = std::collections::HashSet::new();
        pins.retain(|pin| seen.insert(pin.clone()));
        let settings = Settings { search, synonyms: Synonyms::new(&config.synonyms), tools, pins };
        gateway.published.replace(Snapshot::new(servers.collect(), settings.into()));
        Ok(Arc::new(gateway))
    }

    /// Stops every server, and waits until their processes have gone.
    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn entry(&self, name: String, config: ServerConfig) -> ServerEntry {
        let (listing, health, link) = match config.launch.clone() {
            Err(reason) => (None, Health::Off(reason), None),
            Ok(launch) => {
                let fingerprint = launch.fingerprint();
                let listing = or_warn(self.store.listing(&fingerprint)).map(Arc::new);
                let health = Health::Unasked(or_warn(self.store.failure(&fingerprint)));
                let is_remote = matches!(launch, Launch::Http(_));
                let server = Server::new(
                    Arc::new(config.clone()),
                    launch,
                    listing.as_ref().map(|listing| Era::of(&listing.protocol)),
                    self.observer(name.clone(), fingerprint.clone()),
                    &self.tasks,
                    self.closing.clone(),
                );
                let link =
                    Link { server, fingerprint, is_remote, redactor: config.redactor.clone() };
                (listing, health, Some(Arc::new(link)))
            }
        };
        let ServerConfig { description, tools: filter, skips_phrasebook, .. } = config;
        ServerEntry { name, description, filter, skips_phrasebook, listing, health, link }
    }

    /// Stores and publishes what a supervisor learns. A failure leaves the last listing in
    /// place, so that a server that is down does not look absent.
    fn observer(&self, name: String, fingerprint: String) -> Observer {
        let (published, store) = (self.published.clone(), self.store.clone());
        Arc::new(move |outcome| match outcome {
            Ok(inventory) => {
                let listing = Arc::new(vet(inventory));
                or_warn(store.save_listing(&fingerprint, &listing));
                published.update(&name, |server| {
                    (server.listing, server.health) = (Some(listing), Health::Up);
                });
            }
            Err(cause) => {
                let failure = Failure::now(cause.to_string());
                or_warn(store.save_failure(&fingerprint, &failure));
                published.update(&name, |server| server.health = Health::Down(failure));
            }
        })
    }
}

/// The gateway works without its cache, only slower.
pub(crate) fn or_warn<T: Default>(outcome: Result<T, StoreError>) -> T {
    outcome.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default()
}
