//! Tasks that wait because the pool is at a limit.

use super::holdup::{Holdup, PATIENCE};
use super::trial::Remedy;
use super::{Check, Scene, Symptom};
use crate::knob::{Role, Setting, shared};
use crate::record::Level;
use crate::waste::{Hold, Limit};

pub(super) const CHECK: Check = Check {
    kind: "at_cap",
    needs_logs: false,
    needs_queue: true,
    find,
};

/// How many times today's limit is tried.
const RAISES: [f64; 4] = [1.5, 2.0, 4.0, 8.0];

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let holdup = Holdup::of(scene, &[Hold::MachineLimit, Hold::TaskLimit], PATIENCE);
    let waiting = scene.waiting.filter(|_| holdup.is_fault())?;
    if scene.fit.machines().is_some() {
        return Some(Symptom {
            evidence: format!(
                "Tasks waited because all the machines that could run them were busy.{}",
                holdup.size()
            ),
            remedy:
                "Add machines, or move some work to a quieter time. The recommend command gives \
                     what one more of each kind would gain."
                    .into(),
            gain: None,
            cases: holdup.cases(),
        });
    }
    let by_tasks = Holdup::of(scene, &[Hold::TaskLimit], PATIENCE).total();
    let worst = holdup
        .cases()
        .into_iter()
        .max_by_key(|case| case.waited)?
        .during;
    let of_machines = || {
        let ends = [worst.until, worst.since].into_iter();
        let alive = || Level::of(scene.history.lives.iter().map(|life| life.span()));
        (ends.filter_map(|at| waiting.machine_limit(at)).next()).unwrap_or_else(|| Limit {
            count: alive().at(worst.since),
            knob: None,
        })
    };
    let (limit, unit) = match waiting.task_limit.filter(|_| by_tasks * 2 > holdup.total()) {
        Some(limit) => (limit, "the tasks that run at once"),
        None => (of_machines(), "its machines, booting ones included,"),
    };
    let is_own = scene.fit.basis.hardware == Some(true);
    let (evidence, remedy) = match (limit.knob, limit.count) {
        _ if is_own => (
            "Tasks waited because all of the pool's machines were busy.".to_owned(),
            "Add machines, or move some work to a quieter time.".to_owned(),
        ),
        (Some(knob), count) => (
            format!(
                "Tasks waited because the pool was at its cap: {} limits {unit} to {count}.",
                knob.key
            ),
            format!("Raise {}.", knob.key),
        ),
        (None, count) => (
            format!(
                "Tasks waited because the pool was at a cap on its machines, of {count}. No setting in the \
                 input gives that limit, but the pool never grew past it."
            ),
            "Raise the pool's cap or the cloud's quota, or add machines.".to_owned(),
        ),
    };
    let knob = (limit.knob.or(scene.fit.knobs().own_for(&shared::CAP))).unwrap_or(&shared::CAP);
    let counts_slots = knob.role == Role::Cap && !knob.counts_instances;
    let today = limit.count
        * if counts_slots {
            waiting.offering.slots
        } else {
            1
        };
    let raised = RAISES.map(|times| Setting::Count((f64::from(today) * times).ceil() as u32));
    let remedies = raised
        .into_iter()
        .filter_map(|to| Remedy::of_knob(scene.fit, knob, to));
    Some(Symptom {
        evidence: evidence + &holdup.size(),
        remedy: remedy.into(),
        gain: scene.best_of(&Vec::from_iter(remedies)),
        cases: holdup.cases(),
    })
}
