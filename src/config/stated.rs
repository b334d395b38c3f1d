//! What can be said of a pool.

use serde::{Deserialize, Serialize};

use crate::knob::Assignment;
use crate::record::{Span, SystemName};
use crate::replay::Stopper;

/// Which idle instance gets a new task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    Random,
    LongestIdle,
    NewestIdle,
    /// The first in the list of names; where names are not used again, the oldest.
    FirstNamed,
    /// The first of the shortest row of free neighbours in that list, which leaves long rows for
    /// wide tasks.
    BestFit,
}

impl Claim {
    pub const NAMED: [(&str, Claim); 5] = [
        ("random", Claim::Random),
        ("longest-idle", Claim::LongestIdle),
        ("newest-idle", Claim::NewestIdle),
        ("first-named", Claim::FirstNamed),
        ("best-fit", Claim::BestFit),
    ];

    pub fn name(self) -> &'static str {
        Claim::NAMED[self as usize].0
    }
}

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
            Selector::Cautious => "leaves the typical wait about where it is",
            Selector::Balanced => "is the smallest change with nine tenths of the greatest saving",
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

    pub bootstrap: Option<Span>,
    pub reboot: Option<Span>,
    pub cold_start: Option<Span>,
    pub worker: Option<&'static Stopper>,
    pub launch_lag: Option<Span>,
    pub pass_interval: Option<Span>,
    pub scan_interval: Option<Span>,
    pub stopping: Option<Span>,
    pub claim: Option<Claim>,
    pub slots: Option<u32>,
    pub hardware: Option<bool>,

    /// Today's settings.
    pub current: Assignments,
    /// Those that differed in the earlier of two periods.
    pub earlier: Vec<Assignment>,

    pub max_extra_wait: Option<Span>,
    pub wait_p95: Option<Span>,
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
    /// For records that name none.
    pub software: Option<SystemName>,
}

/// Settings as they were typed. Of two for one knob, the later holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Assignments {
    pub settings: Vec<Assignment>,
    /// Those that must be a provisioner's own.
    pub parameters: Vec<Assignment>,
}

impl Assignments {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Assignment> {
        self.settings.iter().chain(&self.parameters)
    }
}
