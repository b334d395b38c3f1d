//! What only all the jobs together can show: copies, hosted labels, and labels that share runners.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::jobs::{COPIED, LABEL_JOINER, SELF_HOSTED};
use crate::record::{PoolId, Records, Run, WorkerId};

use crate::config::Definitions;
use crate::systems::scale_set;

pub(super) fn tidy(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    let [plain, of_pods] = [super::NAME, scale_set::NAME];
    let is_ours = |run: &Run| run.software == plain || run.software == of_pods;
    if !records.runs.iter().any(is_ours) {
        return Vec::new();
    }
    drop_copies(records, is_ours);

    // Labels under which nothing ran are those of hosted runners, or of none.
    let started = records.runs.iter().filter(|run| run.started.is_some());
    let served: HashSet<PoolId> = started.map(|run| run.pool).collect();
    records
        .runs
        .retain(|run| !is_ours(run) || served.contains(&run.pool));

    super::groups::part_by_group(records, is_ours);

    let mut pools: HashMap<WorkerId, BTreeSet<PoolId>> = HashMap::default();
    for run in records
        .runs
        .iter()
        .filter(|run| run.software == plain && !run.worker.0.is_none())
    {
        pools.entry(run.worker).or_default().insert(run.pool);
    }
    let ties: BTreeSet<BTreeSet<PoolId>> = pools.into_values().collect();
    let renamed = fuller_labels(&ties, records);
    for run in &mut records.runs {
        if run.software == plain && run.labels.is_none() {
            run.labels = run.pool.0;
        }
        run.pool = *renamed.get(&run.pool).unwrap_or(&run.pool);
    }
    records.order();
    let rename = |pool| *renamed.get(&pool).unwrap_or(&pool);
    records.join_pools(
        ties.into_iter()
            .map(|pools| pools.into_iter().map(rename).collect()),
    );
    Vec::new()
}

/// A set of labels that is part of another on the same runner adds nothing to their pool's name.
fn fuller_labels(ties: &BTreeSet<BTreeSet<PoolId>>, records: &Records) -> HashMap<PoolId, PoolId> {
    /// No runner serves more sets than this, and each is held against all the others.
    const MOST_SETS: usize = 100;
    let labels = |pool: PoolId| {
        records.names[pool]
            .split(LABEL_JOINER)
            .collect::<BTreeSet<&str>>()
    };
    let mut fuller: HashMap<PoolId, PoolId> = HashMap::default();
    for pools in ties.iter().filter(|pools| pools.len() <= MOST_SETS) {
        let is_regular = records.is_regular_among(pools);
        for &pool in pools {
            let own = labels(pool);
            let holds_it = |&&other: &&PoolId| {
                let is_fuller = labels(other).is_superset(&own) || own == [SELF_HOSTED].into();
                other != pool && is_fuller && is_regular(other)
            };
            fuller.extend(pools.iter().find(holds_it).map(|&other| (pool, other)));
        }
    }
    let fullest = |pool: PoolId| {
        std::iter::successors(Some(pool), |pool| fuller.get(pool).copied())
            .take(MOST_SETS)
            .last()
            .unwrap_or(pool)
    };
    fuller.keys().map(|&pool| (pool, fullest(pool))).collect()
}

/// A re-run lists the jobs that had passed again, under new ids. One such copy stands in for an
/// original that is not in the export.
fn drop_copies(records: &mut Records, is_ours: impl Fn(&Run) -> bool) {
    let Records {
        runs,
        names,
        repeats,
        ..
    } = records;
    let is_copy = |run: &Run| is_ours(run) && &names[run.reason] == COPIED;
    let key = |run: &Run| (run.worker, run.started, run.resolved);
    let mut unmatched: HashSet<_> = runs.iter().filter(|run| is_copy(run)).map(key).collect();
    if unmatched.is_empty() {
        return;
    }
    for original in runs.iter().filter(|run| !is_copy(run)) {
        unmatched.remove(&key(original));
    }
    let before = runs.len();
    runs.retain(|run| !is_copy(run) || unmatched.remove(&key(run)));
    *repeats += (before - runs.len()) as u64;
}
