//! The vectors of the catalogue. Keyword search answers whenever they are not to be had.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    num::NonZero,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};
use toolsift_config::{self as config, ModelChoice, Paths, SearchSettings};
use toolsift_embed::{EmbedError, Embedder, Engine, Model};
use toolsift_search::{IndexError, Query, Vector, Vectors};
use toolsift_store::{Store, StoreError};

use crate::{Gateway, gateway::or_warn, snapshot::Snapshot};

/// Texts are saved this many at a time, so that little is lost or done twice when several
/// gateways start and stop.
const BATCH: usize = 64;
const MOST_THREADS: usize = 8;
/// How long embedding waits for servers that are starting, each of which changes the index.
const SETTLING: Duration = Duration::from_secs(10);
/// Searches have a missing model looked for at most this often.
const LOOK_FOR_MODEL: Duration = Duration::from_secs(1);

/// Why search goes by keywords alone.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NoEmbeddings {
    #[error("embeddings are off in the config")]
    Off,
    #[error("not every tool is embedded yet. Run `toolsift index`")]
    Unfinished,
    #[error("{0}")]
    Failed(String),
}

macro_rules! failed_from {
    ($($error:ty),*) => {$(
        impl From<$error> for NoEmbeddings {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}
failed_from!(EmbedError, StoreError, &IndexError, tokio::task::JoinError);

#[derive(Default)]
pub(crate) struct Embeddings {
    /// What chose the model.
    pub settings: Option<SearchSettings>,
    model: Option<Result<Model, NoEmbeddings>>,
    embedder: OnceLock<Box<dyn Embedder>>,
    /// Held while the model, and any saved vectors, are being read.
    loading: Mutex<()>,
    /// Wakes the background work to look for a model that has been downloaded since.
    pub wanted: tokio::sync::Notify,
}

impl Embeddings {
    pub fn new(settings: &SearchSettings, paths: &Paths) -> Self {
        let engine = match settings.embeddings {
            config::Embeddings::Auto => Ok(Engine::BuiltIn),
            config::Embeddings::Fastembed => Ok(Engine::Fastembed(settings.onnx_runtime.clone())),
            config::Embeddings::Off => Err(NoEmbeddings::Off),
        };
        let models = paths.cache_dir.join("models");
        let model = engine.and_then(|engine| {
            Ok(match &settings.model {
                ModelChoice::Default => Model::named(engine, None, &models)?,
                ModelChoice::Named(name) => Model::named(engine, Some(name), &models)?,
                ModelChoice::Folder(folder) => Model::in_folder(engine, folder)?,
            })
        });
        Self { settings: Some(settings.clone()), model: Some(model), ..Self::default() }
    }

    fn model(&self) -> Result<&Model, NoEmbeddings> {
        self.model.as_ref().ok_or(NoEmbeddings::Off)?.as_ref().map_err(Clone::clone)
    }

    /// The catalogue's vectors and the query's, if both are at hand.
    pub fn meaning<'a>(
        &self,
        snapshot: &'a Snapshot,
        query: &Query,
    ) -> Option<(&'a Vectors, Vector)> {
        let (Some(embedder), Some(tools)) = (self.embedder.get(), snapshot.catalog().vectors.get())
        else {
            self.wanted.notify_one();
            return None;
        };
        let vector =
            embedder.embed(query.for_embedding()).inspect_err(|error| tracing::warn!("{error}"));
        Some((tools, Vector::new(&vector.ok()?)))
    }

    /// Whether the model is neither loaded nor being loaded.
    pub fn is_out_of_play(&self) -> bool {
        self.loading.try_lock().is_ok() && self.embedder.get().is_none()
    }

    /// Blocks for the moment that a warm start takes to load them.
    pub fn wait_for_loading(&self) {
        drop(self.loading.lock());
    }

    /// The vectors of `texts`, from the cache or else from the model.
    fn vectors<'a>(
        &self,
        store: &Store,
        texts: &[&'a str],
        threads: usize,
        goes_on: &(dyn Fn(usize) -> bool + Sync),
    ) -> Result<HashMap<&'a str, Vector>, NoEmbeddings> {
        let embedder = self.embedder.get().ok_or(NoEmbeddings::Unfinished)?;
        let cache = store.vectors(&self.model()?.identity())?;
        let batches = Mutex::new(texts.chunks(BATCH));
        let done = AtomicUsize::new(0);
        let work = || {
            let mut vectors = Vec::new();
            while let Some(batch) = batches.lock().ok().and_then(|mut batches| batches.next()) {
                let mut cached = or_warn(cache.get(batch)).into_iter();
                let mut fresh = Vec::new();
                for text in batch {
                    match cached.next().flatten() {
                        Some(bytes) => vectors.push((*text, Vector(bytes))),
                        None if !goes_on(done.load(Relaxed)) => {
                            return Err(NoEmbeddings::Unfinished);
                        }
                        None => fresh.push((*text, Vector::new(&embedder.embed(text)?))),
                    }
                }
                if !fresh.is_empty() {
                    tracing::debug!("texts embedded: {}", fresh.len());
                    or_warn(cache.put(&Vec::from_iter(
                        fresh.iter().map(|(text, vector)| (*text, &*vector.0)),
                    )));
                }
                vectors.append(&mut fresh);
                done.fetch_add(batch.len(), Relaxed);
            }
            Ok(vectors)
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            let shares = workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or(Err(NoEmbeddings::Unfinished)));
            Ok(shares.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        })
    }
}

