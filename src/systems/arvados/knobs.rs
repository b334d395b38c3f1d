//! The settings under `Containers.CloudVMs` in a cluster's `config.yml`.

use crate::knob::{Knob, shared};

pub(super) const TIMEOUT_IDLE: Knob = Knob {
    key: "TimeoutIdle",
    place: &["Containers", "CloudVMs"],
    traps: &[
        "TimeoutIdle holds for every instance type. At the cap, idle instances are stopped at \
         once whatever it says.",
    ],
    ..shared::IDLE_TIMEOUT
};

pub(super) const MAX_INSTANCES: Knob = Knob {
    key: "MaxInstances",
    unlimited: &["0"],
    place: TIMEOUT_IDLE.place,
    ..shared::CAP
};
