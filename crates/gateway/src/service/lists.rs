//! The lists that a client holds, and when they go out of date.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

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
    fn in_snapshot(self, snapshot: &Snapshot) -> &Arc<RawValue> {
        snapshot.derived.lists[self as usize].get_or_init(|| {
            let items: Vec<Value> = match self {
                Self::Tools => snapshot.tools(),
                Self::Prompts => snapshot.offers().prompts.definitions(),
                Self::Resources => snapshot.offers().resources.definitions(),
                Self::Templates => snapshot.offers().templates.definitions(),
            };
            serde_json::value::to_raw_value(&items).unwrap_or_default().into()
        })
    }
}

/// Each list as the client last knew it, once it has asked.
#[derive(Default)]
pub(super) struct Known(Mutex<[Option<Arc<RawValue>>; 4]>);

impl Known {
    pub fn learn(&self, list: List, snapshot: &Snapshot) -> RawObject {
        let (items, mut result) = (list.in_snapshot(snapshot), RawObject::default());
        self.0.lock().unwrap_or_else(PoisonError::into_inner)[list as usize] = Some(items.clone());
        result.set(list.method_and_key().1, items);
        result
    }

    /// Waits until one of `lists` is not as the client knows it.
    pub async fn outdated(&self, gateway: &Gateway, lists: &[List]) -> List {
        let find = |snapshot: &Snapshot| {
            let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            lists.iter().copied().find(|list| {
                known[*list as usize].as_mut().is_some_and(|known| {
                    std::mem::replace(known, list.in_snapshot(snapshot).clone()).get()
                        != known.get()
                })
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
