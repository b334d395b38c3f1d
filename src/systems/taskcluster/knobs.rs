//! A pool's settings, placed as under `config` in `worker-pools.yml`.

use crate::knob::{Knob, shared};

pub(super) const WORKER_CONFIG: &str = "worker-config";

pub(super) const OF_GENERIC_WORKER: &[Knob] = &[
    IDLE_TIMEOUT_SECS,
    NUMBER_OF_TASKS_TO_RUN,
    MIN_CAPACITY,
    MAX_CAPACITY,
    SCALING_RATIO,
];
pub(super) const OF_DOCKER_WORKER: &[Knob] = &[
    AFTER_IDLE_SECONDS,
    MIN_CAPACITY,
    MAX_CAPACITY,
    SCALING_RATIO,
];

const IDLE_TIMEOUT_SECS: Knob = Knob {
    key: "idleTimeoutSecs",
    unlimited: &["0"],
    place: &[WORKER_CONFIG, "genericWorker", "config"],
    traps: &[
        "Do not set idleTimeoutSecs to 0, which means \"never\". It ends only the worker process, \
         unless shutdownMachineOnIdle is true or a wrapper powers off.",
    ],
    ..shared::IDLE_TIMEOUT
};

const AFTER_IDLE_SECONDS: Knob = Knob {
    key: "afterIdleSeconds",
    unlimited: &["0"],
    place: &[WORKER_CONFIG, "shutdown"],
    traps: &[
        "afterIdleSeconds needs shutdown.enabled. Do not set it to 0, which later versions read \
         as \"never\".",
    ],
    ..shared::IDLE_TIMEOUT
};

const NUMBER_OF_TASKS_TO_RUN: Knob = Knob {
    key: "numberOfTasksToRun",
    unlimited: &["0"],
    place: IDLE_TIMEOUT_SECS.place,
    traps: &[
        "At numberOfTasksToRun the worker just exits, with no shutdown logged. Under \
         worker-runner its instance is then removed; without it, a wrapper must power off the \
         machine on exit code 0. Keep the idle timeout for instances that get fewer tasks.",
    ],
    ..shared::MAX_TASKS
};

const MIN_CAPACITY: Knob = Knob {
    key: "minCapacity",
    traps: &["minCapacity counts task slots, not instances."],
    ..shared::FLOOR
};

const MAX_CAPACITY: Knob = Knob {
    key: "maxCapacity",
    traps: &["maxCapacity counts task slots, not instances."],
    ..shared::CAP
};

const SCALING_RATIO: Knob = Knob {
    key: "scalingRatio",
    ..shared::SCALING_RATIO
};
