//! Tries the values of several knobs together.
//!
//! Each setting is first *sketched*, in one replay. That shows no spread, so its range of waits is
//! too hopeful, and a good setting is seldom missed. Whichever lead are then replayed in full,
//! until the leaders are all settings that have been.

use std::ops::Range;

use rayon::prelude::*;

use super::goal::Goal;
use super::rivals::Rivals;
use super::trust::Trust;

use super::Wording;
use super::space::Space;
use crate::fit::Fit;
use crate::knob::{Change, Domain, Knob, Period, Role, Setting};
use crate::record::{Span, Window};
use crate::replay::{Effect, Model, Settings, Trial};

/// About what can be replayed in a minute for a large pool. Knobs beyond it are tried one at a
/// time.
const MOST_COMBINATIONS: usize = 400;
/// How often the gaps on either side of each option are halved.
const REFINEMENTS: usize = 3;
#[derive(Clone)]
pub(super) struct Candidate {
    pub settings: Settings,
    pub trial: Trial,
    pub effect: Effect,
    /// As replayed. The effect's own figure is held to the overhead that was observed.
    pub saved_hours: f64,
    /// The same, in the part of the history on which the choice is made.
    pub earlier_saved_hours: f64,
    /// The same replay in each of the [`Rivals`].
    pub in_rivals: Vec<Trial>,
}

pub(super) struct Search<'a> {
    pub fit: &'a Fit,
    pub wording: &'static Wording,
    pub space: Space<'a>,
    pub goal: Goal<'a>,
    pub baseline: Trial,
    pub trust: Trust,
    rivals: Rivals,
    /// The share of the budget that the high end of a wait's range may take.
    pub latitude: f64,
    /// The parts of the history on which the choice is made.
    earlier: Range<usize>,
    /// In order of [`Search::behaviour`]. Today's settings are among them.
    pub tried: Vec<Candidate>,
}

