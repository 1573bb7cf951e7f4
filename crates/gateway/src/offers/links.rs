//! Which server a URI leads to, including those that only a result has named.

use dashmap::DashMap;
use serde_json::value::RawValue;
use toolsift_wire::RawObject;

use super::{MARK, marked};
use crate::snapshot::Snapshot;

/// Past this, a link is marked in place of being remembered.
const MOST_LINKS: usize = 100_000;

/// The server that first gave each unlisted URI.
pub(crate) struct Links(DashMap<blake3::Hash, String>);

impl Default for Links {
    fn default() -> Self {
        Self(DashMap::with_shard_amount(4))
    }
}

impl Links {
    /// The position of the server that has `uri`, and the URI as that server knows it.
    pub(super) fn resolve<'a>(
        &self,
        snapshot: &Snapshot,
        uri: &'a str,
    ) -> Option<(usize, &'a str)> {
        let readable = &snapshot.offers().readable;
        let (server, uri) = match uri.rsplit_once(MARK) {
            Some((own, server)) if snapshot.position(server).is_some() => {
                (snapshot.position(server), own)
            }
            _ => (self.claimant(snapshot, uri).or_else(|| likeliest(snapshot, uri)), uri),
        };
        Some((server.filter(|server| readable.contains(server))?, uri))
    }

    fn claimant(&self, snapshot: &Snapshot, uri: &str) -> Option<usize> {
        match self.0.get(&blake3::hash(uri.as_bytes())) {
            Some(server) => snapshot.position(&server),
            None => snapshot.offers().lister(uri),
        }
    }

    /// Sees to it that the links among `result`'s blocks lead back to `server`. A result in
    /// which none would go astray keeps every byte.
    pub fn secure(&self, snapshot: &Snapshot, server: &str, result: &mut RawObject, list: &str) {
        let server = snapshot.position(server).filter(|it| snapshot.offers().readable.contains(it));
        let has_links = || result.text(list).is_some_and(|blocks| blocks.contains("\"uri\""));
        let Some(server) = server.filter(|_| has_links()) else { return };
        let mut blocks: Vec<Box<RawValue>> = result.get(list).unwrap_or_default();
        let mut is_changed = false;
        for raw in &mut blocks {
            if let Some(block) = self.secured(snapshot, server, raw.get())
                && let Ok(block) = RawValue::from_string(block.to_string())
            {
                (*raw, is_changed) = (block, true);
            }
        }
        if is_changed {
            result.set(list, &blocks);
        }
    }

    /// The block with its URI marked, if it needs that.
    fn secured(&self, snapshot: &Snapshot, server: usize, block: &str) -> Option<RawObject> {
        let mut block = RawObject::parse(block).ok()?;
        // A prompt's message holds a block, and a block may hold a resource.
        if let Some(key) = ["content", "resource"].into_iter().find(|key| block.text(key).is_some())
        {
            let inner = self.secured(snapshot, server, block.text(key)?)?;
            block.set_text(key, inner.to_string());
            return Some(block);
        }
        let uri: String = block.get("uri")?;
        match self.claimant(snapshot, &uri) {
            // A server may not pass its link off as another's.
            _ if uri.contains(MARK) => {}
            Some(claimant) if claimant == server => return None,
            None if self.0.len() < MOST_LINKS => {
                self.0.insert(blake3::hash(uri.as_bytes()), snapshot.servers[server].name.clone());
                return None;
            }
            _ => {}
        }
        block.set("uri", &marked(&uri, &snapshot.servers[server]));
        Some(block)
    }
}

/// For a URI that nobody has claimed, such as a link from before a restart: the one server that
/// could have it. It is never tried on several, which would tell each what the others hold.
fn likeliest(snapshot: &Snapshot, uri: &str) -> Option<usize> {
    let offers = snapshot.offers();
    let scheme = uri.split_inclusive(':').next()?;
    let lists_scheme = |server: usize| {
        let mut listed = offers.resources.offers.iter().chain(&offers.templates.offers);
        listed.any(|offer| offer.server == server && offer.own.starts_with(scheme))
    };
    // A tool names the page that shows its results.
    let is_page_of = |server: usize| {
        let mut tools = snapshot.catalog().of_server(server).iter();
        scheme == "ui:" && tools.any(|tool| tool.tool().definition.contains(uri))
    };
    let only = |fits: &dyn Fn(usize) -> bool| {
        let mut servers = offers.readable.iter().copied().filter(|server| fits(*server));
        servers.next().filter(|_| servers.next().is_none())
    };
    only(&is_page_of).or_else(|| only(&lists_scheme)).or_else(|| only(&|_| true))
}
