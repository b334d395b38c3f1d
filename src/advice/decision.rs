//! From the settings that were tried to a verdict, with its reason.

use super::candidate::{Candidate, Depth};
use super::search::{Search, Shortlist};
use super::select::Mildness;
use super::{Confirmation, StandingAdvice};
use crate::config::Selector;
use crate::flaw::Flaw;
use crate::knob::{Knob, Role, shared};
use crate::record::{Span, Window};
use crate::replay::Settings;
use crate::stats::{percent, round};

/// Days differ, so this share of the earlier saving still confirms a choice.
const CONFIRMING_SHARE: f64 = 0.5;
/// So does a saving that would be worth having by itself.
const CONFIRMING_PERCENT: f64 = 10.0;
/// Settings that are not searched by default are spoken of if they are cheaper by this many points.
const WORTH_WIDENING_PERCENT: f64 = 5.0;

/// A smaller saving is not worth asking for a fact.
const WORTH_A_FACT_PERCENT: f64 = 3.0;

pub(super) struct Decision {
    /// Today's, if they are to be kept.
    pub settings: Settings,
    pub reason: String,
    /// Absent unless some option is worth having.
    pub shortlist: Option<Shortlist>,
}

impl Search<'_> {
    /// Fails where one open fact decides whether anything is saved.
    pub fn decide(&self) -> Result<Decision, Box<Flaw>> {
        let (today, shortlist) = (&self.today().settings, self.shortlist());
        let chosen = shortlist
            .as_ref()
            .map(|all| self.replay_of(&all[self.goal.selector as usize]));
        let (settings, reason) = match chosen {
            None => (today, self.why_nothing()?),
            Some(chosen) if chosen.settings == *today => {
                let why = format!(
                    "Every setting that saves hours makes the typical task wait longer, so the {} \
                     option is to change nothing.",
                    self.goal.selector.name()
                );
                (today, why)
            }
            Some(chosen) => match self.confirmation(chosen) {
                later if later.holds => (&chosen.settings, self.why_chosen(chosen)),
                later => {
                    let why = format!(
                        "The {} setting saves {:.1}% on the earlier part of the history, and only \
                         {:.1}% on the later part. Export a longer history, or choose a typical \
                         part with --since and --until.",
                        self.goal.selector.name(),
                        later.earlier_saved_percent,
                        later.later_saved_percent,
                    );
                    return Ok(Decision {
                        settings: today.clone(),
                        reason: why,
                        shortlist: None,
                    });
                }
            },
        };
        Ok(Decision {
            settings: settings.clone(),
            reason,
            shortlist,
        })
    }

    /// The knobs beyond the usual that can cut waits, where that is wanted; or else the floor, where
    /// no timeout is obeyed and it is the setting that is left.
    fn further_knobs(&self, is_kept: bool) -> Vec<&'static Knob> {
        let (model, knobs) = (&self.fit.model, self.fit.knobs());
        let buys_time = self.misses_target() || self.goal.wait_cost.is_some();
        let is_wanted = |knob: &&Knob| match knob.role {
            _ if !self.goal.keys.is_empty() || self.space.varies(knob) => false,
            Role::Cap => buys_time && model.current.max_capacity.is_some(),
            Role::Floor => {
                buys_time
                    || is_kept
                        && !model.obeys_timeout(&model.current)
                        && model.current.min_capacity > 0
            }
            _ => buys_time && knob.is_spare,
        };
        let spare = knobs.own().iter().copied().find(|own| own.is_spare);
        let further = [
            knobs.own_for(&shared::CAP),
            spare,
            knobs.own_for(&shared::FLOOR),
        ];
        further.into_iter().flatten().filter(is_wanted).collect()
    }

    /// Goes beyond the usual knobs where they cannot do what is asked. Where they can and others
    /// do it for much less, it returns a remark that says so.
    pub fn widen(&mut self, decision: &mut Decision) -> Option<String> {
        let is_kept = decision.settings == self.fit.model.current;
        let further = Some(self.further_knobs(is_kept)).filter(|further| !further.is_empty())?;
        // What comes last is tried only on the best so far, and a task limit matters least here.
        let after_first = self.space.varied.len().min(1);
        self.space.varied.splice(after_first..after_first, further);
        self.explore();
        let wider = self.decide().ok()?;
        if is_kept || !self.misses_target() {
            *decision = wider;
            return None;
        }
        let [narrow, wide] = [&decision.settings, &wider.settings].map(|one| self.replay_of(one));
        let gain = wide.estimate.effect.saved_percent - narrow.estimate.effect.saved_percent;
        let keys = Vec::from_iter(self.changes(wide).into_iter().map(|change| change.key));
        (gain > WORTH_WIDENING_PERCENT).then(|| {
            format!(
                "Settings that are not searched by default meet the target in {:.0} billed hours, \
                 where this advice takes {:.0}. Give --vary {} for that advice.",
                wide.estimate.trial.figures.billed_hours,
                narrow.estimate.trial.figures.billed_hours,
                keys.join(",")
            )
        })
    }

    /// What reusing machines would save, as something that the user may ask for.
    pub fn offer_reuse(&self, advised: &Settings) -> Option<String> {
        let (&knob, today) = (self.space.guarded.first()?, &self.fit.model.current);
        let others = self
            .values(knob)
            .into_iter()
            .filter(|&value| knob.boundary != Some(value));
        // Today's timeout was chosen for machines that never wait between jobs.
        let best =
            self.with_best_timeout(&Vec::from_iter(others.map(|value| today.but(knob, value))))?;
        let timer = self
            .space
            .varied
            .iter()
            .find(|own| own.role == Role::IdleTimeout);
        let saved = self
            .weigh(&best, Depth::Trial)?
            .estimate
            .effect
            .saved_percent;
        let gain = saved - self.replay_of(advised).estimate.effect.saved_percent;
        (gain > WORTH_WIDENING_PERCENT).then(|| {
            format!(
                "Each machine runs one job, which keeps a job's files and secrets from the next, \
                 so {key} is left as it is. Using machines again would save about {saved:.0}%. If \
                 your jobs may share machines, ask for that advice with --vary {key}{timer}.",
                key = knob.key,
                timer = timer
                    .map(|timer| format!(",{}", timer.key))
                    .unwrap_or_default()
            )
        })
    }

    pub fn confirmation(&self, candidate: &Candidate) -> Confirmation {
        let (trial, workload) = (&candidate.estimate.trial, &self.fit.model.workload);
        let [earlier, later] = self.halves().map(|parts| {
            let count = trial.outcomes.len();
            let [before, after] =
                [self.baseline(), trial].map(|side| side.total(count, parts.clone()));
            let saved = percent(
                (before.billed - after.billed).as_hours(),
                before.billed.as_hours(),
            );
            (saved, round(after.mean_wait_s() - before.mean_wait_s(), 1))
        });
        let since = workload.period.since + workload.part_length() * self.later as i64;
        Confirmation {
            later: Window::new(
                since.floor(Span::SECOND),
                workload.period.until.floor(Span::SECOND),
            ),
            earlier_saved_percent: earlier.0,
            later_saved_percent: later.0,
            later_extra_wait_s: later.1,
            holds: later.0 >= (earlier.0 * CONFIRMING_SHARE).min(CONFIRMING_PERCENT)
                || self.misses_target()
                || self.goal.wait_cost.is_some(),
        }
    }

    fn why_chosen(&self, chosen: &Candidate) -> String {
        let (tried, limits, option) = (self.tried.len(), self.goal.limits(), self.goal.selector);
        let (opening, claim) = match option {
            _ if self.misses_target() => (
                "Today's p95 wait misses the target".into(),
                format!("this is the cheapest {limits}"),
            ),
            _ if self.goal.wait_cost.is_some() => (
                "Waiting has a price".into(),
                format!("none costs clearly less {limits}"),
            ),
            Selector::Cheapest => (
                "This is the cheapest option".into(),
                format!("none bills clearly fewer hours {limits}"),
            ),
            Selector::Balanced if self.mildness(chosen, 1.0) == Mildness::Noticed => (
                "This is the balanced option. Little can be saved here without moving the median \
                 wait, which the cautious option keeps"
                    .into(),
                format!("it saves nearly the most {limits}"),
            ),
            _ => (
                format!("This is the {} option", option.name()),
                format!("it {}, {limits}", option.meaning()),
            ),
        };
        format!("{opening}. Of {tried} settings replayed, {claim}.")
    }

    fn why_nothing(&self) -> Result<String, Box<Flaw>> {
        let varied = Vec::from_iter(self.space.varied.iter().map(|knob| knob.words)).join(" or ");
        let (varied, limits) = (
            if varied.is_empty() {
                "setting"
            } else {
                &varied
            },
            self.goal.limits(),
        );
        if self.misses_target() {
            return Ok(format!(
                "No {varied} that was tried runs the work {limits}. Today's p95 wait is {:.0} s, \
                 and the shortest found is {:.0} s. Raise the target, search other settings with \
                 --vary, or see what a faster boot would do with `simulate --what-if bootstrap=30s`.",
                self.expected_p95(self.today()),
                self.expected_p95(self.quickest())
            ));
        }
        let mut cheaper = self.tried.iter().filter(|one| one.clearly_saves());
        let barred = cheaper.find_map(|one| self.fit.trap(&one.settings));
        if let Some(trap) = barred.filter(|_| self.goal.wait_cost.is_none()) {
            return Ok(format!(
                "No other {varied} that is safe costs clearly less {limits}. {trap}"
            ));
        }
        let best = self
            .cheapest_allowed(&self.tried)
            .filter(|_| self.goal.wait_cost.is_none());
        let best = best
            .and_then(|best| self.weigh(&best.settings, Depth::Ensemble))
            .map(|best| best.estimate);
        let Some(best) = best.filter(|best| best.effect.saved_percent > 0.0) else {
            return Ok(format!("No other {varied} costs less {limits}."));
        };
        let (saved, [low, high]) = (best.effect.saved_percent, best.effect.saved_percent_range);
        match best.turns_on.filter(|_| saved > WORTH_A_FACT_PERCENT) {
            Some(flag) => Err(Box::new(Flaw::missing_fact(format!(
                "Whether a change saves anything turns on a fact that no record shows: the best \
                 would save from {low:.0}% to {high:.0}%. Give that fact with --{flag}."
            )))),
            None => Ok(format!(
                "The best other setting saves {saved:.1}% ({low:.1}% to {high:.1}%), which is too \
                 little to tell from chance and the replay's own error."
            )),
        }
    }
}

