//! The rules that launch instances. To add one, write its file and list it in [`ALL`].

mod arvados;
mod buildbot;
mod demand;
pub(crate) mod jenkins;
mod latent;
mod taskcluster;

use std::collections::{BTreeSet, VecDeque};

use super::{Settings, Task, Traits, Workload};
use crate::record::{Software, Span, Time};

/// The first of each program's is its default.
pub(crate) const ALL: &[Provisioner] = &[
    taskcluster::IN_2020,
    taskcluster::TODAY,
    demand::DEMAND,
    jenkins::STANDARD,
    jenkins::MODERATE,
    jenkins::AGGRESSIVE,
    jenkins::NO_DELAY,
    jenkins::LEGACY,
    arvados::DISPATCHER,
    arvados::WHOLE_WISHLIST,
    arvados::CUT_WISHLIST,
    latent::LATENT,
    buildbot::ALL_SORTED,
    buildbot::MOST_IMPORTANT,
    buildbot::TOP_N,
];
pub(crate) const DEFAULT: &Provisioner = &taskcluster::TODAY;

pub(crate) fn named(name: &str) -> Option<&'static Provisioner> {
    ALL.iter().find(|kind| kind.name == name)
}

/// The provisioners that are a program's own; none for Taskcluster's workers, whose formula is fitted.
pub(crate) fn of(software: Software) -> impl Iterator<Item = &'static Provisioner> {
    ALL.iter().filter(move |kind| software != Software::Unknown && kind.software == software)
}

/// Refuses a name or a parameter that no provisioner has.
pub(crate) fn check(name: Option<&str>, parameters: &[(String, f64)]) -> Result<(), String> {
    if let Some(name) = name.filter(|name| named(name).is_none()) {
        let names: Vec<&str> = ALL.iter().map(|kind| kind.name).collect();
        return Err(format!("there is no provisioner `{name}`. The provisioners are {}", names.join(", ")));
    }
    let known = || ALL.iter().filter(|kind| name.is_none_or(|name| name == kind.name)).flat_map(|kind| kind.parameters);
    parameters.iter().try_for_each(|(given, value)| match known().find(|known| known.name == given) {
        Some(known) if (0.0..=known.most).contains(value) => Ok(()),
        Some(known) => Err(format!("the parameter {given} is from 0 to {}, not {value}", known.most)),
        None => {
            let names: BTreeSet<&str> = known().map(|known| known.name).collect();
            let names = if names.is_empty() { "none".into() } else { Vec::from_iter(names).join(", ") };
            Err(format!("there is no parameter `{given}`. {} takes {names}", name.unwrap_or("A provisioner")))
        }
    })
}

type Build = fn(&Settings) -> Box<dyn Rule>;

#[derive(Debug)]
pub(crate) struct Provisioner {
    pub name: &'static str,
    pub about: &'static str,
    /// The program whose own it is; `Unknown` for a plain formula.
    pub software: Software,
    /// The usual time between its passes.
    pub interval: Span,
    /// Slots to launch, for one with no `build`. Arrivals are inferred by running it backwards, so
    /// it must never fall as `pending` rises.
    pub formula: fn(Counts, &Settings) -> u32,
    /// For one that remembers, or tells instances apart.
    pub build: Option<Build>,
    /// It decides which idle instance gets which task, one task to an instance.
    pub dispatches: bool,
    /// It stops idle instances by a rule of its own, and has no timeout.
    pub stops_instances: bool,
    /// Its own classes of instance, in place of the workload's sizes.
    pub markets: &'static [&'static str],
    pub parameters: &'static [Parameter],
}

impl Provisioner {
    const PLAIN: Provisioner = Provisioner {
        name: "",
        about: "",
        software: Software::Unknown,
        // worker-manager pauses 10 s between passes, and a pass over all pools takes a while.
        interval: Span::secs(30),
        formula: demand::launches,
        build: None,
        dispatches: false,
        stops_instances: false,
        markets: &[],
        parameters: &[],
    };

    pub(super) fn start(&self, settings: &Settings) -> Box<dyn Rule> {
        self.build.map_or_else(|| Box::new(ByFormula) as _, |build| build(settings))
    }
}

impl PartialEq for Provisioner {
    fn eq(&self, other: &Provisioner) -> bool {
        self.name == other.name
    }
}

/// A number, from 0 to `most`, that `--parameter` can set.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub default: f64,
    pub most: f64,
}

const fn parameter(name: &'static str, default: f64, most: f64) -> Parameter {
    Parameter { name, default, most }
}

pub(crate) trait Rule {
    /// One of its regular looks at the pool.
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders);

    /// Called whenever the queue or the idle instances change, if its [`Provisioner`] dispatches.
    fn dispatch(&mut self, _pool: &Fleet<'_>, _orders: &mut Orders) {}
}

