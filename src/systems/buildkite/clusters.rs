//! Puts each job in the queue that its cluster sent it to.
//!
//! A job that names no queue goes to its cluster's default one, which can have any key. And a key is unique only
//! within its cluster.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::config::Definitions;
use crate::flaw::{Flaw, FlawKind};
use crate::record::{Name, PoolId, Records, WorkerId};

const PREFIX: &str = "cluster:";

/// Until records are linked, a run's `builder` has this. `key` is empty if the job does not show it, and both ids
/// are if it ran in no cluster.
pub(super) fn routing(cluster: &str, queue_id: &str, key: &str) -> String {
    format!("{PREFIX}{cluster}/{queue_id}/{key}")
}

fn parts(routing: &str) -> Option<[&str; 3]> {
    let mut parts = routing.strip_prefix(PREFIX)?.splitn(3, '/');
    Some([parts.next()?, parts.next()?, parts.next()?])
}

/// Returns what the user should hear of.
pub(super) fn name_queues(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    let ours = records
        .runs
        .iter()
        .filter(|run| run.software == super::NAME);
    let routings = BTreeSet::from_iter(ours.map(|run| run.builder));
    let routings = Vec::from_iter(
        routings
            .into_iter()
            .filter_map(|name| Some((name, parts(&records.names[name])?))),
    );
    if routings.iter().all(|(_, [_, queue, _])| queue.is_empty()) {
        let ours = records
            .runs
            .iter_mut()
            .filter(|run| run.software == super::NAME);
        ours.for_each(|run| run.builder = Name::NONE);
        return Vec::new();
    }
    let known = routings.iter().filter(|(_, [.., key])| !key.is_empty());
    let keys =
        BTreeMap::from_iter(known.map(|&(_, [cluster, queue, key])| ((cluster, queue), key)));
    let mut clusters = BTreeMap::<String, BTreeSet<&str>>::new();
    let key_of = |[cluster, queue, key]: [&str; 3]| {
        let of_queue = keys
            .get(&(cluster, queue))
            .copied()
            .unwrap_or(super::builds::DEFAULT_QUEUE);
        if queue.is_empty() { key } else { of_queue }.to_owned()
    };
    for &(_, routing) in &routings {
        clusters
            .entry(key_of(routing))
            .or_default()
            .insert(routing[0]);
    }
    // The start of an id is the time at which it was made, and so can be the same for two.
    let suffix = |cluster: &str| {
        if cluster.is_empty() {
            return String::new();
        }
        format!(
            " (cluster {})",
            cluster
                .get(cluster.len().saturating_sub(8)..)
                .unwrap_or(cluster)
        )
    };
    let queue_of = |(name, routing): (Name, [&str; 3])| {
        let key = key_of(routing);
        (
            name,
            key.clone(),
            (clusters[&key].len() > 1).then(|| suffix(routing[0])),
        )
    };
    let queues = BTreeMap::from_iter(
        routings
            .iter()
            .copied()
            .map(queue_of)
            .map(|(name, key, suffix)| (name, (key, suffix))),
    );
    let shared = BTreeSet::from_iter(
        queues
            .values()
            .filter(|(_, suffix)| suffix.is_some())
            .map(|(key, _)| key.clone()),
    );

    let (mut homes, mut renamed) = (HashMap::default(), HashMap::default());
    for run in records
        .runs
        .iter_mut()
        .filter(|run| run.software == super::NAME)
    {
        let Some((key, suffix)) = queues.get(&run.builder) else {
            continue;
        };
        let names = &mut records.names;
        run.pool = *renamed.entry((run.pool, run.builder)).or_insert_with(|| {
            // Linking may have put `ID` in the name of a queue that the job gave.
            let key = Some(&names[run.pool])
                .filter(|&own| own != super::builds::DEFAULT_QUEUE)
                .unwrap_or(key);
            let name = [key, suffix.as_deref().unwrap_or_default()].concat();
            PoolId(names.intern(&name))
        });
        run.builder = Name::NONE;
        homes.insert(run.worker, run.pool);
    }
    move_machines(records, &homes, &shared);
    records.resettle();
    let note = |key: &String| {
        format!(
            "several clusters have a queue `{key}`, so each is a pool of its own. A stack's parameters do not name \
             their cluster, so give each pool's settings under `current` in the config file"
        )
    };
    shared.iter().map(note).collect()
}

/// Agents and the stack's tags name only the key, which would make one pool of the clusters' again.
fn move_machines(
    records: &mut Records,
    homes: &HashMap<WorkerId, PoolId>,
    shared: &BTreeSet<String>,
) {
    let Records { events, names, .. } = records;
    let (mut homeless, mut grouped) = (HashSet::default(), HashSet::default());
    for event in events.iter_mut() {
        let is_shared = shared.contains(&names[event.pool]);
        match homes.get(&event.worker) {
            Some(&home)
                if event.software == super::NAME
                    && (is_shared || !event.kind.is_of_the_cloud()) =>
            {
                event.pool = home
            }
            _ if event.kind != crate::record::EventKind::Launched => {}
            _ if is_shared => drop(homeless.insert(event.worker)),
            _ => drop(grouped.insert(event.worker)),
        }
    }
    let count = homeless.difference(&grouped).count();
    let message = "Some machines ran no job, and their tags do not say which cluster's queue they were for. Add the \
                   Auto Scaling activities.";
    let pools = BTreeSet::from_iter(homes.values().map(|&pool| &names[pool]));
    let pools = pools
        .into_iter()
        .filter(|pool| shared.iter().any(|key| pool.starts_with(key)));
    let flaw = Flaw::new(FlawKind::UnplacedMachines, message)
        .in_pools(pools)
        .of_records(count);
    records.flaws.extend((count > 0).then_some(flaw));
}
