//! A change in the world, which no setting makes.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Lineage, Model, Task, Workload};
use crate::fact::{Delay, FromSetting, SCHEDULER, Scheduler};
use crate::record::{Span, Window};
use crate::stats::{Random, ratio};
use crate::timeline::Packing;

/// Beyond this many times the load or the length, the history says little of what would happen.
const MOST_TIMES: f64 = 20.0;
const MOST_TASKS: f64 = 2e7;
/// Tasks that arrive this close together are one burst, for up to the second length.
const BURST: (Span, Span) = (Span::secs(30), Span::secs(300));
/// A further burst falls near a real one, so the days keep their shape, and yet far enough not to
/// ride on its machines: within this many mean gaps between bursts, and these bounds.
const SCATTER: (i64, Span, Span) = (4, Span::HOUR, Span::secs(12 * 3600));

/// Each is absent where it stays as it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WhatIf {
    /// Times as many tasks.
    pub load: Option<f64>,
    /// Tasks that take this many times as long.
    pub duration: Option<f64>,
    /// The median of each.
    pub bootstrap_s: Option<f64>,
    pub reboot_s: Option<f64>,
    pub launch_lag_s: Option<f64>,
    pub cold_start_s: Option<f64>,
    /// Nodes with this many times the cores and the memory, at as many times the price.
    pub node_size: Option<f64>,
    pub scheduler: Option<Scheduler>,
}

impl FromStr for WhatIf {
    type Err = String;

    fn from_str(text: &str) -> Result<WhatIf, String> {
        let (name, value) = (text.split_once('='))
            .ok_or("write it as NAME=VALUE, such as load=2, bootstrap=30s or duration=0.8")?;
        let times = || {
            let times = value.trim().parse().ok();
            (times.filter(|&times| times > 0.0 && times <= MOST_TIMES)).ok_or(format!(
                "give {name} as a multiple of today's, above 0 and up to {MOST_TIMES}, such as 0.8"
            ))
        };
        let length = || value.trim().parse().map(Span::as_secs);
        let mut what_if = WhatIf::default();
        match &*name.trim().to_lowercase().replace('_', "-") {
            "load" => what_if.load = Some(times()?),
            "duration" => what_if.duration = Some(times()?),
            "bootstrap" => what_if.bootstrap_s = Some(length()?),
            "reboot" => what_if.reboot_s = Some(length()?),
            "launch-lag" => what_if.launch_lag_s = Some(length()?),
            "cold-start" => what_if.cold_start_s = Some(length()?),
            "node-size" => what_if.node_size = Some(times()?),
            "scheduler" => what_if.scheduler = Some(Scheduler::of(SCHEDULER.parse(value.trim())?)),
            _ => {
                return Err(format!(
                    "there is no `{name}` to change. The names are load, duration, bootstrap, \
                     reboot, launch-lag, cold-start, node-size and scheduler; settings take --set"
                ));
            }
        }
        Ok(what_if)
    }
}

impl WhatIf {
    /// Both changes. Where they change one thing, the later holds.
    pub fn and(self, later: WhatIf) -> WhatIf {
        WhatIf {
            load: later.load.or(self.load),
            duration: later.duration.or(self.duration),
            bootstrap_s: later.bootstrap_s.or(self.bootstrap_s),
            reboot_s: later.reboot_s.or(self.reboot_s),
            launch_lag_s: later.launch_lag_s.or(self.launch_lag_s),
            cold_start_s: later.cold_start_s.or(self.cold_start_s),
            node_size: later.node_size.or(self.node_size),
            scheduler: later.scheduler.or(self.scheduler),
        }
    }

