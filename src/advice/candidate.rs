//! One setting that was tried, and whether it keeps the user's limits.

use super::search::Search;
use super::select::{LEAST_SAVING_PERCENT, Mildness, Score};
use crate::fit::Estimate;
use crate::knob::{Knob, Role};
use crate::record::Span;
use crate::replay::Settings;
use crate::replay::Trial;
use crate::stats::percent;

/// A steady setting adds at most the first to the median wait. A gentle one adds at most the second,
/// and the third to the mean. Where waits are long, each may add this share.
const STEADY_MEDIAN_S: f64 = 15.0;
const GENTLE_MEDIAN_S: f64 = 5.0;
const GENTLE_MEAN_S: f64 = 15.0;
const MILD_SHARE: f64 = 0.1;
/// A gentle one cuts a timeout to under a minute only if that leaves one part in this many.
const GENTLE_CUT: i64 = 10;
/// Days differ, so the later ones may wait this many times the budget.
const LATER_SLACK: f64 = 1.25;
/// The share by which a replay's p95 may be short of the true one.
const P95_ERROR: f64 = 0.05;

/// Of changes. A timeout is the setting that people know, and the others have more traps.
const TIMEOUT_SIZE: usize = 2;
const OTHER_SIZE: usize = 3;

/// How much has been spent on knowing a setting.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Depth {
    /// One replay.
    Sketch,
    /// Several, in the fitted model.
    Trial,
    Ensemble,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub settings: Settings,
    pub estimate: Estimate,
    pub depth: Depth,
}

impl Candidate {
    /// Whether its saving is more than chance and the replay's own error.
    pub fn clearly_saves(&self) -> bool {
        let effect = &self.estimate.effect;
        effect.saved_percent_range[0] > 0.0 && effect.saved_percent >= LEAST_SAVING_PERCENT
    }
}

/// Of a change that adds up to `worst_wait_s` to the mean wait, with `slack` times the usual latitude.
pub(super) fn mildness_of(today: &Trial, then: &Trial, worst_wait_s: f64, slack: f64) -> Mildness {
    let latitude =
        |least: f64, level: Option<f64>| slack * least.max(MILD_SHARE * level.unwrap_or_default());
    // A median jumps as half of the tasks come to wait for a machine, so no replay may show that.
    let highest = |trial: &Trial| {
        trial
            .outcomes
            .iter()
            .map(|one| one.wait_median)
            .max()
            .unwrap_or_default()
    };
    let (rise, today) = ((highest(then) - highest(today)).as_secs(), &today.figures);
    match () {
        _ if rise <= latitude(GENTLE_MEDIAN_S, today.wait_median_s)
            && worst_wait_s <= latitude(GENTLE_MEAN_S, today.wait_mean_s) =>
        {
            Mildness::Gentle
        }
        _ if rise <= latitude(STEADY_MEDIAN_S, today.wait_median_s) => Mildness::Steady,
        _ => Mildness::Noticed,
    }
}

impl Search<'_> {
    /// The most that the p95 wait is expected to be: higher than any model has it, by as much as the
    /// replay of today fell short of the observed one.
    pub fn expected_p95(&self, candidate: &Candidate) -> f64 {
        let observed = self.fit.observed.as_ref().and_then(|seen| seen.wait_p95_s);
        if let Some(observed) = observed.filter(|_| candidate.settings == self.fit.model.current) {
            return observed;
        }
        let (high, replayed) = (
            candidate.estimate.highest_p95_s,
            self.baseline().figures.wait_p95_s.unwrap_or_default(),
        );
        let missed = observed.map_or(0.0, |observed| (observed - replayed).max(0.0));
        // A miss of a long wait shrinks with the wait.
        let share_left = if high < replayed {
            high / replayed
        } else {
            1.0
        };
        (high + missed * share_left) * (1.0 + P95_ERROR)
    }

    /// The high end of its extra wait's range, as the whole ensemble is likely to have it.
    pub fn worst_wait_s(&self, candidate: &Candidate) -> f64 {
        let effect = &candidate.estimate.effect;
        let widening = self.widening.filter(|_| candidate.depth < Depth::Ensemble);
        effect
            .worst_wait_s()
            .max(effect.extra_wait_s * widening.unwrap_or(1.0))
    }

    /// Whether it keeps every limit that the user set, with `slack` times the budget for the high end
    /// of the extra wait's range.
    pub fn allows(&self, candidate: &Candidate, slack: f64) -> bool {
        let (Estimate { effect, trial, .. }, budget) =
            (&candidate.estimate, self.goal.budget.as_secs());
        let keeps_wait = match self.goal.target {
            Some(target) => self.expected_p95(candidate) <= target.as_secs(),
            None => {
                effect.extra_wait_s <= budget
                    && self.worst_wait_s(candidate) <= slack * budget
                    && self.confirmation(candidate).later_extra_wait_s
                        <= slack * LATER_SLACK * budget + 1.0
            }
        };
        let today = self.baseline();
        let keeps_launches = (self.goal.most_extra_launches_percent).is_none_or(|most| {
            100.0 * effect.extra_launches as f64 <= most * today.figures.instances as f64
        });
        let by_version = candidate.estimate.by_version;
        keeps_wait
            && keeps_launches
            && !by_version.is_some_and(|both| both.is_undecided())
            && trial.stranded() <= today.stranded()
            && self.space.is_safe(&candidate.settings)
    }

    /// With `slack` times the usual latitude.
    pub fn mildness(&self, candidate: &Candidate, slack: f64) -> Mildness {
        let timeouts = self
            .fit
            .model
            .current
            .idle_timeout
            .zip(candidate.settings.idle_timeout);
        let is_drastic =
            timeouts.is_some_and(|(today, then)| then < (today / GENTLE_CUT).min(Span::MINUTE));
        match mildness_of(
            self.baseline(),
            &candidate.estimate.trial,
            self.worst_wait_s(candidate),
            slack,
        ) {
            Mildness::Gentle if is_drastic => Mildness::Steady,
            mildness => mildness,
        }
    }

    /// Of the candidates that keep the limits.
    pub fn scores(&self) -> Vec<Score> {
        let today = &self.fit.model.current;
        let size = |knob: &&Knob| match knob.role {
            Role::IdleTimeout => TIMEOUT_SIZE,
            _ => OTHER_SIZE,
        };
        let score = |(place, candidate): (usize, &Candidate)| {
            let Candidate {
                settings, estimate, ..
            } = candidate;
            let moved = self
                .space
                .varied
                .iter()
                .filter(|knob| settings.get(knob) != today.get(knob));
            // The effect's own saving is held to the overhead that was observed, which makes ties.
            let before = self
                .baseline()
                .first(estimate.trial.outcomes.len())
                .figures
                .billed_hours;
            Score {
                place,
                saved_percent: percent(before - estimate.trial.figures.billed_hours, before),
                extra_wait_s: estimate.effect.extra_wait_s,
                size: moved.map(size).sum::<usize>()
                    + OTHER_SIZE * usize::from(settings.periods != today.periods),
                mildness: self.mildness(candidate, 1.0),
                clearly_saves: candidate.clearly_saves(),
            }
        };
        let all = self.tried.iter().enumerate();
        all.filter(|(_, candidate)| self.allows(candidate, 1.0))
            .map(score)
            .collect()
    }
}
