//! Logs of boots and shutdowns that name no tasks, as a cloud's own records are. Only the runs show
//! what such machines did.

use std::borrow::Cow;

use super::{Evidence, Life, Lives, PoolRecords};
use crate::record::{Event, EventKind, Level, Record, Run, Span, Time, Window};

/// A machine that has been free for this long would have taken a waiting task.
const FREE_FOR: Span = Span::secs(30);
/// With fewer waits on record, launches are taken to show when there was a queue.
const FEWEST_WAITS: usize = 20;
/// Jobs are missing if a machine seems free at more than one such moment in this many.
const ONE_MOMENT_IN: usize = 4;

/// The pool's events. If they name no tasks, a start and a finish are added for each run on a
/// machine that they do name.
pub(super) fn with_tasks<'a>(pool: &PoolRecords<'a>) -> Cow<'a, [Event]> {
    let is_of_task =
        |event: &Event| matches!(event.kind, EventKind::TaskStart | EventKind::TaskFinish);
    if pool.events.iter().any(is_of_task) {
        return pool.events.into();
    }
    let is_logged = |run: &&Run| {
        let own = crate::record::part(pool.events, |event| event.worker, run.worker);
        own.iter().any(|event| event.kind.shapes_life())
    };
    let added: Vec<Event> = (pool.placed_runs().filter(is_logged))
        .flat_map(Event::of_run)
        .collect();
    if added.is_empty() {
        return pool.events.into();
    }
    let mut all = [pool.events, &added].concat();
    all.sort_by_key(Event::key);
    all.into()
}

/// Time with no run is idle only if the runs are all there. They are not if machines often seem to
/// be free while tasks wait.
pub(super) fn blank_missing_work(lives: &mut Lives, pool: &PoolRecords<'_>) {
    let logged = || (lives.all.iter()).filter(|life| life.evidence == Evidence::Events);
    let waiting = logged()
        .flat_map(Life::phases)
        .filter(|(phase, _)| phase.is_waiting());
    let free = Level::of(waiting.map(|(_, wait)| Window::new(wait.since + FREE_FOR, wait.until)));
    let amid_wait = |run: &Run| {
        let wait = run.wait().filter(|&wait| wait > FREE_FOR * 2)?;
        Some(run.scheduled? + wait / 2)
    };
    let mut queued: Vec<Time> = pool.placed_runs().filter_map(amid_wait).collect();
    if queued.len() < FEWEST_WAITS {
        queued.extend(logged().map(|life| life.start));
    }
    let beside_free = queued.iter().filter(|&&at| free.at(at) > 0).count();
    if beside_free < FEWEST_WAITS / ONE_MOMENT_IN || beside_free * ONE_MOMENT_IN <= queued.len() {
        lives.notes.push(
            "Its events name no tasks, so task time is that of the runs. A job that is missing from \
             those counts as idle time."
                .into(),
        );
        return;
    }
    for life in &mut lives.all {
        let since = life.ready.unwrap_or(life.start);
        life.blank(Window::new(since, life.end()));
    }
    lives.doubt = Some(format!(
        "Its events name no tasks, and the runs seem to be only some of its jobs: a machine had no \
         run at {beside_free} of {} moments at which work was waiting. So time outside the runs is \
         unknown. Export every job that used these machines, or the events of the tasks.",
        queued.len()
    ));
}
