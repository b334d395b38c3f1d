//! Today's settings and the lists of nodes, from `slurm.conf` and the files that it includes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::conf_syntax::{self, ConfLine, Pair};
use super::hostlist;
use super::knobs::{SUSPEND_TIME, SUSPEND_TIMEOUT};
use crate::config::{Assignments, Definitions, Stated};
use crate::error::pattern;
use crate::knob::{Assignment, Knob};
use crate::record::Software;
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
    let global = |key: &str| {
        lines
            .iter()
            .filter(|line| line.is_global())
            .rev()
            .find_map(|line| Some((line, line.get(key)?)))
    };
    let is_whole = !conf_syntax::has_includes(text)
        && global("SlurmctldHost")
            .or(global("ControlMachine"))
            .is_some();
    // Slurm saves no power without both programs, whatever the times say.
    let is_off =
        is_whole && (global("SuspendProgram").is_none() || global("ResumeProgram").is_none());
    let never = Assignment::new(&SUSPEND_TIME, "never");
    let mut definitions = Definitions::default();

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
            .for_each(|value| definitions.insert_for_all(Software::parse(super::NAME), value));
    }

    let exempt: Vec<&str> = global("SuspendExcParts")
        .map(|(_, pair)| pair.value.split(',').collect())
        .unwrap_or_default();
    for (name, line, defaults) in entries(&lines, "PartitionName") {
        let own = |knob: &Knob| {
            [line]
                .into_iter()
                .chain(defaults.iter().rev().copied())
                .find_map(|line| Some(assignment(knob, line, line.get(knob.key)?)))
        };
        let mut settings = KNOBS
            .into_iter()
            .filter_map(own)
            .collect::<Result<Vec<_>, _>>()?;
        settings.extend((is_off || exempt.contains(&name)).then(|| never.clone()));
        definitions.insert(
            name,
            Stated {
                current: Assignments {
                    settings,
                    parameters: Vec::new(),
                },
                ..Stated::default()
            },
        );
    }
    read_node_lists(&lines, &mut definitions)?;
    Ok(definitions)
}

/// Each partition or node line by its name, with the `DEFAULT` lines above it.
fn entries<'l, 'a>(
    lines: &'l [ConfLine<'a>],
    key: &str,
) -> Vec<(&'a str, &'l ConfLine<'a>, Vec<&'l ConfLine<'a>>)> {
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
            entries.push((
                name,
                line,
                defaults[defaults.len().saturating_sub(MOST_DEFAULTS)..].to_vec(),
            ));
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
    let inherited = |key: &str, line: &ConfLine<'_>, defaults: &[&ConfLine<'_>]| {
        line.get(key)
            .or_else(|| defaults.iter().rev().find_map(|line| line.get(key)))
            .map(|pair| pair.value.to_owned())
    };
    for (names, line, defaults) in entries(lines, "NodeName") {
        add(ALL_NODES, names, line)?;
        if inherited("State", line, &defaults)
            .is_some_and(|state| state.eq_ignore_ascii_case("CLOUD"))
        {
            add(CLOUD_NODES, names, line)?;
        }
    }
    for (prefix, key) in [(PARTITION, "PartitionName"), (NODE_SET, "NodeSet")] {
        for (name, line, defaults) in entries(lines, key) {
            inherited("Nodes", line, &defaults).map_or(Ok(()), |nodes| {
                add(&format!("{prefix}{name}"), &nodes, line)
            })?;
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
        let each = crate::record::members(pool)
            .map(|partition| self.resolved(&format!("{PARTITION}{partition}")));
        Some(
            each.collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        )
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
