//! One value for each setting that several pools share.
//!
//! Each pool's own advice is a proposal. Of those that keep every pool's limits, the one that saves most is taken.

use super::candidate::Depth;
use super::decision::Decision;
use super::goal::Goal;
use super::search::Search;
use super::select::Mildness;
use super::{Advice, Verdict, Wording};
use crate::config::{Given, Selector};
use crate::fit::Fit;
use crate::knob::{Change, Knob, Setting};
use crate::replay::Settings;

type Values = Vec<(&'static Knob, Setting)>;

/// A pool, with the advice that it would get alone.
pub(crate) struct Sharer<'a> {
    pub fit: &'a Fit,
    pub given: Given<'a>,
    pub wording: &'static Wording,
    pub advice: Advice,
}

pub(crate) struct Agreement {
    /// The shared settings that change.
    values: Values,
    /// Why, in whole sentences.
    reason: String,
}

impl Agreement {
    pub fn among(sharers: &[Sharer<'_>]) -> Agreement {
        let (weighed, unknown): (Vec<&Sharer<'_>>, Vec<_>) = sharers
            .iter()
            .partition(|one| one.advice.verdict != Verdict::NotEnoughEvidence);
        let searches = Vec::from_iter(weighed.iter().map(|one| one.search()));
        let total = |values: &Values| -> Option<f64> {
            let is_safe = |one: &&Sharer<'_>| {
                one.fit
                    .trap(&with(&one.fit.model.current, values))
                    .is_none()
            };
            unknown.iter().all(is_safe).then_some(())?;
            let has_prices = weighed.iter().all(|one| one.advice.hourly_price.is_some());
            let each = weighed.iter().zip(&searches).map(|(one, search)| {
                Some(
                    one.gain_of(values, search)?
                        * one
                            .advice
                            .hourly_price
                            .filter(|_| has_prices)
                            .unwrap_or(1.0),
                )
            });
            each.sum()
        };
        let proposals = proposals(&weighed);
        let gains = proposals
            .iter()
            .filter_map(|values| Some((total(values)?, values)));
        let wants_speed = searches
            .iter()
            .any(|search| search.misses_target() || search.goal.wait_cost.is_some());
        let best = gains
            .filter(|&(gain, _)| gain > 0.0 || wants_speed)
            .max_by(|a, b| a.0.total_cmp(&b.0));

        let names = |some: &[&Sharer<'_>]| {
            Vec::from_iter(some.iter().map(|one| &*one.advice.pool)).join(", ")
        };
        let mut reason = format!(
            "One autoscaler's settings hold for {}, so they are advised once. ",
            names(&Vec::from_iter(sharers))
        );
        reason += match best {
            Some(_) => {
                "Of the values that suit one of those pools, these save most while each keeps its limits."
            }
            None if proposals.is_empty() => "None of those pools would gain by a change.",
            None => {
                "Each change that suits one of those pools would take another past its limits, or put its jobs at risk. To try one, use the simulate command."
            }
        };
        if !unknown.is_empty() && best.is_some() {
            reason += &format!(" What they would do to {} is not known.", names(&unknown));
        }
        Agreement {
            values: best.map(|(_, values)| values.clone()).unwrap_or_default(),
            reason,
        }
    }

    /// Keeps a search to the agreed values.
    pub(super) fn bind(&self, search: &mut Search<'_>) {
        let agreed = with(&search.fit.model.current, &self.values);
        let knobs = search.fit.knobs();
        let shared = knobs.own().iter().filter(|knob| knob.is_global);
        search.space.pinned = shared.map(|&knob| (knob, agreed.get(knob))).collect();
    }

    /// A pool that would gain nothing by them takes the agreed values too.
    pub(super) fn impose(&self, decision: &mut Decision, search: &mut Search<'_>) {
        let agreed = with(&search.fit.model.current, &self.values);
        if with(&decision.settings, &self.values) != decision.settings
            || decision.settings == search.fit.model.current
        {
            decision.settings = agreed;
        }
        search.include(&decision.settings, Depth::Ensemble);
        let is_change = decision.settings != search.fit.model.current;
        decision.shortlist = is_change.then(|| [(); 3].map(|()| decision.settings.clone()));
        decision.reason = self.reason.clone();
    }
}

fn with(settings: &Settings, values: &Values) -> Settings {
    values
        .iter()
        .fold(settings.clone(), |settings, &(knob, value)| {
            settings.but(knob, value)
        })
}

/// Each pool's advice and its cautious option, and then the mildest of each setting among those.
fn proposals(sharers: &[&Sharer<'_>]) -> Vec<Values> {
    let mut all: Vec<Values> = Vec::new();
    for one in sharers {
        let cautious = one.advice.options.first().map(|option| &option.changes);
        all.extend(
            [&one.advice.changes]
                .into_iter()
                .chain(cautious)
                .map(|changes| one.shared_values(changes)),
        );
    }
    all.retain(|values| !values.is_empty());
    let mildest = |&(knob, _): &(&'static Knob, Setting)| {
        let value_in =
            |values: &Values| Some(values.iter().find(|(other, _)| other.is_same_as(knob))?.1);
        let values = all.iter().map(value_in).collect::<Option<Vec<_>>>()?;
        Some((knob, values.into_iter().max_by_key(|value| value.length())?))
    };
    let blend = all
        .first()
        .map(|first| Vec::from_iter(first.iter().filter_map(mildest)));
    all.extend(blend.filter(|values| !values.is_empty()));
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|values| {
        seen.insert(format!(
            "{:?}",
            Vec::from_iter(values.iter().map(|(knob, value)| (knob.key, value)))
        ))
    });
    all
}

impl Sharer<'_> {
    fn search(&self) -> Search<'_> {
        let mut search = Search::new(self.fit, self.wording, Goal::of(&self.given));
        search.ensemble.fill();
        search
    }

    fn shared_values(&self, changes: &[Change]) -> Values {
        let value = |change: &Change| {
            let knob = self
                .fit
                .knobs()
                .named(&change.key)
                .filter(|knob| knob.is_global)?;
            Some((knob, knob.parse(&knob.written(&change.to)).ok()?))
        };
        changes.iter().filter_map(value).collect()
    }

    /// The hours that it saves under some values, if it keeps its limits and is as mild as its own advice must be.
    fn gain_of(&self, values: &Values, search: &Search<'_>) -> Option<f64> {
        let under =
            |values: &Values| search.weigh(&with(&self.fit.model.current, values), Depth::Ensemble);
        let (then, own) = (
            under(values)?,
            under(&self.shared_values(&self.advice.changes))?,
        );
        let asked = match search.goal.selector {
            Selector::Cautious => Mildness::Gentle,
            Selector::Balanced => Mildness::Steady,
            Selector::Cheapest => Mildness::Noticed,
        };
        let is_mild = search.mildness(&then, 1.0) >= asked.min(search.mildness(&own, 1.0));
        let effect = &then.estimate.effect;
        let of_waiting = search
            .goal
            .wait_cost
            .zip(self.advice.hourly_price)
            .zip(effect.added_wait_hours);
        let waiting = of_waiting.map_or(0.0, |((cost, price), hours)| {
            crate::stats::ratio(cost * hours, price)
        });
        (search.allows(&then, 1.0) && is_mild).then_some(effect.saved_hours - waiting)
    }
}
