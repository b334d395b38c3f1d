//! What changed since an earlier report.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::FleetReport;
use crate::advice::{Choice, Verdict};
use crate::record::Window;
use crate::stats::{ratio, round};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub previous_window: Window,
    pub pools: Vec<PoolChange>,
}

/// A pool that is new has no `before`, and one that is gone no `now`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoolChange {
    pub pool: String,
    pub before: Option<Standing>,
    pub now: Option<Standing>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Standing {
    /// Per day, as the two windows may differ in length.
    pub billed_hours_per_day: Option<f64>,
    pub overhead_percent: Option<f64>,
    pub current: Choice,
    pub verdict: Verdict,
    pub recommended: Option<Choice>,
}

impl FleetReport {
    pub fn note_changes_since(&mut self, previous: &FleetReport) {
        let names: BTreeSet<&String> = previous.pools.iter().map(|pool| &pool.pool).collect();
        let gone = names
            .into_iter()
            .filter(|name| self.standing(name).is_none());
        let change = |name: &String| PoolChange {
            pool: name.clone(),
            before: previous.standing(name),
            now: self.standing(name),
        };
        let pools = self
            .pools
            .iter()
            .map(|pool| &pool.pool)
            .chain(gone)
            .map(change)
            .collect();
        self.changes = Some(Changes {
            previous_window: previous.window,
            pools,
        });
    }

    fn standing(&self, name: &str) -> Option<Standing> {
        let pool = self.pool(name)?;
        let (waste, period) = (pool.waste.as_ref(), self.period.unwrap_or(self.window));
        let per_day = |hours| round(ratio(24.0 * hours, period.length().as_hours()), 4);
        Some(Standing {
            billed_hours_per_day: waste
                .and_then(|waste| waste.billed_hours.known())
                .map(per_day),
            overhead_percent: waste.and_then(|waste| waste.overhead_percent.known()),
            current: pool.advice.current,
            verdict: pool.advice.verdict,
            recommended: pool.advice.recommended,
        })
    }
}
