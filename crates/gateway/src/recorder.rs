//! The call log, written off the call path.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use tokio::{task::spawn_blocking, time::sleep};
use toolsift_store::{CallLog, Event, Happening, StoreError};

use crate::{Gateway, gateway::or_warn};

/// Events gather for this long, and are then written together.
const GATHERING: Duration = Duration::from_secs(1);

pub(crate) struct Recorder {
    state_dir: PathBuf,
    /// Set by `serve`. Commands from a shell follow one another, so they count as one client.
    pub client: OnceLock<String>,
    unwritten: Mutex<Vec<Event>>,
    log: Mutex<Option<CallLog>>,
}

impl Recorder {
    pub fn new(state_dir: PathBuf) -> Arc<Self> {
        let (client, unwritten, log) = Default::default();
        Arc::new(Self { state_dir, client, unwritten, log })
    }

    pub fn events(&self) -> Result<Vec<Event>, StoreError> {
        CallLog::open(&self.state_dir)?.events()
    }

    fn write(&self, max_bytes: usize) -> Result<(), StoreError> {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        let events =
            std::mem::take(&mut *self.unwritten.lock().unwrap_or_else(PoisonError::into_inner));
        let open = log.take().map_or_else(|| CallLog::open(&self.state_dir), Ok)?;
        log.insert(open).append(&events, max_bytes)
    }
}

impl Gateway {
    /// `text` without any secret that the config knows of.
    pub(crate) fn redacted(&self, text: &str) -> String {
        let redactors = &self.published.current().settings.redactors;
        redactors.iter().fold(text.to_owned(), |text, redactor| redactor.redact(&text))
    }

    pub(crate) fn record(&self, started: Instant, what: Happening) {
        let (recorder, max_bytes) =
            (&self.recorder, self.published.current().settings.log.max_bytes);
        if max_bytes == 0 {
            return;
        }
        let client = recorder.client.get().map_or("shell", String::as_str).to_owned();
        let mut unwritten = recorder.unwritten.lock().unwrap_or_else(PoisonError::into_inner);
        unwritten.push(Event { at: SystemTime::now(), client, took: started.elapsed(), what });
        if unwritten.len() == 1 {
            let (recorder, closing) = (recorder.clone(), self.closing.clone());
            self.tasks.spawn(async move {
                closing.run_until_cancelled(sleep(GATHERING)).await;
                let _ = spawn_blocking(move || or_warn(recorder.write(max_bytes))).await;
            });
        }
    }
}
