//! What the model reads. Everything here is a pure function.
//!
//! A [`Signature`] writes a tool's JSON Schema in a notation like TypeScript's, at the most
//! detail that fits a number of tokens. [`estimate_tokens`] is the measure.
//!
//! A schema is read once (`read`) into `types`, which `notation` writes at any `detail`.

mod comments;
mod detail;
mod notation;
mod notes;
mod pieces;
mod read;
mod references;
mod signature;
pub mod text;
mod tokens;
mod types;
mod visible;

pub use signature::{Rendered, Signature};
pub use tokens::estimate_tokens;
pub use visible::strip_hidden;
