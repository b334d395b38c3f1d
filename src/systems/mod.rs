//! All that is particular to one CI or batch system lives in its folder here.
//!
//! The rest of the program meets a system only through [`System`], and finds it in [`ALL`].

mod arvados;
mod buildbot;
mod buildkite;
mod cloud;
mod cron;
mod definition;
mod github;
mod gitlab;
pub(crate) mod htcondor;
mod jenkins;
mod rented;
mod scale_set;
pub(crate) mod slurm;
mod system;
mod taskcluster;
mod terraform;
mod unnamed;

use std::sync::LazyLock;

pub(crate) use system::{Switch, System};

use crate::knob::{Knob, Knobs};
use crate::record::{Records, Span, SystemName};
use crate::replay::policy::formula::DEMAND;
use crate::replay::stopper::EXACT;
use crate::replay::{Provisioner, Stopper};
use crate::source::Formats;
use crate::source::column::Column;

/// The registry. A [`SystemName`] is a place in it, so the unnamed system stays first. Only names are
/// ever stored. Records are linked in this order, so the cloud follows the systems that give jobs
/// their machines.
const ALL: &[&dyn System] = &[
    &unnamed::Unnamed,
    &taskcluster::Taskcluster::AnyWorker,
    &taskcluster::Taskcluster::GenericWorker,
    &taskcluster::Taskcluster::DockerWorker,
    &jenkins::Jenkins,
    &buildbot::Buildbot,
    &arvados::Arvados,
    &slurm::Slurm,
    &htcondor::HtCondor,
    &buildkite::Buildkite,
    &github::GitHub,
    &gitlab::GitLab,
    &gitlab::DockerMachine,
    &gitlab::Autoscaler,
    &cloud::Cloud,
    &terraform::Terraform,
    &scale_set::ScaleSet,
];

impl SystemName {
    /// Whatever its letter case; the default for a name that no system has.
    pub fn parse(text: &str) -> SystemName {
        static NAMED: LazyLock<Vec<(&str, SystemName)>> = LazyLock::new(|| {
            ALL.iter()
                .zip(0..)
                .filter_map(|(system, place)| Some((system.name()?, SystemName(place))))
                .collect()
        });
        crate::record::named(&NAMED, text).unwrap_or_default()
    }

    /// Whether it leaves open which program runs the tasks.
    pub fn is_vague(self) -> bool {
        self == SystemName::default() || self.system().is_family()
    }

    /// The family of programs that one of these ways of stopping or launching is the own of.
    pub fn implied_by(
        stopper: Option<&Stopper>,
        provisioner: Option<&Provisioner>,
    ) -> Option<SystemName> {
        let owns = |system: &dyn System| {
            stopper.is_some_and(|stopper| system.stoppers().contains(stopper))
                || provisioner.is_some_and(|provisioner| {
                    system.provisioners().contains(provisioner) && *provisioner != DEMAND
                })
        };
        let by_name = stopper.map(|stopper| SystemName::parse(stopper.name));
        let family = hallmarks()
            .map(|(_, software)| software)
            .find(|software| owns(software.system()));
        family.max(by_name.filter(|_| family.is_some()))
    }

    pub fn name(self) -> Option<&'static str> {
        self.system().name()
    }

    pub fn system(self) -> &'static dyn System {
        ALL[usize::from(self.0)]
    }

    /// What the logs of a replay name: the system whose own the provisioner is, or else the pool's.
    pub fn in_replayed_logs(self, provisioner: &Provisioner) -> SystemName {
        let owner = ALL
            .iter()
            .filter(|system| system.provisioners().contains(provisioner))
            .filter(|system| !system.is_family())
            .find_map(|system| system.name());
        SystemName::parse(owner.unwrap_or_default()).max(self)
    }

    /// Those of a pool with this provisioner, or with any of the system's own.
    pub fn knobs(self, provisioner: Option<&'static Provisioner>) -> Knobs {
        let provisioners = provisioner.map_or(self.system().provisioners(), std::slice::from_ref);
        Knobs::new(
            self.system().knobs().iter().chain(
                provisioners
                    .iter()
                    .flat_map(|provisioner| provisioner.parameters),
            ),
        )
    }

    pub fn has_timeout(self) -> bool {
        self.knobs(None)
            .own_for(&crate::knob::shared::IDLE_TIMEOUT)
            .is_some()
    }

    /// The knob that a result's key stands for.
    pub fn knob(self, key: &str) -> Option<&'static Knob> {
        let parameters = provisioners().flat_map(|provisioner| provisioner.parameters);
        Knobs::new(self.system().knobs().iter().chain(parameters)).named(key)
    }
}

/// Every format that can be read.
pub(crate) fn formats() -> &'static Formats {
    static FORMATS: LazyLock<Formats> =
        LazyLock::new(|| Formats::with(ALL.iter().flat_map(|system| system.formats())));
    &FORMATS
}

/// The columns whose names alone say which system a table is from.
pub(crate) fn hallmarks() -> impl Iterator<Item = (Column, SystemName)> {
    ALL.iter()
        .zip(0..)
        .filter_map(|(system, place)| Some((system.hallmark()?, SystemName(place))))
}

/// The tags by which systems group the machines that they launch.
fn group_tags() -> impl Iterator<Item = (&'static str, SystemName)> {
    ALL.iter()
        .zip(0..)
        .filter_map(|(system, place)| Some((system.group_tag()?, SystemName(place))))
}

/// Every system whose pools can be replayed.
pub(crate) fn replayable() -> impl Iterator<Item = (&'static str, SystemName)> {
    let with_rules = ALL
        .iter()
        .zip(0..)
        .filter(|(system, _)| !system.provisioners().is_empty());
    with_rules.filter_map(|(system, place)| Some((system.name()?, SystemName(place))))
}

pub(crate) fn config_files() -> impl Iterator<Item = crate::advice::ConfigFile> {
    ALL.iter().filter_map(|system| system.config_file())
}

pub(crate) fn provisioners() -> impl Iterator<Item = &'static Provisioner> {
    let mut listed = std::collections::BTreeSet::new();
    ALL.iter()
        .flat_map(|system| system.provisioners())
        .filter(move |provisioner| listed.insert(provisioner.name))
}

pub(crate) fn provisioner(name: &str) -> Option<&'static Provisioner> {
    provisioners().find(|provisioner| provisioner.name == name)
}

pub(crate) fn stoppers() -> impl Iterator<Item = &'static Stopper> {
    let mut listed = std::collections::BTreeSet::new();
    let own = ALL.iter().flat_map(|system| system.stoppers());
    [&EXACT]
        .into_iter()
        .chain(own)
        .filter(move |stopper| listed.insert(stopper.name))
}

/// Whether a run that ended for this reason lost its machine. A plain table can come from any
/// system.
pub(crate) fn is_preemption(reason: &str) -> bool {
    lost_machine(reason).is_some()
}

/// For how long the record of a run that ended for this reason can outlast its machine.
pub(crate) fn loss_noticed_within(reason: &str) -> Span {
    lost_machine(reason).unwrap_or_default()
}

fn lost_machine(reason: &str) -> Option<Span> {
    let mut known = ALL.iter().flat_map(|system| system.lost_machine_reasons());
    known
        .find(|&&(name, _)| name == reason)
        .map(|&(_, within)| within)
}

/// Has each system fill in what one of its exports knows of another. Returns what the user should
/// hear of.
pub(crate) fn link(
    records: &mut Records,
    definitions: &mut crate::config::Definitions,
) -> Vec<String> {
    ALL.iter()
        .flat_map(|system| system.link(records, definitions))
        .collect()
}
