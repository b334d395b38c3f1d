//! What several systems look up in a pool's history.

use std::collections::BTreeSet;

use crate::fit::Sample;
use crate::record::{Run, WorkerId};
use crate::timeline::History;

/// All that an event or a life names.
pub(super) fn workers(history: &History<'_>) -> BTreeSet<WorkerId> {
    let logged = history.events.iter().map(|event| event.worker);
    let lived = history.lives.iter().map(|life| life.worker);
    logged.chain(lived).collect()
}

/// Those that started in the sample's window.
pub(super) fn runs<'a>(sample: &'a Sample<'_>) -> impl Iterator<Item = &'a Run> {
    let runs = sample.history.runs.iter();
    runs.filter(|run| run.started.is_some_and(|at| sample.window.contains(at)))
}
