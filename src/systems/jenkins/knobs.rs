//! The settings of an EC2 agent template.

use crate::knob::{Domain, Knob, shared};
use crate::record::Span;

pub(super) const IDLE_TERMINATION_MINUTES: Knob = Knob {
    key: "idleTerminationMinutes",
    domain: Domain::Length {
        unit: Span::MINUTE,
        allows_zero: false,
    },
    unlimited: &["0"],
    tries: crate::knob::Tries::These(&[
        "1", "2", "3", "5", "8", "10", "15", "20", "30", "60", "120",
    ]),
    traps: &[
        "idleTerminationMinutes is whole minutes, checked once a minute. 0 or empty means \
         \"never\", and text that is no integer means 30.",
    ],
    ..shared::IDLE_TIMEOUT
};

pub(super) const MAX_TOTAL_USES: Knob = Knob {
    key: "maxTotalUses",
    unlimited: &["-1"],
    ..shared::MAX_TASKS
};
