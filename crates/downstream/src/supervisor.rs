//! The state machine of one server.
//!
//! | From | On | To |
//! |---|---|---|
//! | Stopped | a demand | Starting |
//! | Starting | the handshake | Running |
//! | Running | its listing, if it was never called | Stopped |
//! | Running | its `idle_timeout` | Stopped |
//! | Starting, Running | a failure | Backoff |
//! | Backoff | a demand, once the wait is over | Starting |
//! | Backoff for want of a login | a new login | Starting |
//! | any | shutdown | Closed |

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{Fuse, FusedFuture},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    task::spawn_blocking,
    time::{Instant, sleep_until},
};
use toolsift_config::{Launch, ServerConfig};
use toolsift_login::Account;

use crate::{
    Era, Host, Inventory, Observer, StartError, backoff::Backoff, connection::Connection, handshake,
};

/// A caller would rather wait out this much of a backoff than be refused.
const SHORT_WAIT: Duration = Duration::from_secs(2);
/// The least time between listings, however often the server announces changes.
const RELIST_INTERVAL: Duration = Duration::from_millis(250);
/// Some servers add tools just after they start, so a change then earns another listing.
const LISTINGS_BEFORE_STOP: usize = 3;

type Reply<T> = oneshot::Sender<Result<T, StartError>>;

pub(crate) enum Demand {
    /// A connection for calls, once its first listing has reached the observer. From then on the
    /// server may hold state, so it stays up.
    Use(Reply<Arc<Connection>>),
    /// A fresh listing, which has reached the observer by the time of the reply.
    List(Reply<()>),
}

impl Demand {
    fn refuse(self, cause: &StartError) {
        match self {
            Self::Use(reply) => drop(reply.send(Err(cause.clone()))),
            Self::List(reply) => drop(reply.send(Err(cause.clone()))),
        }
    }
}

enum State {
    Stopped,
    Starting(Demand),
    Running(Arc<Connection>, Demand, Option<OwnedSemaphorePermit>),
    Backoff { until: Instant, cause: StartError },
    Closed,
}

pub(crate) struct Supervisor {
    pub config: Arc<ServerConfig>,
    pub launch: Launch,
    pub account: Option<Arc<Account>>,
    /// Of the login that the last start had.
    pub signed_in_at: Option<String>,
    pub era: Option<Era>,
    pub observer: Observer,
    pub demands: mpsc::UnboundedReceiver<Demand>,
    pub host: Host,
    pub backoff: Backoff,
    pub private: Option<Arc<Semaphore>>,
}

impl Supervisor {
    pub async fn run(mut self) {
        let mut state = State::Stopped;
        loop {
            state = match state {
                State::Stopped => self.next_demand().await.map_or(State::Closed, State::Starting),
                State::Starting(demand) => self.start(demand).await,
                State::Running(connection, demand, _place) => self.serve(connection, demand).await,
                State::Backoff { until, cause: cause @ StartError::Login(_) } => {
                    self.await_login(until, cause).await
                }
                State::Backoff { until, cause } => self.back_off(until, cause).await,
                State::Closed => break,
            };
        }
        if let Some(account) = &self.account {
            account.settle().await;
        }
    }

    async fn next_demand(&mut self) -> Option<Demand> {
        self.host.closing.run_until_cancelled(self.demands.recv()).await.flatten()
    }

    async fn start(&mut self, demand: Demand) -> State {
        let places = self.private.clone().filter(|_| matches!(self.launch, Launch::Stdio(_)));
        let Ok(place) = places.map(Semaphore::try_acquire_owned).transpose() else {
            demand.refuse(&StartError::Crowded);
            return State::Stopped;
        };
        tracing::info!("starting {}", self.config.key);
        let account = self.account.as_ref();
        self.signed_in_at = account.and_then(|account| account.signed_in_at());
        let greeted =
            handshake::greet(&self.config, &self.launch, account, self.era, &self.host).await;
        match greeted.and_then(|greeted| Connection::new(greeted, self.config.clone())) {
            Ok(connection) => {
                self.era = Some(connection.era());
                State::Running(Arc::new(connection), demand, place)
            }
            Err(StartError::Closed) => State::Closed,
            Err(cause) => {
                report(&self.observer, Err(cause.clone())).await;
                // Those who came meanwhile were waiting for this same start.
                demand.refuse(&cause);
                while let Ok(demand) = self.demands.try_recv() {
                    demand.refuse(&cause);
                }
                self.fail(cause)
            }
        }
    }

