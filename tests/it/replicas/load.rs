//! Clients that call without pause, and what became of each call.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{JoinHandle, spawn},
};

use serde_json::json;
use toolsift_testkit::{Home, Listening, eventually};

use super::try_call;

const CLIENTS_OF_A_USER: usize = 2;

pub struct Load {
    shared: Arc<Shared>,
    clients: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    serials: AtomicU64,
    is_over: AtomicBool,
    calls: Mutex<Vec<Call>>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub user: usize,
    /// Rises in the order in which calls begin.
    pub serial: u64,
    pub has_failed: bool,
}

impl Load {
    pub fn start(users: &[Listening]) -> Self {
        let shared = Arc::<Shared>::default();
        let clients = (0..users.len() * CLIENTS_OF_A_USER).map(|client| {
            let user = client % users.len();
            let (gateway, shared) = (users[user].clone(), shared.clone());
            spawn(move || {
                while !shared.is_over.load(SeqCst) {
                    let serial = shared.serials.fetch_add(1, SeqCst);
                    let arguments = json!({ "steps": 1, "pause": 10, "serial": serial });
                    let result = try_call(&gateway, "s__progress", arguments);
                    let has_failed = result.as_deref() != Some("done");
                    shared.calls.lock().unwrap().push(Call { user, serial, has_failed });
                }
            })
        });
        let load = Self { clients: clients.collect(), shared };
        load.go_on();
        load
    }

    pub fn next_serial(&self) -> u64 {
        self.shared.serials.load(SeqCst)
    }

    /// Waits until each user has made some more calls.
    pub fn go_on(&self) {
        let from = self.next_serial();
        eventually("the load goes on", || {
            let calls = self.shared.calls.lock().unwrap();
            let new = |user| calls.iter().filter(|it| it.user == user && it.serial >= from).count();
            (0..self.clients.len() / CLIENTS_OF_A_USER).all(|user| new(user) >= 20)
        });
    }

    /// Returns the calls that failed. Every other ran, and none ran twice.
    pub fn finish(mut self, servers: &Home) -> Vec<Call> {
        self.shared.is_over.store(true, SeqCst);
        self.clients.drain(..).for_each(|client| client.join().unwrap());
        let mut ran = HashSet::new();
        for serial in servers.events("s", "serial") {
            assert!(ran.insert(serial.parse::<u64>().unwrap()), "call {serial} ran twice");
        }
        let calls = self.shared.calls.lock().unwrap();
        assert!(calls.iter().all(|call| call.has_failed || ran.contains(&call.serial)));
        let failed = Vec::from_iter(calls.iter().filter(|call| call.has_failed).cloned());
        println!("{} calls, of which {} failed", calls.len(), failed.len());
        failed
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
    }
}
