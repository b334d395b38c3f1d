//! What the pods of one kind show together, where no record says it of each: that they keep room for others, or that
//! they cannot be evicted.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::super::marks::*;
use super::super::read::names_a_placeholder;
use crate::record::{Name, Names, Pod, Span, Time};
use crate::stats;

/// A controller replaces a pod this soon after it is preempted.
const AT_ONCE: Span = Span::secs(5);
/// The pod that preempts it is bound once it has gone, which takes up to its grace period.
const GRACE: Span = Span::secs(35);
const FEWEST_PREEMPTIONS: usize = 10;

/// `logged` has the marks that the autoscaler's log gives each kind.
pub(super) fn mark(pods: &mut [Pod], logged: &BTreeMap<&str, u16>, names: &Names) {
    let mut by_kind: HashMap<String, Vec<usize>> = HashMap::default();
    for (place, pod) in pods.iter().enumerate() {
        if !logged.is_empty() || keeps_a_service(&names[pod.owner]) {
            by_kind
                .entry(kind_of(&names[pod.name]))
                .or_default()
                .push(place);
        }
    }
    let is_job =
        |pod: &&Pod| !keeps_a_service(&names[pod.owner]) && !is_of_the_node(&names[pod.owner]);
    let arrivals = pods
        .iter()
        .filter(is_job)
        .filter_map(|pod| Some((pod.node, pod.bound?, pod.created?)));
    let arrivals = stats::sorted(arrivals);
    for (kind, places) in by_kind {
        let alike = || places.iter().map(|&place| &pods[place]);
        let is_guessed = |pod: &Pod| !pod.has(SPEC) && keeps_a_service(&names[pod.owner]);
        let gives_way = is_preempted_as_a_rule(
            &Vec::from_iter(alike().filter(|pod| is_guessed(pod))),
            &arrivals,
        );
        let is_protected = logged.get(&*kind).is_some_and(|marks| marks & EVICTED == 0)
            && !differ_in_protection(alike(), names);
        for &place in &places {
            let pod = &mut pods[place];
            let is_lowly = pod.has(LOW_PRIORITY) && keeps_a_service(&names[pod.owner])
                || is_guessed(pod) && (gives_way || names_a_placeholder(&names[pod.name]));
            pod.marks |= mark_if(is_lowly, PLACEHOLDER) | mark_if(is_protected, BLOCKS_REMOVAL);
        }
    }
}

/// Whether some are seen to be protected and others are not. The log then speaks only of the first.
fn differ_in_protection<'a>(alike: impl Iterator<Item = &'a Pod> + Clone, names: &Names) -> bool {
    let is_protected = |pod: &Pod| {
        pod.has(NOT_SAFE_TO_EVICT | LOCAL_STORAGE)
            || pod.has(OWNER_KNOWN) && names[pod.owner].is_empty()
    };
    let has_annotation_series = alike
        .clone()
        .any(|pod| pod.has(NOT_SAFE_TO_EVICT) && !pod.has(SPEC));
    let is_unprotected = |pod: &Pod| (pod.has(SPEC) || has_annotation_series) && !is_protected(pod);
    alike.clone().any(is_protected) && { alike }.any(is_unprotected)
}

/// Whether most of them end as a job arrives on their node, and are replaced at that very time. `arrivals` has the
/// node, the binding and the creation of each job, in order.
fn is_preempted_as_a_rule(alike: &[&Pod], arrivals: &[(Name, Time, Time)]) -> bool {
    let creations = stats::sorted(alike.iter().filter_map(|pod| pod.created));
    let is_replaced_at = |at: Time| {
        let next = creations.get(creations.partition_point(|&created| created < at - AT_ONCE));
        next.is_some_and(|&created| created <= at + AT_ONCE)
    };
    let was_preempted = |pod: &&&Pod| {
        let last = pod.sampled.unwrap_or_default().until;
        let first =
            arrivals.partition_point(|&(node, bound, _)| (node, bound) < (pod.node, last - GRACE));
        let mut near = arrivals[first..]
            .iter()
            .take_while(|&&(node, bound, _)| node == pod.node && bound <= last + pod.step + GRACE);
        near.any(|&(_, bound, created)| is_replaced_at(created) || is_replaced_at(bound))
    };
    let placed = Vec::from_iter(alike.iter().filter(|pod| !pod.node.is_none()).copied());
    let preempted = placed.iter().filter(was_preempted).count();
    preempted >= FEWEST_PREEMPTIONS && preempted * 2 > placed.len()
}
