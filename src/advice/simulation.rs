//! One question put to the replay: what would these settings have done?

use serde::Serialize;

use super::{OnNodes, Snippet, Wording};
use crate::fit::{ByVersion, CheckResult, Ensemble, FactSheet, Fit, check};
use crate::flaw::Flaw;
use crate::knob::{Change, Knob, Setting, keys, shared};
use crate::record::SystemName;
use crate::replay::{Breakdown, Effect, Figures, Model, Settings, SettingsView, WhatIf};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Simulation {
    pub pool: String,
    pub software: SystemName,
    pub tasks: usize,
    /// From `current` to `settings`.
    pub changes: Vec<Change>,
    /// What else differs for the candidate.
    pub what_if: Option<WhatIf>,
    /// The lines that make those of the changes that are settings of the pool's own system.
    pub snippet: Option<Snippet>,
    pub current: SettingsView,
    pub settings: SettingsView,
    pub observed: Option<Figures>,
    /// The replay of today's settings.
    pub baseline: Option<Figures>,

    /// The baseline beside the history, figure by figure.
    pub check: Vec<CheckResult>,
    /// Absent where the records are too flawed to be the pool's work.
    pub candidate: Option<Figures>,
    /// Of the candidate, against the baseline.
    pub effect: Option<Effect>,
    /// Only where its machines are pods on another pool's nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_nodes: Option<OnNodes>,
    /// Why there is no effect, though there is a history.
    pub withheld: Option<String>,
    /// How its settings would strand jobs.
    #[serde(skip)]
    pub trap: Option<String>,
    /// Where the effect is that under one version of the autoscaler, and another may be running.
    #[serde(skip)]
    pub by_version: Option<ByVersion>,
    /// Of the candidate.
    #[serde(flatten)]
    pub breakdown: Breakdown,
    pub facts: FactSheet,
    pub notes: Vec<String>,
}

/// Where people cancel tasks that wait, the history says nothing of waits that are far beyond its own.
fn overload(fit: &Fit, then: &Figures) -> Option<String> {
    /// Times the observed p99 wait, and in seconds.
    const FAR_BEYOND: (f64, f64) = (5.0, 3600.0);
    let seen = fit
        .observed
        .as_ref()
        .filter(|seen| seen.cancelled_in_queue > Some(0))?;
    let longest = seen.wait_p99_s?;
    (then.wait_p95_s? > FAR_BEYOND.1.max(FAR_BEYOND.0 * longest)).then(|| {
        format!(
            "Those machines could not keep up: the queue would grow until it kept tasks waiting many \
             times the {longest:.0} s that 1% wait today. No record shows how many more would be \
             cancelled then. Keep more machines, or others."
        )
    })
}

impl Simulation {
    /// Gives also the world in which the candidate was replayed, which is the fit's model with
    /// `what_if` applied; or else why it cannot be replayed.
    pub fn of(
        pool: &str,
        fit: &Fit,
        wording: &Wording,
        settings: &Settings,
        what_if: Option<WhatIf>,
    ) -> Result<(Simulation, Model), String> {
        let world = what_if.unwrap_or_default().applied_to(&fit.model)?;
        match world.refusal(&fit.as_run(settings)) {
            Some(why) => Err(why),
            None => Ok((
                Simulation::within(pool, fit, wording, settings, what_if, &world),
                world,
            )),
        }
    }

