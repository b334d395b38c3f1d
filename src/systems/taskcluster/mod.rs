//! Taskcluster: worker-manager, generic-worker and docker-worker.

mod clues;
mod definitions;
mod estimator;
mod knobs;
mod patch;
mod pool_names;
mod pools_yaml;
mod scans;
mod service_log;
mod snippet;
mod splices;
mod stoppers;
mod task_group;
mod wording;
mod worker_metrics;

use super::Switch;
use super::System;
use crate::advice::ConfigFile;
use crate::advice::{Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::fit::{Clues, Delays, Sample};
use crate::knob::Knob;
use crate::record::{Records, Span};
use crate::replay::Model;
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::replay::Stopper;
use crate::source::column::{Column, OwnColumn};
use crate::source::format::InputFormat;

/// The two workers name their settings differently, so each is a system.
#[derive(Clone, Copy, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "they are the programs' names")]
pub(super) enum Taskcluster {
    /// Nothing says which, so settings are spelled as for the one that is still developed.
    AnyWorker,
    /// It reads the logs of all three.
    GenericWorker,
    DockerWorker,
}

impl System for Taskcluster {
    fn name(&self) -> Option<&'static str> {
        Some(match self {
            Taskcluster::AnyWorker => "taskcluster",
            Taskcluster::GenericWorker => "generic-worker",
            Taskcluster::DockerWorker => "docker-worker",
        })
    }

    fn hallmark(&self) -> Option<Column> {
        const NAMES: OwnColumn = OwnColumn(&[
            "task_queue_id",
            "worker_pool_id",
            "provisioner_id",
            "worker_group",
        ]);
        (*self == Taskcluster::AnyWorker).then_some(Column::Own(&NAMES))
    }

    fn may_ignore_timeout(&self, since: crate::record::Time) -> bool {
        *self != Taskcluster::DockerWorker && since >= clues::BEFORE_V96
    }

    fn formats(&self) -> Vec<InputFormat> {
        if *self != Taskcluster::GenericWorker {
            return Vec::new();
        }
        vec![
            InputFormat::Marked(worker_metrics::MARKER),
            InputFormat::JsonLog(service_log::read, service_log::SIGN),
            InputFormat::Json(task_group::read),
            InputFormat::Json(definitions::read_json),
            InputFormat::Config(definitions::POOLS_YAML),
        ]
    }

    fn link(&self, records: &mut Records, _: &mut Definitions) -> Vec<String> {
        match self {
            Taskcluster::GenericWorker => pool_names::complete(records),
            _ => Vec::new(),
        }
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[
            estimator::IN_2020,
            estimator::TODAY,
            crate::replay::policy::formula::DEMAND,
        ]
    }

    fn knobs(&self) -> &'static [Knob] {
        match self {
            Taskcluster::AnyWorker | Taskcluster::GenericWorker => knobs::OF_GENERIC_WORKER,
            Taskcluster::DockerWorker => knobs::OF_DOCKER_WORKER,
        }
    }

    fn snippet(&self, edits: &[Edit], _: &Settings, placement: &Placement) -> Snippet {
        snippet::of(*self, edits, placement)
    }

    fn traps(&self, model: &Model, advised: &Settings) -> Vec<String> {
        wording::traps(*self, model, advised)
    }

    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        let upgrade = Switch {
            name: "worker-manager v72 or later",
            provisioner: &estimator::TODAY,
            is_setting: false,
        };
        Vec::from_iter((*current == estimator::IN_2020).then_some(upgrade))
    }

    fn config_file(&self) -> Option<ConfigFile> {
        Some(patch::POOLS_YAML)
    }

    fn usual_provisioner(&self) -> &'static Provisioner {
        &estimator::TODAY
    }

    fn stoppers(&self) -> &'static [Stopper] {
        use stoppers::*;
        &[
            GENERIC_WORKER,
            GENERIC_WORKER_V100,
            DOCKER_WORKER,
            WORKER_MANAGER,
        ]
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, _: &Given<'_>) -> Clues {
        clues::of(*self, sample, delays)
    }

    fn lost_machine_reasons(&self) -> &'static [(&'static str, Span)] {
        /// The queue's `claimTimeout`.
        const CLAIM: Span = Span::secs(1200);
        &[("worker-shutdown", Span::ZERO), ("claim-expired", CLAIM)]
    }

    fn remedy(&self, finding: &str) -> Option<&'static str> {
        wording::remedy(finding)
    }
}
