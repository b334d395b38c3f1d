//! What only an Arvados history shows.

use std::collections::BTreeSet;

use crate::fit::{Clues, Sample};
use crate::flaw::{Flaw, FlawKind};

pub(super) fn of(sample: &Sample<'_>) -> Clues {
    Clues {
        site: cluster_id(sample),
        flaw: sharing(sample).map(|why| Flaw::new(FlawKind::Unmodelled, why)),
        ..Clues::default()
    }
}

/// Every container's id starts with its cluster's.
fn cluster_id(sample: &Sample<'_>) -> Option<String> {
    let history = sample.history;
    let tasks = history
        .runs
        .iter()
        .map(|run| run.task)
        .chain(history.events.iter().map(|event| event.task));
    let ids: BTreeSet<&str> = tasks
        .filter_map(|task| Some(history.names[task].split_once("-dz642-")?.0))
        .collect();
    let is_plain =
        |id: &&&str| id.len() == 5 && id.bytes().all(|letter| letter.is_ascii_alphanumeric());
    ids.first()
        .filter(is_plain)
        .filter(|_| ids.len() == 1)
        .map(|&id| id.to_owned())
}

/// Since December 2025 the dispatcher packs containers by their cores and memory, which its log
/// does not give.
fn sharing(sample: &Sample<'_>) -> Option<String> {
    let shared = sample
        .lives
        .iter()
        .filter(|life| life.concurrency() > 1)
        .count();
    (shared > 0).then(|| {
        format!(
            "{shared} of {} instances ran several containers at once. Their hours are counted \
             rightly, but that packing is not modelled: a replay gives each container an instance \
             to itself. For advice, choose a period in which MaxRunningContainersPerInstance was \
             1.",
            sample.lives.len()
        )
    })
}
