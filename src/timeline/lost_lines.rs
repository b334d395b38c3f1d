//! A task's start or finish that a worker's log lost, as the queue's record of the run gives it.

use super::PoolRecords;
use crate::record::{Event, EventKind, Record, Run, Span, Time, part};

/// The queue's time for an end of a run and its worker's lie no further apart.
pub(super) const CLOCKS: Span = Span::MINUTE;

/// One worker's events, with the other end of each of the `lone` ones. `None` if no run gives any.
pub(super) fn filled_in<'e>(
    events: &[Event],
    lone: impl Iterator<Item = &'e Event>,
    pool: &PoolRecords<'_>,
) -> Option<Vec<Event>> {
    let mut all = Vec::from_iter(lone.filter_map(|event| other_end(event, events, pool)));
    all.first()?;
    all.extend_from_slice(events);
    all.sort_by_key(Event::key);
    Some(all)
}

fn other_end(lone: &Event, events: &[Event], pool: &PoolRecords<'_>) -> Option<Event> {
    let is_start = lone.kind == EventKind::TaskStart;
    let is_its_run = |run: &&Run| {
        let own = if is_start { run.started } else { run.resolved };
        run.worker == lone.worker && own.is_some_and(|at| (at - lone.at).abs() <= CLOCKS)
    };
    let run = part(pool.runs, |run| run.task, lone.task)
        .iter()
        .find(is_its_run)?;
    // The queue can be late to notice that a machine was lost.
    (!pool.losses.has(&pool.names[run.reason])).then_some(())?;
    let (kind, at) = match is_start {
        true => (EventKind::TaskFinish, run.resolved?.max(lone.at)),
        false => (EventKind::TaskStart, run.started?.min(lone.at)),
    };
    let at = within_session(lone.at, at, events)?;
    Some(Event { kind, at, ..*lone })
}

/// The queue's time `at`, moved back to any event of the worker's that it only just oversteps on the way
/// from the end that was `logged`. `None` if the log does not show the worker up for that long.
fn within_session(logged: Time, at: Time, events: &[Event]) -> Option<Time> {
    let place = |time: Time| events.partition_point(|event| event.at < time);
    let onward: Box<dyn Iterator<Item = &Event>> = match at >= logged {
        true => Box::new(events[place(logged + Span(1))..].iter()),
        false => Box::new(events[..place(logged)].iter().rev()),
    };
    let length = (at - logged).abs();
    for event in onward.filter(|event| event.kind.shapes_life()) {
        let overstep = length - (event.at - logged).abs();
        match event.kind {
            _ if overstep <= Span::ZERO => return Some(at),
            _ if overstep <= CLOCKS => return Some(event.at),
            // Another slot's.
            EventKind::TaskStart | EventKind::TaskFinish => {}
            _ => return None,
        }
    }
    None
}
