//! The replays of one setting against those of another.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{Figures, PeriodTotals, Trial};
use crate::stats::{self, Random, percent, ratio, round};

/// The one allowance for the model's own error, as shares of a predicted saving and extra wait.
/// Against the recordings of real autoscalers, they were off by up to 4% and 9%.
const MODEL_ERROR: (f64, f64) = (0.06, 0.1);
/// It is at least this, in points or in seconds, for details that no history shows.
const LEAST_ERROR: f64 = 1.0;
/// The allowance for a queue at fixed machines, as a share of the change in the mean wait.
const QUEUE_ERROR: f64 = 0.2;
const RESAMPLINGS: usize = 240;
/// A range that holds zero and is wider than this many points says more than its estimate does.
const WIDE_RANGE: f64 = 10.0;

/// What a change saves, and what it costs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Effect {
    /// Of the baseline's billed hours.
    pub saved_percent: f64,
    pub saved_percent_range: [f64; 2],
    pub saved_hours: f64,
    pub extra_wait_s: f64,
    /// Absent where nothing changes.
    pub extra_wait_s_range: Option<[f64; 2]>,
    pub extra_wait_p95_s: f64,
    /// The change in a pipeline's mean length. Absent where pipelines are not known.
    pub extra_pipeline_s: Option<f64>,
    pub extra_launches: i64,
    pub reboots_avoided: i64,
    /// Of all tasks together.
    pub added_wait_hours: Option<f64>,
    /// The money, or without a price the hours, that are saved for each of those.
    pub saved_per_wait_hour: Option<f64>,
}

impl Effect {
    /// The extra wait to hold against a budget.
    pub fn worst_wait_s(&self) -> f64 {
        self.extra_wait_s_range
            .map_or(self.extra_wait_s, |[_, high]| high)
    }

    /// Whether it may as well cost much as save much.
    pub fn could_go_either_way(&self) -> bool {
        let [low, high] = self.saved_percent_range;
        low < 0.0 && high > 0.0 && high - low > WIDE_RANGE
    }

    /// For machines that are always there. Unless they stop, their hours follow from their number. But
    /// a busy queue's waits follow small errors in its load.
    pub fn of_a_queue(self, pairs: &[(&Trial, &Trial)]) -> Effect {
        let billed =
            |trial: &Trial| Vec::from_iter(trial.outcomes.iter().map(|one| one.total().billed));
        let is_exact = pairs.iter().all(|(_, then)| {
            billed(then)
                .iter()
                .all(|&hours| hours == pairs[0].1.outcomes[0].total().billed)
        });
        let (wait, allowance) = (self.extra_wait_s, QUEUE_ERROR * self.extra_wait_s.abs());
        let widened =
            |[low, high]: [f64; 2]| [low.min(wait - allowance), high.max(wait + allowance)];
        Effect {
            saved_percent_range: if is_exact {
                [self.saved_percent; 2]
            } else {
                self.saved_percent_range
            },
            extra_wait_s_range: self
                .extra_wait_s_range
                .map(|range| widened(range).map(|end| round(end, 1))),
            ..self
        }
    }

    /// Given the price of a billed hour, if there is one.
    pub fn priced(self, price: Option<f64>) -> Effect {
        let waiting = self.added_wait_hours.filter(|&hours| hours > 0.0);
        let each = waiting.map(|hours| round(price.unwrap_or(1.0) * self.saved_hours / hours, 4));
        Effect {
            saved_per_wait_hour: each,
            ..self
        }
    }

