//! Today's settings and the lists of nodes, from `slurm.conf` and the files that it includes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::conf_syntax::{self, ConfLine, Pair};
use super::hostlist;
use super::knobs::{SUSPEND_TIME, SUSPEND_TIMEOUT};
use super::precedence::{Cluster, Patience};
use crate::config::Given;
use crate::config::{Definitions, Stated};
use crate::error::pattern;
use crate::knob::Setting;
use crate::knob::{Assignment, Knob};
use crate::source::fault::{Fault, Stop, quoted};
use crate::source::format::ConfigFormat;

/// Names in all of one file's lists. The largest clusters have a tenth of this in a few partitions.
const MOST_NAMES: usize = 2_000_000;
const KNOBS: [&Knob; 2] = [&SUSPEND_TIME, &SUSPEND_TIMEOUT];

/// The lists of machines that are kept among the definitions.
const ALL_NODES: &str = "slurm nodes";
const CLOUD_NODES: &str = "slurm cloud nodes";
const KEPT_NODES: &str = "slurm kept nodes";
const PARTITION: &str = "slurm partition ";
const NODE_SET: &str = "slurm node set ";

pub(super) const SLURM_CONF: ConfigFormat = ConfigFormat {
    name: "slurm.conf",
    recognises,
    read,
};

fn recognises(head: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?im-u)^[ \t]*(SlurmctldHost|ControlMachine|PartitionName|NodeName|SuspendProgram|SuspendTime)[ \t]*=",
        )
    });
    SIGN.is_match(head)
}

fn read(text: &str) -> Result<Definitions, Stop> {
    let lines = conf_syntax::lines(text);
    let global = |key: &str| global(&lines, key);
    let (is_whole, is_off) = (is_whole(text, &lines), saves_no_power(text, &lines));
    let never = Assignment::new(&SUSPEND_TIME, "never");
    let mut definitions = Definitions::default();
    read_node_lists(&lines, &mut definitions)?;

    for knob in KNOBS {
        let set = global(knob.key)
            .map(|(line, pair)| assignment(knob, line, pair))
            .transpose()?;
        let default =
            is_whole.then(|| Assignment::new(knob, knob.written(&knob.json(knob.default))));
        let value = if is_off && knob.is_same_as(&SUSPEND_TIME) {
            Some(never.clone())
        } else {
            set.or(default)
        };
        value
            .into_iter()
            .for_each(|value| definitions.insert_for_all(super::NAME, value));
    }

    for entry in entries(&lines, "NodeName") {
        entry.setting(&SUSPEND_TIME).transpose()?;
    }
    let (cluster, exempt) = (Cluster::of(&lines), exempt_partitions(&lines));
    let by_node = cluster.patience_by_node();
    for (entry, partition) in entries(&lines, "PartitionName")
        .iter()
        .zip(&cluster.partitions)
    {
        let own = KNOBS.into_iter().filter_map(|knob| entry.setting(knob));
        let mut stated = Stated {
            current: own.collect::<Result<_, _>>()?,
            ..Stated::default()
        };
        let of_nodes: BTreeSet<Option<&Patience>> =
            (partition.nodes.iter().map(|node| by_node.get(&**node))).collect();
        let outranking = match of_nodes.last().copied().flatten() {
            _ if is_off || exempt.contains(&entry.name) => Some(never.clone()),
            Some(Patience::For(time)) => Some(Assignment::new(&SUSPEND_TIME, time.as_secs())),
            Some(Patience::Endless) => Some(never.clone()),
            None => None,
        };
        stated.current.extend(outranking);
        stated.unmodelled = (of_nodes.len() > 1).then(|| {
            "In slurm.conf its nodes get different values of SuspendTime, from their own lines or \
             from other partitions, and a replay has one. Give them one value, or a partition each."
                .into()
        });
        definitions.insert(entry.name, stated);
    }
    Ok(definitions)
}

/// The last line of the whole cluster that has this key.
pub(super) fn global<'l, 'a>(
    lines: &'l [ConfLine<'a>],
    key: &str,
) -> Option<(&'l ConfLine<'a>, &'l Pair<'a>)> {
    let mut of_cluster = lines.iter().rev().filter(|line| line.is_global());
    of_cluster.find_map(|line| Some((line, line.get(key)?)))
}

/// Whether it is the main file, and includes no other.
fn is_whole(text: &str, lines: &[ConfLine<'_>]) -> bool {
    let controller = global(lines, "SlurmctldHost").or(global(lines, "ControlMachine"));
    controller.is_some() && !conf_syntax::has_includes(text)
}

/// Slurm saves no power without both programs, whatever the times say.
pub(super) fn saves_no_power(text: &str, lines: &[ConfLine<'_>]) -> bool {
    let programs = global(lines, "SuspendProgram").and(global(lines, "ResumeProgram"));
    is_whole(text, lines) && programs.is_none()
}

pub(super) fn exempt_partitions<'a>(lines: &[ConfLine<'a>]) -> Vec<&'a str> {
    global(lines, "SuspendExcParts").map_or(Vec::new(), |(_, pair)| pair.value.split(',').collect())
}

/// A partition, a line of nodes or a set of them.
pub(super) struct ConfEntry<'l, 'a> {
    pub name: &'a str,
    pub line: &'l ConfLine<'a>,
    /// The `DEFAULT` lines above it.
    defaults: Vec<&'l ConfLine<'a>>,
}

impl<'l, 'a> ConfEntry<'l, 'a> {
    fn find(&self, key: &str) -> Option<(&'l ConfLine<'a>, &'l Pair<'a>)> {
        let mut lines = [self.line]
            .into_iter()
            .chain(self.defaults.iter().rev().copied());
        lines.find_map(|line| Some((line, line.get(key)?)))
    }

