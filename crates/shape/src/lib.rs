//! What the model reads. Everything here is a pure function.
//!
//! A [`Signature`] writes a tool's JSON Schema in a notation like TypeScript's, at the most
//! detail that fits a number of tokens. [`estimate_tokens`] is the measure.

mod detail;
mod notation;
mod references;
mod signature;
pub mod text;
mod tokens;

pub use signature::{Rendered, Signature};
pub use tokens::estimate_tokens;
