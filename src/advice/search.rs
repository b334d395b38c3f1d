//! Tries the values of several knobs together.

use std::ops::Range;

use rayon::prelude::*;

use super::trust::Trust;
use super::{Choice, LEAST_SAVING_PERCENT, Point};
use crate::fit::Fit;
use crate::knob::{Domain, Knob, Role, Setting, Tries, Varied};
use crate::record::{Span, Window};
use crate::replay::{Effect, Settings, Trial};

/// About what can be replayed in a minute for a large pool. Knobs beyond it are tried one at a
/// time.
const MOST_COMBINATIONS: usize = 400;
/// How often the gaps on either side of the best length are halved.
const REFINEMENTS: usize = 3;
/// Halfway values are kept round: to the first step below this length, and to the second from it
/// on.
const ROUND_STEPS: (Span, [Span; 2]) = (Span::secs(300), [Span::secs(5), Span::secs(30)]);
/// Of the best saving, the share that may be given up for fewer changes or less waiting.
const SHARE_TO_SPARE: f64 = 0.2;

pub(super) struct Tried {
    pub settings: Settings,
    pub trial: Trial,
    pub effect: Effect,
}

pub(super) struct Search<'a> {
    pub fit: &'a Fit,
    pub varied: Vec<&'static Knob>,
    budget: Span,
    pub baseline: Trial,
    pub trust: Trust,
    /// The parts of the history on which the choice is made.
    earlier: Range<usize>,
    /// In order of [`Search::behaviour`]. Today's settings are among them.
    tried: Vec<Tried>,
}

