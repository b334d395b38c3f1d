//! Why a pool's instances stop: the idle timeout, the task limit, and halting on an empty queue.

use super::{Clues, Delays, Fitter, Found, Sample, Source};
use crate::fact::{EXACT, Stopper, Stops};
use crate::knob::{Setting, shared};
use crate::record::{Level, Span, SystemName, Window};
use crate::stats::{self, quantile, ratio};
use crate::timeline::{Ending, Life, Phase};

/// Waits count as alike within this much and one part in so many: each poll adds its latency, so
/// long ones scatter more.
const SCATTER: (Span, i64) = (Span::secs(5), 50);
/// Seconds round a wait within which its timeout is looked for. No stopper overstays by more, and
/// clocks differ a little.
const OVERSTAY: std::ops::RangeInclusive<i64> = -90..=5;
/// A stated timeout is at odds with the logs beyond this much and one part in so many, which is
/// more than polling hides.
const AT_ODDS: (Span, i64) = (Span::secs(30), 10);
/// The longest wait between tasks is taken at this rank, as lost lines make the odd run look like
/// one.
const LONGEST_BUT_STRAYS: f64 = 0.995;
/// A task limit needs this many instances that left at it, as preemptions can mimic a few.
const FEWEST_AT_LIMIT: usize = 5;
/// Of those that reached it, nearly all must have left; and next to none may have gone past it.
const LEFT_SHARE: f64 = 0.9;
const PAST_SHARE: f64 = 0.02;
/// A machine that has run its last allowed task shuts down within this time.
const AT_ONCE: Span = Span::secs(30);
/// Halting on an empty queue needs this many lives, and this share of them ending with a task: far
/// more than are preempted.
const FEWEST_HALTS: usize = 10;
const HALTED_SHARE: f64 = 0.6;

/// The wait that most instances had before they shut down.
#[derive(Clone, Copy)]
pub(crate) struct UsualWait {
    pub wait: Span,
    /// Between the quartiles of the waits near it.
    pub spread: Span,
    /// The share of all waits that are near it.
    pub share: f64,
    pub count: usize,
}

impl UsualWait {
    /// Those that the task limit did not stop.
    pub fn below_limit<'l>(lives: &[&'l Life]) -> impl Iterator<Item = &'l Life> {
        let limit = limit_by_shutdowns(lives);
        (lives.iter().copied()).filter(move |life| Some(life.stints.len() as u32) != limit)
    }

    /// A shutdown as a task ends is a spot notice, and says nothing of the timer.
    pub fn timed_out<'l>(lives: &[&'l Life]) -> impl Iterator<Item = &'l Life> {
        UsualWait::below_limit(lives).filter(|life| life.last_wait > Some(Span::ZERO))
    }

    pub fn of(lives: &[&Life]) -> Option<UsualWait> {
        let waits = stats::sorted(UsualWait::timed_out(lives).filter_map(|life| life.last_wait));
        let near = |wait: Span| {
            let margin = UsualWait::margin(wait);
            &waits[waits.partition_point(|&other| other < wait - margin)
                ..waits.partition_point(|&other| other <= wait + margin)]
        };
        let peak = waits
            .chunk_by(|a, b| a == b)
            .map(|same| near(same[0]))
            .max_by_key(|peak| peak.len())?;
        let spread = quantile(peak, 0.75)? - quantile(peak, 0.25)?;
        Some(UsualWait {
            wait: quantile(peak, 0.5)?,
            spread,
            share: peak.len() as f64 / waits.len() as f64,
            count: peak.len(),
        })
    }

    pub fn is_near(self, wait: Span) -> bool {
        (wait - self.wait).abs() <= UsualWait::margin(self.wait)
    }

    pub fn margin(wait: Span) -> Span {
        SCATTER.0 + wait / SCATTER.1
    }

    /// The timeout whose wait is nearest, and how near that is.
    pub fn setting(self, stopper: &Stopper, cleanup: Span) -> (Span, Span) {
        let wait = self.wait - cleanup;
        let settings = OVERSTAY.map(|offset| {
            (wait + Span::secs(offset))
                .ceil(Span::SECOND)
                .max(Span::SECOND)
        });
        let miss = |setting| (((stopper.wait)(setting) - wait).abs(), setting);
        let (missed_by, nearest) = settings.map(miss).min().unwrap_or_default();
        (stopper.roundest(nearest), missed_by)
    }
}

pub(super) struct Stopping {
    pub stopper: Found<&'static Stopper>,
    pub idle_timeout: Found<Setting>,
    pub max_tasks: Found<Setting>,
    pub halt_when_empty: Option<Found<Setting>>,
    pub note: Option<String>,
}

