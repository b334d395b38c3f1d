//! Time that is missing from an export, as told from time in which nothing happened.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::some_of;
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Activity, Event, EventKind, PoolId, Records, Run, Span, Time, Window, part};
use crate::stats;

/// The least that an export can lack: archives come by the hour.
const SHORTEST_HOLE: Span = Span::HOUR;
/// Fewer lives than this can be cut short at one time by lost lines or preemption.
const FEWEST_CUT: usize = 3;
/// A hole cuts that many more than this many times what chance would.
const TIMES_CHANCE: usize = 3;
/// Where more than one life in this many lacks an end, the pool does not log them all.
const ONE_CUT_IN: usize = 4;
/// A pool with fewer rows on a usual day can well have a day with none.
const BUSY_DAY: usize = 100;
/// An empty day is a hole if the pool is otherwise never quiet for one part in this many as long.
const TIMES_QUIETER: i64 = 2;
/// One export is missing where the other shows this many tasks.
const FEWEST_UNMATCHED: usize = 20;

fn exports(records: &Records) -> Vec<(PoolId, PoolExport<'_>)> {
    let pools = records.worker_pools().into_par_iter();
    pools
        .map(|pool| (pool, PoolExport::of(records, pool)))
        .collect()
}

fn holes_in(exports: &[(PoolId, PoolExport<'_>)], window: Window) -> Vec<(Window, PoolId)> {
    let mut everything = Activity::default();
    for (_, export) in exports {
        everything.absorb(export.main());
    }
    let of_pool = |&(pool, ref export): &(PoolId, PoolExport<'_>)| {
        export
            .holes(&everything, window)
            .into_iter()
            .map(move |hole| (hole, pool))
    };
    let whole = exports.iter().filter(|(_, export)| !export.is_outline);
    whole.flat_map(of_pool).collect()
}

/// Those in some other window than the one that was audited.
pub(crate) fn holes(records: &Records, window: Window) -> Vec<(Window, PoolId)> {
    holes_in(&exports(records), window)
}

pub(super) fn flaws(records: &Records, window: Window) -> Vec<Flaw> {
    let exports = exports(records);
    let mut holes = holes_in(&exports, window);
    let mut flaws = Vec::new();
    for &(pool, ref export) in exports.iter().filter(|(_, export)| !export.is_outline) {
        let name = &records.names[pool];
        // What that costs is weighed by the lives that lack their ends.
        flaws.extend(export.logged_beside_more_runs(window).map(|logged| {
            let message = format!(
                "The runs of {name} reach beyond its workers' logs. Export the logs of the whole \
                 time, or give --since {} --until {}.",
                logged.since.floor(Span::SECOND),
                logged.until.floor(Span::SECOND)
            );
            Flaw::new(FlawKind::MissingEnds, message)
                .in_pools([name])
                .spoiling(Spoils::NONE)
        }));
        flaws.extend(export.unrecorded(window).into_iter().map(|gap| {
            let message = format!(
                "The runs of {name} are missing from {} to {}, though its workers logged tasks. \
                 Export them for that time.",
                gap.since, gap.until
            );
            let flaw = Flaw::new(FlawKind::MissingJobs, message)
                .in_pools([name])
                .during(gap);
            flaw.spoiling(Spoils::of([Spoil::Waits]))
        }));
    }
    holes.sort_by_key(|(hole, _)| hole.since);
    for together in holes.chunk_by(|a, b| a.0.meets(b.0)) {
        let common = together
            .iter()
            .fold(Window::ALL, |common, (hole, _)| common.clip(*hole));
        let shown = Some(common)
            .filter(|common| common.meets(window))
            .unwrap_or(together[0].0);
        let message = format!(
            "The export seems to have a hole from {} to {}, in {}. Export that time, or choose one \
             side with --since or --until.",
            shown.since,
            shown.until,
            some_of(together.iter().map(|(_, pool)| pool.0), &records.names)
        );
        flaws.extend(together.iter().map(|&(hole, pool)| {
            Flaw::new(FlawKind::Hole, &message)
                .in_pools([&records.names[pool]])
                .during(hole)
        }));
    }
    flaws
}

impl Activity {
    fn silences(&self) -> impl Iterator<Item = Window> {
        let pairs = self.0.values().zip(self.0.values().skip(1));
        pairs
            .map(|(before, after)| Window::new(before.span.until, after.span.since))
            .filter(|silence| silence.length() >= SHORTEST_HOLE)
    }

    /// Of the hours whose rows all lie inside.
    fn rows_in(&self, during: Window) -> usize {
        self.hours_in(during)
            .filter(|busy| during.since < busy.span.since && busy.span.until < during.until)
            .map(|busy| busy.rows)
            .sum()
    }

    /// The rows of the median day among those that have any and that `counts` accepts.
    fn usual_day(&self, counts: impl Fn(Time) -> bool) -> usize {
        let mut days: BTreeMap<Time, usize> = BTreeMap::new();
        for (hour, busy) in self.0.iter().filter(|&(&hour, _)| counts(hour)) {
            *days.entry(hour.day().since).or_default() += busy.rows;
        }
        stats::median(days.into_values()).unwrap_or(0)
    }

    /// The silences that hold a day on which the pool would be busy, and are like no other.
    fn empty_days(&self, window: Window) -> Vec<Window> {
        let is_busy = [false, true]
            .map(|is_weekday| self.usual_day(|at| at.is_weekday() == is_weekday) >= BUSY_DAY);
        let busy_time = |silence: Window| -> Span {
            let days = silence.pieces(Span::DAY);
            let busy = days.filter(|day| is_busy[usize::from(day.since.is_weekday())]);
            busy.map(Window::length).sum()
        };
        // A job can run on into the day that is missing, and a day can be a local one.
        let most_of_a_day = Span::HOUR * 20;
        let (long, usual): (Vec<Window>, Vec<Window>) = self
            .silences()
            .partition(|&silence| busy_time(silence) >= most_of_a_day);
        let longest_usual = usual.into_iter().map(busy_time).max().unwrap_or_default();
        // A pool that is quiet for a day as often as not is only used now and then.
        let is_habit = long.len() * 2 > self.0.len().div_ceil(24) + 1;
        let is_hole = |&silence: &Window| {
            busy_time(silence.clip(window)) >= most_of_a_day
                && busy_time(silence) > longest_usual * TIMES_QUIETER
        };
        long.into_iter()
            .filter(|silence| !is_habit && is_hole(silence))
            .collect()
    }
}

struct PoolExport<'a> {
    events: &'a [Event],
    runs: &'a [Run],
    logged: Activity,
    recorded: Activity,
    is_vouched_for: bool,
    /// It shows only when the pool was busy.
    is_outline: bool,
}

impl<'a> PoolExport<'a> {
    fn of(records: &'a Records, pool: PoolId) -> PoolExport<'a> {
        let events = part(&records.events, |event| event.pool, pool);
        let runs = part(&records.runs, |run| run.pool, pool);
        let logged = events.iter().filter(|event| event.kind.shapes_life());
        let whole = runs.iter().filter(|run| !run.sampled);
        PoolExport {
            events,
            runs,
            is_vouched_for: records.is_vouched_for,
            is_outline: records.left_out.contains_key(&records.names[pool]),
            logged: Activity::of(logged.map(|event| event.at)),
            recorded: Activity::of(whole.filter_map(|run| run.started.or(run.scheduled))),
        }
    }

    fn logs_tasks(&self) -> bool {
        self.events
            .iter()
            .any(|event| event.kind == EventKind::TaskStart)
    }

    /// What the pool's lives are mostly built from.
    fn main(&self) -> &Activity {
        if self.logs_tasks() || self.runs.is_empty() {
            &self.logged
        } else {
            &self.recorded
        }
    }

    fn holes(&self, everything: &Activity, window: Window) -> Vec<Window> {
        let mut silences: Vec<Window> = self.main().silences().collect();
        silences.retain(|silence| silence.meets(window));
        if silences.is_empty() {
            return silences;
        }
        let cuts = self.logs_tasks().then(|| Cuts::of(self.events)).flatten();
        let empty_days = self.main().empty_days(window);
        silences.retain(|&silence| {
            // Other pools' rows show that the export goes on, so this one may just be quiet.
            !self.is_vouched_for
                && empty_days.contains(&silence)
                && everything.rows_in(silence) == 0
                || cuts
                    .as_ref()
                    .is_some_and(|cuts| cuts.lie_at_edges_of(silence))
                || self.recorded.rows_in(silence) >= FEWEST_UNMATCHED
        });
        silences
    }

    /// The time that the logs cover, if a tenth of the window's runs lie before or after it.
    fn logged_beside_more_runs(&self, window: Window) -> Option<Window> {
        const ONE_RUN_IN: usize = 10;
        let logged = self.logged.span()?;
        // A log without tasks is silent for as long as its machines stay up.
        let is_logged = |run: &Run| {
            run.started.is_none() || !part(self.events, |event| event.worker, run.worker).is_empty()
        };
        let logs_tasks = (self.events.iter()).any(|event| event.kind == EventKind::TaskStart);
        (logs_tasks || !self.runs.iter().all(is_logged)).then_some(())?;
        let beyond = [
            Window::new(Time(0), logged.since),
            Window::new(logged.until, Time::LATEST),
        ];
        let unlogged: usize = beyond
            .map(|time| self.recorded.rows_in(time.clip(window)))
            .iter()
            .sum();
        let is_much = unlogged * ONE_RUN_IN > self.recorded.rows_in(window);
        (unlogged >= FEWEST_UNMATCHED && is_much).then_some(logged)
    }

    /// The times in which workers logged tasks and no run was recorded.
    fn unrecorded(&self, window: Window) -> Vec<Window> {
        let mut silences = self.recorded.silences().peekable();
        if silences.peek().is_none() {
            return Vec::new();
        }
        let starts = self
            .events
            .iter()
            .filter(|event| event.kind == EventKind::TaskStart);
        let starts = Activity::of(starts.map(|event| event.at));
        silences
            .filter(|silence| starts.rows_in(silence.clip(window)) >= FEWEST_UNMATCHED)
            .collect()
    }
}

/// When workers were first seen without a boot, and last seen on their way to something. Both are
/// in order.
struct Cuts {
    beginnings: Vec<Time>,
    ends: Vec<Time>,
    /// When each worker was first seen, and last, whether it is cut or not.
    firsts: Vec<Time>,
    lasts: Vec<Time>,
}

impl Cuts {
    /// `None` where that is usual.
    fn of(events: &[Event]) -> Option<Cuts> {
        use EventKind::*;
        let (mut beginnings, mut ends, mut workers) = (Vec::new(), Vec::new(), 0);
        let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
        for events in events.chunk_by(|a, b| a.worker == b.worker) {
            let logged = || events.iter().filter(|event| event.kind.shapes_life());
            let first = logged().next().filter(|first| first.kind != Boot);
            let last = logged()
                .next_back()
                .filter(|last| !matches!(last.kind, TaskFinish | Shutdown));
            beginnings.extend(first.map(|event| event.at));
            ends.extend(last.map(|event| event.at));
            firsts.extend(logged().next().map(|event| event.at));
            lasts.extend(logged().next_back().map(|event| event.at));
            workers += 1;
        }
        (beginnings.len().max(ends.len()) * ONE_CUT_IN <= workers).then(|| Cuts {
            beginnings: stats::sorted(beginnings),
            ends: stats::sorted(ends),
            firsts: stats::sorted(firsts),
            lasts: stats::sorted(lasts),
        })
    }

    /// A quiet time begins with a shutdown and ends with a boot. A hole takes lives as they are.
    fn lie_at_edges_of(&self, silence: Window) -> bool {
        let within = |times: &[Time], since: Time| {
            times.partition_point(|&at| at <= since + SHORTEST_HOLE)
                - times.partition_point(|&at| at < since)
        };
        let before = within(&self.ends, silence.since - SHORTEST_HOLE);
        let after = within(&self.beginnings, silence.until);
        // Many can be preempted at once, in a pool that is ever preempted. None comes up without a
        // boot.
        let are_the_first = before == self.ends.partition_point(|&at| at <= silence.since);
        // Lines that are lost here and there cut lives too, and most in a busy hour.
        let is_many = |cut: &[Time], all: &[Time], since: Time| {
            let (cut_here, all_here) = (within(cut, since), within(all, since));
            let by_chance = all_here * (cut.len() - cut_here) * TIMES_CHANCE / all.len().max(1);
            cut_here >= FEWEST_CUT + by_chance
        };
        is_many(&self.beginnings, &self.firsts, silence.until)
            || is_many(&self.ends, &self.lasts, silence.since - SHORTEST_HOLE)
                && (after > 0 || are_the_first)
    }
}
