//! Arvados: its cloud dispatcher, and the node manager before it.

mod read;
mod rule;

use super::System;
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
}
