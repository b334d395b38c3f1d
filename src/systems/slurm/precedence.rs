//! Which line of `slurm.conf` decides a node's `SuspendTime`.
//!
//! A node's own value comes first. Next is the longest of those that its partitions give, whether
//! or not they ever run a job. The cluster's holds only where none of them gives one.

use std::collections::{BTreeMap, BTreeSet};

use super::conf::{ConfEntry, entries};
use super::conf_syntax::{ConfLine, Pair};
use super::hostlist;
use super::knobs::SUSPEND_TIME;
use crate::record::Span;

/// A value of `SuspendTime`, in order of length.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Patience {
    For(Span),
    Endless,
}

impl Patience {
    pub fn parse(text: &str) -> Option<Patience> {
        let length = SUSPEND_TIME.parse(text).ok()?.length();
        Some(length.map_or(Patience::Endless, Patience::For))
    }
}

/// A line of nodes, or a partition.
pub(super) struct NodeGroup<'l, 'a> {
    pub name: &'a str,
    pub line: &'l ConfLine<'a>,
    pub nodes: BTreeSet<String>,
    /// Its own value, or that of a `DEFAULT` line above it.
    pub time: Option<&'l Pair<'a>>,
}

impl NodeGroup<'_, '_> {
    pub fn patience(&self) -> Option<Patience> {
        Patience::parse(self.time?.value)
    }
}

pub(super) struct Cluster<'l, 'a> {
    pub node_lines: Vec<NodeGroup<'l, 'a>>,
    pub partitions: Vec<NodeGroup<'l, 'a>>,
    /// Some partition takes its nodes by a feature, so its members are not known.
    pub has_unlisted_sets: bool,
}

impl<'l, 'a> Cluster<'l, 'a> {
    /// The lists of nodes must have been checked against their limits.
    pub fn of(lines: &'l [ConfLine<'a>]) -> Cluster<'l, 'a> {
        let hosts = |list: &str| BTreeSet::from_iter(hostlist::hosts(list).unwrap_or_default());
        let listed = |entry: &ConfEntry<'l, 'a>| entry.get("Nodes").map(|pair| hosts(pair.value));
        let group = |entry: &ConfEntry<'l, 'a>, nodes| NodeGroup {
            name: entry.name,
            line: entry.line,
            nodes,
            time: entry.get(SUSPEND_TIME.key),
        };
        let node_lines: Vec<NodeGroup<'_, '_>> = (entries(lines, "NodeName").iter())
            .map(|entry| group(entry, hosts(entry.name)))
            .collect();
        let sets: BTreeMap<&str, _> = (entries(lines, "NodeSet").iter())
            .map(|entry| (entry.name, listed(entry)))
            .collect();
        let members = |name: String| match sets.get(&*name) {
            _ if name.eq_ignore_ascii_case("ALL") && !node_lines.is_empty() => {
                (node_lines.iter().flat_map(|line| line.nodes.clone())).collect()
            }
            Some(Some(nodes)) => nodes.clone(),
            _ => BTreeSet::from([name]),
        };
        let partition = |entry: &ConfEntry<'l, 'a>| {
            let names = listed(entry).into_iter().flatten();
            group(entry, names.flat_map(members).collect())
        };
        Cluster {
            partitions: (entries(lines, "PartitionName").iter().map(partition)).collect(),
            has_unlisted_sets: sets.values().any(Option::is_none),
            node_lines,
        }
    }

    /// The value of each node that does not take the cluster's.
    pub fn patience_by_node(&self) -> BTreeMap<&str, Patience> {
        let mut by_node = BTreeMap::new();
        for partition in &self.partitions {
            let Some(own) = partition.patience() else {
                continue;
            };
            for node in &partition.nodes {
                let longest = by_node.entry(node.as_str()).or_insert(own);
                *longest = own.max(*longest);
            }
        }
        for line in &self.node_lines {
            let nodes = line.nodes.iter();
            by_node.extend(nodes.filter_map(|node| Some((node.as_str(), line.patience()?))));
        }
        by_node
    }
}
