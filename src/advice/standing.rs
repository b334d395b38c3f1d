//! Lets earlier advice stand, so that a nightly job does not change its mind with every day's luck.

use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::goal::Goal;
use super::search::Search;
use super::select::Mildness;
use crate::config::Selector;
use crate::fit::Fit;
use crate::knob::Change;
use crate::record::Time;
use crate::replay::{Effect, Settings};

/// New advice is clearly cheaper if it saves this many points more, and this share of its saving.
const CLEARLY_CHEAPER: (f64, f64) = (2.0, 0.15);
/// It is clearly quicker if it adds this many seconds less to the mean wait, and this share less.
const CLEARLY_QUICKER: (f64, f64) = (15.0, 0.5);
/// Balanced advice leaves a tenth of the saving on purpose. Once it is applied, a further change
/// must be worth this share of it, or each night would advise the rest.
const WORTH_A_SECOND_CHANGE: f64 = 0.2;
/// Advice that keeps the median wait stands while it saves this share of what giving that up would.
const WORTH_THE_MEDIAN: f64 = 0.25;
/// Mild advice stands until it passes this many times its latitude.
const MILD_SLACK: f64 = 2.0;
/// Advice is chosen close to the budget, and the range of its wait moves with each day's luck. It
/// stands until the high end is this many times the budget, or the estimate itself is over it.
const BUDGET_SLACK: f64 = 1.15;

/// The advice that was last given for a pool. Each report hands it on to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StandingAdvice {
    /// The end of the history on which it was first given.
    pub since: Time,
    pub option: Selector,
    pub wait_p95_s: Option<f64>,
    pub wait_cost: Option<f64>,
    /// Empty if it was to keep the settings.
    pub changes: Vec<Change>,
    pub saved_percent: f64,
    pub extra_wait_s: f64,
}

impl StandingAdvice {
    pub(super) fn new(search: &Search<'_>, advised: &Candidate) -> StandingAdvice {
        let since = search.confirmation(advised).later.until;
        StandingAdvice::of(
            &search.goal,
            since,
            search.changes(advised),
            &advised.estimate.effect,
        )
    }

    pub(super) fn of(
        goal: &Goal<'_>,
        since: Time,
        changes: Vec<Change>,
        effect: &Effect,
    ) -> StandingAdvice {
        StandingAdvice {
            since,
            wait_cost: goal.wait_cost,
            option: goal.selector,
            wait_p95_s: goal.target.map(|target| target.as_secs()),
            changes,
            saved_percent: effect.saved_percent,
            extra_wait_s: effect.extra_wait_s,
        }
    }

    /// Advice that answered another question has no claim to stand.
    pub(super) fn answers(&self, goal: &Goal<'_>) -> bool {
        (self.option, self.wait_p95_s, self.wait_cost)
            == (
                goal.selector,
                goal.target.map(|wait| wait.as_secs()),
                goal.wait_cost,
            )
    }

    /// Whether changes that were seen in the logs are the ones that it advised.
    pub fn is_followed_by(&self, seen: &[Change]) -> bool {
        let is_made = |advised: &Change| {
            seen.iter()
                .any(|seen| seen.key == advised.key && advised.has_reached(&seen.to))
        };
        !self.changes.is_empty() && self.changes.iter().all(is_made)
    }

    /// The settings that it comes to today. `None` if the pool no longer has such settings.
    pub fn settings(&self, fit: &Fit) -> Option<Settings> {
        let mut settings = fit.model.current.clone();
        for change in &self.changes {
            let knob = fit.knobs().named(&change.key)?;
            // A setting that can follow a schedule is stated, so it is known exactly.
            if knob.is_scheduled || !change.has_reached(&knob.json(settings.get(knob))) {
                settings.assign(
                    knob,
                    knob.parse(&knob.written(&change.to)).ok()?,
                    change.validity(),
                );
            }
        }
        Some(settings)
    }

    /// `held` is its replay on today's history, and `fresh` what would be advised without it.
    pub(super) fn stands(&self, search: &Search<'_>, held: &Candidate, fresh: &Candidate) -> bool {
        let (then, now) = (&held.estimate.effect, &fresh.estimate.effect);
        let of_waiting =
            search.points_a_second().unwrap_or(0.0) * (now.extra_wait_s - then.extra_wait_s);
        let gain = now.saved_percent - then.saved_percent - of_waiting;
        let margin = CLEARLY_CHEAPER
            .0
            .max(CLEARLY_CHEAPER.1 * now.saved_percent.abs());
        let moves_median = search.mildness(fresh, 1.0) == Mildness::Noticed;
        let gives_up_median = moves_median && self.option != Selector::Cheapest;
        if held.settings == search.today().settings {
            let gain_as_before = gain * (1.0 - self.saved_percent / 100.0);
            let is_trifle = gain_as_before <= WORTH_A_SECOND_CHANGE * self.saved_percent;
            // A second step would give up the median wait, which the first took care to keep.
            let undoes_care = gives_up_median && !self.changes.is_empty();
            return !search.misses_target() && (gain <= margin || is_trifle || undoes_care);
        }
        let is_quicker = then.extra_wait_s - now.extra_wait_s
            > CLEARLY_QUICKER
                .0
                .max(CLEARLY_QUICKER.1 * then.extra_wait_s.abs());
        let buys_time = search.misses_target() || self.wait_cost.is_some();
        let usual = [Mildness::Gentle, Mildness::Steady, Mildness::Noticed][self.option as usize];
        // Where the fresh balanced option moves the median, so may the earlier one.
        let mildness = search.mildness(held, MILD_SLACK);
        let is_mild = moves_median || mildness >= usual;
        let is_sound =
            search.allows(held, BUDGET_SLACK) && (buys_time || held.clearly_saves() && is_mild);
        let keeps_median = gives_up_median
            && !buys_time
            && mildness > Mildness::Noticed
            && then.saved_percent >= WORTH_THE_MEDIAN * now.saved_percent;
        is_sound && (keeps_median || gain <= margin && !(is_quicker && gain >= -margin))
    }
}
