//! Waits that run to hours, and that no other finding explains.

use super::{Case, Check, FEWEST_CASES, Scene, Symptom, overlaps};
use crate::record::{Level, Span, Window};
use crate::stats;
use crate::waste::{self, Hold};

/// It looks at what the other checks found, so it comes after them.
pub(super) const CHECK: Check = Check {
    kind: "long_queue",
    needs_logs: false,
    needs_queue: true,
    find,
};

const LONG: Span = Span::HOUR;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let holdups = (scene.found.iter()).flat_map(|(_, symptom)| &symptom.cases);
    let holdups = holdups.filter(|case| case.waited * 2 > case.during.length());
    let held_up = Level::of(holdups.map(|case| case.during)).stretches();
    let is_unexplained = |wait: Window| {
        let explained: Span = overlaps(wait, &held_up).map(Window::length).sum();
        explained * 2 < wait.length()
    };
    let started = scene.waiting?.tasks(scene.window).filter(|(waiter, held)| {
        held.by(&[Hold::Unsure, Hold::PassedOver, Hold::Unseen]) * 2 > waiter.wait.length
    });
    let cases: Vec<Case> = (started.map(|(waiter, _)| (waiter.stint.task, waiter.during())))
        // What fixed machines were doing is on record, whether or not a task ever started.
        .chain(
            waste::abandoned(scene.history, scene.window)
                .filter(|_| scene.fit.machines().is_none()),
        )
        .filter(|&(_, wait)| wait.length() >= LONG && is_unexplained(wait))
        .map(|(task, during)| Case::of_wait(task, during))
        .collect();
    let waits = stats::sorted(cases.iter().map(|case| case.waited));
    let [usual, longest] = [stats::quantile(&waits, 0.5)?, *waits.last()?].map(Span::as_hours);
    (cases.len() >= FEWEST_CASES).then(|| Symptom {
        evidence: format!(
            "{} tasks waited for an hour or more, and the records do not show why. They typically \
             waited {usual:.1} h, and at worst {longest:.1} h.",
            cases.len()
        ),
        remedy:
            "Add the machines' launches and the autoscaler's settings. If they are there, look \
                 for what no export shows: a limit for each user, a pause of the pool, or a need \
                 that few machines meet."
                .into(),
        gain: None,
        cases,
    })
}
