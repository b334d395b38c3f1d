//! Advice as lines for `slurm.conf`, and as an edit of it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::conf::{self, SLURM_CONF};
use super::conf_syntax::{self, ConfLine};
use crate::advice::{ConfigFile, Edit, Edited, Harmless, Snippet};

use super::knobs::SUSPEND_TIME;
use super::precedence::{Cluster, NodeGroup, Patience};
use crate::record::members;

pub(super) const FILE: ConfigFile = ConfigFile {
    name: SLURM_CONF.name,
    recognises: SLURM_CONF.recognises,
    check: |text| (SLURM_CONF.read)(text).map(drop),
    edit: |text, pools| Edited::one_by_one(text, pools, set),
    harmless: Harmless {
        parts: r"(?xi) \b (?: PartitionName | Default | State | MaxTime | DefaultTime | MaxNodes
            | MinNodes | Priority\w* | OverSubscribe | ExclusiveUser | PreemptMode | Hidden
            | (?: Def | Max ) Mem\w+ | ResumeTimeout | SuspendRate | ResumeRate | PowerDownOnIdle
            | CPUs | Boards | Sockets\w* | CoresPerSocket | ThreadsPerCore | RealMemory | TmpDisk
            | Weight | Gres | Features? | QOS | Allow (?: Accounts | Groups | Qos ) ) = [\w.,:+-]*
            | \b Nodes = ALL \b | \\ $",
        hosts: Some(r"(?i)\b(NodeName|Nodes)=[\w.,\[\]-]*"),
    },
};

pub(super) fn snippet(edits: &[Edit]) -> Snippet {
    let line = |edit: &Edit| format!("{}={}\n", edit.knob.key, edit.value);
    let place = "slurm.conf, at the end of the PartitionName line of every partition that has these \
                 nodes (Slurm 21.08 and later), and over any value on their NodeName lines; then \
                 run `scontrol reconfigure`";
    Snippet::new(place, "ini", edits.iter().map(line).collect())
}

/// On every line that would otherwise outrank the new value. The result is read back by Slurm's
/// own rule.
fn set(text: &str, pool: &str, edit: &Edit) -> Result<String, &'static str> {
    let lines = conf_syntax::lines(text);
    let cluster = Cluster::of(&lines);
    let is_own = |group: &&NodeGroup<'_, '_>| members(pool).any(|name| name == group.name);
    let own: Vec<_> = cluster.partitions.iter().filter(is_own).collect();
    if own.len() < members(pool).count() {
        return Err("the file does not define it");
    }
    let nodes: BTreeSet<String> = own.iter().flat_map(|group| group.nodes.clone()).collect();
    let shares_nodes = |group: &&NodeGroup<'_, '_>| !group.nodes.is_disjoint(&nodes);
    let mut places: Vec<&ConfLine<'_>> = own.iter().map(|group| group.line).collect();
    let wanted = Patience::parse(&edit.value).filter(|_| edit.knob.is_same_as(&SUSPEND_TIME));
    if let Some(wanted) = wanted {
        let sharing: Vec<_> = cluster.partitions.iter().filter(shares_nodes).collect();
        refuse_if_outranked(text, &lines, &cluster, &sharing)?;
        let longer = sharing
            .iter()
            .filter(|group| group.patience() > Some(wanted));
        let of_nodes = cluster.node_lines.iter().filter(shares_nodes);
        places.extend(longer.map(|group| group.line));
        places.extend(
            of_nodes
                .filter(|group| group.time.is_some())
                .map(|group| group.line),
        );
    }
    let global = conf::global(&lines, edit.knob.key).map(|(line, _)| line);
    let global = global.filter(|_| !conf_syntax::has_includes(text));
    let only_global = match (&cluster.partitions[..], &places[..]) {
        ([only], [_]) if only.line.get(edit.knob.key).or(only.time).is_none() => global,
        _ => None,
    };
    let edited = written(text, only_global.map_or(places, |line| vec![line]), edit);
    let is_right = |wanted| only_global.is_some() || gives(&cluster, &edited, &nodes, wanted);
    match wanted.is_none_or(is_right) {
        true => Ok(edited),
        false => Err("a line that decides its nodes' value also serves other nodes"),
    }
}

/// `sharing` are the partitions that have any of the nodes.
fn refuse_if_outranked(
    text: &str,
    lines: &[ConfLine<'_>],
    cluster: &Cluster<'_, '_>,
    sharing: &[&NodeGroup<'_, '_>],
) -> Result<(), &'static str> {
    let exempt = conf::exempt_partitions(lines);
    let all = cluster.partitions.iter().chain(&cluster.node_lines);
    if conf::saves_no_power(text, lines) {
        Err("the file lacks SuspendProgram or ResumeProgram, so SuspendTime does nothing")
    } else if sharing.iter().any(|group| exempt.contains(&group.name)) {
        Err("SuspendExcParts keeps its nodes up, whatever SuspendTime says")
    } else if conf_syntax::has_includes(text) {
        Err("the file includes others, in which a line could outrank the new value")
    } else if cluster.has_unlisted_sets && all.filter(|group| group.time.is_some()).count() > 1 {
        Err("a NodeSet goes by features, so the lines that decide its nodes' value are not known")
    } else {
        Ok(())
    }
}

/// The text with the value on each of these lines, over one that is there or else at its end.
fn written(text: &str, lines: Vec<&ConfLine<'_>>, Edit { knob, value, .. }: &Edit) -> String {
    let splice = |line: &ConfLine<'_>| match line.get(knob.key) {
        Some(pair) => (pair.place.clone(), value.clone()),
        None => {
            let end = line.pairs.last().map_or(0, |pair| pair.place.end);
            (end..end, format!(" {}={value}", knob.key))
        }
    };
    let mut splices: Vec<(Range<usize>, String)> = lines.into_iter().map(splice).collect();
    splices.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    splices.dedup();
    let mut text = text.to_owned();
    for (place, new) in splices {
        text.replace_range(place, &new);
    }
    text
}

/// Whether these nodes have that value in the edited text, and all others the one that they had.
fn gives(
    before: &Cluster<'_, '_>,
    edited: &str,
    nodes: &BTreeSet<String>,
    wanted: Patience,
) -> bool {
    let mut expected = before.patience_by_node();
    expected.extend(nodes.iter().map(|node| (node.as_str(), wanted)));
    Cluster::of(&conf_syntax::lines(edited)).patience_by_node() == expected
}
