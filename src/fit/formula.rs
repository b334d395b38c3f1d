//! Which provisioner made a history's launches, and with what scaling ratio.

use rayon::prelude::*;

use super::arrivals::Bounds;
use super::census::Census;
use super::passes::Pass;
use super::{Found, Notebook, Sample};
use crate::knob::shared;
use crate::replay::{Settings, Traits};
use crate::stats::percent;

const RATIOS: [f64; 11] = [1.0, 0.9, 0.8, 0.75, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.1];

pub(super) fn fit(
    sample: &Sample<'_>,
    census: &Census,
    passes: &[Pass],
    facts: &Traits,
    current: &mut Settings,
    ledger: &mut Notebook<'_>,
) {
    if current.provisioner.formula.is_none() {
        ledger.settle_knob(&shared::PROVISIONER, None, (current.provisioner, "the program's default"));
        return;
    }
    let estimates = sample.history.estimates;
    let logged_ratio =
        estimates.iter().rev().find_map(|estimate| estimate.scaling_ratio).filter(|&ratio| ratio > 0.0 && ratio <= 1.0);
    let logged_kind = estimates.last().and_then(|estimate| {
        crate::systems::provisioner(if estimate.idle_capacity.is_some() { "taskcluster" } else { "taskcluster-2020" })
    });
    let known_kind = ledger.given.provisioner().or(logged_kind);
    let known_ratio =
        ledger.given.setting(&shared::SCALING_RATIO).and_then(|(ratio, _)| ratio.number()).or(logged_ratio);

    let kinds = known_kind.map_or_else(
        || crate::systems::provisioners().filter(|kind| kind.formula.is_some()).collect(),
        |kind| vec![kind],
    );
    let ratios = known_ratio.map_or(RATIOS.to_vec(), |ratio| vec![ratio]);
    let candidates =
        ratios.iter().flat_map(|&scaling_ratio| kinds.iter().map(move |&provisioner| (provisioner, scaling_ratio)));
    let candidates: Vec<Settings> = candidates
        .map(|(provisioner, scaling_ratio)| Settings { provisioner, scaling_ratio, ..current.clone() })
        .collect();
    let best = match census.pending {
        _ if census.launches.len() < 20 => None,
        Some(_) => by_launches(&candidates, passes, facts),
        None => by_agreement(&candidates, census, passes, facts),
    };

    const LOGGED: &str = "from the provisioner's logged estimates";
    let found = best.as_ref().map(|(best, detail)| Found::fitted(best.provisioner, detail));
    let found = logged_kind.map(|kind| Found::measured(kind, LOGGED)).or(found);
    current.provisioner = ledger.settle_knob(
        &shared::PROVISIONER,
        found,
        (crate::systems::usual_provisioner(), "too few launches to tell"),
    );
    let found = best.map(|(best, _)| Found::fitted(best.scaling_ratio, "together with the provisioner"));
    let found = logged_ratio.map(|ratio| Found::measured(ratio, LOGGED)).or(found);
    current.scaling_ratio = ledger.settle_knob(&shared::SCALING_RATIO, found, (1.0, "the usual value"));
}

/// Where the queue is known, the formula that best predicts each pass's launches.
fn by_launches<'a>(candidates: &'a [Settings], passes: &[Pass], facts: &Traits) -> Option<(&'a Settings, String)> {
    let active: Vec<&Pass> = passes.iter().filter(|pass| pass.launched > 0 || pass.counts.pending > 0).collect();
    let misses = |settings: &Settings| {
        let predicted = |pass: &Pass| settings.formula()(pass.counts, settings).div_ceil(facts.slots);
        active.iter().map(|pass| u64::from(predicted(pass).abs_diff(pass.launched))).sum::<u64>()
    };
    let misses: Vec<u64> = candidates.par_iter().map(misses).collect();
    // The plainest of those that do about as well as the best.
    let fewest = *misses.iter().min()?;
    let best = misses.iter().position(|&count| count <= fewest + fewest / 20)?;
    let launches: u32 = passes.iter().map(|pass| pass.launched).sum();
    let detail = format!(
        "from the recorded queue, it misplaces {:.0}% of launches, the fewest of any",
        percent(misses[best] as f64, launches.into())
    );
    Some((&candidates[best], detail))
}

/// Where the queue is not known, the formula whose implied queue best agrees with the tasks that followed.
fn by_agreement<'a>(
    candidates: &'a [Settings],
    census: &Census,
    passes: &[Pass],
    facts: &Traits,
) -> Option<(&'a Settings, String)> {
    let scores: Vec<(f64, f64)> =
        candidates.par_iter().map(|settings| Bounds::of(census, passes, facts, settings).agreement(census)).collect();
    // The plainest of those that the history cannot tell from the best.
    let highest = scores.iter().map(|&(score, _)| score).reduce(f64::max)?;
    let best = scores.iter().position(|&(score, _)| score >= highest - 5.0)?;
    let share = percent(scores[best].1, 1.0);
    Some((
        &candidates[best],
        format!("it best accounts for the tasks that followed each launch; {share:.0}% of launches contradict it"),
    ))
}