impl Stopping {
    pub fn of(
        sample: &Sample<'_>,
        delays: &Delays,
        clues: &Clues,
        fitter: &Fitter<'_>,
    ) -> Stopping {
        let given = &fitter.given;
        let stopper = Found::assumed(&EXACT, "the program's own way")
            .unless(given.sourced(|stated| stated.worker), clues.stopper.clone());
        let is_timed = stopper.value.has_timer();

        let measured = clues
            .setting(&shared::IDLE_TIMEOUT)
            .or_else(|| timeout(sample, stopper.value, delays.cleanup()));
        let in_logs = measured
            .as_ref()
            .filter(|found| found.source != Source::Assumed)
            .and_then(|found| found.value.length());
        let why = match is_timed {
            true => "no idle shutdown was logged: give --current-idle-timeout".to_owned(),
            false => format!(
                "it has no effect, as {} stops the workers",
                stopper.value.name
            ),
        };
        let found = measured.or_else(|| longest_gap(sample, delays).filter(|_| is_timed));
        let idle_timeout = Found::assumed(Setting::Unlimited, why)
            .unless(given.setting(&shared::IDLE_TIMEOUT), found);
        let is_at_odds = |logged: &Span| {
            idle_timeout
                .value
                .length()
                .is_none_or(|stated| (stated - *logged).abs() > AT_ODDS.0 + *logged / AT_ODDS.1)
        };
        let note = in_logs.filter(is_at_odds).map(|logged| {
            format!(
                "The idle timeout that was given is not the one in the logs, which show about {} \
                 s.",
                logged.as_secs()
            )
        });

        let limit = task_limit(&sample.lives);
        let found = sample.is_logged().then(|| match limit {
            Some(limit) => Found::measured(
                Setting::Count(limit),
                "instances go, without a shutdown, as they finish that many",
            ),
            None if runs_one_task_each(sample) => Found::measured(
                Setting::Count(1),
                "no instance ran a second task, though tasks were often waiting",
            ),
            None => Found::measured(
                Setting::Unlimited,
                "instances stop after any number of tasks",
            ),
        });
        let found = clues.setting(&shared::MAX_TASKS).or(found);
        let max_tasks = Found::assumed(Setting::Unlimited, "no limit")
            .unless(given.setting(&shared::MAX_TASKS), found);

        // Under a timeout of a second or two, machines also go as a task ends.
        let is_brief = idle_timeout.source != Source::Assumed
            && idle_timeout
                .value
                .length()
                .is_some_and(|timeout| timeout <= Span::secs(2));
        // No program that has a rule of its own for launching lets its workers do this.
        let may_halt = fitter.autoscaler.usual_provisioner().formula.is_some();
        let halts = may_halt
            && sample.is_logged()
            && is_timed
            && !is_brief
            && halts_when_empty(sample, limit);
        let found = halts.then(|| {
            Found::fitted(
                Setting::Flag(true),
                "most instances go as a task ends, after any number of tasks",
            )
        });
        let halt_when_empty = Found::given(given.setting(&shared::HALT_WHEN_EMPTY)).or(found);
        Stopping {
            stopper,
            idle_timeout,
            max_tasks,
            halt_when_empty,
            note,
        }
    }
}

fn timeout(sample: &Sample<'_>, stopper: &Stopper, cleanup: Span) -> Option<Found<Setting>> {
    let usual = UsualWait::of(&sample.lives)?;
    let timeout = match stopper.stops {
        Stops::OnTime | Stops::Regardless | Stops::AboveTheFloor => {
            usual.setting(stopper, cleanup).0
        }
        // Its waits are spread over the step after the timeout.
        Stops::InRounds(step) => {
            step * (stats::median(sample.lives.iter().filter_map(|life| life.last_wait))?.0
                / step.0)
                .max(1)
        }
        Stops::AtSweeps | Stops::ByScans { .. } => return None,
    };
    Some(
        Found::measured(Setting::Length(timeout), "from the waits before shutdown")
            .within(stopper.alike(timeout)),
    )
}

/// With no shutdown logged, the longest that a worker waited for a task is the least its timeout
/// can be.
fn longest_gap(sample: &Sample<'_>, delays: &Delays) -> Option<Found<Setting>> {
    let spells = |wanted: Phase| {
        let phases = sample.lives.iter().flat_map(|life| life.phases());
        let of_phase = phases.filter(|&(phase, _)| phase == wanted);
        stats::sorted(of_phase.map(|(_, spell)| spell.length()))
    };
    let (idles, unknowns) = (spells(Phase::Idle), spells(Phase::Unknown));
    // Where the longer gaps are not known to be waits, the short ones say nothing of the timeout.
    if !sample.is_logged() && unknowns.last() > idles.last() {
        return None;
    }
    let longest = quantile(&idles, LONGEST_BUT_STRAYS);
    let unseen = delays.cleanup()
        + if sample.is_logged() {
            Span::ZERO
        } else {
            delays.reboot.value.median()
        };
    let least = (longest.unwrap_or_default() - unseen)
        .ceil(Span::SECOND)
        .max(Span::SECOND);
    let is_gone =
        |life: &&&Life| life.ending != Ending::Open && life.end() < sample.window.until - least * 2;
    let most_are_gone = 2 * sample.lives.iter().filter(is_gone).count() > sample.lives.len();
    let detail = "no idle shutdown was logged, so this is the longest wait between tasks: give \
                  --current-idle-timeout";
    most_are_gone.then(|| Found::assumed(Setting::Length(least), detail))
}

