//! The faults of a pool whose tasks share machines by what they request.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Case, Check, FEWEST_CASES, Scene, Symptom};
use crate::fit::check;
use crate::record::{Level, Quantities, Span, Window};
use crate::stats::{self, percent};
use crate::timeline::{Ending, Life, Phase, PhaseTotals, Stint, Tenant};

const fn check(kind: &'static str, find: fn(&Scene<'_>) -> Option<Symptom>) -> Check {
    Check {
        kind,
        needs_logs: true,
        needs_queue: false,
        find,
    }
}

pub(super) const CHECKS: [Check; 3] = [
    check("evictable_jobs", evictable_jobs),
    check("pinned_node", pinned_node),
    check("poor_fit", poor_fit),
];

/// A job this short ends before any usual timer has it evicted.
const BRIEF: Span = Span::MINUTE;
/// A pod pins a node once it has been alone there for this long, and for this many times the median job.
const PINNING: (Span, i64) = (Span::HOUR, 5);
/// One that requests more of its node makes use of it.
const SMALL_SHARE: f64 = 0.25;
/// One request fits badly if it has this share of the work, and leaves a full node emptier than the second.
const POOR_FIT: (f64, f64) = (0.7, 0.8);

fn pods<'a>(scene: &'a Scene<'_>, life: &'a Life) -> impl Iterator<Item = (&'a Stint, &'a Tenant)> {
    let inside = life
        .stints
        .iter()
        .filter(|stint| span_of(stint).meets(scene.window));
    inside.filter_map(|stint| Some((stint, scene.history.tenant_of(life, stint)?)))
}

fn span_of(stint: &Stint) -> Window {
    Window::new(stint.start, stint.finish)
}

fn has_turnover(scene: &Scene<'_>) -> bool {
    scene.lives.iter().any(|life| life.ending != Ending::Open)
}

fn evictable_jobs(scene: &Scene<'_>) -> Option<Symptom> {
    let (mut cases, mut evicted) = (Vec::new(), 0);
    for life in &scene.lives {
        for (stint, tenant) in pods(scene, life).filter(|(_, tenant)| !tenant.is_service) {
            let is_at_risk = tenant.is_evictable == Some(true) && span_of(stint).length() > BRIEF;
            evicted += usize::from(tenant.was_evicted);
            cases.extend((is_at_risk || tenant.was_evicted).then(|| Case {
                during: span_of(stint),
                lost: span_of(stint).length() * i64::from(tenant.was_evicted),
                worker: life.worker,
                task: stint.task,
                ..Case::default()
            }));
        }
    }
    let is_managed = has_turnover(scene) && scene.fit.model.current.idle_timeout.is_some();
    (cases.len() >= FEWEST_CASES && is_managed).then(|| Symptom {
        evidence: format!(
            "Nothing kept the autoscaler from evicting {} jobs in mid-run to empty their nodes. The records show {evicted} evictions, and the hours are the work that those lost.",
            cases.len()
        ),
        remedy: "Protect the jobs' pods from eviction.".into(),
        gain: None,
        cases,
    })
}

fn pinned_node(scene: &Scene<'_>) -> Option<Symptom> {
    let size = scene.history.packing()?.sizes[0].allocatable;
    let jobs = scene
        .lives
        .iter()
        .flat_map(|life| pods(scene, life))
        .filter(|(_, tenant)| !tenant.is_service);
    let usual = stats::median(jobs.map(|(stint, _)| span_of(stint).length()))?;
    let long = PINNING.0.max(usual * PINNING.1);
    let floor = scene.fit.model.current.min_capacity;
    let case = |life: &&Life| {
        let is_small_and_long = |&(stint, tenant): &(&Stint, &Tenant)| {
            span_of(stint).length() > long && tenant.requests.share_of(size) <= SMALL_SHARE
        };
        let (pinning, others): (Vec<_>, Vec<_>) = pods(scene, life).partition(is_small_and_long);
        let (longest, _) = pinning
            .iter()
            .max_by_key(|(stint, _)| span_of(stint).length())?;
        let busy = Level::of(others.iter().map(|(stint, _)| span_of(stint))).stretches();
        let together = pinning
            .iter()
            .filter(|(stint, _)| span_of(stint).meets(span_of(longest)));
        let requested = together.fold(Quantities::NONE, |sum, (_, tenant)| sum + tenant.requests);
        let during = span_of(longest).clip(scene.window);
        let shared = Vec::from_iter(super::overlaps(during, &busy));
        let starts = [during.since]
            .into_iter()
            .chain(shared.iter().map(|work| work.until));
        let alone = starts.zip(shared.iter().map(|work| work.since).chain([during.until]));
        let alone = alone.map(|(since, until)| Window::new(since, until));
        // A node that the least size keeps up in any case is not pinned.
        let pinned = alone.filter(|spell| {
            spell.length() > PINNING.0 && scene.alive.at(spell.since + spell.length() / 2) > floor
        });
        let lost: Span = pinned.map(Window::length).sum();
        (lost > Span::ZERO && requested.share_of(size) <= 2.0 * SMALL_SHARE).then_some(Case {
            during,
            lost,
            worker: life.worker,
            task: longest.task,
            ..Case::default()
        })
    };
    let cases = Vec::from_iter(scene.lives.iter().filter_map(case));
    (!cases.is_empty() && has_turnover(scene)).then(|| Symptom {
        evidence: format!(
            "A small pod that ran for long was all that kept a node up, on {} of {} nodes. The hours are those of the stretches of over an hour with no other work there, which no phase counts as overhead.",
            cases.len(),
            scene.lives.len()
        ),
        remedy: "Move those pods to nodes that are always up, with a node selector and a taint.".into(),
        gain: None,
        cases,
    })
}

