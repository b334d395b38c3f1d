//! Holds the replay of today's settings against the history.
//!
//! Total hours are mostly task time, which any model gets right. So overhead, launches and waits
//! are each held against it too, as far as the history shows them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Sample;
use crate::knob::shared;
use crate::record::{Span, Window};
use crate::replay::{Model, Outcome, Trial};
use crate::stats::{self, ratio, round};
use crate::timeline::{Ending, Evidence, Phase};

/// The history is one draw, as each replay is. It may lie this many standard deviations from them.
const DEVIATIONS: f64 = 3.0;
/// However short the history, a replay may be off by this many launches and their overhead, unless
/// its machines are long-lived.
const STRAY_LAUNCHES: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Measure {
    Hours,
    OverheadHours,
    Launches,
    /// Those that ran a task, which is all that runs alone show of launches.
    InstancesUsed,
    WaitMeanS,
    WaitMedianS,
    WaitP95S,
}

/// One figure, as observed and as replayed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CheckResult {
    pub figure: Measure,
    /// It is of the later part of the history, which no fact was tuned on.
    pub held_out: bool,
    /// `None` if the history does not show it, so that it is unchecked.
    pub observed: Option<f64>,
    pub replayed: f64,
    /// The greatest difference that passes.
    pub allowed: Option<f64>,
    pub holds: Option<bool>,
}

/// What a history shows, in the parts that replays are kept in.
pub(crate) struct Observation {
    outcome: Outcome,
    /// For each part, the time that the history leaves open, and that may be overhead.
    unsure: Vec<Span>,
    evidence: Evidence,
    /// Lives were not parted by an assumption.
    knows_instances: bool,
    /// In order. There are none where the records do not show them.
    waits: Vec<Span>,
    /// No task waits for a launch, so waits are of one kind, with a long tail.
    is_one_queue: bool,
}

impl Measure {
    pub const ALL: [Measure; 7] = {
        use Measure::*;
        [
            Hours,
            OverheadHours,
            Launches,
            InstancesUsed,
            WaitMeanS,
            WaitMedianS,
            WaitP95S,
        ]
    };

    /// The share by which it may be off, and the least amount. A model that is right stays within
    /// about half of these.
    fn tolerance(self) -> (f64, f64) {
        match self {
            Measure::Hours => (0.05, 0.0),
            Measure::OverheadHours => (0.08, 0.0),
            Measure::Launches | Measure::InstancesUsed => (0.08, STRAY_LAUNCHES),
            Measure::WaitMeanS | Measure::WaitMedianS => (0.2, 6.0),
            Measure::WaitP95S => (0.3, 20.0),
        }
    }

    pub fn is_wait(self) -> bool {
        matches!(
            self,
            Measure::WaitMeanS | Measure::WaitMedianS | Measure::WaitP95S
        )
    }

    /// For a quantile of the waits: the shares on either side whose quantiles would also pass.
    /// Tasks wait for a launch or hardly at all, so a few more of either can move one far.
    /// In a plain queue it is the median that moves so, between those that find a machine free and
    /// the others.
    fn shares(self, is_one_queue: bool) -> Option<[f64; 2]> {
        match self {
            Measure::WaitMedianS if is_one_queue => Some([0.42, 0.58]),
            Measure::WaitP95S if is_one_queue => None,
            Measure::WaitMedianS => Some([0.47, 0.53]),
            Measure::WaitP95S => Some([0.9, 0.98]),
            _ => None,
        }
    }

    pub fn words(self) -> &'static str {
        [
            "hours",
            "overhead hours",
            "launches",
            "instances that ran a task",
            "mean wait",
            "median wait",
            "p95 wait",
        ][self as usize]
    }

    fn of(self, outcome: &Outcome, parts: Range<usize>, evidence: Evidence) -> f64 {
        let sum = outcome.sum(parts);
        match self {
            Measure::Hours if evidence == Evidence::Events => sum.lived.as_hours(),
            // Runs show only the time from a first start to a last finish.
            Measure::Hours => (sum.worked + sum.between_tasks).as_hours(),
            Measure::OverheadHours => (sum.lived - sum.worked).as_hours(),
            Measure::Launches => sum.launches.into(),
            Measure::InstancesUsed => sum.first_tasks.into(),
            Measure::WaitMeanS => sum.mean_wait_s(),
            Measure::WaitMedianS => outcome.wait_median.as_secs(),
            Measure::WaitP95S => outcome.wait_p95.as_secs(),
        }
    }
}

impl CheckResult {
    /// The difference, where 1 is all that is allowed.
    pub fn miss(&self) -> Option<f64> {
        Some(ratio((self.replayed - self.observed?).abs(), self.allowed?))
    }

    /// In the hours of the whole history, as a percentage.
    pub fn error_in_hours(check: &[CheckResult]) -> Option<f64> {
        Some(
            100.0
                * check
                    .iter()
                    .find(|one| one.figure == Measure::Hours)?
                    .error()?,
        )
    }

    /// Whether the hours that were checked leave out boots and last waits, which runs do not show.
    pub fn is_of_runs_alone(check: &[CheckResult]) -> bool {
        let is_logged_only =
            |one: &&CheckResult| matches!(one.figure, Measure::OverheadHours | Measure::Launches);
        let mut gauges = check.iter().filter(is_logged_only);
        gauges.any(|one| one.observed.is_none())
    }

    /// The difference, as a share of what was observed.
    pub fn error(&self) -> Option<f64> {
        self.observed
            .map(|observed| ratio(self.replayed - observed, observed))
    }
}

