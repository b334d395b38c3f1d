//! A pool as its rules see it, and the orders that they can give.
//!
//! Nothing here shows the future: not the tasks to come, nor how long one will run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::agenda::{Agenda, Alarm, InstanceId, TaskIndex};
use super::instances::Instances;
use super::lives::Departure;
use super::queue::{Queue, Waiting};
use crate::fact::Facts;
use crate::record::{Span, Time, Window};
use crate::replay::outcome::Outcome;
use crate::replay::{Journal, Settings, Size, Width, Workload};
use crate::replay::{MachineClass, Machines};
use crate::stats::Random;
use crate::timeline::Packing;

/// A task that has left the queue for instances which are not all up yet. Its wait goes on.
pub(crate) struct Binding {
    waiting: Waiting,
    on: Vec<InstanceId>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Instance {
    pub booted: Time,
    /// When its present phase began.
    pub since: Time,
    /// How many tasks it has started.
    pub tasks: u32,
    pub running: u32,
    /// Slots that are running a task or cleaning up after one.
    pub occupied: u32,
    pub class: u16,
    pub(super) slots: u32,
    /// It has been ready at least once.
    pub registered: bool,
    /// It takes no more work, and stops when it has none.
    pub draining: bool,
    /// Slots that bound tasks will take.
    pub(super) promised: u32,
    pub(super) is_kept: bool,
    pub(super) is_stopped: bool,
    pub(super) listing: Listing,
    pub(super) task_limit: Option<u32>,
    /// Since its last task. Which phase that was depends on whether another follows.
    pub(super) rebooted: Span,
    pub first_ready: Time,
}

impl Instance {
    /// It is up, and has no task.
    pub fn is_idle(&self) -> bool {
        matches!(self.listing, Listing::Idle(_))
    }

    /// A task is bound to it, and has not started.
    pub fn is_promised(&self) -> bool {
        self.promised > 0
    }

    /// It is up, and asking for work.
    pub fn is_open(&self) -> bool {
        self.listing != Listing::Closed
    }
}

/// Where an instance is listed as asking for work.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Listing {
    #[default]
    Closed,
    /// With its turn in the list, by which it is found there.
    Idle(u32),
    Roomy,
}

/// The state of a pool, in task slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Counts {
    pub pending: u32,
    /// Asked for, and not yet ready.
    pub requested: u32,
    /// Ready at least once and not stopped: busy, idle or rebooting.
    pub registered: u32,
    pub claimed: u32,
    /// Stopped, and still counted against the cap.
    pub stopping: u32,
}

/// A stream for each purpose, so that other settings meet nearly the same luck.
pub(super) struct Luck {
    pub boots: Random,
    pub choices: Random,
    pub reboots: Random,
}

pub(crate) struct Fleet<'a> {
    pub facts: &'a Facts,
    pub settings: &'a Settings,
    pub(super) workload: &'a Workload,
    pub(super) now: Time,
    pub(super) agenda: Agenda,
    /// The launches that the rules have yet to hear of, and the stops, which are marked true.
    pub(super) untold: VecDeque<(InstanceId, bool)>,
    pub(super) luck: Luck,
    pub(super) queue: Queue,
    pub(super) instances: Instances,
    /// Oldest first. Those that have stopped are cleared out only once they are most of the list.
    pub(super) launched: Vec<InstanceId>,
    /// How many are launched and not stopped.
    pub(super) alive: usize,
    /// Longest idle first, each with its turn.
    pub(super) idle: VecDeque<(u32, InstanceId)>,
    pub(super) turns: u32,
    /// Busy, with a slot to spare. The one whose tasks changed last is last.
    pub(super) roomy: Vec<InstanceId>,
    pub(super) counts: Counts,
    pub(super) unfinished: usize,
    /// When a task was last released or finished.
    pub(super) last_work: Time,
    /// When an instance last changed.
    pub(super) last_change: Time,
    pub(super) waits: Vec<Span>,
    pub(super) newest: Option<Waiting>,
    /// The tasks that are yet to be cancelled, each as it joined the queue.
    pub(super) doomed: BTreeMap<TaskIndex, Waiting>,
    /// Of each pipeline, from its first release to its last finish so far.
    pub(super) pipelines: Vec<Option<Window>>,
    pub(super) outcome: Outcome,
    pub(super) journal: Option<&'a mut Journal>,
}

