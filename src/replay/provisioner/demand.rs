//! One slot for each pending task that nothing, running or starting, will take.

use super::{Counts, Provisioner, Settings, shortfall};

pub(super) const DEMAND: Provisioner = Provisioner {
    name: "demand",
    about: "one slot for each task that no free or starting slot will take",
    ..Provisioner::PLAIN
};

pub(super) fn launches(counts: Counts, settings: &Settings) -> u32 {
    let unserved = counts.pending.saturating_sub(counts.registered.saturating_sub(counts.claimed));
    shortfall(f64::from(unserved) * settings.scaling_ratio, counts.registered, counts.requested, settings)
}
