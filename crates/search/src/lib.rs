//! Tool text in, ranked tools out. No MCP and no async.
//!
//! An [`Index`] holds each [`Document`]'s terms in tantivy. A [`Query`] is the user's text
//! as terms, with their [`Synonyms`]; it is never parsed as syntax. [`Index::rank`] scores
//! one against the other with BM25F.

mod folders;
mod index;
mod names;
mod query;
mod rank;
mod terms;

pub use index::{Document, Index, IndexError};
pub use names::near_names;
pub use query::{Query, Synonyms};
pub use rank::{Hit, Ranking};
