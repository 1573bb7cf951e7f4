//! The call log. The call path only queues a note; counting, redacting and writing are done
//! later, for many notes at once.

mod privacy;
mod record;
mod sample;

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{sync::Notify, task::spawn_blocking, time::timeout};
use toolsift_store::{CallLog, Event, Store, StoreError, Tokens};

use crate::{Gateway, gateway::or_warn, snapshot::Published};
pub(crate) use record::Fault;
use sample::{Estimator, Sample};

/// Notes gather for this long, or until they take `BATCH_BYTES`.
const GATHERING: Duration = Duration::from_secs(1);
const BATCH_BYTES: usize = 256 << 10;
/// When the disk is this far behind, notes are dropped.
const MOST_BYTES: usize = 4 << 20;
/// The text that is counted for one batch. Further results are judged by their length.
const SAMPLED_BYTES: usize = 32 << 10;

pub(crate) struct Recorder {
    store: Store,
    /// Set by `serve`.
    client: OnceLock<Arc<str>>,
    queue: Mutex<Queue>,
    sampled: AtomicUsize,
    is_full: Notify,
    log: Mutex<Option<Arc<dyn CallLog>>>,
}

#[derive(Default)]
struct Queue {
    notes: Vec<Note>,
    bytes: usize,
    dropped: usize,
}

/// An event that is not yet counted or redacted.
struct Note {
    event: Event,
    unshaped: Option<Sample>,
    /// Absent if shaping changed nothing.
    shaped: Option<Sample>,
}

impl Note {
    fn bytes(&self) -> usize {
        let Event { subject, hits, arguments, result, .. } = &self.event;
        let texts = hits.iter().chain(arguments).chain(result).chain([subject]);
        size_of::<Self>() + texts.map(String::len).sum::<usize>()
    }
}

impl Recorder {
    pub fn new(store: Store) -> Arc<Self> {
        let (client, queue, sampled, is_full, log) = Default::default();
        Arc::new(Self { store, client, queue, sampled, is_full, log })
    }

    /// From now on, events are of this run and not of the shell.
    pub fn name_client(&self) -> &str {
        self.client.get_or_init(|| {
            let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            // Replicas in containers all have the same process id.
            format!("{started}-{}", getrandom::u32().unwrap_or_default() % 1_000_000).into()
        })
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sample(&self, take: impl FnOnce(bool) -> Sample) -> Sample {
        let sample = take(self.sampled.load(Relaxed) < SAMPLED_BYTES);
        self.sampled.fetch_add(sample.held(), Relaxed);
        sample
    }

    fn write(&self, published: &Published) -> Result<(), StoreError> {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        let Queue { notes, dropped, .. } = std::mem::take(&mut *self.queue());
        self.sampled.store(0, Relaxed);
        if dropped > 0 {
            tracing::warn!("the call log cannot keep up, and has left out {dropped} entries");
        }
        let (snapshot, mut estimator) = (published.current(), Estimator::default());
        let events = notes.into_iter().map(|Note { mut event, unshaped, shaped }| {
            let [before, after] = [unshaped, shaped]
                .map(|sample| sample.map(|sample| estimator.tokens(&event.subject, &sample)));
            event.tokens = before.map(|before| Tokens { before, after: after.unwrap_or(before) });
            privacy::clean(&mut event, &snapshot);
            event
        });
        let (events, max_bytes) = (Vec::from_iter(events), snapshot.settings.log.max_bytes);
        drop(snapshot);
        // The log was turned off meanwhile, which must not empty it.
        if max_bytes == 0 {
            return Ok(());
        }
        let open = log.take().map_or_else(|| self.store.call_log(), Ok)?;
        log.insert(open).append(&events, max_bytes)
    }
}

impl Gateway {
    pub fn call_log(&self) -> Result<Arc<dyn CallLog>, StoreError> {
        self.store.call_log()
    }

    /// The first note of a batch starts its writer, so nothing wakes an idle gateway.
    fn enqueue(&self, note: Note) {
        let mut queue = self.recorder.queue();
        let (before, after) = (queue.bytes, queue.bytes + note.bytes());
        if after > MOST_BYTES {
            queue.dropped += 1;
            return;
        }
        queue.notes.push(note);
        queue.bytes = after;
        drop(queue);
        if before < BATCH_BYTES && after >= BATCH_BYTES {
            self.recorder.is_full.notify_one();
        }
        // A call that is dropped along with the runtime has nobody to write for it.
        if before == 0 && tokio::runtime::Handle::try_current().is_ok() {
            let (recorder, closing) = (self.recorder.clone(), self.closing.clone());
            let published = self.root.as_deref().unwrap_or(self).published.clone();
            self.tasks.spawn(async move {
                closing.run_until_cancelled(timeout(GATHERING, recorder.is_full.notified())).await;
                let _ = spawn_blocking(move || or_warn(recorder.write(&published))).await;
            });
        }
    }
}
