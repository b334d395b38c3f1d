//! Gives each task to one of the machines that may run it, in the order that the pool was seen to keep.

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::fact::Facts;
use crate::record::{Span, Time, Window};
use crate::replay::{
    Alarm, Cue, Fleet, InstanceId, MOST_MACHINES, Machines, Rule, Settings, Waiting, Width,
    Workload,
};

/// How far down the queue a scheduler looks for tasks that fit, where they differ in width.
const LOOK_AHEAD: usize = 100;
/// With this chance of taking the first task, a scheduler lets none pass one that does not fit.
const STRICT: f64 = 0.9;

struct Machine {
    class: usize,
    /// `None` while it is switched off.
    instance: Option<InstanceId>,
    /// Those that have not ended, the next one last.
    absences: Vec<Window>,
}

#[derive(Default)]
pub(crate) struct Dispatcher {
    machines: Vec<Machine>,
    /// For each instance, its place among those.
    places: Vec<usize>,
    /// For each lane, the places of its machines.
    servers: Vec<Vec<usize>>,
    /// For each lane, its tasks in the queue's order. One that was cancelled stays until it is drawn.
    queues: Vec<VecDeque<Waiting>>,
    /// The lanes that were empty until this instant.
    fresh: Vec<usize>,
    has_wide_tasks: bool,
}

impl Dispatcher {
    pub fn start(_: &Settings, _: &Facts) -> Box<dyn Rule> {
        Box::new(Dispatcher::default())
    }

    pub fn refusal(settings: &Settings, workload: &Workload) -> Option<String> {
        let Some(all) = &workload.machines else {
            return Some("This rule needs jobs that name their machines, and --hardware.".into());
        };
        let counts = all.counts(settings);
        if counts.iter().map(|&count| u64::from(count)).sum::<u64>() > MOST_MACHINES.into() {
            return Some(format!(
                "That is over the limit of {MOST_MACHINES} machines: ask for fewer."
            ));
        }
        let stranded = all.stranded(0..all.lanes.len(), &counts, false)?;
        Some(format!(
            "No machine would be left for the tasks of {}: keep one that may run them.",
            stranded.name
        ))
    }

    fn begin(&mut self, all: &Machines, fleet: &mut Fleet<'_>) {
        self.servers = vec![Vec::new(); all.lanes.len()];
        self.queues = vec![VecDeque::new(); all.lanes.len()];
        self.has_wide_tasks =
            (all.lanes.iter().flat_map(|lane| &lane.widest)).any(|&one| one != Width::default());
        for (class, count) in all.counts(fleet.settings).into_iter().enumerate() {
            for copy in 0..count {
                let (own, place) = (&all.classes[class], self.machines.len());
                let mut absences = match copy {
                    0 => [&own.outages[..], &own.pauses].concat(),
                    _ => drawn_absences(all, fleet),
                };
                absences.push(Window::new(Window::ALL.since, all.period.since));
                absences.sort_by_key(|absence| Reverse(absence.since));
                (absences.iter())
                    .for_each(|absence| fleet.wake(absence.until, Alarm::Return(place)));
                own.lanes
                    .iter()
                    .for_each(|&lane| self.servers[lane].push(place));
                self.places.push(place);
                self.machines.push(Machine {
                    instance: Some(fleet.bring_up(class as u16)),
                    class,
                    absences,
                });
            }
        }
    }

    fn is_away(&mut self, place: usize, now: Time) -> bool {
        let absences = &mut self.machines[place].absences;
        while absences.pop_if(|next| next.until <= now).is_some() {}
        absences.last().is_some_and(|next| next.since <= now)
    }

    /// Its instance, if that is asking for work.
    fn asking(&mut self, place: usize, fleet: &Fleet<'_>) -> Option<InstanceId> {
        let id = self.machines[place].instance?;
        (fleet.instance(id).is_open() && !self.is_away(place, fleet.now())).then_some(id)
    }

    /// Keeps a new task. Free machines choose once all of this instant's tasks have come.
    fn keep(&mut self, task: Waiting, fleet: &mut Fleet<'_>) {
        let (lane, queue) = (
            usize::from(task.lane),
            &mut self.queues[usize::from(task.lane)],
        );
        if queue.is_empty() && fleet.open_count() > 0 {
            if self.fresh.is_empty() {
                fleet.wake(fleet.now(), Alarm::Dispatch);
            }
            self.fresh.push(lane);
        }
        queue.insert(
            queue.partition_point(|other| other.rank() <= task.rank()),
            task,
        );
    }

