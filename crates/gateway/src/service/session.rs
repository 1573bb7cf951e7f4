//! What is known of a client between its requests.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures::StreamExt;
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{JsonObject, ResourceUpdatedNotificationParam},
    service::RequestContext,
};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use toolsift_downstream::{Abilities, Audience, Caller, Era, Level};

use super::{
    MAX_SUBSCRIPTIONS,
    exchange::{BACKLOG, masked, pass_on},
    lists::{Known, List},
};
use crate::{Gateway, offers::text};

pub struct Service {
    pub(super) gateway: Arc<Gateway>,
    /// Whether it is the gateway's only client.
    pub(super) is_alone: bool,
    pub(super) known: Arc<Known>,
    /// A legacy client's subscriptions, by URI.
    pub(super) watching: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
    /// As a legacy client has described itself. A modern one does so in each request.
    client: Mutex<Caller>,
    announcer: OnceLock<AbortOnDropHandle<()>>,
}

impl Service {
    /// For one session, or one stateless request, of a gateway that has many clients.
    pub fn shared(gateway: Arc<Gateway>) -> Self {
        static CLIENTS: AtomicU64 = AtomicU64::new(1);
        let client = Caller { client: CLIENTS.fetch_add(1, Relaxed), ..Caller::default() };
        let (known, watching, announcer) = Default::default();
        Self { gateway, is_alone: false, known, watching, client: client.into(), announcer }
    }

    pub(super) fn alone(gateway: Arc<Gateway>) -> Self {
        Self { is_alone: true, ..Self::shared(gateway) }
    }

    pub(super) async fn greet(&self, era: Era, capabilities: &Value, peer: &Peer<RoleServer>) {
        let asides = (self.is_alone && era == Era::Legacy).then(|| {
            let ((sender, mut asides), peer) = (mpsc::channel(BACKLOG), peer.clone());
            let published = self.gateway.published.clone();
            tokio::spawn(async move {
                while let Some(aside) = asides.recv().await {
                    let aside = masked(aside, &published.current().settings.masker);
                    pass_on(aside, &peer, None, None).await;
                }
            });
            sender
        });
        self.describe(|client| {
            (client.era, client.asides) = (era, asides);
            client.abilities = Abilities::of(capabilities);
        });
        // The instructions are the servers' own.
        if self.gateway.published.current().is_passthrough {
            self.gateway.wait_for(List::Tools).await;
        }
        self.gateway.dump_instructions().await;
    }

    pub(super) fn caller(&self, context: &RequestContext<RoleServer>) -> Caller {
        let era = context.protocol_version().map_or(Era::Legacy, |it| Era::of(it.as_str()));
        let known = self.client().clone();
        if era == Era::Legacy {
            return known;
        }
        let abilities = Abilities::of(declared(context));
        if self.is_alone && (known.era != era || known.abilities != abilities) {
            self.describe(|client| (client.era, client.abilities) = (era, abilities.clone()));
        }
        let log_level = context.meta.get("io.modelcontextprotocol/logLevel").and_then(Level::named);
        Caller { era, abilities, log_level, ..known }
    }

    pub(super) fn set_log_level(&self, params: &JsonObject) -> Result<(), ErrorData> {
        let level = params.get("level").and_then(Level::named);
        let level = level.ok_or(ErrorData::invalid_params("`level` is not a log level", None))?;
        self.describe(|client| client.log_level = Some(level));
        Ok(())
    }

    /// Tells a legacy client of each list that changes, for as long as its session lasts.
    pub(super) fn announce_changes(&self, peer: Peer<RoleServer>) {
        let (gateway, known) = (self.gateway.clone(), self.known.clone());
        let _ = self.announcer.set(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut told = Default::default();
            loop {
                let list = known.outdated(&gateway, &List::ALL, &mut told).await;
                let _ = peer.send_notification(list.changed()).await;
            }
        })));
    }

    pub(super) async fn watch(
        &self,
        params: &JsonObject,
        peer: &Peer<RoleServer>,
    ) -> Result<(), ErrorData> {
        let (uri, peer) = (text(params, "uri")?.to_owned(), peer.clone());
        let first = self.gateway.watch(&uri).await?;
        let mut watching = self.watching.lock().unwrap_or_else(PoisonError::into_inner);
        if watching.len() >= MAX_SUBSCRIPTIONS {
            let message = format!("a client may subscribe to {MAX_SUBSCRIPTIONS} resources");
            return Err(ErrorData::invalid_request(message, None));
        }
        let mut updates = self.gateway.updates(uri.clone(), Some(first));
        let relay = tokio::spawn(async move {
            while let Some(update) = updates.next().await {
                let update = ResourceUpdatedNotificationParam::new(update.changed);
                let _ = peer.notify_resource_updated(update).await;
            }
        });
        watching.insert(uri, AbortOnDropHandle::new(relay));
        Ok(())
    }

    fn describe(&self, change: impl FnOnce(&mut Caller)) {
        let mut client = self.client();
        change(&mut client);
        if self.is_alone {
            self.gateway.serve(Audience::One(client.clone()));
        }
    }

    fn client(&self) -> MutexGuard<'_, Caller> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The capabilities in a modern request.
pub(super) fn declared(context: &RequestContext<RoleServer>) -> &Value {
    context.meta.get("io.modelcontextprotocol/clientCapabilities").unwrap_or(&Value::Null)
}