impl<'a> Search<'a> {
    pub fn new(fit: &'a Fit, wording: &'static Wording, goal: Goal<'a>) -> Search<'a> {
        let (settings, baseline) = (
            fit.model.current.clone(),
            fit.model.trial(&fit.model.current),
        );
        let mut rivals = Rivals::of(fit);
        if goal.doubts_claim(fit) {
            rivals.add_newest_claims(fit);
        }
        Search {
            fit,
            wording,
            rivals,
            latitude: 1.0,
            trust: Trust::of(fit, &baseline),
            earlier: fit.model.workload.earlier_parts(),
            space: Space::new(fit, &goal),
            goal,
            tried: vec![Candidate {
                settings,
                trial: baseline.clone(),
                effect: Effect::default(),
                saved_hours: 0.0,
                earlier_saved_hours: 0.0,
                in_rivals: Vec::new(),
            }],
            baseline,
        }
    }

    pub fn earlier(&self) -> Range<usize> {
        self.earlier.clone()
    }

    pub fn later(&self) -> Range<usize> {
        self.earlier().end..self.fit.model.workload.parts()
    }

    pub fn later_window(&self) -> Window {
        let workload = &self.fit.model.workload;
        let since = workload.period.since + workload.part_length() * self.later().start as i64;
        Window::new(
            since.floor(Span::SECOND),
            workload.period.until.floor(Span::SECOND),
        )
    }

    /// In instances, under today's settings.
    pub fn mean_size(&self) -> f64 {
        self.baseline.figures.hours / self.fit.model.workload.period.length().as_hours()
    }

    /// `None` if the settings cannot be replayed.
    pub fn attempt(&self, settings: Settings) -> Option<Candidate> {
        self.weigh(settings, Model::trial)
    }

    pub fn sketch(&self, settings: Settings) -> Option<Candidate> {
        self.weigh(settings, Model::sketch)
    }

    fn weigh(
        &self,
        settings: Settings,
        replay: fn(&Model, &Settings) -> Trial,
    ) -> Option<Candidate> {
        let model = &self.fit.model;
        let trial = (model.refusal(&settings).is_none()).then(|| replay(model, &settings))?;
        let (baseline, leeway) = (self.baseline.like(&trial), self.trust.leeway(&settings));
        let mut effect = Effect::of(&baseline, &trial, leeway);
        let in_rivals = (self.rivals).cover(&mut effect, leeway, |rival| replay(rival, &settings));
        Some(Candidate {
            saved_hours: baseline.figures.billed_hours - trial.figures.billed_hours,
            earlier_saved_hours: baseline.billed_hours(self.earlier())
                - trial.billed_hours(self.earlier()),
            effect,
            in_rivals,
            trial,
            settings,
        })
    }

    /// From an earlier replay, if there was one.
    pub fn known_or_attempt(&self, settings: &Settings) -> Option<Candidate> {
        let known = self.tried.iter().find(|tried| tried.settings == *settings);
        let known = known.filter(|tried| !tried.trial.is_sketch());
        known.cloned().or_else(|| self.attempt(settings.clone()))
    }

    /// The replay of settings that were tried; today's for any others.
    pub fn replay_of(&self, settings: &Settings) -> &Candidate {
        let find =
            |settings: &Settings| self.tried.iter().find(|tried| tried.settings == *settings);
        (find(settings).or_else(|| find(&self.fit.model.current))).unwrap_or(&self.tried[0])
    }

    pub fn today(&self) -> &Candidate {
        self.replay_of(&self.fit.model.current)
    }

    pub fn changes(&self, tried: &Candidate) -> Vec<Change> {
        (self.fit.model.current).changes_to(&tried.settings, self.fit.software)
    }

    /// The most that the p95 wait is expected to be.
    pub fn expected_p95(&self, tried: &Candidate) -> f64 {
        let observed = self.fit.observed.as_ref().and_then(|seen| seen.wait_p95_s);
        match observed {
            Some(observed) if tried.settings == self.fit.model.current => observed,
            _ => {
                let trials = [&tried.trial].into_iter().chain(&tried.in_rivals);
                let highest =
                    trials.map(|trial| super::trust::highest_p95(trial, &self.baseline, observed));
                highest.fold(0.0, f64::max)
            }
        }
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

    /// Whether it keeps every limit that the user set.
    pub fn allows(&self, tried: &Candidate) -> bool {
        self.allows_with(tried, self.latitude)
    }

    /// The same, with `slack` times the budget for the high end of the extra wait's range.
    pub fn allows_with(&self, tried: &Candidate, slack: f64) -> bool {
        let budget = self.goal.budget.as_secs();
        let keeps_wait = match self.goal.target {
            Some(target) => self.expected_p95(tried) <= target.as_secs(),
            None => {
                tried.effect.extra_wait_s <= budget && tried.effect.worst_wait_s() <= slack * budget
            }
        };
        let keeps_launches = self.goal.most_extra_launches_percent.is_none_or(|most| {
            100.0 * tried.effect.extra_launches as f64
                <= most * self.baseline.figures.instances as f64
        });
        let runs_all = tried.trial.stranded() <= self.baseline.stranded();
        keeps_wait && keeps_launches && runs_all && self.space.is_safe(&tried.settings)
    }

    pub fn allowed(&self) -> impl Iterator<Item = &Candidate> {
        self.tried.iter().filter(|tried| self.allows(tried))
    }

    /// Settings that act alike have the same, and they are shown in its order: the first knob
    /// changes fastest.
    fn behaviour(&self, settings: &Settings) -> (Vec<String>, Vec<i64>) {
        let line = |period: &Period| {
            format!(
                "{} {} {}",
                period.knob.key,
                period.when,
                self.rank(period.knob, period.value)
            )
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

    /// Replays those that would not act just like an earlier one.
    pub(super) fn try_all(&mut self, candidates: Vec<Settings>) {
        let mut seen: std::collections::BTreeSet<_> = self
            .tried
            .iter()
            .map(|tried| self.behaviour(&tried.settings))
            .collect();
        let fresh: Vec<Settings> = candidates
            .into_iter()
            .filter(|settings| self.space.holds(settings))
            .filter(|settings| seen.insert(self.behaviour(settings)))
            .collect();
        let sketches = fresh
            .into_par_iter()
            .filter_map(|settings| self.sketch(settings));
        self.add(sketches.collect());
    }

    /// Replays just these settings in full, unless they have been. Returns whether they could be.
    pub fn include(&mut self, settings: &Settings) -> bool {
        let Some(tried) = self.known_or_attempt(settings) else {
            return false;
        };
        match self
            .tried
            .iter_mut()
            .find(|known| known.settings == *settings)
        {
            Some(known) => *known = tried,
            None => self.add(vec![tried]),
        }
        true
    }

    fn add(&mut self, mut tried: Vec<Candidate>) {
        tried.append(&mut self.tried);
        tried.sort_by_cached_key(|tried| self.behaviour(&tried.settings));
        self.tried = tried;
    }

    /// The leads, once each has been replayed in full. The milder ones are chosen beside the
    /// cheapest, so that comes first.
    pub(super) fn firm_leads(&mut self) -> [Settings; 3] {
        loop {
            let leads = self.leads();
            let mut sketched = leads
                .iter()
                .rev()
                .filter(|lead| self.replay_of(lead).trial.is_sketch());
            match sketched.next().cloned() {
                Some(lead) if self.include(&lead) => {}
                _ => return leads,
            }
        }
    }

    /// Each of `bases` as it is, so that today's value stands for those that act like it, and with
    /// each value.
    fn crossed(&self, bases: &[Settings], knob: &Knob) -> Vec<Settings> {
        let values = self.values(knob);
        let varied = values
            .iter()
            .flat_map(|&setting| bases.iter().map(move |base| base.but(knob, setting)));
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
            let [.., cheapest] = self.leads();
            self.try_all(self.crossed(&[cheapest], knob));
        }
        self.refine();
        let plain = self.tried.len();
        self.explore_schedules();
        if self.tried.len() > plain {
            self.refine();
        }
        self.firm_leads();
    }

    fn refine(&mut self) {
        for _ in 0..REFINEMENTS {
            for knob in self.space.varied.clone() {
                let leads = self.firm_leads();
                self.try_all(
                    leads
                        .iter()
                        .chain(self.best_alone(knob))
                        .flat_map(|lead| self.halfway(lead, knob))
                        .collect(),
                );
            }
        }
    }

    /// The settings round which to look further: the options so far, or else the nearest to one.
    pub(super) fn leads(&self) -> [Settings; 3] {
        self.shortlist().unwrap_or_else(|| {
            let nearest = if self.misses_target() {
                self.quickest()
            } else {
                self.today()
            };
            [(); 3].map(|()| nearest.settings.clone())
        })
    }

    /// The cheapest that is allowed of those that change only this knob. One change is preferred to
    /// two, so it is looked at closely even while two are ahead.
    fn best_alone(&self, knob: &Knob) -> Option<&Settings> {
        let current = &self.fit.model.current;
        let alone = self
            .allowed()
            .filter(|tried| tried.settings.but(knob, current.get(knob)) == *current);
        let best = alone.max_by(|a, b| a.effect.saved_hours.total_cmp(&b.effect.saved_hours));
        best.map(|tried| &tried.settings)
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
