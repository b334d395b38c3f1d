//! What a cluster's history shows of its nodes, and when it cannot be replayed.

use super::knobs::*;
use super::link::DELETE_DELAY;
use super::lives::NO_LAUNCHES;
use super::occupancy::class_of;
use crate::config::Given;
use crate::fact::{self, Scheduler};
use crate::fit::{Clues, Delays, Fit, Found, Guess, OpenPoint, Sample, Source};
use crate::flaw::{Flaw, FlawKind};
use crate::knob::{Knob, Setting, shared};
use crate::record::{Level, Span, Time, Window};
use crate::replay::{Model, Settings, Task};
use crate::stats;
use crate::systems::rented::Needs;
use crate::timeline::{Ending, History, Life, Tenant};

const AUTOSCALER_NEEDS: Needs = Needs {
    machines: None,
    config: "cluster-autoscaler's Deployment or its Helm values",
    keys: &[&UNNEEDED_TIME, &DELAY_AFTER_ADD, &RECHECK],
};
const KARPENTER_NEEDS: Needs = Needs {
    machines: None,
    config: "the NodePool",
    keys: &[&CONSOLIDATE_AFTER],
};

/// Beyond this share of the jobs' time, or of the nodes, what the replay leaves out would tell.
const TELLING_SHARE: f64 = 0.1;
/// A pod that was bound this soon found a node with room.
const AT_ONCE: Span = Span::secs(2);

pub(super) fn of(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let is_karpenter = given.software == super::KARPENTER_NAME;
    let mut clues = if is_karpenter {
        KARPENTER_NEEDS
    } else {
        AUTOSCALER_NEEDS
    }
    .clues(sample, given);
    let (pick_up, first_pull) = starts(sample);
    let scan_interval = given
        .setting(&SCAN_INTERVAL)
        .and_then(|(value, _)| value.length());
    clues.lengths.extend([
        (
            &fact::PICK_UP,
            Found::measured(
                pick_up,
                "the mean wait of the pods that found a warm node with room",
            ),
        ),
        (
            &fact::FIRST_PULL,
            Found::measured(
                first_pull,
                "how much longer the first pod of a node took to start",
            ),
        ),
        (&fact::CLEANUP, Found::measured(Span::ZERO, "")),
        (
            &fact::LINGERING,
            Found::assumed(DELETE_DELAY, "from the taint to the call to the cloud"),
        ),
        (
            &fact::PASS_INTERVAL,
            Found::measured(scan_interval.unwrap_or(Span::secs(10)), ""),
        ),
    ]);
    clues.slots = sample.history.packing().map(|_| Found::measured(1, ""));
    let timeout = if is_karpenter {
        &CONSOLIDATE_AFTER
    } else {
        &UNNEEDED_TIME
    };
    clues.settings = vec![
        (
            &shared::IDLE_TIMEOUT,
            Found::assumed(timeout.default, "the program's default"),
        ),
        (&shared::MAX_TASKS, Found::measured(Setting::Unlimited, "")),
        (&shared::FLOOR, floor(sample, given, is_karpenter)),
    ];
    let has_starts = |(life, tenant): (&Life, &Tenant)| {
        life.stints
            .iter()
            .all(|stint| Some(stint.start) != tenant.bound)
    };
    let firsts = sample
        .lives
        .iter()
        .filter_map(|&life| Some((life, sample.history.tenant_of(life, life.stints.first()?)?)));
    clues.notes.extend((!{ firsts }.any(has_starts) && !sample.history.runs.is_empty()).then(|| {
        "No record gives the start of containers, so the pull of an image counts as work and not as waiting. Export kube_pod_container_state_started.".into()
    }));
    let lacks_boots = delays.bootstrap.source == Source::Assumed;
    clues.flaw = obstacle(sample, given, is_karpenter, lacks_boots)
        .or(clues.flaw)
        .or_else(|| evictions(sample, is_karpenter));
    clues
}

