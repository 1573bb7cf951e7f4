use std::path::Path;

use crate::{Listing, StoreError, Tool};

/// What the user has accepted of one server. Definitions are kept whole, to show how they change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Approved {
    /// Equals [`Approved::digest_of`] a listing that is exactly this.
    pub digest: String,
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
}

impl Approved {
    pub fn new(tools: Vec<Tool>, instructions: Option<String>) -> Self {
        Self { digest: digest(&Tool::digest(&tools), instructions.as_deref()), instructions, tools }
    }

    pub fn digest_of(listing: &Listing) -> String {
        digest(&listing.digest, listing.instructions.as_deref())
    }
}

fn digest(tools: &str, instructions: Option<&str>) -> String {
    blake3::hash(format!("{tools}{}", instructions.unwrap_or_default()).as_bytes()).to_string()
}

/// One value for each server, which is replaced whole.
pub trait Approvals: Send + Sync {
    /// Costs the same however many tools there are.
    fn digest(&self, server: &str) -> Result<Option<String>, StoreError>;

    fn get(&self, server: &str) -> Result<Option<Approved>, StoreError>;

    /// Stores `new` if the stored digest is still `expected`, and says whether it was.
    fn replace(
        &self,
        server: &str,
        expected: Option<&str>,
        new: &Approved,
    ) -> Result<bool, StoreError>;

    /// The file that changes when something is approved, if there is one.
    fn file(&self) -> Option<&Path> {
        None
    }

    /// Where a damaged record lies, if one does. A server without a value may have had one there.
    fn lost(&self) -> Option<String> {
        None
    }
}
