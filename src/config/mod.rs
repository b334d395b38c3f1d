//! What the user states: flags, the TOML file, prices and pool definitions.
//!
//! All of them come down to [`Stated`] values. [`Config::given`] stacks those that apply to one
//! pool, so that each fact is taken from the first that has it and can say where it came from.

mod billing;
mod definitions;
mod file;
mod stated;
pub(crate) mod yaml;

use std::collections::BTreeMap;

use globset::GlobMatcher;

pub(crate) use billing::Billing;
pub(crate) use definitions::Definitions;
pub(crate) use stated::{Candidate, Claim, Limit, Polling, Stated, a_second_or_more, glob};

#[derive(Debug, Default)]
pub(crate) struct Config {
    pub flags: Stated,
    /// The file's `[[pool]]` sections. Later ones win.
    pub sections: Vec<(GlobMatcher, Stated)>,
    pub definitions: Definitions,
    /// The price of an hour of each instance type.
    pub prices: BTreeMap<String, f64>,
    pub currency: Option<String>,
    pub timezone: Option<chrono_tz::Tz>,
}

impl Config {
    pub fn given(&self, pool: &str) -> Given<'_> {
        let sections = self.sections.iter().rev().filter(|(pattern, _)| pattern.is_match(pool));
        let mut layers = vec![(&self.flags, "a flag")];
        layers.extend(sections.map(|(_, stated)| (stated, "the config file")));
        layers.extend(self.definitions.get(pool).map(|stated| (stated, "the pool definition")));
        Given { layers, prices: &self.prices, settings: true }
    }
}

/// Everything stated of one pool, weightiest first.
#[derive(Clone)]
pub(crate) struct Given<'a> {
    layers: Vec<(&'a Stated, &'static str)>,
    prices: &'a BTreeMap<String, f64>,
    /// Whether what was stated of today's settings applies.
    settings: bool,
}

impl<'a> Given<'a> {
    /// A value, and where it was stated.
    pub fn sourced<T>(&self, field: impl Fn(&'a Stated) -> Option<T>) -> Option<(T, &'static str)> {
        self.layers.iter().find_map(|&(stated, origin)| Some((field(stated)?, origin)))
    }

    /// The same facts, for a time when the ways of stopping may have been others.
    pub fn without_settings(&self) -> Given<'a> {
        Given { settings: false, ..self.clone() }
    }

    pub fn has_settings(&self) -> bool {
        self.settings
    }

    pub fn get<T>(&self, field: impl Fn(&'a Stated) -> Option<T>) -> Option<T> {
        self.sourced(field).map(|(value, _)| value)
    }

    pub fn price_of_type(&self, instance_type: &str) -> Option<f64> {
        self.prices.get(instance_type).copied()
    }

    /// The price of an hour: the pool's own, or else that of the instance type.
    pub fn price(&self, instance_type: &str) -> Option<f64> {
        self.get(|stated| stated.price).or_else(|| self.price_of_type(instance_type))
    }
}