fn obstacle(
    sample: &Sample<'_>,
    given: &Given<'_>,
    is_karpenter: bool,
    lacks_boots: bool,
) -> Option<Flaw> {
    let unmodelled = |why: &str| Some(Flaw::new(FlawKind::Unmodelled, why));
    let is_static = sample
        .lives
        .iter()
        .all(|life| life.ending == Ending::Open && life.ready == Some(life.start));
    let (Some(occupancy), Some(packing)) = (&sample.history.occupancy, sample.history.packing())
    else {
        let why = "The replay packs pods by their requests. Export kube_pod_container_resource_requests and kube_node_status_allocatable, or watches of the pods and the nodes.";
        return Some(Flaw::missing_fact(why));
    };
    let is_odd = |&size: &_| class_of(size) != class_of(packing.sizes[0].allocatable);
    let odd = stats::mean(
        occupancy
            .allocatable
            .iter()
            .map(|size| f64::from(is_odd(size))),
    );
    if is_static && !is_karpenter && given.setting(&MAX_SIZE).is_none() {
        unmodelled(
            "No node came or went, and nothing shows that an autoscaler manages this group. If one does, give --current max-size=N and --bootstrap.",
        )
    } else if lacks_boots {
        Some(Flaw::missing_fact(NO_LAUNCHES))
    } else if !is_karpenter && odd > TELLING_SHARE {
        unmodelled(
            "Its nodes are of several sizes, where the replay launches one. Export the label that names each node's group, or choose a time with one size.",
        )
    } else {
        None
    }
}

/// The replay evicts nothing, so it is not of a pool whose jobs can be evicted.
fn evictions(sample: &Sample<'_>, is_karpenter: bool) -> Option<Flaw> {
    let history = sample.history;
    let time_of = |is_counted: &dyn Fn(Option<bool>) -> bool| {
        let is_it = |tenant: &Tenant| !tenant.is_service && is_counted(tenant.is_evictable);
        let runs = history
            .runs
            .iter()
            .filter(|run| history.tenant(run).is_some_and(is_it));
        let during = runs.filter_map(|run| Some(Window::new(run.started?, run.resolved?)));
        during
            .map(|run| run.clip(sample.window).length().as_secs())
            .sum::<f64>()
    };
    let [all, known, unknown] = [
        time_of(&|_| true),
        time_of(&|it| it == Some(true)),
        time_of(&|it| it.is_none()),
    ];
    let protection = match is_karpenter {
        true => {
            "the annotation karpenter.sh/do-not-disrupt: \"true\", or set consolidationPolicy to WhenEmpty"
        }
        false => "the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\"",
    };
    let is_so = "If something does protect them, such as a disruption budget, give --current safe-to-evict=false.";
    (known + unknown > TELLING_SHARE * all).then(|| match known >= unknown {
        true => Flaw::new(
            FlawKind::Unmodelled,
            format!("The autoscaler may evict its jobs in mid-run, and shorter timers would evict more. First give their pods {protection}. {is_so}"),
        ),
        false => Flaw::missing_fact(format!(
            "No export shows whether the autoscaler may evict its jobs in mid-run. Add a list or a watch of the pods{}. {is_so}",
            if is_karpenter { "" } else { ", or the autoscaler's log at --v=4" }
        )),
    })
}

/// From a pod's creation to its start where a warm node had room, and what a node's first pod takes beyond that.
fn starts(sample: &Sample<'_>) -> (Span, Span) {
    let (mut warm, mut cold) = (Vec::new(), Vec::new());
    for life in &sample.lives {
        for (place, stint) in life.stints.iter().enumerate() {
            let run = sample.history.run_of(life, stint);
            let bound = run.and_then(|run| sample.history.tenant(run)?.bound);
            match bound.zip(run.and_then(|run| run.scheduled)) {
                Some((bound, _)) if place == 0 && life.ready > Some(life.start) => {
                    cold.push(stint.start - bound)
                }
                Some((bound, created))
                    if bound - created <= AT_ONCE && bound >= life.stints[0].start =>
                {
                    warm.push(stint.start - created)
                }
                _ => {}
            }
        }
    }
    // The odd pod that waits long for an image says nothing of the others.
    let usual = |lengths: Vec<Span>| {
        let lengths = stats::sorted(lengths);
        let most = &lengths[..(lengths.len() * 19).div_ceil(20)];
        Span::from_secs(stats::mean(most.iter().map(|length| length.as_secs()))).max(Span::ZERO)
    };
    let pick_up = usual(warm);
    (pick_up, (usual(cold) - pick_up).max(Span::ZERO))
}

