//! One supervised state machine for each MCP server.
//!
//! A [`Server`] is a handle to a supervisor task, which starts the server on demand, lists
//! it whenever it connects or changes, and backs off when it fails. The supervisor holds
//! at most one connection, and a stdio connection owns its whole process tree.
//!
//! A [`CallError`] says whether the call was not sent or its outcome is unknown. Only the
//! first kind is ever sent again.

mod backoff;
mod call;
mod caller;
mod connection;
mod error;
mod handler;
mod handshake;
mod http;
mod idle;
mod inventory;
mod process;
mod request;
mod server;
mod supervisor;
mod switchboard;
mod watch;

pub use call::{Call, Origin, wants_input};
pub use caller::{Abilities, Aside, Audience, Caller, ELICIT, Level, PROGRESS, Question};
pub use error::{CallError, StartError};
pub use http::{BadMark, check_header_marks};
pub use inventory::{Inventory, Offers};
#[cfg(unix)]
pub use process::open_files::raise_open_files;
pub use server::{Answer, Host, Observer, Server};
pub use toolsift_wire::Era;
pub use watch::Updates;

/// Waits until `find` finds something in a value that changes.
pub async fn until<V, T>(
    value: &tokio::sync::watch::Sender<V>,
    mut find: impl FnMut(&V) -> Option<T>,
) -> T {
    let mut value = value.subscribe();
    loop {
        if let Some(found) = find(&value.borrow_and_update()) {
            return found;
        }
        let _ = value.changed().await;
    }
}

/// Changes a value that is seldom watched. Waking even nobody takes eight locks.
fn change<V>(value: &tokio::sync::watch::Sender<V>, change: impl FnOnce(&mut V)) {
    value.send_if_modified(|it| {
        change(it);
        !value.is_closed()
    });
}
