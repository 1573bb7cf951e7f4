//! The lists that a client holds, and when they go out of date.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use blake3::Hash;
use rmcp::model::ServerNotification;
use serde_json::{Value, value::RawValue};
use tokio::time::timeout;
use toolsift_wire::RawObject;

use crate::{Gateway, naming::is_under, snapshot::Snapshot};

/// How long a list waits for servers that are not in the cache. Some clients allow only 5 s.
const WAIT: Duration = Duration::from_secs(4);
/// Without search, the list is all that the model will know. Most clients allow 30 s.
const PASSTHROUGH_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn of(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method_and_key().0 == method)
    }

    fn method_and_key(self) -> (&'static str, &'static str) {
        match self {
            Self::Tools => ("tools/list", "tools"),
            Self::Prompts => ("prompts/list", "prompts"),
            Self::Resources => ("resources/list", "resources"),
            Self::Templates => ("resources/templates/list", "resourceTemplates"),
        }
    }

    pub fn changed(self) -> ServerNotification {
        match self {
            Self::Tools => ServerNotification::ToolListChangedNotification(Default::default()),
            Self::Prompts => ServerNotification::PromptListChangedNotification(Default::default()),
            _ => ServerNotification::ResourceListChangedNotification(Default::default()),
        }
    }

    /// Rendered once, however many clients there are.
    fn in_snapshot(self, snapshot: &Snapshot) -> &(Box<RawValue>, Hash) {
        snapshot.derived.lists[self as usize].get_or_init(|| {
            let mut items = Value::from(match self {
                Self::Tools => snapshot.tools(),
                Self::Prompts => snapshot.offers().prompts.definitions(),
                Self::Resources => snapshot.offers().resources.definitions(),
                Self::Templates => snapshot.offers().templates.definitions(),
            });
            snapshot.settings.masker.mask_value(&mut items);
            let items = serde_json::value::to_raw_value(&items).unwrap_or_default();
            let digest = blake3::hash(items.get().as_bytes());
            (items, digest)
        })
    }
}

/// A list as it was, after the client had asked for it so many times.
#[derive(Clone, Copy)]
pub(super) struct Version {
    digest: Hash,
    askings: u64,
}

pub(super) type Versions = [Option<Version>; 4];

/// Each list as the client last knew it, once it has asked.
#[derive(Default)]
pub(super) struct Known(Mutex<Versions>);

impl Known {
    pub fn learn(&self, list: List, snapshot: &Snapshot) -> RawObject {
        let ((items, digest), mut result) = (list.in_snapshot(snapshot), RawObject::default());
        let known = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner)[list as usize];
        *known = Some(Version { digest: *digest, askings: known.map_or(1, |it| it.askings + 1) });
        result.set(list.method_and_key().1, items);
        result
    }

    /// Waits until there is a change of one of `lists` to tell of. A client may listen on several
    /// streams, so each keeps what it has `told`, which stands until the client asks again.
    pub async fn outdated(&self, gateway: &Gateway, lists: &[List], told: &mut Versions) -> List {
        let find = |snapshot: &Snapshot| {
            let known = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            lists.iter().copied().find(|list| {
                let Some(known) = known[*list as usize] else { return false };
                let now = Version { digest: list.in_snapshot(snapshot).1, ..known };
                let told = told[*list as usize].replace(now);
                told.filter(|it| it.askings == known.askings).unwrap_or(known).digest != now.digest
            })
        };
        gateway.published.until(find).await
    }
}

impl Gateway {
    /// Waits a while for the servers that `list` would otherwise lack.
    pub(crate) async fn wait_for(&self, list: List) {
        let snapshot = self.published.current();
        if list == List::Tools && !snapshot.is_passthrough {
            let is_pinned =
                |server: &str| snapshot.settings.pins.iter().any(|pin| is_under(pin, server));
            let awaited =
                snapshot.servers.iter().filter(|it| it.is_starting() && is_pinned(&it.name));
            // They go ahead of the servers that wait their turn to be listed.
            let listings = awaited.filter_map(|server| Some(server.link.as_ref()?.server.list()));
            let _ = timeout(WAIT, futures::future::join_all(listings)).await;
            return;
        }
        let wait = if snapshot.is_passthrough { PASSTHROUGH_WAIT } else { WAIT };
        let deadline = *self.first_list.get_or_init(|| tokio::time::Instant::now() + wait);
        drop(snapshot);
        let are_listed = |snapshot: &Snapshot| !snapshot.servers.iter().any(|it| it.is_starting());
        let _ = tokio::time::timeout_at(deadline, self.published.wait_for(are_listed)).await;
    }
}
