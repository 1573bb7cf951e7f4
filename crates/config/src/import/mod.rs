//! Moving servers from clients' files into ours and back, and adding or removing one.
//!
//! Everything is first worked out in memory, as a list of changes to whole files. They are
//! then written one by one, in an order that leaves every server defined after each.

mod document;
mod gateway_entry;
mod manage;
mod mover;
mod ours;
mod plan;
mod record;
mod report;
mod secrets;
mod session;
mod toml_layout;
mod undo;

use std::path::PathBuf;

pub use gateway_entry::Invocation;
pub use manage::{Added, NewServer, Target, add, remove};
pub use plan::Plan;
pub use report::{Fate, FileReport, ServerReport, Undone};
pub use undo::undo;

use crate::{
    ConfigError, EditError, Mistake,
    change::{self, unwritable},
};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("{} is not a client's file\n  help: for Codex, name one with [mcp_servers.NAME] tables", .0.display())]
    NotAClient(PathBuf),
    #[error("{} is damaged, or from a newer toolsift\n  help: upgrade, or move its folder away, which holds your backups", .0.display())]
    BadRecord(PathBuf),
    #[error(
        "there is already a server `{0}`\n  help: choose another name, or first run `toolsift remove`"
    )]
    Exists(String),
    #[error("there is no server `{name}`\n  help: {help}")]
    NoServer { name: String, help: String },
    #[error("cannot add the server: {0}")]
    Unusable(crate::Unavailable),
}

impl From<Mistake> for ImportError {
    fn from(mistake: Mistake) -> Self {
        Self::Config(mistake.into())
    }
}
