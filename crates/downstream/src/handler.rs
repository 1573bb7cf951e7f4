//! What a server sends unasked.

use std::sync::Arc;

use rmcp::{
    ClientHandler, ErrorData, Peer, RoleClient,
    model::{
        ClientConfig, CustomNotification, CustomRequest, CustomResult, ErrorCode, Implementation,
        ResourceUpdatedNotificationParam, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext},
};
use tokio::{
    sync::{broadcast, mpsc, watch},
    time::{Duration, sleep, timeout},
};
use toolsift_wire::Relayed;

use crate::{Abilities, Audience, handshake::NEWEST_LEGACY, switchboard::Switchboard};

/// How long the first listing waits for the subscription that would report its changes.
const SUBSCRIBE_WAIT: Duration = Duration::from_secs(2);
const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);
const UPDATES_BACKLOG: usize = 64;

#[derive(Clone)]
pub(crate) struct Handler {
    /// What a legacy server was told that the client can do.
    pub declared: Abilities,
    /// Marked whenever the server's tools, prompts or resources change.
    pub changes: watch::Sender<()>,
    /// The URIs of resources whose content has changed.
    pub updates: broadcast::Sender<String>,
    pub switchboard: Arc<Switchboard>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let toolsift = Implementation::new("toolsift", env!("CARGO_PKG_VERSION"));
        let declared = serde_json::from_value(self.declared.to_json()).unwrap_or_default();
        ClientConfig::new(declared, toolsift).with_protocol_version(NEWEST_LEGACY)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.send_replace(());
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.send_replace(());
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.send_replace(());
    }

    async fn on_resource_updated(
        &self,
        update: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.updates.send(update.uri);
    }

    async fn on_custom_notification(
        &self,
        notice: CustomNotification,
        _: NotificationContext<RoleClient>,
    ) {
        if let Some(notice) = Relayed::unwrap(&notice.method, notice.params) {
            self.switchboard.tell(notice);
        }
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        let question = Relayed::unwrap(&request.method, request.params).ok_or(ErrorData::new(
            ErrorCode::METHOD_NOT_FOUND,
            request.method,
            None,
        ))?;
        let answer = context.ct.run_until_cancelled(self.switchboard.ask(question)).await;
        answer.ok_or_else(|| ErrorData::internal_error("cancelled", None))?.map(CustomResult)
    }
}

impl Handler {
    pub fn new(audience: &watch::Receiver<Audience>) -> Self {
        Self {
            declared: audience.borrow().abilities(),
            changes: watch::Sender::new(()),
            updates: broadcast::Sender::new(UPDATES_BACKLOG),
            switchboard: Arc::new(Switchboard::new(audience.clone())),
        }
    }

    /// A modern server reports changes only on a stream that we open, and reopen.
    pub async fn subscribe(&self, peer: Peer<RoleClient>) {
        let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed();
        let lists = lists.resources_list_changed().build();
        let Some(filter) = (peer.peer_info())
            .map(|server| lists.supported_by(&server.capabilities))
            .filter(|filter| *filter != SubscriptionFilter::default())
        else {
            return;
        };
        let (subscribed, mut first) = mpsc::channel::<()>(1);
        let changes = self.changes.clone();
        tokio::spawn(async move {
            let mut subscribed = Some(subscribed);
            while let Ok(mut subscription) = peer.listen(filter.clone()).await {
                if subscribed.take().is_none() {
                    // Nobody was listening for a while.
                    changes.send_replace(());
                }
                if *subscription.acknowledged() == SubscriptionFilter::default() {
                    break;
                }
                while let Ok(Some(_)) = subscription.next().await {
                    changes.send_replace(());
                }
                sleep(RESUBSCRIBE_AFTER).await;
            }
        });
        let _ = timeout(SUBSCRIBE_WAIT, first.recv()).await;
    }
}
