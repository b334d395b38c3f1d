//! Machines that are busy, with most of their task slots empty.

use super::{Case, Check, Scene, Symptom};
use crate::record::Span;
use crate::stats::percent;
use crate::timeline::{Life, Phase, PhaseTotals};
use crate::waste::slot_time;

pub(super) const CHECK: Check = Check {
    kind: "empty_slots",
    needs_logs: false,
    needs_queue: false,
    find,
};

/// Work comes unevenly, so a well-sized pool fills only about half of its busy machines' slots.
const LEAST_FILLED_PERCENT: f64 = 40.0;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let (slots, window) = (scene.fit.model.facts.slots, scene.window);
    // Where tasks differ in width, a machine with few of them may be full.
    let is_rented = scene.fit.basis.hardware != Some(true);
    (slots > 1 && is_rented && scene.history.jobs.is_empty() && scene.history.occupancy.is_none())
        .then_some(())?;
    let busy = |life: &Life| PhaseTotals::of([life], window)[Phase::Task];
    let lives = || scene.history.lives_in(window);
    let used: Span = lives().map(|life| slot_time(life, window)).sum();
    let offered = lives().map(busy).sum::<Span>() * slots.into();
    let filled = percent(used.as_secs(), offered.as_secs());
    let case =
        |life: &Life| Case::of_life(life, busy(life) - slot_time(life, window) / slots.into());
    (filled < LEAST_FILLED_PERCENT).then(|| Symptom {
        evidence: format!(
            "A machine has {slots} slots, and while it is busy {filled:.0}% of them are in use. \
             The hours are the empty share of the busy time, which no phase counts as overhead."
        ),
        remedy: "Use smaller machines with fewer slots each, or have new tasks go to the fullest \
                 machine. The simulate command with --slots gives the hours at another size."
            .into(),
        gain: None,
        cases: lives()
            .map(case)
            .filter(|case| case.lost > Span::ZERO)
            .collect(),
    })
}
