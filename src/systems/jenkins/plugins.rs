//! The EC2 Fleet, Azure VM Agents and Google Compute Engine plugins.
//!
//! Jenkins's own provisioner launches for them all, and each checks its nodes once a minute. They
//! differ in their log lines and in their settings' names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::knobs::{AZURE_KNOBS, FLEET_KNOBS, GOOGLE_KNOBS};
use super::{node_names, rule, wording};
use crate::advice::Wording;
use crate::error::pattern;
use crate::knob::Terms;
use crate::record::{EventKind, PoolId, Records, SystemName, Time, WorkerId};
use crate::source::Exports;
use crate::source::fault::Fault;
use crate::source::sink::Sink;
use crate::systems::System;
use crate::systems::cloud::CloudMachine;

const fn terms(name: &'static str, knobs: &'static [crate::knob::Knob]) -> Terms {
    Terms {
        parameters: &[rule::STANDARD.parameters],
        ..Terms::new(name, knobs)
    }
}

const FLEET: SystemName = SystemName(&terms("jenkins-ec2-fleet", FLEET_KNOBS));
const AZURE: SystemName = SystemName(&terms("jenkins-azure", AZURE_KNOBS));
const GOOGLE: SystemName = SystemName(&terms("jenkins-google", GOOGLE_KNOBS));

pub(crate) const EC2_FLEET: System = System {
    name: FLEET,
    exports: Exports::NONE,
    #[cfg(feature = "collect")]
    services: &[],
    words: Wording {
        snippet: |_, advised, _| {
            wording::snippet(
                advised,
                FLEET_KNOBS,
                "the EC2 Fleet cloud",
                Some("noDelayProvision"),
            )
        },
        ..super::SYSTEM.words
    },
    ..super::SYSTEM
};

pub(crate) const AZURE_VM_AGENTS: System = System {
    name: AZURE,
    exports: Exports::NONE,
    #[cfg(feature = "collect")]
    services: &[],
    words: Wording {
        snippet: |_, advised, _| {
            wording::snippet(
                advised,
                AZURE_KNOBS,
                "the template's azureVMCloudRetentionStrategy",
                None,
            )
        },
        switches: |current| {
            crate::advice::Switch::to_others(&super::PROVISIONERS[..3], current, true)
        },
        hasteners: super::HASTENERS.split_at(2).0,
        remedies: &[(
            "slow_ramp",
            "Have Jenkins react sooner, with a lower decay and a higher margin.",
        )],
        ..super::SYSTEM.words
    },
    ..super::SYSTEM
};

pub(crate) const GOOGLE_COMPUTE_ENGINE: System = System {
    name: GOOGLE,
    exports: Exports::NONE,
    #[cfg(feature = "collect")]
    services: &[],
    words: Wording {
        snippet: |_, advised, _| {
            wording::snippet(
                advised,
                GOOGLE_KNOBS,
                "the instance configuration",
                Some("noDelayProvisioning"),
            )
        },
        ..super::SYSTEM.words
    },
    ..super::SYSTEM
};

/// Each pattern captures the node, and the cloud where the line names that.
const LINES: [(SystemName, EventKind, &str); 12] = {
    use EventKind::*;
    [
        (
            FLEET,
            Launched,
            r"Connecting to instance: (?:(?<cloud>.+?) )?(?<node>i-[0-9a-f]+)",
        ),
        (
            FLEET,
            Terminated,
            r"(?:^|: )(?<cloud>[^:\[\]\t]+) \[[^\]]*\] Scheduling instance '(?<node>i-[0-9a-f]+)' for termination",
        ),
        (
            FLEET,
            Reclaimed,
            r"(?:^|: )(?<cloud>[^:\[\]\t]+) \[[^\]]*\] Fleet '.*' no longer has the instance '(?<node>i-[0-9a-f]+)'",
        ),
        (
            AZURE,
            Launched,
            r"Waiting for deployment \S+ with VM (?<node>\S+) to be completed",
        ),
        (
            AZURE,
            Launched,
            r"Found existing node, starting VM (?<node>\S+)",
        ),
        (AZURE, Registered, r"Launching agent (?<node>[\w-]+): "),
        (
            AZURE,
            Registered,
            r"waitUntilOnline: node (?<node>\S+) is alive",
        ),
        (
            AZURE,
            Terminated,
            r"(?:Deprovision called for|Shutting down) agent (?<node>[\w-]+)",
        ),
        (
            AZURE,
            Refused,
            r"Failure creating provisioned agent '(?<node>[\w-]+)'",
        ),
        (
            GOOGLE,
            Launched,
            r"Waiting \d+ms for node (?<node>\S+) to connect",
        ),
        (
            GOOGLE,
            Registered,
            r"\d+ms elapsed waiting for node (?<node>\S+) to connect",
        ),
        (
            GOOGLE,
            Terminated,
            r"Disconnecting (?<node>[a-z][a-z0-9-]*-[a-z0-9]{6})\s*$",
        ),
    ]
};