    /// Each pair is one model's replays before and after. The first gives the figures, and all give
    /// the ranges.
    pub fn of(pairs: &[(&Trial, &Trial)], most_saved_hours: Option<f64>) -> Effect {
        let (before, after) = (&pairs[0].0.figures, &pairs[0].1.figures);
        let most_saved = most_saved_hours.unwrap_or(before.billed_hours);
        let saved = most_saved.min(before.billed_hours - after.billed_hours);
        let extra = |figure: fn(&Figures) -> Option<f64>| {
            figure(after).unwrap_or(0.0) - figure(before).unwrap_or(0.0)
        };
        let (saving, wait) = (
            percent(saved, before.billed_hours),
            extra(|figures| figures.wait_mean_s),
        );
        let waited = |trial: &Trial| {
            stats::mean(trial.outcomes.iter().map(|one| one.total().waited)) / 3600.0
        };
        let (savings, waits) = resampled(pairs).unzip();
        Effect {
            saved_percent: saving,
            saved_percent_range: range(saving, savings, MODEL_ERROR.0, f64::hypot)
                .map(|end| round(end.min(percent(most_saved, before.billed_hours)), 2)),
            saved_hours: round(saved, 4),
            extra_wait_s: round(wait, 1),
            extra_wait_s_range: Some(
                range(wait, waits, MODEL_ERROR.1, f64::add).map(|end| round(end, 1)),
            ),
            extra_wait_p95_s: round(extra(|figures| figures.wait_p95_s), 1),
            extra_pipeline_s: before
                .pipeline_mean_s
                .map(|_| round(extra(|figures| figures.pipeline_mean_s), 1)),
            extra_launches: after.instances as i64 - before.instances as i64,
            reboots_avoided: before.reboots as i64 - after.reboots as i64,
            added_wait_hours: Some(round(waited(pairs[0].1) - waited(pairs[0].0), 3)),
            saved_per_wait_hour: None,
        }
        .priced(None)
    }
}

/// The saving and the extra mean wait in each model in turn, with each day from a replay drawn at random.
///
/// For the saving, each day is also swapped for any other of its kind. Waits are of the days as they
/// came, since that is what a budget is held to.
fn resampled(pairs: &[(&Trial, &Trial)]) -> impl Iterator<Item = (f64, f64)> {
    let (mut random, weekdays) = (Random::new(0), pairs[0].0.outcomes[0].weekdays());
    let days = 0..weekdays.len();
    let of_kind =
        [false, true].map(|kind| Vec::from_iter(days.clone().filter(|&day| weekdays[day] == kind)));
    (0..RESAMPLINGS).map(move |turn| {
        let (before, after) = pairs[turn % pairs.len()];
        let [mut same_days, mut other_days] = [[PeriodTotals::default(); 2]; 2];
        for day in days.clone() {
            let (replay, alike) = (
                random.below(after.outcomes.len()),
                &of_kind[usize::from(weekdays[day])],
            );
            let other = alike[random.below(alike.len())];
            for (side, trial) in [before, after].into_iter().enumerate() {
                same_days[side] = same_days[side] + trial.outcomes[replay].parts[day];
                other_days[side] = other_days[side] + trial.outcomes[replay].parts[other];
            }
        }
        let [billed, then] = other_days.map(|side| side.billed.as_hours());
        let waited = same_days[1].mean_wait_s() - same_days[0].mean_wait_s();
        (100.0 * ratio(billed - then, billed), waited)
    })
}

/// From the 5th to the 95th percentile of the draws, widened by the allowance.
///
/// A saving's draws differ mostly by their days, which owe nothing to the model's error, so the two
/// are combined as independent errors are. A wait's differ mostly by their models, so they add up.
fn range(estimate: f64, mut draws: Vec<f64>, error: f64, combine: fn(f64, f64) -> f64) -> [f64; 2] {
    draws.sort_by(f64::total_cmp);
    let [low, high] = [0.05, 0.95].map(|share| stats::quantile(&draws, share).unwrap_or(estimate));
    let allowance = (error * estimate.abs()).max(LEAST_ERROR.min(estimate.abs()));
    let [below, above] =
        [estimate - low, high - estimate].map(|far| combine(far.max(0.0), allowance));
    [estimate - below, estimate + above]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_leaves_out_the_far_draws_and_holds_its_estimate() {
        let draws = || Vec::from_iter((0..=100).map(f64::from));
        assert_eq!(range(80.0, vec![77.0; 9], 0.05, f64::hypot), [75.0, 84.0]);
        let range = |estimate, draws, error| range(estimate, draws, error, f64::add);
        assert_eq!(range(50.0, draws(), 0.1), [0.0, 100.0]);
        assert_eq!(range(100.0, draws(), 0.1), [-5.0, 110.0]);
        assert_eq!(range(5.0, vec![5.0; 9], 0.1), [4.0, 6.0]);
        assert_eq!(range(0.0, vec![0.0; 9], 0.1), [0.0, 0.0]);
    }
}
