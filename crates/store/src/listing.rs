use std::time::{Duration, SystemTime};

use crate::StoreError;

const HASHED_RUN: usize = 16 << 10;

/// What a server offered when it was last asked.
#[derive(Debug, Clone)]
pub struct Listing {
    pub tools: Vec<Tool>,
    /// Of the tools alone: equal digests can share a search index.
    pub digest: String,
    pub listed_at: SystemTime,
    /// The protocol revision that the server spoke.
    pub protocol: String,
    pub instructions: Option<String>,
    /// Its prompts and resources, as JSON.
    pub offers: String,
    /// What was wrong with single tools, in words for the user.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tool {
    pub name: String,
    /// The whole definition as JSON. Text takes a tenth of the memory of a parsed tree.
    pub definition: String,
}

impl Tool {
    pub(crate) fn digest(tools: &[Self]) -> String {
        // BLAKE3 is several times as fast on long runs of bytes.
        let (mut hasher, mut run) = (blake3::Hasher::new(), Vec::new());
        for text in tools.iter().flat_map(|tool| [&tool.name, &tool.definition]) {
            run.extend_from_slice(text.as_bytes());
            hasher.update(run.drain(..run.len() - run.len() % HASHED_RUN).as_slice());
        }
        hasher.update(&run).finalize().to_hex().to_string()
    }
}

impl Listing {
    pub fn new(
        tools: Vec<Tool>,
        protocol: String,
        instructions: Option<String>,
        problems: Vec<String>,
    ) -> Self {
        let digest = Tool::digest(&tools);
        let (listed_at, offers) = (SystemTime::now(), String::new());
        Self { tools, digest, listed_at, protocol, instructions, offers, problems }
    }

    /// Equal for two listings that offer the same, whenever they were made.
    pub fn version(&self) -> String {
        let content = serde_json::json!([self.digest, self.instructions, self.offers]);
        blake3::hash(content.to_string().as_bytes()).to_string()
    }
}

/// Why a server could not be started or listed.
#[derive(Debug, Clone)]
pub struct Failure {
    pub at: SystemTime,
    pub reason: String,
}

impl Failure {
    pub fn now(reason: String) -> Self {
        Self { at: SystemTime::now(), reason }
    }
}

/// The listing of a server that no gateway has refreshed for this long is dropped.
pub(crate) const FORGET_AFTER: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// Listings and failures, each under the fingerprint of its server.
pub trait Listings: Send + Sync {
    fn listing(&self, server: &str) -> Result<Option<Listing>, StoreError>;

    /// The [version](Listing::version) of its listing.
    fn version(&self, server: &str) -> Result<Option<String>, StoreError> {
        Ok(self.listing(server)?.map(|listing| listing.version()))
    }

    fn save_listing(&self, server: &str, listing: &Listing) -> Result<(), StoreError>;

    /// The server's last failure, unless it has been listed since.
    fn failure(&self, server: &str) -> Result<Option<Failure>, StoreError>;

    fn save_failure(&self, server: &str, failure: &Failure) -> Result<(), StoreError>;
}
