//! How long a pod takes to start, from the waits of the jobs.
//!
//! Each job's arrival has one pod made, and pods are taken in turn. So with `minRunners` spare, a
//! job gets the pod that was made for the job that many places before it. If it had to wait, it
//! started as that pod became ready.
//!
//! But it is the quickest pods that jobs get, so those times are too short, and the slow pods that
//! need a new node can go all but unseen. So many kinds of start-up are tried on the same arrivals,
//! and all are kept that would have given such waits.

use rayon::prelude::*;

use super::{MAX_RUNNERS, MIN_RUNNERS};
use crate::config::Given;
use crate::fact::Delay;
use crate::fit::{Found, Sample};
use crate::record::{Level, Run, Span, Time, Window};
use crate::stats::{self, Random};
use crate::systems::rented::Handover;
use crate::systems::seen;

const FEWEST_WAITS: usize = 20;
/// More would only cost time.
const MOST_JOBS: usize = 10_000;
/// The standard deviations of the start-up's logarithm that are tried where all pods are alike.
const SPREADS: [f64; 9] = [0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7];
const DRAWS: usize = 500;
/// A start-up is ruled out if it misses by this much more than the best, in squared standard
/// errors.
const RULED_OUT: f64 = 4.0;

/// What the waits show.
pub(super) struct StartUps {
    pub likeliest: Found<Delay>,
    /// The quickest and the slowest that fit too, where they are far from that.
    pub others: Vec<Delay>,
}

/// Log-normal, but for a share of the pods that find a node ready and take a part of the time.
#[derive(Clone, Copy)]
struct StartUp {
    median: f64,
    spread: f64,
    quick_share: f64,
    quick_part: f64,
}

struct Demand {
    /// In order, each with whether it had a pod made: at the cap it does not.
    all: Vec<(Time, bool)>,
    spare: usize,
}

/// Of some lengths, in seconds.
#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    mean: f64,
    deviation: f64,
}

/// Or else why the waits do not show it, and what to give.
pub(super) fn of(
    sample: &Sample<'_>,
    given: &Given<'_>,
    pick_up: Span,
) -> Result<StartUps, String> {
    const TOO_FEW: &str = "Too few jobs waited for a pod to show how long one takes to start. Give \
                           that time with --bootstrap.";
    let (demand, starts) = Demand::of(sample, given, pick_up).ok_or(TOO_FEW)?;
    let seen = demand.start_ups(demand.spare, starts.get(demand.spare..).unwrap_or_default());
    let seen = (seen.filter(|seen| seen.count >= FEWEST_WAITS as f64)).ok_or(TOO_FEW)?;
    if let Some(shown) = demand.other_spare(&starts) {
        return Err(format!(
            "The waits fit a minRunners of {shown}, and not the {} that was given. If it was \
             changed, give the value of that time with --current minRunners=N, or export the time \
             since. Otherwise some jobs may be missing: export those of every repository. Pods \
             that start within seconds can also mislead this test, which --bootstrap turns off.",
            demand.spare
        ));
    }
    let plain = SPREADS.into_iter();
    let plain = plain.filter_map(|spread| demand.plain_fit(spread, seen));
    let (_, plain) = plain.min_by(|a, b| a.0.total_cmp(&b.0)).ok_or(TOO_FEW)?;

    let mut fitting = demand.fitting(plain, seen);
    let likeliest = fitting[0];
    fitting.sort_by(|a, b| a.mean().total_cmp(&b.mean()));
    let is_far = |other: &&StartUp| (other.mean() / likeliest.mean()).ln().abs() > 0.1;
    let extremes = [fitting.first(), fitting.last()].into_iter().flatten();
    let detail = format!(
        "from the waits of {} jobs that found no pod ready",
        seen.count
    );
    Ok(StartUps {
        likeliest: Found::fitted(likeliest.delay(), detail),
        others: extremes.filter(is_far).map(StartUp::delay).collect(),
    })
}

impl StartUp {
    fn plain(median: f64, spread: f64) -> StartUp {
        StartUp {
            median,
            spread,
            quick_share: 0.0,
            quick_part: 1.0,
        }
    }

    /// From a little under the usual length that was seen to ten times it.
    fn all_near(seen: f64) -> Vec<StartUp> {
        let mut kinds = vec![(0.0, 1.0)];
        for share in [0.2, 0.4, 0.6, 0.8] {
            kinds.extend([0.08, 0.25].map(|part| (share, part)));
        }
        let mut all = Vec::new();
        for step in -2..=16 {
            for spread in [0.1, 0.25, 0.5] {
                all.extend(kinds.iter().map(|&(quick_share, quick_part)| StartUp {
                    median: seen * 1.15_f64.powi(step),
                    spread,
                    quick_share,
                    quick_part,
                }));
            }
        }
        all
    }

    fn draw(self, random: &mut Random) -> Span {
        let length = random.log_normal(self.median, self.spread);
        let is_quick = self.quick_share > 0.0 && random.unit() < self.quick_share;
        Span::from_secs(length * if is_quick { self.quick_part } else { 1.0 })
    }

    fn mean(&self) -> f64 {
        let slow = self.median * (self.spread.powi(2) / 2.0).exp();
        slow * (1.0 - self.quick_share * (1.0 - self.quick_part))
    }

    fn delay(&self) -> Delay {
        let mut random = Random::new(0);
        Delay(stats::sorted((0..DRAWS).map(|_| self.draw(&mut random))))
    }
}

