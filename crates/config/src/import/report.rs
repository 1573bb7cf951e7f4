//! What import tells its user. It holds names and reasons, and never a setting's value.

use std::path::PathBuf;

use serde::Serialize;

/// A client's file, or one project's part of it.
#[derive(Debug, Serialize)]
pub struct FileReport {
    pub client: &'static str,
    pub path: PathBuf,
    pub project: Option<PathBuf>,
    /// The profile that its entry serves, if that is written or changed.
    pub profile: Option<String>,
    pub servers: Vec<ServerReport>,
    /// Why a file that we came upon was passed over.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ServerReport {
    pub name: String,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Debug, Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Fate {
    Move { key: String, merged: bool, enabled: bool, secrets: usize, rules: usize },
    Stay { reason: String },
}

#[derive(Debug, Serialize)]
pub struct Undone {
    pub path: PathBuf,
    /// To the byte. Otherwise it was edited since, and only our part is taken back.
    pub exact: bool,
}
