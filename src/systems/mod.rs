//! All that is particular to one CI or batch system lives in its folder here.
//!
//! The rest of the program meets a system only through [`System`], and finds it in [`ALL`].

mod arvados;
mod buildbot;
mod htcondor;
pub(crate) mod jenkins;
mod slurm;
mod system;
pub(crate) mod taskcluster;
mod unnamed;

use std::sync::LazyLock;

pub(crate) use system::{Switch, System};

use crate::knob::{Knob, Knobs};
use crate::record::{Records, Software};
use crate::replay::Provisioner;
use crate::source::Formats;

/// The registry.
const ALL: &[&dyn System] = &[
    &unnamed::Unnamed,
    &taskcluster::Taskcluster::GenericWorker,
    &taskcluster::Taskcluster::DockerWorker,
    &jenkins::Jenkins,
    &buildbot::Buildbot,
    &arvados::Arvados,
    &slurm::Slurm,
    &htcondor::HtCondor,
];

impl Software {
    pub fn system(self) -> &'static dyn System {
        ALL[self as usize]
    }

    /// Those of a pool with this provisioner, or with any of the system's own.
    pub fn knobs(self, provisioner: Option<&'static Provisioner>) -> Knobs {
        let provisioners = provisioner.map_or(self.system().provisioners(), std::slice::from_ref);
        Knobs::new(
            self.system().knobs().iter().chain(provisioners.iter().flat_map(|provisioner| provisioner.parameters)),
        )
    }

    /// The knob that a result's key stands for.
    pub fn knob(self, key: &str) -> Option<&'static Knob> {
        let parameters = provisioners().flat_map(|provisioner| provisioner.parameters);
        Knobs::new(self.system().knobs().iter().chain(parameters)).named(key)
    }
}

/// Every format that can be read.
pub(crate) fn formats() -> &'static Formats {
    static FORMATS: LazyLock<Formats> = LazyLock::new(|| Formats::with(ALL.iter().flat_map(|system| system.formats())));
    &FORMATS
}

pub(crate) fn config_files() -> impl Iterator<Item = crate::advice::ConfigFile> {
    ALL.iter().filter_map(|system| system.config_file())
}

pub(crate) fn provisioners() -> impl Iterator<Item = &'static Provisioner> {
    let mut listed = std::collections::BTreeSet::new();
    ALL.iter().flat_map(|system| system.provisioners()).filter(move |provisioner| listed.insert(provisioner.name))
}

pub(crate) fn provisioner(name: &str) -> Option<&'static Provisioner> {
    provisioners().find(|provisioner| provisioner.name == name)
}

pub(crate) fn usual_provisioner() -> &'static Provisioner {
    &ALL[0].provisioners()[1]
}

/// The program whose own it is; `Unknown` for a plain formula.
pub(crate) fn owner(provisioner: &Provisioner) -> Software {
    Software::parse(provisioner.name.split('-').next().unwrap_or_default())
}

pub(crate) fn own_provisioners(software: Software) -> impl Iterator<Item = &'static Provisioner> {
    provisioners().filter(move |provisioner| software != Software::Unknown && owner(provisioner) == software)
}

/// Has each system fill in what one of its exports knows of another. Returns what the user should hear of.
pub(crate) fn link(records: &mut Records) -> Vec<String> {
    ALL.iter().flat_map(|system| system.link(records)).collect()
}
