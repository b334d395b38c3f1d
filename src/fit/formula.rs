//! Which provisioner made a history's launches, and with what scaling ratio.

use rayon::prelude::*;

use super::arrivals::Bounds;
use super::census::Census;
use super::passes::{Pass, telling};
use super::{Clues, FEWEST_LAUNCHES, Fitter, Found, LOGGED, Sample, Settled};
use crate::fact::{self, Facts};
use crate::knob::{Setting, shared};
use crate::replay::Settings;
use crate::replay::policy::formula::Launching;
use crate::stats::percent;

/// The ratios that people set, plainest first.
pub(super) const RATIOS: [f64; 11] = [1.0, 0.9, 0.8, 0.75, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.1];
/// A formula does as well as the best if it misplaces up to one part in this many more launches.
const AS_GOOD_MISSES: u64 = 20;
/// Or if its score is lower by no more than one contradiction costs.
const AS_GOOD_SCORE: f64 = 5.0;

/// Settles the provisioner, unless it is known, and the ratio.
pub(super) fn settle(
    sample: &Sample<'_>,
    census: &Census,
    passes: &[Pass],
    clues: &Clues,
    fitter: &Fitter<'_>,
    settled: &mut Settled,
) {
    let (current, facts) = (&settled.settings, &settled.facts);
    let logged_ratio = sample
        .history
        .estimates
        .iter()
        .rev()
        .find_map(|estimate| estimate.scaling_ratio);
    let logged_ratio = logged_ratio
        .filter(|&ratio| ratio > 0.0 && ratio <= 1.0)
        .map(|ratio| Found::measured(Setting::Number(ratio), LOGGED));
    let stated = Found::given(fitter.given.setting(&shared::SCALING_RATIO));
    let ratio = stated
        .or_else(|| clues.setting(&shared::SCALING_RATIO))
        .or(logged_ratio);
    let is_known = fitter.stated_provisioner().is_some() || clues.provisioner.is_some();
    let kinds: Vec<_> = match is_known {
        true => vec![current.provisioner],
        false => (fitter.autoscaler.provisioners.iter())
            .filter(|other| other.formula.is_some())
            .collect(),
    };
    let ratios = ratio
        .as_ref()
        .and_then(|ratio| ratio.value.number())
        .map_or(RATIOS.to_vec(), |ratio| vec![ratio]);
    let mut candidates = Vec::new();
    for scaling_ratio in ratios {
        candidates.extend(kinds.iter().map(|&provisioner| Settings {
            provisioner,
            ..current.but(&shared::SCALING_RATIO, Setting::Number(scaling_ratio))
        }));
    }
    let best = match census.pending {
        _ if census.launches.len() < FEWEST_LAUNCHES => None,
        Some(_) => by_launches(&candidates, passes, facts),
        None => by_agreement(&candidates, census, passes, facts),
    };

    if !is_known {
        let unsure = Found::assumed(current.provisioner, "too few launches to tell");
        let fitted = best
            .as_ref()
            .map(|(best, detail)| Found::fitted(best.provisioner, detail));
        settled.settings.provisioner = settled.note(&fact::PROVISIONER, fitted.unwrap_or(unsure));
    }
    let fitted = best.map(|(best, _)| {
        Found::fitted(
            best.get(&shared::SCALING_RATIO),
            "together with the provisioner",
        )
    });
    let usual = Found::assumed(shared::SCALING_RATIO.default, "the usual value");
    settled.setting(&shared::SCALING_RATIO, ratio.or(fitted).unwrap_or(usual));
}

/// Where the queue is known, the formula that best predicts each pass's launches.
fn by_launches<'a>(
    candidates: &'a [Settings],
    passes: &[Pass],
    facts: &Facts,
) -> Option<(&'a Settings, String)> {
    let active: Vec<&Pass> = passes
        .iter()
        .filter(|pass| pass.launched > 0 || pass.counts.pending > 0)
        .collect();
    let misses = |settings: &Settings| {
        let launching = Launching::under(settings);
        let predicted = |pass: &Pass| launching.slots(pass.counts).div_ceil(facts.slots);
        active
            .iter()
            .map(|pass| u64::from(predicted(pass).abs_diff(pass.launched)))
            .sum::<u64>()
    };
    let misses: Vec<u64> = candidates.par_iter().map(misses).collect();
    // The plainest of those that do about as well as the best.
    let fewest = *misses.iter().min()?;
    let best = misses
        .iter()
        .position(|&count| count <= fewest + fewest / AS_GOOD_MISSES)?;
    let launches: u32 = passes.iter().map(|pass| pass.launched).sum();
    let detail = format!(
        "from the recorded queue, it misplaces {:.0}% of launches, the fewest of any",
        percent(misses[best] as f64, launches.into())
    );
    Some((&candidates[best], detail))
}

/// Where the queue is not known, the formula whose implied queue best agrees with the tasks that
/// followed.
fn by_agreement<'a>(
    candidates: &'a [Settings],
    census: &Census,
    passes: &[Pass],
    facts: &Facts,
) -> Option<(&'a Settings, String)> {
    let passes = telling(passes);
    let scores: Vec<(f64, f64)> = candidates
        .par_iter()
        .map(|settings| Bounds::of(&passes, facts, settings).agreement(census))
        .collect();
    // The plainest of those that the history cannot tell from the best.
    let highest = scores.iter().map(|&(score, _)| score).reduce(f64::max)?;
    let best = scores
        .iter()
        .position(|&(score, _)| score >= highest - AS_GOOD_SCORE)?;
    let share = percent(scores[best].1, 1.0);
    Some((
        &candidates[best],
        format!(
            "it best accounts for the tasks that followed each launch; {share:.0}% of launches \
             contradict it"
        ),
    ))
}
