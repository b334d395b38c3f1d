//! One slot for each pending task that nothing, running or starting, will take.

use super::{Kind, shortfall};

pub(super) const DEMAND: Kind = Kind {
    name: "demand",
    about: "one slot for each pending task that no free or starting slot will take",
    formula: |counts, settings| {
        let unserved = counts.pending.saturating_sub(counts.registered.saturating_sub(counts.claimed));
        shortfall(f64::from(unserved) * settings.scaling_ratio, counts.registered, counts.requested, settings)
    },
};
