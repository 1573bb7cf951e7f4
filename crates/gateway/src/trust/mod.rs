//! Definitions that have changed since the user approved them, and what follows from that.

mod difference;
mod review;

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;
use toolsift_config::Trust;
use toolsift_shape::text::{one_line, visible};
use toolsift_store::StoreError;

use crate::{
    Gateway,
    naming::tool_name,
    snapshot::{ServerEntry, Snapshot},
};
pub use difference::{ChangeKind, Part};
pub(crate) use review::{Review, Reviewer};

/// What becomes of a change until it is approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Withheld,
    CountsAsWrite,
}

#[derive(Debug, Clone)]
pub struct Change {
    /// Its full name. Without one, it is the server's instructions that changed.
    pub tool: Option<String>,
    pub kind: ChangeKind,
    pub parts: Vec<Part>,
    pub effect: Option<Effect>,
    own_name: Option<String>,
}

/// One server's changes at one moment. To approve them accepts nothing that came later.
#[derive(Clone)]
pub struct Pending {
    /// Any may be taken out, and then stays unapproved.
    pub changes: Vec<Change>,
    server: Arc<ServerEntry>,
}

impl Pending {
    pub fn server(&self) -> &str {
        &self.server.name
    }

    pub fn is_of(&self, name_or_key: &str) -> bool {
        self.server.name == name_or_key || self.server.key == name_or_key
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApproveError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Unreadable(String),
    #[error("the approval of {0} changed meanwhile\n  help: run `toolsift approve` again")]
    Overtaken(String),
}

impl ServerEntry {
    /// Whether the model is kept from a tool, or else from the instructions.
    pub fn withholds(&self, tool: Option<&str>) -> bool {
        self.trust == Trust::Pinned
            && (self.review.failure.is_some() || self.review.difference(tool).is_some())
    }

    pub fn is_newly_read_only(&self, tool: &str) -> bool {
        self.review.is_unknown
            || self.review.difference(Some(tool)).is_some_and(|it| it.is_newly_read_only)
    }

    /// As the model may read them.
    pub fn instructions(&self) -> Option<String> {
        let text = self.listing.as_ref()?.instructions.as_deref()?;
        (!self.withholds(None)).then(|| visible(text))
    }

    /// Why something of it is withheld, and the remedy.
    pub fn why_withheld(&self) -> String {
        match &self.review.failure {
            Some(failure) => format!("the server is pinned, and {}", one_line(failure)),
            None => format!(
                "changed since the user's approval. Ask the user to review it with `toolsift \
                 approve {}`",
                self.name
            ),
        }
    }

    /// What is wrong with the record of its approval, for the user.
    pub fn approval_problem(&self) -> Option<String> {
        let effect = match self.trust {
            Trust::Pinned => "its tools are withheld",
            Trust::Watched if self.review.is_unknown => "its tools count as writes",
            Trust::Watched => "its changes go unnoticed",
        };
        let failure = self.review.failure.as_ref().map(|failure| format!("{effect}: {failure}"));
        failure.or(self.review.lost.as_ref().map(|file| {
            format!("no first listing is trusted while the damaged record {file} exists")
        }))
    }

    fn awaits_approval(&self) -> bool {
        let Review { differences, failure, is_unknown, .. } = &*self.review;
        match self.trust {
            Trust::Pinned => failure.is_some() || !differences.is_empty(),
            Trust::Watched => *is_unknown || differences.iter().any(|it| it.is_newly_read_only),
        }
    }
}

impl Snapshot {
    pub(crate) fn changes(&self, server: &ServerEntry) -> Vec<Change> {
        let longer = self.longer_names(server);
        let changes = server.review.differences.iter().map(|difference| {
            let own_name = difference.tool.as_deref();
            let tool = own_name.map(|name| tool_name(&server.name, name, &longer));
            // The policy may vouch for it.
            let is_write = |name: &String| {
                self.catalog().find(name).is_some_and(|it| !self.catalog().access(it).is_read_only)
            };
            let effect = match difference.kind {
                ChangeKind::Removed => None,
                _ if server.withholds(own_name) => Some(Effect::Withheld),
                _ => (difference.is_newly_read_only && tool.as_ref().is_some_and(is_write))
                    .then_some(Effect::CountsAsWrite),
            };
            let (kind, parts) = (difference.kind, difference.parts.clone());
            Change { tool, kind, parts, effect, own_name: difference.tool.clone() }
        });
        changes.collect()
    }
}

impl Gateway {
    /// For every server, whether or not anything has changed.
    pub fn pending(&self) -> Vec<Pending> {
        let snapshot = self.published.current();
        let servers = snapshot.servers.iter().cloned();
        servers.map(|server| Pending { changes: snapshot.changes(&server), server }).collect()
    }

    pub fn approve(&self, Pending { changes, server }: &Pending) -> Result<(), ApproveError> {
        if let Some(failure) = &server.review.failure {
            return Err(ApproveError::Unreadable(failure.clone()));
        }
        let Some(listing) = server.listing.as_ref().filter(|_| !changes.is_empty()) else {
            return Ok(());
        };
        let chosen: HashSet<_> = changes.iter().map(|change| change.own_name.as_deref()).collect();
        let is_stored = self.reviewer.approve(&server.key, (listing, &server.review), &chosen)?;
        is_stored.ok_or_else(|| ApproveError::Overtaken(server.name.clone()))
    }

    /// Takes on what was approved elsewhere. While nothing waits for that, it reads nothing.
    pub(crate) fn follow_approvals(&self) {
        let snapshot = self.published.current();
        let any = || snapshot.servers.iter().any(|server| server.awaits_approval());
        if *snapshot.derived.awaits_approval.get_or_init(any) {
            self.review_again(ServerEntry::awaits_approval);
        }
    }

    pub(crate) fn review_again(&self, is_wanted: fn(&ServerEntry) -> bool) {
        for server in &self.published.current().servers {
            if is_wanted(server)
                && let (Some(listing), Some(link)) = (&server.listing, &server.link)
                && self.reviewer.is_outdated(&server.key, &server.review)
            {
                let review = self.reviewer.review(&server.key, listing);
                self.published.update(&server.name, &link.fingerprint, |now| {
                    // A newer listing has come with a review of its own.
                    if Arc::ptr_eq(&now.review, &server.review) {
                        now.review = review;
                    }
                });
            }
        }
    }
}
