//! Taskcluster: worker-manager, generic-worker and docker-worker.

mod definitions;
mod estimator;
mod pool_names;
pub(crate) mod pools_yaml;
pub(crate) mod scans;
mod service_log;
mod task_group;
mod worker_metrics;

use super::System;
use crate::record::Records;
use crate::replay::Provisioner;
use crate::source::format::InputFormat;

pub(super) struct Taskcluster;

impl System for Taskcluster {
    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Marked(worker_metrics::MARKER),
            InputFormat::Json(service_log::read),
            InputFormat::Json(task_group::read),
            InputFormat::Json(definitions::read_json),
            InputFormat::Config(definitions::POOLS_YAML),
        ]
    }

    fn link(&self, records: &mut Records) -> Vec<String> {
        pool_names::complete(records)
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[estimator::IN_2020, estimator::TODAY, crate::replay::policy::formula::DEMAND]
    }
}
