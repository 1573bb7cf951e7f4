//! Lossless JSON-RPC framing for rmcp.
//!
//! rmcp decodes results into its own types, which drops unknown fields and misreads some
//! shapes. A proxy cannot afford that, so [`decode`] reads only the envelope and hands rmcp
//! the result as text, a [`RawObject`]. rmcp routes it like any other, and
//! [`LineTransport`] writes the same text out again.

mod buffer;
mod decode;
mod era;
pub mod headers;
mod lines;
mod raw;
mod relayed;
mod sender;
mod shortcut;
mod side;
mod stdio;
pub mod trace;

pub use buffer::make_room;
pub use decode::{Decoded, Malformed, Results, UNREADABLE, decode};
pub use era::{Era, MODERN};
pub use lines::LineTransport;
pub use raw::RawObject;
pub use relayed::Relayed;
pub use shortcut::{Shortcut, answer_to, cancelled};
pub use side::Side;
pub use stdio::serve_stdio;

/// Precedes the method of each client's request that we answer with a [`RawObject`]. Only a
/// custom request may be answered so, and rmcp refuses one that has a standard name.
pub const RAW: &str = "toolsift/";

/// Marks a notification or request to a client as part of one of the client's own requests,
/// so that over HTTP it travels on that request's stream.
#[derive(Debug, Clone)]
pub struct During(pub rmcp::model::RequestId);

/// The largest message accepted from a client or a server.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Why a larger one is refused.
pub fn too_large() -> String {
    format!("it is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)
}
