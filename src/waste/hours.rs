//! Hours per phase, as results hold them.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::stats::{hours, round};
use crate::timeline::{Phase, PhaseTotals};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hours {
    pub total: f64,
    #[serde(flatten)]
    phases: BTreeMap<Phase, f64>,
}

impl Hours {
    pub fn of(totals: &PhaseTotals) -> Hours {
        Hours {
            total: hours(totals.total()),
            phases: Phase::ALL
                .into_iter()
                .map(|phase| (phase, hours(totals[phase])))
                .collect(),
        }
    }

    pub fn sum(&self, counts: impl Fn(Phase) -> bool) -> f64 {
        round(
            self.phases
                .iter()
                .filter(|&(&phase, _)| counts(phase))
                .map(|(_, hours)| hours)
                .sum(),
            6,
        )
    }

    pub fn add(&mut self, other: &Hours) {
        self.total = round(self.total + other.total, 6);
        self.phases = Phase::ALL
            .into_iter()
            .map(|phase| (phase, round(self[phase] + other[phase], 6)))
            .collect();
    }
}

impl Index<Phase> for Hours {
    type Output = f64;

    fn index(&self, phase: Phase) -> &f64 {
        self.phases.get(&phase).unwrap_or(&0.0)
    }
}
