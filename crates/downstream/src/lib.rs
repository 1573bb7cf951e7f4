//! One supervised state machine for each MCP server.
//!
//! A [`Server`] is a handle to a supervisor task, which starts the server on demand, lists
//! it whenever it connects or changes, and backs off when it fails. The supervisor holds
//! at most one connection, and a stdio connection owns its whole process tree.
//!
//! A [`CallError`] says whether the call was not sent or its outcome is unknown. Only the
//! first kind is ever sent again.

mod backoff;
mod connection;
mod error;
mod handler;
mod handshake;
mod http;
mod inventory;
mod process;
mod request;
mod server;
mod supervisor;

pub use error::{CallError, StartError};
pub use handshake::Era;
pub use http::{BadMark, check_header_marks};
pub use inventory::Inventory;
pub use server::{Answer, Call, Observer, Server};
