//! All that is particular to one CI or batch system lives in its folder here.
//!
//! The rest of the program meets a system only through [`System`], and finds it in [`ALL`].

mod arvados;
mod buildbot;
mod htcondor;
mod jenkins;
mod slurm;
mod system;
pub(crate) mod taskcluster;

use std::sync::LazyLock;

pub(crate) use system::System;

use crate::record::Records;
use crate::source::Formats;

/// The registry.
const ALL: &[&dyn System] = &[
    &taskcluster::Taskcluster,
    &jenkins::Jenkins,
    &buildbot::Buildbot,
    &arvados::Arvados,
    &slurm::Slurm,
    &htcondor::HtCondor,
];

/// Every format that can be read.
pub(crate) fn formats() -> &'static Formats {
    static FORMATS: LazyLock<Formats> = LazyLock::new(|| Formats::with(ALL.iter().flat_map(|system| system.formats())));
    &FORMATS
}

/// Has each system fill in what one of its exports knows of another. Returns what the user should hear of.
pub(crate) fn link(records: &mut Records) -> Vec<String> {
    ALL.iter().flat_map(|system| system.link(records)).collect()
}
