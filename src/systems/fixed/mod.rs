//! Fixed machines: those that are always there, and are known from the jobs of any CI system.
//!
//! Their one setting is how many there are of each.

mod absences;
mod lanes;
mod lives;
mod pools;
mod recognition;
mod renames;

use super::{System, slurm};
use crate::advice::Wording;
use crate::fit::{Autoscaler, Measure};
use crate::knob::{Terms, shared};
use crate::record::{Span, SystemName};
use crate::replay::policy::Dispatcher;
use crate::replay::{Placing, Provisioner};
use crate::timeline::Builder;

const NAME: SystemName = SystemName(&Terms::new("fixed", &[shared::MACHINES]));

const DISPATCHER: Provisioner = Provisioner {
    placing: Placing::FullWidth,
    refusal: Dispatcher::refusal,
    ..Provisioner::new(
        "fixed",
        "fixed machines, each of which takes the tasks that it may run",
        Span::SECOND,
        Dispatcher::start,
    )
};

pub(crate) const SYSTEM: System = System {
    name: NAME,
    claim: pools::claim,
    lives: Builder::of(lives::of),
    model: Autoscaler {
        provisioners: &[DISPATCHER],
        // Hours that are always on cannot miss.
        checks: &[Measure::WaitMeanS, Measure::WaitMedianS, Measure::WaitP95S],
        as_replayed: |task, history| match history.software == slurm::NAME {
            true => (slurm::SYSTEM.model.as_replayed)(task, history),
            false => task,
        },
        ..Autoscaler::NONE
    },
    words: Wording {
        remedies: &[(
            "long_queue",
            "Look for what no export shows: an approval, a limit on the tasks that run at once, or \
             labels that no machine had then.",
        )],
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};
