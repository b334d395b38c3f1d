//! Slurm, with its power saving.

mod hostlist;
mod knobs;
mod sacct;
mod squeue;

use super::System;
use crate::advice::{Edit, Snippet};
use crate::knob::Knob;
use crate::replay::Settings;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;

const NAME: &str = "slurm";

pub(super) struct Slurm;

impl System for Slurm {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Table(&sacct::TABLE), InputFormat::Lines(LineReader::of::<squeue::Squeue>())]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::SUSPEND_TIME]
    }

    fn snippet(&self, edits: &[Edit], _: &Settings) -> Snippet {
        let line = |edit: &Edit| format!("{}={}\n", edit.knob.key, edit.value);
        Snippet::new("the partition's line in slurm.conf", "ini", edits.iter().map(line).collect())
    }

    fn lost_machine_reasons(&self) -> &'static [&'static str] {
        &["PREEMPTED", "NODE_FAIL"]
    }
}
