//! Work lost with its machine, and run again.

use super::{Case, Check, FEWEST_CASES, Scene, Symptom};
use crate::record::{Run, Window, part};
use crate::stats::percent;
use crate::timeline::{Evidence, History};

pub(super) const CHECK: Check = Check {
    kind: "preemption",
    needs_logs: false,
    needs_queue: false,
    find,
};

/// As its worker logged it, or else as far as the queue's record is sure.
fn worked(history: &History<'_>, run: &Run) -> Option<Window> {
    let lives = part(&history.lives, |life| life.worker, run.worker);
    let logged = lives
        .iter()
        .filter(|life| life.evidence == Evidence::Events);
    let stint = logged
        .flat_map(|life| life.stints.iter().map(move |stint| (life, stint)))
        .find(|(life, stint)| {
            stint.whole && stint.task == run.task && history.run_of(life, stint) == Some(run)
        });
    stint
        .map(|(_, stint)| Window::new(stint.start, stint.finish))
        .or_else(|| history.losses.surely_worked(run, history.names))
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let history = scene.history;
    let case = |during: Window, worker, task| Case {
        during,
        lost: during.length(),
        worker,
        task,
        ..Case::default()
    };
    let recorded = history
        .runs
        .iter()
        .filter(|run| run.node == 0 && history.losses.has(&history.names[run.reason]));
    let recorded =
        recorded.filter_map(|run| Some(case(worked(history, run)?, run.worker, run.task)));
    let mut cases: Vec<Case> = recorded
        .filter(|case| scene.window.contains(case.during.since))
        .collect();
    if cases.is_empty() {
        let logged = scene.fit.jobs.iter().filter(|job| job.task.preempted);
        cases.extend(logged.map(|job| {
            case(
                Window::new(job.started, job.started + job.task.duration),
                job.worker,
                job.task.id,
            )
        }));
    }
    let share = percent(cases.len() as f64, scene.fit.jobs.count() as f64);
    (cases.len() >= FEWEST_CASES).then(|| Symptom {
        evidence: format!(
            "{} runs ({share:.1}%) lost their machine before they were done. The hours are the \
             work that they had done.",
            cases.len()
        ),
        remedy: "Spread the pool over more instance types and zones, or put its longest tasks and \
                 its retries on machines that are not preemptible."
            .into(),
        gain: None,
        cases,
    })
}
