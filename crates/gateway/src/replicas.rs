//! Keeping in step with the other replicas, through the store that they share.

use std::{collections::HashMap, sync::Arc};

use tokio::task::spawn_blocking;
use toolsift_store::StoreError;

use crate::{
    Gateway,
    gateway::or_warn,
    snapshot::{Health, Link, ServerEntry},
};

/// For each server, the last version in the store that made us list it ourselves.
type Checked = HashMap<String, String>;

impl Gateway {
    /// As last seen, so it costs nothing. True without Redis.
    pub fn store_is_reachable(&self) -> bool {
        self.store.check().is_ok()
    }

    /// Takes on what other replicas store, and puts back what the store has lost.
    pub(crate) fn keep_in_step(self: &Arc<Self>) {
        let Some(mut changes) = self.store.changes() else { return };
        let gateway = self.clone();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            let mut checked = Checked::new();
            loop {
                let gateway = gateway.clone();
                checked = spawn_blocking(move || gateway.step(checked)).await.unwrap_or_default();
                if changes.changed().await.is_err() {
                    return;
                }
            }
        }));
    }

    fn step(&self, mut checked: Checked) -> Checked {
        for server in &self.published.current().servers {
            if let Some(link) = &server.link {
                or_warn(self.follow_listing(server, link, &mut checked));
            }
        }
        self.review_again(|_| true);
        checked
    }

    fn follow_listing(
        &self,
        server: &ServerEntry,
        link: &Arc<Link>,
        checked: &mut Checked,
    ) -> Result<(), StoreError> {
        let (own, fingerprint) = (server.listing.as_ref(), &link.fingerprint);
        let Some(version) = self.listings.version(fingerprint)? else {
            return own.map_or(Ok(()), |own| self.listings.save_listing(fingerprint, own));
        };
        if own.is_some_and(|own| own.version() == version) {
            return Ok(());
        }
        // Ours may be running, and may be another release than theirs, so only its own word counts.
        // It is asked once for each version, or two that differ would ask in turn for ever.
        if matches!(server.health, Health::Up) {
            if checked.insert(fingerprint.clone(), version.clone()) != Some(version) {
                let (link, dropped) = (link.clone(), link.dropped.clone());
                tokio::spawn(
                    dropped.run_until_cancelled_owned(async move { link.server.list().await }),
                );
            }
        } else if let Some(listing) = self.listings.listing(fingerprint)? {
            let review = self.reviewer.review(&server.key, &listing);
            self.published.update(&server.name, fingerprint, |now| {
                if !matches!(now.health, Health::Up) {
                    (now.listing, now.review) = (Some(listing.into()), review);
                }
            });
        }
        Ok(())
    }
}
