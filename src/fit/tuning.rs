//! What no record shows, and is chosen as the value whose replay comes nearest to the history.
//!
//! Only the earlier part of the history is looked at, so that the later part can check the choice.

use rayon::prelude::*;

use super::found::FactValue;
use super::{Fact, Fit, Found, Source};
use crate::knob::{Knob, Setting, shared};
use crate::record::Span;
use crate::replay::{Delay, Model};

/// A model that misses by less than this, in squared shares of what is allowed, is left alone.
const NEAR_ENOUGH: f64 = 0.3;
/// A guess must take this share off the miss, or it may only be fitting noise.
const LEAST_GAIN: f64 = 0.25;
/// One choice can change which is best for another.
const ROUNDS: usize = 2;
/// In seconds: from the pause between scans alone, to a scan of a very large deployment.
const SCAN_INTERVALS: [i64; 10] = [20, 30, 45, 60, 90, 120, 180, 300, 600, 900];
const PASS_INTERVALS: [i64; 7] = [1, 10, 20, 30, 60, 120, 300];
const LAUNCH_LAGS: [i64; 8] = [0, 10, 20, 30, 45, 60, 90, 150];
const STOPPING_TIMES: [i64; 6] = [0, 60, 120, 300, 600, 900];

const DETAIL: &str = "its replay comes nearest to the earlier part of the history";

type ModelEdit = Box<dyn Fn(&mut Model) + Sync>;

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
    pub fn with<T: FactValue + Copy + Sync + 'static>(
        mut self,
        fact: &str,
        value: T,
        set: fn(&mut Model, T),
    ) -> Guess {
        self.facts.push(Found::fitted(value, DETAIL).fact(fact));
        self.edits.push(Box::new(move |model| set(model, value)));
        self
    }

    pub fn with_setting(mut self, knob: &'static Knob, setting: Setting) -> Guess {
        self.facts
            .push(Found::fitted(setting, DETAIL).fact(knob.json_key()));
        self.edits.push(Box::new(move |model| {
            let current = model.current.but(knob, setting);
            *model = Model {
                current: current.clone(),
                ..model.under(&current).into_owned()
            };
        }));
        self
    }

    fn applied_to(&self, model: &Model) -> Model {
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

    pub fn of_lengths(fact: &str, seconds: &[i64], set: fn(&mut Model, Span)) -> OpenPoint {
        OpenPoint::new(
            seconds
                .iter()
                .map(|&length| Guess::default().with(fact, Span::secs(length), set)),
        )
    }

    pub fn pass_interval() -> OpenPoint {
        OpenPoint::of_lengths("pass_interval_s", &PASS_INTERVALS, |model, interval| {
            model.facts.pass_interval = interval
        })
    }

    pub fn launch_lag() -> OpenPoint {
        OpenPoint::of_lengths("launch_lag_s", &LAUNCH_LAGS, |model, lag| {
            // The boots stay on their beat.
            let earlier = model.facts.pass_offset + model.facts.launch_lag.median() - lag;
            model.facts.pass_offset = Span(earlier.0.rem_euclid(model.facts.pass_interval.0));
            model.facts.launch_lag = Delay::constant(lag);
        })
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
    if facts.stopper.has_scans() && fit.is_assumed("scan_interval_s") {
        let set = |model: &mut Model, interval| model.facts.scan_interval = interval;
        points.push(
            OpenPoint::of_lengths("scan_interval_s", &SCAN_INTERVALS, set).with_no_favourite(),
        );
    }
    if current.provisioner.formula.is_none() {
        // With no formula, its launches cannot be checked one by one.
        let provisioners = fit.software.system().provisioners().iter();
        let guesses = provisioners.map(|one| {
            Guess::default().with_setting(&shared::PROVISIONER, Setting::Choice(one.name))
        });
        let is_open = fit.is_assumed("provisioner")
            && fit.is_logged()
            && fit.census.launches.len() >= super::FEWEST_LAUNCHES;
        points.extend(is_open.then(|| OpenPoint::new(guesses).with_no_favourite()));
        return points;
    }
    // Inferred arrivals rest on these, and would have to be inferred anew.
    if fit.census.pending.is_some() {
        points.extend(fit.is_assumed("launch_lag_s").then(OpenPoint::launch_lag));
        points.extend(
            fit.is_assumed("pass_interval_s")
                .then(OpenPoint::pass_interval),
        );
    }
    if current.max_capacity.is_some() && fit.is_assumed("stopping_s") {
        points.push(OpenPoint::of_lengths(
            "stopping_s",
            &STOPPING_TIMES,
            |model, time| model.facts.stopping = time,
        ));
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
                let gauges = observation.gauges(&model.trial(&model.current), earlier.clone());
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

    /// Whether a fact was chosen for its replay, so that no record shows it.
    pub fn is_tuned(&self, fact: &str) -> bool {
        self.facts
            .get(fact)
            .is_some_and(|fact| fact.detail == DETAIL)
    }

    /// Whether a fact was neither given nor read off the records.
    pub fn is_open(&self, fact: &str) -> bool {
        self.facts
            .get(fact)
            .is_none_or(|fact| matches!(fact.source, Source::Fitted | Source::Assumed))
    }
}
