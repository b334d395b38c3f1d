//! A replay's waits by priority and its idle hours by size, for pools that have several.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Model, Settings};
use crate::record::Span;
use crate::stats::{self, hours, quantile, round};

/// Schedulers that add a task's age to its priority have thousands of them.
const MOST_BANDS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Breakdown {
    /// Highest first.
    pub by_priority: Vec<Band>,
    pub by_size: Vec<SizeUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Band {
    pub highest_priority: i64,
    pub lowest_priority: i64,
    pub tasks: usize,
    pub wait_mean_s: f64,
    pub wait_p95_s: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SizeUse {
    pub size: String,
    pub instances: usize,
    pub idle_hours: f64,
}

impl Breakdown {
    pub fn of(model: &Model, settings: &Settings) -> Breakdown {
        let model = &*model.under(settings);
        let (tasks, mut classes) = (&model.workload.tasks, model.classes(settings));
        classes.retain(|_| model.workload.machines.is_none());
        let mut priorities =
            stats::sorted(tasks.iter().map(|task| std::cmp::Reverse(task.priority)));
        priorities.dedup();
        if priorities.len() < 2 && classes.len() < 2 {
            return Breakdown::default();
        }
        let journal = model.journal(settings, 0);
        let mut waits: BTreeMap<i64, Vec<Span>> = BTreeMap::new();
        for run in journal.runs() {
            waits
                .entry(tasks[run.task].priority)
                .or_default()
                .push(run.started - run.queued);
        }
        let band = |band: &[std::cmp::Reverse<i64>]| {
            let (highest, lowest) = (band.first()?.0, band.last()?.0);
            let waits = stats::sorted(
                waits
                    .range(lowest..=highest)
                    .flat_map(|(_, waits)| waits.iter().copied()),
            );
            let (mean, p95) = (
                stats::mean(waits.iter().map(|wait| wait.as_secs())),
                quantile(&waits, 0.95)?.as_secs(),
            );
            Some(Band {
                highest_priority: highest,
                lowest_priority: lowest,
                tasks: waits.len(),
                wait_mean_s: round(mean, 1),
                wait_p95_s: p95,
            })
        };
        let size = |(class, size): (u16, &&str)| {
            let idled = || {
                journal
                    .instances
                    .iter()
                    .filter(|(other, _)| *other == class)
                    .map(|&(_, idled)| idled)
            };
            SizeUse {
                size: (*size).to_owned(),
                instances: idled().count(),
                idle_hours: hours(idled().sum()),
            }
        };
        Breakdown {
            by_priority: priorities
                .chunks(priorities.len().div_ceil(MOST_BANDS))
                .filter(|_| priorities.len() > 1)
                .filter_map(band)
                .collect(),
            by_size: (0..)
                .zip(&classes)
                .filter(|_| classes.len() > 1)
                .map(size)
                .collect(),
        }
    }
}
