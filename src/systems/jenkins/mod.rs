//! Jenkins, with its EC2 plugin.

mod builds;
mod controller_log;
mod knobs;
pub(crate) mod lives;
mod rule;
mod wording;

use super::Switch;
use super::System;
use crate::advice::{Edit, Snippet};
use crate::knob::Knob;
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;

pub(super) struct Jenkins;

impl System for Jenkins {
    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Json(builds::read), InputFormat::Lines(LineReader::of::<controller_log::ControllerLog>())]
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[rule::STANDARD, rule::MODERATE, rule::AGGRESSIVE, rule::NO_DELAY, rule::LEGACY]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::IDLE_TERMINATION_MINUTES, knobs::MAX_TOTAL_USES]
    }

    fn snippet(&self, _: &[Edit], advised: &Settings) -> Snippet {
        wording::snippet(advised)
    }

    /// Its strategies differ only in settings, but for the one that no release has had since 2014.
    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        let others = self.provisioners().iter().filter(|&other| other != current && *other != rule::LEGACY);
        others.map(|provisioner| Switch { name: provisioner.name, provisioner, is_setting: true }).collect()
    }
}
