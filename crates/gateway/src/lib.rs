//! The gateway's tools, and the one path that every call takes.
//!
//! A [`Gateway`] publishes what it knows of its servers as an immutable snapshot, which is
//! swapped whole when a listing arrives. [`Gateway::search`] answers from the snapshot
//! alone. [`Gateway::call`] resolves a name in it, checks the arguments, and sends them on.
//! [`serve_stdio`] offers both to an MCP client.

mod access;
mod arguments;
mod call;
mod catalog;
mod direct;
mod dump;
mod edits;
mod embeddings;
mod era;
mod exported;
mod gateway;
mod mask;
mod metrics;
mod naming;
mod offered;
mod offers;
mod recorder;
mod reload;
mod replicas;
mod results;
mod scripts;
mod search;
mod service;
mod snapshot;
mod status;
mod team;
mod tools;
mod trust;
mod tuning;
mod upkeep;
mod vet;

pub use call::{CallFailure, CallRequest, Reader, Route, ToolResult};
pub use dump::DumpError;
pub use embeddings::NoEmbeddings;
pub use exported::ExportError;
pub use gateway::Gateway;
pub use naming::{is_under, server_names};
pub use offered::{Offered, schema_text};
pub use results::{ReadError, ReadRequest};
pub use search::{
    Answered, Candidate, Explanation, Format, SearchError, SearchReply, SearchRequest,
};
pub use service::{ServeError, Service, serve_stdio};
pub use status::{ServerStatus, State};
#[cfg(unix)]
pub use toolsift_downstream::raise_open_files;
pub use trust::{ApproveError, Change, ChangeKind, Effect, Part, Pending};
pub use tuning::{Proposal, TuneError};
pub use upkeep::Scope;

/// Two letters for each byte. Without digits, no mask takes an id for a number.
fn letters(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|half| char::from(b'a' + half))
        .collect()
}
