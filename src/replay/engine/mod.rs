//! Plays a workload through a pool, event by event.
//!
//! The engine decides nothing. It keeps the [`agenda`], the queue and the machines, and tells the
//! pool's [`Rule`]s what has happened; they launch, stop and assign through the [`Fleet`].
//! Within one instant tasks arrive first, then instances change, and then alarms ring.

mod account;
mod agenda;
mod calendar;
mod fleet;
mod instances;
mod lives;
mod queue;
mod tasks;

pub(crate) use agenda::{Alarm, InstanceId, TaskIndex};
use agenda::{Due, Transition};
pub(crate) use fleet::{Binding, Counts, Fleet};
pub(crate) use queue::{LaneOf, Waiting};

use super::outcome::Outcome;
use super::timetable::Timetable;
use super::{Journal, Workload};
use crate::fact::Facts;
use crate::record::{Span, Time};

/// A rule can leave tasks waiting for ever. Its regular looks end once the pool has run nothing for
/// this long, or for as long as the workload lasted if that is longer.
const PATIENCE: Span = Span(7 * Span::DAY.0);

/// What a rule is told of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cue {
    /// The replay starts.
    Began,
    /// A task has joined the queue.
    Queued,
    /// A task was cancelled in the queue.
    Withdrawn,
    Launched(InstanceId),
    /// It is up, and has room for a task.
    Free(InstanceId),
    /// A task on it has ended, and still holds its slots.
    Finished(InstanceId, TaskIndex),
    Stopped(InstanceId),
    /// One that had stopped no longer counts against the cap.
    Gone,
    /// The schedule has brought other settings.
    Rescheduled,
    Woken(Alarm),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CueKind {
    Began,
    Queued,
    Withdrawn,
    Launched,
    Free,
    Finished,
    Stopped,
    Gone,
    Rescheduled,
    Woken,
}

impl Cue {
    fn kind(self) -> CueKind {
        match self {
            Cue::Began => CueKind::Began,
            Cue::Queued => CueKind::Queued,
            Cue::Withdrawn => CueKind::Withdrawn,
            Cue::Launched(_) => CueKind::Launched,
            Cue::Free(_) => CueKind::Free,
            Cue::Finished(..) => CueKind::Finished,
            Cue::Stopped(_) => CueKind::Stopped,
            Cue::Gone => CueKind::Gone,
            Cue::Rescheduled => CueKind::Rescheduled,
            Cue::Woken(_) => CueKind::Woken,
        }
    }
}

/// An autoscaler's behaviour, or a part of it.
pub(crate) trait Rule {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>);

    /// A rule that says what it acts on is spared the other cues, which makes replays quicker.
    fn heeds(&self) -> &'static [CueKind] {
        use CueKind::*;
        &[
            Began,
            Queued,
            Launched,
            Free,
            Finished,
            Stopped,
            Gone,
            Rescheduled,
            Woken,
        ]
    }
}

struct Engine<'a> {
    fleet: Fleet<'a>,
    rules: Vec<Box<dyn Rule>>,
    timetable: &'a Timetable,
    /// How many of its shifts have come.
    shifts_made: usize,
    /// For each kind of cue, the places of the rules that hear of it, in their order.
    listeners: [Vec<usize>; CueKind::Woken as usize + 1],
}

pub(super) fn play(
    workload: &Workload,
    facts: &Facts,
    timetable: &Timetable,
    seed: u64,
    journal: Option<&mut Journal>,
) -> Outcome {
    let settings = &timetable.turns[0];
    let fleet = Fleet::new(workload, facts, settings, seed, journal);
    let mut engine = Engine {
        fleet,
        rules: super::policy::rules(settings, facts),
        timetable,
        shifts_made: 0,
        listeners: Default::default(),
    };
    for (place, rule) in engine.rules.iter().enumerate() {
        for &kind in rule.heeds() {
            engine.listeners[kind as usize].push(place);
        }
    }
    for &size in workload.running_at_start.iter().take(engine.fleet.room()) {
        engine.fleet.add_instance(
            settings.provisioner.classes.of_size(size),
            Span::ZERO,
            Span::ZERO,
        );
    }
    engine.tell_of_orders();
    engine.await_shift();
    engine.tell(Cue::Began);
    engine
        .fleet
        .await_cancelled(TaskIndex(workload.tasks.len() as u32));
    let by_the_clock = |&(_, place): &(_, u32)| !workload.pipelines.is_follower(TaskIndex(place));
    for (task, place) in workload.tasks.iter().zip(0..).filter(by_the_clock) {
        engine.run_until(Some(task.arrival));
        engine.fleet.now = task.arrival;
        engine.release(TaskIndex(place));
    }
    engine.run_until(None);
    engine.fleet.conclude()
}

