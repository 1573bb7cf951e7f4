//! A lossless Streamable HTTP server for rmcp.
//!
//! rmcp's own server answers a call only with a typed result, which loses bytes. So this crate
//! does the framing and leaves the protocol to rmcp. A [`Listener`] admits a request past its
//! guard, learns its identity at the door, and within that identity's limits hands the message to
//! a handler, which lasts for a whole legacy session or for one modern request.
//! What comes back is the reply, as JSON or as a stream.

mod channel;
mod connections;
mod door;
mod endpoint;
mod guard;
mod headers;
mod keys;
mod limiter;
mod listener;
mod metadata;
mod oidc;
mod oversight;
mod pass;
mod refusal;
mod replies;
mod reply;
mod sessions;
mod sorter;
mod stateless;
mod token;
mod trace;
mod traffic;

pub use door::{Admission, OwnToken};
pub use listener::{Address, ListenError, Listener};
pub use oversight::Oversight;
pub use token::{TokenError, new_token, stored_token};