/// The view.
impl<'a> Fleet<'a> {
    pub(super) fn new(
        workload: &'a Workload,
        facts: &'a Facts,
        settings: &'a Settings,
        seed: u64,
        journal: Option<&'a mut Journal>,
    ) -> Fleet<'a> {
        let [boots, choices, reboots] = [0, 1, 2].map(|purpose| Random::new(3 * seed + purpose));
        Fleet {
            facts,
            settings,
            workload,
            now: workload.period.since,
            agenda: Agenda::default(),
            untold: VecDeque::new(),
            luck: Luck {
                boots,
                choices,
                reboots,
            },
            queue: Queue::new(settings.provisioner.lanes),
            instances: Instances::new(),
            launched: Vec::new(),
            alive: 0,
            idle: VecDeque::new(),
            turns: 0,
            roomy: Vec::new(),
            counts: Counts::default(),
            unfinished: workload.tasks.len(),
            last_work: workload.period.since,
            last_change: workload.period.since,
            waits: Vec::with_capacity(workload.tasks.len()),
            newest: None,
            doomed: BTreeMap::new(),
            pipelines: vec![None; workload.pipelines.count],
            outcome: Outcome::new(workload),
            journal,
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// The history has ended, and with it the floor.
    pub fn is_over(&self) -> bool {
        self.unfinished == 0
    }

    pub fn counts(&self) -> Counts {
        Counts {
            pending: self.queue.len() as u32,
            ..self.counts
        }
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The task that joined the queue last. It may have left it since.
    pub fn newest(&self) -> Option<Waiting> {
        self.newest
    }

    /// Cheapest first; empty where tasks name none.
    pub fn sizes(&self) -> &'a [Size] {
        &self.workload.sizes
    }

    /// Of one that has stopped, nothing is kept once the rules have heard so.
    #[inline(always)]
    pub fn instance(&self, id: InstanceId) -> &Instance {
        &self.instances[id]
    }

    /// Launched and not stopped, oldest first.
    pub fn living(&self) -> impl Iterator<Item = (InstanceId, &Instance)> + Clone {
        let launched = self.launched.iter().map(|&id| (id, self.instance(id)));
        launched.filter(|(_, instance)| !instance.is_stopped)
    }

    /// How many are launched and not stopped.
    pub fn size(&self) -> u32 {
        self.alive as u32
    }

    /// Up with no task, longest idle first.
    pub fn idlers(&self) -> impl ExactSizeIterator<Item = (InstanceId, &Instance)> {
        self.idle.iter().map(|&(_, id)| (id, self.instance(id)))
    }

    /// How many instances are asking for work.
    pub fn open_count(&self) -> usize {
        self.idle.len() + self.roomy.len()
    }

    /// One of them, in order of how long each has waited. Those with a task count as the most
    /// recently idle.
    pub fn open_instance(&self, place: usize) -> InstanceId {
        self.idle
            .get(place)
            .map_or_else(|| self.roomy[place - self.idle.len()], |&(_, id)| id)
    }

    /// Whether an instance, up or on its way, could be given a task of this width.
    pub fn has_room(&self, id: InstanceId, width: Width) -> bool {
        let Instance {
            occupied,
            promised,
            draining,
            task_limit,
            slots,
            ..
        } = *self.instance(id);
        let may_be_last = promised > 0 && task_limit.is_some();
        !draining && !may_be_last && occupied + promised + u32::from(width.slots) <= slots
    }

    /// Whether an instance has room for a task, and is of a class that may run it.
    pub fn fits(&self, id: InstanceId, task: &Waiting) -> bool {
        let serves = |class: &MachineClass| class.lanes.binary_search(&task.lane.into()).is_ok();
        self.has_room(id, task.width) && self.class_of(self.instance(id).class).is_none_or(serves)
    }

    /// Where they are there from the start.
    pub fn machines(&self) -> Option<&'a Machines> {
        self.workload.machines.as_ref()
    }

    /// Where tasks share instances by what they request.
    pub fn packing(&self) -> Option<&'a Arc<Packing>> {
        self.workload.packing.as_ref()
    }

    #[inline(always)]
    pub(super) fn class_of(&self, class: u16) -> Option<&'a MachineClass> {
        self.machines()?.classes.get(usize::from(class))
    }

    /// The instances that are up with room for a task of this width, longest idle first.
    pub fn up_with_room(&self, width: Width) -> Vec<InstanceId> {
        (0..self.open_count())
            .map(|place| self.open_instance(place))
            .filter(|&id| self.has_room(id, width))
            .collect()
    }

    /// Whether all of a bound task's instances are up.
    fn can_start(&self, binding: &Binding) -> bool {
        binding.on.iter().all(|&id| self.instance(id).is_open())
    }

    /// The floor, in task slots.
    pub fn floor(&self) -> u32 {
        if self.is_over() {
            0
        } else {
            self.settings.min_capacity
        }
    }

    /// How many more instances the floor calls for.
    pub fn below_floor(&self) -> usize {
        (self.floor().div_ceil(self.facts.slots) as usize).saturating_sub(self.alive)
    }

    /// How many more instances the cap allows.
    pub fn room(&self) -> usize {
        let most = self
            .settings
            .max_capacity
            .map(|cap| cap.div_ceil(self.facts.slots) as usize);
        let held = self.alive + (self.counts.stopping / self.facts.slots) as usize;
        most.map_or(usize::MAX, |most| most.saturating_sub(held))
    }

    /// A seeded draw from 0 up to 1.
    pub fn chance(&mut self) -> f64 {
        self.outcome.had_choice = true;
        self.luck.choices.unit()
    }

    /// A seeded draw from `0..count`.
    pub fn pick(&mut self, count: usize) -> usize {
        self.outcome.had_choice |= count > 1;
        self.luck.choices.below(count)
    }
}