    /// Has free machines take the new tasks, one at a time and in no order.
    fn share_out(&mut self, all: &Machines, fleet: &mut Fleet<'_>) {
        while let Some(place) = self.any_taker(all, fleet) {
            self.take_one(place, all, fleet);
        }
        self.fresh.clear();
    }

    /// Any of the free machines that may run one of the new tasks.
    fn any_taker(&mut self, all: &Machines, fleet: &mut Fleet<'_>) -> Option<usize> {
        /// Where most machines are free and willing, a few draws spare a look at them all.
        const DRAWS: usize = 8;
        self.fresh.retain(|&lane| !self.queues[lane].is_empty());
        self.fresh.first().filter(|_| fleet.open_count() > 0)?;
        for _ in 0..DRAWS {
            let drawn = fleet.pick(fleet.open_count());
            let place = self.places[fleet.open_instance(drawn).0 as usize];
            let lanes = &all.classes[self.machines[place].class].lanes;
            if self
                .fresh
                .iter()
                .any(|lane| lanes.binary_search(lane).is_ok())
                && !self.is_away(place, fleet.now())
            {
                return Some(place);
            }
        }
        let mut takers = Vec::from_iter(
            self.fresh
                .iter()
                .flat_map(|&lane| self.servers[lane].iter().copied()),
        );
        takers.retain(|&place| self.asking(place, fleet).is_some());
        takers.sort_unstable();
        takers.dedup();
        takers.get(fleet.pick(takers.len())).copied()
    }

    /// Has a machine take waiting tasks until it is full.
    fn fill(&mut self, place: usize, all: &Machines, fleet: &mut Fleet<'_>) {
        while self.take_one(place, all, fleet).is_some() {}
    }

    /// `None` if the machine is not asking, or no task is waiting for it.
    fn take_one(&mut self, place: usize, all: &Machines, fleet: &mut Fleet<'_>) -> Option<()> {
        let id = self.asking(place, fleet)?;
        let task = self.draw(&all.classes[self.machines[place].class].lanes, all, fleet)?;
        match all
            .queue_limit
            .is_some_and(|limit| fleet.now() - task.since > limit)
        {
            true => fleet.drop_task(task),
            false => fleet.assign(task, &[id]),
        }
        Some(())
    }

    /// Takes one of these lanes' tasks that is still in the queue.
    fn draw(&mut self, lanes: &[usize], all: &Machines, fleet: &mut Fleet<'_>) -> Option<Waiting> {
        lanes.iter().find(|&&lane| !self.queues[lane].is_empty())?;
        let (chance, order) = (fleet.chance(), all.order);
        loop {
            let queues = lanes.iter().map(|&lane| (lane, &self.queues[lane]));
            let (lane, place) = if chance < order.oldest {
                let firsts = queues.filter_map(|(lane, queue)| Some((queue.front()?.rank(), lane)));
                (firsts.min()?.1, 0)
            } else if chance < order.oldest + order.newest {
                // Tasks that came together keep their order.
                let lasts = queues.filter_map(|(lane, queue)| {
                    let (priority, since, _) = queue.back()?.rank();
                    let place = queue
                        .partition_point(|task| (task.rank().0, task.since) < (priority, since));
                    Some((Reverse((priority, since)), queue[place].task, lane, place))
                });
                lasts.min().map(|(.., lane, place)| (lane, place))?
            } else {
                let mut left = fleet.pick(queues.clone().map(|(_, queue)| queue.len()).sum());
                { queues }.find_map(|(lane, queue)| {
                    let here = (left < queue.len()).then_some((lane, left));
                    left = left.saturating_sub(queue.len());
                    here
                })?
            };
            let task = self.queues[lane].remove(place)?;
            if fleet.queue().holds(&task) {
                return Some(task);
            }
        }
    }

