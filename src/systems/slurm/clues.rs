//! What a history shows of a partition.

use std::collections::BTreeSet;

use super::conf::NodeLists;
use super::knobs::{START_TICK, SUSPEND_TIME, SUSPEND_TIMEOUT};
use super::rule::{LAUNCH_LAG, POWER_SCAN, USUAL_LATENESS};
use crate::config::Given;
use crate::fact::{Claim, Delay, MOST_SLOTS};
use crate::fit::{Clues, Delays, Found, Sample, Source, UsualWait};
use crate::flaw::Flaw;
use crate::knob::{Setting, shared};
use crate::record::{EventKind, Span, TaskId, Time, part};
use crate::replay::Task;
use crate::stats::{self, ratio};
use crate::systems::seen;
use crate::timeline::{History, Life};

/// `priority/basic` counts down by one for each job from just under 2^32. No weighted sum comes
/// near it.
const COUNTDOWN: i64 = 4_000_000_000;
/// Start times are in whole seconds, and the tick drifts.
const TICK_SCATTER: Span = Span::secs(1);
/// Two starts show the tick only if they are this close, as it drifts by a second every few
/// minutes.
const SAME_TICKS: Span = Span::secs(300);
/// A tenth of such pairs are whole ticks apart by chance. Over half of this many cannot be.
const FEWEST_PAIRS: usize = 8;
/// A job that starts on a running node after this long had waited for one to fall free, and not for
/// a pass.
const LONG_WAIT: Span = Span::secs(30);
/// With this many of those, there were no more nodes to wake.
const FEWEST_LONG_WAITS: usize = 5;

pub(super) fn as_replayed(mut task: Task, history: &History<'_>) -> Task {
    if task.priority > COUNTDOWN {
        task.priority = 0;
    }
    task.width.slots = cpus_per_node(history, task.id, task.width.instances) as u16;
    task
}

fn cpus_per_node(history: &History<'_>, job: TaskId, nodes: u16) -> u32 {
    let cpus = part(history.jobs, |job| job.id, job)
        .iter()
        .find_map(|job| job.cores);
    cpus.unwrap_or(1)
        .div_ceil(nodes.into())
        .clamp(1, MOST_SLOTS)
}

pub(super) fn of(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let (history, lists) = (sample.history, NodeLists(given.definitions));
    let slots = (delays.slots.value > 1).then(|| cpus(sample));
    let per_node = delays.slots.clone().or_better(slots.clone()).value;
    let kept = lists.kept();
    let floor = sample
        .lives
        .iter()
        .map(|life| &history.names[life.worker])
        .filter(|node| kept.contains(node))
        .collect::<BTreeSet<_>>()
        .len();
    let (tick, pass_offset) = start_tick(sample);

    let mut settings = vec![
        (
            &shared::MAX_TASKS,
            Found::assumed(Setting::Unlimited, "Slurm has no such limit"),
        ),
        (
            &shared::CAP,
            nodes(sample, lists).map(|nodes| {
                nodes.map_or(Setting::Unlimited, |nodes| {
                    Setting::Count(nodes as u32 * per_node)
                })
            }),
        ),
        (&SUSPEND_TIMEOUT, suspend_timeout(sample, given)),
        (&START_TICK, tick),
    ];
    if floor > 0 {
        let slots = Setting::Count(floor as u32 * per_node);
        settings.push((
            &shared::FLOOR,
            Found::measured(slots, "from SuspendExcNodes"),
        ));
    }
    settings.extend(suspend_time(sample).map(|found| (&SUSPEND_TIME, found)));
    let is_cloud = sample
        .lives
        .iter()
        .any(|life| lists.is_cloud(&history.names[life.worker]));
    Clues {
        slots,
        claim: Some(Found::assumed(
            Claim::BestFit,
            "Slurm takes from the shortest row of idle neighbours",
        )),
        stopper: Some(Found::assumed(&POWER_SCAN, "the program's own way")),
        launch_lag: Some(Found::assumed(
            Delay::constant(LAUNCH_LAG),
            "a node is woken within a second of its job's allocation",
        )),
        hardware: match () {
            _ if sample.is_logged() => Some(Found::measured(
                Some(false),
                "its nodes are powered up and down",
            )),
            _ if is_cloud => Some(Found::measured(
                Some(false),
                "slurm.conf gives its nodes the state CLOUD",
            )),
            _ if given.machines_come_and_go() => None,
            _ => Some(Found::assumed(
                None,
                "jobs alone do not show whether nodes are rented",
            )),
        },
        flaw: sample
            .evidence
            .and_then(|_| doubt(sample, delays, given, floor))
            .map(Flaw::missing_fact),
        pass_offset,
        settings,
        ..Clues::default()
    }
}

