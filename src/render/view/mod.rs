//! What each result shows, and in what words. One file per result.

pub(crate) mod advice;
mod calendar;
mod causes;
mod choices;
pub(crate) mod comment;
pub(crate) mod comparison;
pub(crate) mod findings;
mod flaws;
mod groups;
mod headline;
pub(crate) mod inputs;
pub(crate) mod lives;
mod news;
mod options;
mod order;
pub(crate) mod patch;
#[cfg(feature = "sql")]
pub(crate) mod query;
pub(crate) mod replay;
pub(crate) mod report;
mod report_evidence;
pub(crate) mod report_markdown;
mod report_pool;
pub(crate) mod resources;
mod sizing;
pub(crate) mod summary;
mod waits;
pub(crate) mod waste;
pub(crate) mod why;
