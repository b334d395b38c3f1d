//! What is due, and in what order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::record::Time;

/// An instance of one replay, numbered in order of launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InstanceId(pub u32);

/// A task's place in its workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskIndex(pub u32);

/// What a rule asks to be woken for. Alarms of one instant ring in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    /// Something of the rule's own about one instance.
    Check(InstanceId),
    /// An idle instance's time is up.
    Timeout,
    /// Giving tasks to instances.
    Dispatch,
    /// A regular look at what to launch.
    Pass,
    /// A regular look at what to stop.
    Scan,
}

/// What an instance has coming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transition {
    /// `node` is the instance's place among those that the task runs on.
    Finish {
        task: TaskIndex,
        node: u16,
    },
    /// The clean-up after a task ends.
    Freed {
        slots: u16,
    },
    Ready,
}

/// Within one instant, instances change before any alarm rings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Due {
    Change(InstanceId, Transition),
    Alarm(Alarm),
}

/// Alarms are few and changes many, so each kind has a heap of its own.
#[derive(Default)]
pub(super) struct Agenda {
    changes: BinaryHeap<Reverse<(Time, InstanceId, Transition)>>,
    alarms: BinaryHeap<Reverse<(Time, Alarm)>>,
}

impl Agenda {
    pub fn add_change(&mut self, at: Time, instance: InstanceId, change: Transition) {
        self.changes.push(Reverse((at, instance, change)));
    }

    pub fn add_alarm(&mut self, at: Time, alarm: Alarm) {
        self.alarms.push(Reverse((at, alarm)));
    }

    /// Takes the first entry, unless it is not before `limit`.
    pub fn pop_before(&mut self, limit: Option<Time>) -> Option<(Time, Due)> {
        let in_time = |at: &Time| limit.is_none_or(|limit| *at < limit);
        let change = self.changes.peek().map(|entry| entry.0.0).filter(in_time);
        let alarm = self.alarms.peek().map(|entry| entry.0.0).filter(in_time);
        if alarm.is_some_and(|alarm| change.is_none_or(|change| alarm < change)) {
            return self
                .alarms
                .pop()
                .map(|Reverse((at, alarm))| (at, Due::Alarm(alarm)));
        }
        change?;
        self.changes
            .pop()
            .map(|Reverse((at, instance, change))| (at, Due::Change(instance, change)))
    }
}
