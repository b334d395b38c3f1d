//! The search's candidates and its decision, as results hold them.

use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::decision::Decision;
use super::search::Search;
use super::select::{self, Score};
use super::{Advice, BreakEven, IdleTotal, Snippet, Verdict, WaitTarget};
use crate::config::Selector;
use crate::knob::{Change, Knob, Setting};
use crate::record::Window;
use crate::replay::{Effect, Figures, Settings};
use crate::stats::round;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OfferedOption {
    pub name: Selector,
    /// Empty where the option is to change nothing.
    pub changes: Vec<Change>,
    #[serde(flatten)]
    pub effect: Effect,
    pub candidate: Figures,
    pub snippet: Option<Snippet>,
    #[serde(default)]
    pub traps: Vec<String>,
}

/// One setting that was tried.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Point {
    /// Empty for today's settings.
    pub changes: Vec<Change>,
    pub billed_hours: f64,
    /// How many replays its figures rest on.
    pub replays: Option<usize>,
    pub wait_mean_s: f64,
    pub wait_p95_s: f64,
    pub wait_median_s: Option<f64>,
    pub saved_percent: f64,
    pub extra_wait_s: f64,
    /// Only for the few that lie on the front between the options.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<Snippet>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traps: Vec<String>,
}

/// How a setting does on the earlier days, and on the later ones. It was chosen on both.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Confirmation {
    pub later: Window,
    pub earlier_saved_percent: f64,
    pub later_saved_percent: f64,
    pub later_extra_wait_s: f64,
    pub holds: bool,
}

impl Search<'_> {
    fn offer(&self, name: Selector, settings: &Settings) -> OfferedOption {
        let candidate = self.replay_of(settings);
        let changes = self.changes(candidate);
        OfferedOption {
            name,
            effect: candidate.estimate.effect,
            candidate: candidate.estimate.trial.figures.clone(),
            snippet: changes
                .first()
                .map(|_| Snippet::of(self.fit, self.wording, settings)),
            traps: changes.first().map_or(Vec::new(), |_| self.traps(settings)),
            changes,
        }
    }

    fn traps(&self, settings: &Settings) -> Vec<String> {
        let (today, knobs) = (&self.fit.model.current, self.fit.knobs());
        let is_set = |knob: &&Knob| {
            let is_rescheduled = !today.periods_of(knob).eq(settings.periods_of(knob));
            is_rescheduled || ![today.get(knob), Setting::Unlimited].contains(&settings.get(knob))
        };
        let of_knobs = knobs.all().filter(is_set).flat_map(|knob| knob.traps);
        let of_system = (self.wording.traps)(&self.fit.model, settings);
        let of_knobs = of_knobs.map(|&trap| trap.to_owned());
        let by_version = self.replay_of(settings).estimate.by_version;
        let of_version = by_version.map(|both| both.sentence());
        of_version
            .into_iter()
            .chain(of_knobs)
            .chain(of_system)
            .collect()
    }

    /// The settings on the front that lead from today's, by way of the options, to the cheapest.
    fn steps_between(&self, shortlist: &[Settings]) -> Vec<&Settings> {
        // The saving as it is shown, so that none seems out of order.
        let shown = |score: Score| Score {
            saved_percent: self.tried[score.place].estimate.effect.saved_percent,
            ..score
        };
        let scores = Vec::from_iter(self.scores().into_iter().map(shown));
        let settings = |score: &Score| &self.tried[score.place].settings;
        let options = scores
            .iter()
            .filter(|one| shortlist.contains(settings(one)));
        let steps = select::between(&scores, &Vec::from_iter(options.copied()));
        steps.iter().map(settings).collect()
    }

    /// Values of the first knob that change nothing, such as timeouts under a limit of one task,
    /// are shown once.
    fn curve(&self, shortlist: &[Settings]) -> Vec<Point> {
        let steps = self.steps_between(shortlist);
        let is_step = |one: &Candidate| steps.contains(&&one.settings);
        let is_marked = |one: &Candidate| {
            one.settings == self.fit.model.current
                || shortlist.contains(&one.settings)
                || is_step(one)
        };
        let hours = |one: &Candidate| one.estimate.trial.outcomes[0].phases.total();
        let alike = self.tried.chunk_by(|a, b| {
            let mut others = self.space.varied.iter().skip(1);
            others.all(|knob| a.settings.get(knob) == b.settings.get(knob)) && hours(a) == hours(b)
        });
        let shown = alike.flat_map(|alike| {
            let first = alike.first().filter(|_| !alike.iter().any(is_marked));
            alike.iter().filter(|one| is_marked(one)).chain(first)
        });
        let point = |one: &Candidate| {
            let (trial, effect) = (&one.estimate.trial, &one.estimate.effect);
            Point {
                changes: self.changes(one),
                billed_hours: trial.figures.billed_hours,
                replays: Some(trial.outcomes.len()),
                wait_mean_s: trial.figures.wait_mean_s.unwrap_or_default(),
                wait_p95_s: trial.figures.wait_p95_s.unwrap_or_default(),
                wait_median_s: trial.figures.wait_median_s,
                saved_percent: effect.saved_percent,
                extra_wait_s: effect.extra_wait_s,
                snippet: is_step(one).then(|| Snippet::of(self.fit, self.wording, &one.settings)),
                traps: match is_step(one) {
                    true => self.traps(&one.settings),
                    false => Vec::new(),
                },
            }
        };
        shown.map(point).collect()
    }
}

impl Advice {
    pub(super) fn adopt(&mut self, decision: Decision, search: &Search<'_>) {
        let (fit, today, settings) = (search.fit, &search.fit.model.current, &decision.settings);
        let advised = search.replay_of(settings);
        let shortlist = decision.shortlist.as_ref().map_or(&[][..], |all| &all[..]);
        let named = Selector::NAMED.iter().zip(shortlist);
        self.options = named
            .map(|(&(_, name), settings)| search.offer(name, settings))
            .collect();
        self.curve = search.curve(shortlist);
        self.reason = decision.reason;
        if let Some(WaitTarget {
            p95_s,
            expected_p95_s,
            is_met,
        }) = &mut self.wait_target
        {
            let expected = search.expected_p95(advised);
            (*expected_p95_s, *is_met) = (Some(round(expected, 1)), Some(expected <= *p95_s));
            self.reason += " To meet the target, a setting needs room for chance, for the facts that \
                 no record shows and for the replay's error, so one whose replay only just meets it \
                 is passed over.";
        }
        if settings == today {
            (self.verdict, self.effect) = (Verdict::Keep, advised.estimate.effect);
            return;
        }

        let OfferedOption {
            changes,
            effect,
            candidate,
            snippet,
            traps,
            ..
        } = search.offer(search.goal.selector, settings);
        if effect.saved_hours > 0.0 {
            self.confirmation = Some(search.confirmation(advised));
            self.break_even = BreakEven::of(&search.baseline().figures, &candidate);
            self.idle_total = Some(IdleTotal::of(fit, &search.baseline().figures, &candidate));
        }
        (self.verdict, self.changes, self.effect) = (Verdict::Change, changes, effect);
        (self.candidate, self.snippet, self.traps) = (Some(candidate), snippet, traps);
    }

    /// The options that a point of the curve is.
    pub fn options_at(&self, point: &Point) -> Vec<&'static str> {
        let there = self
            .options
            .iter()
            .filter(|offer| offer.changes == point.changes);
        let is_advice =
            self.options.is_empty() && !self.changes.is_empty() && self.changes == point.changes;
        there
            .map(|offer| offer.name.name())
            .chain(is_advice.then_some("advice"))
            .collect()
    }
}
