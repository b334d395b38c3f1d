//! What-ifs, put to one pool's history.

use std::fmt;
use std::time::Duration;

use super::{PoolFigures, PoolSettings, SettingChange, Tradeoff, spelled, terms};
use crate::Error;
use crate::advice::Simulation;
use crate::catalog::PARTS;
use crate::fit::Fit;
use crate::render::view;
use crate::replay::WhatIf;

/// How a replay differs from the history: in its settings, its world, or both.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scenario {
    settings: PoolSettings,
    /// Each as `--what-if` takes it.
    world: Vec<String>,
}

impl Scenario {
    /// Everything as it was.
    pub fn new() -> Scenario {
        Scenario::default()
    }

    /// Settings that are not among these stay as they are today.
    pub fn settings(mut self, settings: PoolSettings) -> Scenario {
        self.settings = settings;
        self
    }

    /// This many times as many tasks, above 0 and up to 20.
    pub fn load(self, times: f64) -> Scenario {
        self.with("load", times)
    }

    /// Tasks that take this many times as long, above 0 and up to 20.
    pub fn task_length(self, times: f64) -> Scenario {
        self.with("duration", times)
    }

    /// Instances that take this long to start up, at the median.
    pub fn bootstrap(self, median: Duration) -> Scenario {
        self.with("bootstrap", spelled(median))
    }

    fn with(mut self, name: &str, value: impl fmt::Display) -> Scenario {
        self.world.push(format!("{name}={value}"));
        self
    }
}

/// One pool's workload and behaviour, ready to be replayed any number of times. It comes from
/// [`Analysis::simulator`](super::Analysis::simulator).
pub struct Simulator {
    pub(super) pool: String,
    pub(super) fit: Fit,
    /// Of the inputs.
    pub(super) warnings: Vec<String>,
}

impl fmt::Debug for Simulator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = formatter.debug_struct("Simulator");
        shown.field("pool", &self.pool).finish_non_exhaustive()
    }
}

impl Simulator {
    /// Replays the pool's tasks under a scenario. The same scenario always gives the same answer.
    ///
    /// # Errors
    ///
    /// If the pool has no such setting, if a value is out of range, or if the history is too thin
    /// to replay those settings.
    pub fn simulate(&self, scenario: &Scenario) -> Result<Prediction, Error> {
        self.predict(scenario).map_err(terms::error)
    }

    fn predict(&self, scenario: &Scenario) -> Result<Prediction, Error> {
        let Simulator { pool, fit, .. } = self;
        let refusal = |why: String| format!("{pool} was not replayed. {why}");
        let world: Result<Vec<WhatIf>, String> =
            scenario.world.iter().map(|text| text.parse()).collect();
        let what_if = world.map_err(Error::Usage)?.into_iter().reduce(WhatIf::and);
        let settings = fit.settings_with(&scenario.settings.0);
        let settings = settings.map_err(|why| Error::Usage(refusal(why)))?;
        let (simulation, _) = Simulation::of(
            pool,
            fit,
            PARTS.wordings.of(fit.software),
            &settings,
            what_if,
        )
        .map_err(|why| Error::Failed(refusal(why)))?;
        Prediction::of(simulation, &self.warnings)
    }
}

/// What a [`Scenario`] would have come to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// How its settings differ from today's.
    pub changes: Vec<SettingChange>,
    /// The replay of the scenario.
    pub figures: PoolFigures,
    /// The replay of today's settings in today's world, if there is anything to compare.
    pub baseline: Option<PoolFigures>,
    /// The scenario against that baseline, or why that is withheld. Where it is withheld, the
    /// replay has not been shown to match the pool, and its figures are only a model's.
    pub tradeoff: Result<Tradeoff, String>,
    /// What was assumed, and what was doubtful in the inputs.
    pub notes: Vec<String>,
}

impl Prediction {
    fn of(simulation: Simulation, warnings: &[String]) -> Result<Prediction, Error> {
        let withheld = || {
            simulation.withheld.as_deref().map(terms::message).unwrap_or_else(|| {
                "No instance was seen, so there are no hours to compare with. Give the instance of \
                 each run, or compare the figures of two scenarios."
                    .into()
            })
        };
        let assumed = view::replay::assumptions(&simulation.facts);
        let figures = simulation
            .candidate
            .as_ref()
            .ok_or_else(|| Error::Failed(withheld()))?;
        Ok(Prediction {
            changes: SettingChange::all(&simulation.changes, simulation.software),
            figures: PoolFigures::of_replay(figures),
            baseline: simulation.baseline.as_ref().map(PoolFigures::of_replay),
            tradeoff: (simulation.effect.as_ref().map(Tradeoff::of)).ok_or_else(withheld),
            notes: [warnings, &simulation.notes, assumed.as_slice()].concat(),
        })
    }
}
