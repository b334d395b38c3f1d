//! At the cap, a node of the wrong size boots.

use std::collections::BinaryHeap;

use super::{Case, Check, FEWEST_CASES, Scene, Symptom};
use crate::record::Window;
use crate::stats;

pub(super) const CHECK: Check = Check {
    kind: "size_mismatch",
    needs_logs: true,
    needs_queue: true,
    find,
};

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let waiters = Vec::from_iter(scene.waiters().filter(|job| !job.size.is_none()));
    let launches: Vec<_> = scene
        .launched()
        .filter(|life| !life.instance_type.is_none())
        .collect();
    let (mut arrived, mut waiting, mut cases) = (0, BinaryHeap::new(), Vec::new());
    for (requested, place) in stats::sorted(
        launches
            .iter()
            .enumerate()
            .map(|(place, life)| (scene.requested(life), place)),
    ) {
        let life = launches[place];
        while let Some(job) = waiters
            .get(arrived)
            .filter(|job| job.task.arrival <= requested)
        {
            waiting.push((job.task.priority, job.started, arrived));
            arrived += 1;
        }
        // A task that starts soon has a node on its way, and is not the one that loses.
        while waiting
            .peek()
            .is_some_and(|&(_, started, _)| started <= requested + scene.time_to_serve())
        {
            waiting.pop();
        }
        let Some(top) = waiting.peek().map(|&(.., place)| waiters[place]) else {
            continue;
        };
        let served = life
            .stints
            .first()
            .and_then(|stint| scene.history.run_of(life, stint)?.priority);
        let filled_pool = scene.is_at_cap(life.start + scene.fit.model.facts.pass_interval / 2);
        if filled_pool && top.size != life.instance_type && served < Some(top.task.priority) {
            let held = life.span().clip(Window::new(life.start, top.started));
            cases.push(Case {
                during: held,
                task: top.task.id,
                ..Case::of_life(life, held.length())
            });
        }
    }
    (cases.len() >= FEWEST_CASES).then(|| Symptom {
        evidence: format!(
            "{} nodes filled the pool to its cap while a more important task waited for another \
             size. The hours are their time until that task started.",
            cases.len()
        ),
        remedy: "Boot only for the top-priority tasks that fit under the cap, and stop idle nodes \
                 of other sizes to make room."
            .into(),
        gain: None,
        cases,
    })
}
