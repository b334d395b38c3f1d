//! Taskcluster's worker-manager (`services/worker-manager/src/estimator.js`).
//!
//! In both versions requested slots count as existing and are then subtracted again. Workers
//! that are stopping count against the cap and the floor (since v48).

use crate::replay::policy::formula::Limits;
use crate::replay::{Counts, Provisioner};

pub(super) const IN_2020: Provisioner = Provisioner::by_formula(
    "taskcluster-2020",
    "worker-manager before v72: idle and rebooting workers do not offset pending tasks",
    |counts, limits| launches(counts.pending, counts, limits),
);

pub(super) const TODAY: Provisioner = Provisioner::by_formula(
    "taskcluster",
    "worker-manager since v72: every slot without a task offsets a pending one",
    |counts, limits| {
        let spare = (counts.requested + counts.registered).saturating_sub(counts.claimed);
        launches(counts.pending.saturating_sub(spare), counts, limits)
    },
);

fn launches(unserved: u32, counts: Counts, limits: Limits) -> u32 {
    let held = counts.requested + counts.registered + counts.stopping;
    limits.shortfall(unserved, held, counts.requested)
}