impl Moments {
    /// In squared standard errors. Jobs wait in bursts, so those are wider than for lone ones, and
    /// each has a floor, as no model is exact.
    fn miss(self, seen: Moments) -> f64 {
        const BURSTS: f64 = 1.5;
        let of_lengths = BURSTS * seen.deviation.max(self.deviation) / seen.count.sqrt();
        let misses = [
            (self.count - seen.count) / (BURSTS * seen.count.sqrt() + 0.03 * seen.count),
            (self.mean - seen.mean) / (of_lengths + 0.02 * seen.mean),
            (self.deviation - seen.deviation) / (of_lengths + 0.02 * seen.mean),
        ];
        misses.into_iter().map(|miss| miss * miss).sum()
    }
}

impl Demand {
    /// With the times at which pods were taken, in order.
    fn of(sample: &Sample<'_>, given: &Given<'_>, pick_up: Span) -> Option<(Demand, Vec<Time>)> {
        let spare = given.setting(&MIN_RUNNERS)?.0.count()?;
        let most = given.setting(&MAX_RUNNERS);
        let most = most.and_then(|(most, _)| most.count()).unwrap_or(u32::MAX);
        let times = |run: &Run| Some((run.scheduled?, run.started?, run.resolved?));
        let mut runs = stats::sorted(seen::runs(sample).filter_map(times));
        runs.truncate(MOST_JOBS);
        let assigned = Level::of(
            runs.iter()
                .map(|&(ready, _, ended)| Window::new(ready, ended)),
        );
        let has_pod_made = |ready: Time| assigned.at(ready).saturating_add(spare) <= most;
        let demand = Demand {
            all: runs
                .iter()
                .map(|&(ready, ..)| (ready, has_pod_made(ready)))
                .collect(),
            spare: spare as usize,
        };
        let starts = stats::sorted(runs.iter().map(|&(_, started, _)| started - pick_up));
        Some((demand, starts))
    }

    /// What the jobs that waited show, given when each pod beyond the spare was taken, in order.
    fn start_ups(&self, spare: usize, taken: &[Time]) -> Option<Moments> {
        let jobs = self.all.iter().zip(self.all.iter().skip(spare)).zip(taken);
        let waited = jobs.filter(|&((&(_, is_made), &(ready, _)), &at)| {
            is_made && at - ready > Handover::LONGEST
        });
        let lengths: Vec<f64> = waited
            .map(|((&(asked, _), _), &at)| (at - asked).as_secs())
            .collect();
        lengths.first()?;
        Some(Moments {
            count: lengths.len() as f64,
            mean: stats::mean(lengths.iter().copied()),
            deviation: stats::variance(&lengths).sqrt(),
        })
    }

    /// The spare that the waits show, if it is another. With one more than there was, some jobs
    /// seem to wait for a pod that was made long before, so the start-ups leap and scatter. The
    /// leap can come one late.
    fn other_spare(&self, starts: &[Time]) -> Option<usize> {
        const LEAP: f64 = 1.9;
        const SCATTER: f64 = 0.6;
        const REACH: usize = 10;
        let under = |spare: usize| self.start_ups(spare, starts.get(spare..)?);
        let leaps_after = |&spare: &usize| {
            under(spare)
                .zip(under(spare + 1))
                .is_some_and(|(own, next)| {
                    next.mean > LEAP * own.mean && next.deviation > SCATTER * next.mean
                })
        };
        let shown = (self.spare.saturating_sub(REACH)..self.spare + REACH).find(leaps_after)?;
        // With no spare, a job finds a pod at once only by luck. A long tail of start-ups scatters too.
        let at_once = self
            .all
            .iter()
            .zip(starts)
            .filter(|((ready, _), at)| **at - *ready <= Handover::LONGEST);
        let has_spare = at_once.count() * 3 > self.all.len();
        ((shown < self.spare || shown > self.spare + 1) && (shown > 0 || !has_spare))
            .then_some(shown)
    }

    /// What would be seen under a start-up.
    fn made_up(&self, start_up: StartUp, seed: u64) -> Option<Moments> {
        let mut random = Random::new(seed);
        let ready = (self.all.iter()).map(|&(asked, _)| asked + start_up.draw(&mut random));
        self.start_ups(self.spare, &stats::sorted(ready))
    }

    /// The start-up with this spread that gives the mean which was seen, after how far its
    /// deviation misses.
    fn plain_fit(&self, spread: f64, seen: Moments) -> Option<(f64, StartUp)> {
        const ROUNDS: usize = 4;
        let (mut start_up, mut deviation) = (StartUp::plain(seen.mean, spread), 0.0);
        for _ in 0..ROUNDS {
            let made_up = self.made_up(start_up, 0)?;
            start_up.median *= stats::ratio(seen.mean, made_up.mean);
            deviation = made_up.deviation;
        }
        Some(((deviation - seen.deviation).abs(), start_up))
    }

    /// Those that are not ruled out. The first is `plain` if that is among them, and else the best.
    fn fitting(&self, plain: StartUp, seen: Moments) -> Vec<StartUp> {
        let seeds = (MOST_JOBS / self.all.len()).clamp(1, 4) as u64;
        let miss = |start_up: StartUp| {
            let draws: Vec<Moments> = (0..seeds)
                .filter_map(|seed| self.made_up(start_up, seed))
                .collect();
            let mean = |of: fn(&Moments) -> f64| stats::mean(draws.iter().map(of));
            let made_up = Moments {
                count: mean(|draw| draw.count),
                mean: mean(|draw| draw.mean),
                deviation: mean(|draw| draw.deviation),
            };
            (made_up.miss(seen), start_up)
        };
        let mut all: Vec<_> = StartUp::all_near(seen.mean)
            .into_par_iter()
            .map(miss)
            .collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.insert(0, miss(plain));
        let least = all.iter().map(|&(miss, _)| miss).fold(f64::MAX, f64::min);
        all.retain(|&(miss, _)| miss <= least + RULED_OUT);
        all.into_iter().map(|(_, start_up)| start_up).collect()
    }
}
