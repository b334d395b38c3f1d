//! What the pods' records leave out, where that is enough to spoil a figure.

use std::collections::{BTreeMap, BTreeSet};

use super::super::marks::*;
use super::coverage::Coverage;
use super::pods::is_work;
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Level, Names, Node, Pod, PoolId, Record, Span, Window};

/// Of one pool's pods that are work, and known only from series.
#[derive(Default)]
struct Tally {
    pods: usize,
    ran: Span,
    /// Those that only one sample caught.
    glimpsed: usize,
    of_jobs: usize,
    completed: usize,
    of_unknown_owner: usize,
    /// The time from the end of one of a pod's containers to its last sample.
    maybe_running: Span,
}

pub(super) fn of_pods(
    pods: &[Pod],
    homes: &[Option<usize>],
    lives: &[Node],
    coverage: &Coverage,
    names: &Names,
) -> Vec<Flaw> {
    let (mut tallies, mut lost) = (BTreeMap::<PoolId, Tally>::new(), Vec::new());
    for (pod, home) in pods
        .iter()
        .zip(homes)
        .filter(|(pod, _)| is_work(pod, names))
    {
        let has_run = pod.bound.or(pod.started).is_some() || !pod.node.is_none();
        match home.filter(|_| pod.bound.or(pod.started).is_some()) {
            Some(place) if !pod.has(SPEC) => tallies
                .entry(lives[place].group)
                .or_default()
                .add(pod, coverage, names),
            None if has_run && coverage.during.contains(pod.time() + coverage.step * 2) => {
                lost.push((pod, *home))
            }
            _ => {}
        }
    }
    let of_pool = |(&pool, tally): (&PoolId, &Tally)| {
        Some(tally.flaw(coverage.step)?.in_pools([&names[pool]]))
    };
    let mut flaws = Vec::from_iter(tallies.iter().filter_map(of_pool));
    let is_homeless =
        |(pod, home): &mut (&Pod, Option<usize>)| home.is_none() && !pod.node.is_none();
    let homeless = Vec::from_iter(lost.extract_if(.., is_homeless).map(|(pod, _)| pod));
    flaws.extend(of_homeless(&homeless, pods, homes, lives, names));
    let message = "Some pods have no node or no start on record. Export kube_pod_info and kube_pod_start_time for the same time as the other series.";
    let unplaced = Vec::from_iter(lost.into_iter().map(|(pod, _)| pod));
    flaws.extend(of_some(&unplaced, message).map(|flaw| flaw.spoiling(Spoils::OF_TASKS)));
    flaws
}

fn of_some(pods: &[&Pod], message: &str) -> Option<Flaw> {
    let times = pods
        .iter()
        .map(|pod| Window::new(pod.created.unwrap_or(pod.time()), pod.time()));
    let flaw = Flaw::new(FlawKind::UnplacedRuns, message).during(times.reduce(Window::hull)?);
    Some(flaw.of_records(pods.len()))
}

/// A DaemonSet puts a pod on every node, so a node with none lived while no pods were recorded, as between two
/// watches.
pub(super) fn of_bare_nodes(
    pods: &[Pod],
    homes: &[Option<usize>],
    lives: &[Node],
    coverage: &Coverage,
    names: &Names,
) -> Vec<Flaw> {
    const SHORTEST_LIFE: Span = Span::secs(120);
    let mut has_agent = vec![false; lives.len()];
    for (pod, home) in pods.iter().zip(homes) {
        if let Some(place) = home.filter(|_| is_of_the_node(&names[pod.owner])) {
            has_agent[place] = true;
        }
    }
    let mut by_pool = BTreeMap::<PoolId, (usize, Vec<Window>)>::new();
    for (life, has_agent) in lives.iter().zip(has_agent) {
        let Some((ready, gone)) = life.ready.zip(life.gone) else {
            continue;
        };
        let (up, (all, bare)) = (
            Window::new(ready, gone),
            by_pool.entry(life.group).or_default(),
        );
        if coverage.during.clip(up) == up && up.length() > SHORTEST_LIFE.max(coverage.step * 3) {
            *all += 1;
            bare.extend((!has_agent && !coverage.is_in_a_hole(ready)).then_some(up));
        }
    }
    let bare = by_pool
        .into_values()
        .filter(|(all, bare)| bare.len() * 2 < *all)
        .flat_map(|(_, bare)| bare);
    let message = "Some nodes had no pod at all, not even a DaemonSet's, so the pods' records have a hole. Export them again for that time, or choose one side with --since or --until.";
    let flaw = |during| {
        Flaw::new(FlawKind::MissingJobs, message)
            .during(during)
            .spoiling(Spoils::OF_TASKS)
    };
    Level::of(bare).stretches().into_iter().map(flaw).collect()
}

