//! What the model reads. Everything here is a pure function.
//!
//! A [`Signature`] writes a tool's JSON Schema in a notation like TypeScript's, at the most
//! detail that fits a number of tokens. [`count_tokens`] is the measure.
//!
//! A schema is read once (`read`) into `types`, which `notation` writes at any `detail`,
//! and [`typescript`] as a module.
//!
//! A result is made smaller by [`compact`], summed up by [`preview`] and paged by [`fitting`].

mod comments;
mod compact;
mod detail;
mod excerpt;
mod fitting;
mod json;
mod notation;
mod notes;
mod pieces;
mod preview;
mod read;
mod references;
mod signature;
pub mod text;
mod tokens;
mod tree;
mod types;
mod typescript;
mod visible;

pub use compact::{COMPACT_LEGEND, compact};
pub use fitting::fitting;
pub use preview::preview;
pub use signature::{Rendered, Signature};
pub use tokens::{TOKENIZER, count_tokens, fits};
pub use typescript::typescript;
pub use visible::strip_hidden;
