//! A provisioner that is late to answer a queue.

use super::{Case, Check, Scene, Symptom};
use crate::knob::shared;
use crate::record::{Level, Span, Window};
use crate::stats;

pub(super) const CHECK: Check = Check {
    kind: "slow_ramp",
    needs_logs: true,
    needs_queue: true,
    find,
};

/// People expect to wait this long for any launch.
const LEAST_PATIENCE: Span = Span::secs(90);
/// It is a habit of the provisioner's once it befalls this many tasks, and one in so many.
const HABIT: (usize, usize) = (5, 20);

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let (facts, census) = (&scene.fit.model.facts, &scene.fit.census);
    let pending = census
        .pending
        .as_ref()
        .filter(|_| scene.fit.basis.hardware != Some(true))?;
    let starting = Level::of(
        scene
            .launched()
            .map(|life| Window::new(scene.requested(life), life.ready.unwrap_or(life.end()))),
    );
    let rebooting = Level::of(scene.lives.iter().flat_map(|life| life.reboots()));
    // One pass may be just missed.
    let patience = (facts.pass_interval * 3 / 2).max(LEAST_PATIENCE);
    let neglected = |job: &&crate::fit::PastTask| {
        let next_launch = starting
            .starts
            .get(starting.started_by(job.task.arrival - Span::SECOND) as usize);
        let during = Window::new(
            job.task.arrival,
            next_launch.map_or(job.started, |&launch| launch.min(job.started)),
        );
        let at = during.since + patience;
        // Those ahead of it, and itself, that nothing on its way will take.
        let ahead = pending
            .started_by(job.task.arrival)
            .saturating_sub(census.running.started_by(at));
        let uncovered = ahead > (starting.at(at) + rebooting.at(at)) * facts.slots;
        (during.length() > patience && uncovered && census.idle.at(at) == 0 && !scene.is_at_cap(at))
            .then(|| Case::of_wait(job.task.id, during))
    };
    let cases: Vec<Case> = scene.waiters().iter().filter_map(neglected).collect();
    let usual = stats::median(cases.iter().map(|case| case.waited))?.as_secs();
    (cases.len() >= HABIT.0 && cases.len() * HABIT.1 >= scene.fit.jobs.len()).then(|| Symptom {
        evidence: format!(
            "{} of {} tasks waited, typically {usual:.0} s, with no instance idle or on its way \
             for them, room under the cap, and nothing launched.",
            cases.len(),
            scene.fit.jobs.len()
        ),
        remedy: match scene.fit.model.current.number(&shared::SCALING_RATIO) < 1.0 {
            true => {
                "Raise the scaling ratio, up to 1, or have the provisioner react sooner. The \
                     simulate command gives the cost in hours."
            }
            false => {
                "Have the provisioner react sooner: see how long its passes take, and whether \
                      the cloud refuses or delays its requests."
            }
        },
        cases,
    })
}
