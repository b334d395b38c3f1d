//! Logs of boots and shutdowns that name no tasks, as a cloud's own records are. Only the runs show
//! what such machines did.

use super::gaps::meeting;
use super::{Ending, Evidence, Life, Lives, PoolRecords};
use crate::flaw::Flaw;
use crate::record::{Event, EventKind, Level, Record, Run, Span, Time, Window, part};
use crate::stats;

/// A machine that has been free for this long would have taken a waiting task.
const FREE_FOR: Span = Span::secs(30);
/// With fewer waits on record, launches are taken to show when there was a queue.
const FEWEST_WAITS: usize = 20;
/// Jobs are missing if a machine seems free at more than one such moment in this many.
const ONE_MOMENT_IN: usize = 4;

/// A pool does not launch this many machines for nothing.
const LAUNCHES_FOR_NOTHING: usize = 5;

/// A launch this soon after a stop may only keep up a floor.
const REFILL: Span = Span::MINUTE;
/// The timeout is taken from this quantile of the last waits, as missing jobs lengthen the others.
const SHORTEST_WAITS: f64 = 0.1;
/// A timer runs late by up to this much.
const LATE: Span = Span::secs(15);

/// Tells the last waits that are no longer than the timeout, and so can hide no job.
#[derive(Clone, Copy)]
struct Timeout(Option<Span>);

impl Timeout {
    fn of(lives: &Lives) -> Timeout {
        let worked = lives.all.iter().filter(|life| !life.stints.is_empty());
        let waits = stats::sorted(worked.filter_map(|life| life.last_wait));
        Timeout(stats::quantile(&waits, SHORTEST_WAITS).filter(|_| waits.len() >= FEWEST_WAITS))
    }

    fn explains_end(self, life: &Life) -> bool {
        let both = life.last_wait.zip(self.0);
        !life.is_ready_estimated
            && both.is_some_and(|(wait, timeout)| (wait - timeout).abs() <= LATE)
    }
}

/// A named program logs its tasks, so where none of its runs says otherwise, it had none.
pub(super) fn are_bare(pool: &PoolRecords<'_>) -> bool {
    let is_of_task =
        |event: &Event| matches!(event.kind, EventKind::TaskStart | EventKind::TaskFinish);
    let is_of_plain_table = |event: &Event| event.software.is_vague();
    !pool.events.iter().any(is_of_task)
        && pool.has_worker_logs()
        && (pool.events.iter().all(is_of_plain_table) || runs_on_logged(pool).next().is_some())
}

fn runs_on_logged<'a>(pool: &PoolRecords<'a>) -> impl Iterator<Item = &'a Run> + use<'a> {
    let events = pool.events;
    pool.placed_runs().filter(move |run| {
        let own = part(events, |event| event.worker, run.worker);
        own.iter().any(|event| event.kind.shapes_life())
    })
}

/// The pool's events, with a start and a finish for each run on a machine that they name.
pub(super) fn with_tasks(pool: &PoolRecords<'_>) -> Vec<Event> {
    let mut all = pool.events.to_vec();
    all.extend(runs_on_logged(pool).flat_map(Event::of_run));
    all.sort_by_key(Event::key);
    all
}

/// Time with no run is idle only as far as the runs are all there.
pub(super) fn blank_missing_work(lives: &mut Lives, pool: &PoolRecords<'_>) {
    let uncovered = uncovered(lives, pool);
    blank(lives, &uncovered);
    let logged = || (lives.all.iter()).filter(|life| life.evidence == Evidence::Events);
    let stops = Level::of(logged().map(Life::span));
    let is_refill = |at: Time| stops.ended_by(at) > stops.ended_by(at - REFILL);
    let launches = logged().map(|life| life.start).filter(|&at| !is_refill(at));
    if let Some(why) = missing_jobs(lives, pool, launches.collect()) {
        blank(lives, &[Window::ALL]);
        lives.flaw = Some(super::missing_jobs(format!(
            "Its events name no tasks, and the runs seem to be only some of its jobs: {why}. So \
             time outside the runs is unknown. Export every job that used these machines, or the \
             events of the tasks. If they are all there, some machines may take no work: read the \
             log of one that ran nothing."
        )));
    } else if !uncovered.is_empty() {
        lives.flaw = Some(super::missing_jobs(
            "Its events name no tasks, and machines were launched at times when no run is on \
             record for any of them, so what they did then is unknown. Add the runs of the \
             whole time, under the same worker ids, or the events of the tasks.",
        ));
    } else {
        lives
            .notes
            .push("Its events name no tasks, so task time is that of the runs.".into());
    }
}