fn poor_fit(scene: &Scene<'_>) -> Option<Symptom> {
    let packing = scene
        .history
        .packing()
        .filter(|packing| packing.sizes.len() == 1)?;
    let (room, mut work) = (packing.room(0), BTreeMap::<u16, f64>::new());
    for (stint, tenant) in scene.lives.iter().flat_map(|life| pods(scene, life)) {
        *work.entry(tenant.lane).or_default() +=
            span_of(stint).length().as_secs() * tenant.requests.share_of(room);
    }
    let (&lane, &most) = work.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    let request = packing.request(lane);
    let count = request.count_in(room).filter(|&count| count > 0)?;
    let filled = f64::from(count) * request.share_of(room);
    (most >= POOR_FIT.0 * work.values().sum::<f64>() && filled < POOR_FIT.1 && has_turnover(scene))
        .then_some(())?;

    let smaller = request.zip(room.times(1.0 / f64::from(count + 1)), u32::min);
    let case = |life: &&Life| {
        let is_own = |(_, tenant): &(&Stint, &Tenant)| tenant.lane == lane;
        let running = Level::of(
            pods(scene, life)
                .filter(is_own)
                .map(|(stint, _)| span_of(stint).clip(scene.window)),
        );
        let turns = stats::sorted(running.changes_in(Window::ALL));
        let full = turns.windows(2).filter(|pair| running.at(pair[0]) >= count);
        let full: Span = full.map(|pair| pair[1] - pair[0]).sum();
        (full > Span::ZERO)
            .then(|| Case::of_life(life, Span::from_secs(full.as_secs() * (1.0 - filled))))
    };
    let cases = Vec::from_iter(scene.lives.iter().filter_map(case));
    let busy = PhaseTotals::of(scene.lives.iter().copied(), scene.window)[Phase::Task];
    (cases.len() >= FEWEST_CASES && busy > Span::ZERO && smaller.gpus == request.gpus).then(|| Symptom {
        evidence: format!(
            "Most pods request {}, and a node has {} for them. So {count} fit, and {:.0}% of a full node is left over. The hours are that share of the time in which nodes were full.",
            spoken(request),
            spoken(room),
            100.0 * (1.0 - filled)
        ),
        remedy: format!("If the jobs can do with it, request at most {}, so that {} fit. Or choose another node size, which the simulate command tries with --what-if node-size=2.", spoken(smaller), count + 1).into(),
        gain: gain_with(scene, lane, smaller),
        cases,
    })
}

fn spoken(amounts: Quantities) -> String {
    let gib = (f64::from(amounts.mib) / 102.4).floor() / 10.0;
    format!(
        "{} cores and {gib} GiB",
        f64::from(amounts.millicores / 10) / 100.0
    )
}

fn gain_with(scene: &Scene<'_>, lane: u16, request: Quantities) -> Option<String> {
    let (fit, mut world) = (scene.fit, scene.fit.model.clone());
    (fit.flaw.is_none() && !check::has_miss(&fit.check(scene.baseline()))).then_some(())?;
    *Arc::make_mut(world.workload.packing.as_mut()?)
        .requests
        .get_mut(usize::from(lane))? = request;
    let (today, then) = (
        scene.baseline().figures.billed_hours,
        world.trial(&world.current).figures.billed_hours,
    );
    Some(format!(
        "With the smaller request, and jobs that take no longer, the replay bills {:.0}% fewer hours.",
        percent(today - then, today)
    ))
}
