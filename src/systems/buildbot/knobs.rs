//! The settings in `master.cfg`.

use crate::knob::{Domain, Knob, Setting, Tries, Varied, shared};
use crate::record::Span;
use crate::systems::rented::SECONDS;

pub(super) const BUILD_WAIT_TIMEOUT: Knob = Knob {
    key: "build_wait_timeout",
    words: "build_wait_timeout",
    domain: SECONDS,
    unlimited: &["-1"],
    boundary: Some(Setting::Length(Span::ZERO)),
    traps: &[
        "For build_wait_timeout, 0 stops a worker after each build, and a negative value means \
         \"never\".",
    ],
    ..shared::IDLE_TIMEOUT
};

pub(super) const RANDOM: &str = "random";
pub(super) const RUNNING_FIRST: &str = "running-first";

/// In `master.cfg` it is a function. These are the two that are modelled.
pub(super) const NEXT_WORKER: Knob = Knob {
    varied: Varied::IfKnown,
    tries: Tries::These(&[RANDOM, RUNNING_FIRST]),
    is_compared: true,
    traps: &[
        "By default a build goes to any free worker, even one that has to be launched while \
         another is up and idle. If a builder has a nextWorker already, add the preference to that \
         one.",
    ],
    ..Knob::own(
        "nextWorker",
        Domain::Choice(&[RANDOM, RUNNING_FIRST]),
        Setting::Choice(RANDOM),
    )
};
