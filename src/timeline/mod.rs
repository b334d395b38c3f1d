//! Records to instances, each life cut into phases.
//!
//! Every instant of a life is in exactly one phase, and what missing events leave unexplained is
//! `unknown`. The result depends on the set of records alone.

mod bare_logs;
mod beyond_jobs;
mod builder;
mod cut_short;
mod from_cycles;
mod from_launches;
mod from_runs;
mod gaps;
mod habits;
mod holds;
mod inventory;
mod life;
mod lost_lines;
mod lost_shutdowns;
mod never_up;
mod packing;
mod phases;
mod rebirth;
mod reruns;
mod spoilage;
mod task_limit;
mod trace;
mod traits;

use std::sync::OnceLock;

use rayon::prelude::*;

pub(crate) use builder::{Builder, Builders, MachineLosses, Naming};
pub(crate) use from_cycles::{Controller, PowerCycle};
pub(crate) use from_runs::{Gaps, NameReuse};
pub(crate) use inventory::{Inventory, Lane, Machine};
pub use life::Phase;
pub(crate) use life::{Ending, Evidence, Life, PhaseTotals, Stint};
pub(crate) use packing::{NodeSize, Occupancy, Packing, Tenant};
pub(crate) use reruns::Reruns;
pub(crate) use spoilage::Spoilage;
use task_limit::TaskLimit;
use traits::Traits;

use crate::config::Config;
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{
    Bill, Estimate, Event, Job, Name, Names, Node, Origin, Pod, PoolId, Record, Records, Run, Span,
    SystemName, TaskId, TaskInfo, Time, Window, part,
};

/// An export is cut at some time, so lives near its ends lack their other ends by nature.
const EDGE: Span = Span::secs(2 * 3600);

/// All that is known of one pool.
#[derive(Clone, Debug)]
pub(crate) struct History<'a> {
    pub id: PoolId,
    pub name: &'a str,
    pub names: &'a Names,
    /// In order of worker, then of time.
    pub lives: Vec<Life>,
    pub runs: &'a [Run],
    /// The task of each of those. A search among these alone stays within the core's cache.
    tasks_of_runs: Vec<TaskId>,
    /// They are worked out when they are first asked for.
    traits: OnceLock<Traits>,
    /// Of every pool, in order of pool.
    all_runs: &'a [Run],
    pub estimates: &'a [Estimate],
    /// The launches that were refused, in order of time.
    pub refusals: &'a [Event],
    /// Of every pool, in order of id.
    pub jobs: &'a [Job],
    pub tasks: &'a [TaskInfo],
    pub origins: &'a [Origin],
    pub software: SystemName,
    pub builder: &'static Builder,
    pub losses: MachineLosses,
    /// What its lives rest on, beyond the records.
    pub notes: Vec<String>,
    /// Its part in the flaws of the inputs.
    pub flaws: Vec<gaps::PoolFlaw<'a>>,
    /// Why its records do not fit together.
    pub flaw: Option<Flaw>,
    /// As [`Lives::guess`].
    pub guess: Option<Flaw>,
    /// Its machines are said to be the user's own, so they have no launches and no stops.
    pub is_hardware: bool,
    /// Where its machines are always there, and are known from their jobs.
    pub inventory: Option<Inventory>,
    /// Where its tasks share machines by what they request.
    pub occupancy: Option<Occupancy>,
    /// As [`Builder::queue_limit`], of the system that queues its tasks.
    pub queue_limit: Option<Span>,
    /// The provisioner's events too.
    pub events: &'a [Event],
    /// Of every pool, in order of worker.
    pub bills: &'a [Bill],
    /// Its runs hold boots that cannot be placed, so the recorded waits are too short.
    pub hides_waits: bool,
    /// Only other pools' later records show that some of its quiet machines are gone.
    pub has_ends_from_others: bool,
}

/// What one pool's lives are built from.
#[derive(Clone, Copy)]
pub(crate) struct PoolRecords<'a> {
    pub name: &'a str,
    pub names: &'a Names,
    /// In order of worker, then of time.
    pub events: &'a [Event],
    pub runs: &'a [Run],
    /// Of every pool, in order of task.
    pub origins: &'a [Origin],
    pub jobs: &'a [Job],
    /// Of every pool, in order of name.
    pub pods: &'a [Pod],
    pub nodes: &'a [Node],
    /// The data goes on at least until then, so a worker that fell silent long before is gone.
    pub horizon: Time,
    pub losses: MachineLosses,
    pub task_limit: Option<&'a TaskLimit>,
}

