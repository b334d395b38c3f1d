//! What a replay is given: the work, and the pool's traits that no setting changes.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::Machines;
use super::outcome::Trial;
use super::pipelines::{Lineage, Pipelines};
use super::timetable::Timetable;
use super::{Classes, Journal, Placing, Settings, engine};
use crate::fact::{Delay, Facts};
use crate::record::{Name, RunId, Span, TaskId, Time, Window};
use crate::timeline::Packing;

/// One run to replay.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Task {
    pub arrival: Time,
    /// On a warm instance.
    pub duration: Span,
    /// Its instance was taken away as it ended. The rerun is a task of its own.
    pub preempted: bool,
    pub id: TaskId,
    pub run: Option<RunId>,
    pub label: Name,
    /// Higher goes first.
    pub priority: i64,
    /// A place in the workload's sizes.
    pub size: u16,
    /// A place in the lanes of the workload's machines, or among the requests of its packing.
    pub lane: u16,
    pub width: Width,
    pub builder: Name,
    /// Earlier attempts at it.
    pub retries: u8,
    pub lineage: Lineage,
    pub cancellation: Cancellation,
}

/// A task is cancelled at a time on the clock, whether it is queued or running by then.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cancellation {
    /// From its arrival. It is zero for a task that ran to its end.
    pub after: Span,
    /// How long it would have run, where that is longer than it did.
    pub length: Span,
}

impl Task {
    pub(super) fn deadline(&self) -> Option<Time> {
        (self.cancellation.after > Span::ZERO).then(|| self.arrival + self.cancellation.after)
    }
    /// On instances of so many slots.
    pub fn within(mut self, slots: u16) -> Task {
        self.width.slots = self.width.slots.min(slots);
        self
    }
}

/// How much of a pool one task holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Width {
    pub instances: u16,
    /// On each of them.
    pub slots: u16,
}

impl Width {
    fn widest(tasks: &[Task]) -> Width {
        tasks.iter().fold(Width::default(), |most, task| Width {
            instances: most.instances.max(task.width.instances),
            slots: most.slots.max(task.width.slots),
        })
    }
}

impl Default for Width {
    fn default() -> Width {
        Width {
            instances: 1,
            slots: 1,
        }
    }
}

/// A kind of node that tasks can ask for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Size {
    pub name: String,
    pub price: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Workload {
    /// In order of arrival. [`Workload::set_tasks`] changes which there are. Most of a pool's models
    /// differ only in a fact, and share these.
    pub tasks: Arc<Vec<Task>>,
    pub pipelines: Arc<Pipelines>,
    /// The most instances that a task holds, and the most slots.
    pub widest: Width,
    /// The time in the queue of each task that was cancelled there, in order. They draw launches,
    /// and count in no wait.
    pub cancelled: Vec<Window>,
    /// The longest that one of those would have run.
    pub cancelled_length: Span,
    /// From the provisioner's first pass to the last arrival.
    pub period: Window,
    /// The size of each instance that is already up at the start.
    pub running_at_start: Vec<u16>,
    /// Cheapest first; empty where tasks name none.
    pub sizes: Vec<Size>,
    /// Where they are there from the start, and none is launched.
    pub machines: Option<Machines>,
    /// Where tasks share machines by what they request.
    pub packing: Option<Arc<Packing>>,
}

impl Workload {
    pub fn new(tasks: impl Into<Arc<Vec<Task>>>) -> Workload {
        let mut workload = Workload::default();
        workload.set_tasks(tasks);
        let [first, last] = [workload.tasks.first(), workload.tasks.last()]
            .map(|task| task.map(|task| task.arrival).unwrap_or_default());
        workload.period = Window::new(first, last + Span(1));
        workload
    }

    pub fn set_tasks(&mut self, tasks: impl Into<Arc<Vec<Task>>>) {
        let mut tasks = tasks.into();
        if !tasks.is_sorted_by_key(|task| task.arrival) {
            // This sort needs room only for the keys.
            Arc::make_mut(&mut tasks).sort_by_cached_key(|task| task.arrival);
        }
        self.widest = Width::widest(&tasks);
        (self.pipelines, self.tasks) = (Pipelines::of(&tasks).into(), tasks);
    }

    /// For changes that keep their order.
    pub fn tasks_mut(&mut self) -> &mut [Task] {
        &mut Arc::make_mut(&mut self.tasks)[..]
    }

