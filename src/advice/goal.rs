//! What the user asks of advice.

use serde::{Deserialize, Serialize};

use crate::config::{Given, Selector};
use crate::record::Span;

/// About the least that people notice in the length of a CI run.
const DEFAULT_BUDGET: Span = Span::MINUTE;

#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    /// How much the mean wait may rise, unless there is a target.
    pub budget: Span,
    /// The p95 wait to meet, whatever it costs.
    pub target: Option<Span>,
    /// Of an hour of one task's waiting.
    pub wait_cost: Option<f64>,
    pub selector: Selector,
    pub least_timeout: Option<Span>,
    /// As a share of today's.
    pub most_extra_launches_percent: Option<f64>,
    /// Of the knobs to search; empty for those that are usual to change.
    pub keys: &'a [String],
    /// Of any schedule.
    pub zone: Option<chrono_tz::Tz>,
}

/// A p95 wait that was asked for, and how the advice stands to it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WaitTarget {
    pub p95_s: f64,
    /// The most that is expected under the advice, or under today's settings if they are kept.
    pub expected_p95_s: Option<f64>,
    pub is_met: Option<bool>,
}

impl<'a> Goal<'a> {
    pub fn of(given: &Given<'a>) -> Goal<'a> {
        let (target, wait_cost) = (
            given.get(|stated| stated.wait_p95),
            given.get(|stated| stated.wait_cost),
        );
        let usual = if target.is_some() || wait_cost.is_some() {
            Selector::Cheapest
        } else {
            Selector::Balanced
        };
        let keys = given.get(|stated| Some(&stated.vary[..]).filter(|keys| !keys.is_empty()));
        let budget = wait_cost.map_or(DEFAULT_BUDGET, |_| Span::LONGEST);
        Goal {
            budget: given.get(|stated| stated.max_extra_wait).unwrap_or(budget),
            target,
            wait_cost,
            selector: given.get(|stated| stated.choose).unwrap_or(usual),
            least_timeout: given.get(|stated| stated.min_timeout),
            most_extra_launches_percent: given.get(|stated| stated.max_extra_launches),
            keys: keys.unwrap_or_default(),
            zone: given.get(|stated| stated.schedule_zone),
        }
    }

    /// To follow a verb, as "within 60 s of extra mean wait".
    pub fn limits(&self) -> String {
        let of_waits = match self.target {
            Some(target) => Some(format!("with a p95 wait of at most {} s", target.as_secs())),
            None => (self.budget < Span::LONGEST)
                .then(|| format!("within {} s of extra mean wait", self.budget.as_secs())),
        };
        let limits = [
            self.wait_cost
                .map(|cost| format!("with an hour of waiting counted as {cost}")),
            of_waits,
            self.least_timeout
                .map(|least| format!("with no timeout under {} s", least.as_secs())),
            self.most_extra_launches_percent
                .map(|most| format!("with at most {most}% more launches")),
        ];
        Vec::from_iter(limits.into_iter().flatten()).join(", ")
    }
}
