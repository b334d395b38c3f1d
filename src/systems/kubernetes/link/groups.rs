//! Names the pool of each node, and finds the pool of each group that the autoscaler knows. That goes by the
//! cloud's name for a group, and a node's label by the cluster's.

use std::collections::{BTreeMap, BTreeSet};

use super::super::config::{GROUP_ENTRY, NODE_POOL_ENTRY};
use super::super::knobs::{MAX_SIZE, MIN_SIZE};
use super::super::{KARPENTER_NAME, NAME};
use super::launches::SLOWEST_REGISTRATION;
use crate::config::{Definitions, Stated};
use crate::knob::{Assignment, Knob};
use crate::record::{Names, Node, PoolId, Records};
use crate::stats;

/// Ends the name of a pool whose nodes have no label of a group.
const BY_SIZE: &str = "-core nodes";

/// Whether the cloud's name for a group, such as `eks-ci-1ec5`, holds the name of a pool.
pub(in crate::systems::kubernetes) fn is_name_of(group: &str, pool: &str) -> bool {
    let own = group.rsplit('/').next().unwrap_or(group);
    format!("-{own}-").contains(&format!("-{}-", pool.trim_end_matches(" (nodes)")))
}

/// Returns what the user should hear of.
pub(super) fn settle(
    lives: &mut [Node],
    scale_ups: &mut [Node],
    records: &mut Records,
    definitions: &mut Definitions,
) -> Option<String> {
    let names = &records.names;
    let mut pools = Vec::from_iter(lives.iter().map(|life| match names.get(life.group) {
        Some(group) => group.to_owned(),
        None => format!("{}{BY_SIZE}", life.allocatable.millicores.div_ceil(1000)),
    }));
    let mut homes = homes(lives, &pools, scale_ups, definitions, names);
    let has_unlabelled = pools.iter().any(|pool| pool.ends_with(BY_SIZE));
    // Another system's pool may have the same name.
    let taken = BTreeSet::from_iter(records.runs.iter().map(|run| run.pool));
    let taken = BTreeSet::from_iter(taken.into_iter().map(|pool| &names[pool]));
    let final_name = |pool: &String| {
        let groups = Vec::from_iter(homes.iter().filter(|&(_, home)| home == pool));
        let name = match groups[..] {
            [(group, _)] if pool.ends_with(BY_SIZE) => group.rsplit('/').next().unwrap_or(group),
            _ => pool,
        };
        (
            pool.clone(),
            if taken.contains(name) {
                format!("{name} (nodes)")
            } else {
                name.to_owned()
            },
        )
    };
    let renamed = BTreeMap::from_iter(BTreeSet::from_iter(&pools).into_iter().map(final_name));
    for (own, pool) in &renamed {
        let groups = homes
            .iter()
            .filter(|&(_, home)| home == own)
            .map(|(group, _)| &**group);
        definitions.lend(&format!("{NODE_POOL_ENTRY}{own}"), pool, None);
        define_sizes(pool, &Vec::from_iter(groups), scale_ups, definitions, names);
    }
    (pools.iter_mut().chain(homes.values_mut())).for_each(|pool| *pool = renamed[pool].clone());

    let names = &mut records.names;
    let of_karpenter = lives
        .iter()
        .zip(&pools)
        .filter(|(life, _)| life.autoscaler == KARPENTER_NAME);
    let of_karpenter = BTreeSet::from_iter(of_karpenter.map(|(_, pool)| pool));
    for (life, pool) in lives.iter_mut().zip(&pools) {
        life.group = PoolId(names.intern(pool));
        life.autoscaler = if of_karpenter.contains(pool) {
            KARPENTER_NAME
        } else {
            NAME
        };
    }
    for row in scale_ups {
        let home = homes.get(&names[row.group]).map_or("", String::as_str);
        (row.group, row.autoscaler) = (PoolId(names.intern(home)), NAME);
    }
    has_unlabelled.then(|| {
        "some nodes have no label that names their group, so those of one size are taken to be one pool: \
         have kube-state-metrics export that label, with --metric-labels-allowlist=nodes=[*]"
            .into()
    })
}

/// The pool of each group in the log or the config file: by its name, or else by the nodes that follow its
/// launches.
fn homes(
    lives: &[Node],
    pools: &[String],
    scale_ups: &[Node],
    definitions: &Definitions,
    names: &Names,
) -> BTreeMap<String, String> {
    let defined = definitions
        .names()
        .filter_map(|entry| entry.strip_prefix(GROUP_ENTRY));
    let groups = BTreeSet::from_iter(scale_ups.iter().map(|row| &names[row.group]).chain(defined));
    let distinct = BTreeSet::from_iter(pools);
    let by_name = |group: &&str| {
        let named = distinct.iter().filter(|pool| is_name_of(group, pool));
        Some((
            (*group).to_owned(),
            (*named.max_by_key(|pool| pool.len())?).clone(),
        ))
    };
    let mut homes = BTreeMap::from_iter(groups.iter().filter_map(by_name));
    let claimed = BTreeSet::from_iter(homes.values().cloned());
    let unclaimed = lives
        .iter()
        .zip(pools)
        .filter(|(life, pool)| !claimed.contains(*pool) && life.autoscaler != KARPENTER_NAME);
    let arrivals = stats::sorted(unclaimed.filter_map(|(life, pool)| Some((life.created?, pool))));
    for group in groups {
        let next_node = |launch: &Node| {
            let &(at, pool) = arrivals.get(arrivals.partition_point(|&(at, _)| at <= launch.at))?;
            (at - launch.at <= SLOWEST_REGISTRATION).then_some(pool)
        };
        let launches = scale_ups
            .iter()
            .filter(|row| &names[row.group] == group && row.launched.is_some());
        if let Some(pool) = stats::commonest(launches.filter_map(next_node)) {
            homes
                .entry(group.to_owned())
                .or_insert_with(|| pool.clone());
        }
    }
    homes
}

/// A pool with a group in each zone has their sizes together. The log gives the greatest, where no file does.
fn define_sizes(
    pool: &str,
    groups: &[&str],
    scale_ups: &[Node],
    definitions: &mut Definitions,
    names: &Names,
) {
    let entry = |group: &str| format!("{GROUP_ENTRY}{group}");
    if let [only] = groups
        && definitions.get(&entry(only)).is_some()
    {
        return definitions.lend(&entry(only), pool, None);
    }
    let defined = |group: &str, knob: &Knob| {
        let stated = &definitions.get(&entry(group))?.current;
        stated
            .iter()
            .find(|one| one.key == knob.key)?
            .value
            .parse::<u32>()
            .ok()
    };
    let logged = |group: &str| {
        let own = scale_ups
            .iter()
            .filter(|row| &names[row.group] == group && row.group_limit.is_some());
        own.max_by_key(|row| row.at)?.group_limit
    };
    let least: Option<u32> = groups.iter().map(|group| defined(group, &MIN_SIZE)).sum();
    let most: Option<u32> = groups
        .iter()
        .map(|group| defined(group, &MAX_SIZE).or(logged(group)))
        .sum();
    let sizes = [(&MIN_SIZE, least), (&MAX_SIZE, most)].into_iter();
    let current =
        Vec::from_iter(sizes.filter_map(|(knob, size)| Some(Assignment::new(knob, size?))));
    if !groups.is_empty() && !current.is_empty() {
        definitions.insert(
            pool,
            Stated {
                current,
                ..Stated::default()
            },
        );
    }
}
