//! For tests of each rule through the whole engine.

use super::{Journal, Model, Provisioner, Settings, Task, Workload};
use crate::fact::{Delay, Facts};
use crate::record::{EventKind, Span, Time};

pub const START: Time = Time(1_704_067_200_000);

pub fn at(seconds: i64) -> Time {
    START + Span::secs(seconds)
}

/// A pool that boots in a minute, with these instances up from the start.
pub fn model(provisioner: &'static Provisioner, tasks: Vec<Task>, running: Vec<u16>) -> Model {
    let mut workload = Workload {
        running_at_start: running,
        ..Workload::new(tasks)
    };
    workload.period.since = START;
    let facts = Facts {
        launch_lag: Delay::default(),
        pass_interval: provisioner.interval,
        ..Facts::default()
    };
    Model {
        workload,
        facts,
        current: Settings {
            provisioner,
            ..Settings::default()
        },
    }
}

/// The instance and the task of each such event up to `until`.
pub fn seen(journal: &Journal, kind: EventKind, until: Time) -> Vec<(u32, Option<u32>)> {
    journal
        .notes
        .iter()
        .filter(|note| note.kind == kind && note.at <= until)
        .map(|note| (note.instance, note.task))
        .collect()
}

/// The rows of a file of upstream decisions, from the folder that `IDLEWISE_VECTORS` names.
pub fn vectors(name: &str) -> Vec<std::collections::HashMap<String, String>> {
    let path = std::path::Path::new(&std::env::var("IDLEWISE_VECTORS").unwrap()).join(name);
    csv::Reader::from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}
