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
//!     assert!(pool.tradeoff().is_some_and(|tradeoff| tradeoff.saved_percent > 20.0));
//! }
//! assert!(report.to_markdown().contains("afterIdleSeconds"));
//! # Ok::<(), idlewise::Error>(())
//! ```
//!
//! A program that holds its own records gives them as [`TaskRun`]s and [`InstanceEvent`]s. For
//! questions of its own, it gets a [`Simulator`] for one pool, and puts [`Scenario`]s to it:
//!
//! ```
//! use std::time::Duration;
//! use idlewise::{Analysis, PoolSettings, Scenario};
//!
//! let simulator = Analysis::new(["fixtures/fleet"]).simulator("demo/linux-test")?;
//! let shorter = PoolSettings::new().idle_timeout(Duration::from_secs(120));
//! let prediction = simulator.simulate(&Scenario::new().settings(shorter))?;
//! let tradeoff = prediction.tradeoff?;
//! assert!(tradeoff.saved_percent > 20.0 && tradeoff.extra_wait_seconds > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every other figure is in [`Report::to_json`], whose keys are documented and kept stable.
//!
//! Only the commands `query` and `collect` need the default features. Turn those off with
//! `default-features = false`, and the crate builds sooner.

mod advice;
mod api;
mod audit;
mod catalog;
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "collect")]
mod collect;
mod config;
mod demo;
mod error;
mod fact;
mod findings;
mod fit;
mod flaw;
mod knob;
#[cfg(feature = "sql")]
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
mod time;
mod timeline;
mod waste;
mod why;

pub use advice::Verdict;
pub use api::{
    AdviceOption, Analysis, ConfigPatch, InstanceEvent, LifeStep, Pool, PoolFigures, PoolFinding,
    PoolSettings, Prediction, Report, Scenario, SettingChange, SettingValue, Simulator, TaskRun,
    Tradeoff,
};
pub use error::Error;
pub use timeline::Phase;
pub use waste::WaitCause;
