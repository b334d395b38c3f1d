//! Boots so long that they are what tasks wait for.

use super::holdup::Holdup;
use super::trial::Remedy;
use super::{Check, Scene, Symptom};
use crate::knob::{Setting, shared};
use crate::record::Span;
use crate::waste::Hold;

pub(super) const CHECK: Check = Check {
    kind: "slow_boot",
    needs_logs: true,
    needs_queue: true,
    find,
};

/// Few images take longer, even of Windows.
const LONG_BOOT: Span = Span::secs(8 * 60);

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let (fit, holdup) = (scene.fit, Holdup::of(scene, &[Hold::Booting], LONG_BOOT));
    let (boot, knobs) = (fit.model.facts.bootstrap.median(), fit.knobs());
    // A long queue also waits for one machine after another.
    (holdup.is_fault() && boot * 3 / 2 > LONG_BOOT).then_some(())?;
    let timeouts = knobs
        .own_for(&shared::IDLE_TIMEOUT)
        .zip(fit.model.current.idle_timeout);
    let longer = timeouts.and_then(|(knob, today)| {
        Remedy::of_knob(
            fit,
            knob,
            Setting::Length((today.max(boot) * 2).ceil(Span::MINUTE)),
        )
    });
    let quicker = Remedy::of_world(fit, "boots that take half as long".into(), |model| {
        (model.facts.bootstrap.0.iter_mut()).for_each(|boot| *boot = *boot / 2)
    });
    Some(Symptom {
        evidence: format!(
            "Tasks waited for machines that typically take {:.0} s to boot.{}",
            boot.as_secs(),
            holdup.size()
        ),
        remedy: "Move the work of the boot into the image, or keep machines up for longer.".into(),
        gain: scene.best_of(&Vec::from_iter(longer.into_iter().chain([quicker]))),
        cases: holdup.cases(),
    })
}
