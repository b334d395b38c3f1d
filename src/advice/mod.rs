//! What to set a pool to, the lines that say so, and afterwards whether it paid.

mod alternatives;
mod compare;
mod curve;
mod decision;
mod diff;
mod doubts;
mod editor;
mod explain;
mod goal;
mod options;
mod patch;
mod rivals;
mod schedule;
mod search;
mod simulation;
mod snippet;
mod space;
mod standing;
mod trust;
mod values;
mod wording;

use serde::{Deserialize, Serialize};

pub(crate) use alternatives::Alternative;
pub(crate) use compare::{Cause, CauseKind, Comparison, Delivery, Difference, Division, Side};

pub(crate) use diff::Harmless;
pub(crate) use editor::{Editor, Revision};
pub(crate) use explain::{BreakEven, IdleTotal};
use goal::{Goal, WaitTarget};
pub(crate) use options::OfferedOption;
pub(crate) use patch::{ConfigFile, Edited, Fate, Patch, PoolEdits, Proposal};
use search::Search;
pub(crate) use simulation::Simulation;
pub(crate) use snippet::{Edit, Snippet};
pub(crate) use standing::StandingAdvice;
pub(crate) use wording::{Switch, Wording};

use crate::config::{Given, Selector};
use crate::fit::{CheckResult, FactSheet, Fit};
use crate::knob::{Change, Knob, Role, shared};
use crate::record::{Span, SystemName, Window};
use crate::replay::{Effect, Figures, Settings};

use crate::fact::Stops;
use crate::flaw::Flaw;
use crate::timeline::History;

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
    /// Other settings would bill fewer hours within the wait budget, or meet a wait target.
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
    pub fn beyond(mut changes: Vec<Change>, software: SystemName) -> Vec<Change> {
        let is_held = |knob: &Knob| matches!(knob.role, Role::IdleTimeout | Role::MaxTasks);
        changes.retain(|change| {
            change.when.is_some() || !software.knob(&change.key).is_some_and(is_held)
        });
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
    /// The one that withholds the advice, if any does.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
    #[serde(skip_deserializing)]
    pub software: SystemName,
    pub current: Choice,
    pub recommended: Option<Choice>,
    /// Every setting that changes; empty unless the verdict is to change.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// Of `recommended`; all zero when there is none.
    #[serde(flatten)]
    pub effect: Effect,
    pub max_extra_wait_s: f64,
    /// It takes the place of that budget.
    pub wait_target: Option<WaitTarget>,
    /// Cautious, balanced and cheapest; empty if none is worth having.
    #[serde(default)]
    pub options: Vec<OfferedOption>,
    /// Which of them is the advice. Absent from reports of the first release.
    pub chosen: Option<Selector>,
    /// For the next report to weigh its own advice against.
    pub counsel: Option<StandingAdvice>,
    /// The mean price of a billed hour.
    pub hourly_price: Option<f64>,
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
    pub check: Vec<CheckResult>,
    /// The replay of `recommended`.
    pub candidate: Option<Figures>,
    pub facts: FactSheet,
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
    /// How many replays its figures rest on. Absent from reports of the first release.
    pub replays: Option<usize>,
    pub wait_mean_s: f64,
    pub wait_p95_s: f64,
    /// Absent from reports of the first release.
    pub wait_median_s: Option<f64>,
    pub saved_percent: f64,
    pub extra_wait_s: f64,
}

impl Advice {
    /// `earlier` stands unless other advice is clearly better.
    pub fn of(
        history: &History<'_>,
        given: &Given<'_>,
        fit: &Result<Fit, String>,
        wording: &'static Wording,
        earlier: Option<&StandingAdvice>,
    ) -> Advice {
        let goal = Goal::of(given);
        let mut advice = Advice {
            pool: history.name.to_owned(),
            software: history.software,
            max_extra_wait_s: goal.budget.as_secs(),
            wait_target: goal.target.map(|target| WaitTarget {
                p95_s: target.as_secs(),
                expected_p95_s: None,
                is_met: None,
            }),
            chosen: Some(goal.selector),
            counsel: earlier.filter(|counsel| counsel.answers(&goal)).cloned(),
            ..Advice::default()
        };
        match fit {
            Ok(fit) => advice.weigh(fit, wording, given, goal),
            Err(why) => advice.reason = why.clone(),
        }
        advice
    }

