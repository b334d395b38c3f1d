//! What to set a pool to, the lines that say so, and afterwards whether it paid.

mod alternatives;
mod candidate;
mod compare;
mod decision;
mod diff;
mod doubts;
mod editor;
mod explain;
mod goal;
mod hosting;
mod joint;
mod patch;
mod results;
mod schedule;
mod search;
mod select;
mod simulation;
mod sizing;
mod snippet;
mod space;
mod standing;
mod values;
mod wording;

use serde::{Deserialize, Serialize};

pub(crate) use alternatives::Alternative;
pub(crate) use compare::{Cause, CauseKind, Comparison, Delivery, Difference, Division, Side};
pub(crate) use diff::Harmless;
pub(crate) use editor::{Editor, Revision, UNWRITABLE};
pub(crate) use explain::{BreakEven, IdleTotal};
use goal::{Goal, WaitTarget};
pub(crate) use hosting::{Host, OnNodes};
pub(crate) use joint::{Agreement, Sharer};
pub(crate) use patch::{ConfigFile, Edited, Fate, Patch, PoolEdits, Proposal};
pub(crate) use results::{Confirmation, OfferedOption, Point};
use search::Search;
pub(crate) use simulation::Simulation;
pub(crate) use sizing::{Addition, LaneShift, SizePoint, Sizing};
pub(crate) use snippet::{Edit, Snippet};
pub(crate) use standing::StandingAdvice;
pub(crate) use wording::{Switch, Wording};

use crate::config::{Given, Selector};
use crate::fact::Stops;
use crate::fit::{CheckResult, FactSheet, Fit, Fitter, check};
use crate::flaw::Flaw;
use crate::knob::{Change, Role, shared};
use crate::record::{Span, SystemName};
use crate::replay::{Effect, Figures, SettingsView};
use crate::timeline::History;
use crate::waste::PoolWaste;

/// A floor is named as the lever if dropping it saves this many times what the advice does, and at
/// least this much.
const FLOOR_LEVER_TIMES: f64 = 2.0;
const FLOOR_LEVER_PERCENT: f64 = 5.0;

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
    pub current: SettingsView,
    /// Every setting that changes; empty unless the verdict is to change.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// Of those changes; all zero when there are none.
    #[serde(flatten)]
    pub effect: Effect,
    /// Absent where waiting has a price instead.
    pub max_extra_wait_s: Option<f64>,
    pub wait_cost: Option<f64>,
    /// It takes the place of that budget.
    pub wait_target: Option<WaitTarget>,
    /// Cautious, balanced and cheapest; empty if none is worth having.
    #[serde(default)]
    pub options: Vec<OfferedOption>,
    /// Which of them is the advice.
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
    /// Only for fixed machines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizing: Option<Sizing>,
    /// Only where its machines are pods on another pool's nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_nodes: Option<OnNodes>,
    pub observed: Option<Figures>,
    pub baseline: Option<Figures>,

    /// The baseline beside the history, figure by figure.
    #[serde(default)]
    pub check: Vec<CheckResult>,
    /// The replay of the advised settings.
    pub candidate: Option<Figures>,
    pub facts: FactSheet,
    pub notes: Vec<String>,
}

