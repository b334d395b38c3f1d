//! Follows a flaw from the pool that its file names to the pool that linking makes of that.
//!
//! A file may name a group of machines, a set of labels or a runner, and linking joins and renames
//! those. The machines and the tasks keep their ids, so they show where each went.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::flaw::{Flaw, Spoil};
use crate::record::{Name, PoolId, Records};

/// Enough to find every pool that has a fair share of them.
const MOST_IDS: usize = 5000;
/// A name that fewer unreadable rows give, and no sound one, is more likely garbled than a pool's.
const FEWEST_ROWS: f64 = 3.0;

/// For each id, the flawed pools that had it before linking.
pub(crate) struct FormerPools {
    by_id: HashMap<String, Vec<String>>,
    with_records: BTreeSet<String>,
    /// Those of them that had runs. A group of machines can have the name of a pool whose jobs are lost.
    with_runs: BTreeSet<String>,
}

fn ids(records: &Records) -> impl Iterator<Item = (PoolId, Name)> {
    let machines = (records.events).chunk_by(|a, b| (a.pool, a.worker) == (b.pool, b.worker));
    let of_events =
        machines.flat_map(|own| [own[0].worker.0, own[0].task.0].map(|id| (own[0].pool, id)));
    let of_runs = records.runs.iter().map(|run| (run.pool, run.task.0));
    let of_workers = records.runs.iter().map(|run| (run.pool, run.worker.0));
    of_events
        .chain(of_runs)
        .chain(of_workers)
        .filter(|(_, id)| !id.is_none())
}

impl FormerPools {
    /// To be called before the records are linked.
    pub fn of(records: &Records) -> FormerPools {
        let named = records.flaws.iter().flat_map(|flaw| &flaw.pools).flatten();
        let mut sampled: BTreeMap<&str, Vec<Name>> =
            named.map(|pool| (&**pool, Vec::new())).collect();
        for (pool, id) in ids(records).take_while(|_| !records.flaws.is_empty()) {
            sampled
                .get_mut(&records.names[pool])
                .into_iter()
                .for_each(|ids| ids.push(id));
        }
        sampled.retain(|_, ids| !ids.is_empty());
        let mut by_id: HashMap<String, Vec<String>> = HashMap::default();
        for (&pool, ids) in &sampled {
            for &id in ids.iter().step_by(ids.len().div_ceil(MOST_IDS)) {
                by_id
                    .entry(records.names[id].to_owned())
                    .or_default()
                    .push(pool.to_owned());
            }
        }
        let with_records = sampled.into_keys().map(str::to_owned).collect();
        let of_runs = records.runs.chunk_by(|a, b| a.pool == b.pool);
        let with_runs = of_runs.map(|runs| records.names[runs[0].pool].to_owned());
        FormerPools {
            with_runs: with_runs.take_while(|_| !by_id.is_empty()).collect(),
            by_id,
            with_records,
        }
    }

    /// Gives each flaw the names that its pools have now.
    pub fn rename_in(self, records: &mut Records) {
        if records.flaws.is_empty() {
            return;
        }
        let mut now: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (pool, id) in ids(records) {
            for former in self.by_id.get(&records.names[id]).into_iter().flatten() {
                now.entry(former).or_default().insert(&records.names[pool]);
            }
        }
        // Two pools can number their tasks alike, so a name that is still in use is believed.
        now.extend(records.pools().map(|pool| (pool, [pool].into())));
        for (joint, members) in &records.joined {
            now.extend(members.iter().map(|member| (&**member, [&**joint].into())));
        }
        let mut rows: BTreeMap<&str, f64> = BTreeMap::new();
        for flaw in &records.flaws {
            for pool in flaw.pools.iter().flatten() {
                *rows.entry(pool).or_default() += flaw.records.unwrap_or(FEWEST_ROWS);
            }
        }
        let renamed = |former: &String, known: &BTreeSet<String>| match now.get(&**former) {
            Some(pools) => Some(pools.iter().map(|&pool| pool.to_owned()).collect()),
            // Its machines were no part of any pool.
            None if known.contains(former) => Some(Vec::new()),
            None => (rows[&**former] >= FEWEST_ROWS).then(|| vec![former.clone()]),
        };
        let pools_of = |flaw: &Flaw| {
            let is_of_jobs = flaw.spoils.has(Spoil::Workload) && !flaw.spoils.has(Spoil::Machines);
            let known = if is_of_jobs {
                &self.with_runs
            } else {
                &self.with_records
            };
            let each = (flaw.pools.as_ref()?.iter())
                .map(|former| renamed(former, known))
                .collect::<Option<Vec<Vec<String>>>>()?;
            Some(each.into_iter().flatten().collect())
        };
        let placed: Vec<_> = records.flaws.iter().map(pools_of).collect();
        for (flaw, pools) in records.flaws.iter_mut().zip(placed) {
            flaw.pools = pools;
        }
    }
}
