//! One trial set against another.

use serde::{Deserialize, Serialize};

use super::outcome::{billed_hours, mean_wait};
use super::{Figures, Trial};
use crate::stats::{self, percent, ratio, round};

/// Details that no history shows, such as the time that a shutdown takes, move even a small change
/// by up to this share of all hours, and by this many seconds of mean wait.
const UNSEEN_HOURS: f64 = 0.005;
const UNSEEN_WAIT_S: f64 = 0.5;

/// What a change saves, and what it costs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Effect {
    /// Of the baseline's billed hours.
    pub saved_percent: f64,
    /// It allows for replay noise, day-to-day variation, and the model's own error.
    pub saved_percent_range: [f64; 2],
    pub saved_hours: f64,
    pub extra_wait_s: f64,
    /// Absent where nothing changes, and from reports of the first release.
    pub extra_wait_s_range: Option<[f64; 2]>,
    pub extra_wait_p95_s: f64,
    /// The change in a pipeline's mean length. Absent where pipelines are not known.
    pub extra_pipeline_s: Option<f64>,
    pub extra_launches: i64,
    pub reboots_avoided: i64,
}

/// What is known of a model's own error, each as a share of a predicted change.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leeway {
    pub hours: f64,
    /// By how much the change in waits may be smaller, and greater.
    pub less_wait: f64,
    pub more_wait: f64,
    /// By how much it may be greater still, where the queue was not recorded.
    pub unseen_queue: f64,
    /// No change saves more hours than were spent on something other than work.
    pub most_saved: Option<f64>,
}

impl Effect {
    /// The extra wait to hold against a budget.
    pub fn worst_wait_s(&self) -> f64 {
        self.extra_wait_s_range
            .map_or(self.extra_wait_s, |[_, high]| high)
    }

    /// Widens its ranges to take in what another model says of the same change.
    pub fn cover(&mut self, other: &Effect) {
        let hull = |[low, high]: [f64; 2], [other_low, other_high]: [f64; 2]| {
            [low.min(other_low), high.max(other_high)]
        };
        self.saved_percent_range = hull(self.saved_percent_range, other.saved_percent_range);
        self.extra_wait_s_range = self
            .extra_wait_s_range
            .zip(other.extra_wait_s_range)
            .map(|(own, others)| hull(own, others));
    }

    pub fn of(baseline: &Trial, candidate: &Trial, leeway: Leeway) -> Effect {
        let (before, after) = (&baseline.figures, &candidate.figures);
        let possible = |saved: f64| saved.min(leeway.most_saved.unwrap_or(before.billed_hours));
        let saved = possible(before.billed_hours - after.billed_hours);
        let unseen_hours = (UNSEEN_HOURS * before.billed_hours).min(saved.abs());
        let margin = margin(baseline, candidate) + leeway.hours * saved.abs() + unseen_hours;
        let extra = |figure: fn(&Figures) -> Option<f64>| {
            round(
                figure(after).unwrap_or(0.0) - figure(before).unwrap_or(0.0),
                1,
            )
        };
        let wait = extra(|figures| figures.wait_mean_s);
        let wait_margin = wait_noise(baseline, candidate) + UNSEEN_WAIT_S.min(wait.abs());
        let least = wait * (1.0 - leeway.less_wait);
        let most = wait * (1.0 + leeway.more_wait + leeway.unseen_queue);
        Effect {
            extra_wait_s_range: Some(
                [least.min(most) - wait_margin, least.max(most) + wait_margin]
                    .map(|end| round(end, 1)),
            ),
            saved_percent: percent(saved, before.billed_hours),
            saved_percent_range: [saved - margin, possible(saved + margin)]
                .map(|end| percent(end, before.billed_hours)),
            saved_hours: round(saved, 4),
            extra_wait_s: wait,
            extra_wait_p95_s: extra(|figures| figures.wait_p95_s),
            extra_pipeline_s: before
                .pipeline_mean_s
                .map(|_| extra(|figures| figures.pipeline_mean_s)),
            extra_launches: after.instances as i64 - before.instances as i64,
            reboots_avoided: before.reboots as i64 - after.reboots as i64,
        }
    }
}

/// Twice the spread between replays of the change in the mean wait, as what really happens is one
/// such draw.
fn wait_noise(baseline: &Trial, candidate: &Trial) -> f64 {
    let pairs = baseline.outcomes.iter().zip(&candidate.outcomes);
    let changes: Vec<f64> = pairs
        .map(|(before, after)| mean_wait(&after.parts) - mean_wait(&before.parts))
        .collect();
    2.0 * stats::variance(&changes).sqrt()
}

/// Half the width of a 90% interval for the hours saved.
///
/// Days enter as in a ratio estimator (Cochran, *Sampling Techniques*, ch. 6), and seeds as in a
/// mean.
fn margin(baseline: &Trial, candidate: &Trial) -> f64 {
    /// Student's t at 95%, from 3 degrees of freedom up. A workload has at least four parts.
    const T: [f64; 10] = [
        2.353, 2.132, 2.015, 1.943, 1.895, 1.860, 1.833, 1.812, 1.796, 1.782,
    ];
    let days = baseline.outcomes[0].parts.len();
    let share_kept = ratio(
        candidate.figures.billed_hours,
        baseline.figures.billed_hours,
    );
    let surprise = |day: usize| {
        candidate.billed_hours(day..day + 1) - share_kept * baseline.billed_hours(day..day + 1)
    };
    let by_day: Vec<f64> = (0..days).map(surprise).collect();
    let pairs = baseline.outcomes.iter().zip(&candidate.outcomes);
    let by_seed: Vec<f64> = pairs
        .map(|(before, after)| billed_hours(&before.parts) - billed_hours(&after.parts))
        .collect();
    let variance =
        stats::variance(&by_day) * days as f64 + stats::variance(&by_seed) / by_seed.len() as f64;
    T[(days - 4).min(T.len() - 1)] * variance.sqrt()
}
