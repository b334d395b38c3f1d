//! Why one machine was launched, and what kept it up.

use serde::Serialize;

use super::{some_of, to_the_second};
use crate::fit::{Fit, HANDED_OVER, STALE, UsualWait, check};
use crate::knob::{Knob, Role, shared};
use crate::record::{Level, Span, Time, Window};
use crate::replay::Settings;
use crate::stats;
use crate::timeline::{Ending, Evidence, History, Life, Phase};

/// A machine can take this long to go once it is due, beyond what the model has.
const GRACE: Span = Span::secs(60);

#[derive(Serialize)]
pub(crate) struct MachineStory {
    pub pool: String,
    pub worker_id: String,
    pub start: Time,
    pub end: Time,
    pub ending: Ending,
    pub tasks: usize,
    pub launch: Explained<LaunchReason>,
    /// All the time in which it was up and ran no task.
    pub stretches: Vec<IdleStretch>,
}

#[derive(Serialize)]
pub(crate) struct Explained<T> {
    pub cause: T,
    pub evidence: String,
}

#[derive(Serialize)]
pub(crate) struct IdleStretch {
    #[serde(flatten)]
    pub during: Window,
    pub seconds: f64,
    #[serde(flatten)]
    pub kept: Explained<Keeper>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LaunchReason {
    Task,
    Floor,
    Spare,
    Schedule,
    Unknown,
}

/// What kept an idle machine up.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Keeper {
    Timeout,
    Floor,
    Spare,
    Schedule,
    /// It is the user's own, and is always on.
    Hardware,
    /// It took no work, though tasks that it could run were waiting.
    Offline,
    /// It was booting for all its life.
    NeverReady,
    /// By the pool's settings it should have stopped.
    Nothing,
    Unknown,
}

impl Keeper {
    pub fn name(self) -> &'static str {
        [
            "timeout",
            "floor",
            "spare",
            "schedule",
            "hardware",
            "offline",
            "never_ready",
            "nothing",
            "unknown",
        ][self as usize]
    }
}

fn explained<T>(cause: T, evidence: impl Into<String>) -> Explained<T> {
    Explained {
        cause,
        evidence: evidence.into(),
    }
}

fn not_run_out(knob: &Knob, settings: &Settings) -> Explained<Keeper> {
    let (key, value) = (knob.key, knob.spoken(&knob.json(settings.get(knob))));
    let why = format!("{key} was {value}, and had not run out or been acted on.");
    explained(Keeper::Timeout, why)
}

/// A floor or a spare that calls for a machine.
struct Reserve {
    is_spare: bool,
    is_scheduled: bool,
    evidence: String,
}

struct Pool<'a> {
    history: &'a History<'a>,
    fit: &'a Fit,
    alive: Level,
    /// Up or on their way, with no task.
    free: Level,
    /// A floor or a spare was only tried in a replay that still misses the history.
    has_false_reserve: bool,
}

impl MachineStory {
    /// `fit` is of the pool at that time, or says why there is none.
    pub fn of(life: &Life, history: &History<'_>, fit: &Result<Fit, String>) -> MachineStory {
        let pool = fit.as_ref().map(|fit| Pool::of(history, fit));
        let mut stretches: Vec<IdleStretch> = Vec::new();
        for (phase, spell) in life.phases() {
            let parts = match (phase, &pool) {
                (Phase::Unknown, Ok(pool))
                    if life.ending == Ending::Open && spell.until == life.end() =>
                {
                    pool.if_idle(life, spell)
                }
                (Phase::Unknown, _) => vec![(spell, explained(Keeper::Unknown, UNSEEN))],
                (Phase::Offline, _) => vec![(spell, explained(Keeper::Offline, OFFLINE))],
                _ if life.never_came_up() => {
                    vec![(spell, explained(Keeper::NeverReady, NEVER_READY))]
                }
                _ if !phase.is_waiting() => continue,
                (_, Ok(pool)) => pool.keepers(life, spell),
                (_, Err(why)) => vec![(spell, explained(Keeper::Unknown, *why))],
            };
            stretches.extend(parts.into_iter().map(|(during, kept)| IdleStretch {
                during,
                seconds: during.length().as_secs(),
                kept,
            }));
        }
        MachineStory {
            pool: history.name.to_owned(),
            worker_id: history.names[life.worker].to_owned(),
            start: life.start,
            end: life.end(),
            ending: life.ending,
            tasks: life.stints.len(),
            launch: match &pool {
                _ if !life.began_with_boot || life.evidence != Evidence::Events => {
                    explained(LaunchReason::Unknown, "Its launch is in no record.")
                }
                Ok(pool) => pool.launch(life),
                Err(why) => explained(LaunchReason::Unknown, *why),
            },
            stretches,
        }
    }
}

const NEVER_READY: &str = "It never became ready for work. Read its start-up log.";
const OFFLINE: &str = "It took no work, though tasks that it could run were waiting.";
const UNSEEN: &str = "The records do not show whether it was idle.";

