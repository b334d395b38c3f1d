//! The settings in `slurm.conf`.

use crate::knob::{Knob, Setting, shared};
use crate::record::Span;
use crate::systems::rented::SECONDS;

pub(super) const SUSPEND_TIME: Knob = Knob {
    key: "SuspendTime",
    words: "SuspendTime",
    domain: SECONDS,
    unlimited: &["INFINITE", "UNLIMITED", "NONE", "-1"],
    traps: &[
        "A node takes the SuspendTime on its own line, or else the longest of its partitions'.",
        "A stopped node cannot be woken until SuspendTimeout has passed. The saving and the wait \
         allow for that.",
    ],
    ..shared::IDLE_TIMEOUT
};

/// It must cover the time that a shutdown really takes, which no history shows, so it is never
/// searched.
pub(super) const SUSPEND_TIMEOUT: Knob =
    Knob::own("SuspendTimeout", SECONDS, Setting::Length(Span::secs(30)));

/// `PERIODIC_TIMEOUT` in the controller's source, and no key of `slurm.conf`. 0 starts a job as its
/// last node responds.
pub(super) const START_TICK: Knob =
    Knob::own("start-tick", SECONDS, Setting::Length(Span::secs(30)));
