//! Floor instances that time out and are replaced, over and over.

use super::{Case, Check, Scene, Symptom};
use crate::knob::shared;
use crate::record::Span;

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
    let is_logged = scene.launched().any(|life| life.is_refill);
    (is_logged || !scene.fit.is_tuned(&shared::FLOOR)).then_some(())?;
    let refills: Vec<_> = scene
        .launched()
        .filter(|life| scene.refills_floor(life) && scene.is_sound(life))
        .collect();
    let (floor, unused) = (
        scene.fit.model.current.min_capacity,
        refills.iter().filter(|life| life.is_unused()).count(),
    );
    let knob = (scene.fit.knobs().own_for(&shared::FLOOR)).unwrap_or(&shared::FLOOR);
    let reserve = match is_logged {
        true => "keeps a floor of least or spare machines".into(),
        false => format!(
            "has a floor, as {} is {}",
            knob.key,
            scene.fit.model.current.count(knob)
        ),
    };
    // Where no log says why a machine was launched, that is told from how many were up.
    let about = if is_logged { "" } else { "About " };
    (refills.len() >= FEWEST_REFILLS + floor as usize).then(|| Symptom {
        evidence: format!(
            "The pool {reserve}. {about}{} launches only refilled it \
             after an instance had gone, and {unused} of those ran nothing. The hours are their \
             boots, in which the floor was paid for and not ready.",
            refills.len()
        ),
        remedy: "Lower the floor, or let its instances stay up with a longer timeout.".into(),
        gain: None,
        cases: refills
            .iter()
            .map(|life| {
                Case::of_life(
                    life,
                    life.ready.map_or(Span::ZERO, |ready| ready - life.start),
                )
            })
            .collect(),
    })
}
