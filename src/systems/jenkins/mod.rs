//! Jenkins, with its EC2 plugin.

mod builds;
mod controller_log;
mod knobs;
pub(crate) mod rule;

use super::System;
use crate::knob::Knob;
use crate::replay::Provisioner;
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
}
