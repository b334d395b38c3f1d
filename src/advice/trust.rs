//! How far a pool's replay can be trusted, going by how it does on today's settings.

use crate::fit::{Fit, Gauge, Measure, Source};
use crate::replay::{Leeway, Trial};
use crate::timeline::Phase;

/// A model that matches today is still off in what it says of other settings, by about this share
/// of the change in hours and in waits. `docs/method.md` has the measurements.
const HOURS_ERROR: f64 = 0.05;
const WAIT_ERROR: f64 = 0.05;
/// Where arrivals are inferred from launches, the true change in waits can be this much greater.
const UNSEEN_QUEUE: f64 = 0.5;
/// A replay that misses by this many times what is allowed says nothing of other settings.
const GROSS_MISS: f64 = 2.0;

pub(super) struct Trust {
    /// Empty for a bare workload.
    pub gauges: Vec<Gauge>,
    pub leeway: Leeway,
}

impl Trust {
    pub fn of(fit: &Fit, baseline: &Trial) -> Trust {
        let gauges = fit.check(baseline);
        let error = |measures: &[Measure]| {
            let whole = gauges
                .iter()
                .filter(|gauge| !gauge.held_out && measures.contains(&gauge.figure));
            whole
                .filter_map(Gauge::error)
                .map(f64::abs)
                .fold(0.0, f64::max)
                .min(1.0)
        };
        let of_hours = error(&[
            Measure::OverheadHours,
            Measure::Launches,
            Measure::InstancesUsed,
        ]);
        let beyond_tasks = fit.observed.as_ref().filter(|_| fit.is_logged());
        let leeway = Leeway {
            hours: HOURS_ERROR + of_hours,
            wait: WAIT_ERROR + error(&[Measure::WaitMeanS]).min(of_hours.max(WAIT_ERROR)),
            unseen_queue: if fit.census.pending.is_some() {
                0.0
            } else {
                UNSEEN_QUEUE
            },
            // Packing tasks otherwise changes the hours in which a machine has any.
            most_saved: beyond_tasks
                .filter(|_| fit.model.traits.slots == 1)
                .map(|seen| seen.billed_hours - seen.phase_hours[Phase::Task] + fit.cold_hours()),
        };
        Trust { gauges, leeway }
    }

    pub fn is_gross(&self) -> bool {
        self.gauges
            .iter()
            .any(|gauge| gauge.holds == Some(false) && gauge.miss() > Some(GROSS_MISS))
    }

    /// Which figures the replay missed, and what to do.
    pub fn failure(&self, fit: &Fit) -> Option<String> {
        let failed = || {
            self.gauges
                .iter()
                .filter(|gauge| gauge.holds == Some(false))
        };
        let is_held_out = failed().all(|gauge| gauge.held_out);
        let missed = failed()
            .filter(|gauge| gauge.held_out == is_held_out)
            .map(|gauge| {
                let unit = if gauge.figure == Measure::WaitMeanS {
                    " s"
                } else {
                    ""
                };
                let [replayed, observed] = [gauge.replayed, gauge.observed.unwrap_or_default()]
                    .map(|figure| crate::stats::round(figure, i32::from(figure < 100.0)));
                format!(
                    "{} ({replayed}{unit} for {observed}{unit} observed)",
                    gauge.figure.words()
                )
            });
        let missed = missed.reduce(|all, next| format!("{all} and {next}"))?;
        let part = if is_held_out {
            ", in the later part of the history, which it was not tuned on"
        } else {
            ""
        };
        Some(format!(
            "The replay of today's settings misses the {missed}{part}, so its predictions cannot be \
             trusted. {}",
            next_step(fit)
        ))
    }

    /// Of the figures that the history does not show.
    pub fn unchecked(&self) -> Option<String> {
        let unseen = self
            .gauges
            .iter()
            .filter(|gauge| gauge.holds.is_none() && !gauge.held_out);
        let words: Vec<&str> = unseen.map(|gauge| gauge.figure.words()).collect();
        words.first().map(|_| {
            format!(
                "The replay is unchecked on what the history does not show: {}.",
                words.join(", ")
            )
        })
    }
}

fn next_step(fit: &Fit) -> String {
    if fit.basis.is_at_odds {
        return "The timeout that was given is not the one in the logs: give the one that was in \
                force, or export the time since it changed."
            .into();
    }
    if !fit.is_logged() {
        return "Export the machines' boots and shutdowns, and check the facts that were given."
            .into();
    }
    if fit.census.pending.is_none() {
        return "Export the pool's runs, with the time at which each could have started.".into();
    }
    let is_assumed = |fact: &&str| {
        fit.facts
            .get(*fact)
            .is_some_and(|fact| fact.source == Source::Assumed)
    };
    let flags: Vec<String> = [
        "launch_lag_s",
        "pass_interval_s",
        "idle_timeout_s",
        "max_capacity",
    ]
    .into_iter()
    .filter(is_assumed)
    .map(|fact| fact.trim_end_matches("_s").replace('_', "-"))
    .collect();
    let assumed = match flags.is_empty() {
        true => String::new(),
        false => format!(" These were assumed: {}.", flags.join(", ")),
    };
    format!(
        "See whether the diagnose command finds a fault, and leave its time out with --since or \
         --until. Otherwise export the autoscaler's own log and its configuration, or correct the \
         facts that --explain lists.{assumed}"
    )
}
