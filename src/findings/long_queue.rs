//! Waits that run to hours, and that no other finding explains.

use super::{Case, Check, FEWEST_CASES, Scene, Symptom, overlaps, wait_of};
use crate::record::{Level, Span, Window};
use crate::stats;
use crate::waste;

/// It looks at what the other checks found, so it comes after them.
pub(super) const CHECK: Check = Check {
    kind: "long_queue",
    needs_logs: false,
    needs_queue: true,
    find,
};

const LONG: Span = Span::HOUR;
/// The faults that hold a queue up for as long as they last.
const HOLDUPS: [&str; 6] = [
    "slow_ramp",
    "head_of_line_blocking",
    "priority_inversion",
    "size_mismatch",
    "never_claims",
    "failed_launch",
];

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let holdups = scene
        .found
        .iter()
        .filter(|(kind, _)| HOLDUPS.contains(kind));
    let cases = holdups.flat_map(|(_, symptom)| &symptom.cases);
    let held_up = Level::of(cases.map(|case| case.during)).stretches();
    let is_unexplained = |wait: Window| {
        let explained: Span = overlaps(wait, &held_up).map(Window::length).sum();
        explained * 2 < wait.length()
    };
    let started = scene.fit.jobs.iter().map(|job| (job.task.id, wait_of(job)));
    let cases: Vec<Case> = started
        .chain(waste::abandoned(scene.history, scene.window))
        .filter(|&(_, wait)| wait.length() >= LONG && is_unexplained(wait))
        .map(|(task, during)| Case::of_wait(task, during))
        .collect();
    if cases.len() < FEWEST_CASES {
        return None;
    }

    let waits = stats::sorted(cases.iter().map(|case| case.waited));
    let [usual, longest] = [stats::quantile(&waits, 0.5)?, *waits.last()?].map(Span::as_hours);
    let (setting, remedy) = circumstances(scene, &cases);
    Some(Symptom {
        evidence: format!(
            "{} tasks waited for an hour or more: typically {usual:.1} h, and at worst \
             {longest:.1} h. {setting}",
            cases.len()
        ),
        remedy,
        cases,
    })
}

/// How full the pool was while the tasks waited, and the remedy that follows from it.
fn circumstances(scene: &Scene<'_>, cases: &[Case]) -> (String, &'static str) {
    let running = &scene.fit.census.running;
    let most = running.peak();
    let midway = |case: &Case| running.at(case.during.since + case.waited / 2);
    let usual = stats::median(cases.iter().map(midway)).unwrap_or(0);
    let is_full = usual >= most - most / crate::fit::UNDER_CAP;
    let seen = format!(
        "Meanwhile the pool typically ran {usual} tasks at once, and it never ran more than {most}."
    );
    let remedy = match (is_full, scene.fit.basis.hardware) {
        (true, Some(true)) => {
            "The pool was full, so add machines or move some work to a quieter time. \
             `simulate --max-capacity N` shows the waits with more of them."
        }
        (true, _) => {
            "The pool was full, so raise its cap or the cloud's quota. `recommend --wait-p95` \
             finds the cheapest settings for the wait that you want."
        }
        (false, _) => {
            "The pool was not full, so see what else held these tasks back: a quota, a limit for \
             each user, a pause of the pool, or a need that few machines meet."
        }
    };
    (seen, remedy)
}
