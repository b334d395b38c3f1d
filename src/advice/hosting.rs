//! What a change to a pool of pods does to the pool of nodes that they run on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::fit::{Fit, check};
use crate::record::{EventKind, Name, Pod, Span, Window};
use crate::replay::{Effect, Model, Settings, Task};
use crate::stats::{self, round};
use crate::timeline::History;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OnNodes {
    /// That of the nodes.
    pub pool: String,
    /// Of its billed hours.
    pub saved_hours: f64,
    pub saved_percent: f64,
    pub saved_percent_range: [f64; 2],
    pub saved_cost: Option<f64>,
}

/// A pool of nodes, and the kinds of its tasks that are another pool's machines.
pub(crate) struct Host<'a> {
    pub history: &'a History<'a>,
    kinds: BTreeSet<Name>,
}

impl<'a> Host<'a> {
    pub fn of(guest: &History<'_>, history: &'a History<'a>) -> Host<'a> {
        let machines =
            BTreeSet::from_iter(guest.lives.iter().map(|life| &guest.names[life.worker]));
        let pods = (history.runs.iter())
            .filter(|run| machines.contains(Pod::own_name(&history.names[run.task])));
        Host {
            history,
            kinds: pods.map(|run| run.label).collect(),
        }
    }

    /// `fit` is its own. The guest's pods are replayed first, and take the place of the real ones.
    pub fn effect(
        &self,
        fit: &Fit,
        guest: &Model,
        settings: &Settings,
        price: Option<f64>,
    ) -> Result<OnNodes, String> {
        if let Some(flaw) = &fit.flaw {
            return Err(flaw.explained());
        }
        let with_real_pods = fit.model.trial(&fit.model.current);
        let check = fit.check(&with_real_pods);
        if check::has_miss(&check) {
            return Err(fit.failure(&check).unwrap_or_default());
        }
        let trial = |settings: &Settings| {
            let model = self.with_pods(fit, guest, settings);
            model.trial(&model.current)
        };
        let today = trial(&guest.current);
        let effect = Effect::of(&[(&today, &trial(settings))], None);
        // Replayed pods pack otherwise than the real ones did, and may do so again after the change.
        let miss = Effect::of(&[(&with_real_pods, &today)], None)
            .saved_percent
            .abs();
        let [low, high] = effect.saved_percent_range;
        Ok(OnNodes {
            pool: self.history.name.to_owned(),
            saved_hours: effect.saved_hours,
            saved_percent: effect.saved_percent,
            saved_percent_range: [low - miss, (high + miss).min(100.0)].map(|end| round(end, 2)),
            saved_cost: price.map(|price| round(price * effect.saved_hours, 2)),
        })
    }

    fn with_pods(&self, fit: &Fit, guest: &Model, settings: &Settings) -> Model {
        let (real, mut tasks): (Vec<Task>, Vec<Task>) = fit
            .model
            .workload
            .tasks
            .iter()
            .partition(|task| self.kinds.contains(&task.label));
        let lane = stats::commonest(real.iter().map(|task| task.lane)).unwrap_or(0);
        let own = fit
            .jobs
            .iter()
            .filter(|job| self.kinds.contains(&job.task.label));
        // A pod's life in the guest's replay includes its wait for a node.
        let wait = stats::median(own.map(|job| job.started - job.task.arrival)).unwrap_or_default();
        let journal = guest.journal(settings, 0);
        let mut lives: Vec<Option<Window>> = vec![None; journal.instances.len()];
        for note in journal
            .notes
            .iter()
            .filter(|note| note.kind != EventKind::TaskQueued)
        {
            let (life, now) = (
                &mut lives[note.instance as usize],
                Window::new(note.at, note.at),
            );
            *life = Some(life.map_or(now, |life| life.hull(now)));
        }
        let period = fit.model.workload.period;
        let pod = |life: Window| Task {
            arrival: life.since,
            duration: (life.length() - wait).max(Span::SECOND),
            lane,
            ..Task::default()
        };
        let inside = lives
            .into_iter()
            .flatten()
            .filter(|life| life.meets(period));
        tasks.extend(inside.map(|life| pod(Window::new(life.since.max(period.since), life.until))));
        let mut model = fit.model.clone();
        model.workload.set_tasks(tasks);
        model
    }
}

impl OnNodes {
    /// What an hour of a pod was worth in a change that has this effect on the pods.
    pub fn price_of_pod(&self, effect: &Effect) -> Option<f64> {
        Some(stats::ratio(self.saved_cost?, effect.saved_hours).max(0.0))
    }

    pub fn sentence(&self) -> String {
        let [low, high] = self.saved_percent_range;
        format!(
            "Replayed on the nodes of {}, the change saves {:.1} node hours. That is {:.1}% of that pool's (range {low:.1}% to {high:.1}%).",
            self.pool, self.saved_hours, self.saved_percent
        )
    }
}
