//! Did a change deliver?
//!
//! Load differs from week to week, so hours before and after cannot simply be compared. The later
//! arrivals are replayed under the earlier settings, and that is set against what was really
//! billed.

use serde::{Deserialize, Serialize};

use crate::config::Given;
use crate::fit::{FEWEST_TASKS, Fitter, Sample, change_of_settings};
use crate::knob::Change;
use crate::record::{Time, Window};
use crate::replay::{Effect, Figures, Model, Settings};
use crate::stats::{percent, ratio, round};
use crate::timeline::{History, Life};

/// A change has delivered if it gained this share of what was predicted, less this many points or
/// seconds: days differ by as much.
const DELIVERED: (f64, f64) = (0.75, 1.0);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Delivery {
    Delivered,
    FellShort,
    NoChange,
    NotEnoughEvidence,
}

impl Delivery {
    pub fn of(gained: f64, predicted: f64) -> Delivery {
        match gained > 0.0 && gained >= DELIVERED.0 * predicted - DELIVERED.1 {
            true => Delivery::Delivered,
            false => Delivery::FellShort,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    /// Of the settings that are compared.
    pub changes: Vec<Change>,
    /// In task hours per day.
    pub load_change_percent: f64,
    /// The earlier arrivals, replayed under both settings: what advice would have promised.
    pub predicted_saved_percent: f64,
    pub predicted_extra_wait_s: f64,
    /// What the later arrivals would have been billed under the earlier settings.
    pub billed_hours_without_change: f64,
    pub delivered_saved_percent: f64,
    pub delivered_saved_hours: f64,
    /// Observed where runs say when tasks became pending, and otherwise replayed.
    pub extra_wait_s: f64,
    pub wait_observed: bool,
    /// How the replay of the earlier period missed it.
    #[serde(skip)]
    failure: Option<String>,
}

impl Measurement {
    pub(super) fn of(
        history: &History<'_>,
        fitter: &Fitter<'_>,
        window: Window,
        at: Time,
    ) -> Result<Measurement, String> {
        // What was stated of today's settings holds for the later period alone.
        let given = &fitter.given;
        let earlier_given = given.without_settings();
        // An instance keeps the settings it was launched with, so each life goes whole to one side.
        let side = |name: &str, given: &Given<'_>, keep: &dyn Fn(&Life) -> bool| {
            let sample = Sample::new(history, window, keep);
            if sample.evidence.is_some() && !sample.is_logged() {
                return Err(
                    "Runs alone do not show the idle time that a change saves. Export \
                            worker logs, or the machines' launches and ends."
                        .into(),
                );
            }
            let fit =
                fitter.with(given.clone()).fit(&sample).ok().filter(|fit| {
                    sample.is_logged() && fit.model.workload.tasks.len() >= FEWEST_TASKS
                });
            let fit = fit.ok_or(format!(
                "Fewer than {FEWEST_TASKS} tasks were logged {name} {at}. Export worker logs for a \
             day or more on each side."
            ))?;
            if let Some(flaw) = fit.flaw.as_ref().filter(|_| fit.has_flawed_work) {
                return Err(flaw.explained());
            }
            let baseline = fit.model.trial(&fit.model.current);
            Ok::<_, String>((
                fit.observed.clone().unwrap_or_default(),
                sample.window,
                baseline,
                fit,
            ))
        };
        let previous_change =
            change_of_settings(&Sample::new(history, window, |life| life.start < at));
        let is_before = |life: &Life| life.start < at && Some(life.start) >= previous_change;
        let (before, earlier, old_baseline, old_fit) = side("before", &earlier_given, &is_before)?;
        let (after, later, new_baseline, new_fit) = side("after", given, &|life| life.start >= at)?;
        let (old, new) = (&old_fit.model, &new_fit.model);

        let swapped = |model: &Model, other: &Model| {
            let knobs = model.current.knobs(given.software);
            let compared = knobs
                .all()
                .filter(|knob| super::is_compared(knob, [&old_fit, &new_fit]));
            let rescheduled = Settings {
                periods: other.current.periods.clone(),
                ..model.current.clone()
            };
            compared.fold(rescheduled, |settings, knob| {
                settings.but(knob, other.current.get(knob))
            })
        };
        let under = |model: &Model, other: &Model| {
            let mut model = model.clone();
            model.facts.stopper = other.facts.stopper;
            if model.facts.reboot.is_none() && model.current.max_tasks == Some(1) {
                model.facts.reboot = other.facts.reboot.clone();
            }
            model.trial(&swapped(&model, other))
        };
        let predicted = Effect::of(&[(&old_baseline, &under(old, new))], None);
        let unchanged = under(new, old).figures;
        // The replay's bias under the old settings is known from the earlier period, and taken out.
        let without_change =
            unchanged.billed_hours * ratio(before.billed_hours, old_baseline.figures.billed_hours);
        let wait = |figures: &Figures| figures.wait_mean_s;
        let observed_wait = wait(&after)
            .zip(wait(&before))
            .map(|(after, before)| after - before + wait(&old_baseline.figures).unwrap_or(0.0));
        let [load_before, load_after] =
            [(&before, earlier), (&after, later)].map(|(seen, window)| {
                ratio(
                    seen.phase_hours[crate::timeline::Phase::Task],
                    window.length().as_hours(),
                )
            });
        Ok(Measurement {
            changes: old.current.changes_to(&swapped(old, new), given.software),
            load_change_percent: percent(load_after - load_before, load_before),
            predicted_saved_percent: predicted.saved_percent,
            predicted_extra_wait_s: predicted.extra_wait_s,
            billed_hours_without_change: round(without_change, 4),
            delivered_saved_percent: percent(without_change - after.billed_hours, without_change),
            delivered_saved_hours: round(without_change - after.billed_hours, 4),
            extra_wait_s: round(
                observed_wait.or(wait(&new_baseline.figures)).unwrap_or(0.0)
                    - wait(&unchanged).unwrap_or(0.0),
                1,
            ),
            wait_observed: observed_wait.is_some(),
            failure: old_fit.failure(&old_fit.check(&old_baseline)),
        })
    }

    pub(super) fn judge(&self) -> (Delivery, String) {
        let (predicted, delivered) = (self.predicted_saved_percent, self.delivered_saved_percent);

        if let Some(failure) = &self.failure {
            (
                Delivery::NotEnoughEvidence,
                format!(
                    "What a change saved cannot be told, as the time before it is not \
                     understood. {failure}"
                ),
            )
        } else if self.changes.is_empty() {
            (
                Delivery::NoChange,
                "The logs show the same settings in both periods.".into(),
            )
        } else if predicted < 0.0 && self.predicted_extra_wait_s < 0.0 {
            let (promised, cut) = (-self.predicted_extra_wait_s, -self.extra_wait_s);
            (
                Delivery::of(cut, promised),
                format!(
                    "The change of settings cut the mean wait by {cut:.0} s, against \
                     {promised:.0} s predicted. It cost {:.1}% more billed hours, against \
                     {:.1}% predicted.",
                    -delivered, -predicted
                ),
            )
        } else {
            (
                Delivery::of(delivered, predicted),
                format!(
                    "The change of settings saved {delivered:.1}% of billed hours, against \
                     {predicted:.1}% predicted."
                ),
            )
        }
    }
}
