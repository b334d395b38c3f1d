//! Workers whose clocks differ from the one that recorded their runs.

use rayon::prelude::*;

use super::some_of;
use crate::flaw::{Flaw, FlawKind};
use crate::record::{Event, EventKind, Records, Run, Span, Window, part};
use crate::stats;

/// A worker logs a run's ends within this of their records, if its clock is right.
const AGREEING: Span = Span::secs(15);
/// How many of a life's runs are looked at: enough for one odd record to be outvoted.
const RUNS_COMPARED: usize = 3;

/// Moves each life whose clock is off onto the clock of the run records.
pub(super) fn set_clocks_right(records: &mut Records, window: Window) -> Option<Flaw> {
    records.runs.first()?;
    let runs = &records.runs;
    let is_one_life = |a: &Event, b: &Event| {
        (a.pool, a.worker) == (b.pool, b.worker)
            && (a.kind, b.kind) != (EventKind::Shutdown, EventKind::Boot)
    };
    let set_right = |life: &mut [Event]| {
        let offset = offset(life, runs).filter(|offset| offset.abs() > AGREEING)?;
        // The provisioner's events are on a clock of their own.
        for event in life.iter_mut().filter(|event| event.kind.shapes_life()) {
            event.at = event.at - offset;
        }
        let span = Window::new(life[0].at, life[life.len() - 1].at + Span::SECOND);
        Some((life[0], offset, span.meets(window)))
    };
    let mut moved: Vec<_> = records
        .events
        .par_chunk_by_mut(is_one_life)
        .filter_map(set_right)
        .collect();
    moved.first()?;
    records.order();
    moved.retain(|&(.., is_in_window)| is_in_window);
    let worst = moved.iter().map(|(_, offset, _)| offset.abs()).max()?;
    let message = format!(
        "Some machines' clocks differ from the run records by up to {:.0} s. Their events were moved \
         to agree, which cannot be done for a machine that ran nothing. Keep the clocks in time, \
         or check --timezone.",
        worst.as_secs()
    );
    let events = || moved.iter().map(|(event, ..)| event);
    let workers = some_of(events().map(|event| event.worker.0), &records.names);
    let flaw = Flaw::new(FlawKind::SkewedClocks, message).such_as(workers);
    Some(flaw.in_pools(events().map(|event| &records.names[event.pool])))
}

/// By how much a life's clock is ahead. A slow start or a late report moves one end of a run, and
/// only a clock moves both alike.
fn offset(life: &[Event], runs: &[Run]) -> Option<Span> {
    let of_run = |(place, finish): (usize, &Event)| {
        let is_start = |one: &&Event| one.kind == EventKind::TaskStart && one.task == finish.task;
        let start = life[..place].iter().rfind(is_start)?;
        let recorded = part(runs, |run| (run.pool, run.task), (finish.pool, finish.task));
        let on_worker = recorded.iter().filter(|run| run.worker == finish.worker);
        let offsets = |run: &Run| {
            let (early, late) = (start.at - run.started?, finish.at - run.resolved?);
            let nearer = if early.abs() < late.abs() {
                early
            } else {
                late
            };
            Some(if (early - late).abs() <= AGREEING {
                nearer
            } else {
                Span::ZERO
            })
        };
        on_worker
            .filter_map(offsets)
            .min_by_key(|offset| offset.abs())
    };
    let finishes = life
        .iter()
        .enumerate()
        .filter(|(_, one)| one.kind == EventKind::TaskFinish);
    stats::median(finishes.take(RUNS_COMPARED).filter_map(of_run))
}
