//! Legacy sessions: each its identity's own, bounded in number, and ended when idle.

use std::{
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::http::{HeaderMap, StatusCode};
use dashmap::DashMap;
use futures::{Stream, StreamExt, stream};
use rmcp::{
    ErrorData, ServerHandler, model::ServerJsonRpcMessage,
    transport::common::http_header::HEADER_SESSION_ID,
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolsift_config::{HttpSettings, Identity};

use crate::{
    channel::Channel, headers::single, limiter::too_many, pass::Pass, refusal::Refusal,
    replies::Messages, token::unguessable,
};

pub(crate) struct Sessions {
    open: Arc<DashMap<String, Arc<Session>>>,
    most: usize,
    timeout: Duration,
}

pub(crate) struct Session {
    pub id: String,
    owner: Identity,
    pub channel: Channel,
    unrelated: tokio::sync::Mutex<Messages>,
    ended: CancellationToken,
    activity: Mutex<Activity>,
}

struct Activity {
    visits: usize,
    last: Instant,
    /// Dropping it ends the current GET stream.
    listener: Option<DropGuard>,
}

/// A session while a request or stream uses it, which keeps it from expiring.
pub(crate) struct Visit(Arc<Session>);

impl Sessions {
    pub fn new(settings: &HttpSettings) -> Self {
        Self {
            open: Arc::default(),
            most: settings.max_sessions,
            timeout: settings.session_timeout,
        }
    }

    pub fn start(&self, pass: &Pass, handler: impl ServerHandler) -> Result<Visit, Refusal> {
        self.make_room(pass)?;
        let id =
            unguessable().map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        let ended = CancellationToken::new();
        let (channel, unrelated) = Channel::open(handler, ended.clone());
        let activity = Mutex::new(Activity { visits: 0, last: Instant::now(), listener: None });
        let owner = pass.identity.clone();
        let session =
            Arc::new(Session { id, owner, channel, unrelated: unrelated.into(), ended, activity });
        self.open.insert(session.id.clone(), session.clone());
        let visit = Visit::new(&session);
        let (open, timeout) = (self.open.clone(), self.timeout);
        let revoked = pass.for_session().revoked();
        tokio::spawn(async move {
            tokio::select! {
                () = session.ended.cancelled() => {}
                () = session.expired(timeout) => {}
                () = revoked => {}
            }
            session.ended.cancel();
            open.remove(&session.id);
        });
        Ok(visit)
    }

    /// To anyone but its owner, a session does not exist.
    pub fn find(&self, pass: &Pass, headers: &HeaderMap) -> Result<Visit, Refusal> {
        let id = single(headers, HEADER_SESSION_ID)?.ok_or_else(|| {
            let cause = format!("{HEADER_SESSION_ID} is missing. Send `initialize` to get one");
            Refusal::new(StatusCode::BAD_REQUEST, cause)
        })?;
        let own = self.open.get(id).filter(|session| session.owner == pass.identity);
        own.map(|session| Visit::new(&session)).ok_or_else(|| {
            let cause = "the session has ended, or is on another replica. Send `initialize` again. \
                         Behind a load balancer, the likely cause is a lack of session affinity";
            Refusal::new(StatusCode::NOT_FOUND, cause)
        })
    }

    pub fn end(&self, id: &str) {
        if let Some((_, session)) = self.open.remove(id) {
            session.ended.cancel();
        }
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    /// Many clients leave without saying so, and must not keep new ones out. An identity only
    /// ever ends its own.
    fn make_room(&self, pass: &Pass) -> Result<(), Refusal> {
        let share = match pass.is_alone {
            true => usize::MAX,
            false => pass.limits.max_sessions.min(self.most.div_ceil(2)),
        };
        if self.open.len() < share.min(self.most) {
            return Ok(());
        }
        let own = || self.open.iter().filter(|one| one.owner.name == pass.identity.name);
        let has_its_share = own().count() >= share;
        if !has_its_share && self.open.len() < self.most {
            return Ok(());
        }
        let idle = own().filter_map(|one| Some((one.idle_for()?, one.id.clone())));
        let (_, id) = idle.max().ok_or_else(|| {
            if has_its_share {
                let cause = format!("this identity is at its limit of {share} sessions in use");
                let setting = match share == pass.limits.max_sessions {
                    true => "its `max_sessions`",
                    false => "`max_sessions` in [http], of which it may have half",
                };
                return too_many(&cause, setting, Duration::ZERO);
            }
            let cause = format!("all {} sessions are in use. Raise `max_sessions`", self.most);
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        self.end(&id);
        Ok(())
    }
}

impl Session {
    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn idle_for(&self) -> Option<Duration> {
        let activity = self.activity();
        (activity.visits == 0).then(|| activity.last.elapsed())
    }

    async fn expired(&self, timeout: Duration) {
        while let Some(left) = timeout.checked_sub(self.idle_for().unwrap_or_default()) {
            sleep(left).await;
        }
    }
}

impl Visit {
    fn new(session: &Arc<Session>) -> Self {
        session.activity().visits += 1;
        Self(session.clone())
    }

    /// The messages that belong to no request. A new stream ends the one before, whose client
    /// may be gone without our knowing.
    pub fn listen(self) -> impl Stream<Item = Box<ServerJsonRpcMessage>> {
        let replaced = self.ended.child_token();
        self.activity().listener = Some(replaced.clone().drop_guard());
        let next = |visit: Self| async move {
            let message = visit.unrelated.lock().await.recv().await?;
            Some((message, visit))
        };
        stream::unfold(self, next).take_until(replaced.cancelled_owned())
    }
}

impl Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut activity = self.activity();
        activity.visits -= 1;
        activity.last = Instant::now();
    }
}