    fn within(
        pool: &str,
        fit: &Fit,
        wording: &Wording,
        settings: &Settings,
        what_if: Option<WhatIf>,
        world: &Model,
    ) -> Simulation {
        let (model, asked, settings) = (&fit.model, settings, &fit.as_run(settings));
        let candidate = world.trial(settings);
        let mut ensemble =
            (fit.observed.is_some() || what_if.is_some()).then(|| Ensemble::new(fit));
        let mut check = ensemble
            .as_ref()
            .map_or(Vec::new(), |models| fit.check(&models.baseline));
        let failure = fit.failure(&check);
        let overload = overload(fit, &candidate.figures);
        let withheld = (fit.flaw.as_ref().map(Flaw::explained))
            .or(failure.clone().filter(|_| check::is_gross(&check)))
            .or(fit.trap(settings).filter(|_| ensemble.is_some()))
            .or(overload.clone());
        let alter = |model: &Model| {
            what_if
                .unwrap_or_default()
                .applied_to(model)
                .unwrap_or_else(|_| model.clone())
        };
        let estimate = ensemble
            .as_mut()
            .filter(|_| withheld.is_none())
            .map(|models| {
                models.fill();
                models.together(candidate.clone(), settings, what_if.map(|_| &alter as _))
            });
        let by_version = estimate.as_ref().and_then(|one| one.by_version);
        let undecided = by_version.filter(ByVersion::is_undecided);
        let withheld = withheld.or(undecided.map(|both| both.sentence()));
        let effect = (estimate.map(|one| one.effect)).filter(|_| withheld.is_none());
        let by_version = by_version.filter(|_| effect.is_some());
        let has_candidate = overload.is_none() && undecided.is_none();
        let mut notes = fit.notes.clone();
        notes.extend(by_version.map(|both| both.sentence()));
        notes.extend(failure.filter(|_| withheld.is_none()));
        notes.extend(what_if.and_then(|what_if| what_if.load).map(|_| {
            "The other load is made of more or fewer bursts of tasks, each a copy of a real one at \
             about its time of day. Larger bursts in their place would give other waits."
                .into()
        }));
        let is_foreign = |knob: &&Knob| {
            fit.knobs().own_for(knob).is_none()
                && ![model.current.get(knob), Setting::Unlimited].contains(&settings.get(knob))
        };
        let foreign = [&shared::MAX_TASKS, &shared::FLOOR]
            .into_iter()
            .filter(is_foreign);
        notes.extend(foreign.filter(|_| asked == settings && fit.machines().is_none()).map(|knob| {
            format!(
                "{} has no {}: unless one of its own settings does the same, this one would need \
                 a change to its code. Those are {}.",
                fit.software.name().unwrap_or_default(),
                knob.words,
                keys(fit.knobs().own().iter().copied())
            )
        }));
        if asked != settings && fit.machines().is_some() {
            notes.push(
                "These are fixed machines, so only their number can change: with --set \
                 machines.NAME=N, or --max-capacity for today's mix. To stop idle ones, give \
                 --bootstrap with --idle-timeout."
                    .into(),
            );
        } else if asked != settings {
            notes.push(
                "These are your own machines, so all are replayed as always up. Only their number, \
                 which --max-capacity sets, changes that."
                    .into(),
            );
        }
        if model.splits_tasks(settings) {
            notes.push(
                "This provisioner gives a task one instance, so a job on several is replayed as \
                 one task for each."
                    .into(),
            );
        }
        if !model.obeys_timeout(settings) && settings.idle_timeout != model.current.idle_timeout {
            notes.push(
                "The provisioner decides when this pool's workers stop, so the idle timeout \
                 changes nothing."
                    .into(),
            );
        }
        if let stranded @ 1.. = candidate.stranded() {
            notes.push(format!(
                "Up to {stranded} tasks never started; their wait counts until the replay gave up."
            ));
        }
        let is_sound = !fit.has_flawed_work;
        check.retain(|_| is_sound);
        Simulation {
            pool: pool.to_owned(),
            tasks: model.workload.tasks.len(),
            software: fit.software,
            changes: fit.changes_to(settings),
            what_if,
            snippet: Some(Snippet::of(fit, wording, settings)).filter(|lines| {
                !lines.text.is_empty() && *settings != model.current && fit.machines().is_none()
            }),
            current: model.current.view(fit.software),
            settings: settings.view(fit.software),
            observed: fit.published(),
            check,
            on_nodes: None,
            withheld,
            trap: fit.trap(settings),
            by_version,
            effect,
            baseline: ensemble
                .filter(|_| is_sound)
                .map(|models| models.baseline.figures),
            candidate: (is_sound && has_candidate).then_some(candidate.figures),
            breakdown: if is_sound && undecided.is_none() {
                Breakdown::of(world, settings)
            } else {
                Breakdown::default()
            },
            facts: fit.facts.clone(),
            notes,
        }
    }
}