/// The orders. Each takes effect at once.
impl Fleet<'_> {
    pub fn launch(&mut self, class: u16) -> InstanceId {
        let lag = self.facts.launch_lag.draw(&mut self.luck.boots);
        let bootstrap = self.facts.bootstrap.draw(&mut self.luck.boots);
        self.add_instance(class, lag, bootstrap)
    }

    /// Adds an instance that is up already.
    pub fn bring_up(&mut self, class: u16) -> InstanceId {
        self.add_instance(class, Span::ZERO, Span::ZERO)
    }

    /// Ends a waiting task that will never start.
    pub fn drop_task(&mut self, waiting: Waiting) {
        self.doomed.insert(waiting.task, waiting);
        self.withdraw(waiting.task);
    }

    pub fn launch_many(&mut self, count: usize, class: u16) {
        for _ in 0..count {
            self.launch(class);
        }
    }

    /// Stops an instance, if it is idle, not kept, and no task is bound to it.
    pub fn stop(&mut self, id: InstanceId) {
        let instance = self.instance(id);
        if instance.is_idle() && !instance.is_kept && instance.promised == 0 {
            self.end_life(id, Departure::Stopped);
        }
    }

    /// Ends an instance, if it is still booting and no task is bound to it.
    pub fn abandon(&mut self, id: InstanceId) {
        let instance = self.instance(id);
        if !instance.registered && !instance.is_stopped && instance.promised == 0 {
            self.end_boot(id);
            self.end_life(id, Departure::Stopped);
        }
    }

    /// A sweep: stops every idle instance that is `doomed`, asking of the longest idle first.
    pub fn stop_idlers(&mut self, mut doomed: impl FnMut(&Instance) -> bool) {
        let chosen: Vec<InstanceId> = self
            .idlers()
            .filter(|(_, idler)| doomed(idler))
            .map(|(id, _)| id)
            .collect();
        chosen.into_iter().for_each(|id| self.stop(id));
    }

    /// Starts a waiting task on as many instances as it is wide. Each must be open, with room for
    /// it.
    #[inline(always)]
    pub fn assign(&mut self, waiting: Waiting, on: &[InstanceId]) {
        if self.queue.remove(&waiting) {
            self.start(&waiting, on);
        }
    }

    /// Sets room aside for a waiting task on instances that have it, to start with
    /// [`Fleet::start_bound`].
    pub fn bind(&mut self, waiting: Waiting, on: Vec<InstanceId>) -> Option<Binding> {
        if !self.queue.remove(&waiting) {
            return None;
        }
        on.iter()
            .for_each(|&id| self.instance_mut(id).promised += u32::from(waiting.width.slots));
        Some(Binding { waiting, on })
    }

    /// Starts those of the bound tasks that can start, and leaves the others.
    pub fn start_bound(&mut self, bindings: &mut Vec<Binding>) {
        let startable: Vec<Binding> = bindings
            .extract_if(.., |binding| self.can_start(binding))
            .collect();
        for Binding { waiting, on } in startable {
            on.iter()
                .for_each(|&id| self.instance_mut(id).promised -= u32::from(waiting.width.slots));
            self.start(&waiting, &on);
        }
    }

    /// Exempts an instance from being stopped for idleness.
    pub fn keep(&mut self, id: InstanceId) {
        self.instance_mut(id).is_kept = true;
    }

    /// Has a busy instance take no more work, and stop when it has none.
    pub fn drain(&mut self, id: InstanceId) {
        self.instance_mut(id).draining = true;
    }

    /// Has an instance drain as it starts its task of this number.
    pub fn limit_tasks(&mut self, id: InstanceId, most: u32) {
        self.instance_mut(id).task_limit = Some(most);
    }

    /// Has a busy instance ask for no work until another of its tasks has ended.
    pub fn pause(&mut self, id: InstanceId) {
        if !self.instance(id).is_idle() {
            self.unlist(id);
        }
    }

    pub fn wake(&mut self, at: Time, alarm: Alarm) {
        self.agenda.add_alarm(at.max(self.now), alarm);
    }
}
