//! A lossless Streamable HTTP server for rmcp.
//!
//! rmcp's own server answers a call only with a typed result, which loses bytes. So this crate
//! does the framing and leaves the protocol to rmcp. A [`Listener`] admits a request past its
//! guard, and hands the message to a channel: a handler that rmcp runs for a whole legacy
//! session, or for one modern request. What comes back is the reply, as JSON or as a stream.

mod channel;
mod connections;
mod endpoint;
mod guard;
mod headers;
mod listener;
mod oversight;
mod refusal;
mod reply;
mod sessions;
mod token;
mod trace;
mod traffic;

pub use listener::{Address, ListenError, Listener};
pub use oversight::Oversight;
pub use token::{TokenError, stored_token};
