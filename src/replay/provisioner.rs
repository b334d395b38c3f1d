//! A provisioner is the part of an autoscaler that launches instances.

use std::collections::BTreeSet;

use super::policy::formula::{ByFormula, Formula};
use super::{Rule, Settings, Traits, Workload};
use crate::record::Span;

#[derive(Debug)]
pub(crate) struct Provisioner {
    pub name: &'static str,
    pub about: &'static str,
    /// The usual time between its passes.
    pub interval: Span,
    pub start: fn(&Settings, &Traits) -> Box<dyn Rule>,
    /// Only for one that remembers nothing, and tells no instances apart.
    pub formula: Option<Formula>,
    pub placing: Placing,
    /// It stops idle instances by a rule of its own, and has no timeout.
    pub stops_instances: bool,
    pub classes: Classes,
    pub parameters: &'static [Parameter],
    /// Why it cannot replay a workload under some settings, if it cannot.
    pub refusal: fn(&Settings, &Workload) -> Option<String>,
}

/// How a provisioner's rule puts tasks on instances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placing {
    /// A task takes one slot of one instance.
    BySlot,
    /// A task has an instance to itself.
    ByInstance,
}

/// The kinds of instance that a provisioner launches.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Classes {
    Alike,
    /// The workload's sizes.
    Sizes,
    /// Its own, such as spot and on-demand.
    Markets(&'static [&'static str]),
}

impl Classes {
    /// The class of an instance that was up when the history began.
    pub(super) fn of_size(self, size: u16) -> u16 {
        match self {
            Classes::Markets(markets) => size.min(markets.len() as u16 - 1),
            Classes::Alike | Classes::Sizes => size,
        }
    }
}

impl Provisioner {
    pub const fn new(
        name: &'static str,
        about: &'static str,
        interval: Span,
        start: fn(&Settings, &Traits) -> Box<dyn Rule>,
    ) -> Provisioner {
        Provisioner {
            name,
            about,
            interval,
            start,
            formula: None,
            placing: Placing::BySlot,
            stops_instances: false,
            classes: Classes::Alike,
            parameters: &[],
            refusal: |_, _| None,
        }
    }

    pub const fn by_formula(name: &'static str, about: &'static str, formula: Formula) -> Provisioner {
        /// A pause of some seconds between passes, and the time that a pass over all pools takes.
        const USUAL_INTERVAL: Span = Span::secs(30);
        Provisioner { formula: Some(formula), ..Provisioner::new(name, about, USUAL_INTERVAL, ByFormula::start) }
    }
}

impl PartialEq for Provisioner {
    fn eq(&self, other: &Provisioner) -> bool {
        self.name == other.name
    }
}

/// A number, from 0 to `most`, that `--parameter` can set.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub default: f64,
    pub most: f64,
}

pub(crate) const fn parameter(name: &'static str, default: f64, most: f64) -> Parameter {
    Parameter { name, default, most }
}

/// Refuses a name or a parameter that no provisioner has.
pub(crate) fn check(name: Option<&str>, parameters: &[(String, f64)]) -> Result<(), String> {
    if let Some(name) = name.filter(|name| crate::systems::provisioner(name).is_none()) {
        let names: Vec<&str> = crate::systems::provisioners().map(|kind| kind.name).collect();
        return Err(format!("there is no provisioner `{name}`. The provisioners are {}", names.join(", ")));
    }
    let known = || {
        crate::systems::provisioners()
            .filter(|kind| name.is_none_or(|name| name == kind.name))
            .flat_map(|kind| kind.parameters)
    };
    parameters.iter().try_for_each(|(given, value)| match known().find(|known| known.name == given) {
        Some(known) if (0.0..=known.most).contains(value) => Ok(()),
        Some(known) => Err(format!("the parameter {given} is from 0 to {}, not {value}", known.most)),
        None => {
            let names: BTreeSet<&str> = known().map(|known| known.name).collect();
            let names = if names.is_empty() { "none".into() } else { Vec::from_iter(names).join(", ") };
            Err(format!("there is no parameter `{given}`. {} takes {names}", name.unwrap_or("A provisioner")))
        }
    })
}
