//! The settings in `master.cfg`.

use crate::knob::{Domain, Knob, shared};
use crate::record::Span;

pub(super) const BUILD_WAIT_TIMEOUT: Knob = Knob {
    key: "build_wait_timeout",
    words: "build_wait_timeout",
    domain: Domain::Length { unit: Span::SECOND, allows_zero: true },
    unlimited: &["-1"],
    traps: &["For build_wait_timeout, 0 stops a worker after each build, and a negative value means \"never\"."],
    ..shared::IDLE_TIMEOUT
};
