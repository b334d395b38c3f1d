//! How long a pod takes to start, from the waits of the jobs.
//!
//! Each job's arrival has one pod made, and pods are taken in turn. So with `minRunners` spare, a job
//! gets the pod that was made for the job that many places before it. If it had to wait, it started
//! as that pod became ready.
//!
//! But in a burst it is the quickest pods that jobs wait for, so those times are too short and too
//! alike. The start-up is therefore taken to be the log-normal one that would give the same times.

use super::{MAX_RUNNERS, MIN_RUNNERS};
use crate::config::Given;
use crate::fit::{Found, Sample};
use crate::record::{Level, Span, Time, Window};
use crate::replay::Delay;
use crate::stats::{self, Random};
use crate::systems::rented::Handover;

const FEWEST_WAITS: usize = 20;
/// More would only cost time.
const MOST_JOBS: usize = 10_000;
/// The standard deviations of the start-up's logarithm that are tried.
const SPREADS: [f64; 9] = [0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7];
const DRAWS: usize = 500;

struct Demand {
    /// In order, each with whether it had a pod made: at the cap it does not.
    all: Vec<(Time, bool)>,
    spare: usize,
}

/// The mean and the standard deviation of some lengths, in seconds.
#[derive(Clone, Copy)]
struct Moments {
    count: usize,
    mean: f64,
    deviation: f64,
}

pub(super) fn of(sample: &Sample<'_>, given: &Given<'_>, pick_up: Span) -> Option<Found<Delay>> {
    let spare = given.setting(&MIN_RUNNERS)?.0.count()?;
    let most = given
        .setting(&MAX_RUNNERS)
        .and_then(|(most, _)| most.count())
        .unwrap_or(u32::MAX);
    let in_window = sample
        .history
        .runs
        .iter()
        .filter(|run| run.started.is_some_and(|at| sample.window.contains(at)));
    let mut runs = stats::sorted(
        in_window.filter_map(|run| Some((run.scheduled?, run.started?, run.resolved?))),
    );
    runs.truncate(MOST_JOBS);
    let assigned = Level::of(
        runs.iter()
            .map(|&(ready, _, ended)| Window::new(ready, ended)),
    );
    let all = runs
        .iter()
        .map(|&(ready, ..)| (ready, assigned.at(ready).saturating_add(spare) <= most));
    let arrivals = Demand {
        all: all.collect(),
        spare: spare as usize,
    };

    let starts = stats::sorted(runs.iter().map(|&(_, started, _)| started - pick_up));
    let seen = arrivals
        .start_ups(starts.get(arrivals.spare..)?)
        .filter(|seen| seen.count >= FEWEST_WAITS)?;
    let fits = SPREADS
        .into_iter()
        .filter_map(|spread| arrivals.fit(spread, seen));
    let (_, median, spread) = fits.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut random = Random::new(0);
    let lengths =
        stats::sorted((0..DRAWS).map(|_| Span::from_secs(random.log_normal(median, spread))));
    Some(Found::fitted(
        Delay(lengths),
        format!(
            "from the waits of {} jobs that found no pod ready",
            seen.count
        ),
    ))
}

impl Demand {
    /// What the jobs that waited show, given when each pod was taken, in order.
    fn start_ups(&self, taken: &[Time]) -> Option<Moments> {
        let jobs = self
            .all
            .iter()
            .zip(self.all.iter().skip(self.spare))
            .zip(taken);
        let waited = jobs.filter(|&((&(_, is_made), &(ready, _)), &at)| {
            is_made && at - ready > Handover::LONGEST
        });
        let lengths: Vec<f64> = waited
            .map(|((&(asked, _), _), &at)| (at - asked).as_secs())
            .collect();
        lengths.first()?;
        Some(Moments {
            count: lengths.len(),
            mean: stats::mean(lengths.iter().copied()),
            deviation: stats::variance(&lengths).sqrt(),
        })
    }

    /// With this spread: how far the deviation then misses, the median that gives the mean which was
    /// seen, and the spread again.
    fn fit(&self, spread: f64, seen: Moments) -> Option<(f64, f64, f64)> {
        const ROUNDS: usize = 4;
        let (mut median, mut deviation) = (seen.mean, 0.0);
        for _ in 0..ROUNDS {
            let mut random = Random::new(0);
            let ready = stats::sorted(
                self.all
                    .iter()
                    .map(|&(asked, _)| asked + Span::from_secs(random.log_normal(median, spread))),
            );
            let made_up = self.start_ups(&ready)?;
            (median, deviation) = (
                median * stats::ratio(seen.mean, made_up.mean),
                made_up.deviation,
            );
        }
        Some(((deviation - seen.deviation).abs(), median, spread))
    }
}
