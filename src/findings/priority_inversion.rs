//! Less important work starts while more important work goes on waiting.

use super::{Case, Check, FEWEST_CASES, Scene, Symptom};
use crate::record::{Span, Window};

pub(super) const CHECK: Check = Check {
    kind: "priority_inversion",
    needs_logs: false,
    needs_queue: true,
    find,
};

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    // On shared nodes, filling gaps with small jobs is what the scheduler is meant to do.
    let jobs = if scene.fit.basis.hardware {
        &[][..]
    } else {
        &scene.fit.jobs[..]
    };
    // For each start, the next one of a lower priority, so that runs of no use can be jumped.
    let (mut next_lower, mut later) = (vec![jobs.len(); jobs.len()], Vec::<usize>::new());
    for (place, job) in jobs.iter().enumerate() {
        while let Some(earlier) =
            later.pop_if(|earlier| jobs[*earlier].task.priority > job.task.priority)
        {
            next_lower[earlier] = place;
        }
        later.push(place);
    }
    let overtaken = |job: &crate::fit::PastTask| {
        let mut place =
            jobs.partition_point(|other| other.started <= job.task.arrival + Span::SECOND);
        while jobs.get(place)?.task.priority >= job.task.priority {
            place = next_lower[place];
        }
        let during = Window::new(jobs[place].started, job.started);
        // A shorter wait is only that for a node of its own size.
        (during.length() > scene.time_to_serve()).then(|| Case {
            worker: jobs[place].worker,
            ..Case::of_wait(job, during)
        })
    };
    let cases: Vec<Case> = jobs.iter().filter_map(overtaken).collect();
    (cases.len() >= FEWEST_CASES).then(|| Symptom {
        evidence: format!(
            "{} tasks were overtaken by one of a lower priority, and then waited longer than a \
             new instance takes.",
            cases.len()
        ),
        remedy: "At the cap, give each free place to the most important task: visit queues in \
                 order of priority, and boot the sizes that the top tasks need.",
        cases,
    })
}