impl Gateway {
    /// The model that the config chooses.
    pub fn model(&self) -> Result<Model, NoEmbeddings> {
        self.published.current().settings.embeddings.model().cloned()
    }

    /// Loads the model, and the vectors if they have been saved.
    pub fn load_embeddings(&self) -> Result<(), NoEmbeddings> {
        self.load(&self.published.current())
    }

    fn load(&self, snapshot: &Snapshot) -> Result<(), NoEmbeddings> {
        let embeddings = &snapshot.settings.embeddings;
        let (model, catalog) = (embeddings.model()?, snapshot.catalog());
        let _loading = embeddings.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if embeddings.embedder.get().is_none() {
            let _ = embeddings.embedder.set(model.load()?);
        }
        if catalog.vectors.get().is_none() {
            let saved = catalog.folder(&self.index_dir).vectors(&model.identity());
            let _ = catalog.vectors.set(saved.ok_or(NoEmbeddings::Unfinished)?);
        }
        Ok(())
    }

    /// Embeds every tool, on all cores. `progress` hears how many texts are done, of how many.
    pub async fn embed(
        self: &Arc<Self>,
        progress: impl Fn(usize, usize) + Send + Sync + 'static,
    ) -> Result<(), NoEmbeddings> {
        let threads =
            std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        let gateway = self.clone();
        spawn_blocking(move || gateway.embed_now(&gateway.published.current(), threads, &progress))
            .await?
    }

    fn embed_now(
        &self,
        snapshot: &Snapshot,
        threads: usize,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<(), NoEmbeddings> {
        match self.load(snapshot) {
            Err(NoEmbeddings::Unfinished) => {}
            settled => return settled,
        }
        let catalog = snapshot.catalog();
        let embeddings = &snapshot.settings.embeddings;
        // The vectors are saved beside the index.
        let documents = OnceCell::new();
        catalog.index(&self.index_dir, &documents)?;
        let documents = documents.into_inner().unwrap_or_else(|| catalog.documents());
        let tools: Vec<Vec<String>> = documents.into_iter().map(|it| it.texts()).collect();
        let references = Vectors::reference_texts();
        let mut seen = HashSet::new();
        let texts = tools.iter().flatten().chain(&references).map(String::as_str);
        let texts: Vec<&str> = texts.filter(|text| seen.insert(*text)).collect();

        let goes_on = |done| {
            progress(done, texts.len());
            !self.closing.is_cancelled()
        };
        let vectors = embeddings.vectors(&self.store, &texts, threads, &goes_on)?;
        let of = |texts: &Vec<String>| {
            texts.iter().filter_map(|text| vectors.get(text.as_str())).collect::<Vec<_>>()
        };
        let vectors = Vectors::new(&tools.iter().map(of).collect::<Vec<_>>(), &of(&references));
        if let Err(cause) =
            catalog.folder(&self.index_dir).save_vectors(&embeddings.model()?.identity(), &vectors)
        {
            tracing::warn!("cannot keep the vectors in {}: {cause}", self.index_dir.display());
        }
        let _ = catalog.vectors.set(vectors);
        Ok(())
    }

    /// Embeds new tools in the background, on one core, until the gateway closes. It
    /// downloads nothing.
    pub(crate) fn keep_embedded(self: &Arc<Self>) {
        let gateway = self.clone();
        let upkeep = async move {
            loop {
                let is_settled = |snapshot: &Snapshot| {
                    !snapshot.servers.iter().any(|server| server.is_starting())
                };
                let _ = timeout(SETTLING, gateway.published.wait_for(is_settled)).await;
                let snapshot = gateway.published.current().unlinked();
                let (worker, current) = (gateway.clone(), snapshot.clone());
                let outcome =
                    spawn_blocking(move || worker.embed_now(&current, 1, &|_, _| {})).await;
                let embeddings = &snapshot.settings.embeddings;
                let is_missing = embeddings.model().is_ok_and(Model::is_missing);
                if let (Ok(Err(NoEmbeddings::Failed(reason))), false) = (outcome, is_missing) {
                    tracing::warn!("searching by keywords alone: {reason}");
                }
                let is_wanted = async {
                    sleep(LOOK_FOR_MODEL).await;
                    embeddings.wanted.notified().await;
                };
                tokio::select! {
                    () = gateway.published.wait_for(|later| !later.has_same_catalog(&snapshot)) => {}
                    () = is_wanted, if is_missing => {}
                }
            }
        };
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(upkeep));
    }
}
