//! What to set a pool to, the lines that say so, and afterwards whether it paid.

mod alternatives;
mod compare;
mod doubts;
mod explain;
mod patch;
mod search;
mod simulation;
mod snippet;
mod trust;

use serde::{Deserialize, Serialize};

pub(crate) use alternatives::Alternative;
pub(crate) use compare::Comparison;

pub(crate) use explain::{BreakEven, IdleTotal};
pub(crate) use patch::{ConfigFile, Edited, Fate, Patch, PoolEdits};
use search::{Search, Tried};
pub(crate) use simulation::Simulation;
pub(crate) use snippet::{Edit, Snippet};

use crate::config::Given;
use crate::fit::{Facts, Fit, Gauge};
use crate::knob::{Change, Knob, Role, Setting, shared};
use crate::record::{Software, Span, Window};
use crate::replay::{Effect, Figures, Settings, Stops};
use crate::stats::{percent, round};
use crate::timeline::History;

/// About the least that people notice in the length of a CI run.
const DEFAULT_BUDGET: Span = Span::MINUTE;
/// Days differ, so this share of the earlier saving, and a wait this many times the budget, still
/// confirm a choice.
const CONFIRMING_SHARE: f64 = 0.5;
const CONFIRMING_WAIT: f64 = 1.25;
/// A floor is named as the lever if dropping it saves this many times what the advice does, and at
/// least this much.
const FLOOR_LEVER_TIMES: f64 = 2.0;
const FLOOR_LEVER_PERCENT: f64 = 5.0;
/// The replay's own error, measured on simulated fleets, is about this large.
const LEAST_SAVING_PERCENT: f64 = 0.5;

/// What to do about a pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Other settings would bill fewer hours within the wait budget.
    Change,
    /// No other settings are clearly better.
    Keep,
    /// The history cannot support advice.
    #[default]
    NotEnoughEvidence,
}

/// The two settings that results give by name, whatever else changes. An absent limit is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub idle_timeout_s: Option<i64>,
    pub max_tasks: Option<u32>,
}

impl Choice {
    fn of(settings: &Settings) -> Choice {
        let idle_timeout_s = settings
            .idle_timeout
            .map(|timeout| timeout.ceil(Span::SECOND).0 / Span::SECOND.0);
        Choice {
            idle_timeout_s,
            max_tasks: settings.max_tasks,
        }
    }

    /// Those of `changes` that a choice does not hold.
    pub fn beyond(mut changes: Vec<Change>, software: Software) -> Vec<Change> {
        let is_held = |knob: &Knob| matches!(knob.role, Role::IdleTimeout | Role::MaxTasks);
        changes.retain(|change| !software.knob(&change.key).is_some_and(is_held));
        changes
    }

    fn settings(self) -> Settings {
        let idle_timeout = self
            .idle_timeout_s
            .map(|seconds| Span::from_secs(seconds as f64).clamp(Span::ZERO, Span::LONGEST));
        Settings {
            idle_timeout,
            max_tasks: self.max_tasks,
            ..Settings::default()
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Advice {
    pub pool: String,
    pub verdict: Verdict,
    pub reason: String,
    pub software: Software,
    pub current: Choice,
    pub recommended: Option<Choice>,
    /// Every setting that changes; empty unless the verdict is to change.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// Of `recommended`; all zero when there is none.
    #[serde(flatten)]
    pub effect: Effect,
    pub max_extra_wait_s: f64,
    /// What matters more than the timeout, if anything does.
    pub lever: Option<String>,
    pub confirmation: Option<Confirmation>,
    pub break_even: Option<BreakEven>,
    pub idle_total: Option<IdleTotal>,
    pub snippet: Option<Snippet>,
    pub traps: Vec<String>,
    pub alternatives: Vec<Alternative>,
    pub curve: Vec<Point>,
    pub observed: Option<Figures>,
    pub baseline: Option<Figures>,
    pub baseline_error_percent: Option<f64>,
    /// The baseline beside the history, figure by figure.
    #[serde(default)]
    pub check: Vec<Gauge>,
    /// The replay of `recommended`.
    pub candidate: Option<Figures>,
    pub facts: Facts,
    pub notes: Vec<String>,
}

/// How settings chosen on the earlier days did on the later ones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Confirmation {
    pub later: Window,
    pub earlier_saved_percent: f64,
    pub later_saved_percent: f64,
    pub later_extra_wait_s: f64,
    pub holds: bool,
}

/// One setting that was tried.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Point {
    #[serde(flatten)]
    pub choice: Choice,
    /// From today, beside the timeout and the task limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_changes: Vec<Change>,
    pub billed_hours: f64,
    pub wait_mean_s: f64,
    pub wait_p95_s: f64,
    pub saved_percent: f64,
    pub extra_wait_s: f64,
}

impl Advice {
    pub fn of(history: &History<'_>, given: &Given<'_>, fit: &Result<Fit, String>) -> Advice {
        let budget = given
            .get(|stated| stated.max_extra_wait)
            .unwrap_or(DEFAULT_BUDGET);
        let pool = history.name.to_owned();
        let mut advice = Advice {
            pool,
            software: history.software,
            max_extra_wait_s: budget.as_secs(),
            ..Advice::default()
        };
        match fit {
            Ok(fit) => advice.weigh(fit, given, budget),
            Err(why) => advice.reason = why.clone(),
        }
        advice
    }

