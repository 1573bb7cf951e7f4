//! Text in, vectors out.
//!
//! A [`Model`] knows where its files are, and can fetch them. Loaded, it is an [`Embedder`]
//! on one of two engines: the built-in one, which needs nothing installed, or fastembed,
//! which needs ONNX Runtime.

mod built_in;
mod download;
mod error;
mod fast;
mod model;

pub use error::EmbedError;
pub use model::{Engine, Model};

/// Longer texts are cut. Small models were trained on no more, and time grows with length.
const MOST_TOKENS: usize = 128;

pub trait Embedder: Send + Sync {
    /// The vector of one text, of any length. Texts are never batched: in a quantised model
    /// that makes a vector depend on its neighbours.
    fn embed(&self, text: &str) -> Result<Vec<f32>, EmbedError>;
}
