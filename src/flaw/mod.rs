//! What is wrong with the records, and what that spoils.
//!
//! Readers, the audit, timelines and the fit all raise a [`Flaw`]. [`Spoil::tolerance`] is the one
//! table of how much of it a figure can bear. Past that, the [`Figure`] is not known, in every
//! format and to every gate.

mod figure;
mod kind;
mod spoil;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(crate) use figure::{Figure, keyed};
pub(crate) use kind::FlawKind;
pub(crate) use spoil::{Spoil, Spoils};

use crate::time::{Span, Window};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flaw {
    pub kind: FlawKind,
    pub spoils: Spoils,
    /// `None` if it may lie in any.
    pub pools: Option<BTreeSet<String>>,
    pub during: Window,
    /// About how many records are missing or wrong; `None` if any in that time may be.
    pub records: Option<f64>,
    /// The cause and the next step, in whole sentences. They name no machine, task or path.
    pub message: String,
    /// Ids, or text from an input. A redacted report leaves this out, and the file.
    pub example: Option<String>,
    pub file: Option<String>,
    pub line: Option<u64>,
}

impl Flaw {
    /// One of every pool and all time, which spoils what its kind does.
    pub fn new(kind: FlawKind, message: impl Into<String>) -> Flaw {
        Flaw {
            kind,
            spoils: kind.spoils(),
            pools: None,
            during: Window::ALL,
            records: None,
            message: message.into(),
            example: None,
            file: None,
            line: None,
        }
    }

    /// The replay needs something that neither the records nor the user gave.
    pub fn missing_fact(next_step: impl Into<String>) -> Flaw {
        Flaw::new(FlawKind::MissingFact, next_step)
    }

    pub fn in_pools<'a>(self, pools: impl IntoIterator<Item = &'a str>) -> Flaw {
        let pools = Some(pools.into_iter().map(str::to_owned).collect());
        Flaw { pools, ..self }
    }

    pub fn during(self, during: Window) -> Flaw {
        Flaw { during, ..self }
    }

    pub fn of_records(self, count: usize) -> Flaw {
        let records = Some(count as f64);
        Flaw { records, ..self }
    }

    pub fn spoiling(self, spoils: Spoils) -> Flaw {
        Flaw { spoils, ..self }
    }

    pub fn such_as(self, example: impl Into<String>) -> Flaw {
        let example = Some(example.into());
        Flaw { example, ..self }
    }

    pub fn is_in(&self, pool: &str) -> bool {
        self.pools.as_ref().is_none_or(|pools| pools.contains(pool))
    }

    /// Its message, with its size and time where a reader found it.
    pub fn explained(&self) -> String {
        let (during, all) = (self.during, Window::ALL);
        let [since, until] = [during.since, during.until].map(|at| at.floor(Span::SECOND));
        let time = match (since == all.since, until == all.until) {
            (true, true) => String::new(),
            (true, false) => format!(" before {until}"),
            (false, true) => format!(" from {since} on"),
            (false, false) => format!(" from {since} to {until}"),
        };
        let size = match self.records.map(f64::ceil) {
            _ if !self.kind.is_of_an_input() || self.spoils.is_empty() => String::new(),
            Some(1.0) => format!(" That may cost one record{time}."),
            Some(count) => format!(" That may cost {count} records{time}."),
            None if time.is_empty() => String::new(),
            None => format!(" That bears on the time{time}."),
        };
        format!("{}{size}", self.message)
    }

    /// One for each key, which covers the times and pools of all that have it.
    pub fn summed<'a, K: Ord>(
        flaws: impl IntoIterator<Item = &'a Flaw>,
        key: impl Fn(&'a Flaw) -> K,
    ) -> Vec<Flaw> {
        let (mut places, mut sums) = (BTreeMap::new(), Vec::<Flaw>::new());
        for flaw in flaws {
            let place = *places.entry(key(flaw)).or_insert(sums.len());
            let Some(sum) = sums.get_mut(place) else {
                sums.push(flaw.clone());
                continue;
            };
            sum.during = sum.during.hull(flaw.during);
            sum.spoils = sum.spoils | flaw.spoils;
            sum.records = sum.records.zip(flaw.records).map(|(a, b)| a + b);
            sum.pools = (sum.pools.as_ref().zip(flaw.pools.as_ref())).map(|(a, b)| a | b);
        }
        sums
    }
}
