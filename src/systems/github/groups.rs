//! Parts a pool by runner group, where its jobs cannot go from one group to another.
//!
//! A job does not say which group it asked for, or which its repository may use. But one that asks for no label has
//! asked for a group, and groups that can take each other's jobs soon do.

use std::collections::{BTreeMap, BTreeSet};

use super::jobs::{LABEL_JOINER, SELF_HOSTED};
use crate::record::{Name, Origin, PoolId, Records, Run};
use crate::stats;

/// Starts the label that stands for a group.
pub(in crate::systems) const GROUP: &str = "group:";
/// Until records are linked, a run's `builder` has its group's label, after this if it asked for nothing else.
pub(super) const ALONE: &str = "only ";

pub(super) fn part_by_group(records: &mut Records, is_ours: impl Fn(&Run) -> bool) {
    let Records {
        runs,
        names,
        origins,
        ..
    } = records;
    let mut has_parted = false;
    for runs in runs.chunk_by_mut(|a, b| a.pool == b.pool) {
        let group_of = |run: &Run| names[run.builder].trim_start_matches(ALONE).to_owned();
        let kinds = BTreeSet::from_iter(
            runs.iter()
                .filter(|run| run.started.is_some())
                .map(|run| run.builder),
        );
        let groups = BTreeSet::from_iter(
            kinds
                .iter()
                .map(|&kind| names[kind].trim_start_matches(ALONE)),
        );
        let job_of = |run: &Run| {
            (
                Origin::find(origins, run.task).map(|origin| (origin.repository, origin.workflow)),
                run.label,
            )
        };
        let mut homes = BTreeMap::<_, Name>::new();
        let may_part = groups.len() > 1 && groups.iter().all(|group| group.starts_with(GROUP));
        let mut by_label = runs
            .iter()
            .filter(|run| run.started.is_some() && !names[run.builder].starts_with(ALONE));
        if may_part
            && by_label.all(|run| *homes.entry(job_of(run)).or_insert(run.builder) == run.builder)
        {
            // One that was cancelled in the queue is of no group.
            let usual = stats::commonest(homes.values().copied())
                .or(kinds.first().copied())
                .unwrap_or_default();
            let pool_of = |run: &Run| {
                let builder = run
                    .started
                    .map_or(*homes.get(&job_of(run)).unwrap_or(&usual), |_| run.builder);
                let group = group_of(&Run { builder, ..*run });
                match &names[run.pool] {
                    SELF_HOSTED => group,
                    labels => [&group, LABEL_JOINER, labels].concat(),
                }
            };
            let pools = Vec::from_iter(runs.iter().map(pool_of));
            for (run, pool) in runs.iter_mut().zip(pools) {
                run.pool = PoolId(names.intern(&pool));
            }
            has_parted = true;
        }
        for run in runs.iter_mut().filter(|run| is_ours(run)) {
            run.builder = Name::NONE;
        }
    }
    if has_parted {
        records.resettle();
    }
}