/// Where jobs share nodes, a slot is a CPU.
fn cpus(sample: &Sample<'_>) -> Found<u32> {
    let most_in_use = |life: &&Life| {
        let mut steps: Vec<(Time, i64)> = Vec::new();
        for stint in life
            .stints
            .iter()
            .filter(|stint| stint.start < stint.finish)
        {
            let nodes = sample
                .history
                .runs_of(stint.task)
                .iter()
                .map(|run| run.node.saturating_add(1))
                .max()
                .unwrap_or(1);
            let cpus = i64::from(cpus_per_node(sample.history, stint.task, nodes));
            steps.extend([(stint.start, cpus), (stint.finish, -cpus)]);
        }
        steps.sort_unstable();
        steps
            .iter()
            .fold((0, 0), |(in_use, most), (_, step)| {
                (in_use + step, most.max(in_use + step))
            })
            .1
    };
    let most = sample
        .lives
        .iter()
        .map(most_in_use)
        .max()
        .unwrap_or(1)
        .clamp(1, MOST_SLOTS.into());
    Found::measured(
        most as u32,
        "jobs share its nodes, and this is the most CPUs that were in use on one",
    )
}

/// How many nodes it has; `None` for more than it ever needed.
fn nodes(sample: &Sample<'_>, lists: NodeLists<'_>) -> Found<Option<usize>> {
    let history = sample.history;
    let seen = seen::workers(history).len();
    let warm_starts = sample
        .lives
        .iter()
        .flat_map(|&life| life.tasks().skip(1).map(move |stint| (life, stint)));
    // One that was queued before its node was up may have waited for that.
    let long_waits = warm_starts.filter(|&(life, stint)| {
        let queued = history.run_of(life, stint).and_then(|run| run.scheduled);
        queued.is_some_and(|queued| stint.start - queued.max(life.stints[0].start) > LONG_WAIT)
    });
    match lists.of_pool(history.name) {
        Some(listed) => Found::measured(
            Some(listed.len().max(seen)),
            format!("slurm.conf gives it {} nodes", listed.len()),
        ),
        None if history
            .events
            .iter()
            .any(|event| event.kind == EventKind::Stopped) =>
        {
            Found::measured(Some(seen), format!("the events name {seen} nodes"))
        }
        None if history.lives.len() > seen && long_waits.count() >= FEWEST_LONG_WAITS => {
            Found::fitted(
                Some(seen),
                format!("jobs waited for one of its {seen} nodes to fall free"),
            )
        }
        None => Found::assumed(
            None,
            "no job waited for a node to fall free: add slurm.conf",
        ),
    }
}

fn suspend_time(sample: &Sample<'_>) -> Option<Found<Setting>> {
    /// In seconds, roundest first.
    const STEPS: [i64; 5] = [60, 30, 10, 5, 1];
    let middle = (UsualWait::of(&sample.lives)?.wait - USUAL_LATENESS).max(Span::SECOND);
    let range = (
        (middle - USUAL_LATENESS).max(Span::SECOND),
        middle + USUAL_LATENESS,
    );
    let nearest = |step: i64| (middle - Span::secs(step) / 2).ceil(Span::secs(step));
    let round = STEPS
        .map(nearest)
        .into_iter()
        .find(|&round| round > Span::ZERO && (round - middle).abs() < USUAL_LATENESS)?;
    Some(
        Found::measured(
            Setting::Length(round),
            "from the waits before a stop, which comes at a scan",
        )
        .within(range),
    )
}

fn suspend_timeout(sample: &Sample<'_>, given: &Given<'_>) -> Found<Setting> {
    let took = stats::median(
        sample
            .lives
            .iter()
            .filter_map(|life| Some(life.stopped? - life.end())),
    );
    match took.filter(|_| has_logged_stops(sample) || given.idle_timeout().is_some()) {
        Some(took) => Found::measured(
            Setting::Length((took - USUAL_LATENESS).max(Span::ZERO).ceil(Span::SECOND)),
            "from each stop to its power-down event",
        ),
        None => Found::assumed(SUSPEND_TIMEOUT.default, "Slurm's default: add slurm.conf"),
    }
}

