//! From the whole gateway's snapshot to a profile's, and from that to an identity's.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::sync::Semaphore;
use toolsift_config::ServerConfig;

use crate::snapshot::{Link, ServerEntry, Settings, Snapshot};

/// Unless the server has an `idle_timeout` of its own.
const IDLE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Lens {
    kind: Kind,
    last: Mutex<Last>,
}

enum Kind {
    Profile(String),
    Identity { name: String, processes: Arc<Semaphore> },
}

#[derive(Default)]
struct Last {
    source: Weak<Snapshot>,
    view: Arc<Snapshot>,
    /// The identity's own link in place of each of the source's.
    links: Vec<(Weak<Link>, Arc<Link>)>,
}

impl Lens {
    pub fn profile(name: &str) -> Self {
        Self { kind: Kind::Profile(name.to_owned()), last: Mutex::default() }
    }

    pub fn identity(name: &str, processes: Arc<Semaphore>) -> Self {
        Self { kind: Kind::Identity { name: name.to_owned(), processes }, last: Mutex::default() }
    }

    /// It is made anew only when `source` has changed.
    pub fn view(&self, source: &Arc<Snapshot>) -> Arc<Snapshot> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.source.as_ptr() != Arc::as_ptr(source) {
            let mut view = match &self.kind {
                Kind::Profile(name) => narrowed(source, name, &last.view),
                Kind::Identity { name, processes } => {
                    personal(source, name, processes, &mut last.links)
                }
            };
            // A mistake in the config is for those who can mend it.
            (view.derived, view.notice) = (Arc::default(), None);
            (last.source, last.view) = (Arc::downgrade(source), view.into());
        }
        last.view.clone()
    }
}

/// A profile that has left the config has nothing.
fn narrowed(source: &Snapshot, name: &str, before: &Snapshot) -> Snapshot {
    let mut settings = Settings::clone(&source.settings);
    let profile = source.settings.profiles.iter().find(|profile| profile.name == name);
    profile.inspect(|profile| profile.narrow(&mut settings.policy));
    let servers = source.servers.iter().filter(|it| profile.is_some_and(|own| own.has(&it.key)));
    let mut view = before.clone();
    view.renew(servers.map(|server| ServerEntry::clone(server)).collect(), settings.into());
    view.is_passthrough = source.is_passthrough;
    view
}

fn personal(
    source: &Snapshot,
    name: &str,
    processes: &Arc<Semaphore>,
    links: &mut Vec<(Weak<Link>, Arc<Link>)>,
) -> Snapshot {
    let mut view = source.clone();
    let masker = source.settings.masker.of(name);
    view.settings = Settings { masker, ..Settings::clone(&source.settings) }.into();
    let before = std::mem::take(links);
    for server in &mut view.servers {
        let Some(link) = server.link.as_ref().filter(|link| !link.config.is_shared) else {
            continue;
        };
        let known = before.iter().find(|(of, _)| of.as_ptr() == Arc::as_ptr(link));
        let own = known.map_or_else(|| private(link, processes).into(), |(_, own)| own.clone());
        links.push((Arc::downgrade(link), own));
        Arc::make_mut(server).link = links.last().map(|(_, own)| own.clone());
    }
    view
}

fn private(link: &Link, processes: &Arc<Semaphore>) -> Link {
    let mut config = ServerConfig::clone(&link.config);
    config.timeouts.idle.get_or_insert(IDLE);
    Link {
        server: link.server.private_copy(config.into(), processes.clone()),
        fingerprint: link.fingerprint.clone(),
        config: link.config.clone(),
        is_kept_up: true.into(),
        dropped: link.dropped.clone(),
    }
}
