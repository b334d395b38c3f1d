//! Which machines may run which tasks, going by what each was seen to run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::record::{Level, Name, Origin, Run, Span, Time, Window, labels_in};
use crate::stats::ratio;
use crate::timeline::{Inventory, Lane, PoolRecords};

/// A need has met all its machines once it has had this many runs on each, on average.
const RUNS_TO_SETTLE: usize = 4;
/// Machines that would have had this many of its runs between them, and had none, do not take it.
const TELLING_RUNS: f64 = 7.0;
/// Beyond this many, the rarer needs share one lane that all machines serve.
const MOST_LANES: usize = 500;
const ANY: &str = "(any machine)";
/// A machine that is still free this long after a task started elsewhere was not busy taking another.
const STILL_FREE: Span = Span::secs(10);
/// So many of a need's runs are enough to look at.
const SAMPLED_RUNS: usize = 200;

/// What decides where a task can run: its labels, or where it has none, which job it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Need {
    Labels(Name),
    Job { repository: Name, name: Name },
}

impl Need {
    pub const UNKNOWN: Need = Need::Job {
        repository: Name::NONE,
        name: Name::NONE,
    };

    pub fn of(run: &Run, origins: &[Origin]) -> Need {
        if !run.labels.is_none() {
            return Need::Labels(run.labels);
        }
        Need::Job {
            repository: Origin::find(origins, run.task).map_or(Name::NONE, |of| of.repository),
            name: if run.builder.is_none() {
                run.label
            } else {
                run.builder
            },
        }
    }
}

#[derive(Default)]
struct Service {
    machines: BTreeSet<usize>,
    starts: Vec<Time>,
}

impl Service {
    fn is_settled(&self) -> bool {
        self.starts.len() >= RUNS_TO_SETTLE * self.machines.len().max(1)
    }

    /// How many of its runs started while one of some other machines had nothing to do. `busy` has the
    /// stretches of work of each, in order.
    fn runs_beside_free(&self, others: &[usize], busy: &[Vec<Window>]) -> usize {
        let is_free = |work: &[Window], at: Time| {
            let next = work.partition_point(|stretch| stretch.until <= at);
            next > 0
                && work
                    .get(next)
                    .is_some_and(|next| next.since > at + STILL_FREE)
        };
        let stride = self.starts.len().div_ceil(SAMPLED_RUNS).max(1);
        let sampled = self.starts.iter().step_by(stride);
        let beside = sampled.filter(|&&at| others.iter().any(|&one| is_free(&busy[one], at)));
        beside.count() * stride
    }
}

