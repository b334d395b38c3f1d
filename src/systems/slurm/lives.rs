//! Nodes' lives, from their power events and their jobs.

use std::collections::BTreeSet;

use super::conf::NodeLists;
use super::knobs::{START_TICK, SUSPEND_TIMEOUT};
use super::rule::{LATEST_SCAN, USUAL_LATENESS};
use crate::config::Given;
use crate::fact;
use crate::flaw::{Flaw, Spoil, Spoils};
use crate::record::{Event, EventKind, Record, Run, Span, Time, Window, WorkerId, part};
use crate::timeline::{Controller, Gaps, Lives, NameReuse, PoolRecords, PowerCycle};

/// A spell of being powered down that is followed by another within this time was never a launch.
const AT_ONCE: Span = Span::secs(2);
/// The records of one launch lie closer together than this, even under a low `ResumeRate`.
const ONE_LAUNCH: Span = Span::secs(600);

pub(super) fn of(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    if pool.has_worker_logs() {
        return Lives::of_events(pool, NameReuse::possible(given));
    }
    let mut runs: Vec<&Run> = pool.placed_runs().collect();
    runs.sort_by_key(|run| (run.worker, run.started));
    let times = Times {
        idle: given.idle_timeout(),
        powering_down: given
            .setting(&SUSPEND_TIMEOUT)
            .and_then(|(set, _)| set.length()),
    };
    let mut cycles: Vec<PowerCycle> = pool
        .events
        .chunk_by(|a, b| a.worker == b.worker)
        .flat_map(cycles)
        .collect();
    let is_guessing = times.idle.or(times.powering_down).is_none()
        && cycles.iter().any(|cycle| {
            cycle.launched.is_some() && cycle.stopped.is_none() && cycle.gone.is_some()
        });
    for cycle in cycles.iter_mut().filter(|cycle| cycle.stopped.is_none()) {
        cycle.stopped = cycle
            .gone
            .map(|gone| times.stop_before(gone, part(&runs, |run| run.worker, cycle.worker)));
    }
    let stray_responses = drop_stray_responses(pool.events, &runs, &mut cycles);
    let kept = NodeLists(given.definitions).kept();
    let mut kept: BTreeSet<WorkerId> = runs
        .iter()
        .map(|run| run.worker)
        .filter(|&node| kept.contains(&pool.names[node]))
        .collect();
    let has_cycles = cycles.iter().any(|cycle| cycle.launched.is_some());
    if has_cycles {
        kept.extend(never_powered_down(pool.events, &runs));
        keep_up(&kept, &runs, &mut cycles);
    }

    let reuse = NameReuse {
        gaps: Gaps::under_reused_names(given, LATEST_SCAN),
        boot_inside: Span::ZERO,
    };
    let controller = Controller {
        software: super::NAME,
        boots_inside_jobs: false,
        longest_hold: longest_hold(given),
        stated_wait: times.idle.map(|idle| idle + USUAL_LATENESS),
        stated_boot: given.length(&fact::BOOTSTRAP),
        reuse,
    };
    let mut lives = Lives::of_cycles(pool, &cycles, controller);
    lives.notes.extend(stray_responses);
    lives.guess = is_guessing.then(|| {
        let why = "Events show only the end of SuspendTimeout, so it is not known when each node was \
                   stopped. Add slurm.conf, or give --current SuspendTimeout=SECONDS.";
        Flaw::missing_fact(why).spoiling(Spoils::OF_MACHINES.without(Spoils::of([Spoil::Advice])))
    });
    if has_cycles && !kept.is_empty() {
        lives.notes.push(format!(
            "Power saving leaves {} of its nodes up. They are its floor, and count as \
             rented for the whole time.",
            kept.len()
        ));
    }
    lives
}

/// A job that wakes some of its nodes keeps the others for a boot and up to a tick.
fn longest_hold(given: &Given<'_>) -> Span {
    let tick = given
        .setting(&START_TICK)
        .map_or(START_TICK.default, |(tick, _)| tick);
    let tick = tick.length().unwrap_or_default();
    let boot = given.length(&fact::BOOTSTRAP);
    boot.map_or(Span::ZERO, |boot| boot + tick)
}

/// A node responds between its launch and its first job. If most do not, the log is of another time
/// than the other files, so none of its times is used, and this says so.
fn drop_stray_responses(
    events: &[Event],
    runs: &[&Run],
    cycles: &mut [PowerCycle],
) -> Option<String> {
    /// Fewer may all be nodes that came back after a fault.
    const FEWEST_RESPONSES: usize = 10;
    let launches = cycles.iter().filter_map(|cycle| cycle.launched);
    let period = launches
        .map(|at| Window::new(at, at))
        .reduce(Window::hull)?;
    let responses = events
        .iter()
        .filter(|event| event.kind == EventKind::Registered && period.contains(event.at))
        .count();
    let is_before_first_job = |cycle: &&PowerCycle| {
        let started = cycle.next_run(runs).and_then(|run| run.started);
        cycle
            .ready
            .is_some_and(|ready| started.is_none_or(|at| ready <= at + AT_ONCE))
    };
    let fitting = cycles.iter().filter(is_before_first_job).count();
    if responses < FEWEST_RESPONSES || 2 * fitting >= responses {
        return None;
    }
    cycles.iter_mut().for_each(|cycle| cycle.ready = None);
    Some(format!(
        "Of {responses} times that slurmctld.log has a node responding, only {fitting} lie \
         between a launch and its first job. So none is used, and each bootstrap runs until the \
         first job starts. Export the log in the same time zone as the other files."
    ))
}

