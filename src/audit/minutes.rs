//! Times that were cut to the minute, as a spreadsheet saves them, even where `:00` was put back.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Event, EventKind, PoolId, Record, Records, Run, Span, Time, Window, part};

/// One time in sixty falls on a whole minute by chance. This many rows that do are no chance, if
/// they are most of their day's.
const FEWEST_ROWS: usize = 100;
/// Work that runs by the clock has only a few lengths.
const FEWEST_LENGTHS: usize = 8;

fn is_whole(at: Time) -> bool {
    at == at.floor(Span::MINUTE)
}

/// Drops the rows that a good copy gives again with their seconds, and flags the days that are left
/// without.
pub(super) fn mend_or_flag(records: &mut Records) -> Vec<Flaw> {
    let is_common = |cut: usize, all: usize| cut * 20 > all.max(20);
    let cut_events = records
        .events
        .iter()
        .filter(|event| is_whole(event.at))
        .count();
    let cut_runs = records
        .runs
        .iter()
        .filter(|run| run.has_whole_minutes())
        .count();
    if !is_common(cut_events, records.events.len()) && !is_common(cut_runs, records.runs.len()) {
        return Vec::new();
    }
    let event_key =
        |event: &Event, at| (event.pool, event.worker, event.kind as u8, event.task, at);
    let run_key = |run: &Run, at| (run.pool, run.task, run.worker, run.node, at);
    let twins = drop_twins(
        &mut records.events,
        // A cloud has several records of one step, some seconds apart, and refusals have no ids.
        |event| is_whole(event.at) && !event.kind.is_of_the_cloud() && !event.worker.0.is_none(),
        Record::time,
        event_key,
    ) + drop_twins(
        &mut records.runs,
        Run::has_whole_minutes,
        |run| run.started.unwrap_or_default(),
        run_key,
    );
    records.repeats += twins as u64;
    let pools = records.worker_pools().into_iter();
    pools.flat_map(|pool| flaws_of(records, pool)).collect()
}

/// Returns how many went. A few look like twins by chance, as two boots in one minute do.
fn drop_twins<R: Record, K: std::hash::Hash + Eq>(
    rows: &mut Vec<R>,
    is_cut: impl Fn(&R) -> bool,
    time: impl Fn(&R) -> Time,
    key: impl Fn(&R, Time) -> K,
) -> usize {
    const FEWEST_TWINS: usize = 3;
    let minutes = |row: &R| {
        [time(row), time(row) + Span::MINUTE / 2].map(|at| key(row, at.floor(Span::MINUTE)))
    };
    let exact: HashSet<K> = rows
        .iter()
        .filter(|row| !is_cut(row))
        .flat_map(minutes)
        .collect();
    let is_twin = |row: &R| is_cut(row) && exact.contains(&key(row, time(row)));
    let mut days: BTreeMap<Time, [usize; 2]> = BTreeMap::new();
    for row in rows.iter().filter(|row| is_cut(row)) {
        days.entry(time(row).floor(Span::DAY)).or_default()[usize::from(is_twin(row))] += 1;
    }
    days.retain(|_, [alone, twins]| *twins >= FEWEST_TWINS.max(*alone));
    let is_dropped = |row: &mut R| is_twin(row) && days.contains_key(&time(row).floor(Span::DAY));
    rows.extract_if(.., is_dropped).count()
}

fn flaws_of(records: &Records, pool: PoolId) -> Vec<Flaw> {
    let events = part(&records.events, |event| event.pool, pool);
    let runs = part(&records.runs, |run| run.pool, pool);
    let steps = events
        .windows(2)
        .filter(|pair| pair[0].worker == pair[1].worker && !pair[0].worker.0.is_none());
    // Where it shows, the work alone says whether the pool runs by the clock.
    let has_tasks = events
        .iter()
        .any(|event| event.kind == EventKind::TaskFinish);
    let of_events = cut_days(steps.map(|pair| {
        let is_work = (pair[0].kind, pair[1].kind) == (EventKind::TaskStart, EventKind::TaskFinish);
        let length = (is_work || !has_tasks).then(|| pair[1].at - pair[0].at);
        // A sweep stops machines on the minute, and launches still have their seconds.
        (
            pair[1].at,
            is_whole(pair[0].at) && is_whole(pair[1].at),
            length,
        )
    }));
    let of_runs = cut_days(
        runs.iter()
            .map(|run| (run.time(), run.has_whole_minutes(), run.length())),
    );
    let message = format!(
        "The times of {} are all whole minutes, as if their seconds were cut off, so short phases and \
         waits cannot be measured. Export them again with their seconds.",
        &records.names[pool]
    );
    let flaw = |days: Vec<Window>, spoils| {
        let flaw = Flaw::new(FlawKind::CoarseTimes, &message).in_pools([&records.names[pool]]);
        days.into_iter()
            .map(move |day| flaw.clone().during(day).spoiling(spoils))
    };
    let is_new = |new: &Flaw| {
        let mut known = records
            .flaws
            .iter()
            .filter(|flaw| flaw.kind == FlawKind::CoarseTimes);
        !known.any(|known| known.is_in(&records.names[pool]) && known.during.meets(new.during))
    };
    let flaws = flaw(of_events, Spoils::OF_MACHINES).chain(flaw(of_runs, Spoils::OF_TASKS));
    flaws.filter(is_new).collect()
}

/// Each row has its time, whether it is cut, and its length.
fn cut_days(rows: impl Iterator<Item = (Time, bool, Option<Span>)>) -> Vec<Window> {
    let (mut days, mut lengths) = (BTreeMap::<Time, [usize; 2]>::new(), BTreeSet::new());
    for (at, is_cut, length) in rows {
        days.entry(at.floor(Span::DAY)).or_default()[usize::from(is_cut)] += 1;
        lengths.extend(length.filter(|_| is_cut));
    }
    days.retain(|_, [exact, cut]| *cut > *exact);
    let cut: usize = days.values().map(|[_, cut]| cut).sum();
    let is_no_chance = cut >= FEWEST_ROWS && lengths.len() >= FEWEST_LENGTHS;
    days.into_keys()
        .filter(|_| is_no_chance)
        .map(Time::day)
        .collect()
}
