//! What a server sends unasked.

use std::{collections::HashMap, sync::Arc};

use rmcp::{
    ClientHandler, Peer, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken,
        SubscriptionFilter,
    },
    service::NotificationContext,
};
use tokio::{
    sync::{mpsc, watch},
    time::{Duration, sleep, timeout},
};

use crate::handshake::NEWEST_LEGACY;

/// How long the first listing waits for the subscription that would report its changes.
const SUBSCRIBE_WAIT: Duration = Duration::from_secs(2);
const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);

type ProgressRoutes = HashMap<ProgressToken, mpsc::Sender<ProgressNotificationParam>>;

#[derive(Clone, Default)]
pub(crate) struct Handler {
    /// Marked whenever the server's tools change.
    pub changes: watch::Sender<()>,
    pub progress: Arc<std::sync::Mutex<ProgressRoutes>>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let toolsift = Implementation::new("toolsift", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), toolsift)
            .with_protocol_version(NEWEST_LEGACY)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.send_replace(());
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        if let Ok(routes) = self.progress.lock()
            && let Some(call) = routes.get(&progress.progress_token)
        {
            // A flood is thinned out, since each report replaces the one before.
            let _ = call.try_send(progress);
        }
    }
}

impl Handler {
    /// A modern server reports changes only on a stream that we open, and reopen.
    pub async fn subscribe(&self, peer: Peer<RoleClient>) {
        let (subscribed, mut first) = mpsc::channel::<()>(1);
        let changes = self.changes.clone();
        tokio::spawn(async move {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            let mut subscribed = Some(subscribed);
            while let Ok(mut subscription) = peer.listen(filter.clone()).await {
                if subscribed.take().is_none() {
                    // Nobody was listening for a while.
                    changes.send_replace(());
                }
                if subscription.acknowledged().tools_list_changed != Some(true) {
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
