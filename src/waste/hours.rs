//! Hours per phase, as results hold them.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::flaw::{Figure, Spoil};
use crate::stats::{hours, round};
use crate::timeline::{Phase, PhaseTotals, Spoilage};

const TOTAL: &str = "total";

#[derive(Clone, Debug)]
pub(crate) struct Hours {
    pub total: Figure<f64>,
    phases: [Figure<f64>; Phase::ALL.len()],
}

impl Default for Hours {
    fn default() -> Hours {
        Hours::of(&PhaseTotals::default())
    }
}

impl Hours {
    pub const UNKNOWN: Hours = Hours {
        total: Figure::Unknown,
        phases: [Figure::Unknown; Phase::ALL.len()],
    };
    pub fn of(totals: &PhaseTotals) -> Hours {
        Hours {
            total: Figure::Known(hours(totals.total())),
            phases: Phase::ALL.map(|phase| Figure::Known(hours(totals[phase]))),
        }
    }

    /// With those marked that the flaws spoil.
    pub fn judged(self, spoilage: &Spoilage) -> Hours {
        let judged = |figure: Figure<f64>, spoil| figure.no_surer_than(spoilage.figure(spoil, ()));
        let of_phase = |phase: Phase| match phase {
            Phase::Task => judged(self.figure(phase), Spoil::Workload),
            Phase::Unknown => self.figure(phase),
            // Rented machines have none, whatever their records lack.
            Phase::Offline if self[phase] == 0.0 => self.figure(phase),
            _ => judged(self.figure(phase), Spoil::IdleTime),
        };
        Hours {
            total: match judged(self.total, Spoil::Machines) {
                // With records lost, a machine may have been off in the time that is unknown.
                Figure::AtLeast(_) => {
                    Figure::AtLeast(self.sum(|phase| phase != Phase::Unknown).on_record())
                }
                other => other,
            },
            phases: Phase::ALL.map(of_phase),
        }
    }

    pub fn figure(&self, phase: Phase) -> Figure<f64> {
        self.phases[phase as usize]
    }

    pub fn sum(&self, counts: impl Fn(Phase) -> bool) -> Figure<f64> {
        let counted = Phase::ALL.into_iter().filter(|&phase| counts(phase));
        let sum: Figure<f64> = counted.map(|phase| self.figure(phase)).sum();
        sum.map(|sum| round(sum, 6))
    }

    pub fn add(&mut self, other: &Hours) {
        let sum = |a: Figure<f64>, b| (a + b).map(|sum| round(sum, 6));
        self.total = sum(self.total, other.total);
        self.phases = Phase::ALL.map(|phase| sum(self.figure(phase), other.figure(phase)));
    }
}

/// The hours that are on record, for drawing.
impl Index<Phase> for Hours {
    type Output = f64;

    fn index(&self, phase: Phase) -> &f64 {
        match &self.phases[phase as usize] {
            Figure::Known(hours) | Figure::AtLeast(hours) => hours,
            Figure::Unknown => &0.0,
        }
    }
}

fn bound_key(key: &str) -> String {
    format!("{key}_at_least")
}

impl Serialize for Hours {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let phases = Phase::ALL.map(|phase| (phase.name(), self.figure(phase)));
        let figures = [(TOTAL, self.total)].into_iter().chain(phases);
        let known = figures
            .clone()
            .map(|(key, figure)| (key.to_owned(), figure.known()));
        let bounds =
            figures.filter_map(|(key, figure)| Some((bound_key(key), Some(figure.bound()?))));
        serializer.collect_map(known.chain(bounds))
    }
}

impl<'de> Deserialize<'de> for Hours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Hours, D::Error> {
        let keys = BTreeMap::<String, Option<f64>>::deserialize(deserializer)?;
        let value = |key: &str| keys.get(key).copied().flatten();
        let figure = |key: &str| Figure::of_keys(value(key), value(&bound_key(key)));
        Ok(Hours {
            total: figure(TOTAL),
            // A phase that a report does not list is one that its release never found.
            phases: Phase::ALL.map(|phase| match keys.contains_key(phase.name()) {
                true => figure(phase.name()),
                false => Figure::Known(0.0),
            }),
        })
    }
}
