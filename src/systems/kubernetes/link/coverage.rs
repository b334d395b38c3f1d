//! The time for which the exports have both the nodes and the pods.

use std::collections::BTreeSet;

use super::super::marks::{SEEN_UNBOUND, SPEC, is_of_the_node};
use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Level, Names, Node, Pod, Record, Span, Time, Window};
use crate::stats;

/// Where no pod is always there, a cluster may go this long without one.
const LULL: Span = Span::secs(3 * 3600);
/// A pod that waited longer for its node may have been waiting before the watch began.
const SOON_BOUND: Span = Span::secs(15 * 60);
/// Prometheus itself looks back this far for a sample.
const SHORTEST_HOLE: Span = Span::secs(300);

pub(super) struct Coverage {
    pub during: Window,
    /// Over time, and not only at one moment.
    pub has_pods: bool,
    /// The times of the last samples.
    pub node_series_end: Time,
    pub pod_series_end: Time,
    /// Between samples.
    pub step: Span,
    /// In order.
    pub holes: Vec<Window>,
    /// By how much the nodes' or the pods' records reach beyond it.
    left_out: Span,
}

impl Coverage {
    /// `gaps` are those within the samples of one pod or one node.
    pub fn of(
        lives: &[Node],
        pods: &[Pod],
        gaps: &[Window],
        names: &Names,
    ) -> Result<Coverage, Box<Flaw>> {
        let steps = lives
            .iter()
            .map(|life| life.step)
            .chain(pods.iter().map(|pod| pod.step));
        let step = stats::median(steps.filter(|&step| step > Span::ZERO)).unwrap_or_default();
        let node_series = lives
            .iter()
            .filter_map(|life| life.sampled)
            .reduce(Window::hull);
        let pod_series = pods
            .iter()
            .filter_map(|pod| pod.sampled)
            .reduce(Window::hull);
        let watch = watched(pods);
        let mut of_nodes = lives
            .iter()
            .filter(|life| life.heard.is_some())
            .map(|life| {
                Window::new(
                    life.launched.or(life.created).unwrap_or(life.at),
                    life.time(),
                )
            });
        let of_nodes = of_nodes
            .next()
            .map(|first| of_nodes.fold(first, Window::hull));
        // A watch or a log is silent while no node changes.
        let of_nodes = of_nodes.map(|own| {
            [watch, pod_series]
                .into_iter()
                .flatten()
                .fold(own, |own, pods| {
                    Window::new(
                        own.since,
                        if pods.until - own.until <= LULL || watch.is_some() {
                            own.until.max(pods.until)
                        } else {
                            own.until
                        },
                    )
                })
        });
        let nodes = node_series.into_iter().chain(of_nodes).reduce(Window::hull);
        let nodes = nodes.ok_or_else(|| lacking(NO_NODES))?;

        let has_agents = pods
            .iter()
            .any(|pod| pod.sampled.is_some() && is_of_the_node(&names[pod.owner]));
        let near = |end: Time, wider: Time, slack: Span| {
            if (wider - end).abs() <= slack {
                wider
            } else {
                end
            }
        };
        let slack = if has_agents { step * 2 } else { LULL };
        let of_series = pod_series
            .filter(|all| all.length() > Span::ZERO)
            .map(|all| {
                Window::new(
                    near(all.since, nodes.since, slack),
                    near(all.until, nodes.until, slack),
                )
            });
        let of_watch = watch.map(|all| Window::new(all.since, near(all.until, nodes.until, LULL)));
        let sources = Level::of(of_series.into_iter().chain(of_watch)).stretches();
        let of_pods = sources.iter().copied().reduce(Window::hull);
        // Only the series of nodes show for themselves what time they cover.
        let of_pods = of_pods.or(node_series.filter(|all| all.length() > Span::ZERO));
        let of_pods = of_pods.ok_or_else(|| lacking(NO_PODS))?;
        if !nodes.meets(of_pods) {
            return Err(lacking(APART));
        }

        let between = sources
            .windows(2)
            .map(|pair| Window::new(pair[0].until, pair[1].since));
        let is_watched = |gap: &Window| {
            of_watch.is_some_and(|all| all.since <= gap.since && gap.until <= all.until)
        };
        let gaps = gaps
            .iter()
            .copied()
            .chain(between)
            .chain(outages(lives, pods, step, names));
        let holes =
            gaps.filter(|gap| gap.length() > SHORTEST_HOLE.max(step * 3) && !is_watched(gap));
        let (during, sampled) = (
            nodes.clip(of_pods),
            node_series.map_or(of_pods, |all| all.hull(of_pods)),
        );
        Ok(Coverage {
            during,
            node_series_end: node_series.map_or(Time::LATEST, |all| all.until),
            pod_series_end: pod_series.map_or(Time::LATEST, |all| all.until),
            has_pods: !sources.is_empty(),
            step,
            holes: Level::of(holes).stretches(),
            left_out: (sampled.length() - during.length()).max(nodes.until - during.until),
        })
    }