impl<'a> Search<'a> {
    /// Without `keys`, the knobs that are usual to change are varied.
    pub fn new(fit: &'a Fit, keys: &[String], budget: Span) -> Search<'a> {
        let knobs = fit.knobs();
        let is_asked = |knob: &Knob| {
            keys.iter()
                .filter_map(|key| knobs.named(key))
                .any(|asked| asked.is_same_as(knob))
        };
        let is_varied = |knob: &&Knob| match knob.varied {
            _ if !keys.is_empty() => is_asked(knob),
            Varied::Usually => true,
            Varied::IfKnown => !fit.is_assumed(&knob.json_key()),
            Varied::OnRequest => false,
        };
        let (settings, baseline) = (
            fit.model.current.clone(),
            fit.model.trial(&fit.model.current),
        );
        Search {
            fit,
            trust: Trust::of(fit, &baseline),
            earlier: fit.model.workload.earlier_parts(),
            varied: knobs.own().iter().copied().filter(is_varied).collect(),
            budget,
            tried: vec![Tried {
                settings,
                trial: baseline.clone(),
                effect: Effect::default(),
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

    pub fn attempt(&self, settings: Settings) -> Option<Tried> {
        let trial = self
            .fit
            .model
            .refusal(&settings)
            .is_none()
            .then(|| self.fit.model.trial(&settings))?;
        Some(Tried {
            effect: Effect::of(&self.baseline, &trial, self.trust.leeway(&settings)),
            trial,
            settings,
        })
    }

    /// From an earlier replay, if there was one.
    pub fn effect_of(&self, settings: Settings) -> Option<Effect> {
        let known = self
            .tried
            .iter()
            .find(|tried| tried.settings == settings)
            .map(|tried| tried.effect);
        known.or_else(|| Some(self.attempt(settings)?.effect))
    }

    pub fn is_within_budget(&self, tried: &Tried) -> bool {
        tried.effect.worst_wait_s() <= self.budget.as_secs()
    }

    /// What is worth trying for a knob.
    pub fn values(&self, knob: &Knob) -> Vec<Setting> {
        let model = &self.fit.model;
        let sized = |times: &f64| (times * self.mean_size()).ceil() * f64::from(model.traits.slots);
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

    /// Settings that act alike have the same, and they are shown in its order: the first knob
    /// changes fastest.
    fn behaviour(&self, settings: &Settings) -> Vec<i64> {
        let rank = |knob: &&Knob| match (settings.get(knob), knob.domain) {
            (Setting::Length(length), _) if knob.role == Role::IdleTimeout => {
                (self.fit.model.traits.stopper.wait)(length).0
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
        };
        self.varied.iter().rev().map(rank).collect()
    }

    /// Replays those that would not act just like an earlier one.
    fn try_all(&mut self, candidates: Vec<Settings>) {
        let mut seen: std::collections::BTreeSet<_> = self
            .tried
            .iter()
            .map(|tried| self.behaviour(&tried.settings))
            .collect();
        let fresh: Vec<Settings> = candidates
            .into_iter()
            .filter(|settings| seen.insert(self.behaviour(settings)))
            .collect();
        let mut tried: Vec<Tried> = fresh
            .into_par_iter()
            .filter_map(|settings| self.attempt(settings))
            .collect();
        tried.append(&mut self.tried);
        tried.sort_by_cached_key(|tried| self.behaviour(&tried.settings));
        self.tried = tried;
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
        for &knob in &self.varied {
            match self.crossed(&grid, knob) {
                larger if larger.len() <= MOST_COMBINATIONS => grid = larger,
                _ => left_over.push(knob),
            }
        }
        self.try_all(grid);
        for knob in left_over {
            self.try_all(self.crossed(&[self.best_so_far().clone()], knob));
        }
        for knob in self.varied.clone() {
            for _ in 0..REFINEMENTS {
                self.try_all(self.halfway(knob));
            }
        }
    }

    fn best_so_far(&self) -> &Settings {
        self.best()
            .map_or(&self.fit.model.current, |best| &best.settings)
    }

    /// The lengths between the best one for this knob and its neighbours; none for another kind of
    /// knob.
    fn halfway(&self, knob: &Knob) -> Vec<Settings> {
        let best = self.best_so_far();
        let (Domain::Length { unit, .. }, Setting::Length(chosen)) = (knob.domain, best.get(knob))
        else {
            return Vec::new();
        };
        let alike = self
            .tried
            .iter()
            .map(|tried| &tried.settings)
            .filter(|other| other.but(knob, best.get(knob)) == *best);
        let lengths: Vec<Span> = alike
            .filter_map(|settings| settings.get(knob).length())
            .collect();
        let between = |pair: &[Span]| {
            let (turn, steps) = ROUND_STEPS;
            let middle = ((pair[0] + pair[1]) / 2).ceil(steps[usize::from(pair[0] >= turn)]);
            let round = if knob.role == Role::IdleTimeout {
                self.fit.model.traits.stopper.roundest(middle)
            } else {
                middle
            };
            best.but(knob, Setting::Length(round.ceil(unit)))
        };
        lengths
            .windows(2)
            .filter(|pair| pair.contains(&chosen))
            .map(between)
            .collect()
    }

    /// Today's settings, with each of the system's own choices that clearly saves hours by itself
    /// and costs no waiting.
    fn with_free_gains(&self) -> Settings {
        let current = &self.fit.model.current;
        let mut settings = current.clone();
        for &knob in self
            .varied
            .iter()
            .filter(|knob| knob.varied == Varied::IfKnown)
        {
            let alone = self
                .tried
                .iter()
                .filter(|tried| tried.settings.but(knob, current.get(knob)) == *current);
            let mut free = alone.filter(|tried| {
                tried.effect.saved_percent_range[0] > 0.0 && tried.effect.extra_wait_s <= 0.0
            });
            if let Some(tried) = free.next() {
                settings.set(knob, tried.settings.get(knob));
            }
        }
        settings
    }

    /// The cheapest on the earlier part of the history, of those that keep the wait budget over all
    /// of it.
    ///
    /// Where several are as cheap to within the replay's own error, the gain is not worth a further
    /// changed setting or more waiting.
    pub fn best(&self) -> Option<&Tried> {
        let hours = |tried: &Tried| tried.trial.billed_hours(self.earlier());
        let today = self.baseline.billed_hours(self.earlier());
        let allowed = || {
            self.tried
                .iter()
                .filter(|tried| self.is_within_budget(tried) && hours(tried) < today)
        };
        let fewest = allowed().map(hours).reduce(f64::min)?;
        let start = self.with_free_gains();
        let changes = |tried: &Tried| {
            self.varied
                .iter()
                .filter(|knob| tried.settings.get(knob) != start.get(knob))
                .count()
        };
        let slack = (today * LEAST_SAVING_PERCENT / 100.0).min((today - fewest) * SHARE_TO_SPARE);
        let as_cheap = allowed().filter(|tried| hours(tried) <= fewest + slack);
        as_cheap.min_by(|a, b| {
            changes(a)
                .cmp(&changes(b))
                .then(a.effect.extra_wait_s.total_cmp(&b.effect.extra_wait_s))
        })
    }

    pub fn tried(&self) -> usize {
        self.tried.len()
    }

    /// Values of the first knob that change nothing, such as timeouts under a limit of one task,
    /// are shown once.
    pub fn curve(&self) -> Vec<Point> {
        let current = &self.fit.model.current;
        let marked = [Some(current), self.best().map(|best| &best.settings)];
        let alike = self.tried.chunk_by(|a, b| {
            self.varied
                .iter()
                .skip(1)
                .all(|knob| a.settings.get(knob) == b.settings.get(knob))
                && a.trial.figures.billed_hours == b.trial.figures.billed_hours
        });
        let shown = alike.map(|alike| {
            let is_marked = |mark| alike.iter().find(|tried| Some(&tried.settings) == mark);
            marked.into_iter().find_map(is_marked).unwrap_or(&alike[0])
        });
        let point = |Tried {
                         settings,
                         trial,
                         effect,
                     }: &Tried| Point {
            choice: Choice::of(settings),
            other_changes: Choice::beyond(
                current.changes_to(settings, self.fit.software),
                self.fit.software,
            ),
            billed_hours: trial.figures.billed_hours,
            wait_mean_s: trial.figures.wait_mean_s.unwrap_or_default(),
            wait_p95_s: trial.figures.wait_p95_s.unwrap_or_default(),
            saved_percent: effect.saved_percent,
            extra_wait_s: effect.extra_wait_s,
        };
        shown.map(point).collect()
    }
}
