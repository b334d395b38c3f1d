//! Instances alive far past their timeout, or billed and silent.

use super::{Case, Check, Finding, HourUnit, Scene, Symptom};
use crate::fit::Overstay;
use crate::record::{Window, part};
use crate::timeline::{Ending, Life};
use crate::waste::{NeverLogged, SILENCE};

const KIND: &str = "orphan";
const REMEDY: &str = "See why these did not stop: a worker that exits without powering off, or a \
                      machine that is halted and still allocated. Have the provisioner reap silent \
                      workers sooner.";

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
    let ways = [
        (idled, "waited far past the timeout"),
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
    Some(Symptom {
        cases,
        evidence,
        remedy: REMEDY.into(),
        gain: None,
    })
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
