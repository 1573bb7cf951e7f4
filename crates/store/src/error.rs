use std::path::PathBuf;

use toolsift_config::STORE_KEY_VARIABLE;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} cannot be used ({cause}); check its folder's free space and permissions", path.display())]
    File { path: PathBuf, cause: rusqlite::Error },
    #[error("the store at {address} cannot be reached ({cause}); check `store`, and Redis")]
    Unreachable { address: String, cause: String },
    #[error("the store at {address} refused ({cause}); check Redis's memory, role and ACL")]
    Refused { address: String, cause: String },
    #[error(
        "the store keeps logins and masked values only encrypted; set {STORE_KEY_VARIABLE} to the \
         same secret for every replica"
    )]
    NoKey,
    #[error(
        "what the store holds does not open with this {STORE_KEY_VARIABLE}; give every replica the \
         same one"
    )]
    WrongKey,
    #[error("encryption failed")]
    Unsealed,
}

impl StoreError {
    /// An outage is logged when it begins and ends, so nobody need log these.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }
}