    /// Reports of the first release have no `changes`: there, `recommended` is the whole change.
    pub fn restore_changes(&mut self) {
        if let Some(recommended) = self.recommended.filter(|_| self.changes.is_empty()) {
            self.changes = self
                .current
                .settings()
                .changes_to(&recommended.settings(), self.software);
        }
    }

    /// Whether a point of the curve is today's settings.
    pub fn is_today(&self, point: &Point) -> bool {
        point.choice == self.current && point.other_changes.is_empty()
    }

    pub fn is_advised(&self, point: &Point) -> bool {
        Some(point.choice) == self.recommended
            && point.other_changes == Choice::beyond(self.changes.clone(), self.software)
    }

    fn weigh(&mut self, fit: &Fit, given: &Given<'_>, budget: Span) {
        let keys = given.get(|stated| Some(&stated.vary[..]).filter(|keys| !keys.is_empty()));
        let mut search = Search::new(fit, keys.unwrap_or_default(), budget);
        self.software = fit.software;
        self.current = Choice::of(&fit.model.current);
        self.observed = fit.observed.clone();
        self.baseline = Some(search.baseline.figures.clone());
        self.baseline_error_percent = fit.error_percent(&search.baseline.figures);
        self.check = search.trust.gauges.clone();
        (self.facts, self.notes) = (fit.facts.clone(), fit.notes.clone());
        if fit.basis.hardware == Some(true) {
            self.verdict = Verdict::Keep;
            self.reason = "These are your own machines: idle time costs capacity, not money, so a \
                           timeout saves nothing."
                .into();
            let unless = match given.get(|stated| stated.hardware) {
                Some(_) => "",
                None => " If they are rented after all, give --hardware=false.",
            };
            self.lever = Some(format!(
                "With your own machines, what can be changed is their number, and the time that \
                 they spend rebooting.{unless}"
            ));
            return;
        }
        if let Some(doubt) = doubts::first(fit, given, &search.trust) {
            self.reason = doubt;
            return;
        }
        if search.varied.is_empty() {
            let keys = crate::knob::keys(fit.knobs().own().iter().copied());
            self.reason =
                format!("--vary names none of this pool's settings. Its keys are {keys}.");
            return;
        }
        self.notes.extend(
            doubts::caveats(fit)
                .into_iter()
                .chain(search.trust.unchecked()),
        );
        search.explore();
        self.alternatives = search.alternatives();
        self.decide(fit, &search);
        // Where no timeout is obeyed, the floor is the setting that is left.
        let current = &fit.model.current;
        let floor_is_left =
            keys.is_none() && !fit.model.obeys_timeout(current) && current.min_capacity > 0;
        if self.verdict == Verdict::Keep
            && floor_is_left
            && fit.knobs().own_for(&shared::FLOOR).is_some()
        {
            search.varied.extend(fit.knobs().own_for(&shared::FLOOR));
            search.explore();
            self.decide(fit, &search);
        }
        self.curve = search.curve();
        self.lever = self.lever(fit);
    }

