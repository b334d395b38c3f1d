//! What can be said of a pool.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Sighting;
use crate::fact::{self, FactSpec, Stopper};
use crate::knob::{Assignment, Setting};
use crate::record::{Span, SystemName};

/// How much waiting advice trades for hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Selector {
    Cautious,
    Balanced,
    Cheapest,
}

impl Selector {
    pub const NAMED: [(&str, Selector); 3] = [
        ("cautious", Selector::Cautious),
        ("balanced", Selector::Balanced),
        ("cheapest", Selector::Cheapest),
    ];

    pub fn name(self) -> &'static str {
        Selector::NAMED[self as usize].0
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Selector::Cautious => "leaves the median and the mean wait about where they are",
            Selector::Balanced => {
                "saves nearly all that can be saved while the median wait stays put"
            }
            Selector::Cheapest => "bills the fewest hours within the limit on waiting",
        }
    }
}

/// [`fields`](super::fields) describes each of these to the user.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stated {
    pub price: Option<f64>,
    pub unlogged: Option<Span>,
    pub billing_minimum: Option<Span>,
    pub billing_unit: Option<Span>,

    /// By [`FactSpec::name`].
    pub facts: BTreeMap<&'static str, Setting>,
    pub worker: Option<&'static Stopper>,
    pub hardware: Option<bool>,

    /// Today's settings as they were typed. Of two for one knob, the later holds.
    pub current: Vec<Assignment>,
    /// What a store remembers of them, oldest first.
    pub past: Vec<Sighting>,
    /// Those that differed in the earlier of two periods.
    pub earlier: Vec<Assignment>,

    pub max_extra_wait: Option<Span>,
    pub wait_p95: Option<Span>,
    /// Of an hour of one task's waiting.
    pub wait_cost: Option<f64>,
    pub choose: Option<Selector>,
    pub min_timeout: Option<Span>,
    /// In percent of today's.
    pub max_extra_launches: Option<f64>,
    pub min_history: Option<Span>,
    /// The zone in which to advise a schedule.
    pub schedule_zone: Option<chrono_tz::Tz>,
    /// The keys of the knobs to search.
    pub vary: Vec<String>,

    /// Why the replay cannot follow the pool's config file, if it cannot.
    pub unmodelled: Option<String>,
    /// Each machine takes only some of the pool's jobs.
    pub has_several_queues: bool,
    /// The key of a limit that counts the tasks of several pools together, and their names.
    pub shared_limit: Option<(&'static str, Vec<String>)>,
    /// For records that name none.
    pub software: Option<SystemName>,
}

impl Stated {
    pub fn state(&mut self, fact: &FactSpec, value: Option<Setting>) {
        self.facts.extend(value.map(|value| (fact.name, value)));
    }

    pub fn slots(&self) -> Option<u32> {
        self.facts.get(fact::SLOTS.name)?.count()
    }
}
