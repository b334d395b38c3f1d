//! The settings in `slurm.conf`.

use crate::knob::{Knob, shared};

pub(super) const SUSPEND_TIME: Knob = Knob {
    key: "SuspendTime",
    words: "SuspendTime",
    unlimited: &["INFINITE", "UNLIMITED", "NONE", "-1"],
    traps: &["SuspendTime does nothing without SuspendProgram and ResumeProgram."],
    ..shared::IDLE_TIMEOUT
};
