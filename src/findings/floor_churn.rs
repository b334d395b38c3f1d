//! Floor instances that time out and are replaced, over and over.

use super::{Case, Check, Scene, Symptom};
use crate::knob::shared;

pub(super) const CHECK: Check = Check {
    kind: "floor_churn",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// Beyond those that first filled the floor. Fewer can be deployments or preemptions.
const FEWEST_REFILLS: usize = 10;

/// Only the bootstraps are lost: a floor pays for its idle time either way.
fn find(scene: &Scene<'_>) -> Option<Symptom> {
    (!scene.fit.is_tuned(&shared::FLOOR)).then_some(())?;
    let refills: Vec<_> = scene
        .launched()
        .filter(|life| scene.refills_floor(life) && scene.is_sound(life))
        .collect();
    let (floor, unused) = (
        scene.fit.model.current.min_capacity,
        refills.iter().filter(|life| life.is_unused()).count(),
    );
    (refills.len() >= FEWEST_REFILLS + floor as usize).then(|| Symptom {
        evidence: format!(
            "The pool has a floor, or least size, of {floor}. {} launches only refilled it \
             after an instance had gone, and {unused} of those ran nothing. The hours are their \
             boots, in which the floor was paid for and not ready.",
            refills.len()
        ),
        remedy: "Lower the floor, or let its instances stay up with a longer timeout.",
        cases: refills
            .iter()
            .map(|life| Case::of_life(life, life.bootstrap().unwrap_or_default()))
            .collect(),
    })
}
