//! Plays a workload through a pool, event by event.
//!
//! Within one instant, tasks arrive first, then instances change state, then idle ones time out,
//! then a provisioner that dispatches does so, and its pass comes last. They are kept apart because
//! only the second needs a heap.

mod scans;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use super::outcome::Outcome;
use super::provisioner::{Counts, Fleet, Instance, Orders, Rule};
use super::{Journal, Note, Settings, Traits, Workload};
use crate::config::{Claim, Polling};
use crate::record::{EventKind, Span, Time, Window};
use crate::stats::Random;
use crate::timeline::Phase;

const NEVER: Time = Time(i64::MAX);

/// What an instance has coming. Any other value is the task that it will finish.
const READY: u32 = u32::MAX;
const FREED: u32 = u32::MAX - 1;
const POLL_ENDS: u32 = u32::MAX - 2;

struct Engine<'a> {
    workload: &'a Workload,
    facts: &'a Traits,
    settings: &'a Settings,
    journal: Option<&'a mut Journal>,
    provisioner: Box<dyn Rule>,
    /// When it is next asked to dispatch.
    dispatch_at: Time,
    alive: BTreeSet<u32>,
    /// A stream for each purpose, so that other settings meet nearly the same luck.
    luck: [Random; 3],
    now: Time,
    /// Time, instance and what happens to it, packed so that they compare as one number.
    agenda: BinaryHeap<Reverse<u128>>,
    instances: Vec<Instance>,
    pending: VecDeque<u32>,
    /// Longest idle first, which is also the order of their deadlines.
    idle: VecDeque<u32>,
    /// Busy, with a slot to spare.
    roomy: Vec<u32>,
    /// Oldest first; kept only where worker-manager stops workers.
    registered: VecDeque<u32>,
    /// worker-manager has marked every instance older than this one to stop.
    spared_from: u32,
    counts: Counts,
    idle_wait: Option<Span>,
    unfinished: usize,
    waits: Vec<Span>,
    outcome: Outcome,
}

pub(super) fn play(
    workload: &Workload,
    facts: &Traits,
    settings: &Settings,
    seed: u64,
    journal: Option<&mut Journal>,
) -> Outcome {
    let timed = facts.polling != Polling::WorkerManager && !settings.provisioner.stops_instances;
    let engine = Engine {
        workload,
        facts,
        settings,
        journal,
        provisioner: settings.provisioner.start(settings),
        dispatch_at: NEVER,
        alive: BTreeSet::new(),
        luck: [0, 1, 2].map(|purpose| Random::new(3 * seed + purpose)),
        now: workload.period.since,
        agenda: BinaryHeap::new(),
        instances: Vec::with_capacity(workload.tasks.len()),
        pending: VecDeque::new(),
        idle: VecDeque::new(),
        roomy: Vec::new(),
        registered: VecDeque::new(),
        spared_from: 0,
        counts: Counts::default(),
        idle_wait: settings.idle_timeout.filter(|_| timed).map(|timeout| facts.polling.wait(timeout)),
        unfinished: workload.tasks.len(),
        waits: Vec::with_capacity(workload.tasks.len()),
        outcome: Outcome::new(workload),
    };
    engine.run()
}

