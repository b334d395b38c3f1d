//! Nodes whose boot and stop a controller logged, and whose tasks only the builds show.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::controller_log::FOR_RESERVE;
use crate::record::{Event, EventKind, Record, Run, Span, WorkerId, part};
use crate::stats;
use crate::systems::rented::Handover;
use crate::timeline::{Lives, PoolRecords};

fn is_of_the_controller(events: &[Event]) -> bool {
    (events.iter()).all(|event| event.software == super::NAME && event.kind != EventKind::TaskStart)
}

/// A Jenkins pool's events, with a start and a finish for each build on a node that was logged.
///
/// Nothing says when a node came online, so its bootstrap is taken to last until its first build.
pub(super) fn with_builds<'a>(events: &'a [Event], runs: &[Run]) -> Cow<'a, [Event]> {
    if !is_of_the_controller(events) {
        return events.into();
    }
    let of_node = |worker: WorkerId| part(events, |event| event.worker, worker).iter();
    let boot = |worker| of_node(worker).find(|event| event.kind == EventKind::Boot);
    let mut all = events.to_vec();
    let mut first_builds: BTreeMap<WorkerId, &Run> = BTreeMap::new();
    for run in runs
        .iter()
        .filter(|run| run.started.is_some() && of_node(run.worker).len() > 0)
    {
        all.extend(Event::of_run(run));
        let first = first_builds.entry(run.worker).or_insert(run);
        *first = if run.started < first.started {
            run
        } else {
            first
        };
    }
    let had_to_wait = |run: &Run| run.wait().is_none_or(|wait| wait > Handover::LONGEST);
    let awaited = first_builds.values().filter(|run| had_to_wait(run));
    let usual_boot =
        stats::median(awaited.filter_map(|run| Some(run.started? - boot(run.worker)?.at)));
    let after_boot = |worker| Some(boot(worker)?.at + usual_boot?);

    // The log's own ready is worked back from an idle timeout, and holds only for a node that built
    // nothing. Jenkins counts that one as idle while it boots.
    all.retain(|event| event.kind != EventKind::Ready || !first_builds.contains_key(&event.worker));
    for ready in all
        .iter_mut()
        .filter(|event| event.kind == EventKind::Ready)
    {
        let stop = of_node(ready.worker).find(|event| event.kind == EventKind::Shutdown);
        let is_before_stop = |&at: &_| stop.is_none_or(|stop| at + Span::SECOND < stop.at);
        ready.at = ready.at.max(
            after_boot(ready.worker)
                .filter(is_before_stop)
                .unwrap_or(ready.at),
        );
    }
    for run in first_builds.into_values() {
        // A build that did not wait found its node up already.
        let earlier = after_boot(run.worker).filter(|_| !had_to_wait(run));
        let at = earlier
            .into_iter()
            .chain(run.started)
            .min()
            .unwrap_or_default();
        all.push(Event::new(
            at,
            EventKind::Ready,
            run.pool,
            run.worker,
            super::NAME,
        ));
    }
    all.sort_by_key(Event::key);
    all.into()
}

/// Notes on each life what only the controller's own events show.
pub(super) fn annotate(lives: &mut Lives, pool: &PoolRecords<'_>) {
    if !is_of_the_controller(pool.events) {
        return;
    }
    for life in &mut lives.all {
        let mut own = part(pool.events, |event| event.worker, life.worker).iter();
        life.is_refill = own.any(|event| &pool.names[event.task] == FOR_RESERVE);
        // Its timer ran from when Jenkins called it idle, and not from when it came online.
        let mut own = part(pool.events, |event| event.worker, life.worker).iter();
        let idle = own.find(|event| event.kind == EventKind::Ready && life.stints.is_empty());
        if let Some(idle) = idle.filter(|_| life.last_wait.is_some()) {
            life.last_wait = Some(life.end() - idle.at);
        }
        life.is_ready_estimated |= life.stints.first().map(|first| first.start) != life.ready;
    }
}