/// One node's. A stop that only the events show is left for [`Times::stop_before`].
fn cycles(events: &[Event]) -> Vec<PowerCycle> {
    let blank = PowerCycle {
        worker: events[0].worker,
        ..PowerCycle::default()
    };
    let mut cycles: Vec<PowerCycle> = Vec::new();
    for same_time in events.chunk_by(|a, b| a.at == b.at) {
        // A node can be woken in the second in which it was powered down.
        let mut same_time = same_time.to_vec();
        let is_going = cycles.last().is_some_and(|cycle| cycle.gone.is_none());
        same_time.sort_by_key(|event| !(is_going && event.kind == EventKind::Stopped));
        for Event { at, kind, .. } in same_time {
            let last = cycles.last_mut().filter(|cycle| cycle.gone.is_none());
            let booting_for = last
                .as_ref()
                .filter(|cycle| cycle.ready.or(cycle.stopped).is_none())
                .and_then(|cycle| Some(at - cycle.launched?));
            match (kind, last) {
                // The allocation, the event and the verbose line tell of one launch, ever more
                // exactly.
                (EventKind::Requested, Some(cycle))
                    if booting_for.is_some_and(|took| took <= ONE_LAUNCH) =>
                {
                    cycle.launched = Some(at)
                }
                (EventKind::Requested, _) => cycles.push(PowerCycle {
                    launched: Some(at),
                    ..blank
                }),
                (EventKind::Registered, Some(cycle)) if booting_for.is_some() => {
                    cycle.ready = Some(at)
                }
                (EventKind::Removed, Some(cycle)) if cycle.stopped.is_none() => {
                    cycle.stopped = Some(at)
                }
                (EventKind::Removed, _) => cycles.push(PowerCycle {
                    stopped: Some(at),
                    ..blank
                }),
                (EventKind::Stopped, Some(cycle))
                    if booting_for.is_some_and(|took| took <= AT_ONCE) =>
                {
                    *cycle = PowerCycle {
                        gone: Some(at),
                        ..blank
                    }
                }
                (EventKind::Stopped, Some(cycle)) => cycle.gone = Some(at),
                (EventKind::Stopped, None) => cycles.push(PowerCycle {
                    gone: Some(at),
                    ..blank
                }),
                _ => {}
            }
        }
    }
    cycles
}

/// `SuspendTime` and `SuspendTimeout`, where they were stated.
struct Times {
    idle: Option<Span>,
    powering_down: Option<Span>,
}

impl Times {
    /// When a node that was powered down at `gone` was stopped. Each of the two waits ends at a
    /// scan.
    fn stop_before(&self, gone: Time, runs: &[&Run]) -> Time {
        /// Jobs on one node that can still end after a later one has: as many as it has cores.
        const MOST_AT_ONCE: usize = 512;
        let earlier = &runs[..runs.partition_point(|run| run.started < Some(gone))];
        let last_end = earlier
            .iter()
            .rev()
            .take(MOST_AT_ONCE)
            .filter_map(|run| run.resolved)
            .max();
        let due = last_end.zip(self.idle).map(|(end, idle)| end + idle);
        match (due, self.powering_down) {
            (Some(due), Some(powering_down))
                if (Span::ZERO..=LATEST_SCAN * 2).contains(&(gone - powering_down - due)) =>
            {
                due + (gone - powering_down - due) / 2
            }
            (Some(due), None) => gone.min(due + USUAL_LATENESS),
            (_, powering_down) => {
                gone - powering_down
                    .or(SUSPEND_TIMEOUT.default.length())
                    .unwrap_or_default()
                    - USUAL_LATENESS
            }
        }
    }
}

/// Marks the cycles of the nodes that are exempt from power saving. One that was never launched was
/// up all along.
fn keep_up(kept: &BTreeSet<WorkerId>, runs: &[&Run], cycles: &mut Vec<PowerCycle>) {
    let whole = runs
        .iter()
        .filter_map(|run| Some(Window::new(run.started?, run.resolved.or(run.started)?)))
        .reduce(Window::hull)
        .unwrap_or_default();
    cycles.retain(|cycle| cycle.launched.is_some() || !kept.contains(&cycle.worker));
    for &worker in kept {
        let first = cycles.partition_point(|cycle| cycle.worker < worker);
        if cycles.get(first).is_none_or(|cycle| cycle.worker != worker) {
            let all_along = PowerCycle {
                worker,
                ready: Some(whole.since),
                ..PowerCycle::default()
            };
            cycles.insert(first, all_along);
        }
        let end = cycles.partition_point(|cycle| cycle.worker <= worker);
        for cycle in &mut cycles[first..end] {
            cycle.is_kept = true;
        }
        cycles[end - 1].stopped.get_or_insert(whole.until);
    }
}

/// The nodes that worked on and off throughout the time in which others were launched and stopped,
/// and were neither. `runs` are in order of node.
fn never_powered_down(events: &[Event], runs: &[&Run]) -> Vec<WorkerId> {
    const FEWEST_RUNS: usize = 10;
    let times = events.iter().map(|event| Window::new(event.at, event.at));
    let logged = times.reduce(Window::hull).unwrap_or_default();
    let is_up = |own: &&[&Run]| {
        let inside = own.iter().filter(|run| logged.contains(run.time())).count();
        part(events, |event| event.worker, own[0].worker).is_empty()
            && inside >= FEWEST_RUNS
            && inside * 10 >= own.len() * 9
    };
    let by_node = runs.chunk_by(|a, b| a.worker == b.worker);
    by_node.filter(is_up).map(|own| own[0].worker).collect()
}
