//! HTCondor. Its histories give jobs and what they used; it launches no machines.

mod event_log;
mod history;
mod request;
mod twins;

use super::System;
use crate::config::Definitions;
use crate::record::Records;
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;

/// Of the jobs that have no accounting group, as none in an event log has.
const QUEUE: &str = "htcondor";

/// The state of a job that was held for its use of memory, and did not run again.
const OUT_OF_MEMORY: &str = "out of memory";

pub(crate) const SYSTEM: System = System {
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Lines(LineReader::of::<history::JobAds>()),
                InputFormat::Lines(LineReader::of::<event_log::EventLog>()),
                InputFormat::Json(history::read_json),
                InputFormat::Table(&history::TABLE),
            ]
        })
    },
    scheduler: Some(("htcondor", request::lines)),
    ..System::PLAIN
};

fn link(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    twins::merge(records);
    Vec::new()
}
