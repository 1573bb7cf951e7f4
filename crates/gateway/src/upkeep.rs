//! Listing servers: those that are missing from the cache, and those that have grown old.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::sleep;
use toolsift_store::Listing;

use crate::{
    Gateway,
    gateway::or_warn,
    snapshot::{Health, Link, ServerEntry},
};

/// The pause after a failed listing doubles between these.
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LAST_RETRY: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// Only servers without a cached listing.
    Missing,
}

impl Gateway {
    /// Lists servers, a few at a time. `progress` hears which are still to finish.
    pub async fn list(&self, scope: Scope, mut progress: impl FnMut(&[String])) {
        let mut servers = self.in_listing_order();
        servers.retain(|(server, _)| scope == Scope::All || server.listing.is_none());
        let mut left: Vec<String> = servers.iter().map(|(server, _)| server.name.clone()).collect();
        let mut listings: FuturesUnordered<_> = (servers.iter())
            .map(|(server, link)| async move {
                self.list_in_turn(&server.name, link, scope == Scope::All).await;
                &server.name
            })
            .collect();
        progress(&left);
        while let Some(done) = listings.next().await {
            left.retain(|name| name != done);
            progress(&left);
        }
    }

    /// Keeps each listing present and fresh, in the background, while its server is in use.
    pub(crate) fn keep_listed(self: &Arc<Self>) {
        for (server, link) in self.in_listing_order() {
            if !link.is_kept_up.swap(true, Relaxed) {
                let (gateway, dropped) = (self.clone(), link.dropped.clone());
                let upkeep = async move { gateway.keep_one_listed(&server.name, &link).await };
                tokio::spawn(dropped.run_until_cancelled_owned(upkeep));
            }
        }
    }

    /// A server that failed last time may hang again, so it takes its turn after the others.
    fn in_listing_order(&self) -> Vec<(Arc<ServerEntry>, Arc<Link>)> {
        let snapshot = self.published.current();
        let linked = snapshot.servers.iter();
        let mut linked: Vec<_> =
            linked.filter_map(|server| Some((server.clone(), server.link.clone()?))).collect();
        linked.sort_by_key(|(server, _)| matches!(server.health, Health::Unasked(Some(_))));
        linked
    }

    async fn keep_one_listed(&self, name: &str, link: &Link) {
        let mut retry = FIRST_RETRY;
        loop {
            match self.published_freshness(name) {
                // Timers stand still while a laptop sleeps, so look at the clock now and then.
                Some(left) => sleep(left.min(LAST_RETRY)).await,
                None if self.list_in_turn(name, link, false).await => retry = FIRST_RETRY,
                None => {
                    sleep(retry).await;
                    retry = LAST_RETRY.min(2 * retry);
                }
            }
        }
    }

    /// Whether the server has a fresh listing afterwards.
    async fn list_in_turn(&self, name: &str, link: &Link, even_if_fresh: bool) -> bool {
        let turns = if link.is_remote() { &self.remote_turns } else { &self.local_turns };
        let _turn = turns.acquire().await;
        if !even_if_fresh {
            // A call, or another gateway, may have listed it during the wait.
            if self.published_freshness(name).is_some() {
                return true;
            }
            let stored = or_warn(self.listings.listing(&link.fingerprint));
            if let Some(listing) = stored.filter(|listing| self.freshness(listing).is_some()) {
                let review = self.reviewer.review(&link.config.key, &listing);
                self.published.update(name, &link.fingerprint, |server| {
                    server.review = review;
                    (server.listing, server.health) = (Some(listing.into()), Health::Unasked(None));
                });
                return true;
            }
        }
        link.server.list().await.is_ok()
    }

    fn published_freshness(&self, name: &str) -> Option<Duration> {
        self.freshness(self.published.current().server(name)?.listing.as_ref()?)
    }

    /// How much longer a listing is fresh. One from the future, after a clock change, is not.
    fn freshness(&self, listing: &Listing) -> Option<Duration> {
        self.published
            .current()
            .settings
            .catalog
            .refresh_after
            .checked_sub(listing.listed_at.elapsed().ok()?)
    }
}
