//! Each listing, held against what the user has approved.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use toolsift_config::Paths;
use toolsift_store::{Approvals, Approved, Listing, Store, StoreError};

use super::difference::{self, Difference};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Review {
    /// The digest of the approval that the listing was held against.
    basis: Option<String>,
    pub differences: Vec<Difference>,
    by_tool: HashMap<Option<String>, usize>,
    /// Why the record could not be consulted.
    pub failure: Option<String>,
    /// The record is that of replicas, and it could not be consulted.
    pub is_unknown: bool,
    /// Where the damaged record lies that may have held this server's approval.
    pub lost: Option<String>,
}

impl Review {
    /// Of a tool, or else of the instructions.
    pub fn difference(&self, tool: Option<&str>) -> Option<&Difference> {
        if self.differences.is_empty() {
            return None;
        }
        self.differences.get(*self.by_tool.get(&tool.map(str::to_owned))?)
    }
}

pub(crate) struct Reviewer {
    approvals: Arc<dyn Approvals>,
    /// Two configs may each have a server of one name. Replicas, whose paths may differ, have
    /// their prefix in the store for that.
    config: Option<String>,
}

impl Reviewer {
    pub fn new(store: &Store, paths: &Paths) -> Self {
        // Only the folder is resolved: a link to a config may get a new target with each edit.
        let folder = |path: &Path| {
            let path = std::path::absolute(path).unwrap_or_default();
            let folder = path.parent().unwrap_or(&path);
            folder.canonicalize().unwrap_or(folder.to_owned())
        };
        let config =
            folder(&paths.config_file).join(paths.config_file.file_name().unwrap_or_default());
        // So that a home folder can be moved whole.
        let config = config.strip_prefix(folder(&paths.state_dir)).unwrap_or(&config);
        let config = store.settings().is_none().then(|| config.display().to_string());
        Self { approvals: store.approvals(), config }
    }

    pub fn file(&self) -> Option<&Path> {
        self.approvals.file()
    }

    /// By the entry's key alone, so that no edit to the entry makes it a stranger.
    fn id(&self, key: &str) -> String {
        self.config
            .as_ref()
            .map_or(key.to_owned(), |config| serde_json::json!([config, key]).to_string())
    }

    pub fn review(&self, key: &str, listing: &Listing) -> Arc<Review> {
        let failed = |error: StoreError| Review {
            failure: Some(error.to_string()),
            is_unknown: self.config.is_none(),
            ..Review::default()
        };
        Arc::new(self.compare(&self.id(key), listing).unwrap_or_else(failed))
    }

    fn compare(&self, id: &str, listing: &Listing) -> Result<Review, StoreError> {
        let basis = self.approvals.digest(id)?;
        if basis == Some(Approved::digest_of(listing)) {
            return Ok(Review { basis, ..Review::default() });
        }
        let lost = basis.is_none().then(|| self.approvals.lost()).flatten();
        if basis.is_none() && lost.is_none() {
            // The first listing is trusted, unless another gateway's comes sooner.
            self.approvals.replace(id, None, &whole(listing))?;
        }
        let approved = self.approvals.get(id)?;
        let basis = approved.as_ref().map(|approved| approved.digest.clone());
        let differences = difference::between(&approved.unwrap_or_default(), listing);
        let by_tool = differences.iter().map(|it| it.tool.clone()).zip(0..).collect();
        Ok(Review { basis, differences, by_tool, lost, ..Review::default() })
    }

    /// Whether another look could end otherwise.
    pub fn is_outdated(&self, key: &str, review: &Review) -> bool {
        let stored = self.approvals.digest(&self.id(key));
        stored.is_ok_and(|digest| review.failure.is_some() || digest != review.basis)
    }

    /// Accepts these tools as `listing` has them, and `None` for its instructions. Returns
    /// false, and accepts nothing, if the approval is no longer the one that was reviewed.
    pub fn approve(
        &self,
        key: &str,
        (listing, review): (&Listing, &Review),
        chosen: &HashSet<Option<&str>>,
    ) -> Result<bool, StoreError> {
        let id = self.id(key);
        let new = if chosen.len() == review.differences.len() {
            whole(listing)
        } else {
            let Approved { mut tools, instructions, .. } =
                self.approvals.get(&id)?.unwrap_or_default();
            tools.retain(|tool| !chosen.contains(&Some(&tool.name)));
            let accepted = listing.tools.iter().filter(|tool| chosen.contains(&Some(&tool.name)));
            tools.extend(accepted.cloned());
            let is_chosen = chosen.contains(&None);
            Approved::new(
                tools,
                if is_chosen { listing.instructions.clone() } else { instructions },
            )
        };
        self.approvals.replace(&id, review.basis.as_deref(), &new)
    }
}

fn whole(listing: &Listing) -> Approved {
    Approved::new(listing.tools.clone(), listing.instructions.clone())
}
