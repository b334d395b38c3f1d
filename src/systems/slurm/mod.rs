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
mod request;
mod rule;
mod sacct;
mod sacct_json;
mod squeue;
mod steps;

use super::System;
use crate::advice::Wording;
use crate::config::Definitions;
use crate::fit::Autoscaler;
use crate::knob::Terms;
use crate::record::{Records, Span, SystemName};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::Builder;
use crate::timeline::Naming;

pub(super) const NAME: SystemName = SystemName(&Terms {
    parameters: &[rule::POWER_SAVE.parameters],
    ..Terms::new("slurm", &[knobs::SUSPEND_TIME])
});

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Table(&sacct::TABLE),
                InputFormat::Json(sacct_json::read),
                InputFormat::Table(&node_events::TABLE),
                InputFormat::Lines(LineReader::of::<controller_log::SlurmctldLog>()),
                InputFormat::Lines(LineReader::of::<squeue::Squeue>()),
                InputFormat::Config(conf::SLURM_CONF),
            ]
        })
    },
    lives: Builder {
        lost_machine_reasons: &[("PREEMPTED", Span::ZERO), ("NODE_FAIL", Span::ZERO)],
        binds_tasks: true,
        naming: Naming::Reused(conf::is_always_up),
        ..Builder::of(lives::of)
    },
    model: Autoscaler {
        provisioners: &[rule::POWER_SAVE],
        stoppers: &[rule::POWER_SCAN],
        clues: clues::of,
        as_replayed: clues::as_replayed,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: |edits, _, _| patch::snippet(edits),
        config_file: Some(patch::FILE),
        ..Wording::NEUTRAL
    },
    scheduler: Some(("slurm", request::lines)),
    ..System::PLAIN
};

fn link(records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
    arrays::drop_outdated(records);
    let of_steps = steps::fold_numbered(records);
    partitions::join(records, definitions);
    power::link(records, definitions);
    Vec::from_iter(of_steps)
}
