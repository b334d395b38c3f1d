//! Machines that boot and never become ready.

use super::{Case, Check, Scene, Symptom};
use crate::stats::{self, percent};
use crate::timeline::{Ending, Life};

pub(super) const CHECK: Check = Check {
    kind: "failed_launch",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// Fewer can be preemptions or lost lines.
const FEWEST: usize = 5;
const LEAST_PERCENT: f64 = 3.0;

pub(super) fn has_failed(life: &Life) -> bool {
    life.began_with_boot
        && life.ready.is_none()
        && life.ending != Ending::Open
        && !life.may_hide_work
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let failed = scene.launched().filter(|life| has_failed(life));
    let cases: Vec<Case> = failed.map(Case::of_whole_life).collect();
    let launches = scene.launched().count();
    let share = percent(cases.len() as f64, launches as f64);
    let usual = stats::median(cases.iter().map(|case| case.lost))?.as_secs();
    let how = match usual > 0.0 {
        true => format!("Typically they were stopped {usual:.0} s after booting."),
        false => "Most logged nothing after their boot, so their hours are not known.".into(),
    };
    (cases.len() >= FEWEST && share >= LEAST_PERCENT).then(|| Symptom {
        evidence: format!(
            "{} of {launches} launches ({share:.0}%) never became ready. {how}",
            cases.len()
        ),
        remedy: "Read the start-up log of one of them. If they are stopped at one age, a limit on \
                 the time to start is shorter than some boots take: raise it, or shorten the boot.",
        cases,
    })
}
