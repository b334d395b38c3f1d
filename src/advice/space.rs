//! The one place that says which settings may be advised.
//!
//! Hours cannot weigh a security boundary or a stranded job, so neither is left to the replay.

use super::goal::Goal;
use crate::fit::Fit;
use crate::knob::{Knob, Role, Setting, Varied};
use crate::record::Span;
use crate::replay::Settings;

pub(super) struct Space<'a> {
    fit: &'a Fit,
    /// The knobs that may move, in the order in which they are searched.
    pub varied: Vec<&'static Knob>,
    /// Those that would be among them, were today's value not a boundary.
    pub guarded: Vec<&'static Knob>,
    /// The values that were agreed with other pools.
    pub pinned: Vec<(&'static Knob, Setting)>,
    least_timeout: Option<Span>,
}

impl<'a> Space<'a> {
    pub fn new(fit: &'a Fit, goal: &Goal<'_>) -> Space<'a> {
        let knobs = fit.knobs();
        let is_asked = |knob: &Knob| {
            let mut asked = goal.keys.iter().filter_map(|key| knobs.named(key));
            asked.any(|asked| asked.is_same_as(knob))
        };
        let is_wanted = |knob: &&Knob| match knob.varied {
            _ if !goal.keys.is_empty() => is_asked(knob),
            // A task limit would stop the machines that a least timeout is meant to keep.
            _ if knob.role == Role::MaxTasks && goal.least_timeout.is_some() => false,
            Varied::Usually => true,
            Varied::IfKnown => !fit.is_assumed(*knob),
            Varied::OnRequest => false,
        };
        let is_guarded =
            |knob: &&Knob| knob.boundary == Some(fit.model.current.get(knob)) && !is_asked(knob);
        let wanted = knobs.own().iter().copied().filter(is_wanted);
        let (guarded, varied) = wanted.partition(is_guarded);
        Space {
            fit,
            varied,
            guarded,
            pinned: Vec::new(),
            least_timeout: goal.least_timeout,
        }
    }

    pub fn varies(&self, knob: &Knob) -> bool {
        self.varied.iter().any(|varied| varied.is_same_as(knob))
    }

    /// Whether the settings differ from today's only in what may move, and are safe.
    pub fn holds(&self, settings: &Settings) -> bool {
        let today = &self.fit.model.current;
        let stays = |knob: &Knob| {
            settings.get(knob) == today.get(knob)
                && settings.periods_of(knob).eq(today.periods_of(knob))
        };
        let knobs = self.fit.knobs();
        let mut all = knobs.all();
        let is_agreed = |&(knob, value): &(&Knob, Setting)| settings.get(knob) == value;
        all.all(|knob| self.varies(knob) || stays(knob))
            && self.pinned.iter().all(is_agreed)
            && self.is_safe(settings)
    }

    /// Whether they keep the least timeout, and walk into no trap of the pool's system. What is so
    /// today is not held against other changes.
    pub fn is_safe(&self, settings: &Settings) -> bool {
        let (model, timeout) = (&self.fit.model, settings.idle_timeout);
        let keeps_least = timeout.is_none()
            || timeout >= self.least_timeout
            || timeout == model.current.idle_timeout;
        keeps_least && self.fit.trap(settings).is_none()
    }
}
