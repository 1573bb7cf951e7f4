use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("the model is not downloaded. Run `toolsift index`")]
    NotDownloaded,
    #[error(
        "cannot download {file} of {repository}: {cause}. Run `toolsift index` to try again, or \
         set HF_ENDPOINT to a mirror"
    )]
    Download { repository: String, file: String, cause: String },
    #[error("the download of {0} does not have its pinned SHA-256, and was thrown away")]
    Checksum(String),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("`{name}` is not a folder, nor one of fastembed's models, which are: {known}")]
    UnknownModel { name: String, known: String },
    #[error(
        "{} has no model.onnx. Set search.model to a folder with an ONNX model and its \
         tokenizer.json", .0.display()
    )]
    NoModelIn(PathBuf),
    #[error(
        "ONNX Runtime cannot be loaded: {0}. Install it and set search.onnx_runtime to its \
         library, or use embeddings = \"auto\""
    )]
    NoRuntime(String),
    #[error("the model in {} does not work: {cause}. Replace it, or delete it and run `toolsift index`", folder.display())]
    Broken { folder: PathBuf, cause: String },
}

impl EmbedError {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }

    pub(crate) fn broken(folder: &std::path::Path, cause: impl ToString) -> Self {
        Self::Broken { folder: folder.to_owned(), cause: cause.to_string() }
    }
}