    /// The advice's saving in money.
    pub fn saved_cost(&self) -> Option<f64> {
        let cost = self.hourly_price? * self.effect.saved_hours;
        Some(crate::stats::round(cost, 2))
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

    /// Whether it brings more first tasks, whose extra length no record shows.
    pub fn assumes_warm_starts(&self) -> bool {
        let cold_start = self.facts.get("cold_start_s");
        cold_start.is_some_and(|fact| fact.source == crate::fit::Source::Assumed)
            && self
                .break_even
                .as_ref()
                .is_some_and(|limit| limit.cold_start_s.is_some())
    }

    /// Whether a point of the curve is today's settings.
    pub fn is_today(&self, point: &Point) -> bool {
        point.choice == self.current && point.other_changes.is_empty()
    }

    /// The options that a point of the curve is. Reports of the first release name only the advice.
    pub fn options_at(&self, point: &Point) -> Vec<&'static str> {
        let saves_alike = |offer: &OfferedOption| offer.effect.saved_percent == point.saved_percent;
        if !self.options.is_empty() && !self.options.iter().any(saves_alike) {
            return Vec::new();
        }
        let changes = [
            (self.current.settings()).changes_to(&point.choice.settings(), self.software),
            point.other_changes.clone(),
        ]
        .concat();
        let is_it = |others: &[Change]| {
            let is_among = |one: &Change| {
                others.iter().any(|other| {
                    (&other.key, &other.to, other.when) == (&one.key, &one.to, one.when)
                })
            };
            others.len() == changes.len() && changes.iter().all(is_among)
        };
        if self.options.is_empty() && !self.changes.is_empty() && is_it(&self.changes) {
            return vec!["advice"];
        }
        let there = self.options.iter().filter(|offer| is_it(&offer.changes));
        there.map(|offer| offer.name.name()).collect()
    }

    fn weigh(&mut self, fit: &Fit, wording: &'static Wording, given: &Given<'_>, goal: Goal<'_>) {
        let mut search = Search::new(fit, wording, goal);
        self.software = fit.software;
        self.current = Choice::of(&fit.model.current);
        (self.facts, self.notes) = (fit.facts.clone(), fit.notes.clone());
        if let Some(flaw) = fit.flaw.clone().filter(|_| fit.has_flawed_work) {
            return self.withhold(flaw);
        }
        self.observed = fit.published();
        self.baseline = Some(search.baseline.figures.clone());
        self.baseline_error_percent = fit.error_percent(&search.baseline.figures);
        self.check = search.trust.gauges.clone();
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
        let of_target = || {
            goal.target
                .and(doubts::of_p95(fit, &search.baseline.figures))
        };
        if let Some(flaw) = doubts::first(fit, given, &search.trust).or_else(of_target) {
            return self.withhold(flaw);
        }
        if search.space.varied.is_empty() && search.space.guarded.is_empty() {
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
        let mut decision = search.decide_or_ease();
        let wider_search = goal
            .keys
            .is_empty()
            .then(|| search.widen(&mut decision))
            .flatten();

        let earlier = self.counsel.take();
        let standing = earlier.filter(|counsel| decision.defer_to(counsel, &mut search));
        let fresh = StandingAdvice::new(&search, search.replay_of(&decision.settings));
        self.counsel = Some(match standing {
            // Advice that was applied is remembered, so that it is not followed by more of the
            // same.
            Some(applied) if fresh.changes.is_empty() => applied,
            Some(StandingAdvice { since, .. }) => StandingAdvice { since, ..fresh },
            None => fresh,
        });
        let reuse = search.offer_reuse(&decision.settings);
        self.adopt(decision, &search);
        let lever =
            wider_search.or_else(|| self.lever(fit, wording).filter(|_| !search.misses_target()));
        let warning = wording.warning;
        self.notes.retain(|note| Some(&**note) != warning);
        self.lever = warning
            .map(str::to_owned)
            .into_iter()
            .chain(lever)
            .chain(reuse)
            .reduce(|first, next| format!("{first} {next}"));
    }

    fn withhold(&mut self, flaw: Flaw) {
        self.reason = flaw.explained();
        self.flaws = vec![flaw.in_pools([&*self.pool])];
    }

    fn lever(&self, fit: &Fit, wording: &Wording) -> Option<String> {
        let p95 = fit.observed.as_ref().and_then(|seen| seen.wait_p95_s);
        if let Some(p95) =
            p95.filter(|&p95| p95 >= Span::HOUR.as_secs() && self.wait_target.is_none())
        {
            return Some(format!(
                "In this pool 5% of tasks waited over {:.1} h, which may matter more than its \
                 hours. Give --wait-p95 with a target, such as 10m, for the cheapest settings \
                 that meet it.",
                p95 / Span::HOUR.as_secs()
            ));
        }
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
                "The pool's cost comes mostly from its floor, the {floor} task slots that it keeps \
                 up. With {key} 0 it would bill {:.1}% less, and the mean wait would change by \
                 {:+.0} s.",
                effect.saved_percent, effect.extra_wait_s
            )
        });
        let provisioner = fit.model.current.provisioner;
        if provisioner.ignores_timeout() && !(wording.switches)(provisioner).is_empty() {
            return Some(
                "This provisioner stops idle instances by a rule of its own, and has no timeout. \
                 The alternatives show its other policies."
                    .into(),
            );
        }
        let Stops::ByScans { lever: managed, .. } = fit.model.facts.stopper.stops else {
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
