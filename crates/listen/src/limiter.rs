//! How much each identity may ask. Only requests count, so whatever ends one gets through.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::http::{StatusCode, header};
use rmcp::model::{ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use serde_json::Value;
use tokio::time::Instant;
use toolsift_config::Limits;
use toolsift_wire::RawObject;

use crate::refusal::Refusal;

const MINUTE: Duration = Duration::from_secs(60);
const MOST_IDENTITIES: usize = 16_384;
/// For each identity. Past this, the answer to the oldest counts as a new request.
const MOST_QUESTIONS: usize = 1024;

#[derive(Default)]
pub(crate) struct Limiter(Mutex<HashMap<String, Arc<Mutex<Usage>>>>);

#[derive(Default)]
struct Usage {
    /// Each request puts this off by its share of a minute, and it may lie a minute ahead.
    paid_at: Option<Instant>,
    requests: usize,
    subscriptions: usize,
    /// A modern client answers by repeating its request, with the state that the question had.
    questions: VecDeque<blake3::Hash>,
}

/// A request that is under way.
pub(crate) struct Turn {
    usage: Arc<Mutex<Usage>>,
    is_subscription: bool,
}

impl Limiter {
    pub fn admit(
        &self,
        name: &str,
        limits: Limits,
        request: &ClientRequest,
    ) -> Result<Turn, Refusal> {
        let (shared, is_subscription) = (self.usage(name)?, is_subscription(request));
        let mut usage = lock(&shared);
        if !usage.takes_as_answer(request) {
            let (most, what, setting) = match is_subscription {
                true => (limits.max_sessions, "subscriptions", "its `max_sessions`"),
                false => (limits.concurrency, "requests", "its `concurrency`"),
            };
            if *usage.open(is_subscription) >= most {
                let cause = format!("this identity is at its limit of {most} open {what}");
                return Err(too_many(&cause, setting, Duration::ZERO));
            }
            usage.pay(limits.requests_per_minute)?;
        }
        *usage.open(is_subscription) += 1;
        Ok(Turn { usage: shared.clone(), is_subscription })
    }

    fn usage(&self, name: &str) -> Result<Arc<Mutex<Usage>>, Refusal> {
        let mut all = lock(&self.0);
        if let Some(usage) = all.get(name) {
            return Ok(usage.clone());
        }
        if all.len() >= MOST_IDENTITIES {
            // Forgetting any other would lift its limits.
            let now = Some(Instant::now());
            all.retain(|_, usage| Arc::strong_count(usage) > 1 || lock(usage).paid_at > now);
        }
        if all.len() >= MOST_IDENTITIES {
            let cause = format!("{MOST_IDENTITIES} identities are busy. Try again later");
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause));
        }
        Ok(all.entry(name.to_owned()).or_default().clone())
    }
}

impl Usage {
    fn open(&mut self, is_subscription: bool) -> &mut usize {
        if is_subscription { &mut self.subscriptions } else { &mut self.requests }
    }

    fn pay(&mut self, per_minute: usize) -> Result<(), Refusal> {
        let (now, share) = (Instant::now(), MINUTE / per_minute.try_into().unwrap_or(u32::MAX));
        let paid_at = self.paid_at.unwrap_or(now).max(now) + share;
        if paid_at > now + MINUTE {
            let cause = format!("this identity is at its limit of {per_minute} requests a minute");
            return Err(too_many(&cause, "its `requests_per_minute`", paid_at - now - MINUTE));
        }
        self.paid_at = Some(paid_at);
        Ok(())
    }

    /// Once for each question that was really asked, or any request could pose as an answer.
    fn takes_as_answer(&mut self, request: &ClientRequest) -> bool {
        let ClientRequest::CustomRequest(request) = request else { return false };
        let member = |key| request.params.as_ref()?.get(key).filter(|value| !value.is_null());
        let Some(state) = member("requestState").or(member("inputResponses")) else { return false };
        let question = question(state);
        let at = self.questions.iter().position(|asked| *asked == question);
        at.and_then(|at| self.questions.remove(at)).is_some()
    }
}

impl Turn {
    /// Ends it with this answer, which may be a question to the client.
    pub fn end(self, answer: &ServerJsonRpcMessage) {
        let JsonRpcMessage::Response(answer) = answer else { return };
        let member = |key| RawObject::peek(&answer.result, key);
        if member("resultType") == Some(r#""input_required""#) {
            let state = member("requestState").and_then(|state| serde_json::from_str(state).ok());
            let questions = &mut lock(&self.usage).questions;
            questions.truncate(MOST_QUESTIONS - 1);
            questions.push_front(question(&state.unwrap_or_default()));
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *lock(&self.usage).open(self.is_subscription) -= 1;
    }
}

/// Questions without a state are all alike.
fn question(state: &Value) -> blake3::Hash {
    blake3::hash(state.as_str().unwrap_or_default().as_bytes())
}

pub(crate) fn is_subscription(request: &ClientRequest) -> bool {
    matches!(request, ClientRequest::SubscriptionsListenRequest(_))
}

pub(crate) fn too_many(cause: &str, setting: &str, wait: Duration) -> Refusal {
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("{cause}. Wait, or raise {setting}"))
        .with(header::RETRY_AFTER, (wait.as_secs() + 1).to_string())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_forgets_only_those_at_rest() {
        let (limiter, ping) = (Limiter::default(), ClientRequest::PingRequest(Default::default()));
        let limits = Limits { requests_per_minute: 1, ..Limits::default() };
        let admits = |name: &str| limiter.admit(name, limits, &ping).is_ok();
        assert!((0..MOST_IDENTITIES).all(|name| admits(&name.to_string())));
        assert!(!admits("new"));
        lock(&lock(&limiter.0)["7"]).paid_at = None;
        assert!(admits("new") && !admits("8"));
        assert_eq!(lock(&limiter.0).len(), MOST_IDENTITIES);
    }
}