/// A pod on a node that no export has is of a group that was left out, or else of any pool in which its kind ran.
fn of_homeless(
    homeless: &[&Pod],
    pods: &[Pod],
    homes: &[Option<usize>],
    lives: &[Node],
    names: &Names,
) -> Vec<Flaw> {
    let mut by_kind = BTreeMap::<String, Vec<&Pod>>::new();
    for &pod in homeless {
        by_kind
            .entry(kind_of(&names[pod.name]))
            .or_default()
            .push(pod);
    }
    let (mut by_pool, mut seen) = (BTreeMap::<PoolId, Vec<&Pod>>::new(), BTreeSet::new());
    for (pod, home) in pods.iter().zip(homes) {
        if let Some(place) = home.filter(|_| !by_kind.is_empty())
            && let Some((kind, alike)) = by_kind.get_key_value(&kind_of(&names[pod.name]))
            && seen.insert((lives[place].group, kind))
        {
            by_pool.entry(lives[place].group).or_default().extend(alike);
        }
    }
    let message = "Some pods ran on nodes that no export has. A list of nodes lacks those that were deleted, so export kube_node_created for the same time as the pods.";
    let flaw = |(pool, own): (PoolId, Vec<&Pod>)| {
        Some(
            of_some(&own, message)?
                .spoiling(Spoils::ALL)
                .in_pools([&names[pool]]),
        )
    };
    by_pool.into_iter().filter_map(flaw).collect()
}

impl Tally {
    fn add(&mut self, pod: &Pod, coverage: &Coverage, names: &Names) {
        let (sampled, owner) = (pod.sampled.unwrap_or_default(), &names[pod.owner]);
        let (start, end) = (
            pod.started.or(pod.bound).unwrap_or(sampled.since),
            pod.finished.unwrap_or(sampled.until),
        );
        let has_own_end = pod.finished.is_some_and(|end| end <= sampled.until);
        self.pods += 1;
        self.ran += Window::new(start, end).length();
        self.glimpsed += usize::from(sampled.length() == Span::ZERO && pod.finished.is_some());
        self.of_jobs += usize::from(owner == "Job" && !pod.has(PHASED));
        self.completed += usize::from(has_own_end);
        self.of_unknown_owner += usize::from(!pod.has(OWNER_KNOWN));
        // A Job's pod is kept once it has finished, where a runner's is deleted.
        if has_own_end && pod.has(SEVERAL_CONTAINERS) && !pod.has(PHASED) && owner != "Job" {
            self.maybe_running += Window::new(end + coverage.step, sampled.until).length();
        }
    }

    fn flaw(&self, step: Span) -> Option<Flaw> {
        /// So many Jobs that none is seen to complete are not all deleted in time.
        const MANY_JOBS: usize = 50;
        let unknown = |message: &str| Some(Flaw::missing_fact(message).spoiling(Spoils::OF_TASKS));
        let is_much = |part: f64, whole: f64, spoil: Spoil| part > spoil.tolerance() * whole;
        // About one pod is missed for every two that are only just caught.
        let (missed, pods) = (self.glimpsed as f64 / 2.0, self.pods as f64);
        let too_coarse = format!(
            "Samples are {:.0} s apart, and many pods are in only one, so shorter ones are missing. Export the series with a shorter step, or add a watch of the pods.",
            step.as_secs()
        );
        if is_much(self.of_unknown_owner as f64, pods, Spoil::Workload) {
            unknown(
                "Nothing tells work from the pods of DaemonSets. Export kube_pod_info or kube_pod_owner.",
            )
        } else if self.of_jobs >= MANY_JOBS && self.completed == 0 {
            unknown(
                "Nothing shows when the pods of Jobs finished, and a finished one stays in the series. Export kube_pod_completion_time and kube_pod_status_phase.",
            )
        } else if is_much(
            self.maybe_running.as_secs(),
            self.ran.as_secs(),
            Spoil::Workload,
        ) {
            unknown(
                "Some pods have several containers, and the series give only the end of one. Export kube_pod_status_phase too.",
            )
        } else if is_much(missed, pods, Spoil::Advice) {
            Some(Flaw::new(FlawKind::MissingJobs, too_coarse).spoiling(Spoils::OF_TASKS))
        } else {
            let of_count = Flaw::new(FlawKind::MissingJobs, too_coarse)
                .spoiling(Spoils::of([Spoil::Workload]));
            is_much(missed, pods, Spoil::Workload).then_some(of_count)
        }
    }
}
