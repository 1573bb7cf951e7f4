//! The store of one machine.
//!
//! The catalogue and the vectors are caches: a damaged file is replaced. The call log and the
//! approvals are the user's: they are migrated, and never thrown away. Only a cache falls back to
//! memory where its folder is unusable.

mod approvals;
mod call_log;
mod catalog;
mod database;
mod masks;
mod results;
mod vectors;

pub(crate) use approvals::ApprovalsFile;
pub(crate) use call_log::LogFile;
pub(crate) use catalog::CatalogFile;
pub(crate) use masks::MasksFile;
pub(crate) use results::ResultsFile;
pub(crate) use vectors::VectorsFile;
