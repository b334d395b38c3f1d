//! Timestamps that cannot be right, as when a clock jumps for a moment.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::some_of;
use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Event, EventKind, Records, Run, Span, Time, Window};

/// A few events this far from all others are strays. An orphan can outlast the rest by less.
const EVENTS_APART: Span = Span(14 * Span::DAY.0);
/// Jobs can wait or run for weeks before the period that was exported.
const RUNS_APART: Span = Span(90 * Span::DAY.0);
/// More than one row in this many is a second period, and no stray.
const ONE_ROW_IN: usize = 100;
/// With fewer rows a day, there is no telling which are the strays.
const FEWEST_ROWS: usize = 10;
/// No worker logs this long after its shutdown, or before its boot, in the same life.
const OUT_OF_TURN: Span = Span(6 * Span::HOUR.0);

pub(super) fn drop_strays(records: &mut Records, window: Window) -> Vec<Flaw> {
    [drop_events(records, window), drop_runs(records, window)]
        .into_iter()
        .flatten()
        .collect()
}

fn drop_events(records: &mut Records, window: Window) -> Option<Flaw> {
    let logged = records.events.iter().filter(|one| one.kind.shapes_life());
    let remote = remote_periods(logged.map(|event| event.at), EVENTS_APART, window);
    let out_of_turn: Vec<Event> = records
        .events
        .par_chunk_by(|a, b| (a.pool, a.worker) == (b.pool, b.worker))
        .flat_map_iter(out_of_turn)
        .collect();
    if remote.is_empty() && out_of_turn.is_empty() {
        return None;
    }
    let mut out_of_turn = out_of_turn.into_iter().peekable();
    let is_stray = |event: &mut Event| {
        out_of_turn.next_if_eq(event).is_some()
            || event.kind.shapes_life() && remote.iter().any(|period| period.contains(event.at))
    };
    let strays: Vec<Event> = records.events.extract_if(.., is_stray).collect();
    let message = format!(
        "Events with a stray timestamp, such as {}, were left out ({}). Check the clock of their \
         machine.",
        strays.first()?.at,
        strays.len()
    );
    let workers = some_of(strays.iter().map(|event| event.worker.0), &records.names);
    let flaw = Flaw::new(FlawKind::StrayTimes, message)
        .such_as(workers)
        .of_records(strays.len());
    Some(flaw.in_pools(strays.iter().map(|event| &records.names[event.pool])))
}

fn drop_runs(records: &mut Records, window: Window) -> Option<Flaw> {
    let remote = remote_periods(records.runs.iter().flat_map(Run::times), RUNS_APART, window);
    remote.first()?;
    let stray_time = |run: &Run| {
        run.times()
            .find(|&at| remote.iter().any(|far| far.contains(at)))
    };
    let is_stray = |run: &mut Run| stray_time(run).is_some();
    let strays: Vec<Run> = records.runs.extract_if(.., is_stray).collect();
    let message = format!(
        "Runs with a stray timestamp, such as {}, were left out ({}). Check the clock that recorded \
         them.",
        stray_time(strays.first()?)?,
        strays.len()
    );
    let tasks = some_of(strays.iter().map(|run| run.task.0), &records.names);
    let flaw = Flaw::new(FlawKind::StrayTimes, message)
        .such_as(tasks)
        .spoiling(Spoils::OF_TASKS);
    let flaw = flaw.in_pools(strays.iter().map(|run| &records.names[run.pool]));
    Some(flaw.of_records(strays.len()))
}

/// The periods that hold next to none of the times, and lie `apart` from the others. There are none
/// if the user's `window` asks for just such a period.
fn remote_periods(times: impl Iterator<Item = Time>, apart: Span, window: Window) -> Vec<Window> {
    let mut days: BTreeMap<Time, usize> = BTreeMap::new();
    let mut times = times.peekable();
    while let Some(first) = times.next() {
        let day = first.day();
        let more = std::iter::from_fn(|| times.next_if(|&at| day.contains(at))).count();
        *days.entry(day.since).or_default() += 1 + more;
    }
    let mut periods: Vec<(Window, usize)> = Vec::new();
    for (day, count) in days {
        match periods.last_mut() {
            Some((period, rows)) if day - period.until < apart => {
                (period.until, *rows) = (day + Span::DAY, *rows + count)
            }
            _ => periods.push((day.day(), count)),
        }
    }
    let total: usize = periods.iter().map(|&(_, rows)| rows).sum();
    let (remote, main): (Vec<_>, Vec<_>) = periods
        .into_iter()
        .partition(|&(_, rows)| rows <= (total / ONE_ROW_IN).max(1));
    let is_busy = |&(period, rows): &(Window, usize)| {
        rows >= FEWEST_ROWS * (period.length().0 / Span::DAY.0) as usize
    };
    if !main
        .iter()
        .any(|period| period.0.meets(window) && is_busy(period))
    {
        return Vec::new();
    }
    remote.into_iter().map(|(period, _)| period).collect()
}

/// Of one worker's events, a first and a last that stand alone where no life has such an event.
fn out_of_turn(events: &[Event]) -> impl Iterator<Item = Event> {
    use EventKind::*;
    let logged = || events.iter().filter(|event| event.kind.shapes_life());
    // The other end of the task shows that this end belongs in the life beside it.
    let is_of_that_life = |lone: &Event| {
        logged().any(|other| other.task == lone.task && other.kind != lone.kind)
            && !lone.task.0.is_none()
    };
    let early = logged().next().zip(logged().nth(1)).filter(|(lone, next)| {
        next.at - lone.at > OUT_OF_TURN && next.kind == Boot && is_of_that_life(lone)
    });
    let late = logged()
        .next_back()
        .zip(logged().nth_back(1))
        .filter(|(lone, last)| {
            lone.at - last.at > OUT_OF_TURN && last.kind == Shutdown && is_of_that_life(lone)
        });
    early.into_iter().chain(late).map(|(&lone, _)| lone)
}