    /// Starts those of the first tasks that fit, on the fullest machines.
    fn pack(&mut self, all: &Machines, fleet: &mut Fleet<'_>) {
        let mut blocked: Vec<(u16, Width)> = Vec::new();
        for task in Vec::from_iter(fleet.queue().iter().take(LOOK_AHEAD).copied()) {
            let is_behind = |&(lane, width): &(u16, Width)| {
                let is_as_wide =
                    task.width.instances >= width.instances && task.width.slots >= width.slots;
                lane == task.lane && (is_as_wide || all.order.oldest >= STRICT)
            };
            if blocked.iter().any(is_behind) {
                continue;
            }
            let open = (0..fleet.open_count())
                .rev()
                .map(|place| fleet.open_instance(place));
            let fitting = open.filter(|&id| {
                fleet.fits(id, &task) && !self.is_away(self.places[id.0 as usize], fleet.now())
            });
            let found = Vec::from_iter(fitting.take(task.width.instances.into()));
            match found.len() == usize::from(task.width.instances) {
                true => fleet.assign(task, &found),
                false => blocked.push((task.lane, task.width)),
            }
        }
    }

    /// Switches machines on for the tasks that those which are booting will not take.
    fn wake_machines(&mut self, all: &Machines, fleet: &mut Fleet<'_>) {
        let mut lacking = vec![0_i64; all.lanes.len()];
        for task in fleet
            .queue()
            .iter()
            .take(LOOK_AHEAD.max(self.machines.len()))
        {
            lacking[usize::from(task.lane)] +=
                i64::from(task.width.instances) * i64::from(task.width.slots);
        }
        for (lane, mut lacking) in lacking
            .into_iter()
            .enumerate()
            .filter(|&(_, slots)| slots > 0)
        {
            let slots = |machine: &Machine| i64::from(all.classes[machine.class].slots);
            let servers = self.servers[lane]
                .iter()
                .map(|&place| &self.machines[place]);
            let is_booting = |one: &&Machine| {
                one.instance
                    .is_some_and(|id| !fleet.instance(id).registered)
            };
            lacking -= servers.filter(is_booting).map(slots).sum::<i64>();
            for place in self.servers[lane].clone() {
                if lacking > 0
                    && self.machines[place].instance.is_none()
                    && !self.is_away(place, fleet.now())
                {
                    lacking -= slots(&self.machines[place]);
                    self.machines[place].instance =
                        Some(fleet.launch(self.machines[place].class as u16));
                    self.places.push(place);
                }
            }
        }
    }
}

/// For a machine that is added: those of any of today's, moved round to other times.
fn drawn_absences(all: &Machines, fleet: &mut Fleet<'_>) -> Vec<Window> {
    let today = Vec::from_iter(all.classes.iter().filter(|class| class.count > 0));
    let Some(other) = today.get(fleet.pick(today.len())) else {
        return Vec::new();
    };
    let (start, length) = (all.period.since, all.period.length().0.max(1));
    let shift = (fleet.chance() * length as f64) as i64;
    let moved = |absence: &Window| {
        let since = start + Span(((absence.since - start).0 + shift).rem_euclid(length));
        Window::new(since, since + absence.length()).clip(all.period)
    };
    other
        .outages
        .iter()
        .chain(&other.pauses)
        .map(moved)
        .collect()
}

impl Rule for Dispatcher {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        let Some(all) = fleet.machines() else {
            return;
        };
        match cue {
            Cue::Began => return self.begin(all, fleet),
            Cue::Stopped(id) => self.machines[self.places[id.0 as usize]].instance = None,
            Cue::Queued | Cue::Free(_) | Cue::Woken(Alarm::Return(_)) if self.has_wide_tasks => {
                self.pack(all, fleet)
            }
            Cue::Queued => fleet
                .newest()
                .into_iter()
                .for_each(|task| self.keep(task, fleet)),
            Cue::Woken(Alarm::Dispatch) => self.share_out(all, fleet),
            Cue::Free(id) => self.fill(self.places[id.0 as usize], all, fleet),
            Cue::Woken(Alarm::Return(place)) => self.fill(place, all, fleet),
            _ => return,
        }
        let are_some_off = (fleet.size() as usize) < self.machines.len();
        if are_some_off && self.fresh.is_empty() && !fleet.queue().is_empty() {
            self.wake_machines(all, fleet);
        }
    }
}
