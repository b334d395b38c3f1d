//! The stack's parameters, and what differs between the versions of its scaler.

use crate::knob::{Domain, Knob, Setting, Tries, Varied, shared};
use crate::record::Span;
use crate::systems::rented::{REUSE_TRAP, SECONDS, SPARE, TIMEOUTS};

pub(super) const ALL: [Knob; 10] = [
    IDLE_PERIOD,
    COOLDOWN,
    ONE_JOB,
    MIN_SIZE,
    BUFFER,
    MAX_SIZE,
    FACTOR,
    UPTIME,
    REPLACES_SILENT,
    FIXED_BUFFER,
];

pub(super) const IDLE_PERIOD: Knob = Knob {
    key: "ScaleInIdlePeriod",
    words: "ScaleInIdlePeriod",
    unlimited: &["0"],
    tries: TIMEOUTS,
    ..shared::IDLE_TIMEOUT
};

pub(super) const COOLDOWN: Knob = Knob {
    varied: Varied::Usually,
    is_compared: true,
    tries: shared::COOLDOWN.tries,
    traps: &["ScaleOutCooldownPeriod is a parameter from version 6.40.10 of the stack."],
    ..Knob::own(
        "ScaleOutCooldownPeriod",
        SECONDS,
        Setting::Length(Span::secs(300)),
    )
};

pub(super) const ONE_JOB: Knob = Knob {
    varied: Varied::Usually,
    is_compared: true,
    tries: Tries::These(&["false", "true"]),
    boundary: Some(Setting::Flag(true)),
    traps: &[REUSE_TRAP],
    ..Knob::own(
        "BuildkiteTerminateInstanceAfterJob",
        Domain::Flag,
        Setting::Flag(false),
    )
};

pub(super) const MIN_SIZE: Knob = Knob {
    key: "MinSize",
    words: "MinSize",
    varied: Varied::Usually,
    is_compared: true,
    is_scheduled: true,
    counts_instances: true,
    ..shared::FLOOR
};

pub(super) const BUFFER: Knob = Knob {
    key: "InstanceBuffer",
    words: "InstanceBuffer",
    tries: Tries::These(&["0", "1", "2", "4", "8"]),
    traps: &["From version 1.9.3 of the scaler, the buffer is kept only while there is work."],
    ..SPARE
};

pub(super) const MAX_SIZE: Knob = Knob {
    key: "MaxSize",
    words: "MaxSize",
    unlimited: &[],
    counts_instances: true,
    ..shared::CAP
};

pub(super) const FACTOR: Knob = Knob::parameter("ScaleOutFactor", 1.0, 100.0);

/// 0 is no limit.
pub(super) const UPTIME: Knob = Knob::own(
    "BuildkiteAgentDisconnectAfterUptime",
    SECONDS,
    Setting::Length(Span::ZERO),
);

/// From 1.9.9, scalers ask for one more instance while all are in service and most agents are not
/// connected.
pub(super) const REPLACES_SILENT: Knob =
    Knob::own("replaces-silent-agents", Domain::Flag, Setting::Flag(false));

/// Scalers before 1.9.3 add the whole buffer, even with no work.
pub(super) const FIXED_BUFFER: Knob = Knob::own("fixed-buffer", Domain::Flag, Setting::Flag(false));
