//! What each result shows, and in what words. One file per result.

pub(crate) mod advice;
pub(crate) mod comparison;
pub(crate) mod findings;
pub(crate) mod inputs;
pub(crate) mod lives;
mod options;
pub(crate) mod patch;
pub(crate) mod query;
pub(crate) mod replay;
pub(crate) mod report;
mod report_evidence;
mod report_pool;
pub(crate) mod resources;
mod waits;
pub(crate) mod waste;
