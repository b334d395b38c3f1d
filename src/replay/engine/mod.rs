//! Plays a workload through a pool, event by event.
//!
//! The engine decides nothing. It keeps the [`agenda`], the queue and the machines, and tells the
//! pool's [`Rule`]s what has happened; they launch, stop and assign through the [`Fleet`].
//! Within one instant tasks are released first, then instances change, and then alarms ring.

mod agenda;
mod fleet;
mod lives;
mod queue;

pub(crate) use agenda::{Alarm, InstanceId, TaskIndex};
use agenda::{Due, Transition};
pub(crate) use fleet::{Binding, Counts, Fleet};
pub(crate) use queue::{LaneOf, Waiting};

use super::outcome::Outcome;
use super::{Journal, Settings, Traits, Workload};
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
    Launched(InstanceId),
    /// It is up, and has room for a task.
    Free(InstanceId),
    /// A task on it has ended, and still holds its slots.
    Finished(InstanceId, TaskIndex),
    Stopped(InstanceId),
    Woken(Alarm),
}

/// An autoscaler's behaviour, or a part of it.
pub(crate) trait Rule {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>);
}

struct Engine<'a> {
    fleet: Fleet<'a>,
    /// Each hears of every cue, in this order.
    rules: Vec<Box<dyn Rule>>,
}

pub(super) fn play(
    workload: &Workload,
    traits: &Traits,
    settings: &Settings,
    seed: u64,
    journal: Option<&mut Journal>,
) -> Outcome {
    let fleet = Fleet::new(workload, traits, settings, seed, journal);
    let mut engine = Engine {
        fleet,
        rules: settings.rules(traits),
    };
    for &size in &workload.running_at_start {
        engine.fleet.add_instance(
            settings.provisioner.classes.of_size(size),
            Span::ZERO,
            Span::ZERO,
        );
    }
    engine.fleet.cues.push_back(Cue::Began);
    engine.tell_rules();
    for (task, place) in workload.tasks.iter().zip(0..) {
        engine.run_until(Some(task.arrival));
        engine.fleet.now = task.arrival;
        engine.fleet.release(TaskIndex(place));
        engine.tell_rules();
    }
    engine.run_until(None);
    engine.fleet.conclude()
}

impl Engine<'_> {
    fn run_until(&mut self, limit: Option<Time>) {
        while let Some((at, due)) = self.fleet.agenda.pop_before(limit) {
            self.fleet.now = at;
            match due {
                Due::Change(id, Transition::Ready) => self.fleet.become_ready(id),
                Due::Change(id, Transition::Freed { slots }) => self.fleet.free_slots(id, slots),
                Due::Change(id, Transition::Finish { task, node }) => {
                    self.fleet.finish(id, task, node);
                    self.tell_rules();
                    self.fleet.clean_up(id, task);
                }
                Due::Alarm(Alarm::Pass | Alarm::Scan) if limit.is_none() && self.is_stuck() => {}
                Due::Alarm(alarm) => self.fleet.cues.push_back(Cue::Woken(alarm)),
            }
            self.tell_rules();
        }
    }

    fn tell_rules(&mut self) {
        while let Some(cue) = self.fleet.cues.pop_front() {
            for rule in &mut self.rules {
                rule.on(cue, &mut self.fleet);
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
