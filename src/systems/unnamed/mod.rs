//! Plain tables that name no system. Their settings go by the neutral names.
//!
//! They are fitted with Taskcluster's formulas and timers, and their advice says whose spelling it uses.

use super::System;
use super::taskcluster::Taskcluster;
use crate::knob::{Knob, shared};
use crate::replay::Provisioner;

const NEAREST: Taskcluster = Taskcluster::GenericWorker;

pub(super) struct Unnamed;

impl System for Unnamed {
    fn provisioners(&self) -> &'static [Provisioner] {
        NEAREST.provisioners()
    }

    fn knobs(&self) -> &'static [Knob] {
        &[shared::IDLE_TIMEOUT, shared::MAX_TASKS, shared::FLOOR, shared::CAP]
    }
}
