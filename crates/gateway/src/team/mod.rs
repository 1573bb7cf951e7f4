//! One gateway for many identities.
//!
//! Each identity gets a [`Gateway`] of its own, whose snapshot has only what its profile allows,
//! its own masks, and its own handles to the servers. All other code works on whichever gateway it
//! is given, so no route can forget to ask whose request it serves.

mod lens;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::Semaphore;
use toolsift_config::Identity;

use crate::Gateway;
pub(crate) use lens::Lens;

/// Longer than a call stays parked.
const FORGET_AFTER: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Team {
    /// With the time at which each was last wanted.
    members: Mutex<HashMap<Identity, (Arc<Gateway>, Instant)>>,
    /// For the processes of all identities together.
    processes: Arc<Semaphore>,
}

impl Team {
    pub fn new(max_processes: usize) -> Self {
        Self { members: Mutex::default(), processes: Semaphore::new(max_processes).into() }
    }

    /// Until its view is made anew, a member keeps servers running that the config has dropped.
    pub fn follow_config(&self) {
        self.members().values().for_each(|(member, _)| drop(member.published.current()));
    }

    fn members(&self) -> MutexGuard<'_, HashMap<Identity, (Arc<Gateway>, Instant)>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Gateway {
    /// This gateway as `identity` has it.
    pub fn of(self: &Arc<Self>, identity: &Identity) -> Arc<Self> {
        let Identity { name, profile } = identity;
        if name.is_empty() && profile.is_none() {
            return self.clone();
        }
        if let Some((member, wanted_at)) = self.team.members().get_mut(identity) {
            *wanted_at = Instant::now();
            return member.clone();
        }
        let member = match profile {
            // A profile's identities share its index and its vectors.
            Some(profile) if name.is_empty() => {
                let member = self.through(Lens::profile(profile), name);
                member.keep_embedded();
                member
            }
            _ => {
                let of_profile =
                    self.of(&Identity { name: String::new(), profile: profile.clone() });
                of_profile.through(Lens::identity(name, self.team.processes.clone()), name)
            }
        };
        let mut members = self.team.members();
        members.retain(|_, (member, wanted_at)| {
            Arc::strong_count(member) > 1 || wanted_at.elapsed() < FORGET_AFTER
        });
        members.entry(identity.clone()).or_insert((member, Instant::now())).0.clone()
    }

    fn through(self: &Arc<Self>, lens: Lens, owner: &str) -> Arc<Self> {
        let root = Some(self.root().clone());
        Arc::new(Self::sharing(self.shared.clone(), self.published.through(lens), root, owner))
    }

    /// The gateway that has every server, and follows the config.
    pub(crate) fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.root.as_ref().unwrap_or(self)
    }
}

/// The key under which `owner` stores something. Nobody can spell a key of another's: the user
/// who runs the gateway has those without a slash.
pub(crate) fn owned(owner: &str, key: &str) -> String {
    let key = key.replace('/', "");
    if owner.is_empty() { key } else { format!("{}/{key}", blake3::hash(owner.as_bytes())) }
}
