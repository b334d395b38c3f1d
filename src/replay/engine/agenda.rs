//! What is due, and in what order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::calendar::Calendar;

use crate::record::Time;

/// An instance of one replay, numbered in order of launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InstanceId(pub u32);

/// A task's place in its workload. Those that were cancelled in the queue come after the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskIndex(pub u32);

/// What a rule asks to be woken for. Alarms of one instant ring in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    /// The schedule brings other settings. This one is the engine's own.
    Shift,
    /// Something of the rule's own about one instance.
    Check(InstanceId),
    /// The machine at this place in a rule's own list is back.
    Return(usize),
    /// An idle instance's time is up.
    Timeout,
    /// Giving tasks to instances.
    Dispatch,
    /// A regular look at what to launch.
    Pass,
    /// A regular look at what to stop.
    Scan,
}

/// A task's end on one instance. It carries what is then needed of the task, which by that time has
/// left the core's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Finish {
    pub task: TaskIndex,
    /// The instance's place among those that the task runs on.
    pub node: u16,
    pub slots: u16,
    /// The instance goes with it.
    pub is_preempted: bool,
}

/// What an instance has coming, or else a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transition {
    Finish(Finish),
    /// The clean-up after a task ends.
    Freed {
        slots: u16,
    },
    Ready,
    /// It has stopped, and now leaves its place under the cap.
    Gone,
    /// The task joins the queue.
    Release(TaskIndex),
    /// The task is cancelled, if it still waits.
    Withdraw(TaskIndex),
}

/// Within one instant, instances change before any alarm rings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Due {
    Change(InstanceId, Transition),
    Alarm(Alarm),
}

/// Alarms are few and changes many, so they are kept apart.
#[derive(Default)]
pub(super) struct Agenda {
    changes: Calendar,
    alarms: BinaryHeap<Reverse<(Time, Alarm)>>,
}

impl Agenda {
    #[inline(always)]
    pub fn add_change(&mut self, at: Time, instance: InstanceId, change: Transition) {
        self.changes.add(at, instance, change);
    }

    #[inline(always)]
    pub fn add_alarm(&mut self, at: Time, alarm: Alarm) {
        self.alarms.push(Reverse((at, alarm)));
    }

    /// Takes the first entry, unless it is not before `limit`.
    #[inline(always)]
    pub fn pop_before(&mut self, limit: Option<Time>) -> Option<(Time, Due)> {
        let in_time = |at: &Time| limit.is_none_or(|limit| *at < limit);
        let change = self.changes.soonest().filter(in_time);
        let alarm = self.alarms.peek().map(|entry| entry.0.0).filter(in_time);
        if alarm.is_some_and(|alarm| change.is_none_or(|change| alarm < change)) {
            return self
                .alarms
                .pop()
                .map(|Reverse((at, alarm))| (at, Due::Alarm(alarm)));
        }
        change?;
        let (at, instance, change) = self.changes.take_first()?;
        Some((at, Due::Change(instance, change)))
    }
}
