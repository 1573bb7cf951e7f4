//! Following the config as it is edited. A broken edit leaves the last good one in force.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::{sync::Mutex, time::sleep};
use toolsift_config::{Config, ConfigError};
use toolsift_shape::text::one_line;

use crate::Gateway;

/// Each request looks for an edit itself. This only stops removed servers and tells clients.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// An editor may empty a file before it writes it, and half a config may lack its policy.
const SETTLING: Duration = Duration::from_millis(150);

type Stamps = Vec<Option<(SystemTime, u64)>>;

pub(crate) struct Source {
    load: Box<dyn Fn() -> Result<Config, ConfigError> + Send + Sync>,
    /// The files that the config in force came from, as they were when last read.
    seen: Mutex<(Vec<PathBuf>, Stamps)>,
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |file: &PathBuf| {
        file.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
    };
    files.iter().map(stamp).collect()
}

impl Gateway {
    /// Keeps listings and embeddings fresh, and applies `load` whenever one of `files` changes.
    pub fn keep_up(
        self: &Arc<Self>,
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<Config, ConfigError> + Send + Sync + 'static,
    ) {
        let stamps = stamps(&files);
        let _ = self.source.set(Source { load: Box::new(load), seen: Mutex::new((files, stamps)) });
        self.keep_listed();
        self.keep_embedded();
        let gateway = self.clone();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(LOOK_EVERY).await;
                gateway.follow_config().await;
            }
        }));
    }

    /// Applies any edit, so that a new rule holds for the very next request.
    pub(crate) async fn follow_config(self: &Arc<Self>) {
        let Some(source) = self.source.get() else { return };
        let mut seen = source.seen.lock().await;
        let mut now = stamps(&seen.0);
        if now == seen.1 {
            return;
        }
        // Another program may rewrite its own file all the time, so the wait is bounded.
        for _ in 0..10 {
            sleep(SETTLING).await;
            if std::mem::replace(&mut now, stamps(&seen.0)) == now {
                break;
            }
        }
        seen.1 = now;
        match (source.load)() {
            Ok(config) => {
                tracing::info!("the config has changed");
                if config.files != seen.0 {
                    *seen = (config.files.clone(), stamps(&config.files));
                }
                self.apply(config);
                self.keep_listed();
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
