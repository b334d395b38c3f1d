//! Start-up got slower: when, and where.

use std::collections::BTreeMap;

use super::{Case, Check, Scene, Symptom};
use crate::record::{Span, Time};
use crate::stats;
use crate::timeline::Life;

pub(super) const CHECK: Check = Check {
    kind: "bootstrap_regression",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// On each side of the change. With fewer, chance alone can move a median by a quarter.
const FEWEST: usize = 20;

/// Strict, as a nightly job tests every region and type again and again.
const MOST_CHANCE: f64 = 1e-4;
/// A rise is worth a look from this much, and from one part in so many.
const LEAST_RISE: (Span, i64) = (Span::secs(15), 4);

struct Regression {
    at: Time,
    before: Span,
    after: Span,
    cases: Vec<Case>,
}

/// Each region and type is judged alone, so that a shift between them is not taken for a slowdown.
fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let mut places: BTreeMap<_, Vec<(&Life, Span)>> = BTreeMap::new();
    for (life, took) in scene
        .launched()
        .filter_map(|life| Some((life, life.bootstrap()?)))
    {
        places
            .entry((life.instance_type, life.region))
            .or_default()
            .push((life, took));
    }
    let total = places.len();
    let found: Vec<_> = places
        .into_iter()
        .filter_map(|(place, boots)| Some((place, regression(boots)?)))
        .collect();
    let (_, worst) = found
        .iter()
        .max_by_key(|(_, regression)| regression.cases.len())?;
    let name = |&((kind, region), _): &(_, _)| {
        [kind, region]
            .map(|name| scene.history.names.get(name))
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" in ")
    };
    let place = if found.len() == total {
        "in every region and instance type".into()
    } else {
        format!(
            "for {}",
            found
                .iter()
                .take(5)
                .map(name)
                .collect::<Vec<_>>()
                .join(", ")
        )
    };
    Some(Symptom {
        evidence: format!(
            "From {} the median boot time rose from {:.0} s to {:.0} s, {place}.",
            worst.at,
            worst.before.as_secs(),
            worst.after.as_secs()
        ),
        remedy: "See what was deployed then: a new image, a set-up step, or a mirror that got \
                 slower there."
            .into(),
        gain: None,
        cases: found
            .into_iter()
            .flat_map(|(_, regression)| regression.cases)
            .collect(),
    })
}

/// Pettitt's test (1979): the split at which later ranks most exceed earlier ones.
fn regression(mut boots: Vec<(&Life, Span)>) -> Option<Regression> {
    boots.sort_by_key(|(life, _)| life.start);
    let ranked = stats::sorted(boots.iter().map(|&(_, took)| took));
    let slower_minus_faster = |took: Span| {
        (ranked.len() - ranked.partition_point(|&other| other <= took)) as i64
            - ranked.partition_point(|&other| other < took) as i64
    };
    let sums = boots.iter().scan(0, |sum, &(_, took)| {
        *sum += slower_minus_faster(took);
        Some(*sum)
    });
    let (split, strength) = (1..)
        .zip(sums)
        .filter(|&(split, _)| split >= FEWEST && split + FEWEST <= boots.len())
        .max_by_key(|&(_, sum)| sum)?;
    let count = boots.len() as f64;
    let chance = (-6.0 * (strength.max(0) as f64).powi(2) / (count.powi(3) + count.powi(2))).exp();
    let (before, after) = medians(&boots, split)?;
    if chance >= MOST_CHANCE || after - before < LEAST_RISE.0.max(before / LEAST_RISE.1) {
        return None;
    }
    let split = first_slow(&boots, (before + after) / 2)?;
    let ((before, after), late) = (medians(&boots, split)?, &boots[split..]);
    Some(Regression {
        at: late[0].0.start,
        before,
        after,
        cases: late
            .iter()
            .map(|&(life, took)| Case::of_life(life, took - before))
            .collect(),
    })
}

fn medians(boots: &[(&Life, Span)], split: usize) -> Option<(Span, Span)> {
    let (early, late) = boots.split_at(split);
    let median = |part: &[(&Life, Span)]| stats::median(part.iter().map(|&(_, took)| took));
    median(early).zip(median(late))
}

/// The split that leaves the fewest boots on the wrong side of `between`. Pettitt's own is drawn
/// towards the middle of the history, so it dates a recent change too early.
fn first_slow(boots: &[(&Life, Span)], between: Span) -> Option<usize> {
    let leads = boots.iter().scan(0_i64, |lead, &(_, took)| {
        *lead += if took < between { 1 } else { -1 };
        Some(*lead)
    });
    let (split, _) = (1..boots.len()).zip(leads).max_by_key(|&(_, lead)| lead)?;
    Some(split)
}
