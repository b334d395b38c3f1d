//! Nodes' power events. They name no partition, so they are stored under a stand-in, and are given
//! their pool on every reading.

use std::collections::{BTreeMap, BTreeSet};

use super::conf::NodeLists;
use super::partitions;
use crate::config::Definitions;
use crate::record::{Event, EventKind, PoolId, Records, Time, WorkerId};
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

/// Gives each node's events the pool whose jobs it ran.
pub(super) fn link(records: &mut Records, definitions: &Definitions) {
    let slurm = super::NAME;
    let is_unplaced =
        |event: &&Event| event.software == slurm && &records.names[event.pool] == NO_PARTITION;
    let Some(stand_in) = records
        .events
        .iter()
        .find(is_unplaced)
        .map(|event| event.pool)
    else {
        return;
    };
    // Any node responds after a fault, so that alone does not show power saving.
    let switched: BTreeSet<WorkerId> = records
        .events
        .iter()
        .filter(|event| event.pool == stand_in && event.kind != EventKind::Registered)
        .map(|event| event.worker)
        .collect();
    let served: BTreeMap<WorkerId, &str> = partitions::served(records)
        .into_iter()
        .filter(|(node, _)| switched.contains(node))
        .filter_map(|(node, pools)| Some((node, &records.names[*pools.first()?])))
        .collect();

    // A node that ran nothing goes with the nodes that are named like it, or else by slurm.conf.
    let alike: BTreeMap<&str, &str> = served
        .iter()
        .map(|(&node, &pool)| (pool_of_host(&records.names[node]), pool))
        .collect();
    let (lists, mut listed) = (NodeLists(definitions), BTreeMap::new());
    for partition in lists.partitions() {
        let mut joined = records.joined.iter();
        let joint = joined.find(|(_, members)| members.contains(partition));
        let pool = joint.map_or(partition, |(pool, _)| pool);
        listed.extend(
            lists
                .of_pool(partition)
                .into_iter()
                .flatten()
                .map(|node| (node, pool)),
        );
    }
    let home = |&node: &WorkerId| {
        let name = &records.names[node];
        let pool = served
            .get(&node)
            .or(alike.get(pool_of_host(name)))
            .or(listed.get(name))?;
        Some((node, (*pool).to_owned()))
    };
    let homes: Vec<(WorkerId, String)> = switched.iter().filter_map(home).collect();
    let homes: BTreeMap<WorkerId, PoolId> = homes
        .iter()
        .map(|(node, pool)| (*node, PoolId(records.names.intern(pool))))
        .collect();
    for event in records
        .events
        .iter_mut()
        .filter(|event| event.pool == stand_in)
    {
        event.pool = *homes.get(&event.worker).unwrap_or(&stand_in);
    }
    // This also makes the new names one with the old.
    records.resettle();
}
