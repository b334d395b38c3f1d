//! Replays a pool's real workload under other settings.
//!
//! The fit turns a history into a [`Model`]: the workload, the facts that hold in every
//! replay, and today's settings. The [`engine`] plays it event by event, and a system's [`Rule`]s,
//! made of shared [`policy`] pieces, say what to launch, stop and assign. All randomness is seeded,
//! so one model and one setting always give one result.

#[cfg(test)]
pub(crate) mod bench;
mod breakdown;
mod effect;
mod engine;
mod journal;
mod machines;
mod model;
mod outcome;
mod pipelines;
pub(crate) mod policy;
pub(crate) mod provisioner;
mod settings;

mod timetable;
mod what_if;

pub(crate) use breakdown::Breakdown;
pub(crate) use effect::Effect;
pub(crate) use engine::{
    Alarm, Binding, Counts, Cue, CueKind, Fleet, InstanceId, LaneOf, Rule, TaskIndex, Waiting,
};
pub(crate) use journal::{Journal, Note, PlayedRun};
pub(crate) use machines::{LaneDemand, MOST_MACHINES, MachineClass, Machines, ServiceOrder};
pub(crate) use model::{Model, Size, Task, Width, Workload};
pub(crate) use outcome::{Figures, Outcome, PeriodTotals, Trial};
pub(crate) use pipelines::Lineage;
pub(crate) use provisioner::{Classes, IdleStop, Placing, Provisioner};
pub(crate) use settings::{Settings, SettingsView};

pub(crate) use what_if::WhatIf;
