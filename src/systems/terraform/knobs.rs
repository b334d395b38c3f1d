//! The module's variables.

use crate::knob::{Domain, Knob, Setting, Tries, Varied, shared};
use crate::record::Span;
use crate::replay::Settings;
use crate::systems::rented::{REUSE_TRAP, SECONDS, SPARE};

pub(super) const ALL: [Knob; 13] = [
    LATENCY,
    LAUNCH_CALL,
    JIT,
    MINIMUM_RUNNING,
    DELAY,
    EPHEMERAL,
    IDLE_COUNT,
    MAXIMUM,
    QUEUED_CHECK,
    EVICTION,
    POOL_SIZE,
    POOL_INTERVAL,
    POOL_COUNTS_BUSY,
];

const MINUTES: Domain = Domain::Length {
    unit: Span::MINUTE,
    allows_zero: true,
};

pub(super) const MINIMUM_RUNNING: Knob = Knob {
    varied: Varied::Usually,
    is_compared: true,
    tries: Tries::These(&["5", "10", "15", "20", "30", "45", "60"]),
    ..Knob::own(
        "minimum_running_time_in_minutes",
        MINUTES,
        Setting::Length(Span::secs(300)),
    )
};

pub(super) const DELAY: Knob = Knob {
    varied: Varied::Usually,
    is_compared: true,
    tries: Tries::These(&["0", "15", "30", "60", "120"]),
    ..Knob::own(
        "delay_webhook_event",
        SECONDS,
        Setting::Length(Span::secs(30)),
    )
};

/// From the end of that delay until the message is acted on. It is a fact, and no variable.
pub(super) const LATENCY: Knob = Knob::own("webhook-latency", SECONDS, Setting::Length(Span::ZERO));

/// How long a run of the function takes if it launches. It is a fact too.
pub(super) const LAUNCH_CALL: Knob = Knob::own("launch-call", SECONDS, Setting::Length(Span::ZERO));

/// With `null`, it is on if runners are ephemeral.
pub(super) const JIT: Knob = Knob::own("enable_jit_config", MAYBE, Setting::Choice("null"));

const MAYBE: Domain = Domain::Choice(&["null", "true", "false"]);

/// Whether a runner is registered with GitHub as it is launched, and not once it has booted.
pub(super) fn registers_at_launch(settings: &Settings) -> bool {
    stated(settings, &JIT).unwrap_or(settings.is_on(&EPHEMERAL))
}

pub(super) fn checks_queue(settings: &Settings) -> bool {
    stated(settings, &QUEUED_CHECK).unwrap_or(!settings.is_on(&EPHEMERAL))
}

fn stated(settings: &Settings, knob: &Knob) -> Option<bool> {
    settings.get(knob).choice()?.parse().ok()
}

pub(super) const EPHEMERAL: Knob = Knob {
    varied: Varied::Usually,
    is_compared: true,
    tries: Tries::These(&["false", "true"]),
    boundary: Some(Setting::Flag(true)),
    traps: &[
        REUSE_TRAP,
        "Unless enable_job_queued_check is set, it is on for runners that are used again, and \
         off for ephemeral ones.",
    ],
    ..Knob::own(
        "enable_ephemeral_runners",
        Domain::Flag,
        Setting::Flag(false),
    )
};

/// The `idleCount` of its entries.
pub(super) const IDLE_COUNT: Knob = Knob {
    key: "idle_config",
    words: "idleCount",
    is_scheduled: true,
    traps: &["idle_config spares runners from the sweep, busy ones included, and launches none."],
    ..SPARE
};

pub(super) const MAXIMUM: Knob = Knob {
    key: "runners_maximum_count",
    words: "runners_maximum_count",
    unlimited: &["-1"],
    counts_instances: true,
    ..shared::CAP
};

/// With `null`, it is on unless runners are ephemeral.
pub(super) const QUEUED_CHECK: Knob =
    Knob::own("enable_job_queued_check", MAYBE, Setting::Choice("null"));

pub(super) const OLDEST_FIRST: &str = "oldest_first";
pub(super) const EVICTION: Knob = Knob::own(
    "evictionStrategy",
    Domain::Choice(&[OLDEST_FIRST, "newest_first"]),
    Setting::Choice(OLDEST_FIRST),
);

/// The `size` of its entries.
pub(super) const POOL_SIZE: Knob = Knob {
    is_scheduled: true,
    is_spare: true,
    ..Knob::own("pool_config", Domain::Count { least: 0 }, Setting::Count(0))
};

/// Between two firings of `pool_config`, within its hours.
pub(super) const POOL_INTERVAL: Knob = Knob::own(
    "pool-interval",
    Domain::Length {
        unit: Span::MINUTE,
        allows_zero: false,
    },
    Setting::Length(Span::MINUTE),
);

pub(super) const POOL_COUNTS_BUSY: Knob = Knob::own(
    "pool_include_busy_runners",
    Domain::Flag,
    Setting::Flag(false),
);