#[derive(Debug, Default)]
pub(crate) struct Orders {
    /// The class of each new instance.
    pub launch: Vec<u16>,
    /// Idle instances to stop.
    pub stop: Vec<u32>,
    /// Pending tasks, each with the idle instance that takes it.
    pub start: Vec<(u32, u32)>,
    /// When to dispatch again even if nothing changes.
    pub wake: Option<Time>,
}

/// What a provisioner sees.
pub(crate) struct Fleet<'a> {
    pub now: Time,
    pub counts: Counts,
    /// Every task is done, and the floor ends with the work.
    pub is_over: bool,
    /// Places in the workload, highest priority first, and then oldest.
    pub pending: &'a VecDeque<u32>,
    /// Longest idle first.
    pub idle: &'a VecDeque<u32>,
    /// Launched and not stopped. Kept only for a kind with a `build`.
    pub alive: &'a BTreeSet<u32>,
    pub instances: &'a [Instance],
    pub workload: &'a Workload,
    pub facts: &'a Traits,
    pub settings: &'a Settings,
}

impl Fleet<'_> {
    fn queue(&self) -> impl Iterator<Item = (u32, &Task)> {
        self.pending.iter().map(|&place| (place, &self.workload.tasks[place as usize]))
    }

    fn idlers(&self) -> impl DoubleEndedIterator<Item = (u32, &Instance)> {
        self.idle.iter().map(|&id| (id, &self.instances[id as usize]))
    }

    fn living(&self) -> impl Iterator<Item = &Instance> + Clone {
        self.alive.iter().map(|&id| &self.instances[id as usize])
    }

    /// How many more instances the cap allows.
    fn room(&self) -> usize {
        self.settings
            .max_capacity
            .map_or(usize::MAX, |cap| (cap.div_ceil(self.facts.slots) as usize).saturating_sub(self.alive.len()))
    }

    /// How many more instances the floor calls for.
    fn below_floor(&self) -> usize {
        (self.settings.min_capacity.div_ceil(self.facts.slots) as usize).saturating_sub(self.alive.len())
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Instance {
    pub booted: Time,
    /// When its present phase began.
    pub since: Time,
    /// When it stops, if it is idle and nothing comes.
    pub deadline: Time,
    /// Since its last task. Which phase that was depends on whether another follows.
    pub rebooted: Span,
    pub tasks: u32,
    pub running: u32,
    /// Slots that are running a task or cleaning up after one.
    pub occupied: u32,
    pub class: u16,
    /// It has been ready at least once.
    pub registered: bool,
    /// It takes no more work, and stops when it has none.
    pub draining: bool,
}

/// The state of a pool, in task slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub pending: u32,
    /// Asked for, and not yet ready.
    pub requested: u32,
    /// Ready at least once and not stopped: busy, idle or rebooting.
    pub registered: u32,
    pub claimed: u32,
}

struct ByFormula;

impl Rule for ByFormula {
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        let slots = (pool.settings.provisioner.formula)(pool.counts, pool.settings);
        orders.launch.resize(slots.div_ceil(pool.facts.slots) as usize, 0);
    }
}

/// What brings `held` slots up to `wanted` more, within the floor and the cap, less those on their way.
fn shortfall(wanted: f64, held: u32, requested: u32, settings: &Settings) -> u32 {
    // The margin keeps 0.1 × 30 from being rounded up to 4.
    let wanted = (wanted - 1e-9).ceil() as u32;
    let target = wanted.saturating_add(held).min(settings.max_capacity.unwrap_or(u32::MAX)).max(settings.min_capacity);
    target.saturating_sub(held).saturating_sub(requested)
}

/// For tests of each provisioner through the whole engine.
#[cfg(test)]
mod bench {
    use super::super::{Delay, Journal, Model};
    use super::*;
    use crate::record::EventKind;

    pub const START: Time = Time(1_704_067_200_000);

    pub fn at(seconds: i64) -> Time {
        START + Span::secs(seconds)
    }

    /// A pool that boots in a minute, with these instances up from the start.
    pub fn model(name: &str, tasks: Vec<Task>, running: Vec<u16>) -> Model {
        let provisioner = named(name).unwrap();
        let mut workload = Workload { running_at_start: running, ..Workload::new(tasks) };
        workload.period.since = START;
        let facts = Traits {
            bootstrap: Delay::constant(Span::MINUTE),
            pass_interval: provisioner.interval,
            ..Traits::default()
        };
        Model { workload, facts, current: Settings { provisioner, ..Settings::default() } }
    }

    /// The instance and the task of each such event up to `until`.
    pub fn seen(journal: &Journal, kind: EventKind, until: Time) -> Vec<(u32, Option<u32>)> {
        journal
            .notes
            .iter()
            .filter(|note| note.kind == kind && note.at <= until)
            .map(|note| (note.instance, note.task))
            .collect()
    }

    /// The rows of a file of upstream decisions, from the folder that `IDLEWISE_VECTORS` names.
    pub fn vectors(name: &str) -> Vec<std::collections::HashMap<String, String>> {
        let path = std::path::Path::new(&std::env::var("IDLEWISE_VECTORS").unwrap()).join(name);
        csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
    }
}