impl<'a> PoolRecords<'a> {
    /// The runs that started on a known worker.
    pub fn placed_runs(&self) -> impl Iterator<Item = &'a Run> + use<'a> {
        self.runs
            .iter()
            .filter(|run| run.started.is_some() && !run.worker.0.is_none())
    }

    /// Whether a limit on tasks would have kept one from a free machine.
    fn holds_tasks_back(&self, at: Time) -> bool {
        self.task_limit.is_some_and(|limit| limit.is_reached(at))
    }

    /// Whether its workers logged their own lives.
    pub fn has_worker_logs(&self) -> bool {
        self.events.iter().any(|event| event.kind.shapes_life())
    }
}

#[derive(Default)]
pub(crate) struct Lives {
    /// In order of worker, then of time.
    pub all: Vec<Life>,
    pub notes: Vec<String>,
    pub flaw: Option<Flaw>,
    /// A length that had to be guessed. It may move hours either way, and leaves the counts right.
    pub guess: Option<Flaw>,
    pub hides_waits: bool,
    pub has_ends_from_others: bool,
    /// Only the records of launches tell a first task's work and wait from its machine's boot.
    pub has_boots_in_jobs: bool,
    pub inventory: Option<Inventory>,
    pub occupancy: Option<Occupancy>,
}

impl Lives {
    /// From what workers logged, and from the runs of those that logged nothing.
    pub fn of_events(pool: &PoolRecords<'_>, reuse: NameReuse) -> Lives {
        let is_bare = bare_logs::are_bare(pool);
        let with_tasks = is_bare.then(|| bare_logs::with_tasks(pool));
        let pool = &PoolRecords {
            events: with_tasks.as_deref().unwrap_or(pool.events),
            ..*pool
        };
        let longest_reboot = match reuse.gaps {
            Gaps::Idle => Span::LONGEST,
            _ => rebirth::longest_unannounced_reboot(pool.events),
        };
        let (mut all, marks) = trace::of_workers(pool, longest_reboot);
        let own = habits::Habits::of(&all, &marks);
        let habits = own.until(pool.horizon);
        let has_ends_from_others = (marks.iter())
            .any(|marks| phases::ending(marks, &own) != phases::ending(marks, &habits));
        all.par_iter_mut()
            .zip(marks)
            .for_each(|(life, marks)| phases::cut(life, marks, &habits));
        let is_unlogged = |run: &&Run| {
            all.binary_search_by_key(&run.worker, |life| life.worker)
                .is_err()
        };
        let unlogged = pool.placed_runs().filter(is_unlogged).collect();
        let mut lives = Lives {
            all,
            has_ends_from_others,
            ..Lives::default()
        };
        lives.add_runs(unlogged, pool.events, reuse, &holds::Holds::default());
        cut_short::end_work_with_machines(&mut lives.all, pool);
        lost_shutdowns::mark(&mut lives.all, pool);
        if is_bare {
            bare_logs::blank_missing_work(&mut lives, pool);
        }
        lives
    }
}

/// For a pool whose machines ran work that is in no export.
pub(crate) fn missing_jobs(message: impl Into<String>) -> Flaw {
    Flaw::new(FlawKind::MissingJobs, message)
}

/// For one in which many lives lack a launch or a stop. What that does to the hours is weighed life
/// by life.
fn missing_ends(message: String) -> Flaw {
    Flaw::new(FlawKind::MissingEnds, message).spoiling(Spoils::of([Spoil::Advice]))
}