    /// How many equal parts results are kept for: days, or at least four shorter stretches.
    pub fn parts(&self) -> usize {
        ((self.period.length() + Span::DAY / 2).0 / Span::DAY.0).max(4) as usize
    }

    /// The parts on which facts are tuned. The rest are held out, to check those.
    ///
    /// They hold about three fifths of the weekdays' tasks, so that the rest is not just a weekend.
    pub fn earlier_parts(&self) -> std::ops::Range<usize> {
        let weekdays = self
            .tasks
            .iter()
            .filter(|task| task.arrival.is_weekday())
            .count();
        let telling = self
            .tasks
            .iter()
            .filter(|task| weekdays == 0 || task.arrival.is_weekday());
        let arrivals: Vec<Time> = telling.map(|task| task.arrival).collect();
        let parts_until = |share: f64| {
            let at = crate::stats::quantile(&arrivals, share).unwrap_or(self.period.since);
            (at - self.period.since).as_secs() / self.part_length().as_secs()
        };
        let end = parts_until(0.6).round().min(parts_until(0.85).floor());
        0..(end as usize).clamp(1, self.parts() - 1)
    }

    pub fn later_parts(&self) -> std::ops::Range<usize> {
        self.earlier_parts().end..self.parts()
    }

    pub fn part_length(&self) -> Span {
        self.period.length() / self.parts() as i64 + Span(1)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub workload: Workload,
    pub facts: Facts,
    pub current: Settings,
}

impl Facts {
    /// Whether any delay differs from one draw to the next.
    fn has_chance(&self) -> bool {
        let varies = |delay: &Delay| delay.0.windows(2).any(|pair| pair[0] != pair[1]);
        [&self.bootstrap, &self.reboot, &self.launch_lag]
            .into_iter()
            .any(varies)
    }
}

impl Model {
    /// Replays several times over. Small workloads are noisier, and cheaper to repeat.
    pub fn trial(&self, settings: &Settings) -> Trial {
        /// Tasks replayed in all, which brings the noise under a tenth of a point.
        const ENOUGH_TASKS: usize = 100_000;
        /// Two are needed to see the noise at all, and past a dozen the days' own variation
        /// outweighs it.
        const REPEATS: (usize, usize) = (2, 12);
        let repeats = ENOUGH_TASKS / self.workload.tasks.len().max(1);
        self.replays(settings, repeats.clamp(REPEATS.0, REPEATS.1))
    }

    /// The first replay of a trial, which is enough to tell whether settings are worth one.
    pub fn sketch(&self, settings: &Settings) -> Trial {
        self.replays(settings, 1)
    }

    pub fn replays(&self, settings: &Settings, repeats: usize) -> Trial {
        let model = self.under(settings);
        let timetable = Timetable::of(settings, model.workload.period);
        let play =
            |seed| engine::play(&model.workload, &model.facts, &timetable, seed as u64, None);
        if model.facts.has_chance() {
            return Trial::of((0..repeats).into_par_iter().map(play).collect());
        }
        let mut outcomes = vec![play(0)];
        match outcomes[0].had_choice {
            true => outcomes.par_extend((1..repeats).into_par_iter().map(play)),
            false => outcomes.resize(repeats, outcomes[0].clone()),
        }
        Trial::of(outcomes)
    }

    /// Replays once, keeping everything that happened.
    pub fn journal(&self, settings: &Settings, seed: u64) -> Journal {
        let mut journal = Journal::default();
        let model = self.under(settings);
        engine::play(
            &model.workload,
            &model.facts,
            &Timetable::of(settings, model.workload.period),
            seed,
            Some(&mut journal),
        );
        journal
    }

    /// The model as these settings' provisioner takes it: with its own pace, and its own way of
    /// placing tasks.
    pub fn under(&self, settings: &Settings) -> Cow<'_, Model> {
        let (provisioner, mut model) = (settings.provisioner, Cow::Borrowed(self));
        if provisioner.interval != self.current.provisioner.interval
            && !self.facts.pass_interval_given
        {
            let facts = &mut model.to_mut().facts;
            (facts.pass_interval, facts.pass_offset) = (provisioner.interval, Span::ZERO);
        }
        if self.splits_tasks(settings) {
            model.to_mut().split_tasks();
        }
        if provisioner.placing == Placing::WholeInstance && model.facts.slots > 1 {
            model.to_mut().facts.slots = 1;
        }
        model
    }