/// Fills in the lanes and the machines' labels. Returns, for each run, whether its lane is sure enough
/// to tell that a machine which left it waiting was away.
pub(super) fn fill_in(inventory: &mut Inventory, pool: &PoolRecords<'_>) -> Vec<bool> {
    let needs = Vec::from_iter(pool.runs.iter().map(|run| Need::of(run, pool.origins)));
    let mut services: BTreeMap<Need, Service> = BTreeMap::new();
    let mut work = vec![Vec::new(); inventory.machines.len()];
    for (run, &need) in pool.runs.iter().zip(&needs) {
        let service = services.entry(need).or_default();
        if let Some((machine, started)) = inventory.place_of(run.worker).zip(run.started) {
            service.machines.insert(machine);
            service.starts.push(started);
            work[machine].push(Window::new(started, run.resolved.unwrap_or(started)));
        }
    }
    let runs_on = Vec::from_iter(work.iter().map(Vec::len));
    let busy = Vec::from_iter(work.into_iter().map(|runs| Level::of(runs).stretches()));
    let mut services = Vec::from_iter(services);
    services.sort_by_key(|(_, service)| Reverse(service.starts.len()));
    let labels = labels_of_machines(&services, pool, runs_on.len());
    let settled = services.iter().take(MOST_LANES);
    let settled = Vec::from_iter(settled.map(|one| &one.1).filter(|one| one.is_settled()));

    let mut lanes = Lanes::default();
    let mut placed: BTreeMap<Need, (u16, bool)> = BTreeMap::new();
    for (need, service) in &services {
        let seen = &service.machines;
        let all = 0..runs_on.len();
        let possible: BTreeSet<usize> = match *need {
            Need::Labels(set) => {
                let has_all = |&machine: &usize| {
                    labels_in(&pool.names[set]).all(|label| labels[machine].contains(label))
                };
                all.filter(has_all).collect()
            }
            Need::Job { .. } if service.is_settled() => all.collect(),
            // A rare job is taken to go where the commonest does that ran on all its machines.
            Need::Job { .. } => (settled
                .iter()
                .find(|other| other.machines.is_superset(seen)))
            .map_or_else(|| all.collect(), |other| other.machines.clone()),
        };
        let runs =
            |machines: &BTreeSet<usize>| machines.iter().map(|&one| runs_on[one]).sum::<usize>();
        let elsewhere = 1.0 - ratio(runs(seen) as f64, runs(&possible) as f64);
        // Labels that say that a machine may run it yield only to chances that the machine let go by.
        let chances = match need {
            Need::Labels(_) => {
                service.runs_beside_free(&Vec::from_iter(possible.difference(seen).copied()), &busy)
            }
            Need::Job { .. } => service.starts.len(),
        };
        let is_confined = service.is_settled() && elsewhere * chances as f64 >= TELLING_RUNS;
        let machines = if is_confined { seen.clone() } else { possible };
        let lane = lanes.place(*need, machines, seen, runs_on.len(), pool);
        let is_sure = matches!(need, Need::Labels(_)) && lanes.all[lane].name != ANY
            || *seen == BTreeSet::from_iter(lanes.all[lane].machines.iter().copied());
        placed.insert(*need, (lane as u16, is_sure));
    }
    for (machine, labels) in inventory.machines.iter_mut().zip(labels) {
        machine.labels = labels.into_iter().map(str::to_owned).collect();
    }
    inventory.lanes = lanes.all;
    inventory.lanes_of_runs = needs.iter().map(|need| placed[need].0).collect();
    needs.iter().map(|need| placed[need].1).collect()
}

/// A machine has every label that one of its tasks asked for.
fn labels_of_machines<'a>(
    services: &[(Need, Service)],
    pool: &PoolRecords<'a>,
    machines: usize,
) -> Vec<BTreeSet<&'a str>> {
    let mut labels = vec![BTreeSet::new(); machines];
    for (need, service) in services {
        if let Need::Labels(set) = *need {
            let names = pool.names;
            (service.machines.iter()).for_each(|&one| labels[one].extend(labels_in(&names[set])));
        }
    }
    labels
}

#[derive(Default)]
struct Lanes {
    all: Vec<Lane>,
    /// Tasks with no labels share a lane if they go to the same machines.
    unlabelled: BTreeMap<BTreeSet<usize>, usize>,
}

impl Lanes {
    fn place(
        &mut self,
        need: Need,
        machines: BTreeSet<usize>,
        seen: &BTreeSet<usize>,
        in_pool: usize,
        pool: &PoolRecords<'_>,
    ) -> usize {
        let (next, has_room) = (self.all.len(), self.all.len() < MOST_LANES);
        let is_known = matches!(need, Need::Job { .. }) && self.unlabelled.contains_key(&machines);
        let (name, machines) = match need {
            Need::Labels(set) if has_room && !machines.is_empty() => {
                (pool.names[set].into(), machines)
            }
            Need::Job { name, .. } if (has_room || is_known) && machines.len() < in_pool => {
                (format!("(jobs like {})", &pool.names[name]), machines)
            }
            _ => (ANY.to_owned(), (0..in_pool).collect()),
        };
        let place = match matches!(need, Need::Labels(_)) && name != ANY {
            true => next,
            false => *self.unlabelled.entry(machines.clone()).or_insert(next),
        };
        if place == next {
            self.all.push(Lane {
                name,
                machines: machines.into_iter().collect(),
                proven: Vec::new(),
            });
        }
        let proven = &mut self.all[place].proven;
        proven.extend(seen);
        proven.sort_unstable();
        proven.dedup();
        place
    }
}
