//! Tries the values of several knobs together.
//!
//! Each setting is first *sketched*, in one replay. That gives too hopeful a range of waits, so a
//! good setting is seldom missed. Whichever lead are then looked at more deeply, until the leaders
//! are all settings that have been.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::candidate::{Candidate, Depth};
use super::goal::Goal;
use super::space::Space;
use super::{Wording, select};
use crate::fit::{Ensemble, Fit};
use crate::knob::{Change, Domain, Knob, Period, Role, Setting};
use crate::replay::{Effect, Settings, Trial};

/// About what can be replayed in a minute for a large pool. Knobs beyond it are tried one at a
/// time.
const MOST_COMBINATIONS: usize = 400;
/// How often the gaps on either side of each option are halved.
const REFINEMENTS: usize = 3;

/// The settings of each option, in the order of [`Selector::NAMED`](crate::config::Selector::NAMED).
pub(super) type Shortlist = [Settings; 3];

pub(super) struct Search<'a> {
    pub fit: &'a Fit,
    pub wording: &'static Wording,
    pub space: Space<'a>,
    pub goal: Goal<'a>,
    pub ensemble: Ensemble<'a>,
    /// Of a billed hour.
    pub price: Option<f64>,
    /// The first of the history's later parts.
    pub later: usize,
    /// The least by which the ensemble has put the high end of a wait above its estimate, as a factor.
    pub widening: Option<f64>,
    /// In order of [`Search::behaviour`]. Today's settings are among them.
    pub tried: Vec<Candidate>,
}

