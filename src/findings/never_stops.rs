//! Rented machines that nothing stops.

use super::{Case, Check, Scene, Symptom};
use crate::knob::shared;
use crate::record::{Span, Window};
use crate::timeline::{Ending, Life, Phase};

pub(super) const CHECK: Check = Check {
    kind: "never_stops",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// Timeouts in common use are shorter, so only waiting beyond this is counted.
const LONG_WAIT: Span = Span::HOUR;
/// It is the pool's way if such waits take one hour in this many, and at most one life in so many
/// ends in a shutdown.
const ONE_HOUR_IN: i64 = 10;
const ONE_STOP_IN: usize = 10;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let (fit, current) = (scene.fit, &scene.fit.model.current);
    let is_all_floor = current.min_capacity >= scene.lives.len() as u32 * fit.model.facts.slots;
    let has_timer = current.idle_timeout.is_some() && !fit.is_assumed(&shared::IDLE_TIMEOUT);
    let stops = scene
        .lives
        .iter()
        .filter(|life| life.ending == Ending::Shutdown)
        .count();
    let is_untimed = !has_timer || stops == 0 && current.min_capacity == 0;
    (fit.basis.hardware != Some(true) && !is_all_floor && is_untimed).then_some(())?;

    let case = |life: &&Life| {
        let waits = life
            .phases()
            .filter(|(phase, _)| *phase == Phase::Idle || *phase == Phase::Unused);
        let beyond = waits.map(|(_, wait)| Window::new(wait.since + LONG_WAIT, wait.until));
        let lost: Span = beyond.map(|spell| spell.clip(scene.window).length()).sum();
        (lost > Span::ZERO).then(|| Case::of_life(life, lost))
    };
    let cases: Vec<Case> = scene.lives.iter().filter_map(case).collect();
    let lost: Span = cases.iter().map(|case| case.lost).sum();
    let total: Span = scene
        .lives
        .iter()
        .map(|life| life.span().clip(scene.window).length())
        .sum();
    let if_rented = if fit.basis.hardware.is_none() {
        " If they are your own, give --hardware."
    } else {
        ""
    };
    (stops * ONE_STOP_IN <= scene.lives.len() && lost * ONE_HOUR_IN >= total).then(|| Symptom {
        evidence: format!(
            "{stops} of {} machines logged a shutdown, and {} waited for over an hour at a \
             time. The hours are their waiting beyond that.{if_rented}",
            scene.lives.len(),
            cases.len()
        ),
        remedy: "Set an idle timeout, and check that a machine powers off when it runs out. The \
                 recommend command gives the value."
            .into(),
        gain: None,
        cases,
    })
}
