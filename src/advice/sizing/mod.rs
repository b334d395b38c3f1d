//! Advice for machines that are always there: how many to have, and of which kind.

mod plan;
mod walk;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::plan::{Plan, Planner};
use self::walk::{Direction, Step, Walker};
use super::search::Search;
use super::{Advice, OfferedOption, StandingAdvice, Verdict};
use crate::config::{Given, Selector};
use crate::fact;
use crate::knob::{Assignment, Change};
use crate::record::Span;
use crate::replay::{Effect, Machines, Settings};
use crate::stats::{self, round};
use crate::waste::PoolWaste;

/// The most kinds for which one more machine is shown.
const MOST_KINDS: usize = 8;
const TIMEOUTS: [Span; 3] = [Span::secs(300), Span::secs(900), Span::HOUR];
/// The replay says nothing of a set of labels whose mean wait it misses by this factor and by this many
/// seconds.
const LANE_MISS: (f64, f64) = (2.0, 30.0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sizing {
    pub machines: u32,
    pub advised_machines: u32,
    /// Of the time that was replayed.
    pub days: f64,
    /// In order of size. Each is the best mix that was found for it.
    pub curve: Vec<SizePoint>,
    /// With the greatest gain first. It is empty where machines can go.
    pub one_more: Vec<Addition>,
    pub by_labels: Vec<LaneShift>,
    /// Only where a boot time was given.
    pub stopping: Option<Stopping>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SizePoint {
    pub machines: u32,
    #[serde(default)]
    pub changes: Vec<Change>,
    pub saved_percent: Option<f64>,
    pub wait_mean_s: f64,
    pub wait_p95_s: f64,
    pub cancelled_in_queue: u64,
}

/// What one more machine would gain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Addition {
    pub like: String,
    #[serde(flatten)]
    pub then: SizePoint,
    pub spared_wait_hours: f64,
    pub cost: Option<f64>,
}

/// The mean wait of one set of labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LaneShift {
    pub labels: String,
    pub observed_s: f64,
    pub replayed_s: f64,
    /// Whether those two are near enough for a prediction.
    pub holds: bool,
    pub advised_s: Option<f64>,
}

/// What switching idle machines off would do, with today's number of them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stopping {
    pub idle_timeout_s: f64,
    pub saved_cost: Option<f64>,
    #[serde(flatten)]
    pub effect: Effect,
}

impl Advice {
    pub(super) fn size(
        &mut self,
        search: &Search<'_>,
        machines: &Machines,
        given: &Given<'_>,
        waste: Option<&PoolWaste>,
    ) {
        let (fit, goal) = (search.fit, search.goal);
        let planner = Planner {
            walker: Walker::new(fit, machines, &search.ensemble),
            goal,
        };
        let asks_to_shed =
            given.get(|stated| stated.max_extra_wait.map(drop).or(stated.choose.map(drop)));
        let mut plan = planner.plan(asks_to_shed.is_some());
        let standing = self
            .counsel
            .take()
            .filter(|earlier| planner.defer_to(earlier, &mut plan));
        let today = &planner.walker.today;
        let advised = plan.advised.as_ref().unwrap_or(today);

        let offer = |name: Selector, step: &Step| OfferedOption {
            name,
            changes: planner.changes(step),
            effect: planner.effect(step),
            candidate: step.trial().figures.clone(),
            snippet: None,
            traps: Vec::new(),
        };
        let named = Selector::NAMED.iter().zip(&plan.options);
        self.options = named
            .map(|(&(_, name), step)| offer(name, step.as_ref().unwrap_or(today)))
            .collect();
        let chosen = offer(goal.selector, advised);
        (self.changes, self.effect, self.verdict) = (chosen.changes, chosen.effect, Verdict::Keep);
        if plan.advised.is_some() {
            (self.verdict, self.candidate) = (Verdict::Change, Some(chosen.candidate));
            self.hourly_price = planner.price_of_change(advised);
        }
        if let Some(target) = &mut self.wait_target {
            let expected = planner.expected_p95(advised);
            (target.expected_p95_s, target.is_met) =
                (Some(round(expected, 1)), Some(expected <= target.p95_s));
        }
        let end = machines.period.until.floor(Span::SECOND);
        let since = standing.as_ref().map_or(end, |earlier| earlier.since);
        let fresh = StandingAdvice::of(&goal, since, self.changes.clone(), &self.effect);
        // Advice that was applied is remembered, so that it is not followed by more of the same.
        self.counsel = Some(
            standing
                .filter(|_| self.changes.is_empty())
                .unwrap_or(fresh),
        );
        self.sizing = Some(Sizing {
            machines: today.machines(),
            advised_machines: advised.machines(),
            days: round(machines.period.length().as_hours() / 24.0, 1),
            curve: plan.curve.iter().map(|step| planner.point(step)).collect(),
            one_more: match advised.machines() < today.machines() {
                true => Vec::new(),
                false => planner.one_more_of_each(),
            },
            by_labels: planner.by_labels(plan.advised.as_ref(), waste),
            stopping: planner.stopping(),
        });
        self.reason = plan.reason;
    }
}

