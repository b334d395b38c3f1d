//! Nodes whose boot and stop a controller logged, and whose tasks only the builds show.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::record::{Event, EventKind, Record, Run, WorkerId};

/// A Jenkins pool's events, with a start and a finish for each build on a node that was logged.
///
/// Nothing says when a node came online, so its bootstrap is taken to last until its first build.
pub(super) fn with_builds<'a>(events: &'a [Event], runs: &[Run]) -> Cow<'a, [Event]> {
    if events
        .iter()
        .any(|event| event.software != super::NAME || event.kind == EventKind::TaskStart)
    {
        return events.into();
    }
    let mut all = events.to_vec();
    let mut first_builds: BTreeMap<WorkerId, Event> = BTreeMap::new();
    for run in runs.iter().filter(|run| {
        events
            .binary_search_by_key(&run.worker, |event| event.worker)
            .is_ok()
    }) {
        let Some(started) = run.started else {
            continue;
        };
        all.extend(Event::of_run(run));
        let jenkins = super::NAME;
        let ready = Event::new(started, EventKind::Ready, run.pool, run.worker, jenkins);
        let first = first_builds.entry(run.worker).or_insert(ready);
        first.at = first.at.min(started);
    }
    // The log's own ready is worked back from an idle timeout, and holds only for a node that built
    // nothing.
    all.retain(|event| event.kind != EventKind::Ready || !first_builds.contains_key(&event.worker));
    all.extend(first_builds.into_values());
    all.sort_by_key(Event::key);
    all.into()
}