impl Decision {
    /// Puts earlier advice in its place, unless this is clearly better. Returns whether it did.
    pub fn defer_to(&mut self, earlier: &StandingAdvice, search: &mut Search<'_>) -> bool {
        let settings = earlier.settings(search.fit);
        let Some(settings) = settings
            .filter(|held| search.space.holds(held) && search.include(held, Depth::Ensemble))
        else {
            return false;
        };
        if settings == self.settings {
            return true;
        }
        let (held, fresh) = (
            search.replay_of(&settings),
            search.replay_of(&self.settings),
        );
        let is_change = settings != search.today().settings;
        if !earlier.stands(search, held, fresh) {
            self.reason += &match (is_change, search.allows(held, 1.0)) {
                (false, _) => String::new(),
                (true, true) => format!(
                    " The last report's advice would now save {:.1}%, and change the mean wait by \
                     {:+.0} s.",
                    held.estimate.effect.saved_percent, held.estimate.effect.extra_wait_s
                ),
                (true, false) => format!(
                    " The last report's advice no longer runs the work {}.",
                    search.goal.limits()
                ),
            };
            return false;
        }
        let gain = fresh.estimate.effect.saved_percent;
        self.reason = match (is_change, earlier.changes.is_empty()) {
            (true, _) => "The last report's advice stands, as no setting is clearly better on \
                          this history. Its figures were worked out again."
                .into(),
            (false, true) => format!(
                "The last report's advice to keep the settings stands, as a change would save only \
                 {gain:.1}%."
            ),
            (false, false) => format!(
                "The earlier advice is in place. A further change would save {gain:.1}%, which is \
                 little beside what that one saved, or would move the median wait. Leave out \
                 --previous for that advice."
            ),
        };
        if let Some(shortlist) = &mut self.shortlist {
            shortlist[search.goal.selector as usize] = settings.clone();
        } else if is_change {
            self.shortlist = Some([(); 3].map(|()| settings.clone()));
        }
        self.settings = settings;
        true
    }
}
