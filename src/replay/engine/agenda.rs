//! What is due, and in what order.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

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

/// What an instance has coming, or else a task.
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

/// Of two for one instance at one instant, either may come first.
#[derive(Clone, Copy)]
struct Scheduled {
    at: Time,
    instance: InstanceId,
    change: Transition,
}

impl Scheduled {
    /// Soonest is greatest. As one number it compares without a branch, which halves the heap's
    /// cost.
    fn urgency(&self) -> Reverse<i128> {
        Reverse(i128::from(self.at.0) << 64 | i128::from(self.instance.0))
    }
}

impl Ord for Scheduled {
    fn cmp(&self, other: &Scheduled) -> Ordering {
        self.urgency().cmp(&other.urgency())
    }
}

impl PartialOrd for Scheduled {
    fn partial_cmp(&self, other: &Scheduled) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    fn le(&self, other: &Scheduled) -> bool {
        self.urgency() <= other.urgency()
    }
}

impl PartialEq for Scheduled {
    fn eq(&self, other: &Scheduled) -> bool {
        self.urgency() == other.urgency()
    }
}

impl Eq for Scheduled {}

/// Alarms are few and changes many, so each kind has a heap of its own.
#[derive(Default)]
pub(super) struct Agenda {
    changes: BinaryHeap<Scheduled>,
    /// Boots that end in the order in which they began, as most do, need no heap.
    boots: VecDeque<Scheduled>,
    alarms: BinaryHeap<Reverse<(Time, Alarm)>>,
}

impl Agenda {
    #[inline(always)]
    pub fn add_change(&mut self, at: Time, instance: InstanceId, change: Transition) {
        let scheduled = Scheduled {
            at,
            instance,
            change,
        };
        if change == Transition::Ready && self.boots.back().is_none_or(|last| scheduled <= *last) {
            self.boots.push_back(scheduled);
        } else {
            self.changes.push(scheduled);
        }
    }

    #[inline(always)]
    pub fn add_alarm(&mut self, at: Time, alarm: Alarm) {
        self.alarms.push(Reverse((at, alarm)));
    }

    /// Takes the first entry, unless it is not before `limit`.
    #[inline(always)]
    pub fn pop_before(&mut self, limit: Option<Time>) -> Option<(Time, Due)> {
        let in_time = |at: &Time| limit.is_none_or(|limit| *at < limit);
        let is_boot = self
            .boots
            .front()
            .is_some_and(|boot| self.changes.peek().is_none_or(|other| other <= boot));
        let next = if is_boot {
            self.boots.front()
        } else {
            self.changes.peek()
        };
        let change = next.map(|next| next.at).filter(in_time);
        let alarm = self.alarms.peek().map(|entry| entry.0.0).filter(in_time);
        if alarm.is_some_and(|alarm| change.is_none_or(|change| alarm < change)) {
            return self
                .alarms
                .pop()
                .map(|Reverse((at, alarm))| (at, Due::Alarm(alarm)));
        }
        change?;
        let next = if is_boot {
            self.boots.pop_front()
        } else {
            self.changes.pop()
        };
        next.map(|next| (next.at, Due::Change(next.instance, next.change)))
    }
}