    /// The model in that world, or why it cannot be replayed.
    pub fn applied_to(&self, model: &Model) -> Result<Model, String> {
        let mut model = model.clone();
        let Model {
            workload, facts, ..
        } = &mut model;
        if let Some(times) = self.load {
            if times * workload.tasks.len() as f64 > MOST_TASKS.max(workload.tasks.len() as f64) {
                return Err(
                    "That load is over the limit of 20 million tasks: narrow the window.".into(),
                );
            }
            workload.set_tasks(multiplied(workload, times));
            let cancelled = workload.cancelled.iter().enumerate();
            let copies = |place: usize| {
                (times * (place + 1) as f64) as usize - (times * place as f64) as usize
            };
            workload.cancelled = cancelled
                .flat_map(|(place, &wait)| std::iter::repeat_n(wait, copies(place)))
                .collect();
        }
        if let Some(times) = self.duration {
            for task in workload.tasks_mut() {
                task.duration = Span::from_secs(task.duration.as_secs() * times);
            }
        }
        for (delay, median) in [
            (&mut facts.bootstrap, self.bootstrap_s),
            (&mut facts.reboot, self.reboot_s),
            (&mut facts.launch_lag, self.launch_lag_s),
        ] {
            if let Some(median) = median {
                *delay = delay.with_median(Span::from_secs(median));
            }
        }
        facts.cold_start = self.cold_start_s.map_or(facts.cold_start, Span::from_secs);
        facts.scheduler = self.scheduler.unwrap_or(facts.scheduler);
        if self.node_size.is_some() || self.scheduler.is_some() {
            let why = "Only a pool of nodes whose pods' requests are known has a node size or a scheduler.";
            let packing = workload.packing.as_mut().ok_or(why)?;
            Arc::make_mut(packing).resize(self.node_size.unwrap_or(1.0))?;
        }
        Ok(model)
    }
}

impl Packing {
    fn resize(&mut self, times: f64) -> Result<(), String> {
        for size in &mut self.sizes {
            (size.allocatable, size.weight) = (size.allocatable.times(times), size.weight * times);
        }
        match self.requests.iter().all(|&request| self.holds(request)) {
            true => Ok(()),
            false => Err(
                "Some of its pods would not fit on a node of that size: give a larger one.".into(),
            ),
        }
    }
}

impl Delay {
    /// Each length in proportion, so that some are still slower than others.
    fn with_median(&self, median: Span) -> Delay {
        let times = ratio(median.as_secs(), self.median().as_secs());
        if times == 0.0 {
            return Delay::constant(median);
        }
        Delay(
            self.0
                .iter()
                .map(|length| Span::from_secs(length.as_secs() * times))
                .collect(),
        )
    }
}

/// More or fewer bursts of work, each like a real one.
fn multiplied(workload: &Workload, times: f64) -> Vec<Task> {
    // A pipeline is copied whole, so that its tasks still follow each other.
    let (mut piped, lone): (Vec<Task>, Vec<Task>) = workload
        .tasks
        .iter()
        .partition(|task| task.lineage.key().is_some());
    piped.sort_by_key(|task| task.lineage.key());
    let (mut bursts, period) = (bursts(&lone), workload.period);
    bursts.extend(piped.chunk_by(|a, b| a.lineage.key() == b.lineage.key()));
    bursts.sort_by_key(|burst| burst[0].arrival);
    let mean_gap = period.length() / bursts.len().max(1) as i64;
    let reach = (mean_gap * SCATTER.0).clamp(SCATTER.1, SCATTER.2);
    let (mut random, mut tasks, mut owed) = (Random::new(0), Vec::new(), 0.0);
    for burst in bursts {
        owed += times * burst.len() as f64;
        // What a burst is short of or over is carried on, so that the count of tasks comes right.
        let copies = ratio(owed, burst.len() as f64).round();
        let copies = if times < 1.0 {
            copies.min(1.0)
        } else {
            copies.max(1.0)
        } as usize;
        owed -= (copies * burst.len()) as f64;
        for copy in 0..copies {
            let shift = match copy {
                0 => Span::ZERO,
                _ => Span::from_secs((2.0 * random.unit() - 1.0) * reach.as_secs()),
            };
            tasks.extend(
                burst
                    .iter()
                    .map(|task| moved(task, copy as u8, shift, period)),
            );
        }
    }
    tasks
}

/// What would leave the period at one end comes in at the other.
fn moved(task: &Task, copy: u8, shift: Span, period: Window) -> Task {
    let into = (task.arrival + shift - period.since)
        .0
        .rem_euclid(period.length().0.max(1));
    Task {
        arrival: period.since + Span(into),
        lineage: Lineage {
            copy,
            ..task.lineage
        },
        ..*task
    }
}

fn bursts(tasks: &[Task]) -> Vec<&[Task]> {
    let runs = tasks.chunk_by(|a, b| b.arrival - a.arrival <= BURST.0);
    let stretch = |task: &Task, first: &Task| (task.arrival - first.arrival).0 / BURST.1.0;
    runs.flat_map(|run| run.chunk_by(move |a, b| stretch(a, &run[0]) == stretch(b, &run[0])))
        .collect()
}