impl Engine<'_> {
    fn run(mut self) -> Outcome {
        let Traits { pass_interval, pass_offset, scan_interval, .. } = *self.facts;
        let tick_from =
            |at: Time, interval: Span| (at - pass_offset - Span(1)).floor(interval) + interval + pass_offset;
        let mut pass = tick_from(self.now, pass_interval);
        let mut scan = if self.is_managed() { tick_from(self.now, scan_interval) } else { NEVER };
        let mut arrived = 0;
        let kind = self.settings.provisioner;
        for &class in &self.workload.running_at_start {
            self.launch(if kind.markets.is_empty() { class } else { class.min(1) }, Span::ZERO, Span::ZERO);
        }
        // A provisioner with rules of its own can leave tasks waiting for ever.
        let give_up = if kind.build.is_some() {
            self.workload.period.until + self.workload.period.length().max(Span::DAY * 7)
        } else {
            NEVER
        };
        loop {
            let arrival = self.workload.tasks.get(arrived).map_or(NEVER, |task| task.arrival);
            let change = self.agenda.peek().map_or(NEVER, |entry| Time((entry.0 >> 64) as i64));
            let deadline = self.idle.front().map_or(NEVER, |&id| self.instances[id as usize].deadline);
            let next = arrival.min(change).min(deadline).min(self.dispatch_at);
            let tidying = !self.idle.is_empty() && (scan != NEVER || kind.stops_instances && pass != NEVER);
            if next == NEVER && (self.unfinished == 0 && !tidying || pass.min(scan) == NEVER) {
                break;
            }
            self.now = next.min(pass).min(scan);
            if arrival == self.now {
                self.arrive(arrived as u32);
                arrived += 1;
            } else if change == self.now {
                self.change();
            } else if deadline == self.now {
                self.time_out();
            } else if self.dispatch_at == self.now {
                self.dispatch_at = NEVER;
                self.consult(true);
            } else if pass == self.now {
                // A formula that launches nothing would do the same until something happens.
                let restless = self.consult(false) || kind.build.is_some();
                let again = if restless { self.now + Span(1) } else { next.min(scan).max(self.now + Span(1)) };
                let done = self.unfinished == 0 && !kind.stops_instances || again == NEVER || self.now > give_up;
                pass = if done { NEVER } else { tick_from(again, pass_interval) };
            } else {
                self.scan();
                let quiet =
                    self.idle.is_empty() && self.pending.is_empty() && self.settings.min_capacity == 0 && next != NEVER;
                scan = if self.now > give_up {
                    NEVER
                } else {
                    tick_from(if quiet { next } else { self.now + Span(1) }, scan_interval)
                };
            }
        }
        self.conclude()
    }

    fn conclude(mut self) -> Outcome {
        // Instances that never time out are counted until the work ends.
        while let Some(id) = self.idle.pop_front() {
            self.stop(id, false);
        }
        self.outcome.never_started = self.pending.len() as u32;
        while let Some(place) = self.pending.pop_front() {
            self.count_wait(place);
        }
        if let Some(last) = self.waits.len().checked_sub(1) {
            let rank = (0.95 * self.waits.len() as f64).ceil() as usize;
            self.outcome.wait_p95 = *self.waits.select_nth_unstable((rank - 1).min(last)).1;
        }
        self.outcome.instances = self.instances.len() as u32;
        self.outcome
    }

    fn is_managed(&self) -> bool {
        self.facts.polling == Polling::WorkerManager
    }

    fn note(&mut self, at: Time, kind: EventKind, instance: u32, task: Option<u32>) {
        if let Some(journal) = &mut self.journal {
            journal.notes.push(Note { at, kind, instance, task });
        }
    }

    fn schedule(&mut self, at: Time, id: u32, what: u32) {
        self.agenda.push(Reverse((at.0 as u128) << 64 | u128::from(id) << 32 | u128::from(what)));
    }

    /// Ends the instance's present phase, and returns how long it lasted.
    fn lap(&mut self, id: u32) -> Span {
        self.now - std::mem::replace(&mut self.instances[id as usize].since, self.now)
    }

    /// Has the provisioner dispatch or make a pass, and does what it says. Returns whether it launched.
    fn consult(&mut self, dispatch: bool) -> bool {
        let Engine { now, workload, facts, settings, .. } = *self;
        let counts = Counts { pending: self.pending.len() as u32, ..self.counts };
        let pool = Fleet {
            now,
            counts,
            is_over: self.unfinished == 0,
            pending: &self.pending,
            idle: &self.idle,
            alive: &self.alive,
            instances: &self.instances,
            workload,
            facts,
            settings,
        };
        let mut orders = Orders::default();
        if dispatch {
            self.provisioner.dispatch(&pool, &mut orders);
        } else {
            self.provisioner.pass(&pool, &mut orders);
        }
        self.dispatch_at = self.dispatch_at.min(orders.wake.unwrap_or(NEVER));
        for (task, id) in orders.start {
            if take(&mut self.pending, task) && take(&mut self.idle, id) {
                self.start(id, task);
            }
        }
        for id in orders.stop {
            if take(&mut self.idle, id) {
                self.stop(id, true);
            }
        }
        // The floor ends with the work.
        orders.launch.truncate(if self.unfinished == 0 { 0 } else { usize::MAX });
        for &class in &orders.launch {
            let (lag, bootstrap) = (facts.launch_lag.draw(&mut self.luck[0]), facts.bootstrap.draw(&mut self.luck[0]));
            self.launch(class, lag, bootstrap);
        }
        !orders.launch.is_empty()
    }

    /// Where the provisioner dispatches, it is asked to before time moves on.
    fn leave_to_provisioner(&mut self) -> bool {
        if self.settings.provisioner.dispatches {
            self.dispatch_at = self.now;
        }
        self.settings.provisioner.dispatches
    }

    fn launch(&mut self, class: u16, lag: Span, bootstrap: Span) {
        let (id, booted) = (self.instances.len() as u32, self.now + lag);
        self.instances.push(Instance { booted, since: booted, class, ..Instance::default() });
        self.alive.extend(self.settings.provisioner.build.map(|_| id));
        self.journal.iter_mut().for_each(|journal| journal.instances.push((class, Span::ZERO)));
        self.counts.requested += self.facts.slots;
        self.note(self.now, EventKind::Requested, id, None);
        self.note(booted, EventKind::Boot, id, None);
        self.schedule(booted + bootstrap, id, READY);
    }

    fn arrive(&mut self, task: u32) {
        let priority = |place: u32| self.workload.tasks[place as usize].priority;
        match self.pending.back() {
            Some(&last) if priority(last) < priority(task) => {
                self.pending.insert(self.pending.partition_point(|&other| priority(other) >= priority(task)), task);
            }
            _ => self.pending.push_back(task),
        }
        let (idle, roomy) = (self.idle.len(), self.roomy.len());
        if self.leave_to_provisioner() || idle + roomy == 0 {
            return;
        }
        // Those with a task count as the most recently idle.
        let place = match self.facts.claim {
            Claim::Random => self.luck[1].below(idle + roomy),
            Claim::LongestIdle => 0,
            Claim::NewestIdle => idle + roomy - 1,
        };
        let id = self.idle.remove(place).unwrap_or_else(|| self.roomy.swap_remove(place - idle));
        self.take_work(id);
    }

    fn change(&mut self) {
        let Some(Reverse(entry)) = self.agenda.pop() else { return };
        let id = (entry >> 32) as u32;
        match entry as u32 {
            READY => self.become_ready(id),
            FREED => self.free_slot(id),
            POLL_ENDS => self.end_poll(id),
            task => self.finish(id, task),
        }
    }

    fn become_ready(&mut self, id: u32) {
        let took = self.lap(id);
        let instance = &mut self.instances[id as usize];
        if std::mem::replace(&mut instance.registered, true) {
            instance.rebooted += took;
        } else {
            self.outcome.phases[Phase::Bootstrap] += took;
            self.counts.requested -= self.facts.slots;
            self.counts.registered += self.facts.slots;
            if self.is_managed() {
                self.registered.insert(self.registered.partition_point(|&older| older < id), id);
            }
        }
        self.note(self.now, EventKind::Ready, id, None);
        self.seek_work(id);
    }

    /// A marked worker learns of it before it polls.
    fn seek_work(&mut self, id: u32) {
        if id >= self.spared_from {
            self.take_work(id);
        } else if self.instances[id as usize].occupied == 0 {
            self.stop(id, true);
        }
    }

    /// Fills the instance's free slots from the queue, and lists it if any stay free.
    fn take_work(&mut self, id: u32) {
        let serves_itself = !self.leave_to_provisioner();
        loop {
            let instance = &self.instances[id as usize];
            if instance.draining || instance.occupied == self.facts.slots {
                return;
            }
            match self.pending.pop_front_if(|_| serves_itself) {
                Some(task) => self.start(id, task),
                None if instance.occupied > 0 => return self.roomy.push(id),
                None => return self.wait_for_work(id),
            }
        }
    }

    fn wait_for_work(&mut self, id: u32) {
        self.instances[id as usize].deadline =
            self.idle_wait.map_or(NEVER, |wait| self.facts.polling.deadline(self.now, wait));
        self.idle.push_back(id);
    }

    fn time_out(&mut self) {
        let Some(id) = self.idle.pop_front() else { return };
        // Jenkins spares idle nodes while the pool is at its floor.
        if self.facts.polling == Polling::Jenkins
            && self.unfinished > 0
            && self.counts.registered <= self.settings.min_capacity
        {
            self.wait_for_work(id);
        } else {
            self.stop(id, true);
        }
    }

    fn count_wait(&mut self, place: u32) {
        let arrival = self.workload.tasks[place as usize].arrival;
        self.waits.push(self.now - arrival);
        self.outcome.add_wait(arrival, self.now - arrival);
    }

    fn count_idle(&mut self, id: u32, phase: Phase) {
        let idled = self.lap(id);
        self.outcome.phases[phase] += idled;
        self.journal.iter_mut().for_each(|journal| journal.instances[id as usize].1 += idled);
    }

    fn start(&mut self, id: u32, place: u32) {
        let task = &self.workload.tasks[place as usize];
        if self.instances[id as usize].running == 0 {
            self.count_idle(id, Phase::Idle);
        }
        let instance = &mut self.instances[id as usize];
        self.outcome.phases[Phase::Reboot] += std::mem::take(&mut instance.rebooted);
        let cold = if instance.tasks == 0 { self.facts.cold_start } else { Span::ZERO };
        instance.tasks += 1;
        instance.running += 1;
        instance.occupied += 1;
        instance.draining = Some(instance.tasks) == self.settings.max_tasks;
        self.counts.claimed += 1;
        self.count_wait(place);
        self.note(self.now, EventKind::TaskStart, id, Some(place));
        self.schedule(self.now + task.duration + cold, id, place);
    }

    fn finish(&mut self, id: u32, place: u32) {
        self.note(self.now, EventKind::TaskFinish, id, Some(place));
        self.unfinished -= 1;
        self.counts.claimed -= 1;
        let instance = &mut self.instances[id as usize];
        instance.running -= 1;
        // Its other runs were cut short too, and are in the workload as they were recorded.
        instance.draining |= self.workload.tasks[place as usize].preempted;
        if instance.running == 0 {
            instance.draining |= self.settings.halt_when_empty && self.pending.is_empty();
            let worked = self.lap(id);
            self.outcome.phases[Phase::Task] += worked;
        }
        if self.instances[id as usize].draining || self.facts.cleanup == Span::ZERO {
            self.free_slot(id);
        } else {
            self.schedule(self.now + self.facts.cleanup, id, FREED);
        }
    }

    fn free_slot(&mut self, id: u32) {
        if let Some(place) = self.roomy.iter().position(|&other| other == id) {
            self.roomy.swap_remove(place);
        }
        let instance = &mut self.instances[id as usize];
        instance.occupied -= 1;
        if instance.occupied == 0 && instance.draining {
            self.stop(id, false);
        } else if instance.occupied == 0 && !self.facts.reboot.is_none() {
            let took = self.facts.reboot.draw(&mut self.luck[2]);
            self.outcome.reboots += 1;
            self.note(self.now, EventKind::Reboot, id, None);
            self.note(self.now + took / 4, EventKind::Boot, id, None);
            self.schedule(self.now + took, id, READY);
        } else {
            self.seek_work(id);
        }
    }

    fn stop(&mut self, id: u32, logged: bool) {
        let instance = self.instances[id as usize];
        self.count_idle(id, if instance.tasks == 0 { Phase::Unused } else { Phase::FinalIdle });
        self.alive.remove(&id);
        self.leave_to_provisioner();
        self.counts.registered -= self.facts.slots;
        if let Ok(place) = self.registered.binary_search(&id) {
            self.registered.remove(place);
        }
        self.outcome.unused += u32::from(instance.tasks == 0);
        self.outcome.phases[Phase::FinalReboot] += instance.rebooted;
        let life = Window::new(instance.booted, self.now);
        self.outcome.add_life(life, self.facts.billing.billed(life.length()));
        if logged {
            self.note(self.now, EventKind::Shutdown, id, None);
        }
    }
}

/// Removes an item from a queue, and says whether it was there.
fn take(queue: &mut VecDeque<u32>, item: u32) -> bool {
    queue.iter().position(|&other| other == item).and_then(|place| queue.remove(place)).is_some()
}