    pub fn is_in_a_hole(&self, at: Time) -> bool {
        self.holes.iter().any(|hole| hole.contains(at))
    }

    pub fn holes(&self) -> impl Iterator<Item = Flaw> {
        self.holes.iter().map(|&hole| {
            let message = format!(
                "The cluster's series have a hole from {} to {}. Export that time, or choose one side with --since or --until.",
                hole.since, hole.until
            );
            Flaw::new(FlawKind::Hole, message).during(hole)
        })
    }

    /// A file that ends early shortens the time that is covered, and so costs the machines' hours too.
    pub fn widen(&self, flaws: &mut [Flaw]) {
        let is_of_the_end = |flaw: &&mut Flaw| {
            self.left_out > Span::ZERO
                && flaw.file.is_some()
                && flaw.during.until > self.during.until
        };
        (flaws.iter_mut().filter(is_of_the_end)).for_each(|flaw| flaw.spoils = Spoils::ALL);
    }

    pub fn note(&self) -> Option<String> {
        (self.left_out > Span::HOUR).then(|| {
            format!(
                "the exports have both the nodes and the pods only from {} to {}, so the cluster's figures are of that time",
                self.during.since, self.during.until
            )
        })
    }
}

const NO_NODES: &str = "The cluster's nodes are in no input. Add the series kube_node_created, a watch of the nodes, or Karpenter's log.";
const NO_PODS: &str = "No input has the cluster's pods over time, so what its nodes did is unknown. Add the pods' series from Prometheus's query_range, or a watch of the pods.";
const APART: &str = "The cluster's nodes and its pods were exported for different times. Export both for the same time.";

fn lacking(message: &str) -> Box<Flaw> {
    Box::new(Flaw::new(FlawKind::UnplacedRuns, message).in_pools(["(the cluster)"]))
}

/// The times with no sample of any node, unless the cluster may just have had none. It had some if a node was made
/// well within such a time, or if a pod was at work as the samples stopped.
fn outages(lives: &[Node], pods: &[Pod], step: Span, names: &Names) -> Vec<Window> {
    /// The last node can be reclaimed under its pods, but another then comes sooner than this.
    const REPLACED: Span = Span::secs(30 * 60);
    let sampled = Level::of(lives.iter().filter_map(|life| life.sampled)).stretches();
    let first_seen = lives
        .iter()
        .filter_map(|life| Some((life.sampled?.since, life.created?)));
    let late = first_seen.filter(|&(seen, created)| seen - created > SHORTEST_HOLE.max(step * 3));
    let late = BTreeSet::from_iter(late.map(|(seen, _)| seen));
    let at_work = pods.iter().filter(|pod| {
        pod.started.is_some() && pod.finished.is_none() && !is_of_the_node(&names[pod.owner])
    });
    let cut = BTreeSet::from_iter(at_work.filter_map(|pod| Some(pod.sampled?.until)));
    let silences = sampled
        .windows(2)
        .map(|pair| Window::new(pair[0].until, pair[1].since));
    let is_outage = |silence: &Window| {
        late.contains(&silence.until) || silence.length() > REPLACED && cut.contains(&silence.since)
    };
    silences.filter(is_outage).collect()
}

/// A watch does not say when it began, and lacks the pods that were deleted before then. So it counts from the
/// first pod that it saw arrive.
fn watched(pods: &[Pod]) -> Option<Window> {
    let arrival = |pod: &Pod| {
        pod.created
            .filter(|&created| pod.bound.is_some_and(|bound| bound - created <= SOON_BOUND))
    };
    let since = pods
        .iter()
        .filter(|pod| pod.has(SEEN_UNBOUND))
        .filter_map(arrival)
        .min()?;
    let times = pods
        .iter()
        .filter(|pod| pod.has(SPEC))
        .flat_map(|pod| [pod.created, pod.bound, pod.started, pod.finished]);
    Some(Window::new(since, times.flatten().max()?))
}
