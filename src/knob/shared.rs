//! The knobs that any pool has, under neutral names. Each is also a flag of that name.

use super::{Domain, Knob, Role, Setting, Tries, Varied};
use crate::time::Span;

/// Those that results give by name, whatever the system.
pub(crate) const UNIVERSAL: [&Knob; 4] = [&IDLE_TIMEOUT, &MAX_TASKS, &FLOOR, &CAP];

/// Those of an autoscaler that nothing names.
pub(crate) const NEUTRAL: &[Knob] = &[IDLE_TIMEOUT, MAX_TASKS, SPARE, FLOOR, CAP, COOLDOWN];

pub(crate) const ALL: [&Knob; 6] = [
    &IDLE_TIMEOUT,
    &MAX_TASKS,
    &HALT_WHEN_EMPTY,
    &FLOOR,
    &CAP,
    &SCALING_RATIO,
];

pub(super) fn of(role: Role) -> Option<&'static Knob> {
    ALL.into_iter().find(|knob| knob.role == role)
}

/// Most systems read a timeout of 0 as "never stop".
pub(crate) const SECONDS: Domain = Domain::Length {
    unit: Span::SECOND,
    allows_zero: false,
};

pub(crate) const IDLE_TIMEOUT: Knob = Knob {
    role: Role::IdleTimeout,
    words: "timeout",
    about: "How long an idle instance waits before it stops, or `never`",
    unlimited: &["never"],
    varied: Varied::Usually,
    // Longer ones than today's are tried too, as fewer launches can be the cheaper way.
    tries: Tries::These(&[
        "1s", "30s", "1m", "90s", "2m", "3m", "5m", "7m", "10m", "15m", "20m", "30m", "1h", "2h",
    ]),
    is_compared: true,
    ..Knob::own("idle-timeout", SECONDS, Setting::Unlimited)
};

pub(crate) const MAX_TASKS: Knob = Knob {
    role: Role::MaxTasks,
    words: "task limit",
    about: "Tasks after which an instance stops, or `none`",
    unlimited: &["none", "0"],
    varied: Varied::Usually,
    tries: Tries::These(&["none", "1", "2", "3", "5"]),
    boundary: Some(Setting::Count(1)),
    is_compared: true,
    ..Knob::own("max-tasks", Domain::Count { least: 1 }, Setting::Unlimited)
};

pub(crate) const HALT_WHEN_EMPTY: Knob = Knob {
    role: Role::HaltWhenEmpty,
    words: "halting on an empty queue",
    about: "An instance that finishes a task and finds the queue empty stops at once",
    is_compared: true,
    ..Knob::own("halt-when-empty", Domain::Flag, Setting::Flag(false))
};

pub(crate) const FLOOR: Knob = Knob {
    role: Role::Floor,
    words: "floor",
    about: "The floor, in task slots",
    tries: Tries::TimesMeanSize(&[0.0, 0.1, 0.25, 0.5, 1.0]),
    is_compared: true,
    ..Knob::own(
        "min-capacity",
        Domain::Count { least: 0 },
        Setting::Count(0),
    )
};

/// It is not compared: a cap that one period never reached is no change.
pub(crate) const CAP: Knob = Knob {
    role: Role::Cap,
    words: "cap",
    about: "The cap, in task slots, or `none`",
    unlimited: &["none"],
    tries: Tries::TimesMeanSize(&[1.0, 1.5, 2.0, 3.0, 5.0]),
    ..Knob::own(
        "max-capacity",
        Domain::Count { least: 1 },
        Setting::Unlimited,
    )
};

/// Few systems have this or the next, so neither is among [`ALL`].
pub(crate) const SPARE: Knob = Knob {
    about: "Free slots that are kept ready, whatever the load",
    tries: Tries::These(&["0", "1", "2", "3", "4", "6", "8", "12", "16"]),
    is_compared: true,
    is_spare: true,

    ..Knob::own("spare", Domain::Count { least: 0 }, Setting::Count(0))
};

pub(crate) const MACHINES: Knob = Knob {
    about: "How many machines there are like the one of that name",
    is_per_class: true,
    ..Knob::own(
        "machines.NAME",
        Domain::Count { least: 0 },
        Setting::Count(1),
    )
};

pub(crate) const COOLDOWN: Knob = Knob {
    about: "The least time between two rounds of launches",
    tries: Tries::These(&["0", "1m", "2m", "5m"]),
    ..Knob::own(
        "cooldown",
        Domain::Length {
            unit: Span::SECOND,
            allows_zero: true,
        },
        Setting::Length(Span::ZERO),
    )
};

pub(crate) const SCALING_RATIO: Knob = Knob {
    role: Role::ScalingRatio,
    words: "scaling ratio",
    about: "Slots launched for each pending task, above 0 and up to 1",
    tries: Tries::These(&["1", "0.75", "0.5", "0.25"]),
    ..Knob::own("scaling-ratio", Domain::Share, Setting::Number(1.0))
};