impl Advice {
    /// `earlier` stands unless other advice is clearly better, or `agreement` says otherwise.
    pub fn of(
        history: &History<'_>,
        fitter: &Fitter<'_>,
        fit: &Result<Fit, String>,
        wording: &'static Wording,
        waste: Option<&PoolWaste>,
        earlier: Option<&StandingAdvice>,
        agreement: Option<&Agreement>,
    ) -> Advice {
        let goal = Goal::of(&fitter.given);
        let mut advice = Advice {
            pool: history.name.to_owned(),
            software: history.software,
            max_extra_wait_s: Some(goal.budget.as_secs()).filter(|_| goal.budget < Span::LONGEST),
            wait_target: goal.target.map(|target| WaitTarget {
                p95_s: target.as_secs(),
                expected_p95_s: None,
                is_met: None,
            }),
            wait_cost: goal.wait_cost,
            chosen: Some(goal.selector),
            counsel: earlier.filter(|earlier| earlier.answers(&goal)).cloned(),
            hourly_price: waste.and_then(|waste| waste.hourly_price),
            ..Advice::default()
        };
        let outcome = fit
            .as_ref()
            .map(|fit| advice.weigh(Search::new(fit, wording, goal), fitter, waste, agreement));
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(flaw)) => {
                (advice.reason, advice.flaws) =
                    (flaw.explained(), vec![flaw.in_pools([history.name])])
            }
            Err(why) => advice.reason = why.clone(),
        }
        advice
    }

    /// The advice's saving in money.
    pub fn saved_cost(&self) -> Option<f64> {
        if let Some(on_nodes) = &self.on_nodes {
            return on_nodes.saved_cost;
        }
        Some(crate::stats::round(
            self.hourly_price? * self.effect.saved_hours,
            2,
        ))
    }

    /// Whether a change is one of the idle timeout, at all hours.
    pub fn is_of_timeout(&self, change: &Change) -> bool {
        change.when.is_none()
            && self
                .software
                .knob(&change.key)
                .is_some_and(|knob| knob.role == Role::IdleTimeout)
    }

    /// In seconds, if the advice changes it to a length of time.
    pub fn advised_timeout_s(&self) -> Option<f64> {
        let change = self
            .changes
            .iter()
            .find(|change| self.is_of_timeout(change) && change.from != change.to)?;
        let knob = self.software.knob(&change.key)?;
        Some(
            knob.parse(&knob.written(&change.to))
                .ok()?
                .length()?
                .as_secs(),
        )
    }

    fn weigh(
        &mut self,
        mut search: Search<'_>,
        fitter: &Fitter<'_>,
        waste: Option<&PoolWaste>,
        agreement: Option<&Agreement>,
    ) -> Result<(), Box<Flaw>> {
        let (fit, wording) = (search.fit, search.wording);
        (self.software, self.current) = (fit.software, fit.model.current.view(fit.software));
        (self.facts, self.notes) = (fit.facts.clone(), fit.notes.clone());
        if let Some(flaw) = fit.flaw.clone().filter(|_| fit.has_flawed_work) {
            return Err(flaw.into());
        }
        let baseline = search.baseline().figures.clone();
        if let Some(waste) = waste.filter(|waste| waste.runs_on.is_none()) {
            self.hourly_price = waste.price_of_replayed_hour(baseline.billed_hours);
        }
        search.price = self.hourly_price.or(fitter
            .given
            .get(|stated| stated.price)
            .filter(|_| waste.is_none()));
        (self.observed, self.baseline) = (fit.published(), Some(baseline));
        self.check = fit.check(search.baseline());
        if fit.basis.hardware == Some(true) && fit.machines().is_none() {
            self.keep_own_machines(&fitter.given);
            return Ok(());
        }
        doubts::first(&search, fitter, &self.check).map_or(Ok(()), |flaw| Err(Box::new(flaw)))?;
        if let Some(machines) = fit.machines() {
            search.ensemble.fill();
            self.size(&search, machines, &fitter.given, waste);
            return Ok(());
        }
        if search.space.varied.is_empty() && search.space.guarded.is_empty() {
            let keys = crate::knob::keys(fit.knobs().own().iter().copied());
            self.reason =
                format!("--vary names none of this pool's settings. Its keys are {keys}.");
            return Ok(());
        }
        self.notes.extend(
            doubts::caveats(fit)
                .into_iter()
                .chain(check::unchecked(&self.check)),
        );
        search.ensemble.fill();
        agreement.inspect(|agreement| agreement.bind(&mut search));
        search.explore();
        let mut decision = search.decide()?;
        self.alternatives = search.alternatives();
        let wider_search = search.widen(&mut decision);

        let standing = self
            .counsel
            .take()
            .filter(|earlier| decision.defer_to(earlier, &mut search));
        agreement.inspect(|agreement| agreement.impose(&mut decision, &mut search));
        let fresh = StandingAdvice::new(&search, search.replay_of(&decision.settings));
        self.counsel = Some(match standing {
            // Advice that was applied is remembered, so that it is not followed by more of the same.
            Some(applied) if fresh.changes.is_empty() => applied,
            Some(StandingAdvice { since, .. }) => StandingAdvice { since, ..fresh },
            None => fresh,
        });
        let reuse = search.offer_reuse(&decision.settings);
        let by_version = search.replay_of(&decision.settings).estimate.by_version;
        let of_version = by_version.map(|both| both.sentence());
        self.adopt(decision, &search);
        // It bears on the saving itself, so it goes wherever that is shown.
        self.traps.retain(|trap| Some(trap) != of_version.as_ref());
        let lever =
            wider_search.or_else(|| self.lever(fit, wording).filter(|_| !search.misses_target()));
        self.notes.retain(|note| Some(&**note) != wording.warning);
        let remarks = of_version
            .into_iter()
            .chain(wording.warning.map(str::to_owned))
            .chain(lever)
            .chain(reuse);
        self.lever = remarks.reduce(|first, next| format!("{first} {next}"));
        Ok(())
    }

    fn keep_own_machines(&mut self, given: &Given<'_>) {
        self.verdict = Verdict::Keep;
        self.reason = "These are your own machines: idle time costs capacity, not money, so a \
                       timeout saves nothing."
            .into();
        let observed = self.observed.as_ref().and_then(|seen| seen.wait_p95_s);
        if let Some(target) = &mut self.wait_target {
            (target.expected_p95_s, target.is_met) =
                (observed, observed.map(|p95| p95 <= target.p95_s));
        }
        let unless = match given.get(|stated| stated.hardware) {
            Some(_) => "",
            None => " If they are rented after all, give --hardware=false.",
        };
        self.lever = Some(format!(
            "With your own machines, what can be changed is their number, and the time that they \
             spend rebooting. For advice on their number, give their runs without their logs, and --hardware.{unless}"
        ));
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
