//! What the fit needs to know of a system, and the means to fit one of its pools.

use super::Measure;
use super::{Clues, Delays, Fit, OpenPoint, Sample};
use crate::config::Given;
use crate::fact::{FactSpec, Stopper};
use crate::knob::Knob;
use crate::record::Time;
use crate::replay::policy::formula::DEMAND;
use crate::replay::{Model, Provisioner, Settings, Task};
use crate::timeline::History;

pub(crate) struct Autoscaler {
    /// The ways in which it can launch instances. There are none if its pools cannot be replayed.
    pub provisioners: &'static [Provisioner],
    /// The place of the one to assume, where the history does not show which it is.
    pub usual: usize,
    /// Its ways of stopping idle instances, beyond a plain timer.
    pub stoppers: &'static [Stopper],
    /// The facts that its rules have no use for.
    pub ignores: &'static [&'static FactSpec],
    /// For one that stops machines by their age and not by a timeout, the setting of that age.
    pub least_life: Option<&'static Knob>,
    /// The settings beyond the timeout that can keep up a machine which has been idle since some time, in
    /// order, each with when it lets go.
    pub reprieves: fn(&Settings, &History<'_>, Time) -> Vec<(&'static Knob, Time)>,
    /// The figures in which its replay must agree with the history.
    pub checks: &'static [Measure],
    /// What its own estimators make of a history.
    pub clues: fn(&Sample<'_>, &Delays, &Given<'_>) -> Clues,
    /// What its history leaves open, beyond what any system's does.
    pub open_points: fn(&Sample<'_>, &Fit) -> Vec<OpenPoint>,
    /// A recorded task as the replay is to take it.
    pub as_replayed: fn(Task, &History<'_>) -> Task,
    /// Why a change to some settings would leave jobs with no machine, in a way that the replay
    /// does not show. Such settings are never advised.
    pub strands_jobs: fn(&Model, &Settings) -> Option<String>,
}

impl Autoscaler {
    pub const NONE: Autoscaler = Autoscaler {
        provisioners: &[],
        usual: 0,
        stoppers: &[],
        ignores: &[],
        least_life: None,
        reprieves: |_, _, _| Vec::new(),
        checks: &Measure::ALL,
        clues: |_, _, _| Clues::default(),
        open_points: |_, _| Vec::new(),
        as_replayed: |task, _| task,
        strands_jobs: |_, _| None,
    };

    pub fn usual_provisioner(&self) -> &'static Provisioner {
        self.provisioners.get(self.usual).unwrap_or(&DEMAND)
    }
}

/// All that is known of one pool beside its records.
#[derive(Clone)]
pub(crate) struct Fitter<'a> {
    pub given: Given<'a>,
    pub autoscaler: &'static Autoscaler,
    /// Of every system, as a pool can be tried under any.
    pub provisioners: &'static [&'static Provisioner],
}

impl<'a> Fitter<'a> {
    pub fn with(&self, given: Given<'a>) -> Fitter<'a> {
        Fitter { given, ..*self }
    }

    pub(super) fn stated_provisioner(&self) -> Option<(&'static Provisioner, &'static str)> {
        let (name, origin) = self.given.provisioner()?;
        Some((
            self.provisioners.iter().find(|one| one.name == name)?,
            origin,
        ))
    }
}
