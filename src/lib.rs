//! Finds where the paid hours of a CI or batch fleet went, from the logs it already writes, and
//! plays the same tasks again to see which idle timeout and task limit would have cost least.
//!
//! An [`Analysis`] says what to read. Running it gives a [`Report`], which holds the figures of
//! each [`Pool`] and can be written as HTML, Markdown or JSON. Nothing here prints.
//!
//! ```
//! use idlewise::{Analysis, Phase, Verdict};
//!
//! let report = Analysis::new(["fixtures/fleet"]).pool("demo/linux-test").run()?;
//! assert!(report.is_complete());
//! for pool in report.pools() {
//!     println!("{}: {:.0} h after last tasks", pool.name(), pool.hours(Phase::FinalIdle));
//!     assert_eq!(pool.verdict(), Verdict::Change);
//!     assert!(pool.saved_percent() > 20.0);
//! }
//! assert!(report.to_markdown().contains("afterIdleSeconds"));
//! # Ok::<(), idlewise::Error>(())
//! ```
//!
//! Every other figure is in [`Report::to_json`], whose keys are documented and kept stable.

mod advice;
mod api;
mod audit;
#[doc(hidden)]
pub mod cli;
mod config;
mod demo;
mod error;
mod findings;
mod fit;
mod knob;
mod query;
mod record;
mod render;
mod replay;
mod report;
mod resources;
mod source;
mod stats;
mod store;
mod systems;
mod timeline;
mod waste;

pub use advice::Verdict;
pub use api::{Analysis, Pool, Report};
pub use error::Error;
pub use timeline::Phase;
