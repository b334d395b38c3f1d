//! Machines that boot and never become ready.

use super::holdup::{Holdup, PATIENCE};
use super::{Case, Check, Scene, Symptom};
use crate::stats::{self, percent};
use crate::timeline::Life;
use crate::waste::Hold;

pub(super) const CHECK: Check = Check {
    kind: "failed_launch",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// Fewer can be preemptions or lost lines.
const FEWEST: usize = 5;
const LEAST_PERCENT: f64 = 3.0;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let failed = scene.launched().filter(|life| life.never_came_up());
    let cases: Vec<Case> = failed.map(Case::of_whole_life).collect();
    let launches = scene.launched().count();
    let share = percent(cases.len() as f64, launches as f64);
    let usual = stats::median(cases.iter().map(|case| case.lost))?.as_secs();
    let how = match usual > 0.0 {
        true => format!("Typically they were stopped {usual:.0} s after booting."),
        false => "Most logged nothing after their boot, so their hours are not known.".into(),
    };
    // One that ran nothing and logged no registration may have failed too.
    let is_undecided = |life: &Life| {
        let is_unproven = life.ready.is_none() || life.is_ready_estimated;
        life.stints.is_empty() && is_unproven && !life.never_came_up()
    };
    let at_least = match scene.launched().any(is_undecided) {
        true => "At least ",
        false => "",
    };
    let holdup = Holdup::of(scene, &[Hold::Doomed], PATIENCE);
    (cases.len() >= FEWEST && share >= LEAST_PERCENT || holdup.is_fault()).then(|| Symptom {
        evidence: format!(
            "{at_least}{} of {launches} launches ({share:.0}%) never became ready. {how}{}",
            cases.len(),
            holdup.size()
        ),
        remedy: "Read the start-up log of one of them. If they are stopped at one age, a limit on \
                 the time to start is shorter than some boots take: raise it, or shorten the boot."
            .into(),
        gain: scene.gain_without("failed launches", holdup.total()),
        cases: [cases, holdup.cases()].concat(),
    })
}
