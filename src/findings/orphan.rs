//! Instances alive far past their timeout, or billed and silent.

use super::{Case, Check, Finding, HourUnit, Scene, Symptom};
use crate::fit::Overstay;
use crate::knob::{Keyed, shared};
use crate::record::{Span, Window, part};
use crate::stats;
use crate::timeline::{Ending, Life, Phase};
use crate::waste::{NeverLogged, SILENCE};

const KIND: &str = "orphan";
const REMEDY: &str = "See why these did not stop: a worker that exits without powering off, or a \
                      machine that is halted and still allocated. Have the provisioner reap silent \
                      workers sooner.";

/// A wait outstays the timeout if this many machines fell idle later, and were stopped within it.
const OVERTAKERS: usize = 2;
/// Lost lines look like such a wait, but they do not befall one machine this often.
const FEWEST_OUTSTAYS: usize = 5;
/// Nor do they leave the others with under one such wait in this many.
const OTHERS_ONE_IN: usize = 4;

pub(super) const CHECK: Check = Check {
    kind: KIND,
    needs_logs: true,
    needs_queue: false,
    find,
};

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let overstayed = |&Overstay { worker, during }: &Overstay| Case {
        during,
        lost: during.clip(scene.window).length(),
        worker,
        ..Case::default()
    };
    let silent = |lives: &[&Life]| {
        let last = lives[lives.len() - 1];
        let on_bill = part(&scene.leaks, |(life, _)| life.worker, last.worker).first();
        let after_logs = last
            .stopped
            .map(|stopped| stopped - last.end())
            .max(on_bill.map(|&(_, time)| time));
        after_logs
            .filter(|&time| time > SILENCE && last.ending != Ending::Open)
            .map(|time| Case::of_life(last, time))
    };
    let mut cases: Vec<Case> = scene.fit.overstays.iter().map(overstayed).collect();
    let idled = cases.len();
    cases.extend(
        scene
            .lives
            .chunk_by(|a, b| a.worker == b.worker)
            .filter_map(silent),
    );
    let deaf_to_timer = ignoring_the_timeout(scene);
    let ways = [
        (idled, "waited far past the timeout"),
        (
            deaf_to_timer.len(),
            "went on taking work after waiting far past the timeout, while others were stopped",
        ),
        (
            cases.len() - idled,
            "ran for over 30 minutes that no log shows",
        ),
    ];
    let sentences = ways.into_iter().filter_map(|(count, way)| match count {
        0 => None,
        1 => Some(format!("One instance {way}.")),
        _ => Some(format!("{count} instances {way}.")),
    });
    let evidence = sentences.collect::<Vec<_>>().join(" ");
    cases.extend(deaf_to_timer);
    Some(Symptom {
        cases,
        evidence,
        remedy: REMEDY.into(),
        gain: None,
    })
}

/// The few machines whose own timer never runs out, in a pool that keeps none on purpose.
fn ignoring_the_timeout(scene: &Scene<'_>) -> Vec<Case> {
    let (fit, today) = (scene.fit, &scene.fit.model.current);
    let is_shown = |knob: &dyn Keyed, is_kept: bool| is_kept && !fit.is_tuned(knob);
    let keeps_some = is_shown(&shared::FLOOR, today.min_capacity > 0)
        || is_shown(&shared::SPARE, today.keeps_spare(fit.software));
    let has_timer = fit.model.obeys_timeout(today) && !fit.is_assumed(&shared::IDLE_TIMEOUT);
    let Some(timeout) = today.idle_timeout.filter(|_| has_timer && !keeps_some) else {
        return Vec::new();
    };
    let last_wait = |life: &&Life| Some((life.end() - life.last_wait?, life.end()));
    let last_waits = stats::sorted(scene.lives.iter().filter_map(last_wait));
    let is_overtaken = |wait: Window| {
        let later = &last_waits[last_waits.partition_point(|&(since, _)| since <= wait.since)..];
        let within = later.iter().take_while(|(since, _)| *since < wait.until);
        let mut stopped = within.filter(|(_, end)| *end < wait.until);
        stopped.nth(OVERTAKERS - 1).is_some()
    };
    let longest = (fit.model.facts.stopper.wait)(timeout) + fit.model.facts.lingering;
    let is_overdue = |&(phase, wait): &(Phase, Window)| {
        phase == Phase::Idle && wait.length() > longest + Span::MINUTE
    };
    let overdue = |life| Life::phases(life).filter(is_overdue).map(|(_, wait)| wait);
    let outstays = |&life| {
        (
            life,
            overdue(life).filter(|&wait| is_overtaken(wait)).count(),
        )
    };
    let (often, seldom): (Vec<_>, Vec<_>) = (scene.lives.iter().map(outstays))
        .filter(|&(_, count)| count > 0)
        .partition(|&(_, count)| count >= FEWEST_OUTSTAYS);
    let total = |lives: &[(&Life, usize)]| lives.iter().map(|(_, count)| count).sum::<usize>();
    if total(&seldom) * OTHERS_ONE_IN > total(&often) {
        return Vec::new();
    }
    let beyond = |wait: Window| {
        Window::new(wait.since + longest, wait.until)
            .clip(scene.window)
            .length()
    };
    let case = |&(life, _)| Case::of_life(life, overdue(life).map(beyond).sum());
    often.iter().map(case).collect()
}

pub(crate) fn never_logged(silent: &NeverLogged, window: Window) -> Finding {
    Finding {
        kind: KIND.into(),
        pool: None,
        hours: silent.uptime_hours,
        unit: HourUnit::Instance,
        window,
        evidence: format!(
            "{} instances are on the bill and in no log or run. Bills name no pool, so some may \
             be no workers at all.",
            silent.instances
        ),
        remedy: REMEDY.into(),
        instance_ids: silent.examples.clone(),
        ..Finding::default()
    }
}
