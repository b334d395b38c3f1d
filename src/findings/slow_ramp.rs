//! A provisioner that is late to answer a queue.

use super::holdup::{Holdup, PATIENCE};
use super::trial::Remedy;
use super::{Check, Scene, Symptom};
use crate::record::Span;
use crate::waste::Hold;

pub(super) const CHECK: Check = Check {
    kind: "slow_ramp",
    needs_logs: true,
    needs_queue: true,
    find,
};

/// Few provisioners can look at the queue more often.
const QUICK_PASS: Span = Span::secs(30);
/// A launch that failed is often not made again. So it is the cause if its own waiting is this part.
const AFTER_FAILURES: i64 = 4;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let (fit, holdup) = (scene.fit, Holdup::of(scene, &[Hold::Unasked], PATIENCE));
    let failed = Holdup::of(scene, &[Hold::Doomed, Hold::Refused], PATIENCE).total();
    let is_rented = fit.basis.hardware != Some(true);
    (is_rented && holdup.is_fault() && failed * AFTER_FAILURES < holdup.total()).then_some(())?;

    let settings = scene.wording.hasteners.iter();
    let mut remedies = Vec::from_iter(settings.filter_map(|one| Remedy::of_setting(fit, one)));
    if fit.model.current.provisioner.formula.is_some() {
        remedies.extend(Remedy::of_setting(fit, "scaling-ratio=1"));
        remedies.extend((fit.model.facts.pass_interval > QUICK_PASS * 2).then(|| {
            let words = format!("a look at the queue every {} s", QUICK_PASS.as_secs());
            Remedy::of_world(fit, words, |model| model.facts.pass_interval = QUICK_PASS)
        }));
    }
    Some(Symptom {
        evidence: format!(
            "Tasks waited while there was room to launch and no machine had been asked for.{}",
            holdup.size()
        ),
        remedy: "Have the provisioner react sooner: see how often it looks at the queue, how much \
                 of it each look launches for, and whether it was running at those times."
            .into(),
        gain: scene.best_of(&remedies),
        cases: holdup.cases(),
    })
}
