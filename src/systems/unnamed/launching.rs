//! The usual ways of turning a queue into launches, beside the plain `demand`.

use crate::replay::Provisioner;

pub(super) const QUEUE: Provisioner = Provisioner::by_formula(
    "queue",
    "one slot for each waiting task that no starting slot will take; rebooting slots do not count",
    |counts, limits| limits.within_room(counts.pending, counts),
);

pub(super) const DAMPED: Provisioner = Provisioner::by_formula(
    "damped",
    "as demand, but each starting slot is expected to take two tasks",
    |counts, limits| {
        let free = (counts.requested + counts.registered).saturating_sub(counts.claimed);
        limits.within_room(counts.pending.saturating_sub(free), counts)
    },
);
