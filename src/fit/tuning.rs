//! What no record shows, and is chosen as the value whose replay comes nearest to the history.
//!
//! Only the earlier part of the history is looked at, so that the later part can check the choice.

use rayon::prelude::*;

use super::found::FactValue;
use super::{Fact, Fit, Found};
use crate::fact::{self, Delay, FactSpec, Stopper};
use crate::knob::{Keyed, Knob, Setting};
use crate::replay::{Model, Provisioner, Settings};

/// A model that misses by less than this, in squared shares of what is allowed, is left alone.
const NEAR_ENOUGH: f64 = 0.3;
/// A guess must take this share off the miss, or it may only be fitting noise.
const LEAST_GAIN: f64 = 0.25;
/// One choice can change which is best for another.
const ROUNDS: usize = 2;
const DETAIL: &str = "its replay comes nearest to the earlier part of the history";

type ModelEdit = Box<dyn Fn(&mut Model) + Send + Sync>;

/// One way that a pool might be.
#[derive(Default)]
pub(crate) struct Guess {
    facts: Vec<(String, Fact)>,
    edits: Vec<ModelEdit>,
}

/// Something that the records leave open.
pub(crate) struct OpenPoint {
    guesses: Vec<Guess>,
    /// What the model has so far is no likelier than any of the guesses.
    has_no_favourite: bool,
}

impl Guess {
    /// One that changes no fact on the sheet.
    pub(super) fn of(edit: impl Fn(&mut Model) + Send + Sync + 'static) -> Guess {
        Guess {
            facts: Vec::new(),
            edits: vec![Box::new(edit)],
        }
    }
    fn with<T: FactValue>(
        mut self,
        of: &dyn Keyed,
        value: T,
        edit: impl Fn(&mut Model) + Send + Sync + 'static,
    ) -> Guess {
        self.facts
            .push(Found::fitted(value, DETAIL).guessed().fact(of));
        self.edits.push(Box::new(edit));
        self
    }

    pub fn with_fact(self, spec: &'static FactSpec, value: Setting) -> Guess {
        self.with(spec, value, move |model| model.facts.set(spec, value))
    }

    pub fn with_boots(self, boots: Delay) -> Guess {
        self.with(&fact::BOOTSTRAP, boots.clone(), move |model| {
            model.facts.bootstrap = boots.clone()
        })
    }

    pub fn with_stopper(self, stopper: &'static Stopper) -> Guess {
        self.with(&fact::WORKER, stopper, move |model| {
            model.facts.stopper = stopper
        })
    }

    pub fn with_setting(self, knob: &'static Knob, setting: Setting) -> Guess {
        self.with(knob, setting, move |model| model.current.set(knob, setting))
    }

    pub fn with_provisioner(self, provisioner: &'static Provisioner) -> Guess {
        self.with(&fact::PROVISIONER, provisioner, move |model| {
            let current = Settings {
                provisioner,
                ..model.current.clone()
            };
            *model = Model {
                current: current.clone(),
                ..model.under(&current).into_owned()
            };
        })
    }

    pub(super) fn applied_to(&self, model: &Model) -> Model {
        let mut model = model.clone();
        self.edits.iter().for_each(|edit| edit(&mut model));
        model
    }
}

impl OpenPoint {
    /// One that is looked at only if the model misses.
    pub fn new(guesses: impl IntoIterator<Item = Guess>) -> OpenPoint {
        OpenPoint {
            guesses: guesses.into_iter().collect(),
            has_no_favourite: false,
        }
    }

    fn of(spec: &'static FactSpec) -> OpenPoint {
        OpenPoint::new(
            spec.plausible()
                .map(|value| Guess::default().with_fact(spec, value)),
        )
    }

    pub fn launch_lag() -> OpenPoint {
        OpenPoint::of(&fact::LAUNCH_LAG)
    }

    pub fn with_no_favourite(self) -> OpenPoint {
        OpenPoint {
            has_no_favourite: true,
            ..self
        }
    }
}

/// Those that any system can have.
pub(super) fn open_points(fit: &Fit) -> Vec<OpenPoint> {
    let Model { facts, current, .. } = &fit.model;
    let mut points = Vec::new();
    if facts.stopper.has_scans() && fit.is_assumed(&fact::SCAN_INTERVAL) {
        points.push(OpenPoint::of(&fact::SCAN_INTERVAL).with_no_favourite());
    }
    if current.provisioner.formula.is_none() {
        // With no formula, its launches cannot be checked one by one.
        let provisioners = fit.autoscaler.provisioners.iter();
        let guesses = provisioners.map(|one| Guess::default().with_provisioner(one));
        let is_open = fit.is_assumed(&fact::PROVISIONER)
            && fit.is_logged()
            && fit.basis.launches >= super::FEWEST_LAUNCHES;
        points.extend(is_open.then(|| OpenPoint::new(guesses).with_no_favourite()));
        return points;
    }
    // Inferred arrivals rest on these, and would have to be inferred anew.
    if fit.census.pending.is_some() {
        points.extend(
            fit.is_assumed(&fact::LAUNCH_LAG)
                .then(OpenPoint::launch_lag),
        );
        points.extend(
            fit.is_assumed(&fact::PASS_INTERVAL)
                .then(|| OpenPoint::of(&fact::PASS_INTERVAL)),
        );
    }
    if current.max_capacity.is_some() && fit.is_assumed(&fact::STOPPING) {
        points.push(OpenPoint::of(&fact::STOPPING));
    }
    points
}

impl Fit {
    pub(super) fn tune(&mut self, points: &[OpenPoint]) {
        let Some(observation) = self.observation.as_ref().filter(|_| !points.is_empty()) else {
            return;
        };
        let earlier = self.model.workload.earlier_parts();
        let miss_of = |model: &Model| match model.refusal(&model.current) {
            Some(_) => f64::INFINITY,
            None => {
                let gauges = observation.gauges(
                    &model.trial(&model.current),
                    earlier.clone(),
                    self.autoscaler.checks,
                );
                gauges
                    .iter()
                    .filter_map(|gauge| gauge.miss())
                    .map(|miss| miss * miss)
                    .sum()
            }
        };
        let mut miss = miss_of(&self.model);
        let mut unsettled = points.len();
        for (turn, point) in points
            .iter()
            .cycle()
            .take(ROUNDS * points.len())
            .enumerate()
        {
            let must_choose = point.has_no_favourite && turn < points.len();
            if unsettled == 0 || miss < NEAR_ENOUGH && !must_choose {
                continue;
            }
            unsettled -= 1;
            let misses = point
                .guesses
                .par_iter()
                .map(|guess| miss_of(&guess.applied_to(&self.model)));
            let misses: Vec<f64> = misses.collect();
            let best = point
                .guesses
                .iter()
                .zip(misses)
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let is_better = |&(_, less): &(_, f64)| must_choose || less < (1.0 - LEAST_GAIN) * miss;
            if let Some((guess, less)) = best.filter(is_better) {
                (self.model, miss) = (guess.applied_to(&self.model), less);
                self.facts.extend(guess.facts.iter().cloned());
                self.basis.is_tuned = true;
                unsettled = points.len() - 1;
            }
        }
    }
}
