//! One slot for each pending task that nothing, running or starting, will take.

use super::{Counts, Kind, Settings, shortfall};

pub(super) const DEMAND: Kind =
    Kind { name: "demand", about: "one slot for each task that no free or starting slot will take", ..Kind::PLAIN };

pub(super) fn launches(counts: Counts, settings: &Settings) -> u32 {
    let unserved = counts.pending.saturating_sub(counts.registered.saturating_sub(counts.claimed));
    shortfall(f64::from(unserved) * settings.scaling_ratio, counts.registered, counts.requested, settings)
}
