//! Tool text in, ranked tools out. No MCP, no async, and no model of its own.
//!
//! A [`Server`]'s tools become [`Document`]s, helped by a phrasebook of well-known servers.
//! An [`Index`] holds their terms in tantivy, and [`Vectors`] hold their embeddings. A
//! [`Query`] is the user's text as terms, with other wordings from a general vocabulary and
//! the user's [`Synonyms`]; it is never parsed as syntax. [`Index::rank`] measures some
//! twenty signals between the two, and sums them with fitted weights.

mod accents;
mod actions;
mod document;
mod folders;
mod glossary;
mod index;
mod names;
mod phrasebook;
mod products;
mod query;
mod rank;
mod synonyms;
mod terms;
mod vectors;
mod vocabulary;

use accents::without_accents;
pub use document::{Document, Server, Tool};
pub use folders::Folder;
pub use index::{Index, IndexError};
pub use names::near_names;
pub use query::Query;
pub use rank::{Hit, Meaning, Ranking, Reason};
pub use synonyms::Synonyms;
pub use terms::keywords;
pub use vectors::{Vector, Vectors};