impl<'a> Search<'a> {
    pub fn new(fit: &'a Fit, wording: &'static Wording, goal: Goal<'a>) -> Search<'a> {
        let ensemble = Ensemble::new(fit);
        let mut today = Candidate {
            settings: fit.model.current.clone(),
            estimate: ensemble.alone(ensemble.baseline.clone()),
            depth: Depth::Ensemble,
        };
        today.estimate.effect = Effect {
            added_wait_hours: Some(0.0),
            ..Effect::default()
        };
        Search {
            space: Space::new(fit, &goal),
            later: fit.model.workload.earlier_parts().end,
            tried: vec![today],
            price: None,
            widening: None,
            fit,
            wording,
            goal,
            ensemble,
        }
    }

    pub fn baseline(&self) -> &Trial {
        &self.ensemble.baseline
    }

    /// The earlier and the later parts of the history.
    pub fn halves(&self) -> [Range<usize>; 2] {
        [0..self.later, self.later..self.fit.model.workload.parts()]
    }

    /// In instances, under today's settings.
    pub fn mean_size(&self) -> f64 {
        self.baseline().figures.hours / self.fit.model.workload.period.length().as_hours()
    }

    /// From what is known of them, as far as that goes. `None` if they cannot be replayed.
    pub fn weigh(&self, settings: &Settings, depth: Depth) -> Option<Candidate> {
        let (model, known) = (
            &self.fit.model,
            self.tried.iter().find(|one| one.settings == *settings),
        );
        let trial = match known {
            Some(known) if known.depth >= depth => return Some(known.clone()),
            Some(known) if known.depth == Depth::Trial => known.estimate.trial.clone(),
            _ if model.refusal(settings).is_some() => return None,
            _ if depth == Depth::Sketch => model.sketch(settings),
            _ => model.trial(settings),
        };
        let mut estimate = match depth {
            Depth::Ensemble => self.ensemble.together(trial, settings, None),
            _ => self.ensemble.alone(trial),
        };
        estimate.effect = estimate.effect.priced(self.price);
        Some(Candidate {
            settings: settings.clone(),
            estimate,
            depth,
        })
    }

    /// The replay of settings that were tried; today's for any others.
    pub fn replay_of(&self, settings: &Settings) -> &Candidate {
        let find = |settings: &Settings| self.tried.iter().find(|one| one.settings == *settings);
        (find(settings).or_else(|| find(&self.fit.model.current))).unwrap_or(&self.tried[0])
    }

    pub fn today(&self) -> &Candidate {
        self.replay_of(&self.fit.model.current)
    }

    pub fn changes(&self, candidate: &Candidate) -> Vec<Change> {
        (self.fit.model.current).changes_to(&candidate.settings, self.fit.software)
    }

    /// Whether there is a wait target that today's settings do not meet.
    pub fn misses_target(&self) -> bool {
        (self.goal.target).is_some_and(|target| self.expected_p95(self.today()) > target.as_secs())
    }

    pub fn quickest(&self) -> &Candidate {
        let by_p95 =
            |a: &&Candidate, b: &&Candidate| self.expected_p95(a).total_cmp(&self.expected_p95(b));
        self.tried.iter().min_by(by_p95).unwrap_or(self.today())
    }

    /// The points of today's hours that a second of mean wait costs, if waiting has a price.
    pub fn points_a_second(&self) -> Option<f64> {
        let of_a_second =
            self.goal.wait_cost? * self.fit.model.workload.tasks.len() as f64 / 3600.0;
        Some(100.0 * of_a_second / (self.price? * self.baseline().figures.billed_hours))
    }

    /// `None` if no setting within the limits is clearly cheaper than today's, or meets a missed target.
    pub fn shortlist(&self) -> Option<Shortlist> {
        let scores = self.scores();
        let picks = match self.points_a_second() {
            _ if self.misses_target() => [select::cheapest(&scores); 3],
            Some(points) => [select::with_waiting_priced(&scores, points); 3],
            None => select::options(&scores),
        };
        let settings = |pick: Option<select::Score>| {
            pick.map_or(self.today(), |pick| &self.tried[pick.place])
                .settings
                .clone()
        };
        picks[2].map(|_| picks.map(settings))
    }

    /// Settings that act alike have the same, and they are shown in its order: the first knob
    /// changes fastest.
    fn behaviour(&self, settings: &Settings) -> (Vec<String>, Vec<i64>) {
        let line = |Period { knob, when, value }: &Period| {
            format!("{} {when} {}", knob.key, self.rank(knob, *value))
        };
        let ranks = self
            .space
            .varied
            .iter()
            .rev()
            .map(|knob| self.rank(knob, settings.get(knob)));
        (settings.periods.iter().map(line).collect(), ranks.collect())
    }

    /// Values that act alike have the same.
    pub(super) fn rank(&self, knob: &Knob, value: Setting) -> i64 {
        match (value, knob.domain) {
            (Setting::Length(length), _) if knob.role == Role::IdleTimeout => {
                (self.fit.model.facts.stopper.wait)(length).0
            }
            (Setting::Length(length), _) => length.0,
            (Setting::Unlimited, Domain::Length { .. }) => i64::MAX,
            (Setting::Unlimited, _) => i64::MIN,
            (Setting::Count(count), _) => count.into(),
            // Numbers are never negative, so their bits are in their order.
            (Setting::Number(number), _) => number.to_bits() as i64,
            (Setting::Flag(flag), _) => flag.into(),
            (Setting::Choice(choice), Domain::Choice(all)) => {
                all.iter().take_while(|&&other| other != choice).count() as i64
            }
            (Setting::Choice(_), _) => 0,
        }
    }

    /// Sketches those that would not act just like an earlier one.
    pub(super) fn try_all(&mut self, mut fresh: Vec<Settings>) {
        let mut seen =
            BTreeSet::from_iter(self.tried.iter().map(|one| self.behaviour(&one.settings)));
        fresh
            .retain(|settings| self.space.holds(settings) && seen.insert(self.behaviour(settings)));
        self.add(
            fresh
                .par_iter()
                .filter_map(|settings| self.weigh(settings, Depth::Sketch))
                .collect(),
        );
    }

    /// Looks this deeply at just these settings. Returns whether they could be replayed.
    pub fn include(&mut self, settings: &Settings, depth: Depth) -> bool {
        let Some(candidate) = self.weigh(settings, depth) else {
            return false;
        };
        let effect = candidate.estimate.effect;
        // A change of a few seconds is noise, and has no proportion.
        if candidate.depth == Depth::Ensemble && effect.extra_wait_s > 3.0 {
            let own = effect.worst_wait_s() / effect.extra_wait_s;
            self.widening = Some(self.widening.map_or(own, |least| least.min(own)));
        }
        self.tried.retain(|known| known.settings != *settings);
        self.add(vec![candidate]);
        true
    }

    fn add(&mut self, mut tried: Vec<Candidate>) {
        tried.append(&mut self.tried);
        tried.sort_by_cached_key(|one| self.behaviour(&one.settings));
        self.tried = tried;
    }

    /// The leads, once each has been looked at this deeply. The milder ones are chosen beside the
    /// cheapest, so that comes first.
    pub(super) fn firm_leads(&mut self, depth: Depth) -> Shortlist {
        loop {
            let leads = self.leads();
            match leads
                .iter()
                .rfind(|lead| self.replay_of(lead).depth < depth)
            {
                Some(lead) if self.include(lead, depth) => {}
                _ => return leads,
            }
        }
    }

    /// The settings round which to look further: the options so far, or else the nearest to one.
    pub(super) fn leads(&self) -> Shortlist {
        let nearest = || {
            if self.misses_target() {
                self.quickest()
            } else {
                self.today()
            }
        };
        self.shortlist()
            .unwrap_or_else(|| [(); 3].map(|()| nearest().settings.clone()))
    }

    /// Each of `bases` as it is, so that today's value stands for those that act like it, and with
    /// each value.
    fn crossed(&self, bases: &[Settings], knob: &Knob) -> Vec<Settings> {
        let values = self.values(knob);
        let varied = values
            .iter()
            .flat_map(|&value| bases.iter().map(move |base| base.but(knob, value)));
        bases.iter().cloned().chain(varied).collect()
    }

    pub fn explore(&mut self) {
        let (mut grid, mut left_over) = (vec![self.fit.model.current.clone()], Vec::new());
        for &knob in &self.space.varied {
            match self.crossed(&grid, knob) {
                larger if larger.len() <= MOST_COMBINATIONS => grid = larger,
                _ => left_over.push(knob),
            }
        }
        self.try_all(grid);
        for knob in left_over {
            self.try_all(self.crossed(&self.leads(), knob));
        }
        // The cheapest shows how much wider the ensemble's ranges are, before any is refined.
        let [.., cheapest] = self.leads();
        self.include(&cheapest, Depth::Ensemble);
        self.refine();
        let plain = self.tried.len();
        self.explore_schedules();
        if self.tried.len() > plain {
            self.refine();
        }
        if self.leads() != self.firm_leads(Depth::Ensemble) {
            self.refine();
            self.firm_leads(Depth::Ensemble);
        }
    }

    fn refine(&mut self) {
        for knob in self.space.varied.repeat(REFINEMENTS) {
            let leads = self.firm_leads(Depth::Trial);
            let around = leads.iter().chain(self.best_alone(knob));
            let between = Vec::from_iter(around.flat_map(|lead| self.halfway(lead, knob)));
            // A smaller spare or cap can still meet a target, with a longer timeout.
            let timer = (self.space.varied.iter())
                .find(|timer| timer.role == Role::IdleTimeout && !timer.is_same_as(knob))
                .filter(|_| self.misses_target());
            let crossed = timer.map(|timer| self.crossed(&between, timer));
            self.try_all(crossed.unwrap_or(between));
        }
        self.firm_leads(Depth::Trial);
    }

    /// The cheapest that is allowed of those that change only this knob. One change is preferred to
    /// two, so it is looked at closely even while two are ahead.
    fn best_alone(&self, knob: &Knob) -> Option<&Settings> {
        let current = &self.fit.model.current;
        let alone = self
            .tried
            .iter()
            .filter(|one| one.settings.but(knob, current.get(knob)) == *current);
        self.cheapest_allowed(alone).map(|best| &best.settings)
    }

    pub fn cheapest_allowed<'c>(
        &self,
        among: impl IntoIterator<Item = &'c Candidate>,
    ) -> Option<&'c Candidate> {
        let allowed = among.into_iter().filter(|one| self.allows(one, 1.0));
        allowed.max_by(|a, b| {
            a.estimate
                .effect
                .saved_hours
                .total_cmp(&b.estimate.effect.saved_hours)
        })
    }

    /// The cheapest that is allowed of these settings, as they are and with each timeout.
    pub fn with_best_timeout(&self, bases: &[Settings]) -> Option<Settings> {
        let timer = self.fit.knobs().own_for(&crate::knob::shared::IDLE_TIMEOUT);
        let all = timer.map_or(bases.to_vec(), |timer| self.crossed(bases, timer));
        let sketches: Vec<_> = all
            .par_iter()
            .filter_map(|one| self.weigh(one, Depth::Sketch))
            .collect();
        self.cheapest_allowed(&sketches)
            .map(|best| best.settings.clone())
    }

    /// The values of a knob between that of `lead` and its neighbours.
    fn halfway(&self, lead: &Settings, knob: &Knob) -> Vec<Settings> {
        let own = lead.get(knob);
        let alike = (self.tried.iter()).filter(|other| other.settings.but(knob, own) == *lead);
        let values: Vec<Setting> = alike.map(|other| other.settings.get(knob)).collect();
        let gaps = values.windows(2).filter(|pair| pair.contains(&own));
        let middles = gaps.filter_map(|pair| self.between(knob, pair[0], pair[1]));
        middles.map(|middle| lead.but(knob, middle)).collect()
    }
}
