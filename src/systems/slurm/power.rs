//! Nodes' power events. They name no partition, so they are stored under a stand-in, and are given
//! their pool on every reading.

use std::collections::{BTreeMap, BTreeSet};

use super::conf::NodeLists;
use crate::config::Definitions;
use crate::knob::{Assignment, Setting};
use crate::record::{Event, EventKind, PoolId, Records, Software, Time, WorkerId};
use crate::source::fault::Fault;
use crate::source::row::Machine;
use crate::source::sink::Sink;
use crate::source::tables::pool_of_host;

const NO_PARTITION: &str = "(no partition)";

/// `Requested` is a launch, `Registered` a node that responds, `Removed` a stop, and `Stopped` the
/// end of `SuspendTimeout`.
pub(super) fn push_power_event(
    at: Time,
    kind: EventKind,
    node: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let machine = Machine {
        system: super::NAME,
        pool: NO_PARTITION,
        name: node,
    };
    machine.push_event(at, kind, sink)
}

/// Gives each node's events the partition whose jobs it ran. Partitions that share such a node
/// become one pool, as a job of either keeps it up.
pub(super) fn link(records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
    let slurm = Software::parse(super::NAME);
    let is_unplaced =
        |event: &&Event| event.software == slurm && &records.names[event.pool] == NO_PARTITION;
    let Some(stand_in) = records
        .events
        .iter()
        .find(is_unplaced)
        .map(|event| event.pool)
    else {
        return Vec::new();
    };
    let events = || records.events.iter().filter(|event| event.pool == stand_in);
    // Any node responds after a fault, so that alone does not show power saving.
    let switched: BTreeSet<WorkerId> = events()
        .filter(|event| event.kind != EventKind::Registered)
        .map(|event| event.worker)
        .collect();

    let mut served: BTreeMap<WorkerId, BTreeSet<&str>> = BTreeMap::new();
    for run in records
        .runs
        .iter()
        .filter(|run| run.software == slurm && switched.contains(&run.worker))
    {
        served
            .entry(run.worker)
            .or_default()
            .insert(&records.names[run.pool]);
    }
    let shared = joined(served.values());
    let pool_of = |partition: &str| {
        shared
            .iter()
            .find(|group| group.contains(partition))
            .map_or(partition.to_owned(), joint_name)
    };

    // A node that ran nothing goes by slurm.conf, or else with the nodes that are named like it.
    let lists = NodeLists(definitions);
    let listed: BTreeMap<&str, &str> = lists
        .partitions()
        .flat_map(|partition| {
            lists
                .of_pool(partition)
                .into_iter()
                .flatten()
                .map(move |node| (node, partition))
        })
        .collect();
    let alike: BTreeMap<&str, &str> = served
        .iter()
        .filter_map(|(&node, partitions)| {
            Some((pool_of_host(&records.names[node]), *partitions.first()?))
        })
        .collect();
    let home = |&node: &WorkerId| {
        let name = &records.names[node];
        let partition = served
            .get(&node)
            .and_then(BTreeSet::first)
            .or(alike.get(pool_of_host(name)))
            .or(listed.get(name))?;
        Some((node, pool_of(partition)))
    };
    let homes: Vec<(WorkerId, String)> = switched.iter().filter_map(home).collect();
    let is_shared = |pool: &PoolId| {
        shared
            .iter()
            .any(|group| group.contains(&records.names[*pool]))
    };
    let renamed: Vec<(PoolId, String)> = records
        .worker_pools()
        .into_iter()
        .filter(is_shared)
        .map(|pool| (pool, pool_of(&records.names[pool])))
        .collect();
    let notes = shared
        .iter()
        .map(|group| {
            format!(
                "the partitions of `{}` share nodes that are powered down, so they are one pool",
                joint_name(group)
            )
        })
        .collect();
    shared
        .iter()
        .for_each(|group| define_jointly(group, definitions));

    let homes: BTreeMap<WorkerId, PoolId> = homes
        .iter()
        .map(|(node, pool)| (*node, PoolId(records.names.intern(pool))))
        .collect();
    let renamed: BTreeMap<PoolId, PoolId> = renamed
        .iter()
        .map(|(old, new)| (*old, PoolId(records.names.intern(new))))
        .collect();
    for event in records
        .events
        .iter_mut()
        .filter(|event| event.pool == stand_in)
    {
        event.pool = *homes.get(&event.worker).unwrap_or(&stand_in);
    }
    for run in records.runs.iter_mut().filter(|run| run.software == slurm) {
        run.pool = *renamed.get(&run.pool).unwrap_or(&run.pool);
    }
    // This also makes the new names one with the old.
    *records = Records::settle(vec![std::mem::take(records)]);
    notes
}

/// The sets of two or more partitions that shared nodes tie together.
fn joined<'s, 'n: 's>(
    served: impl Iterator<Item = &'s BTreeSet<&'n str>>,
) -> Vec<BTreeSet<&'n str>> {
    let mut groups: Vec<BTreeSet<&str>> = Vec::new();
    for partitions in served.filter(|partitions| partitions.len() > 1) {
        let tied = groups
            .extract_if(.., |group| !group.is_disjoint(partitions))
            .flatten();
        let group = tied.chain(partitions.iter().copied()).collect();
        groups.push(group);
    }
    groups.sort();
    groups
}

fn joint_name(partitions: &BTreeSet<&str>) -> String {
    partitions
        .iter()
        .copied()
        .collect::<Vec<_>>()
        .join(super::JOINER)
}

/// A node in several partitions takes the longest of their times.
fn define_jointly(partitions: &BTreeSet<&str>, definitions: &mut Definitions) {
    let defined = partitions
        .iter()
        .filter_map(|partition| definitions.get(partition));
    let mut settings: Vec<Assignment> = defined
        .flat_map(|stated| stated.current.settings.clone())
        .collect();
    let length = |one: &Assignment| {
        super::knobs::SUSPEND_TIME
            .parse(&one.value)
            .ok()
            .and_then(Setting::length)
    };
    settings.sort_by_key(|one| (length(one).is_none(), length(one)));
    let mut stated = crate::config::Stated::default();
    stated.current.settings = settings;
    definitions.insert(&joint_name(partitions), stated);
}