impl<'a> Pool<'a> {
    fn of(history: &'a History<'a>, fit: &'a Fit) -> Pool<'a> {
        // One with no end yet is there for as long as the records go on.
        let horizon = history.period().unwrap_or_default().until;
        let end = |life: &Life| {
            if life.ending == Ending::Open {
                horizon
            } else {
                life.end()
            }
        };
        let phases = history.lives.iter().flat_map(Life::phases);
        let free = phases.filter(|(phase, _)| *phase != Phase::Task);
        let is_tuned = fit.is_tuned(&shared::FLOOR) || fit.is_tuned(&shared::SPARE);
        let misses = || check::has_miss(&fit.check(&fit.model.trial(&fit.model.current)));
        Pool {
            has_false_reserve: is_tuned && misses(),
            history,
            fit,
            alive: Level::of(
                history
                    .lives
                    .iter()
                    .map(|life| Window::new(life.start, end(life))),
            ),
            free: Level::of(free.map(|(_, spell)| spell)),
        }
    }

    /// `alive` and `free` are the machines that there would be without this one.
    fn reserve(&self, at: Time, alive: u32, free: u32) -> Option<Reserve> {
        let (base, knobs) = (&self.fit.model.current, self.fit.knobs());
        let (then, slots) = (base.at(at), self.fit.model.facts.slots);
        let floor = knobs.own_for(&shared::FLOOR).unwrap_or(&shared::FLOOR);
        let calls_for_it = |knob: &&Knob| match knob.role {
            Role::Floor => alive * slots < then.min_capacity,
            _ => knob.is_spare && free * slots < then.count(knob),
        };
        let knob = [floor]
            .into_iter()
            .chain(knobs.own().iter().copied())
            .filter(|knob| !(self.has_false_reserve && self.fit.is_tuned(*knob)))
            .find(calls_for_it)?;
        let is_scheduled = then.get(knob) != base.get(knob);
        let (source, others) = (
            if is_scheduled { " by its schedule" } else { "" },
            if knob.is_spare { "free" } else { "up" },
        );
        Some(Reserve {
            is_spare: knob.is_spare,
            is_scheduled,
            evidence: format!(
                "{} was {}{source}, and too few other machines were {others}.",
                knob.key,
                then.count(knob)
            ),
        })
    }

    fn launch(&self, life: &Life) -> Explained<LaunchReason> {
        if life.is_refill {
            let why = "The log shows that it was launched to keep the least or the spare machines.";
            return explained(LaunchReason::Spare, why);
        }
        let facts = &self.fit.model.facts;
        let asked = life
            .requested
            .unwrap_or(life.start - facts.launch_lag.median());
        let before = life.start - Span(1);
        let ending_soon = self.alive.ended_by(life.start + GRACE) - self.alive.ended_by(before);
        let alive = self.alive.at(before).saturating_sub(ending_soon);
        // A spare is refilled as a task is handed to a free machine, so that must have happened.
        let settled = life.start + HANDED_OVER;
        let newer = self.alive.started_by(settled) - self.alive.started_by(before);
        let reserve = self.reserve(asked, alive, self.free.at(settled).saturating_sub(newer));
        let lately = Window::new(asked - STALE, life.start + Span::SECOND);
        let waits = self.history.runs.iter().filter_map(|run| {
            let wait = Window::new(run.scheduled?, run.started.or(run.resolved)?);
            // One that a free machine took drew no launch, unless each task draws one.
            let is_unserved = wait.until > settled || reserve.is_none();
            (run.node == 0 && wait.meets(lately) && is_unserved).then_some((wait.since, run.task))
        });
        let waiting = stats::sorted(waits).into_iter().rev().map(|(since, task)| {
            format!(
                "{}, since {}",
                &self.history.names[task],
                to_the_second(since)
            )
        });
        let waiting = Vec::from_iter(waiting);
        match reserve {
            Some(reserve)
                if waiting.is_empty()
                    || alive * facts.slots < self.fit.model.current.at(asked).min_capacity =>
            {
                let cause = match reserve {
                    Reserve {
                        is_scheduled: true, ..
                    } => LaunchReason::Schedule,
                    Reserve { is_spare: true, .. } => LaunchReason::Spare,
                    _ => LaunchReason::Floor,
                };
                explained(
                    cause,
                    format!("It was launched because {}", reserve.evidence),
                )
            }
            _ if !waiting.is_empty() => explained(
                LaunchReason::Task,
                format!(
                    "It was launched while tasks were waiting: {}.",
                    some_of(waiting)
                ),
            ),
            _ if self.fit.census.pending.is_none() => explained(
                LaunchReason::Unknown,
                "No record says which tasks were waiting at its launch. Add the runs, with the time \
                 at which each could have started.",
            ),
            _ => explained(
                LaunchReason::Unknown,
                "No task on record was waiting at its launch, and no floor or spare called for it.",
            ),
        }
    }

    /// For a machine with no end yet, which may be running a task that no export has so far.
    fn if_idle(&self, life: &Life, spell: Window) -> Vec<(Window, Explained<Keeper>)> {
        let mut parts = self.keepers(life, spell);
        for (_, kept) in &mut parts {
            let evidence = format!(
                "It has no end on record, and no task. If it was idle: {}",
                kept.evidence
            );
            *kept = explained(Keeper::Unknown, evidence);
        }
        parts
    }

    fn keepers(&self, life: &Life, spell: Window) -> Vec<(Window, Explained<Keeper>)> {
        let fit = self.fit;
        if fit.basis.hardware == Some(true) {
            let why = "It is your own machine, and is always on.";
            return vec![(spell, explained(Keeper::Hardware, why))];
        }
        let today = &fit.model.current;
        let turns = (self
            .alive
            .changes_in(spell)
            .chain(self.free.changes_in(spell)))
        .chain(today.edges_in(spell))
        .chain([spell.since]);
        let mut parts: Vec<(Window, Explained<Keeper>)> = Vec::new();
        let mut add = |during: Window, kept: Explained<Keeper>| match parts.last_mut() {
            _ if during.length() == Span::ZERO => {}
            Some((last, was)) if was.evidence == kept.evidence => last.until = during.until,
            _ => parts.push((during, kept)),
        };
        let mut last_kept = spell.since;
        for pair in stats::sorted(turns.chain([spell.until])).windows(2) {
            let during = Window::new(pair[0], pair[1]);
            let then = today.at(during.since);
            let (due, timeout) = self.timeout(&then, life, spell.since);
            let due = due.clamp(during.since, during.until);
            add(Window::new(during.since, due), timeout);
            let [alive, free] = [&self.alive, &self.free].map(|all| all.at(due).saturating_sub(1));
            // Of the free machines, it is those past the timeout that are weighed against a spare.
            let overdue = Window::new(due, during.until);
            if let Some(reserve) = self.reserve(due, alive, free) {
                let cause = match reserve {
                    Reserve {
                        is_scheduled: true, ..
                    } => Keeper::Schedule,
                    Reserve { is_spare: true, .. } => Keeper::Spare,
                    _ => Keeper::Floor,
                };
                add(overdue, explained(cause, reserve.evidence));
                last_kept = during.until;
                continue;
            }
            let (next_look, again) = self.timeout(&then, life, last_kept);
            let next_look = next_look.clamp(due, during.until);
            add(Window::new(due, next_look), again);
            let mut let_go = next_look;
            for (knob, until) in (fit.autoscaler.reprieves)(&then, self.history, last_kept) {
                let until = until.clamp(let_go, during.until);
                add(Window::new(let_go, until), not_run_out(knob, &then));
                let_go = until;
            }
            add(Window::new(let_go, during.until), self.no_keeper());
        }
        parts
    }

    /// Until when the pool's rule leaves alone a machine that has been idle since some time.
    fn timeout(&self, settings: &Settings, life: &Life, since: Time) -> (Time, Explained<Keeper>) {
        let (fit, facts) = (self.fit, &self.fit.model.facts);
        let leaving = facts.cleanup + facts.lingering.max(facts.exiting) + GRACE;
        let scan = facts.scan_interval * i64::from(facts.stopper.has_scans());
        if let Some(knob) = fit.autoscaler.least_life {
            let of_age = life.start + settings.length(knob);
            let due = since.max(of_age) + facts.scan_interval + leaving;
            return (due, not_run_out(knob, settings));
        }
        let knob = fit
            .knobs()
            .own_for(&shared::IDLE_TIMEOUT)
            .unwrap_or(&shared::IDLE_TIMEOUT);
        match settings.idle_timeout {
            _ if !fit.model.obeys_timeout(settings) => {
                let why = "Its autoscaler has no timeout, and had not yet looked at it.";
                (
                    since + scan + facts.pass_interval + leaving * 2,
                    explained(Keeper::Timeout, why),
                )
            }
            _ if fit.is_assumed(knob) => {
                let why = "The idle timeout is not known. Give --current-idle-timeout.";
                (Time::LATEST, explained(Keeper::Unknown, why))
            }
            None => (
                Time::LATEST,
                explained(Keeper::Nothing, "The pool has no idle timeout."),
            ),
            Some(timeout) => {
                let wait = (facts.stopper.wait)(timeout);
                let due = since + wait + UsualWait::margin(wait) + scan + leaving;
                (due, not_run_out(knob, settings))
            }
        }
    }

    fn no_keeper(&self) -> Explained<Keeper> {
        match &self.fit.flaw {
            Some(flaw) => explained(Keeper::Unknown, &flaw.message),
            None => explained(
                Keeper::Nothing,
                "It was past its time, and no floor, spare or schedule called for it. See whether it \
                 hung, or whether its stop failed.",
            ),
        }
    }
}
