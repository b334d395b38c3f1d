//! HTCondor. Its histories give jobs and what they used; it launches no machines.

mod event_log;
mod history;
pub(crate) mod request;

use super::System;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;

pub(super) struct HtCondor;

impl System for HtCondor {
    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Lines(LineReader::of::<history::JobAds>()),
            InputFormat::Lines(LineReader::of::<event_log::EventLog>()),
            InputFormat::Json(history::read_json),
        ]
    }
}