    async fn serve(&mut self, connection: Arc<Connection>, first: Demand) -> State {
        let (observer, is_private) = (self.observer.clone(), self.private.is_some());
        let is_public = || !(is_private && connection.was_called.load(Relaxed));
        let list = |after: Instant, is_first: bool| {
            let (connection, observer) = (&connection, &observer);
            Box::pin(async move {
                sleep_until(after).await;
                if is_first && connection.era() == Era::Modern {
                    connection.handler.subscribe(connection.peer.clone()).await;
                }
                let inventory = connection.inventory().await;
                let outcome = inventory.as_ref().map(drop).map_err(Clone::clone);
                if is_public() {
                    report(observer, inventory).await;
                }
                outcome
            })
        };
        let mut changes = connection.handler.changes.subscribe();
        let mut listing: Fuse<_> = list(Instant::now(), true).fuse();
        let (mut listings, mut relist_after) = (0, Instant::now());
        let (mut in_use, mut waiting) = (false, Vec::<Reply<()>>::new());
        let (mut demand, mut callers) = (Some(first), Vec::new());
        let mut idle = Box::pin(connection.activity.idle_for(self.config.timeouts.idle));

        let outcome = loop {
            match demand.take() {
                Some(Demand::Use(reply)) => callers.push(reply),
                Some(Demand::List(reply)) => waiting.push(reply),
                None => {}
            }
            if listings > 0 {
                in_use |= hand_out(&connection, &mut callers);
            }
            if listing.is_terminated() && !waiting.is_empty() {
                listing = list(relist_after, false).fuse();
            }
            tokio::select! {
                biased;
                outcome = &mut listing, if !listing.is_terminated() => {
                    (listings, relist_after) = (listings + 1, Instant::now() + RELIST_INTERVAL);
                    in_use |= hand_out(&connection, &mut callers);
                    let is_settled = !changes.has_changed().unwrap_or(false);
                    if in_use {
                        waiting.drain(..).for_each(|reply| drop(reply.send(outcome.clone())));
                    } else if is_settled || outcome.is_err() || listings >= LISTINGS_BEFORE_STOP {
                        connection.stop().await;
                        break outcome;
                    } else {
                        changes.mark_unchanged();
                        listing = list(relist_after, false).fuse();
                    }
                }
                cause = connection.retired() => break Err(cause),
                () = &mut idle, if in_use && waiting.is_empty() => {
                    connection.retire(StartError::Closed);
                    connection.stop().await;
                    break Ok(());
                }
                Ok(()) = changes.changed(), if listing.is_terminated() => {
                    listing = list(relist_after, false).fuse();
                }
                next = self.next_demand() => match next {
                    Some(next) => demand = Some(next),
                    None => {
                        connection.stop().await;
                        return State::Closed;
                    }
                },
            }
        };

        if let Err(cause) = &outcome
            && !listing.is_terminated()
            && is_public()
        {
            report(&self.observer, Err(cause.clone())).await;
        }
        if let Err(cause) = &outcome {
            callers.into_iter().for_each(|reply| Demand::Use(reply).refuse(cause));
        }
        waiting.into_iter().for_each(|reply| drop(reply.send(outcome.clone())));
        if outcome.is_ok() || connection.answered.load(Relaxed) {
            self.backoff.reset();
        }
        outcome.map_or_else(|cause| self.fail(cause), |()| State::Stopped)
    }

    fn fail(&mut self, cause: StartError) -> State {
        tracing::info!("{} is down: {cause}", self.config.key);
        State::Backoff { until: Instant::now() + self.backoff.fail(), cause }
    }

    /// Backs off, but only until somebody signs in. Then the server is listed unasked.
    async fn await_login(&mut self, until: Instant, cause: StartError) -> State {
        let Some(account) = self.account.clone() else { return State::Stopped };
        let known = self.signed_in_at.clone();
        loop {
            let demand = tokio::select! {
                biased;
                demand = self.next_demand() => demand,
                () = account.signed_in_since(known.as_deref()) => {
                    Some(Demand::List(oneshot::channel().0))
                }
            };
            match demand {
                None => return State::Closed,
                Some(demand) if account.signed_in_at() != known => {
                    self.backoff.reset();
                    return State::Starting(demand);
                }
                Some(demand) if until <= Instant::now() => return State::Starting(demand),
                Some(demand) => demand.refuse(&cause),
            }
        }
    }

    async fn back_off(&mut self, until: Instant, cause: StartError) -> State {
        while let Some(demand) = self.next_demand().await {
            let wait = until.saturating_duration_since(Instant::now());
            if wait > SHORT_WAIT {
                demand.refuse(&StartError::BackingOff { cause: cause.clone().into(), wait });
            } else if self.host.closing.run_until_cancelled(sleep_until(until)).await.is_some() {
                return State::Starting(demand);
            }
        }
        State::Closed
    }
}

/// Whether any caller was still there to take it.
fn hand_out(connection: &Arc<Connection>, callers: &mut Vec<Reply<Arc<Connection>>>) -> bool {
    callers.drain(..).filter_map(|reply| reply.send(Ok(connection.clone())).ok()).count() > 0
}

/// The observer parses and stores, which must not hold up other servers' calls.
async fn report(observer: &Observer, outcome: Result<Inventory, StartError>) {
    let observer = observer.clone();
    let _ = spawn_blocking(move || observer(outcome)).await;
}
