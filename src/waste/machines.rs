//! Hours by machine and waits by set of labels, for a pool that keeps its machines.

use serde::{Deserialize, Serialize};

use super::{Hours, Waiting, Waits, abandoned};
use crate::flaw::{Figure, Spoil, keyed};
use crate::record::{Time, Window};
use crate::stats::{self, percent};
use crate::timeline::{History, Life, Machine, Phase, PhaseTotals, Spoilage};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MachineUse {
    pub name: String,
    pub former_names: Vec<String>,
    /// Those that its tasks asked for.
    pub labels: Vec<String>,
    pub slots: u32,
    /// When it joined the pool and left it, if it did so within the records.
    pub joined: Option<Time>,
    pub left: Option<Time>,
    #[serde(flatten, with = "keyed::tasks")]
    pub tasks: Figure<usize>,
    pub hours: Hours,
    /// The share of its hours in which it ran a task.
    pub busy_percent: Option<f64>,
}

/// Of the tasks that can go to the same machines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LaneWaits {
    pub labels: String,
    /// How many were seen to run them.
    pub machines: usize,
    pub wait: Option<Waits>,
    pub cancelled_in_queue: usize,
}

impl MachineUse {
    /// In order of name. There are none unless the pool has an inventory.
    pub(super) fn all(
        history: &History<'_>,
        spoilage: &Spoilage,
        window: Window,
    ) -> Vec<MachineUse> {
        let of_life = |(life, machine): (&Life, &Machine)| {
            let hours = Hours::of(&PhaseTotals::of([life], window)).judged(spoilage);
            let tasks = life
                .stints
                .iter()
                .filter(|stint| window.contains(stint.start));
            let busy = hours.figure(Phase::Task).known().zip(hours.total.known());
            let name = |name| history.names[name].to_owned();
            MachineUse {
                name: name(machine.name),
                former_names: machine.former_names.iter().copied().map(name).collect(),
                labels: machine.labels.clone(),
                slots: machine.slots,
                joined: Some(machine.tenure.since).filter(|&at| at > Window::ALL.since),
                left: machine.has_left().then_some(machine.tenure.until),
                tasks: spoilage.count(Spoil::Workload, tasks.count()),
                busy_percent: busy.map(|(busy, all)| percent(busy, all)),
                hours,
            }
        };
        let machines = history.inventory.iter().flat_map(|all| &all.machines);
        let all = history.lives.iter().zip(machines);
        all.filter(|(life, _)| life.touches(window))
            .map(of_life)
            .collect()
    }
}

impl LaneWaits {
    /// With the most waiting first.
    pub fn all(history: &History<'_>, waiting: &Waiting<'_>, window: Window) -> Vec<LaneWaits> {
        let Some(inventory) = &history.inventory else {
            return Vec::new();
        };
        let mut tasks = vec![Vec::new(); inventory.lanes.len()];
        (waiting.tasks(window))
            .for_each(|task| tasks[history.lane_of(task.0.stint.task)].push(task));
        let cancelled =
            stats::sorted(abandoned(history, window).map(|(task, _)| history.lane_of(task)));
        let of_lane = |(place, lane): (usize, &crate::timeline::Lane)| LaneWaits {
            labels: lane.name.clone(),
            machines: lane.proven.len(),
            wait: Waiting::summary(tasks[place].iter().copied()),
            cancelled_in_queue: crate::record::part(&cancelled, |&lane| lane, place).len(),
        };
        let mut all = Vec::from_iter(inventory.lanes.iter().enumerate().map(of_lane));
        all.retain(|lane| lane.wait.is_some() || lane.cancelled_in_queue > 0);
        let waited = |lane: &LaneWaits| {
            lane.wait
                .map_or(0.0, |wait| wait.mean_s * wait.count as f64)
        };
        all.sort_by(|a, b| waited(b).total_cmp(&waited(a)));
        all
    }
}
