//! The made-up pools, and their work.

use std::f64::consts::TAU;

use super::DemoSize;
use crate::fact::{Delay, EXACT, Facts};
use crate::record::{Name, Names, Span, TaskId, Time};
use crate::replay::{Model, Settings, Task, Workload};
use crate::report::SystemParts;
use crate::stats::Random;

/// Monday 2025-03-03, 00:00 UTC.
pub(super) const START: Time = Time(1_740_960_000_000);

/// Lengths are medians in seconds.
pub(super) struct DemoPool {
    pub name: &'static str,
    pub worker: &'static str,
    stopper: &'static str,
    pub instance_type: &'static str,
    pushes_per_day: f64,
    tasks_per_push: f64,
    task: f64,
    bootstrap: f64,
    reboot: Option<f64>,
    cold_start: i64,
    idle_timeout: i64,
    floor: u32,
}

/// `worker-pools.yml` beside this file defines the same three.
pub(super) const POOLS: [DemoPool; 3] = [
    DemoPool {
        name: "demo/win-test",
        worker: "generic-worker",
        stopper: "generic-worker",
        instance_type: "demo.2xlarge",
        pushes_per_day: 36.0,
        tasks_per_push: 18.0,
        task: 1000.0,
        bootstrap: 240.0,
        reboot: Some(280.0),
        cold_start: 0,
        idle_timeout: 300,
        floor: 0,
    },
    DemoPool {
        name: "demo/linux-test",
        worker: "docker-worker",
        stopper: "exact",
        instance_type: "demo.large",
        pushes_per_day: 70.0,
        tasks_per_push: 16.0,
        task: 800.0,
        bootstrap: 70.0,
        reboot: None,
        cold_start: 0,
        idle_timeout: 900,
        floor: 0,
    },
    DemoPool {
        name: "demo/linux-build",
        worker: "generic-worker",
        stopper: "generic-worker",
        instance_type: "demo.4xlarge",
        pushes_per_day: 110.0,
        tasks_per_push: 3.0,
        task: 500.0,
        bootstrap: 100.0,
        reboot: None,
        cold_start: 400,
        idle_timeout: 1800,
        floor: 2,
    },
];

/// Log-normal, with its median in seconds.
pub(super) fn delay_about(median: f64, spread: f64, random: &mut Random) -> Delay {
    let draw = |_| Span::from_secs(random.log_normal(median, spread));
    Delay((0..500).map(draw).collect())
}

impl DemoPool {
    pub fn model(
        &self,
        size: &DemoSize,
        place: u64,
        names: &mut Names,
        parts: &SystemParts,
    ) -> Model {
        let mut random = Random::new(u64::from(size.seed) << 8 | place);
        let mut about = |median: f64| delay_about(median, 0.18, &mut random);
        let facts = Facts {
            bootstrap: about(self.bootstrap),
            reboot: self.reboot.map(&mut about).unwrap_or_default(),
            launch_lag: about(25.0),
            pass_interval: Span::secs(40),
            cold_start: Span::secs(self.cold_start),
            stopper: parts
                .choices
                .stoppers
                .iter()
                .map(|&(stopper, _)| stopper)
                .find(|stopper| stopper.name == self.stopper)
                .unwrap_or(&EXACT),
            ..Facts::default()
        };
        let current = Settings {
            idle_timeout: Some(Span::secs(self.idle_timeout)),
            min_capacity: self.floor,
            provisioner: &parts
                .autoscalers
                .of(parts.formats.system(self.worker))
                .provisioners[0],
            ..Settings::default()
        };
        Model {
            workload: self.workload(size, &mut random, names),
            facts,
            current,
        }
    }

    /// Pushes come most often in the afternoon, and each releases a burst of suites.
    fn workload(&self, size: &DemoSize, random: &mut Random, names: &mut Names) -> Workload {
        let suites: Vec<(Name, f64)> = (1..=12)
            .map(|suite| {
                (
                    names.intern(&format!("suite-{suite}")),
                    random.log_normal(self.task, 0.5),
                )
            })
            .collect();
        let peak_gap = 1.0 / (1.7 * self.pushes_per_day * f64::from(size.scale));
        let (mut tasks, mut day) = (Vec::new(), random.exponential(peak_gap));
        while day < f64::from(size.days) {
            let busy = (1.0 + 0.7 * (TAU * (day - 0.6)).cos()) / 1.7;
            let burst = if random.unit() < busy {
                1 + random.exponential(self.tasks_per_push) as usize
            } else {
                0
            };
            for _ in 0..burst {
                let (label, median) = suites[random.below(suites.len())];
                tasks.push(Task {
                    arrival: START + Span::from_secs(86_400.0 * day + 10.0 * random.unit()),
                    duration: Span::from_secs(random.log_normal(median, 0.12)),
                    id: TaskId(names.intern(&format!("task-{:016x}", random.next()))),
                    run: 0.try_into().ok(),
                    label,
                    ..Task::default()
                });
            }
            day += random.exponential(peak_gap);
        }
        Workload::new(tasks)
    }
}
