//! Less important work starts while more important work goes on waiting.

use super::{Case, Check, FEWEST_CASES, Scene, Symptom};
use crate::fit::{PastTask, PastTasks};
use crate::record::{Span, Window};

pub(super) const CHECK: Check = Check {
    kind: "priority_inversion",
    needs_logs: false,
    needs_queue: true,
    find,
};

/// For each of the jobs, in order of start, the first of a lower priority to start after
/// it arrived.
fn first_lower(jobs: &PastTasks) -> Vec<Option<usize>> {
    let mut by_arrival: Vec<usize> = (0..jobs.count()).collect();
    by_arrival.sort_by_key(|&place| jobs.nth(place).task.arrival);
    let priority = |place: usize| jobs.nth(place).task.priority;
    // Going back in time: the later starts that are lower than all before them, latest first.
    let mut lows: Vec<usize> = Vec::new();
    let (mut starts, mut found) = ((0..jobs.count()).rev().peekable(), vec![None; jobs.count()]);
    for &place in by_arrival.iter().rev() {
        let arrived = jobs.nth(place).task.arrival + Span::SECOND;
        while let Some(start) = starts.next_if(|&start| jobs.nth(start).started > arrived) {
            lows.truncate(lows.partition_point(|&later| priority(later) < priority(start)));
            lows.push(start);
        }
        let lower = lows.partition_point(|&later| priority(later) < priority(place));
        found[place] = lows[..lower].last().copied();
    }
    found
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    // On shared nodes, filling gaps with small jobs is what the scheduler is meant to do.
    (scene.fit.basis.hardware != Some(true)).then_some(())?;
    let jobs = &scene.fit.jobs;
    let mut priorities = jobs.by_arrival().map(|job| job.task.priority);
    let first = priorities.next()?;
    priorities.find(|&priority| priority != first)?;
    let overtaken = |(job, place): (PastTask, Option<usize>)| {
        let lower = jobs.nth(place?);
        let during = Window::new(lower.started, job.started);
        // A shorter wait is only that for a node of its own size.
        (during.length() > scene.time_to_serve()).then(|| Case {
            worker: lower.worker,
            ..Case::of_wait(job.task.id, during)
        })
    };
    let cases: Vec<Case> = jobs
        .iter()
        .zip(first_lower(jobs))
        .filter_map(overtaken)
        .collect();
    (cases.len() >= FEWEST_CASES).then(|| Symptom {
        evidence: format!(
            "{} tasks were overtaken by one of a lower priority, and then waited longer than a \
             new instance takes.",
            cases.len()
        ),
        remedy: "At the cap, give each free place to the most important task: visit queues in \
                 order of priority, and boot the sizes that the top tasks need."
            .into(),
        gain: None,
        cases,
    })
}