impl Observation {
    /// `None` for a bare workload.
    pub(super) fn of(sample: &Sample<'_>, model: &Model, knows_waits: bool) -> Option<Observation> {
        let mut outcome = Outcome::new(&model.workload);
        let mut unsure = vec![Span::ZERO; outcome.parts.len()];
        let last_wait = model
            .current
            .idle_timeout
            .filter(|_| model.obeys_timeout(&model.current));
        let logs_no_stops = sample
            .lives
            .iter()
            .all(|life| life.ending != Ending::Shutdown)
            && model.current.max_tasks.is_none()
            && !model.current.is_on(&shared::HALT_WHEN_EMPTY);
        for life in &sample.lives {
            let span = life.span().clip(sample.window);
            outcome.add_life(span, span.length());
            let first_start = life.stints.first().map(|stint| stint.start);
            first_start
                .into_iter()
                .for_each(|at| outcome.part_at(at).first_tasks += 1);
            for (phase, spell) in life.phases() {
                let (spell, part) = (
                    spell.clip(span),
                    outcome.place_of(spell.until.min(span.until)),
                );
                match phase {
                    Phase::Task => outcome.parts[part].worked += spell.length(),
                    _ if first_start < Some(spell.since) && !sample.is_logged() => {
                        outcome.parts[part].between_tasks += spell.length()
                    }
                    Phase::Unknown => unsure[part] += spell.length(),
                    _ => {}
                }
            }
            // The replay has a last wait that the history does not show.
            let is_cut = life.ending == Ending::Open || life.end() > sample.window.until;
            if sample.is_logged() && (is_cut || logs_no_stops) {
                let to_the_end = Window::new(span.until, sample.window.until).length();
                unsure[outcome.place_of(span.until)] += last_wait.unwrap_or(to_the_end);
            }
        }
        sample
            .waits()
            .for_each(|(arrival, wait)| outcome.add_wait(arrival, wait));
        let waits = stats::sorted(sample.waits().map(|(_, wait)| wait).filter(|_| knows_waits));
        [outcome.wait_median, outcome.wait_p95] =
            [0.5, 0.95].map(|share| stats::quantile(&waits, share).unwrap_or_default());
        let names = sample.lives.chunk_by(|a, b| a.worker == b.worker).count();
        let has_unknown_gaps = || {
            sample
                .lives
                .iter()
                .flat_map(|life| life.phases())
                .any(|(phase, _)| phase == Phase::Unknown)
        };
        Some(Observation {
            outcome,
            unsure,
            evidence: sample.evidence?,
            knows_instances: names == sample.lives.len()
                && !(model.current.idle_timeout.is_none() && has_unknown_gaps()),
            waits,
            is_one_queue: model.workload.machines.is_some(),
        })
    }

    fn shows(&self, measure: Measure) -> bool {
        let is_logged = self.evidence == Evidence::Events;
        match measure {
            Measure::Hours => true,
            Measure::OverheadHours | Measure::Launches => is_logged,
            Measure::InstancesUsed => !is_logged && self.knows_instances,
            Measure::WaitMeanS | Measure::WaitMedianS | Measure::WaitP95S => !self.waits.is_empty(),
        }
    }

    pub(super) fn gauges(
        &self,
        trial: &Trial,
        parts: Range<usize>,
        measures: &[Measure],
    ) -> Vec<CheckResult> {
        let gauge = |figure: Measure| {
            let of = |outcome: &Outcome| figure.of(outcome, parts.clone(), self.evidence);
            let replays: Vec<f64> = trial.outcomes.iter().map(of).collect();
            let replayed = stats::mean(replays.iter().copied());
            let observed = self.shows(figure).then(|| of(&self.outcome));
            let allowed = observed.map(|observed| {
                let (share, least) = figure.tolerance();
                let noise = DEVIATIONS * stats::variance(&replays).sqrt();
                let unsure: Span = self.unsure[parts.clone()].iter().copied().sum();
                let is_time = matches!(figure, Measure::Hours | Measure::OverheadHours);
                if !is_time {
                    let edge = figure
                        .shares(self.is_one_queue)
                        .map(|[low, high]| if replayed < observed { low } else { high });
                    let edge = edge
                        .and_then(|share| stats::quantile(&self.waits, share))
                        .map_or(observed, Span::as_secs);
                    return (edge - observed).abs() + (share * edge).max(least).max(noise);
                }
                let seen = self.outcome.sum(parts.clone());
                let of_a_launch =
                    ratio((seen.lived - seen.worked).as_hours(), seen.launches.into());
                let is_typical = of_a_launch < Span::HOUR.as_hours();
                let of_stray_launches = if is_typical {
                    STRAY_LAUNCHES * of_a_launch
                } else {
                    0.0
                };
                (share * observed).max(of_stray_launches).max(noise) + unsure.as_hours()
            });
            CheckResult {
                figure,
                held_out: parts.start > 0,
                holds: observed
                    .zip(allowed)
                    .map(|(observed, allowed)| (replayed - observed).abs() <= allowed),
                observed: observed.map(|observed| round(observed, 3)),
                replayed: round(replayed, 3),
                allowed: allowed.map(|allowed| round(allowed, 3)),
            }
        };
        let is_whole = parts.len() == self.outcome.parts.len();
        let matters = |&figure: &Measure| match figure {
            Measure::InstancesUsed => self.shows(figure),
            Measure::WaitMedianS | Measure::WaitP95S => self.shows(figure) && is_whole,
            _ => true,
        };
        measures
            .iter()
            .copied()
            .filter(matters)
            .map(gauge)
            .collect()
    }
}
