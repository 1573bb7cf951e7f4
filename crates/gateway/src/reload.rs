//! Following the config as it is edited. A broken edit leaves the last good one in force.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use arc_swap::ArcSwapOption;
use tokio::{
    sync::{Mutex, watch},
    time::sleep,
};
use toolsift_config::{Config, ConfigError, Identities};
use toolsift_downstream::{Audience, until};
use toolsift_shape::text::one_line;

use crate::{Gateway, edits::Edits};

/// The least time between two looks of our own, which stop removed servers and tell clients.
/// Each request looks for an edit itself.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// An editor may empty a file before it writes it, so an edit counts once it has stood this long.
const SETTLING: Duration = Duration::from_millis(150);
/// Half a config may be valid and lack its rules, so whatever could be half must stand longer.
const SETTLING_IN_DOUBT: Duration = Duration::from_millis(1500);
/// Another program may rewrite its own file all the time.
const MOST_READINGS: usize = 5;
/// A file this young may have changed since the gateway was opened on it.
const RECENT: Duration = Duration::from_secs(5);
/// The system tells of no edit on a network file system, so its word counts only for this long.
const QUIET: Duration = Duration::from_millis(100);

pub(crate) struct Source {
    load: Box<dyn Fn() -> Result<Config, ConfigError> + Send + Sync>,
    /// The files that the config came from, as they were before it was last read.
    seen: Mutex<Stamps>,
    /// While the system would tell of any edit, and has told of none.
    resting: ArcSwapOption<Edits>,
}

#[derive(PartialEq)]
struct Stamp {
    modified: SystemTime,
    size: u64,
    /// A link may move to a file of the same size and date, as in the Nix store.
    inode: u64,
}

impl Stamp {
    /// A pipe has none, since it cannot be read twice.
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file() || file.is_dir())?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { modified: file.modified().ok()?, size: file.len(), inode })
    }
}

struct Stamps {
    files: Vec<PathBuf>,
    stamps: Vec<Option<Stamp>>,
    compared_at: Instant,
}

impl Stamps {
    fn of(files: &[PathBuf]) -> Self {
        let stamps = files.iter().map(|file| Stamp::of(file)).collect();
        Self { files: files.to_vec(), stamps, compared_at: Instant::now() }
    }

    fn are_current(&self) -> bool {
        self.files.iter().zip(&self.stamps).all(|(file, stamp)| Stamp::of(file) == *stamp)
    }

    fn are_recent(&self) -> bool {
        let is_recent = |stamp: &Stamp| stamp.modified.elapsed().unwrap_or_default() < RECENT;
        self.stamps.iter().flatten().any(is_recent)
    }

    fn has_any_shrunk(&self) -> bool {
        let size = |stamp: &Option<Stamp>| stamp.as_ref().map(|stamp| stamp.size);
        self.files.iter().zip(&self.stamps).any(|(file, old)| size(&Stamp::of(file)) < size(old))
    }
}