pub(super) fn task_limit(lives: &[&Life]) -> Option<u32> {
    limit_by(lives, left_silently).or_else(|| limit_by_shutdowns(lives))
}

fn left_silently(life: &Life) -> bool {
    life.ending == Ending::Silent && life.ended_with_task()
}

/// Whether a machine that can have a task limit logged its shutdown right after its last task.
pub(super) fn shut_down_at_once(life: &Life) -> bool {
    let finish = life.stints.iter().map(|stint| stint.finish).max();
    life.ending == Ending::Shutdown
        && finish.is_some_and(|finish| life.end() - finish <= AT_ONCE)
        && has_task_limit(life.software)
}

/// Another system keeps one job to a machine by a setting of its own, which its clues give.
fn has_task_limit(system: SystemName) -> bool {
    system
        .0
        .knobs
        .iter()
        .any(|knob| knob.role == crate::knob::Role::MaxTasks)
}

/// A short timeout looks the same, unless the machines that ran fewer tasks stayed for longer.
fn limit_by_shutdowns(lives: &[&Life]) -> Option<u32> {
    lives.iter().find(|life| shut_down_at_once(life))?;
    // The line of a shutdown can be lost.
    let limit = limit_by(lives, |life| shut_down_at_once(life) || left_silently(life))?;
    let below = lives
        .iter()
        .filter(|life| life.stints.len() < limit as usize);
    let waits = stats::sorted(below.filter_map(|life| life.last_wait));
    // No timeout gives every machine the same several tasks.
    let is_telling = limit > 1 || waits.len() >= FEWEST_AT_LIMIT;
    (is_telling && quantile(&waits, 0.5).is_none_or(|wait| wait > AT_ONCE)).then_some(limit)
}

fn limit_by(lives: &[&Life], has_left: fn(&Life) -> bool) -> Option<u32> {
    let has_left = |life: &&&Life| has_left(life);
    let limit = stats::commonest(lives.iter().filter(has_left).map(|life| life.stints.len()))?;
    let closed_at_limit = lives
        .iter()
        .filter(|life| life.stints.len() == limit && life.ending != Ending::Open);
    let (reached, left) = (
        closed_at_limit.clone().count(),
        closed_at_limit.filter(has_left).count(),
    );
    let past = lives
        .iter()
        .filter(|life| life.stints.len() > limit)
        .count();
    let is_limit = ratio(left as f64, reached as f64) >= LEFT_SHARE
        && ratio(past as f64, left as f64) <= PAST_SHARE;
    (left >= FEWEST_AT_LIMIT && is_limit).then_some(limit as u32)
}

/// For machines that log their shutdown, or whose cloud does.
fn runs_one_task_each(sample: &Sample<'_>) -> bool {
    const FEWEST_LIVES: usize = 100;
    const FEWEST_CHANCES: usize = 20;
    if !has_task_limit(sample.history.software)
        || sample.lives.len() < FEWEST_LIVES
        || sample.lives.iter().any(|life| life.stints.len() > 1)
    {
        return false;
    }
    let waits = (sample.history.runs.iter())
        .filter_map(|run| Some(Window::new(run.scheduled?, run.started?)));
    let waiting = Level::of(waits);
    let tasks = sample.lives.iter().flat_map(|life| &life.stints);
    tasks.filter(|task| waiting.at(task.finish) > 0).count() >= FEWEST_CHANCES
}

fn halts_when_empty(sample: &Sample<'_>, limit: Option<u32>) -> bool {
    let (history, lives) = (sample.history, &sample.lives);
    let was_taken = |life: &Life| {
        life.stints.last().is_some_and(|last| {
            let reason = history
                .run_of(life, last)
                .map(|run| &history.names[run.reason]);
            !last.whole || reason.is_some_and(|reason| history.losses.has(reason))
        })
    };
    let could_go_on = |life: &&&Life| {
        life.ending != Ending::Open
            && !was_taken(life)
            && (1..limit.unwrap_or(u32::MAX) as usize).contains(&life.stints.len())
    };
    let free = lives.iter().filter(could_go_on);
    let (all, halted) = (
        free.clone().count(),
        free.filter(|life| life.ended_with_task()).count(),
    );
    all >= FEWEST_HALTS && ratio(halted as f64, all as f64) >= HALTED_SHARE
}
