//! Requests that wait for a modern client's answers. Such a client cannot be asked while it
//! waits: it is sent away with the questions and a handle, and repeats its request with both.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use futures::FutureExt;
use rmcp::{ErrorData, model::JsonObject};
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use toolsift_wire::RawObject;

use super::exchange::{Exchange, PATIENCE};

/// Past this, the oldest is cancelled.
const MOST_PARKED: usize = 1024;

const OURS: &str = "toolsift-";
/// What the handles of this process start with.
static HERE: LazyLock<String> =
    LazyLock::new(|| format!("{OURS}{:016x}-", RandomState::new().hash_one(())));

/// Whether `retry` answers a question that another replica asked.
pub(crate) fn is_parked_elsewhere(retry: &JsonObject) -> bool {
    let handle = retry.get("requestState").and_then(Value::as_str);
    handle.is_some_and(|handle| handle.starts_with(OURS) && !handle.starts_with(&*HERE))
}

#[derive(Default)]
pub(crate) struct Parking {
    parked: Mutex<VecDeque<Parked>>,
    hasher: RandomState,
}

struct Parked {
    handle: String,
    digest: u64,
    exchange: Exchange,
    _expiry: AbortOnDropHandle<()>,
}

impl Parking {
    /// Of what a request asks for, so that answers serve no other. The order of keys is ignored.
    pub(super) fn digest(&self, method: &str, params: &JsonObject) -> u64 {
        self.hasher.hash_one((method, ["name", "uri", "arguments"].map(|key| params.get(key))))
    }

    /// Lets the work go on by itself, and returns the result that asks its questions.
    pub(super) fn park(
        self: &Arc<Self>,
        digest: u64,
        mut exchange: Exchange,
    ) -> Result<RawObject, ErrorData> {
        let internal = |cause: &dyn ToString| ErrorData::internal_error(cause.to_string(), None);
        let mut random = [0; blake3::OUT_LEN];
        getrandom::fill(&mut random).map_err(|cause| internal(&cause))?;
        let handle = format!("{}{}", *HERE, blake3::Hash::from(random));
        let requests = exchange.open.iter().map(|question| {
            let asked = &question.asked;
            (&question.key, json!({ "method": asked.method, "params": asked.params }))
        });
        let result = json!({
            "resultType": "input_required",
            "inputRequests": Value::from_iter(requests),
            "requestState": handle,
        });

        let work = AbortOnDropHandle::new(tokio::spawn(exchange.work));
        exchange.work = work.map(move |done| done.map_err(|cause| internal(&cause))?).boxed();
        let (parking, expired) = (Arc::downgrade(self), handle.clone());
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(PATIENCE).await;
            parking.upgrade().inspect(|it| it.lock().retain(|parked| parked.handle != expired));
        }));
        let mut parked = self.lock();
        parked.truncate(MOST_PARKED - 1);
        parked.push_front(Parked { handle, digest, exchange, _expiry });
        Ok(RawObject::of(&result))
    }

    /// The request that `params` repeats, with its answers delivered. A handle serves once.
    pub(super) fn resume(&self, digest: u64, params: &JsonObject) -> Option<Exchange> {
        let handle = params.get("requestState")?;
        let mut parked = self.lock();
        let position = parked.iter().position(|it| *handle == it.handle && it.digest == digest)?;
        let mut exchange = parked.remove(position)?.exchange;
        for question in std::mem::take(&mut exchange.open) {
            match params.get("inputResponses").and_then(|answers| answers.get(&question.key)) {
                Some(answer) => drop(question.answer.send(Ok(answer.clone()))),
                None => exchange.open.push(question),
            }
        }
        Some(exchange)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Parked>> {
        self.parked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