impl Gateway {
    /// Keeps listings and embeddings fresh, and applies `load` whenever one of `files` changes.
    pub fn keep_up(
        self: &Arc<Self>,
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<Config, ConfigError> + Send + Sync + 'static,
    ) {
        let seen = Stamps::of(&files);
        let has_pipe =
            files.iter().zip(&seen.stamps).any(|(file, it)| it.is_none() && file.exists());
        if seen.are_recent() && !has_pipe {
            self.take_on(load());
        }
        let (load, seen, resting) = (Box::new(load), Mutex::new(seen), Default::default());
        let _ = self.source.set(Source { load, seen, resting });
        self.keep_embedded();
        self.keep_swept();
        self.keep_in_step();
        let gateway = self.clone();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            // Some servers have more tools for a client that can do more.
            until(&gateway.audience, |it| (!matches!(it, Audience::Nobody)).then_some(())).await;
            gateway.keep_listed();
            sleep(LOOK_EVERY).await;
            let edits = Edits::new().ok().map(Arc::new);
            loop {
                gateway.follow_config_and_rest(edits.as_ref()).await;
                sleep(LOOK_EVERY).await;
            }
        }));
    }

    /// Rests until a file changes, unless the system cannot tell of that.
    async fn follow_config_and_rest(self: &Arc<Self>, edits: Option<&Arc<Edits>>) {
        let Some(source) = self.source.get() else { return };
        let files = source.seen.lock().await.files.clone();
        // A file may be replaced in its folder, and so may a link to it.
        let places = files.iter().flat_map(|file| file.ancestors().take(2));
        let mut places = places.chain(self.reviewer.file());
        // Approvals in Redis have no file, and must be looked for.
        let edits = edits.filter(|_| self.reviewer.file().is_some());
        let edits = edits.filter(|edits| places.all(|place| edits.listen(place).is_ok()));
        self.follow_config().await;
        // What would mend a broken config is not known.
        let is_heard =
            source.seen.lock().await.files == files && self.published.current().notice.is_none();
        if let (Some(edits), true) = (edits, is_heard) {
            source.resting.store(Some(edits.clone()));
            edits.next().await;
            source.resting.store(None);
        }
    }

    /// Applies any edit or approval, so that it holds for the very next request.
    pub async fn follow_config(self: &Arc<Self>) {
        self.root().follow_approvals();
        self.root().follow_edits().await;
    }

    /// Who may use it over HTTP, by the config that is in force.
    pub fn identities(&self) -> watch::Receiver<Arc<Identities>> {
        self.identities.subscribe()
    }

    /// For the whole gateway, and not one identity's part.
    async fn follow_edits(self: &Arc<Self>) {
        let Some(source) = self.source.get() else { return };
        let mut seen = source.seen.lock().await;
        let is_quiet = || source.resting.load().as_ref().is_some_and(|edits| edits.are_none());
        if seen.compared_at.elapsed() < QUIET && is_quiet() {
            return;
        }
        seen.compared_at = Instant::now();
        // A broken config may be mended in a file that the last good one did not name.
        let is_mended = || self.published.current().notice.is_some() && (source.load)().is_ok();
        if seen.are_current() && !is_mended() {
            return;
        }
        Box::pin(self.reload(source, &mut seen)).await;
    }

    async fn reload(self: &Arc<Self>, source: &Source, seen: &mut Stamps) {
        let mut files = seen.files.clone();
        for reading in 1..=MOST_READINGS {
            let (before, loaded) = (Stamps::of(&files), (source.load)());
            let mut is_in_doubt = false;
            if let Ok(config) = &loaded {
                files.clone_from(&config.files);
                let settings = &self.published.current().settings;
                is_in_doubt = seen.has_any_shrunk()
                    || (&config.policy, &config.profiles) != (&settings.policy, &settings.profiles)
                    || config.identities != **self.identities.borrow();
            }
            // Files that have come or gone are stamped, and read again, without a wait.
            let has_same_files = before.files == files;
            if has_same_files {
                sleep(if is_in_doubt { SETTLING_IN_DOUBT } else { SETTLING }).await;
            }
            if (has_same_files && before.are_current()) || reading == MOST_READINGS {
                tracing::info!("the config has changed");
                *seen = before;
                self.take_on(loaded);
                return self.keep_listed();
            }
        }
    }

    fn take_on(&self, loaded: Result<Config, ConfigError>) {
        match loaded {
            Ok(config) => {
                if config.store.as_ref() != self.store.settings() {
                    tracing::warn!("the edit to `store` takes a restart");
                }
                self.apply(config);
                self.team.follow_config();
            }
            Err(error) => {
                let notice =
                    format!("The edited config is not in force: {}", one_line(&error.to_string()));
                tracing::warn!("{notice}");
                self.published.change(|snapshot| snapshot.notice = Some(notice));
            }
        }
    }
}
