//! The usual ways of turning a queue into launches, beside the plain `demand`.

use crate::replay::policy::formula::{room, shortfall};
use crate::replay::{Counts, Provisioner, Settings};

pub(super) const QUEUE: Provisioner = Provisioner::by_formula(
    "queue",
    "one slot for each waiting task that no starting slot will take; rebooting slots do not count",
    |counts, settings| launches(counts.pending, counts, settings),
);

pub(super) const DAMPED: Provisioner = Provisioner::by_formula(
    "damped",
    "as demand, but each starting slot is expected to take two tasks",
    |counts, settings| {
        let free = (counts.requested + counts.registered).saturating_sub(counts.claimed);
        launches(counts.pending.saturating_sub(free), counts, settings)
    },
);

fn launches(unserved: u32, counts: Counts, settings: &Settings) -> u32 {
    let wanted = f64::from(unserved) * settings.scaling_ratio;
    shortfall(wanted, counts.registered, counts.requested, settings).min(room(counts, settings))
}
