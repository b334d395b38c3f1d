//! Slurm, with its power saving. A pool is a partition.

mod arrays;
mod clues;
mod conf;
mod conf_syntax;
mod controller_log;
mod hostlist;
mod knobs;
mod lives;
mod node_events;
mod partitions;
mod patch;
mod power;
mod precedence;
pub(crate) mod request;
mod rule;
mod sacct;
mod sacct_json;
mod squeue;
mod steps;

use super::System;
use crate::advice::{ConfigFile, Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::fit::{Clues, Delays, Sample};
use crate::knob::Knob;
use crate::record::{Records, Span};
use crate::replay::{Provisioner, Settings, Stopper, Task};
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::{History, Lives, PoolRecords};

const NAME: &str = "slurm";

pub(super) struct Slurm;

impl System for Slurm {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Table(&sacct::TABLE),
            InputFormat::Json(sacct_json::read),
            InputFormat::Table(&node_events::TABLE),
            InputFormat::Lines(LineReader::of::<controller_log::SlurmctldLog>()),
            InputFormat::Lines(LineReader::of::<squeue::Squeue>()),
            InputFormat::Config(conf::SLURM_CONF),
        ]
    }

    fn link(&self, records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
        arrays::drop_outdated(records);
        let of_steps = steps::fold_numbered(records);
        partitions::join(records, definitions);
        power::link(records, definitions);
        Vec::from_iter(of_steps)
    }

    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        lives::of(pool, given)
    }

    fn lost_machine_reasons(&self) -> &'static [(&'static str, Span)] {
        &[("PREEMPTED", Span::ZERO), ("NODE_FAIL", Span::ZERO)]
    }

    fn as_replayed(&self, task: Task, history: &History<'_>) -> Task {
        clues::as_replayed(task, history)
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
        clues::of(sample, delays, given)
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::SUSPEND_TIME]
    }

    fn stoppers(&self) -> &'static [Stopper] {
        &[rule::POWER_SCAN]
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[rule::POWER_SAVE]
    }

    fn snippet(&self, edits: &[Edit], _: &Settings, _: &Placement) -> Snippet {
        patch::snippet(edits)
    }

    fn config_file(&self) -> Option<ConfigFile> {
        Some(patch::FILE)
    }
}
