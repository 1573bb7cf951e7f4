use std::{io, path::PathBuf};

/// Why there is no token. Text from outside is already redacted.
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("it needs a login")]
    Needed,
    #[error("its login has expired")]
    Expired,
    #[error("its login lacks the scope {0}, which belongs in its oauth.scopes")]
    Scope(String),
    /// The next sign-in will ask for it.
    #[error("its login lacks the scope {0}")]
    StepUp(String),
    #[error("its login asked for the scope {0}, but the server still misses it")]
    NotGranted(String),
    #[error("its login cannot be renewed at present: {0}")]
    Renewal(String),
    #[error("another toolsift has been renewing its login for too long")]
    Busy,
    #[error("the keychain cannot be used: {0}")]
    Keychain(String),
    #[error("its login in {0} is damaged, or its key has left the keychain")]
    Damaged(String),
    #[error("its login in {0} is from a newer toolsift")]
    Newer(String),
    #[error(transparent)]
    Store(#[from] toolsift_store::StoreError),
    #[error("the config has a `store`, which keeps every login\n  help: leave out --store")]
    Shared,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("its sign-in service cannot be found: {0}")]
    Discovery(String),
    #[error("a login needs https, or else loopback for both the server and its sign-in service")]
    Insecure,
    #[error(
        "toolsift cannot register as a client: {0}\n  help: register one with the service and \
         set oauth.client_id, or put a token in the server's headers"
    )]
    Registration(String),
    #[error(
        "cannot listen on port {port}: {cause}\n  help: free it, or change oauth.callback_port"
    )]
    Port { port: u16, cause: io::Error },
    #[error("the sign-in service refused: {0}")]
    Refused(String),
    #[error(
        "the answer does not name its issuer, so it may be another service's\n  help: if you \
         trust the server, add --allow-missing-issuer"
    )]
    NoIssuer,
    #[error("nobody signed in within 10 minutes")]
    Abandoned,
    #[error("the sign-in failed: {0}")]
    Failed(String),
}

impl LoginError {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