/// The size that the group never fell below, if an empty node outstayed every timer there.
fn floor(sample: &Sample<'_>, given: &Given<'_>, is_karpenter: bool) -> Found<Setting> {
    let none = Found::assumed(Setting::Count(0), "no least size was seen");
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    let inside = alive
        .ends
        .iter()
        .filter(|&&at| at + Span::HOUR < sample.window.until);
    let least = inside
        .chain([&sample.window.since])
        .map(|&at| alive.at(at))
        .min()
        .unwrap_or(0);
    let timer = |knob: &'static Knob| {
        given
            .setting(knob)
            .map_or(knob.default, |(value, _)| value)
            .length()
    };
    let timers: Option<Span> = [&UNNEEDED_TIME, &DELAY_AFTER_ADD, &RECHECK]
        .into_iter()
        .map(timer)
        .sum();
    let Some(longest) = timers.filter(|_| least > 0 && !is_karpenter) else {
        return none;
    };
    let mut spells = sample.lives.iter().flat_map(|life| life.phases());
    let outstays = |spell: Window| {
        spell.length() > longest * 2 && alive.at(spell.since + longest * 2) == least
    };
    match spells.any(|(phase, spell)| phase.is_waiting() && outstays(spell)) {
        true => Found::fitted(
            Setting::Count(least),
            "the group never fell below that, and empty nodes stayed there",
        ),
        false => none,
    }
}

/// No export says how the scheduler is set up.
pub(super) fn open_points(_: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
    let packs = Guess::default().with_fact(&fact::SCHEDULER, Setting::Choice(Scheduler::NAMES[1]));
    let is_open = fit.is_assumed(&fact::SCHEDULER)
        && fit.flaw.is_none()
        && fit
            .failure(&fit.check(&fit.model.trial(&fit.model.current)))
            .is_some();
    Vec::from_iter(is_open.then(|| OpenPoint::new([packs])))
}

pub(super) fn as_replayed(task: Task, history: &History<'_>) -> Task {
    let tenant = history
        .runs_of(task.id)
        .first()
        .and_then(|run| history.tenant(run));
    Task {
        lane: tenant.map_or(0, |tenant| tenant.lane),
        ..task
    }
}

/// A few jobs that can be evicted bar only the timers that they outlast.
pub(super) fn evicts_jobs(model: &Model, settings: &Settings) -> Option<String> {
    let (today, longest) = (
        &model.current,
        model.workload.packing.as_ref()?.longest_evictable,
    );
    let timeout = settings.idle_timeout?;
    let is_shorter = |knob: &Knob| settings.length(knob) < today.length(knob);
    let is_keener = today.idle_timeout.is_none_or(|today| timeout < today)
        || is_shorter(&DELAY_AFTER_ADD)
        || is_shorter(&RECHECK);
    (is_keener && longest > timeout).then(|| {
        format!(
            "Some of its jobs may be evicted, and run for up to {:.0} s, so these timers could end them in mid-run. Protect their pods from eviction first.",
            longest.as_secs()
        )
    })
}

/// The recheck timeout starts the clock late, and each launch then pauses all removals.
pub(super) fn reprieves(
    settings: &Settings,
    history: &History<'_>,
    idle_since: Time,
) -> Vec<(&'static Knob, Time)> {
    let slack = settings.length(&SCAN_INTERVAL) * 3 + DELETE_DELAY;
    let (delay, unneeded) = (
        settings.length(&DELAY_AFTER_ADD),
        settings.idle_timeout.unwrap_or_default(),
    );
    let rechecked = idle_since + unneeded + settings.length(&RECHECK) + slack;
    let elsewhere = history
        .packing()
        .filter(|_| !settings.is_on(&LOCAL_DELAY))
        .into_iter()
        .flat_map(|all| &all.other_launches);
    let launches = stats::sorted(
        history
            .lives
            .iter()
            .map(|life| life.start)
            .chain(elsewhere.copied()),
    );
    let later = |due: Time, launch: Time| {
        if launch <= due {
            due.max(launch + delay + slack)
        } else {
            due
        }
    };
    let paused = |due| launches.iter().copied().fold(due, later);
    // Where a pause held it in any case, that is the setting to name.
    let first = paused(idle_since + unneeded + slack);
    vec![
        (&DELAY_AFTER_ADD, first),
        (&RECHECK, rechecked),
        (&DELAY_AFTER_ADD, paused(rechecked)),
    ]
}
