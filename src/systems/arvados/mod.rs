//! Arvados: its cloud dispatcher, and the node manager before it.

mod read;

use super::System;
use crate::source::format::InputFormat;

pub(super) struct Arvados;

impl System for Arvados {
    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Json(read::read)]
    }
}
