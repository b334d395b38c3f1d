//! Early docker-workers logged `linux` for `demo-t/linux`.

use std::collections::BTreeMap;

use crate::record::{PoolId, Records};

/// Gives each bare pool name the one full name that ends in it, and says so.
pub(super) fn complete(records: &mut Records) -> Vec<String> {
    let (names, pools) = (&records.names, records.worker_pools());
    let only_fit = |bare: PoolId| {
        let worker_type = |pool: PoolId| {
            names[pool]
                .split_once('/')
                .map(|(_, worker_type)| worker_type)
        };
        let mut fits = pools
            .iter()
            .filter(|&&pool| worker_type(pool) == Some(&names[bare]));
        fits.next()
            .filter(|_| fits.next().is_none())
            .map(|&full| (bare, full))
    };
    let bare = pools.iter().filter(|&&pool| !names[pool].contains('/'));
    let full_names: BTreeMap<PoolId, PoolId> = bare.filter_map(|&bare| only_fit(bare)).collect();
    let note = |(&bare, &full)| {
        format!(
            "the bare pool name `{}` was read as `{}`",
            &names[bare], &names[full]
        )
    };
    let notes = full_names.iter().map(note).collect();
    if !full_names.is_empty() {
        let logged = records.events.iter_mut().map(|event| &mut event.pool);
        for pool in logged.chain(records.runs.iter_mut().map(|run| &mut run.pool)) {
            *pool = *full_names.get(pool).unwrap_or(pool);
        }
        records.order();
    }
    notes
}
