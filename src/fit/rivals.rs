//! Other accounts of the same launches, where no record says when tasks became pending.
//!
//! A ready formula with short queues launches much as a sparing one with long queues does. They
//! agree on hours, and not on what a change does to waits.

use super::Fit;
use super::arrivals::Bounds;
use super::formula::RATIOS;
use super::passes::Pass;
use crate::fact;
use crate::knob::{Setting, shared};
use crate::record::Time;
use crate::replay::{Model, Provisioner, Settings, Task, Trial};

/// A formula that is too sparing implies tasks that never came, so that its replay launches too
/// few. The right one is short by less than this share.
const FEWER_LAUNCHES: f64 = 0.02;

/// What arrivals were inferred from.
pub(super) struct Inference {
    pub passes: Vec<Pass>,
    /// No task is taken to have arrived before this.
    pub since: Time,
}

impl Fit {
    /// For each formula that the pool may have, the most sparing model whose replay launches as
    /// many as `baseline` does. There are none unless the arrivals are inferred from launches.
    pub fn rivals(&self, baseline: &Trial) -> Vec<Model> {
        let Some(inference) = &self.inference else {
            return Vec::new();
        };
        let current = &self.model.current;
        let provisioners = match self.is_open(&fact::PROVISIONER) {
            true => self.autoscaler.provisioners,
            false => std::slice::from_ref(current.provisioner),
        };
        let ratios = match self.is_open(&shared::SCALING_RATIO) {
            true => &RATIOS[..],
            false => &[current.number(&shared::SCALING_RATIO)],
        };
        let fewest = f64::from(baseline.outcomes[0].instances) * (1.0 - FEWER_LAUNCHES);
        let most_sparing = |provisioner| {
            let model = |&ratio: &f64| self.as_if(inference, provisioner, ratio);
            let fitting = ratios.partition_point(|ratio| {
                let model = model(ratio);
                model.sketch(&model.current).figures.instances as f64 >= fewest
            });
            ratios[..fitting].last().map(model)
        };
        let with_formulas = provisioners.iter().filter(|one| one.formula.is_some());
        with_formulas.filter_map(most_sparing).collect()
    }

    fn as_if(
        &self,
        inference: &Inference,
        provisioner: &'static Provisioner,
        scaling_ratio: f64,
    ) -> Model {
        let mut model = self.model.clone();
        model.current = Settings {
            provisioner,
            ..model
                .current
                .but(&shared::SCALING_RATIO, Setting::Number(scaling_ratio))
        };
        let bounds = Bounds::of(&inference.passes, &model.facts, &model.current);
        let arrivals = bounds.draw(&self.census, inference.since);
        let workload = &mut model.workload;
        workload.period.since = arrivals[0].min(workload.period.since);
        let tasks = self.jobs.iter().zip(arrivals);
        workload.tasks = tasks
            .map(|(job, arrival)| Task {
                arrival,
                ..job.task
            })
            .collect();
        model
    }
}
