//! Taskcluster: worker-manager, generic-worker and docker-worker.

mod definitions;
mod estimator;
mod knobs;
mod pool_names;
pub(crate) mod pools_yaml;
pub(crate) mod scans;
mod service_log;
mod task_group;
mod worker_metrics;

use super::System;
use crate::knob::Knob;
use crate::record::Records;
use crate::replay::Provisioner;
use crate::source::format::InputFormat;

/// The two workers name their settings differently, so each is a system. The first reads the logs of both.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Taskcluster {
    GenericWorker,
    DockerWorker,
}

impl System for Taskcluster {
    fn formats(&self) -> Vec<InputFormat> {
        if *self == Taskcluster::DockerWorker {
            return Vec::new();
        }
        vec![
            InputFormat::Marked(worker_metrics::MARKER),
            InputFormat::Json(service_log::read),
            InputFormat::Json(task_group::read),
            InputFormat::Json(definitions::read_json),
            InputFormat::Config(definitions::POOLS_YAML),
        ]
    }

    fn link(&self, records: &mut Records) -> Vec<String> {
        match self {
            Taskcluster::GenericWorker => pool_names::complete(records),
            Taskcluster::DockerWorker => Vec::new(),
        }
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[estimator::IN_2020, estimator::TODAY, crate::replay::policy::formula::DEMAND]
    }

    fn knobs(&self) -> &'static [Knob] {
        match self {
            Taskcluster::GenericWorker => knobs::OF_GENERIC_WORKER,
            Taskcluster::DockerWorker => knobs::OF_DOCKER_WORKER,
        }
    }
}