impl Planner<'_> {
    fn changes(&self, step: &Step) -> Vec<Change> {
        let walker = &self.walker;
        walker.fit.changes_to(&walker.settings(&step.counts))
    }

    fn point(&self, step: &Step) -> SizePoint {
        SizePoint {
            machines: step.machines(),
            changes: self.changes(step),
            saved_percent: Some(self.effect(step).saved_percent),
            wait_mean_s: step.mean_s(),
            wait_p95_s: step.p95_s(),
            cancelled_in_queue: step.trial().figures.cancelled_in_queue.unwrap_or(0),
        }
    }

    /// The mean for an hour of the machines that come or go.
    fn price_of_change(&self, step: &Step) -> Option<f64> {
        let today = &self.walker.today;
        self.walker
            .machines
            .classes
            .iter()
            .all(|class| class.price.is_some())
            .then_some(())?;
        let each = self
            .walker
            .machines
            .classes
            .iter()
            .zip(step.counts.iter().zip(&today.counts));
        let cost = each.map(|(class, (&then, &now))| {
            class.price.unwrap_or(0.0) * f64::from(then.abs_diff(now))
        });
        let moved = (step.counts.iter().zip(&today.counts)).map(|(&then, &now)| then.abs_diff(now));
        Some(stats::ratio(cost.sum(), moved.sum::<u32>().into()))
    }

    fn effect(&self, step: &Step) -> Effect {
        match step.counts == self.walker.today.counts {
            true => Effect {
                added_wait_hours: Some(0.0),
                ..Effect::default()
            },
            false => step.estimate.effect.priced(self.price_of_change(step)),
        }
    }

    /// Earlier advice stands where it comes to as many machines, and does about as well.
    fn defer_to(&self, earlier: &StandingAdvice, plan: &mut Plan) -> bool {
        const NEARLY_AS_GOOD: f64 = 1.15;
        let typed = |change: &Change| Assignment {
            key: change.key.clone(),
            value: change.to.to_string(),
        };
        let fit = self.walker.fit;
        let settings = fit.settings_with(&Vec::from_iter(earlier.changes.iter().map(typed)));
        let settings = settings
            .ok()
            .filter(|settings| fit.model.refusal(settings).is_none());
        let Some((settings, fresh)) = settings.zip(plan.advised.as_ref()) else {
            return plan.advised.is_none() && earlier.changes.is_empty();
        };
        let (machines, counts) = (self.walker.machines, self.walker.machines.counts(&settings));
        let today = &self.walker.today;
        // Each round would spend the budget again.
        if counts == today.counts
            && !earlier.changes.is_empty()
            && fresh.machines() < today.machines()
            && self.goal.target.is_none()
        {
            plan.reason =
                "The earlier advice is in place, and taking more machines away would add to the \
                           waiting that it caused. Leave out --previous for that advice."
                    .into();
            plan.advised = None;
            return true;
        }
        if counts == fresh.counts || self.price(&counts) != self.price(&fresh.counts) {
            return counts == fresh.counts;
        }
        let held = self.walker.firm(&counts);
        let stands = self.allows(&held)
            && machines
                .stranded(0..machines.lanes.len(), &counts, true)
                .is_none()
            && held.mean_s() <= NEARLY_AS_GOOD * fresh.mean_s();
        if stands {
            plan.reason =
                "The last report's advice stands, as no other choice of machines is clearly \
                           better on this history. Its figures were worked out again."
                    .into();
            if let Some(option) = plan.options.get_mut(self.goal.selector as usize) {
                *option = Some(held.clone());
            }
            plan.advised = Some(held);
        }
        stands
    }

    fn one_more_of_each(&self) -> Vec<Addition> {
        let (walker, today) = (&self.walker, &self.walker.today);
        let addition = |counts: Vec<u32>| {
            let place = counts
                .iter()
                .zip(&today.counts)
                .position(|(then, now)| then > now)?;
            let (class, model) = (&walker.machines.classes[place], &walker.fit.model);
            let step = Step {
                estimate: walker
                    .ensemble
                    .alone(model.trial(&walker.settings(&counts))),
                counts,
            };
            Some(Addition {
                like: class.name.clone(),
                then: self.point(&step),
                spared_wait_hours: round(-step.estimate.effect.added_wait_hours?, 1),
                cost: (class.price)
                    .map(|price| round(price * walker.machines.period.length().as_hours(), 2)),
            })
        };
        let candidates =
            walker.neighbours(today, Direction::More, MOST_KINDS.min(2 * walker.breadth()));
        let mut all = Vec::from_par_iter(candidates.into_par_iter().filter_map(addition));
        all.sort_by(|a, b| a.then.wait_mean_s.total_cmp(&b.then.wait_mean_s));
        all
    }

    fn by_labels(&self, advised: Option<&Step>, waste: Option<&PoolWaste>) -> Vec<LaneShift> {
        let (_, past) = self.walker.fit.as_it_was(self.walker.today.trial());
        let shift = |seen: &crate::waste::LaneWaits| {
            let lane =
                (self.walker.machines.lanes.iter()).position(|lane| lane.name == seen.labels)?;
            let (observed, replayed) = (seen.wait?.mean_s, past.lane(lane).mean_wait_s());
            let (low, high) = (observed.min(replayed), observed.max(replayed));
            let holds = high <= LANE_MISS.0 * low || high - low <= LANE_MISS.1;
            Some(LaneShift {
                labels: seen.labels.clone(),
                observed_s: round(observed, 1),
                replayed_s: round(replayed, 1),
                advised_s: (advised.filter(|_| holds))
                    .map(|step| round(step.trial().lane(lane).mean_wait_s(), 1)),
                holds,
            })
        };
        waste
            .iter()
            .flat_map(|waste| &waste.by_labels)
            .filter_map(shift)
            .collect()
    }

    /// The shortest timeout within the budget, or else the longest that is tried.
    fn stopping(&self) -> Option<Stopping> {
        let (fit, today) = (self.walker.fit, &self.walker.today);
        (!fit.is_assumed(&fact::BOOTSTRAP)).then_some(())?;
        let classes = &self.walker.machines.classes;
        let price = (classes.iter().all(|class| class.price.is_some())).then(|| {
            // Which machines stop is a matter of chance, so none is taken to be dearer than the cheapest.
            let present = classes
                .iter()
                .zip(&today.counts)
                .filter(|(_, count)| **count > 0);
            present
                .filter_map(|(class, _)| class.price)
                .fold(f64::MAX, f64::min)
        });
        let under = |timeout: Span| {
            let settings = Settings {
                idle_timeout: Some(timeout),
                ..fit.model.current.clone()
            };
            let effect = (self.walker.ensemble)
                .together(fit.model.trial(&settings), &settings, None)
                .effect;
            Stopping {
                idle_timeout_s: timeout.as_secs(),
                saved_cost: price.map(|price| round(price * effect.saved_hours, 2)),
                effect: effect.priced(price),
            }
        };
        let mut last = None;
        let mut tried = TIMEOUTS
            .into_iter()
            .map(under)
            .inspect(|&one| last = Some(one));
        let within = tried.find(|one| one.effect.worst_wait_s() <= self.goal.budget.as_secs());
        within.or(last)
    }
}