fn has_logged_stops(sample: &Sample<'_>) -> bool {
    sample
        .history
        .events
        .iter()
        .any(|event| matches!(event.kind, EventKind::Removed | EventKind::Shutdown))
}

/// Whether jobs that woke a node started on a tick, and if so how long after a multiple of it that
/// fell.
fn start_tick(sample: &Sample<'_>) -> (Found<Setting>, Option<Span>) {
    let tick = START_TICK.default.length().unwrap_or(Span::SECOND);
    let woken = sample
        .lives
        .iter()
        .filter(|life| life.began_with_boot || !sample.is_logged());
    let firsts: Vec<(Time, Time)> = woken
        .filter_map(|life| Some((life.stints.first()?.start, life.ready?)))
        .collect();
    let offset = stats::commonest(firsts.iter().map(|&(start, _)| start - start.floor(tick)));
    let none = |why: &str| (Found::measured(Setting::Length(Span::ZERO), why), None);

    if let Some(waited) = stats::median(firsts.iter().map(|&(start, ready)| start - ready))
        .filter(|_| sample.is_logged())
    {
        let why = format!(
            "jobs start {:.0} s after their node responds, at the median",
            waited.as_secs()
        );
        return match waited > TICK_SCATTER * 2 {
            true => (Found::measured(START_TICK.default, why), offset),
            false => none(
                "no time shows between a node's being ready and its job's start, so the bootstrap \
                 holds any tick",
            ),
        };
    }
    let starts = stats::sorted(firsts.iter().map(|&(start, _)| start));
    let gaps: Vec<Span> = starts
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .filter(|&gap| gap > TICK_SCATTER && gap <= SAME_TICKS)
        .collect();
    let on_tick = gaps
        .iter()
        .filter(|&&gap| (gap + TICK_SCATTER).0 % tick.0 <= 2 * TICK_SCATTER.0)
        .count();
    let found = if gaps.len() < FEWEST_PAIRS {
        Found::assumed(START_TICK.default, "the controller's own")
    } else if ratio(on_tick as f64, gaps.len() as f64) > 0.5 {
        let why = format!(
            "{on_tick} of {} gaps between first starts are whole ticks",
            gaps.len()
        );
        Found::fitted(START_TICK.default, why)
    } else {
        return none("first starts keep to no tick");
    };
    (found, offset)
}

fn doubt(
    sample: &Sample<'_>,
    delays: &Delays,
    given: &Given<'_>,
    kept_nodes: usize,
) -> Option<String> {
    const EXPORT: &str = "Add `sacctmgr show event -P`, slurmctld.log and slurm.conf";
    let stated = given.setting(&SUSPEND_TIME).map(|(set, _)| set);
    if sample.is_logged() {
        let are_stops_known = has_logged_stops(sample)
            || given.idle_timeout().is_some()
            || given.setting(&SUSPEND_TIMEOUT).is_some();
        return (!are_stops_known).then(|| {
            "Nothing shows when its nodes stopped. Add slurm.conf, or give --current \
             SuspendTime=SECONDS."
                .into()
        });
    }
    let needed = [
        (delays.bootstrap.source != Source::Assumed, "--bootstrap"),
        (stated.is_some(), "--current SuspendTime=SECONDS"),
    ];
    match Clues::flags_for_unknown(&needed) {
        Some(_) if stated == Some(Setting::Unlimited) => Some(
            "Its nodes are never powered down, and nothing says whether they are rented. If they \
             are your own, give --hardware. If they are rented, give --bootstrap to see what power \
             saving would do."
                .into(),
        ),
        Some(flags) if given.machines_come_and_go() => Some(format!(
            "Jobs alone show no launch or stop. {EXPORT}, or give {flags}."
        )),
        Some(flags) => Some(format!(
            "Jobs alone do not show whether its nodes are rented. {EXPORT}, or give {flags}; or, \
             if they are your own, --hardware."
        )),
        None if kept_nodes > 0 => Some(format!(
            "SuspendExcNodes keeps some of its nodes up, which jobs alone cannot account for. \
             {EXPORT}."
        )),
        None => None,
    }
}
