//! Arvados: its cloud dispatcher, and the node manager before it.

mod knobs;
mod read;
mod rule;

use super::System;
use crate::knob::Knob;
use crate::replay::Provisioner;
use crate::source::format::InputFormat;

pub(super) struct Arvados;

impl System for Arvados {
    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Json(read::read)]
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[rule::DISPATCHER, rule::WHOLE_WISHLIST, rule::CUT_WISHLIST]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::TIMEOUT_IDLE, knobs::MAX_INSTANCES]
    }
}