    /// Whether wide tasks are replayed in parts, as the provisioner knows of no such thing.
    pub fn splits_tasks(&self, settings: &Settings) -> bool {
        settings.provisioner.placing != Placing::FullWidth
            && self.workload.widest != Width::default()
    }

    /// Makes a task of each instance's share of one, and gives an instance room for as many as it
    /// holds on average.
    fn split_tasks(&mut self) {
        let tasks = Arc::unwrap_or_clone(std::mem::take(&mut self.workload.tasks));
        let mean_slots = crate::stats::mean(tasks.iter().map(|task| f64::from(task.width.slots)));
        self.facts.slots = ((f64::from(self.facts.slots) / mean_slots) as u32).max(1);
        let parts = |task: Task| {
            std::iter::repeat_n(
                Task {
                    width: Width::default(),
                    ..task
                },
                task.width.instances.into(),
            )
        };
        self.workload
            .set_tasks(Vec::from_iter(tasks.into_iter().flat_map(parts)));
    }

    /// Whether it is the timeout that stops idle instances.
    pub fn obeys_timeout(&self, settings: &Settings) -> bool {
        self.facts.stopper.has_timer() && !settings.provisioner.ignores_timeout()
    }

    /// The names of the classes of instance that these settings launch; empty if all are alike.
    pub fn classes(&self, settings: &Settings) -> Vec<&str> {
        if let Some(machines) = &self.workload.machines {
            return machines.classes.iter().map(|class| &*class.name).collect();
        }
        match settings.provisioner.classes {
            Classes::Alike => Vec::new(),
            Classes::Sizes => self.workload.sizes.iter().map(|size| &*size.name).collect(),
            Classes::Markets(markets) => markets.to_vec(),
        }
    }

    /// Why these settings cannot be replayed in reasonable time and memory, if they cannot.
    pub fn refusal(&self, settings: &Settings) -> Option<String> {
        const MOST_LAUNCHES: f64 = 2e7;
        /// In instances. The largest real pools have some tens of thousands.
        const HIGHEST_FLOOR: u32 = 100_000;
        if settings.min_capacity / self.facts.slots > HIGHEST_FLOOR {
            return Some(format!(
                "A floor of {} is over the limit of {HIGHEST_FLOOR} instances: give the true one \
                 with --current min-capacity=N.",
                settings.min_capacity
            ));
        }
        let own_counts = settings
            .own
            .values()
            .chain(settings.periods.iter().map(|period| &period.value));
        let most = own_counts
            .filter_map(|value| value.count())
            .max()
            .unwrap_or(0);
        if most / self.facts.slots > HIGHEST_FLOOR {
            return Some(format!(
                "A spare of {most} is over the limit of {HIGHEST_FLOOR} instances: lower it."
            ));
        }
        if let Some(cap) = settings
            .max_capacity
            .filter(|&cap| cap < settings.min_capacity)
        {
            return Some(format!(
                "A floor of {} is above the cap of {cap}: lower the one or raise the other.",
                settings.min_capacity
            ));
        }
        let most_instances = settings
            .max_capacity
            .map(|cap| cap.div_ceil(self.facts.slots));
        let widest = u32::from(self.workload.widest.instances);
        if settings.provisioner.placing == Placing::FullWidth
            && most_instances.is_some_and(|most| most < widest)
        {
            return Some(format!(
                "A task on {widest} instances could never start under the cap: raise it."
            ));
        }
        if self.workload.packing.is_some() && settings.provisioner.placing != Placing::ByRequests {
            return Some(
                "Its pods share nodes by their requests, which that provisioner knows nothing of."
                    .into(),
            );
        }
        if let Some(why) = (settings.provisioner.refusal)(settings, &self.workload) {
            return Some(why);
        }
        let life = self.facts.pass_interval
            + self.facts.bootstrap.median()
            + settings.idle_timeout.unwrap_or(Span::LONGEST);
        let refills = f64::from(settings.min_capacity) * self.workload.period.length().as_secs()
            / life.as_secs();
        (refills > MOST_LAUNCHES).then(|| {
            format!(
                "A floor of {} would be refilled past the limit of 20 million launches: narrow \
                 the window.",
                settings.min_capacity
            )
        })
    }
}