impl History<'_> {
    /// The times of its flaws of one kind.
    pub fn times_of(&self, kind: FlawKind) -> impl Iterator<Item = Window> {
        let of_kind = self.flaws.iter().filter(move |one| one.flaw.kind == kind);
        of_kind.map(|one| one.flaw.during)
    }

    /// Whether some of its workers' clocks are off.
    pub fn is_skewed(&self) -> bool {
        self.times_of(FlawKind::SkewedClocks).next().is_some()
    }

    /// The runs of the pools of these names, or else its own.
    pub fn runs_under(&self, pools: Option<&[String]>) -> impl Iterator<Item = &Run> {
        task_limit::runs_under(self.id, pools, self.all_runs, self.names)
    }

    pub fn runs_of(&self, task: TaskId) -> &[Run] {
        let first = self.place_of_run(task);
        let later = self.tasks_of_runs[first..].iter();
        &self.runs[first..][..later.take_while(|&&other| other == task).count()]
    }

    /// Of a task's first.
    fn place_of_run(&self, task: TaskId) -> usize {
        self.tasks_of_runs.partition_point(|&other| other < task)
    }

    /// The one in its inventory that has this life.
    pub fn machine(&self, life: &Life) -> Option<&Machine> {
        let inventory = self.inventory.as_ref()?;
        inventory.machines.get(inventory.place_of(life.worker)?)
    }

    /// Whether a life's machine has some id, or had it before it was renamed.
    pub fn is_known_as(&self, life: &Life, id: &str) -> bool {
        let former = self
            .machine(life)
            .into_iter()
            .flat_map(|one| &one.former_names);
        let mut names = former.chain([&life.worker]).map(|&name| &self.names[name]);
        // The later lives of a name that is used again can be numbered after it.
        names.any(|name| {
            [name, name.split('#').next().unwrap_or(name)]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(id))
        })
    }

    /// A place among the lanes of its inventory.
    pub fn lane_of(&self, task: TaskId) -> usize {
        let place = self.place_of_run(task);
        let lanes = self.inventory.as_ref().map(|all| &all.lanes_of_runs);
        lanes
            .and_then(|lanes| lanes.get(place))
            .map_or(0, |&lane| lane.into())
    }

    /// On each of its machines.
    pub fn slots_of(&self, task: TaskId) -> u16 {
        let slots = self.inventory.as_ref().map(|all| &all.slots_of_runs);
        let own = slots
            .filter(|all| !all.is_empty())
            .and_then(|all| all.get(self.place_of_run(task)));
        own.copied().unwrap_or(1)
    }

    /// The queue's record of a run that a worker logged.
    pub fn run_of(&self, life: &Life, stint: &Stint) -> Option<&Run> {
        let of_task = self.runs_of(stint.task);
        let was_renamed = |name| {
            self.machine(life)
                .is_some_and(|own| own.former_names.contains(&name))
        };
        let same = |run: &&Run| match (run.run, stint.run) {
            (Some(recorded), Some(logged)) => recorded == logged,
            _ => run.worker == life.worker || run.worker.0.is_none() || was_renamed(run.worker),
        };
        of_task
            .iter()
            .filter(|run| run.node == 0)
            .filter(same)
            .min_by_key(|run| {
                (run.started.unwrap_or(run.scheduled.unwrap_or_default()) - stint.start).abs()
            })
    }

    /// A run's label and class, from its own record or else from its task's.
    pub fn kind_of(&self, life: &Life, stint: &Stint) -> (Name, Name) {
        let of_task = || part(self.tasks, |task| task.task, stint.task).first();
        let run = self
            .run_of(life, stint)
            .or_else(|| self.runs_of(stint.task).first());
        let of_run = run.map(|run| (run.label, run.class));
        of_run
            .or_else(|| of_task().map(|task| (task.label, task.class)))
            .unwrap_or_default()
    }

    /// From the first thing recorded to just after the last.
    pub fn period(&self) -> Option<Window> {
        self.traits().period
    }

    /// Whether a machine came up in the time of the records, and its boot is not among them.
    pub fn lacks_boot(&self, life: &Life) -> bool {
        let is_late = |period: Window| life.start > period.since + EDGE;
        !life.began_with_boot && !self.is_hardware && self.period().is_some_and(is_late)
    }

    fn traits(&self) -> &Traits {
        self.traits
            .get_or_init(|| Traits::of(&self.lives, self.runs))
    }

    pub fn change_lives(&mut self, change: impl FnOnce(&mut Vec<Life>)) {
        change(&mut self.lives);
        self.traits.take();
    }

    pub fn is_active_in(&self, window: Window) -> bool {
        self.lives_in(window).next().is_some()
            || self.runs.iter().any(|run| window.contains(run.time()))
    }

    /// The lives that were alive at some time in `window`.
    pub fn lives_in(&self, window: Window) -> impl Iterator<Item = &Life> {
        self.lives.iter().filter(move |life| life.touches(window))
    }
}

