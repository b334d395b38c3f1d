//! Idle workers beside tasks that they could run.

use std::collections::BTreeSet;

use super::holdup::Holdup;
use super::{Case, Check, FEWEST_CASES, Scene, Symptom, overlaps, wait_of};
use crate::record::{Level, Name, Span, Window};
use crate::timeline::Life;
use crate::waste::{Hold, LONGEST_PICKUP as PATIENCE};

pub(super) const CHECK: Check = Check {
    kind: "head_of_line_blocking",
    needs_logs: true,
    needs_queue: true,
    find,
};

/// It must cost one hour in this many, as lost lines make the odd run look like idle time.
const ONE_HOUR_IN: i64 = 200;

/// The overlaps that are too long to be chance.
fn long_overlaps(spell: Window, stretches: &[Window]) -> impl Iterator<Item = Window> {
    overlaps(spell, stretches).filter(|both| both.length() > PATIENCE)
}

/// Each long wait of a machine that `counts` beside a task that it could run.
pub(super) fn blocked_spells(scene: &Scene<'_>, counts: impl Fn(&Life) -> bool) -> Vec<Case> {
    let (mut sizes, mut cases) = (BTreeSet::<Name>::new(), Vec::new());
    sizes.extend(scene.waiters().map(|job| job.size));
    for size in sizes {
        let waits = scene.waiters().filter(|job| job.size == size).map(wait_of);
        let able = scene
            .lives
            .iter()
            .filter(|life| counts(life) && (size.is_none() || life.instance_type == size));
        let idles = able.flat_map(|life| {
            life.phases()
                .filter(|(phase, _)| phase.is_waiting())
                .map(move |(_, spell)| (life, spell))
        });
        let queued = Level::of(waits).stretches();
        cases.extend(idles.flat_map(|(life, spell)| {
            long_overlaps(spell, &queued).map(|during| Case {
                during,
                ..Case::of_life(life, during.length())
            })
        }));
    }
    cases
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    // A machine can also idle beside a task that a limit holds back, which is no fault of dispatch.
    let holdup = Holdup::of(
        scene,
        &[Hold::Free, Hold::Standby, Hold::PassedOver],
        PATIENCE,
    );
    (holdup.count() > 0).then_some(())?;
    let cases = blocked_spells(scene, |life| scene.is_sound(life));
    let spells = cases.iter().filter(|case| case.lost > Span::ZERO);
    let (count, lost) = (
        spells.clone().count(),
        spells.clone().map(|case| case.lost).sum::<Span>(),
    );
    let blocked = Level::of(spells.map(|case| case.during));
    let on_top = scene
        .launched()
        .filter(|life| blocked.at(scene.requested(life)) > 0)
        .count();

    let total: Span = scene.lives.iter().map(|life| life.span().length()).sum();
    (count >= FEWEST_CASES && lost * ONE_HOUR_IN >= total).then(|| Symptom {
        evidence: format!(
            "{count} times a worker sat idle for over 2 minutes beside a task that it could run, \
             and {on_top} more were launched meanwhile.{}",
            holdup.size()
        ),
        remedy: "Look at what heads the queue at those times. Have the dispatcher go past a \
                 request that it cannot place, and have the launcher buy the kind of worker which \
                 that request needs."
            .into(),
        gain: scene.gain_without("those stalls", holdup.total()),
        cases: [cases, holdup.cases()].concat(),
    })
}