/// For lives from the cloud's records, where a launch may be for a spare and shows no queue.
pub(super) fn blank_if_jobs_are_missing(lives: &mut Lives, pool: &PoolRecords<'_>) -> Option<Flaw> {
    let why = missing_jobs(lives, pool, Vec::new())?;
    blank(lives, &[Window::ALL]);
    Some(super::missing_jobs(format!(
        "The jobs seem to be only some of those that its machines ran: {why}. So time outside them \
         is unknown. Export the jobs of every repository or pipeline that uses these machines. If \
         they are all there, add the config file, which may limit the jobs that run at once, or read \
         the start-up log of a machine that ran nothing, which may never have registered."
    )))
}

/// `windows` are in order.
fn blank(lives: &mut Lives, windows: &[Window]) {
    for life in (lives.all.iter_mut()).filter(|life| life.evidence == Evidence::Events) {
        let up = Window::new(life.ready.unwrap_or(life.start), life.end());
        for window in meeting(windows, up) {
            life.blank(window.clip(up));
        }
    }
}

/// The times without any run in which machine after machine came and went.
fn uncovered(lives: &Lives, pool: &PoolRecords<'_>) -> Vec<Window> {
    let worked =
        runs_on_logged(pool).filter_map(|run| Some(Window::new(run.started?, run.resolved?)));
    let worked = Level::of(worked).stretches();
    let starts = [Window::ALL.since]
        .into_iter()
        .chain(worked.iter().map(|work| work.until));
    let ends = worked
        .iter()
        .map(|work| work.since)
        .chain([Window::ALL.until]);
    let timeout = Timeout::of(lives);
    let may_have_worked = |life: &&Life| {
        // One that the data ends on has yet to meet its timeout.
        let is_young = life.ending == Ending::Open && timeout.0.is_some();
        life.stints.is_empty() && !timeout.explains_end(life) && !is_young
    };
    let unused = lives.all.iter().filter(may_have_worked);
    let launches = stats::sorted(unused.map(|life| life.start));
    let launches_before = |at: Time| launches.partition_point(|&launch| launch < at);
    let has_launches = |gap: &Window| {
        let within = &launches[launches_before(gap.since)..launches_before(gap.until)];
        // One wave can overshoot, however large it is.
        let waves = within.chunk_by(|a, b| *b - *a <= Span::MINUTE).count();
        waves >= LAUNCHES_FOR_NOTHING || worked.is_empty() && within.len() >= LAUNCHES_FOR_NOTHING
    };
    let gaps = starts
        .zip(ends)
        .map(|(since, until)| Window::new(since, until));
    gaps.filter(has_launches).collect()
}

/// The evidence, if machines often seem to be free while tasks wait, or else at `launches`.
fn missing_jobs(lives: &Lives, pool: &PoolRecords<'_>, launches: Vec<Time>) -> Option<String> {
    let logged = || (lives.all.iter()).filter(|life| life.evidence == Evidence::Events);
    let timeout = Timeout::of(lives);
    let may_hide_jobs = |life| {
        let sure_from = timeout.explains_end(life).then(|| life.end());
        Life::phases(life)
            .filter(move |(phase, wait)| phase.is_waiting() && Some(wait.until) != sure_from)
    };
    let waiting = logged().flat_map(may_hide_jobs);
    let free = Level::of(waiting.map(|(_, wait)| Window::new(wait.since + FREE_FOR, wait.until)));
    let amid_wait = |run: &Run| {
        let wait = run.wait().filter(|&wait| wait > FREE_FOR * 2)?;
        Some(run.scheduled? + wait / 2)
    };
    let mut queued: Vec<Time> = pool.placed_runs().filter_map(amid_wait).collect();
    if queued.len() < FEWEST_WAITS {
        queued.extend(launches);
    }
    queued.retain(|&at| !pool.holds_tasks_back(at));
    let beside_free = queued.iter().filter(|&&at| free.at(at) > 0).count();
    let is_often = beside_free * ONE_MOMENT_IN > queued.len().max(FEWEST_WAITS);
    is_often.then(|| {
        format!(
            "a machine had no run at {beside_free} of {} moments at which work was waiting",
            queued.len()
        )
    })
}
