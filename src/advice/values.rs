//! The values that the search tries for a knob.

use super::search::Search;
use crate::knob::{Domain, Knob, Role, Setting, Tries};
use crate::record::Span;

/// Lengths are kept round: from each of these seconds on, to a multiple of the second figure.
const ROUND_STEPS: [(i64, i64); 6] = [
    (0, 5),
    (30, 15),
    (120, 30),
    (300, 60),
    (900, 300),
    (3600, 900),
];
/// A wait target can take far more capacity than saves hours, so these multiples of the greatest
/// usual value are tried too.
const FURTHER_FOR_TARGET: [u32; 3] = [2, 4, 8];

impl Search<'_> {
    /// What is worth trying for a knob.
    pub fn values(&self, knob: &Knob) -> Vec<Setting> {
        if let Some(&(_, agreed)) = self
            .space
            .pinned
            .iter()
            .find(|(own, _)| own.is_same_as(knob))
        {
            return vec![agreed];
        }
        let mut values = self.usual_values(knob);
        match (knob.domain, self.goal.least_timeout) {
            (Domain::Length { unit, .. }, Some(least))
                if knob.role == Role::IdleTimeout && !values.is_empty() =>
            {
                values.retain(|value| value.length().is_none_or(|length| length > least));
                values.insert(0, Setting::Length(least.ceil(unit)));
            }
            (Domain::Count { .. }, _)
                if knob.role != Role::MaxTasks
                    && (self.misses_target() || self.goal.wait_cost.is_some()) =>
            {
                let counts = values
                    .iter()
                    .copied()
                    .chain([self.fit.model.current.get(knob)]);
                let most = counts.filter_map(Setting::count).max().unwrap_or(1);
                let further =
                    FURTHER_FOR_TARGET.map(|times| most.saturating_mul(times).to_string());
                values.extend(further.iter().filter_map(|count| knob.parse(count).ok()));
            }
            _ => {}
        }
        values
    }

    fn usual_values(&self, knob: &Knob) -> Vec<Setting> {
        let model = &self.fit.model;
        let sized = |times: &f64| (times * self.mean_size()).ceil() * f64::from(self.step_of(knob));
        match knob.tries {
            _ if knob.role == Role::IdleTimeout && !model.obeys_timeout(&model.current) => {
                Vec::new()
            }
            Tries::Nothing => Vec::new(),
            Tries::These(texts) => texts
                .iter()
                .filter_map(|text| knob.parse(text).ok())
                .collect(),
            Tries::TimesMeanSize(all) => all
                .iter()
                .filter_map(|times| knob.parse(&sized(times).to_string()).ok())
                .collect(),
        }
    }

    /// One instance, in what a capacity counts.
    fn step_of(&self, knob: &Knob) -> u32 {
        if knob.counts_instances {
            1
        } else {
            self.fit.model.facts.slots
        }
    }

    /// A round value about halfway between two, for a length or a capacity.
    pub(super) fn between(&self, knob: &Knob, low: Setting, high: Setting) -> Option<Setting> {
        match (knob.domain, low, high) {
            (Domain::Length { unit, .. }, Setting::Length(low), Setting::Length(high)) => {
                let middle = (low + high) / 2;
                let &(_, step) =
                    (ROUND_STEPS.iter()).rfind(|&&(from, _)| Span::secs(from) <= middle)?;
                let above = middle.ceil(Span::secs(step));
                let mut round = [above, above - Span::secs(step)].into_iter();
                let mut round = round.find(|&length| low < length && length < high)?;
                if knob.role == Role::IdleTimeout {
                    round = self.fit.model.facts.stopper.roundest(round);
                }
                Some(Setting::Length(round.ceil(unit)))
            }
            (_, Setting::Count(low), Setting::Count(high)) if knob.role != Role::MaxTasks => Some(
                Setting::Count(low.midpoint(high).next_multiple_of(self.step_of(knob))),
            ),
            _ => None,
        }
    }
}
