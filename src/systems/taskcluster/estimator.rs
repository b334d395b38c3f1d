//! Taskcluster's worker-manager (`services/worker-manager/src/estimator.js`).
//!
//! In both versions requested slots count as existing and are then subtracted again. Workers
//! that are stopping count against the cap and the floor (since v48).

use crate::replay::policy::formula::{Formula, shortfall};
use crate::replay::{Counts, Provisioner, Settings};

pub(super) const IN_2020: Provisioner = worker_manager(
    "taskcluster-2020",
    "worker-manager before v72: idle and rebooting workers do not offset pending tasks",
    |counts, settings| launches(counts.pending, counts, settings),
);

pub(super) const TODAY: Provisioner = worker_manager(
    "taskcluster",
    "worker-manager since v72: every slot without a task offsets a pending one",
    |counts, settings| {
        let spare = (counts.requested + counts.registered).saturating_sub(counts.claimed);
        launches(counts.pending.saturating_sub(spare), counts, settings)
    },
);

const fn worker_manager(name: &'static str, about: &'static str, formula: Formula) -> Provisioner {
    Provisioner {
        starting_weight: 2,
        ..Provisioner::by_formula(name, about, formula)
    }
}

fn launches(unserved: u32, counts: Counts, settings: &Settings) -> u32 {
    shortfall(
        f64::from(unserved) * settings.scaling_ratio,
        counts.requested + counts.registered + counts.stopping,
        counts.requested,
        settings,
    )
}
