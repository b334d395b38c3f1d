//! Taskcluster: worker-manager, generic-worker and docker-worker.

mod clues;
mod definitions;
mod estimator;
mod json_patch;
mod knobs;
mod patch;
mod pool_names;
mod pools_yaml;
mod service_log;
mod snippet;
mod splices;
mod stoppers;
mod task_group;
mod wording;
mod worker_metrics;

use super::System;
use crate::advice::{Switch, Wording};
use crate::fit::Autoscaler;
use crate::knob::Terms;
use crate::record::{Span, SystemName};
use crate::replay::Provisioner;
use crate::replay::policy::formula::DEMAND;
use crate::source::Exports;
use crate::source::column::{Column, OwnColumn};
use crate::source::format::InputFormat;
use crate::timeline::Builder;

/// Nothing says which worker it is, so settings are spelled as for the one that is still developed.
const ANY: SystemName = SystemName(&Terms {
    is_family: true,
    ..Terms::new("taskcluster", knobs::OF_GENERIC_WORKER)
});
const GENERIC: SystemName = SystemName(&Terms::new("generic-worker", knobs::OF_GENERIC_WORKER));
const DOCKER: SystemName = SystemName(&Terms::new("docker-worker", knobs::OF_DOCKER_WORKER));

/// The queue's `claimTimeout`.
const CLAIM: Span = Span::secs(1200);
const HALLMARK: OwnColumn = OwnColumn(&[
    "task_queue_id",
    "worker_pool_id",
    "provisioner_id",
    "worker_group",
]);

pub(crate) const ANY_WORKER: System = System {
    name: ANY,
    exports: Exports {
        hallmark: Some(Column::Own(&HALLMARK)),
        link: |records, _| pool_names::complete(records),
        ..Exports::of(|| {
            vec![
                InputFormat::Marked(worker_metrics::MARKER),
                InputFormat::JsonLog(service_log::read, service_log::SIGN),
                InputFormat::Json(task_group::read),
                InputFormat::Json(definitions::read_json),
                InputFormat::Config(definitions::POOLS_YAML),
            ]
        })
    },
    words: Wording {
        snippet: snippet::for_any_worker,
        ..GENERIC_WORKER.words
    },
    ..GENERIC_WORKER
};

/// The two workers name their settings differently, so each is a system.
pub(crate) const GENERIC_WORKER: System = System {
    name: GENERIC,
    lives: Builder {
        lost_machine_reasons: &[("worker-shutdown", Span::ZERO), ("claim-expired", CLAIM)],
        usual_stopper: |launch| match launch < clues::BEFORE_V96 {
            true => &stoppers::GENERIC_WORKER,
            false => &stoppers::WORKER_MANAGER,
        },
        ..Builder::OF_EVENTS
    },
    model: Autoscaler {
        provisioners: &[estimator::IN_2020, estimator::TODAY, DEMAND],
        usual: 1,
        stoppers: &stoppers::ALL,
        clues: clues::of,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: |edits, _, placement| snippet::of(edits, placement),
        traps: |model, advised| wording::traps(GENERIC, model, advised),
        remedies: &wording::REMEDIES,
        switches,
        config_file: Some(patch::DEFINITIONS),
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

pub(crate) const DOCKER_WORKER: System = System {
    name: DOCKER,
    lives: Builder::OF_EVENTS,
    words: Wording {
        traps: |model, advised| wording::traps(DOCKER, model, advised),
        ..GENERIC_WORKER.words
    },
    ..GENERIC_WORKER
};

fn switches(current: &Provisioner) -> Vec<Switch> {
    let upgrade = Switch {
        name: "worker-manager v72 or later",
        provisioner: &estimator::TODAY,
        is_setting: false,
    };
    Vec::from_iter((*current == estimator::IN_2020).then_some(upgrade))
}