impl Engine<'_> {
    #[inline(always)]
    fn release(&mut self, task: TaskIndex) {
        if self.fleet.release(task) {
            self.tell(Cue::Queued);
        }
    }

    fn run_until(&mut self, limit: Option<Time>) {
        while let Some((at, due)) = self.fleet.agenda.pop_before(limit) {
            self.fleet.now = at;
            match due {
                Due::Change(id, Transition::Ready) if self.fleet.instance(id).is_stopped => {}
                Due::Change(id, Transition::Ready) => {
                    self.fleet.become_ready(id);
                    self.tell_if_free(id);
                }
                Due::Change(id, Transition::Freed { slots }) => {
                    self.fleet.free_slots(id, slots);
                    self.tell_if_free(id);
                }
                Due::Change(id, Transition::Finish(end)) => {
                    self.fleet.finish(id, end);
                    self.tell(Cue::Finished(id, end.task));
                    if self.fleet.clean_up(id, end.slots) {
                        self.tell_if_free(id);
                    }
                }
                Due::Change(_, Transition::Release(task)) => self.release(task),
                Due::Change(_, Transition::Withdraw(task)) => {
                    if self.fleet.withdraw(task) {
                        self.tell(Cue::Withdrawn);
                    }
                }
                Due::Change(_, Transition::Gone) => {
                    self.fleet.counts.stopping -= self.fleet.facts.slots;
                    self.tell(Cue::Gone);
                }
                Due::Alarm(Alarm::Pass | Alarm::Scan) if limit.is_none() && self.is_stuck() => {}
                Due::Alarm(Alarm::Shift) => {
                    let (_, turn) = self.timetable.shifts[self.shifts_made];
                    self.fleet.settings = &self.timetable.turns[turn];
                    self.shifts_made += 1;
                    self.await_shift();
                    self.tell(Cue::Rescheduled);
                }
                Due::Alarm(alarm) => self.tell(Cue::Woken(alarm)),
            }
        }
    }

    fn await_shift(&mut self) {
        if let Some(&(at, _)) = self.timetable.shifts.get(self.shifts_made) {
            self.fleet.wake(at, Alarm::Shift);
        }
    }

    /// An instance that has come up or freed a slot asks for work, unless it reboots or stops.
    #[inline(always)]
    fn tell_if_free(&mut self, id: InstanceId) {
        if self.fleet.instance(id).is_open() {
            self.tell(Cue::Free(id));
        } else {
            self.tell_of_orders();
        }
    }

    #[inline(always)]
    fn tell(&mut self, cue: Cue) {
        self.pass_on(cue);
        self.tell_of_orders();
    }

    #[inline(always)]
    fn pass_on(&mut self, cue: Cue) {
        for &place in &self.listeners[cue.kind() as usize] {
            self.rules[place].on(cue, &mut self.fleet);
        }
    }

    /// Of the launches and stops since the rules last heard.
    #[inline(always)]
    fn tell_of_orders(&mut self) {
        while let Some((id, has_stopped)) = self.fleet.untold.pop_front() {
            if has_stopped {
                self.pass_on(Cue::Stopped(id));
                self.fleet.instances.forget(id);
            } else {
                self.pass_on(Cue::Launched(id));
            }
        }
    }

    fn is_stuck(&self) -> bool {
        let Fleet {
            now,
            last_work,
            workload,
            ..
        } = self.fleet;
        self.fleet.counts().claimed == 0 && now - last_work > workload.period.length().max(PATIENCE)
    }
}
