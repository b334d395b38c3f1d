//! A provisioner is the part of an autoscaler that launches instances.

use super::policy::formula::{ByFormula, Formula};
use super::{LaneOf, Rule, Settings, Workload};
use crate::fact::Facts;
use crate::knob::{Assignment, Knob};
use crate::record::Span;

#[derive(Debug)]
pub(crate) struct Provisioner {
    pub name: &'static str,
    pub about: &'static str,
    /// The usual time between its passes.
    pub interval: Span,
    pub start: fn(&Settings, &Facts) -> Box<dyn Rule>,
    /// Only for one that remembers nothing, and tells no instances apart.
    pub formula: Option<Formula>,

    /// It launches for each task as it places it, so its launches show no passes to study.
    pub launches_on_demand: bool,
    pub placing: Placing,
    /// For a rule that goes past tasks which it cannot place.
    pub lanes: Option<LaneOf>,
    pub idle: IdleStop,
    /// Tasks that were cancelled in the queue are replayed too.
    pub minds_cancelled: bool,
    pub classes: Classes,
    pub parameters: &'static [Knob],
    /// Why it cannot replay a workload under some settings, if it cannot.
    pub refusal: fn(&Settings, &Workload) -> Option<String>,
}

/// What stops a pool's idle instances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IdleStop {
    Stopper,
    /// The provisioner applies the timeout itself.
    OwnTimer,
    /// It has a rule of its own, and no timeout.
    OwnRule,
}

/// How a provisioner's rule puts tasks on instances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placing {
    /// A task takes one slot of one instance.
    OneSlot,
    /// A task has an instance to itself.
    WholeInstance,
    /// A task takes as many instances, and slots on each, as it is wide.
    FullWidth,
    /// Tasks share an instance as far as their requests fit.
    ByRequests,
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
        start: fn(&Settings, &Facts) -> Box<dyn Rule>,
    ) -> Provisioner {
        Provisioner {
            name,
            about,
            interval,
            start,
            formula: None,

            launches_on_demand: false,
            placing: Placing::OneSlot,
            lanes: None,
            idle: IdleStop::Stopper,
            minds_cancelled: false,
            classes: Classes::Alike,
            parameters: &[],
            refusal: |_, _| None,
        }
    }

    pub fn ignores_timeout(&self) -> bool {
        self.idle == IdleStop::OwnRule
    }

    /// The last that is named among some settings, if any is.
    pub fn named_in(
        assignments: &[Assignment],
        all: &[&'static Provisioner],
    ) -> Result<Option<&'static Provisioner>, String> {
        let Some(Assignment { value, .. }) =
            assignments.iter().rfind(|one| one.is_of_provisioner())
        else {
            return Ok(None);
        };
        let named = all.iter().copied().find(|known| known.name == value);
        named.map(Some).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|known| known.name)).join(", ");
            format!("there is no provisioner `{value}`. The provisioners are {names}")
        })
    }

    pub const fn by_formula(
        name: &'static str,
        about: &'static str,
        formula: Formula,
    ) -> Provisioner {
        /// A pause of some seconds between passes, and the time that a pass over all pools takes.
        const USUAL_INTERVAL: Span = Span::secs(30);
        Provisioner {
            formula: Some(formula),
            ..Provisioner::new(name, about, USUAL_INTERVAL, ByFormula::start)
        }
    }
}

impl PartialEq for Provisioner {
    fn eq(&self, other: &Provisioner) -> bool {
        self.name == other.name
    }
}