/// What one of these plugins logged of a node.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Notice {
    kind: EventKind,
    node: String,
    pool: String,
    plugin: SystemName,
}

impl Notice {
    pub fn in_line(line: &str) -> Option<Notice> {
        static ANY: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(LINES.map(|(.., text)| text)).unwrap_or_default());
        static EACH: LazyLock<[Regex; LINES.len()]> =
            LazyLock::new(|| LINES.map(|(.., text)| pattern(text)));
        let place = ANY.matches(line).into_iter().next()?;
        let ((plugin, kind, _), found) = (LINES[place], EACH[place].captures(line)?);
        let node = found.name("node")?.as_str();
        let pool = match found.name("cloud") {
            Some(cloud) => cloud.as_str().trim(),
            None if plugin == AZURE => node_names::azure_template(node).unwrap_or(node),
            None if plugin == GOOGLE => node.rsplit_once('-').map_or(node, |(prefix, _)| prefix),
            None => node_names::place(node).0,
        };
        Some(Notice {
            kind,
            node: node.to_owned(),
            pool: pool.to_owned(),
            plugin,
        })
    }

    pub fn node(&self) -> &str {
        &self.node
    }

    /// Jenkins's own line, which any plugin's nodes can have.
    pub fn is_of_jenkins(&self) -> bool {
        (self.plugin, self.kind) == (GOOGLE, EventKind::Terminated)
    }

    pub fn push(&self, at: Time, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let machine = CloudMachine {
            id: &self.node,
            group: &self.pool,
            software: self.plugin,
            ..CloudMachine::default()
        };
        match self.kind {
            EventKind::Refused => {
                machine.push_refusal(at, "Failure creating provisioned agent", sink)
            }
            kind => machine.push_event(at, kind, sink),
        }
    }
}

/// A build names only its node. Where a plugin logged that node, the build is of its pool.
pub(super) fn claim_builds(records: &mut Records) {
    let is_plugin = |system: SystemName| [FLEET, AZURE, GOOGLE].contains(&system);
    let logged = records
        .events
        .iter()
        .filter(|event| is_plugin(event.software));
    let homes: BTreeMap<WorkerId, (PoolId, SystemName)> = logged
        .map(|event| (event.worker, (event.pool, event.software)))
        .collect();
    if homes.is_empty() {
        return;
    }
    let plugins: BTreeMap<PoolId, SystemName> = homes.values().copied().collect();
    // A node from before the log began goes with the others of its name's pool.
    let mut moves: BTreeMap<PoolId, Option<PoolId>> = BTreeMap::new();
    for run in records
        .runs
        .iter()
        .filter(|run| run.software == super::NAME)
    {
        if let Some(&(home, _)) = homes.get(&run.worker) {
            let only = moves.entry(run.pool).or_insert(Some(home));
            *only = only.filter(|&other| other == home);
        }
    }
    for run in records
        .runs
        .iter_mut()
        .filter(|run| run.software == super::NAME)
    {
        let home = homes.get(&run.worker).map(|&(pool, _)| pool);
        run.pool = home.or_else(|| *moves.get(&run.pool)?).unwrap_or(run.pool);
        run.software = *plugins.get(&run.pool).unwrap_or(&run.software);
    }
    records.order();
}
