//! Machines that become ready and take no work, though there is some: a broken image, or wrong
//! credentials.

use std::collections::BTreeMap;

use super::head_of_line_blocking::blocked_spells;
use super::{Case, Check, FEWEST_CASES, Scene, Symptom, overlaps, wait_of};
use crate::record::{Level, Name, Span, Window};
use crate::timeline::Life;

pub(super) const CHECK: Check = Check {
    kind: "never_claims",
    needs_logs: true,
    needs_queue: false,
    find,
};

/// A sound worker asks for work within this of being ready.
const FIRST_POLL: Span = Span::secs(30);
const FEWEST: usize = 5;
/// Where the queue is not known, it takes this many launches in a row, over this long, with no task
/// started anywhere. A pool does not launch so for nothing.
const BARREN_ROW: (usize, Span) = (20, Span::secs(1800));

/// In order of worker, then of start.
pub(super) fn machines<'a>(scene: &Scene<'a>) -> Vec<&'a Life> {
    let mut found = match scene.fit.census.pending {
        Some(_) => beside_a_queue(scene),
        None => in_barren_rows(scene),
    };
    found.sort_by_key(|life| (life.worker, life.start));
    if found.len() < FEWEST {
        Vec::new()
    } else {
        found
    }
}

fn beside_a_queue<'a>(scene: &Scene<'a>) -> Vec<&'a Life> {
    let unused = || scene.lives.iter().copied().filter(|life| life.is_unused());
    if unused().count() < FEWEST {
        return Vec::new();
    }
    let mut waits: BTreeMap<Name, Vec<Window>> = BTreeMap::new();
    for job in scene.waiters() {
        waits.entry(job.size).or_default().push(wait_of(job));
    }
    let queued: BTreeMap<Name, Vec<Window>> = waits
        .into_iter()
        .map(|(size, waits)| (size, Level::of(waits).stretches()))
        .collect();
    let queues_for = |life: &Life| {
        let sizes = [Name::NONE, life.instance_type];
        sizes.map(|size| queued.get(&size)).into_iter().flatten()
    };
    let ignored_queue = |life: &&Life| {
        let Some(ready) = life.ready.filter(|&ready| life.end() - ready > FIRST_POLL) else {
            return false;
        };
        queues_for(life).any(|stretches| {
            let begun = &stretches[..stretches.partition_point(|stretch| stretch.since <= ready)];
            begun
                .last()
                .is_some_and(|stretch| stretch.until >= life.end().min(ready + FIRST_POLL * 4))
        })
    };
    let sure = unused().filter(ignored_queue).count();
    if sure < FEWEST {
        return Vec::new();
    }
    // If machines that do take work also wait beside the queue, it is the queue that is stuck.
    let spells = blocked_spells(scene, |life| !life.stints.is_empty());
    let blocked = spells.iter().filter(|case| case.lost > Span::ZERO).count();
    if blocked >= FEWEST_CASES.max(sure / 2) {
        return Vec::new();
    }
    // Once the fault is known, a shorter queue at any time in a machine's life shows it too.
    let passed_over_work = |life: &&Life| {
        let up = Window::new(life.ready.unwrap_or(life.end()), life.end());
        queues_for(life)
            .flat_map(|stretches| overlaps(up, stretches))
            .any(|both| both.length() > FIRST_POLL)
    };
    unused().filter(passed_over_work).collect()
}

fn in_barren_rows<'a>(scene: &Scene<'a>) -> Vec<&'a Life> {
    let is_for_work = |life: &&Life| life.ready.is_some() && !scene.refills_reserve(life);
    let mut launches: Vec<&Life> = scene.launched().filter(is_for_work).collect();
    launches.sort_by_key(|life| life.start);
    let started = |life: &Life| scene.fit.census.running.started_by(life.start);
    let rows = launches.chunk_by(|a, b| a.is_unused() && b.is_unused() && started(a) == started(b));
    let is_barren = |row: &&[&Life]| {
        row.len() >= BARREN_ROW.0 && row[row.len() - 1].start - row[0].start >= BARREN_ROW.1
    };
    rows.filter(is_barren).flatten().copied().collect()
}

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let deaf = scene.deaf.iter().copied();
    let grounds = match scene.fit.census.pending {
        Some(_) => "while tasks were waiting",
        None => "one after another, while no task started anywhere in the pool",
    };
    Some(Symptom {
        evidence: format!(
            "{} machines became ready and took no task, {grounds}.",
            scene.deaf.len()
        ),
        remedy: "See what was deployed when this began: a broken image, expired credentials, or \
                 workers that ask the wrong queue. Alert on a queue that grows while machines \
                 idle."
            .into(),
        gain: None,
        cases: deaf.map(Case::of_whole_life).collect(),
    })
}