    /// Its own value, or else the nearest default.
    pub fn get(&self, key: &str) -> Option<&'l Pair<'a>> {
        self.find(key).map(|(_, pair)| pair)
    }

    fn setting(&self, knob: &Knob) -> Option<Result<Assignment, Stop>> {
        self.find(knob.key)
            .map(|(line, pair)| assignment(knob, line, pair))
    }
}

/// Those whose line starts with this key.
pub(super) fn entries<'l, 'a>(lines: &'l [ConfLine<'a>], key: &str) -> Vec<ConfEntry<'l, 'a>> {
    /// Each overrides the one before, so only a hostile file has more that matter.
    const MOST_DEFAULTS: usize = 16;
    let (mut defaults, mut entries) = (Vec::new(), Vec::new());
    for (name, line) in lines
        .iter()
        .filter_map(|line| Some((line.names(key)?, line)))
    {
        if name.eq_ignore_ascii_case("DEFAULT") {
            defaults.push(line);
        } else {
            let defaults = defaults[defaults.len().saturating_sub(MOST_DEFAULTS)..].to_vec();
            entries.push(ConfEntry {
                name,
                line,
                defaults,
            });
        }
    }
    entries
}

fn assignment(knob: &Knob, line: &ConfLine<'_>, pair: &Pair<'_>) -> Result<Assignment, Stop> {
    // Slurm takes only a bare number of seconds.
    let is_legal = knob
        .parse(pair.value)
        .is_ok_and(|setting| setting.length().is_none() || pair.value.parse::<u32>().is_ok());
    let why = || {
        format!(
            "{} is {}, which is no number of seconds: correct it",
            knob.key,
            quoted(pair.value)
        )
    };
    is_legal
        .then(|| Assignment::new(knob, pair.value))
        .ok_or_else(|| Stop::at(line.number, why()))
}

fn read_node_lists(lines: &[ConfLine<'_>], definitions: &mut Definitions) -> Result<(), Stop> {
    let mut count = 0;
    let mut add = |list: &str, hosts: &str, line: &ConfLine<'_>| {
        let hosts = hostlist::hosts(hosts)
            .map_err(|(Fault::Line(why) | Fault::File(why))| Stop::at(line.number, why))?;
        count += hosts.len();
        if count > MOST_NAMES {
            return Err(Stop::at(
                line.number,
                format!("its lists of nodes pass the limit of {MOST_NAMES} names"),
            ));
        }
        definitions.add_machines(list, hosts);
        Ok(())
    };
    for entry in entries(lines, "NodeName") {
        add(ALL_NODES, entry.name, entry.line)?;
        if (entry.get("State")).is_some_and(|state| state.value.eq_ignore_ascii_case("CLOUD")) {
            add(CLOUD_NODES, entry.name, entry.line)?;
        }
    }
    for (prefix, key) in [(PARTITION, "PartitionName"), (NODE_SET, "NodeSet")] {
        for entry in entries(lines, key) {
            if let Some(nodes) = entry.get("Nodes") {
                add(&format!("{prefix}{}", entry.name), nodes.value, entry.line)?;
            }
        }
    }
    // `NODES:4` keeps any four of them, and names none.
    let kept = lines
        .iter()
        .filter_map(|line| Some((line, line.get("SuspendExcNodes")?.value)));
    kept.filter(|(_, nodes)| !nodes.contains(':'))
        .try_for_each(|(line, nodes)| add(KEPT_NODES, nodes, line))
}

/// The lists of nodes, over all the files that were given.
#[derive(Clone, Copy)]
pub(super) struct NodeLists<'a>(pub &'a Definitions);

impl<'a> NodeLists<'a> {
    /// `None` if it names something that no file given defines.
    fn resolved(self, list: &str) -> Option<BTreeSet<&'a str>> {
        let known = self.0.machines(ALL_NODES)?;
        let mut nodes = BTreeSet::new();
        for name in self.0.machines(list)? {
            match self.0.machines(&format!("{NODE_SET}{name}")) {
                _ if name.eq_ignore_ascii_case("ALL") => {
                    nodes.extend(known.iter().map(String::as_str))
                }
                Some(set) => nodes.extend(set.iter().map(String::as_str)),
                None => nodes.extend([known.get(name)?.as_str()]),
            }
        }
        Some(nodes)
    }

    /// Of a partition, or of several that are one pool.
    pub fn of_pool(self, pool: &str) -> Option<BTreeSet<&'a str>> {
        let mut nodes = BTreeSet::new();
        for partition in crate::record::members(pool) {
            nodes.extend(self.resolved(&format!("{PARTITION}{partition}"))?);
        }
        Some(nodes)
    }

    pub fn partitions(self) -> impl Iterator<Item = &'a str> {
        self.0
            .machine_lists()
            .filter_map(|list| list.strip_prefix(PARTITION))
    }

    /// Those that `SuspendExcNodes` keeps up.
    pub fn kept(self) -> BTreeSet<&'a str> {
        self.resolved(KEPT_NODES).unwrap_or_default()
    }

    pub fn is_cloud(self, node: &str) -> bool {
        self.0
            .machines(CLOUD_NODES)
            .is_some_and(|cloud| cloud.contains(node))
    }
}

/// Whether a node is never powered down, and is in no cloud. A boot time asks what power saving would do.
pub(super) fn is_always_up(given: &Given<'_>, node: &str) -> bool {
    let is_off = (given.setting(&SUSPEND_TIME)).is_some_and(|(time, _)| time == Setting::Unlimited);
    is_off && !given.machines_come_and_go() && !NodeLists(given.definitions).is_cloud(node)
}
