//! How far a pool's replay can be trusted, going by how it does on today's settings.

use crate::fit::{CheckResult, Fit, Measure, Source};
use crate::record::Span;
use crate::replay::{Leeway, Model, Settings, Trial};
use crate::stats;
use crate::timeline::Phase;

/// A model that matches today is still off in what it says of other settings. These shares of the
/// predicted change cover nearly all of the random fleets in the tests. Waits are more often
/// overstated than understated.
const HOURS_ERROR: f64 = 0.05;
const WAIT_UNDERSTATED: f64 = 0.08;
const WAIT_OVERSTATED: f64 = 0.25;
/// A miss in today's mean wait widens the range by at least up to this share. Beyond that it counts
/// only as far as the hours miss too, as a change in waits is known better than their level.
const WAIT_MISS_COUNTED: f64 = 0.05;
/// From this share on, the reader is told that the wait may well be longer.
const WORTH_TELLING: f64 = 0.5;
/// Where no record says when tasks became pending, the change in waits may be at least this much
/// greater.
const LEAST_UNSEEN_QUEUE: f64 = 0.2;
/// A replay that misses by this many times what is allowed says nothing of other settings.
const GROSS_MISS: f64 = 2.0;

pub(super) struct Trust {
    /// Empty for a bare workload.
    pub gauges: Vec<CheckResult>,
    leeway: Leeway,
    /// As [`Leeway::unseen_queue`], for a change of the task limit. That leaves fewer instances to
    /// take a backlog, so the backlog's true length matters more.
    unseen_under_limit: f64,
    max_tasks: Option<u32>,
}

impl Trust {
    pub fn of(fit: &Fit, baseline: &Trial) -> Trust {
        let gauges = fit.check(baseline);
        let error = |measures: &[Measure]| {
            let whole = gauges
                .iter()
                .filter(|gauge| !gauge.held_out && measures.contains(&gauge.figure));
            whole
                .filter_map(CheckResult::error)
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
        let [unseen_queue, unseen_under_limit] = unseen_queue(fit, baseline);
        let of_waits = error(&[Measure::WaitMeanS]).min(of_hours.max(WAIT_MISS_COUNTED));
        let leeway = Leeway {
            hours: HOURS_ERROR + of_hours,
            less_wait: WAIT_OVERSTATED + of_waits,
            more_wait: WAIT_UNDERSTATED + of_waits,
            unseen_queue,
            // Packing tasks otherwise changes the hours in which a machine has any.
            most_saved: beyond_tasks
                .filter(|_| fit.model.facts.slots == 1)
                .map(|seen| seen.billed_hours - seen.phase_hours[Phase::Task] + fit.cold_hours()),
        };
        Trust {
            gauges,
            leeway,
            unseen_under_limit,
            max_tasks: fit.model.current.max_tasks,
        }
    }

    pub fn leeway(&self, candidate: &Settings) -> Leeway {
        match candidate.max_tasks == self.max_tasks {
            true => self.leeway,
            false => Leeway {
                unseen_queue: self.unseen_under_limit,
                ..self.leeway
            },
        }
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
                    .map(|figure| {
                        crate::stats::round(
                            figure,
                            i32::from(figure < 100.0) + i32::from(figure < 10.0),
                        )
                    });
                format!(
                    "{} ({replayed}{unit} for {observed}{unit} observed)",
                    gauge.figure.words()
                )
            });
        let missed = missed.reduce(|all, next| format!("{all}, and the {next}"))?;
        let part = if is_held_out {
            ", in the later part of the history, which it was not tuned on"
        } else {
            ""
        };
        Some(format!(
            "The replay of today's settings misses the {missed}{part}, so its predictions \
             cannot be trusted. {}",
            next_step(fit)
        ))
    }

    /// Of a change to `candidate`, if launches may hide much of the queue.
    pub fn hidden_queue(&self, candidate: &Settings) -> Option<String> {
        (self.leeway(candidate).unseen_queue >= WORTH_TELLING).then(|| {
            "No record says when tasks became pending, and the launches fit much longer queues \
             too, so go by the high end of the wait's range. Run records would narrow it."
                .into()
        })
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

/// The most that a trial's p95 wait is expected to be: twice the spread of its replays above their
/// mean, and higher still by as much as the replay of today fell short of the `observed` one.
pub(super) fn highest_p95(trial: &Trial, baseline: &Trial, observed: Option<f64>) -> f64 {
    let each: Vec<f64> = (trial.outcomes.iter())
        .map(|outcome| outcome.wait_p95.as_secs())
        .collect();
    let high = stats::mean(each.iter().copied()) + 2.0 * stats::variance(&each).sqrt();
    let replayed = baseline.figures.wait_p95_s.unwrap_or_default();
    let missed = observed.map_or(0.0, |observed| (observed - replayed).max(0.0));
    // A miss of a long wait shrinks with the wait.
    let share_left = if high < replayed {
        high / replayed
    } else {
        1.0
    };
    (high + missed * share_left) * (1.0 + WAIT_MISS_COUNTED)
}

/// By how much more the wait changes if the queues were as long as the launches allow: for another
/// timeout, and for another task limit.
fn unseen_queue(fit: &Fit, baseline: &Trial) -> [f64; 2] {
    if fit.census.pending.is_some() {
        return [0.0; 2];
    }
    let wait = |trial: &Trial| trial.figures.wait_mean_s.unwrap_or_default();
    let rivals = fit.rivals(baseline).into_iter();
    let rivals = rivals.map(|rival| (wait(&rival.brief_trial(&rival.current, baseline)), rival));
    let Some((crowded_today, crowded)) = rivals.max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return [LEAST_UNSEEN_QUEUE; 2];
    };
    let today = &fit.model.current;
    let is_brief = today
        .idle_timeout
        .is_some_and(|timeout| timeout < Span::MINUTE * 2);
    let other_timeout = if is_brief {
        Span::MINUTE * 15
    } else {
        Span::SECOND
    };
    let other_limit = (today.max_tasks != Some(1)).then_some(1);
    let probes = [
        (Some(other_timeout), today.max_tasks),
        (today.idle_timeout, other_limit),
    ];
    probes.map(|(idle_timeout, max_tasks)| {
        let probed = |model: &Model| {
            let settings = Settings {
                idle_timeout,
                max_tasks,
                ..model.current.clone()
            };
            model.brief_trial(&settings, baseline)
        };
        let in_model = probed(&fit.model);
        let usual = wait(&in_model) - wait(&baseline.like(&in_model));
        let most = wait(&probed(&crowded)) - crowded_today;
        // A change of under a second is noise, and has no proportion.
        let excess = if usual.abs() < 1.0 {
            0.0
        } else {
            most / usual - 1.0
        };
        excess.max(0.0) + LEAST_UNSEEN_QUEUE
    })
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
    let flags: Vec<String> = ["launch_lag_s", "pass_interval_s", "idle_timeout_s"]
        .into_iter()
        .filter(is_assumed)
        .map(|fact| fact.trim_end_matches("_s").replace('_', "-"))
        .collect();
    let assumed = match flags.is_empty() {
        true => String::new(),
        false => format!(" These were assumed: {}.", flags.join(", ")),
    };
    format!(
        "If the diagnose command finds a fault, mend it, or choose a time without it by --since or \
         --until. Otherwise export the autoscaler's own log and its configuration, or correct the \
         facts that --explain lists.{assumed}"
    )
}
