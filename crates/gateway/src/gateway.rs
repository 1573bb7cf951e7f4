use std::{
    ops::Deref,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolsift_config::{Config, Identities, Paths, ServerConfig};
use toolsift_downstream::{Audience, Era, Host, Observer, Server};
use toolsift_search::Synonyms;
use toolsift_store::{Failure, Listing, Listings, Store, StoreError};

use crate::{
    embeddings::Embeddings,
    mask::Masker,
    naming::server_names,
    offers::Links,
    recorder::Recorder,
    reload::Source,
    results::Keeper,
    service::{MAX_REQUESTS, Parking},
    snapshot::{Health, Link, Published, ServerEntry, Settings},
    team::Team,
    trust::Reviewer,
    vet::vet,
};

/// The whole gateway, or [what one identity has of it](Self::of).
pub struct Gateway {
    pub(crate) published: Published,
    /// The identity's name, which is empty for the user who runs the gateway.
    pub(crate) owner: String,
    pub(crate) parking: Arc<Parking>,
    pub(crate) links: Links,
    pub(crate) root: Option<Arc<Self>>,
    pub(crate) shared: Arc<Shared>,
}

impl Deref for Gateway {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// What is the same for all identities.
pub struct Shared {
    pub(crate) team: Team,
    pub(crate) store: Store,
    pub(crate) listings: Arc<dyn Listings>,
    pub(crate) reviewer: Arc<Reviewer>,
    pub(crate) index_dir: PathBuf,
    pub(crate) source: OnceLock<Source>,
    paths: Paths,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) dump: OnceLock<tokio::sync::mpsc::Sender<crate::dump::Item>>,
    /// Turns to be listed. Remote servers have their own, since they cost no memory here.
    pub(crate) local_turns: Semaphore,
    pub(crate) remote_turns: Semaphore,
    /// Searches share one wait for servers that are starting, and it runs from here.
    pub(crate) first_search: OnceLock<Instant>,
    /// Likewise for lists, and it ends here.
    pub(crate) first_list: OnceLock<Instant>,
    pub(crate) audience: watch::Sender<Audience>,
    pub(crate) identities: watch::Sender<Arc<Identities>>,
    pub(crate) requests: Semaphore,
    pub(crate) keeper: Keeper,
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
}

impl Gateway {
    /// Reads the cached catalogue, and starts nothing.
    pub fn open(config: Config, paths: &Paths) -> Result<Arc<Self>, StoreError> {
        let store = Store::open(config.store.as_ref(), paths)?;
        let shared = Shared {
            team: Team::new(config.http.max_processes),
            listings: store.listings()?,
            reviewer: Arc::new(Reviewer::new(&store, paths)),
            index_dir: paths.cache_dir.join("index"),
            source: OnceLock::new(),
            paths: paths.clone(),
            recorder: Recorder::new(store.clone()),
            dump: OnceLock::new(),
            local_turns: Semaphore::new(config.catalog.concurrency),
            remote_turns: Semaphore::new(config.catalog.concurrency),
            first_search: OnceLock::new(),
            first_list: OnceLock::new(),
            audience: Default::default(),
            identities: Default::default(),
            requests: Semaphore::new(MAX_REQUESTS),
            keeper: Keeper::new(store.results()),
            store,
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        };
        let gateway = Self::sharing(shared.into(), Published::default(), None, "");
        gateway.apply(config);
        Ok(Arc::new(gateway))
    }

    pub(crate) fn sharing(
        shared: Arc<Shared>,
        published: Published,
        root: Option<Arc<Self>>,
        owner: &str,
    ) -> Self {
        let (parking, links) = Default::default();
        Self { published, owner: owner.to_owned(), parking, links, root, shared }
    }

    /// Puts a config in force. A server whose definition is unchanged goes on running.
    pub(crate) fn apply(&self, config: Config) {
        let Config {
            servers,
            search,
            catalog,
            synonyms,
            tools,
            mut pins,
            log,
            policy,
            results,
            masks,
            profiles,
            scripts,
            identities,
            ..
        } = config;
        let mut seen = std::collections::HashSet::new();
        pins.retain(|pin| seen.insert(pin.clone()));
        let names =
            server_names(&servers.iter().map(|server| server.key.as_str()).collect::<Vec<_>>());
        let redactors = servers.iter().map(|server| server.redactor.clone()).collect();
        let compact = names.iter().zip(&servers).filter(|(_, server)| server.is_compact);
        let compact_servers = compact.map(|(name, _)| name.clone()).collect();
        let masker = Masker::new(masks, &self.store);
        self.published.change(|snapshot| {
            let mut old = snapshot.servers.clone();
            let entries = names.into_iter().zip(servers).map(|(name, config)| {
                let is_same = |old: &Arc<ServerEntry>| {
                    old.name == name
                        && old.key == config.key
                        && old.link.as_ref().is_some_and(|link| link.serves(&config))
                };
                let (listing, health, link) =
                    match old.iter().position(is_same).map(|at| old.swap_remove(at)) {
                        Some(same) => {
                            (same.listing.clone(), same.health.clone(), same.link.clone())
                        }
                        None => self.link(&name, &config),
                    };
                let ServerConfig {
                    key, description, tools: filter, skips_phrasebook, trust, ..
                } = config;
                let review = listing.as_ref().map(|listing| self.reviewer.review(&key, listing));
                ServerEntry {
                    name,
                    key,
                    description,
                    filter,
                    skips_phrasebook,
                    listing,
                    trust,
                    review: review.unwrap_or_default(),
                    health,
                    link,
                    runs_scripts: false,
                }
            });
            let mut entries: Vec<_> = entries.collect();
            entries.extend(ServerEntry::of_scripts(&scripts, &entries));
            old.iter()
                .filter_map(|server| server.link.as_ref())
                .for_each(|link| link.dropped.cancel());

            let mut embeddings = snapshot.settings.embeddings.clone();
            if embeddings.settings.as_ref() != Some(&search) {
                embeddings = Embeddings::new(&search, &self.paths).into();
            }
            let synonyms = Synonyms::new(&synonyms).into();
            snapshot.renew(
                entries,
                Settings {
                    search,
                    synonyms,
                    tools,
                    pins,
                    policy,
                    catalog,
                    results,
                    compact_servers,
                    masker,
                    scripts: scripts.into(),
                    profiles,
                    log,
                    redactors,
                    embeddings,
                }
                .into(),
            );
        });
        self.identities.send_replace(identities.into());
    }

    /// Lists every tool to clients, in place of our own.
    pub fn pass_through(&self) {
        self.published.change(|snapshot| snapshot.is_passthrough = true);
    }

    /// Readies it for any number of clients.
    pub fn share(&self) {
        self.serve(Audience::Many);
    }

    pub(crate) fn serve(&self, audience: Audience) {
        self.recorder.name_client();
        self.audience.send_replace(audience);
    }

    /// Stops every server, and waits until their processes have gone.
    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// A server that has not been asked for anything, and what the cache knows of it.
    fn link(
        &self,
        name: &str,
        config: &ServerConfig,
    ) -> (Option<Arc<Listing>>, Health, Option<Arc<Link>>) {
        let launch = match config.launch.clone() {
            Ok(launch) => launch,
            Err(reason) => return (None, Health::Off(reason), None),
        };
        let (fingerprint, config) = (launch.fingerprint(), Arc::new(config.clone()));
        let listing = or_warn(self.listings.listing(&fingerprint)).map(Arc::new);
        let health = Health::Unasked(or_warn(self.listings.failure(&fingerprint)));
        let server = Server::new(
            config.clone(),
            launch,
            listing.as_ref().map(|listing| Era::of(&listing.protocol)),
            self.observer(name.to_owned(), config.key.clone(), fingerprint.clone()),
            Host {
                audience: self.audience.subscribe(),
                tasks: self.tasks.clone(),
                closing: self.closing.clone(),
                store: self.store.clone(),
            },
        );
        let link = Link {
            server,
            fingerprint,
            config,
            is_kept_up: false.into(),
            dropped: self.closing.child_token(),
        };
        (listing, health, Some(Arc::new(link)))
    }

    /// Stores and publishes what a supervisor learns. A failure leaves the last listing in
    /// place, so that a server that is down does not look absent.
    fn observer(&self, name: String, key: String, fingerprint: String) -> Observer {
        let (published, store) = (self.published.clone(), self.listings.clone());
        let reviewer = self.reviewer.clone();
        Arc::new(move |outcome| match outcome {
            Ok(inventory) => {
                let listing = Arc::new(vet(inventory));
                let review = reviewer.review(&key, &listing);
                or_warn(store.save_listing(&fingerprint, &listing));
                published.update(&name, &fingerprint, |server| {
                    server.review = review;
                    (server.listing, server.health) = (Some(listing), Health::Up);
                });
            }
            Err(cause) => {
                let failure = Failure::now(cause.to_string());
                or_warn(store.save_failure(&fingerprint, &failure));
                published
                    .update(&name, &fingerprint, |server| server.health = Health::Down(failure));
            }
        })
    }
}

/// The gateway works without its cache, only slower.
pub(crate) fn or_warn<T: Default>(outcome: Result<T, StoreError>) -> T {
    if let Some(error) = outcome.as_ref().err().filter(|error| !error.is_outage()) {
        tracing::warn!("{error}");
    }
    outcome.unwrap_or_default()
}
