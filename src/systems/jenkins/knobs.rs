//! The settings of each cloud plugin, by their keys in Configuration as Code.

use crate::knob::{Domain, Knob, Tries, shared};
use crate::record::Span;

const IDLE_MINUTES: Knob = Knob {
    key: "idleMinutes",
    domain: Domain::Length {
        unit: Span::MINUTE,
        allows_zero: false,
    },
    unlimited: &["0"],
    tries: Tries::These(&["1", "2", "3", "5", "8", "10", "15", "20", "30", "60", "120"]),
    traps: &["The idle time is whole minutes, checked once a minute."],
    ..shared::IDLE_TIMEOUT
};

const MAX_TOTAL_USES: Knob = Knob {
    key: "maxTotalUses",
    unlimited: &["-1"],
    ..shared::MAX_TASKS
};

const fn cap(key: &'static str) -> Knob {
    Knob {
        key,
        counts_instances: true,
        ..shared::CAP
    }
}

const fn floor(key: &'static str) -> Knob {
    Knob {
        key,
        counts_instances: true,
        ..shared::FLOOR
    }
}

pub(super) const EC2_KNOBS: &[Knob] = &[
    Knob {
        key: "idleTerminationMinutes",
        traps: &[
            "idleTerminationMinutes is whole minutes, checked once a minute. 0 or empty means \
             \"never\", and text that is no integer means 30.",
        ],
        ..IDLE_MINUTES
    },
    MAX_TOTAL_USES,
    floor("minimumNumberOfInstances"),
    cap("instanceCapStr"),
];

pub(super) const FLEET_KNOBS: &[Knob] = &[
    IDLE_MINUTES,
    MAX_TOTAL_USES,
    floor("minSize"),
    cap("maxSize"),
];

pub(super) const AZURE_KNOBS: &[Knob] = &[
    Knob {
        key: "idleTerminationMinutes",
        ..IDLE_MINUTES
    },
    cap("maxVirtualMachinesLimit"),
];

pub(super) const GOOGLE_KNOBS: &[Knob] = &[
    Knob {
        key: "retentionTimeMinutesStr",
        unlimited: &["never"],
        traps: &[
            "The retention time is whole minutes. It counts from a node's launch until its first \
             build, so keep it over launchTimeoutSecondsStr.",
        ],
        ..IDLE_MINUTES
    },
    cap("instanceCapStr"),
];
