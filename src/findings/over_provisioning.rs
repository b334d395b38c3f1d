//! Launches that turn out not to be needed.

use super::{Case, Check, Scene, Symptom, wait_of};
use crate::fit::{HANDED_OVER, STALE};
use crate::knob::Knob;
use crate::record::Level;
use crate::stats::percent;
use crate::timeline::Life;

pub(super) const CHECK: Check = Check {
    kind: "over_provisioning",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// Any pool loses a few races between a new instance and one that falls free.
const USUAL_PERCENT: f64 = 10.0;
const FEWEST_UNUSED: usize = 5;

/// The share moves by about a quarter from one week to the next.
const CLEAR_PERCENT: f64 = 13.0;

fn launched_for_work<'a>(scene: &Scene<'a>) -> Vec<&'a Life> {
    let launched = scene.launched();
    launched
        .filter(|life| !scene.refills_reserve(life) && scene.is_sound(life))
        .collect()
}

pub(super) fn is_marginal(scene: &Scene<'_>) -> bool {
    let for_work = launched_for_work(scene);
    let unused = for_work.iter().filter(|life| life.is_unused()).count();
    percent(unused as f64, for_work.len() as f64) < CLEAR_PERCENT
}

/// Whether the launches may be for spares that no config shows, as many answered no waiting task.
pub(super) fn may_be_spares(scene: &Scene<'_>) -> bool {
    /// Without spares, only a task that is served at once leaves its launch unexplained.
    const MOST_UNASKED_PERCENT: f64 = 25.0;
    let fit = scene.fit;
    let is_unstated_spare = |knob: &&Knob| knob.is_spare && fit.is_assumed(*knob);
    if !fit.knobs().own().iter().any(is_unstated_spare) {
        return false;
    }
    let waits = scene.waiters().map(wait_of);
    let queue = Level::of(waits.filter(|wait| wait.length() > HANDED_OVER));
    let is_unasked = |life: &&&Life| {
        let seen = scene.requested(life) - fit.model.facts.pass_interval - STALE;
        queue.started_by(life.start) == queue.ended_by(seen)
    };
    let launches = launched_for_work(scene);
    let unasked = launches.iter().filter(is_unasked).count();
    percent(unasked as f64, launches.len() as f64) > MOST_UNASKED_PERCENT
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let for_work = launched_for_work(scene);
    let cases: Vec<Case> = for_work
        .iter()
        .filter(|life| life.is_unused())
        .map(|life| Case::of_whole_life(life))
        .collect();
    let share = percent(cases.len() as f64, for_work.len() as f64);
    // A provisioner that makes up for broken machines overshoots, and they are the cause.
    let broken = scene
        .launched()
        .filter(|life| !scene.is_sound(life))
        .count();
    // Where nothing logs a registration, those whose jobs others took look just like surplus.
    let is_unproven = |life: &&&Life| life.is_unused() && life.is_ready_estimated;
    let may_be_broken = scene.launched().filter(|life| life.never_came_up()).count()
        >= FEWEST_UNUSED
        && for_work.iter().filter(is_unproven).count() * 2 > cases.len();
    (!may_be_broken).then_some(())?;
    (cases.len() >= FEWEST_UNUSED.max(broken) && share >= USUAL_PERCENT).then(|| Symptom {
        evidence: format!(
            "{} of {} launches ({share:.0}%) ran nothing. A boot takes {:.0} s, and by its end \
             other machines had taken the work.",
            cases.len(),
            for_work.len(),
            scene.fit.model.facts.bootstrap.median().as_secs()
        ),
        remedy: "Launch for fewer of the pending tasks (a lower scaling ratio or margin), have \
                 the provisioner count the instances on their way, or shorten the bootstrap. The \
                 simulate command gives the cost of each in waiting."
            .into(),
        gain: None,
        cases,
    })
}
