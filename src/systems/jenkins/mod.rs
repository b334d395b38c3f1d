//! Jenkins, with its EC2 plugin.

mod builds;
mod controller_log;

use super::System;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;

pub(super) struct Jenkins;

impl System for Jenkins {
    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Json(builds::read), InputFormat::Lines(LineReader::of::<controller_log::ControllerLog>())]
    }
}
