//! Partitions that share a node are one pool, as a job of either keeps it busy and up.

use std::collections::{BTreeMap, BTreeSet};

use super::knobs::SUSPEND_TIME;
use crate::config::{Definitions, Stated};
use crate::knob::{Assignment, Setting};
use crate::record::{PoolId, Records, WorkerId, pool_names};

pub(super) fn join(records: &mut Records, definitions: &mut Definitions) {
    let ties: BTreeSet<_> = served(records).into_values().collect();
    records.join_pools(ties);
    // A pool that goes by one partition's name has that one's definition.
    for pool in records
        .joined
        .keys()
        .filter(|pool| pool_names(pool).count() > 1)
    {
        define_jointly(pool, definitions);
    }
}

/// The pools whose jobs each node ran.
pub(super) fn served(records: &Records) -> BTreeMap<WorkerId, BTreeSet<PoolId>> {
    let slurm = super::NAME;
    let mut served: BTreeMap<WorkerId, BTreeSet<PoolId>> = BTreeMap::new();
    for run in &records.runs {
        if run.software == slurm && !run.worker.0.is_none() {
            served.entry(run.worker).or_default().insert(run.pool);
        }
    }
    served
}

/// A node in several partitions takes the longest of their times.
fn define_jointly(pool: &str, definitions: &mut Definitions) {
    let defined = pool_names(pool).filter_map(|partition| definitions.get(partition));
    let defined: Vec<&Stated> = defined.collect();
    let mut stated = Stated {
        unmodelled: defined.iter().find_map(|stated| stated.unmodelled.clone()),
        ..Stated::default()
    };
    stated.current = defined
        .iter()
        .flat_map(|stated| stated.current.clone())
        .collect();
    let length = |one: &Assignment| {
        SUSPEND_TIME
            .parse(&one.value)
            .ok()
            .and_then(Setting::length)
    };
    let settings = &mut stated.current;
    settings.sort_by_key(|one| (length(one).is_none(), length(one)));
    if !settings.is_empty() {
        definitions.insert(pool, stated);
    }
}
