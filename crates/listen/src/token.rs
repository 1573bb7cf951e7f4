//! The tokens that we make: for an identity, and for a gateway whose user has set none.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use toolsift_config::{HTTP_TOKEN_VARIABLE, Secret, create_private_folder};

/// The format's version is in the name, so that the content can be the token alone.
const FILE: &str = "http-token-v1";

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot use {}: {cause}\n  help: delete it to get a new token, or set {HTTP_TOKEN_VARIABLE}",
    path.display()
)]
pub struct TokenError {
    path: PathBuf,
    cause: io::Error,
}

/// The token in `folder` and its file, which is made on first use.
pub fn stored_token(folder: &Path) -> Result<(Secret, PathBuf), TokenError> {
    let path = folder.join(FILE);
    let created = if path.exists() { Ok(()) } else { create(folder, &path) };
    match created.and_then(|()| read(&path)) {
        Ok(token) => Ok((token, path)),
        Err(cause) => Err(TokenError { path, cause }),
    }
}

fn create(folder: &Path, path: &Path) -> io::Result<()> {
    create_private_folder(folder)?;
    // A temporary file is private from the start, and appears whole.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", unguessable()?)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        // Unless another gateway was first.
        Err(failure) if !path.exists() => Err(failure.error),
        _ => Ok(()),
    }
}

fn read(path: &Path) -> io::Result<Secret> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it"));
    }
    match toolsift_config::read_text(path).map_err(io::Error::other)?.trim() {
        "" => Err(io::Error::other("it is empty")),
        token => Ok(token.to_owned().into()),
    }
}

/// Its prefix lets a scanner for leaked secrets know it.
pub fn new_token() -> io::Result<Secret> {
    Ok(format!("toolsift_{}", unguessable()?).into())
}

pub(crate) fn unguessable() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