    fn decide(&mut self, fit: &Fit, search: &Search<'_>) {
        self.verdict = Verdict::Keep;
        let budget = self.max_extra_wait_s;
        let Some(best) = search.best() else {
            let varied: Vec<&str> = search.varied.iter().map(|knob| knob.words).collect();
            let varied = varied.join(" or ");
            self.reason = format!(
                "No other {varied} bills fewer hours within {budget} s of extra mean wait."
            );
            return;
        };
        let confirmation = self.confirm(best, search);
        let Effect {
            saved_percent,
            saved_percent_range: [low, high],
            ..
        } = best.effect;
        if low <= 0.0 || saved_percent < LEAST_SAVING_PERCENT {
            self.reason = format!(
                "The best other setting saves {saved_percent:.1}% ({low:.1}% to {high:.1}%), \
                 which is within the noise."
            );
            return;
        }
        self.confirmation = Some(confirmation);
        if !confirmation.holds {
            self.reason = format!(
                "The setting that was best on the earlier part of the history saves {:.1}% there, \
                 and does not hold on the later part: it saves {:.1}%, for {:+.0} s of mean wait. \
                 Export a longer history, or choose a typical part with --since and --until.",
                confirmation.earlier_saved_percent,
                confirmation.later_saved_percent,
                confirmation.later_extra_wait_s
            );
            return;
        }
        self.verdict = Verdict::Change;
        self.reason = format!(
            "Of {} settings replayed, none bills clearly fewer hours within {budget} s of extra \
             mean wait.",
            search.tried()
        );

        self.recommended = Some(Choice::of(&best.settings));
        self.changes = fit.model.current.changes_to(&best.settings, fit.software);
        self.effect = best.effect;
        self.notes.extend(search.trust.hidden_queue(&best.settings));
        self.candidate = Some(best.trial.figures.clone());
        self.break_even = BreakEven::of(&search.baseline.figures, &best.trial.figures);
        self.idle_total = Some(IdleTotal::of(
            fit,
            &search.baseline.figures,
            &best.trial.figures,
        ));
        self.snippet = Some(Snippet::of(fit, &best.settings));
        let is_set = |knob: &&Knob| {
            ![fit.model.current.get(knob), Setting::Unlimited].contains(&best.settings.get(knob))
        };
        self.traps = fit
            .knobs()
            .all()
            .filter(is_set)
            .flat_map(|knob| knob.traps)
            .map(|&trap| trap.to_owned())
            .collect();
        self.traps
            .extend(fit.software.system().traps(&fit.model, &best.settings));
    }

    fn confirm(&self, best: &Tried, search: &Search<'_>) -> Confirmation {
        let saved = |days: std::ops::Range<usize>| {
            let before = search.baseline.billed_hours(days.clone());
            percent(before - best.trial.billed_hours(days), before)
        };
        let (earlier, later) = (saved(search.earlier()), saved(search.later()));
        let wait = round(
            best.trial.mean_wait(search.later()) - search.baseline.mean_wait(search.later()),
            1,
        );
        Confirmation {
            later: search.later_window(),
            earlier_saved_percent: earlier,
            later_saved_percent: later,
            later_extra_wait_s: wait,
            holds: later >= earlier * CONFIRMING_SHARE
                && wait <= CONFIRMING_WAIT * self.max_extra_wait_s + 1.0,
        }
    }

    fn lever(&self, fit: &Fit) -> Option<String> {
        let floor = fit.model.current.min_capacity;
        let without_floor = self
            .alternatives
            .iter()
            .find(|other| floor > 0 && other.settings.of(&shared::FLOOR) == 0);
        let by_floor = without_floor.filter(|other| {
            other.effect.saved_percent
                > (FLOOR_LEVER_TIMES * self.effect.saved_percent).max(FLOOR_LEVER_PERCENT)
        });
        let key = fit
            .knobs()
            .own_for(&shared::FLOOR)
            .unwrap_or(&shared::FLOOR)
            .key;
        let by_floor = by_floor.map(|Alternative { effect, .. }| {
            format!(
                "The pool is held up by its floor of {floor}: with {key} 0 it would bill {:.1}% \
                 less, for {:+.0} s of mean wait.",
                effect.saved_percent, effect.extra_wait_s
            )
        });
        if fit.model.current.provisioner.stops_instances {
            return Some(
                "This provisioner stops idle instances by a rule of its own, and has no timeout. \
                 The alternatives show its other policies."
                    .into(),
            );
        }
        let Stops::ByScans { lever: managed, .. } = fit.model.traits.stopper.stops else {
            return by_floor;
        };
        Some(
            [Some(managed.to_owned()), by_floor]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}
