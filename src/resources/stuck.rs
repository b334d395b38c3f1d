//! Jobs that hold their cores and get nowhere, and what a rule against them would do.

use serde::{Deserialize, Serialize};

use super::Measured;
use super::measured::cpu_between;
use crate::record::{Names, Span, Time};
use crate::stats::{self, quantile, ratio, round};

/// In the study a broken job falls to about 0.4 cores.
const STALLED_CORES: f64 = 0.5;
/// With fewer successes, a class has no usual length.
const FEWEST_SUCCESSES: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stuck {
    pub jobs: usize,
    /// All that those jobs held, as none of their work was of use.
    pub core_hours: f64,
    /// Ending a job once its CPU has fallen and its memory is flat. It needs samples.
    pub stall_rule: Option<StuckRule>,
    /// Ending a job that has run for longer than the limit.
    pub length_rule: Option<StuckRule>,
    pub worst: Vec<StuckJob>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct StuckRule {
    pub limit_hours: f64,
    pub saved_core_hours: f64,
    pub good_jobs_killed: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StuckJob {
    /// The cgroup's name, for a job known only from samples.
    pub job_id: String,
    pub class: String,
    pub host: Option<String>,
    /// `stalled` or `too_long`.
    pub reason: String,
    pub started: Option<Time>,
    pub hours: f64,
    pub core_hours: f64,
}

/// How long after its start the stall rule would first have ended a job, and whether it holds at
/// the end.
fn stall(job: &Measured<'_>, patience: Span) -> Option<(Span, bool)> {
    let (samples, started) = (job.samples, job.job.started?);
    let (mut quiet_from, mut busiest, mut fired, mut holds) = (0, 0.0f64, None, false);
    for (place, pair) in samples.windows(2).enumerate() {
        let cores = ratio(
            cpu_between(&pair[0], &pair[1])?.as_secs(),
            (pair[1].at - pair[0].at).as_secs(),
        );
        busiest = busiest.max(cores);
        // Low, and lower than the job's own pace: one that is always light on CPU is not stalled.
        let fallen = cores <= STALLED_CORES
            && (cores <= busiest / 2.0 || cores <= 0.06 * f64::from(job.cores()));
        let [then, now] = [&samples[quiet_from], &pair[1]].map(|sample| sample.rss + sample.swap);
        if !fallen || (now - then).abs() > then / 200 {
            quiet_from = place + 1;
        }
        holds = quiet_from <= place && pair[1].at - samples[quiet_from].at >= patience;
        fired = fired.or(holds.then(|| pair[1].at - started));
    }
    Some((fired?, holds))
}

impl Stuck {
    /// Also returns those that are still running.
    pub(super) fn of(
        class: &str,
        jobs: &[&Measured<'_>],
        patience: Span,
        names: &Names,
    ) -> (Stuck, Vec<StuckJob>) {
        let lengths = stats::sorted(
            jobs.iter()
                .filter(|job| job.job.succeeded && !job.is_empty_pilot())
                .map(|job| job.wall),
        );
        // The study ends a 2-hour class at 10 hours. A class with a long healthy tail needs more
        // room.
        let usual = quantile(&lengths, 0.5)
            .zip(quantile(&lengths, 0.99))
            .filter(|_| lengths.len() >= FEWEST_SUCCESSES);
        let limit =
            usual.map(|(median, p99)| (median * 5).max(p99 * 2).max(Span::HOUR).ceil(Span::HOUR));

        let rule = |limit: Span| StuckRule {
            limit_hours: limit.as_hours(),
            saved_core_hours: 0.0,
            good_jobs_killed: 0,
        };
        let mut rules = [
            jobs.iter()
                .any(|job| job.samples.len() > 1)
                .then(|| rule(patience)),
            limit.map(rule),
        ];
        let (mut all, mut now) = (Vec::new(), Vec::new());
        for job in jobs.iter().filter(|job| job.job.started.is_some()) {
            let stalled = stall(job, patience);
            let overran = limit.filter(|&limit| job.wall > limit);
            let is_stalled = stalled.is_some_and(|(_, holds)| holds);
            let is_stuck = !job.job.succeeded && (overran.is_some() || is_stalled);
            for (rule, after) in rules
                .iter_mut()
                .zip([stalled.map(|(after, _)| after), overran])
            {
                let Some((rule, after)) = rule.as_mut().zip(after) else {
                    continue;
                };
                rule.good_jobs_killed += usize::from(job.job.succeeded);
                let saved = if is_stuck {
                    f64::from(job.cores()) * (job.wall - after).as_hours().max(0.0)
                } else {
                    0.0
                };
                rule.saved_core_hours = round(rule.saved_core_hours + saved, 4);
            }
            if is_stuck {
                all.push(StuckJob {
                    job_id: job.id(names).to_owned(),
                    class: class.to_owned(),
                    host: names.get(job.job.host).map(str::to_owned),
                    reason: if is_stalled { "stalled" } else { "too_long" }.into(),
                    started: job.job.started,
                    hours: round(job.wall.as_hours(), 4),
                    core_hours: round(job.core_hours(), 4),
                });
                now.extend(all.last().filter(|_| job.is_running()).cloned());
            }
        }
        all.sort_by(|a, b| b.core_hours.total_cmp(&a.core_hours));
        let stuck = Stuck {
            jobs: all.len(),
            core_hours: round(all.iter().map(|job| job.core_hours).sum(), 4),
            stall_rule: rules[0],
            length_rule: rules[1],
            worst: all.into_iter().take(20).collect(),
        };
        (stuck, now)
    }
}
