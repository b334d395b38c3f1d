//! Replays a pool's real workload under other settings.
//!
//! [`fit`] turns a history into a [`Model`]: the workload, the facts that hold in every replay, and
//! today's settings. The [`engine`] plays it event by event, asking a [`provisioner`] what to launch.
//! All randomness is seeded, so one model and one setting always give one result.

mod breakdown;
mod engine;
pub(crate) mod fit;
mod journal;
mod model;
mod outcome;
pub(crate) mod provisioner;
mod settings;
mod simulation;

pub(crate) use breakdown::Breakdown;
pub(crate) use journal::{Journal, Note};
pub(crate) use model::{Delay, Model, Size, Task, Traits, Workload};
pub(crate) use outcome::{Figures, Trial};
pub(crate) use settings::{Settings, SettingsView};
pub(crate) use simulation::{Effect, Simulation};
