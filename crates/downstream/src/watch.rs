//! Subscriptions to a resource, in either era.

use std::sync::{Arc, MutexGuard, PoisonError};

use futures::{
    StreamExt,
    stream::{BoxStream, unfold},
};
use rmcp::model::{CustomRequest, ServerNotification, SubscriptionFilter};
use serde_json::json;
use tokio::{sync::broadcast::error::RecvError, time::timeout};

use crate::{CallError, Era, connection::Connection};

/// The URI of each update. It ends with the connection, and dropping it unsubscribes.
pub type Updates = BoxStream<'static, String>;

/// One of the clients that share a legacy server's subscription to `uri`.
struct Watcher {
    connection: Arc<Connection>,
    uri: String,
}

impl Watcher {
    fn new(connection: Arc<Connection>, uri: &str) -> Self {
        connection.watched().push(uri.to_owned());
        Self { connection, uri: uri.to_owned() }
    }

    /// An update may name a part of the resource, but `note/10` is no part of `note/1`.
    fn covers(&self, uri: &str) -> bool {
        const SEPARATORS: [char; 3] = ['/', '?', '#'];
        uri.strip_prefix(&self.uri).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(SEPARATORS) || self.uri.ends_with(SEPARATORS)
        })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let (connection, uri) = (self.connection.clone(), std::mem::take(&mut self.uri));
        let mut watched = self.connection.watched();
        if let Some(own) = watched.iter().position(|other| *other == uri) {
            watched.swap_remove(own);
        }
        if !watched.contains(&uri) && !connection.is_retired() {
            tokio::spawn(async move {
                // Somebody may have subscribed again since.
                if !connection.watched().contains(&uri) {
                    let _ = connection.tell_of("resources/unsubscribe", &uri).await;
                }
            });
        }
    }
}

impl Connection {
    pub async fn watch(self: Arc<Self>, uri: &str) -> Result<Updates, CallError> {
        let updates = match self.era() {
            Era::Legacy => self.clone().watch_legacy(uri).await?,
            Era::Modern => self.watch_modern(uri).await?,
        };
        Ok(updates.take_until(async move { self.retired().await }).boxed())
    }

    async fn watch_legacy(self: Arc<Self>, uri: &str) -> Result<Updates, CallError> {
        let (updates, watcher) = (self.handler.updates.subscribe(), Watcher::new(self, uri));
        watcher.connection.tell_of("resources/subscribe", uri).await?;
        let updates = unfold((updates, watcher), |(mut updates, watcher)| async {
            loop {
                let uri = match updates.recv().await {
                    Ok(uri) if watcher.covers(&uri) => uri,
                    Ok(_) => continue,
                    Err(RecvError::Lagged(_)) => watcher.uri.clone(),
                    Err(RecvError::Closed) => return None,
                };
                return Some((uri, (updates, watcher)));
            }
        });
        Ok(updates.boxed())
    }

    async fn watch_modern(&self, uri: &str) -> Result<Updates, CallError> {
        let filter = SubscriptionFilter::builder().resource_subscription(uri).build();
        let subscription = timeout(self.config.timeouts.startup, self.peer.listen(filter)).await;
        let subscription = subscription
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| CallError::Refused("it did not accept the subscription".to_owned()))?;
        let updates = unfold(subscription, |mut subscription| async {
            loop {
                if let ServerNotification::ResourceUpdatedNotification(update) =
                    subscription.next().await.ok()??
                {
                    return Some((update.params.uri, subscription));
                }
            }
        });
        Ok(updates.boxed())
    }

    fn watched(&self) -> MutexGuard<'_, Vec<String>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn tell_of(&self, method: &str, uri: &str) -> Result<(), CallError> {
        let request = CustomRequest::new(method, Some(json!({ "uri": uri })));
        self.request(request, self.config.timeouts.call, None).await.map(drop)
    }
}
