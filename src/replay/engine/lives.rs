//! What an instance goes through, whatever the rule.

use super::agenda::{Finish, InstanceId, Transition};
use super::fleet::{Fleet, Instance, Listing};
use super::queue::Waiting;
use crate::record::{EventKind, Span, Time, Window};
use crate::timeline::{Packing, Phase};

/// How a life ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Departure {
    /// It was idle, and logs its shutdown.
    Stopped,
    /// It just exits as its last task ends.
    Drained,
    /// The replay is over.
    Outlasted,
}

impl Fleet<'_> {
    #[inline(always)]
    pub(super) fn add_instance(&mut self, class: u16, lag: Span, bootstrap: Span) -> InstanceId {
        let booted = self.now + lag;
        let id = self.instances.add(Instance {
            booted,
            since: booted,
            class,
            slots: match self.packing() {
                Some(_) => Packing::MOST_TASKS,
                None => self
                    .class_of(class)
                    .map_or(self.facts.slots, |own| own.slots),
            },
            ..Instance::default()
        });
        self.launched.push(id);
        self.alive += 1;
        self.counts.requested += self.facts.slots;
        if let Some(journal) = &mut self.journal {
            journal.instances.push((class, Span::ZERO));
        }
        self.note(self.now, EventKind::Requested, id);
        self.note(booted, EventKind::Boot, id);
        self.agenda
            .add_change(booted + bootstrap, id, Transition::Ready);
        self.untold.push_back((id, false));
        id
    }

    #[inline(always)]
    pub(super) fn become_ready(&mut self, id: InstanceId) {
        if self.instance(id).registered {
            let took = self.lap(id);
            self.instance_mut(id).rebooted += took;
        } else {
            self.end_boot(id);
        }
        self.note(self.now, EventKind::Ready, id);
        self.offer(id);
    }

    #[inline(always)]
    pub(super) fn end_boot(&mut self, id: InstanceId) {
        let took = self.lap(id);
        let instance = self.instance_mut(id);
        (instance.registered, instance.first_ready) = (true, instance.since);
        self.outcome.phases[Phase::Bootstrap] += took;
        self.counts.requested -= self.facts.slots;
        self.counts.registered += self.facts.slots;
    }

    #[inline(always)]
    pub(super) fn start(&mut self, waiting: &Waiting, on: &[InstanceId]) {
        let Waiting { task, width, .. } = *waiting;
        let is_cold = on.iter().any(|&id| self.instance(id).tasks == 0);
        let cold_start = if is_cold {
            self.facts.cold_start
        } else {
            Span::ZERO
        };
        // No rule runs meanwhile, so the clock can stand at the start while that is noted.
        let assigned = self.now;
        self.now = assigned + self.facts.pick_up;
        let cancelled = self.cancelled(task);
        let length = match cancelled {
            Some(_) => self.workload.cancelled_length,
            None => {
                let usual = (self.task(task).duration + cold_start)
                    .max(self.task(task).cancellation.length);
                let class = self.class_of(self.instance(on[0]).class);
                class.map_or(usual, |class| {
                    Span((usual.0 as f64 * class.slowness) as i64)
                })
            }
        };
        let deadline = self.deadline(task).unwrap_or(Time::LATEST);
        let finish = (self.now + length).min(deadline.max(self.now));
        if cancelled.is_none() {
            self.count_wait(waiting);
            let was_starting = |instance: &Instance| {
                instance.tasks == instance.running && waiting.since < instance.first_ready
            };
            self.outcome.waited_for_launch +=
                u32::from(on.iter().any(|&id| was_starting(self.instance(id))));
        }
        for (&id, node) in on.iter().zip(0..) {
            self.unlist(id);
            let Instance {
                running,
                tasks,
                since,
                rebooted,
                ..
            } = *self.instance(id);
            if running == 0 {
                let part = self.outcome.part_at(self.now);
                match tasks {
                    0 => part.first_tasks += 1,
                    _ => part.between_tasks += self.now - since + rebooted,
                }
                self.count_idle(id, Phase::Idle);
            }
            let instance = self.instance_mut(id);
            instance.tasks += 1;
            instance.running += 1;
            instance.occupied += u32::from(width.slots);
            instance.draining |= instance
                .task_limit
                .is_some_and(|most| instance.tasks >= most);
            let rebooted = std::mem::take(&mut instance.rebooted);
            self.outcome.phases[Phase::Reboot] += rebooted;
            self.counts.claimed += u32::from(width.slots);
            self.list(id);
            self.note_task(EventKind::TaskStart, id, task, node);
            let end = Finish {
                task,
                node,
                slots: width.slots,
                is_preempted: node == 0 && self.task(task).preempted,
            };
            self.agenda.add_change(finish, id, Transition::Finish(end));
        }
        self.now = assigned;
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, id: InstanceId, end: Finish) {
        let Finish { task, node, .. } = end;
        self.note_task(EventKind::TaskFinish, id, task, node);
        if node == 0 {
            self.close(id, task);
        }
        self.counts.claimed -= u32::from(end.slots);
        self.last_work = self.now;
        let instance = self.instance_mut(id);
        instance.running -= 1;
        // Its other runs were cut short too, and are in the workload as they were recorded.
        instance.draining |= end.is_preempted;
        if instance.running == 0 {
            let worked = self.lap(id);
            self.outcome.phases[Phase::Task] += worked;
            self.outcome.part_at(self.now).worked += worked;
        }
    }

    /// Returns whether the task's slots were freed at once.
    #[inline(always)]
    pub(super) fn clean_up(&mut self, id: InstanceId, slots: u16) -> bool {
        let is_at_once = self.instance(id).draining || self.facts.cleanup == Span::ZERO;
        if is_at_once {
            self.free_slots(id, slots);
        } else {
            self.agenda.add_change(
                self.now + self.facts.cleanup,
                id,
                Transition::Freed { slots },
            );
        }
        is_at_once
    }

    #[inline(always)]
    pub(super) fn free_slots(&mut self, id: InstanceId, slots: u16) {
        self.unlist(id);
        let instance = self.instance_mut(id);
        instance.occupied -= u32::from(slots);
        let Instance {
            occupied,
            promised,
            draining,
            ..
        } = *instance;
        if occupied == 0 && promised == 0 && draining {
            self.end_life(id, Departure::Drained);
        } else if occupied == 0 && !self.facts.reboot.is_none() {
            let took = self.facts.reboot.draw(&mut self.luck.reboots);
            self.outcome.reboots += 1;
            self.note(self.now, EventKind::Reboot, id);
            self.note(self.now + took / 4, EventKind::Boot, id);
            self.agenda
                .add_change(self.now + took, id, Transition::Ready);
        } else {
            self.offer(id);
        }
    }

    pub(super) fn end_life(&mut self, id: InstanceId, departure: Departure) {
        self.unlist(id);
        let Instance {
            tasks,
            booted,
            rebooted,
            ..
        } = *self.instance(id);
        let last_wait = if tasks == 0 {
            Phase::Unused
        } else {
            Phase::FinalIdle
        };
        let lingering = match departure {
            Departure::Stopped => self.facts.lingering,
            Departure::Drained => self.facts.exiting,
            Departure::Outlasted => Span::ZERO,
        };
        self.count_idle(id, last_wait);
        self.outcome.phases[last_wait] += lingering;
        self.instance_mut(id).is_stopped = true;
        self.alive -= 1;
        if self.launched.len() > 4 * self.alive {
            self.launched.retain(|&id| !self.instances[id].is_stopped);
        }
        self.counts.registered -= self.facts.slots;
        if self.facts.stopping > Span::ZERO {
            self.counts.stopping += self.facts.slots;
            self.agenda
                .add_change(self.now + self.facts.stopping, id, Transition::Gone);
        }
        self.outcome.unused += u32::from(tasks == 0);
        self.outcome.phases[Phase::FinalReboot] += rebooted;
        let mut life = Window::new(booted, self.now + lingering);
        // A backlog that outlasts the history adds no hours to machines that are there anyway.
        if let Some(period) = self.machines().map(|all| all.period) {
            let until = if departure == Departure::Outlasted {
                period.until
            } else {
                life.until
            };
            let [since, until] =
                [life.since, until].map(|at| at.max(period.since).min(period.until));
            self.outcome.phases[Phase::Idle] += (until - since) - life.length();
            life = Window::new(since, until);
        }
        let mut billed = self.facts.billing.billed(life.length());
        let class = usize::from(self.instance(id).class);
        if let Some(size) = self.packing().and_then(|packing| packing.sizes.get(class)) {
            billed = Span::from_secs(billed.as_secs() * size.weight);
        }
        self.outcome.add_life(life, billed);
        if departure == Departure::Stopped {
            self.note(life.until, EventKind::Shutdown, id);
        }
        self.last_change = self.now;
        self.untold.push_back((id, true));
    }

    /// Lists an instance that has come up or has freed a slot.
    #[inline(always)]
    fn offer(&mut self, id: InstanceId) {
        self.last_change = self.now;
        self.list(id);
    }

    #[inline(always)]
    fn list(&mut self, id: InstanceId) {
        let Instance {
            occupied,
            draining,
            slots,
            ..
        } = *self.instance(id);
        if occupied == 0 {
            self.turns += 1;
            self.idle.push_back((self.turns, id));
            self.instance_mut(id).listing = Listing::Idle(self.turns);
        } else if occupied < slots && !draining {
            self.roomy.push(id);
            self.instance_mut(id).listing = Listing::Roomy;
        }
    }

    #[inline(always)]
    pub(super) fn unlist(&mut self, id: InstanceId) {
        match std::mem::take(&mut self.instance_mut(id).listing) {
            Listing::Closed => {}
            // Under load, most instances get a task the moment that they ask.
            Listing::Idle(_) if self.idle.pop_back_if(|last| last.1 == id).is_some() => {}
            // And it is the longest idle that times out.
            Listing::Idle(_) if self.idle.pop_front_if(|first| first.1 == id).is_some() => {}
            Listing::Idle(turn) => {
                self.idle
                    .remove(self.idle.partition_point(|&(other, _)| other < turn));
            }
            Listing::Roomy => {
                if let Some(place) = self.roomy.iter().rposition(|&other| other == id) {
                    self.roomy.swap_remove(place);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn instance_mut(&mut self, id: InstanceId) -> &mut Instance {
        &mut self.instances[id]
    }
}