/// The last thing that any worker logged, in any pool.
pub(crate) fn horizon(records: &Records) -> Time {
    let of_lives = records
        .events
        .par_iter()
        .filter(|event| event.kind.shapes_life());
    of_lives
        .map(|event| event.at)
        .reduce(|| records.unread_until, Time::max)
}

/// The history of every pool whose name `wanted` accepts, in order of name.
pub(crate) fn build<'a>(
    records: &'a Records,
    config: &Config,
    builders: &Builders,
    horizon: Time,
    wanted: impl Fn(&str) -> bool,
) -> Vec<History<'a>> {
    let shares = gaps::FlawShares::of(records);
    let history = |pool: PoolId| {
        let events = part(&records.events, |event| event.pool, pool);
        let (refusals, events) =
            events.split_at(events.partition_point(|one| one.worker.0.is_none()));
        let runs = part(&records.runs, |run| run.pool, pool);
        let name = &records.names[pool];
        let any_software = events
            .iter()
            .map(|event| event.software)
            .chain(runs.iter().map(|run| run.software))
            .max();
        let given = config
            .given(name)
            .for_software(any_software.unwrap_or_default());
        let task_limit = TaskLimit::of(pool, &given, &records.runs, &records.names);
        let own = PoolRecords {
            task_limit: task_limit.as_ref(),
            name,
            names: &records.names,
            events,
            runs,
            origins: &records.origins,
            jobs: &records.jobs,
            pods: &records.pods,
            nodes: &records.nodes,
            horizon,
            losses: builders.losses,
        };
        let builder = builders.by_system.of(given.software);
        let by_its_system = |pool: &PoolRecords<'_>| (builder.lives)(pool, &given);
        let built = match own.is_known_from_the_cloud() {
            true => Lives::of_launches(
                &own,
                &given,
                any_software.unwrap_or_default(),
                by_its_system,
            ),
            false => by_its_system(&own),
        };
        let is_hardware =
            built.inventory.is_some() || given.get(|stated| stated.hardware) == Some(true);
        let (mut lives, mut notes) = (built.all, built.notes);
        let mut flaws = shares.for_pool(pool, &own, built.has_boots_in_jobs);
        gaps::blank_missing_work(&mut lives, &mut flaws, runs);
        let members = records.joined.get(name);
        notes.extend(members.filter(|_| built.inventory.is_none()).map(|members| {
            format!(
                "It is {} pools that share machines. They count as one, so that each machine is \
                 paid for once, and it is named after those with a twentieth of the tasks or more.",
                members.len()
            )
        }));
        History {
            id: pool,
            builder,
            losses: builders.losses,
            name,
            notes,
            flaws,
            flaw: built.flaw,
            guess: built.guess,
            is_hardware,
            inventory: built.inventory,
            occupancy: built.occupancy,
            queue_limit: (builders.by_system.of(any_software.unwrap_or_default())).queue_limit,
            hides_waits: built.hides_waits,
            has_ends_from_others: built.has_ends_from_others,
            events,
            refusals,
            tasks_of_runs: runs.iter().map(|run| run.task).collect(),
            traits: OnceLock::new(),
            all_runs: &records.runs,
            bills: &records.bills,
            jobs: &records.jobs,
            tasks: &records.tasks,
            origins: &records.origins,
            names: &records.names,
            estimates: part(&records.estimates, |estimate| estimate.pool, pool),
            // A pool that moved from one program to another is advised on the latest.
            software: lives
                .iter()
                .filter(|life| life.software != SystemName::default())
                .max_by_key(|life| (!life.software.is_vague(), life.start))
                .map(|life| life.software)
                .or(any_software)
                .unwrap_or_default(),
            lives,
            runs,
        }
    };
    let pools: Vec<PoolId> = records
        .worker_pools()
        .into_iter()
        .filter(|&pool| wanted(&records.names[pool]))
        .collect();
    pools.into_par_iter().map(history).collect()
}
