//! One trial set against another.

use serde::{Deserialize, Serialize};

use super::outcome::billed_hours;
use super::{Figures, Trial};
use crate::stats::{self, percent, ratio, round};

/// What a change saves, and what it costs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Effect {
    /// Of the baseline's billed hours.
    pub saved_percent: f64,
    /// 90% range, from replay noise and day-to-day variation.
    pub saved_percent_range: [f64; 2],
    pub saved_hours: f64,
    pub extra_wait_s: f64,
    pub extra_wait_p95_s: f64,
    pub extra_launches: i64,
    pub reboots_avoided: i64,
}

impl Effect {
    pub fn of(baseline: &Trial, candidate: &Trial) -> Effect {
        let (before, after) = (&baseline.figures, &candidate.figures);
        let saved = before.billed_hours - after.billed_hours;
        let margin = margin(baseline, candidate);
        let extra = |figure: fn(&Figures) -> Option<f64>| {
            round(
                figure(after).unwrap_or(0.0) - figure(before).unwrap_or(0.0),
                1,
            )
        };
        Effect {
            saved_percent: percent(saved, before.billed_hours),
            saved_percent_range: [saved - margin, saved + margin]
                .map(|end| percent(end, before.billed_hours)),
            saved_hours: round(saved, 4),
            extra_wait_s: extra(|figures| figures.wait_mean_s),
            extra_wait_p95_s: extra(|figures| figures.wait_p95_s),
            extra_launches: after.instances as i64 - before.instances as i64,
            reboots_avoided: before.reboots as i64 - after.reboots as i64,
        }
    }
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
