//! All that is particular to one CI or batch system lives in its folder here.
//!
//! Each gives one [`System`], made of a part for each layer that has a use for it.

pub(crate) mod arvados;
pub(crate) mod buildbot;
pub(crate) mod buildkite;
pub(crate) mod cloud;
mod cron;
mod definition;
pub(crate) mod fixed;
pub(crate) mod github;
pub(crate) mod gitlab;
mod helm;
pub(crate) mod htcondor;
pub(crate) mod jenkins;
pub(crate) mod kubernetes;
mod manifests;
mod reading;
mod rented;
pub(crate) mod scale_set;
mod seen;
pub(crate) mod slurm;
pub(crate) mod taskcluster;
pub(crate) mod terraform;
pub(crate) mod unnamed;

use crate::advice::Wording;
use crate::demo::DemoKit;
use crate::fit::Autoscaler;
use crate::knob::SystemName;
use crate::report::ClaimPools;
use crate::resources::Scheduler;
use crate::source::Exports;
use crate::timeline::Builder;

pub(crate) struct System {
    pub name: SystemName,
    pub exports: Exports,
    /// How `collect` fetches those.
    #[cfg(feature = "collect")]
    pub services: &'static [crate::collect::Service],
    pub claim: ClaimPools,
    pub lives: Builder,
    pub model: Autoscaler,
    pub words: Wording,
    /// How its jobs ask for cores and memory.
    pub scheduler: Option<Scheduler>,
    /// What `demo --system` needs to make up a pool of its own.
    pub demo: Option<DemoKit>,
}

impl System {
    /// For a system to fill in with only what is particular to it.
    const PLAIN: System = System {
        name: SystemName::NONE,
        exports: Exports::NONE,
        #[cfg(feature = "collect")]
        services: &[],
        claim: |_, _, _| (),
        lives: Builder::OF_EVENTS,
        model: Autoscaler::NONE,
        words: Wording::NEUTRAL,
        scheduler: None,
        demo: None,
    };
}
