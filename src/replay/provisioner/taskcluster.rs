//! Taskcluster's worker-manager (`services/worker-manager/src/estimator.js`).
//!
//! In both versions requested slots count as existing and are then subtracted again.

use super::{Counts, Provisioner, Settings, shortfall};

pub(super) const IN_2020: Provisioner = Provisioner {
    name: "taskcluster-2020",
    about: "worker-manager before v72: idle and rebooting workers do not offset pending tasks",
    formula: |counts, settings| launches(counts.pending, counts, settings),
    ..Provisioner::PLAIN
};

pub(super) const TODAY: Provisioner = Provisioner {
    name: "taskcluster",
    about: "worker-manager since v72: every slot without a task offsets a pending one",
    formula: |counts, settings| {
        let spare = (counts.requested + counts.registered).saturating_sub(counts.claimed);
        launches(counts.pending.saturating_sub(spare), counts, settings)
    },
    ..Provisioner::PLAIN
};

fn launches(unserved: u32, counts: Counts, settings: &Settings) -> u32 {
    shortfall(
        f64::from(unserved) * settings.scaling_ratio,
        counts.requested + counts.registered,
        counts.requested,
        settings,
    )
}
