//! The list of the systems. It sorts their parts by layer, so that no layer knows any of them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::config::{Choices, fields};
use crate::fact::EXACT;
use crate::knob::{BySystem, SystemName};
use crate::replay::Provisioner;
use crate::replay::policy::formula::DEMAND;
use crate::report::SystemParts;
use crate::source::Formats;
use crate::systems::*;
use crate::timeline::{Builders, MachineLosses};

/// The system with no name stays first. Records are linked in this order, so the cloud follows the
/// systems that give jobs their machines.
pub(crate) const ALL: &[&System] = &[
    &unnamed::SYSTEM,
    &taskcluster::ANY_WORKER,
    &taskcluster::GENERIC_WORKER,
    &taskcluster::DOCKER_WORKER,
    &jenkins::SYSTEM,
    &jenkins::plugins::EC2_FLEET,
    &jenkins::plugins::AZURE_VM_AGENTS,
    &jenkins::plugins::GOOGLE_COMPUTE_ENGINE,
    &buildbot::SYSTEM,
    &arvados::SYSTEM,
    &htcondor::SYSTEM,
    &slurm::SYSTEM,
    &buildkite::SYSTEM,
    &github::SYSTEM,
    &gitlab::SYSTEM,
    &gitlab::machine::SYSTEM,
    &gitlab::autoscaler::SYSTEM,
    &kubernetes::CLUSTER_AUTOSCALER,
    &kubernetes::KARPENTER,
    &cloud::SYSTEM,
    &terraform::SYSTEM,
    &scale_set::SYSTEM,
    &fixed::SYSTEM,
];

pub(crate) static PARTS: LazyLock<SystemParts> = LazyLock::new(|| {
    static CHOICES: LazyLock<Choices> = LazyLock::new(choices);
    static LOSSES: LazyLock<Vec<(&str, crate::time::Span)>> = LazyLock::new(|| {
        ALL.iter()
            .flat_map(|system| system.lives.lost_machine_reasons)
            .copied()
            .collect()
    });
    SystemParts {
        choices: &CHOICES,
        fields: fields::stated(&CHOICES),
        formats: Formats::of(&by_system(|system| &system.exports)),
        links: ALL.iter().map(|system| system.exports.link).collect(),
        claims: ALL.iter().map(|system| system.claim).collect(),
        builders: Builders {
            by_system: by_system(|system| &system.lives),
            losses: MachineLosses(&LOSSES),
        },
        autoscalers: by_system(|system| &system.model),
        provisioners: provisioners().collect(),
        wordings: by_system(|system| &system.words),
        schedulers: ALL.iter().filter_map(|system| system.scheduler).collect(),
    }
});

fn by_system<T>(part: fn(&'static System) -> &'static T) -> BySystem<T> {
    BySystem(
        ALL.iter()
            .map(|system| (system.name, part(system)))
            .collect(),
    )
}

#[cfg(feature = "collect")]
pub(crate) fn services() -> impl Iterator<Item = &'static crate::collect::Service> {
    ALL.iter().flat_map(|system| system.services)
}

fn provisioners() -> impl Iterator<Item = &'static Provisioner> {
    let (all, mut listed) = (
        ALL.iter().flat_map(|system| system.model.provisioners),
        BTreeSet::new(),
    );
    all.filter(move |provisioner| listed.insert(provisioner.name))
}

fn choices() -> Choices {
    // Only a family that plain tables can be from is implied by its ways of working.
    let family = |owns: &dyn Fn(&System) -> bool| {
        let mut families = ALL
            .iter()
            .filter(|system| system.exports.hallmark.is_some());
        families
            .find(|system| owns(system))
            .map(|system| system.name)
    };
    let (own, mut listed) = (
        ALL.iter().flat_map(|system| system.model.stoppers),
        BTreeSet::new(),
    );
    let stoppers = [&EXACT]
        .into_iter()
        .chain(own)
        .filter(|stopper| listed.insert(stopper.name));
    let stoppers = stoppers.map(|stopper| {
        let namesake = ALL
            .iter()
            .map(|system| system.name)
            .find(|system| system.0.name == stopper.name);
        let family = family(&|system| system.model.stoppers.contains(stopper));
        (stopper, family.map(|family| namesake.unwrap_or(family)))
    });
    let implying = provisioners()
        .filter(|&provisioner| *provisioner != DEMAND)
        .filter_map(|provisioner| {
            Some((
                provisioner.name,
                family(&|system| system.model.provisioners.contains(provisioner))?,
            ))
        });
    let replayable = ALL
        .iter()
        .filter(|system| system.name != SystemName::NONE && !system.model.provisioners.is_empty());
    Choices {
        systems: replayable.map(|system| system.name).collect(),
        stoppers: stoppers.collect(),
        provisioners: implying.collect(),
    }
}

/// What the logs of a replay name: the system whose own the provisioner is, or else the pool's.
pub(crate) fn in_replayed_logs(own: SystemName, provisioner: &Provisioner) -> SystemName {
    let mut owners = ALL
        .iter()
        .filter(|system| system.model.provisioners.contains(provisioner));
    let owner = owners
        .find(|system| !system.name.is_vague())
        .map(|system| system.name);
    let is_its_own =
        PARTS.autoscalers.of(own).provisioners.contains(provisioner) && !own.is_vague();
    owner.filter(|_| !is_its_own).unwrap_or(own)
}
