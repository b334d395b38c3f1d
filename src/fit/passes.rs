//! When the provisioner looked, and what it launched each time. Workers log neither.

use std::f64::consts::TAU;

use super::census::{Census, Launch};
use super::{Clues, Found, Sample, Settled, Source};
use crate::config::Given;
use crate::fact::{self, Delay};
use crate::record::{Level, Span, Time, Window};
use crate::replay::{Counts, Settings};
use crate::stats;

/// Enough launches to time things by; more would only cost time.
const MOST_LAUNCHES: usize = 4000;

/// The intervals that are looked for, in seconds: a little past five minutes, the slowest that is
/// in common use.
const INTERVALS: std::ops::RangeInclusive<i64> = 2..=330;
/// An interval is set against this many on either side, and must be this many times as strong:
/// chance then gives one in millions.
const NEIGHBOURS: usize = 8;
const CLEAR_OF_NOISE: f64 = 4.0;
/// Lags vary by less than this. A looser rhythm is a formula's own, as it waits for each wave to
/// come up before it launches the next.
const WIDEST_SCATTER: Span = Span::secs(30);
/// Where this share of the tasks arrive on a beat, the beat is their timer's and not the
/// provisioner's.
const TIMED_SHARE: f64 = 0.5;
/// Sharp waves resonate at every fraction of their interval, so of those about this strong the
/// longest is taken.
const AS_STRONG: f64 = 0.99;
/// With no rhythm, boots are one wave within this share of an interval: wide enough for the lag to
/// vary.
const WAVE_SHARE: f64 = 0.75;
/// Lags are tried by the second up to the first, and in steps up to the second, which is more than
/// any cloud takes.
const LAGS: (i64, i64) = (90, 660);
const LAG_STEP: usize = 5;
/// A lag is as good as the best if it adds up to one part in this many of the possible needless
/// launches.
const AS_GOOD: usize = 50;
/// A lag is believed only if a minute more would make this many more launches look needless.
const LEAST_RISE: usize = 10;

/// One look by the provisioner, as far as the history shows it.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub at: Time,
    /// Before it launched anything. `pending` is 0 where it is not known.
    pub counts: Counts,
    pub launched: u32,
    /// How many tasks had started.
    pub started: u32,
    pub has_idler: bool,
}

/// Without those amid a row of quiet passes that all saw the same, which say no more of the queue
/// than its first and its last. In a small pool that is nearly all of them.
pub(super) fn telling(passes: &[Pass]) -> Vec<Pass> {
    let seen = |pass: &Pass| (pass.launched, pass.counts, pass.started, pass.has_idler);
    let rows = passes.chunk_by(|a, b| a.launched == 0 && seen(a) == seen(b));
    rows.flat_map(|row| row.iter().step_by((row.len() - 1).max(1)))
        .copied()
        .collect()
}

pub(super) struct Passes {
    interval: Found<Span>,
    offset: Span,
    lag: Found<Delay>,
    /// Empty for a bare workload, and for a provisioner that launches for each task as it comes.
    all: Vec<Pass>,
}

impl Passes {
    pub fn of(
        sample: &Sample<'_>,
        census: &Census,
        settings: &Settings,
        clues: &Clues,
        given: &Given<'_>,
    ) -> Passes {
        let (provisioner, slots) = (settings.provisioner, settings.slots);
        let launches = if provisioner.launches_on_demand {
            &[][..]
        } else {
            &census.launches
        };
        let mut beats: Vec<Time> = launches
            .iter()
            .filter(|launch| launch.exact)
            .map(|launch| launch.boot)
            .collect();
        beats.dedup();
        let steady = rhythm(
            &beats,
            census
                .pending
                .as_ref()
                .map_or(&[], |pending| &pending.starts),
        );
        let found = logged_interval(sample).or(steady
            .map(|interval| Found::fitted(interval, "first boots come in waves this far apart")));
        let usual = match provisioner.launches_on_demand {
            true => "the provisioner's usual pace",
            false => "first boots show no steady rhythm, so this is the provisioner's usual pace",
        };
        let usual = match provisioner.formula {
            Some(_) => Found::assumed(provisioner.interval, usual).guessed(),
            None => Found::assumed(provisioner.interval, usual),
        };
        let interval = Found::of(&fact::PASS_INTERVAL, given, found.or(Some(usual)));

        let phase = (steady == Some(interval.value)).then(|| resonance(&beats, interval.value).1);
        let waves = waves(launches, interval.value, phase);
        let found = clues.launch_lag.clone().or_else(|| logged_lag(launches));
        let found = found.or_else(|| launch_lag(&waves, census).filter(|_| sample.is_logged()));
        let lag = Found::of(&fact::LAUNCH_LAG, given, found);

        let usual_lag = lag.value.median();
        let offset = clues
            .pass_offset
            .or(phase.map(|phase| Span((phase - usual_lag).0.rem_euclid(interval.value.0))));
        let requests: Vec<Time> = waves.iter().map(|&wave| wave - usual_lag).collect();
        let all = sample
            .evidence
            .map(|_| passes(&requests, census, sample.window, interval.value, slots));
        Passes {
            interval,
            offset: offset.unwrap_or_default(),
            lag,
            all: all.unwrap_or_default(),
        }
    }

    pub fn settle(self, settled: &mut Settled) -> Vec<Pass> {
        settled.facts.pass_interval_given = self.interval.source == Source::Given;
        settled.facts.pass_offset = self.offset;
        settled.facts.pass_interval = settled.note(&fact::PASS_INTERVAL, self.interval);
        settled.facts.launch_lag = settled.note(&fact::LAUNCH_LAG, self.lag);
        self.all
    }
}

fn logged_interval(sample: &Sample<'_>) -> Option<Found<Span>> {
    let estimates = sample
        .history
        .estimates
        .windows(2)
        .filter(|pair| sample.window.contains(pair[0].at));
    let gap = stats::median(estimates.map(|pair| pair[1].at - pair[0].at))?.max(Span::SECOND);
    Some(Found::measured(
        gap,
        "the median gap between the provisioner's logged estimates",
    ))
}

fn logged_lag(launches: &[Launch]) -> Option<Found<Delay>> {
    let logged = stats::sorted(
        launches
            .iter()
            .filter_map(|launch| Some(launch.boot - launch.requested?)),
    );
    let detail = format!("drawn from {} logged requests", logged.len());
    (2 * logged.len() > launches.len()).then(|| Found::measured(Delay(logged), detail))
}

/// For each launch, the wave of boots that it is put down to.
fn waves(launches: &[Launch], interval: Span, phase: Option<Span>) -> Vec<Time> {
    match phase {
        Some(phase) => launches
            .iter()
            .map(|launch| (launch.boot - phase + interval / 2).floor(interval) + phase)
            .collect(),
        None => uneven_waves(launches, interval),
    }
}

/// How strongly `times` bunch at one point of a cycle of `interval`, and where (Rayleigh's test).
pub(crate) fn resonance(times: &[Time], interval: Span) -> (f64, Span) {
    let mut counts = vec![0u32; (interval.0 / 1000).max(1) as usize];
    let seconds = counts.len() as u32;
    for at in times {
        counts[((at.0 / 1000) as u32 % seconds) as usize] += 1;
    }
    // Horner's rule, which turns the sum by one second at each step and needs only one sine.
    let (sin, cos) = (TAU / f64::from(seconds)).sin_cos();
    let (mut x, mut y) = (0.0, 0.0);
    for &count in counts.iter().rev() {
        (x, y) = (x * cos - y * sin + f64::from(count), x * sin + y * cos);
    }
    (
        x.hypot(y),
        Span::from_secs(y.atan2(x).rem_euclid(TAU) / TAU * f64::from(seconds)),
    )
}

/// The standard deviation round a beat of so many seconds that gives this share of full strength.
fn scatter(seconds: i64, share: f64) -> Span {
    Span::from_secs(seconds as f64 / TAU * (-2.0 * share.min(1.0).ln()).sqrt())
}

/// The interval at which boots recur, if one stands clear of its neighbours.
fn rhythm(beats: &[Time], arrivals: &[Time]) -> Option<Span> {
    let strengths: Vec<(i64, f64)> = INTERVALS
        .map(|seconds| (seconds, resonance(beats, Span::secs(seconds)).0))
        .collect();
    let is_clear = |place: usize| {
        let around = &strengths
            [place.saturating_sub(NEIGHBOURS)..(place + NEIGHBOURS + 1).min(strengths.len())];
        let noise =
            stats::median(around.iter().map(|&(_, strength)| strength as u64)).unwrap_or(0) as f64;
        let (seconds, strength) = strengths[place];

        let from_a_timer =
            || resonance(arrivals, Span::secs(seconds)).0 > TIMED_SHARE * arrivals.len() as f64;
        strength > CLEAR_OF_NOISE * noise.max((beats.len() as f64).sqrt()).max(1.0)
            && !from_a_timer()
            && scatter(seconds, strength / beats.len() as f64) <= WIDEST_SCATTER
    };
    let clear: Vec<(i64, f64)> = (0..strengths.len())
        .filter(|&place| is_clear(place))
        .map(|place| strengths[place])
        .collect();
    let strongest = clear
        .iter()
        .map(|&(_, strength)| strength)
        .fold(0.0, f64::max);

    clear
        .iter()
        .rfind(|&&(_, strength)| strength >= AS_STRONG * strongest)
        .map(|&(seconds, _)| Span::secs(seconds))
}

/// With no steady rhythm, a wave is the boots that follow one within most of an interval.
fn uneven_waves(launches: &[Launch], interval: Span) -> Vec<Time> {
    let mut waves = Vec::with_capacity(launches.len());
    while let Some(first) = launches.get(waves.len()) {
        let rest = &launches[waves.len()..];
        let size = rest.partition_point(|launch| {
            launch.boot - first.boot <= Span::from_secs(WAVE_SHARE * interval.as_secs())
        });
        waves.extend(std::iter::repeat_n(rest[size / 2].boot, size));
    }
    waves
}

/// A launch needs a pending task, and no task is pending beside an idle instance. Stepping back
/// from the boots, the queue has work all the way to the pass, and soon after that it often has
/// none. So the lag is the longest step at which launches still look needed.
fn launch_lag(waves: &[Time], census: &Census) -> Option<Found<Delay>> {
    let mut waves = waves.to_vec();
    waves.dedup();
    let waves: Vec<Time> = waves
        .iter()
        .copied()
        .step_by(waves.len() / MOST_LAUNCHES + 1)
        .collect();
    let needless = |at: Time| {
        census
            .pending
            .as_ref()
            .map_or_else(|| census.idle.at(at) > 0, |pending| pending.at(at) == 0)
    };
    let lags = (0..LAGS.0)
        .chain((LAGS.0..=LAGS.1).step_by(LAG_STEP))
        .map(Span::secs);
    let breaches: Vec<(Span, usize)> = lags
        .map(|lag| {
            (
                lag,
                waves.iter().filter(|&&wave| needless(wave - lag)).count(),
            )
        })
        .collect();
    let count_at = |step: Span| {
        breaches
            .iter()
            .find(|&&(lag, _)| lag >= step)
            .map_or(0, |&(_, count)| count)
    };
    let (_, fewest) = *breaches.iter().min_by_key(|&&(_, count)| count)?;
    let most = breaches.iter().map(|&(_, count)| count).max()?;
    let trough = breaches.iter().skip_while(|&&(_, count)| count > fewest);
    let &(lag, count) = trough
        .take_while(|&&(_, count)| count <= fewest + (most - fewest) / AS_GOOD)
        .last()?;
    let detail = format!(
        "the longest step back from first boots at which the queue still had work ({} of {} waves)",
        waves.len() - count,
        waves.len()
    );
    // Work that comes by the clock has an idle instance the same time before every launch.
    let by_the_clock = census.pending.is_none()
        && count_at(lag + Span::MINUTE) * 10 >= waves.len() * 9
        && lag > Span::secs(LAGS.0);
    (count_at(lag + Span::MINUTE) >= fewest + LEAST_RISE && !by_the_clock)
        .then(|| Found::fitted(Delay::constant(lag), detail))
}

/// Every pass of the history: those that launched, and the quiet ones between them. `requests` are
/// in order of time.
fn passes(
    requests: &[Time],
    census: &Census,
    window: Window,
    interval: Span,
    slots: u32,
) -> Vec<Pass> {
    let starting = Level::of(
        requests
            .iter()
            .zip(&census.launches)
            .map(|(&request, launch)| Window::new(request + Span(1), launch.ready)),
    );
    let mut pending = census.pending.as_ref().map(Level::walk);
    let mut starting = starting.walk();
    let mut registered = census.registered.walk();
    let mut running = census.running.walk();
    let mut stopping = census.stopping.walk();
    let mut idle = census.idle.walk();
    let mut pass = |at: Time, launched: usize| {
        let counts = Counts {
            pending: pending.as_mut().map_or(0, |pending| pending.at(at)),
            requested: starting.at(at) * slots,
            registered: registered.at(at) * slots,
            claimed: running.at(at),
            stopping: stopping.at(at) * slots,
        };
        Pass {
            at,
            counts,
            launched: launched as u32,
            started: running.started(),
            has_idler: idle.at(at) > 0,
        }
    };
    let mut passes: Vec<Pass> = Vec::new();
    let waves = requests
        .chunk_by(|a, b| a == b)
        .map(|wave| (wave[0], wave.len()));
    for (at, launched) in waves.chain([(window.until, 0)]) {
        while let Some(quiet) = passes
            .last()
            .map(|last| last.at + interval)
            .filter(|&quiet| quiet + interval / 2 <= at)
        {
            passes.push(pass(quiet, 0));
        }
        passes.extend((launched > 0).then(|| pass(at, launched)));
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Random;

    #[test]
    fn a_rhythm_is_found_only_where_the_launches_have_one_of_their_own() {
        let mut random = Random::new(1);
        let by_chance = Vec::from_iter((0..600).map(|_| Time(random.below(86_400_000) as i64)));
        let mut at_next = |seconds: i64| {
            let beat = |at: &Time| at.floor(Span::secs(seconds)) + Span(random.below(3000) as i64);
            Vec::from_iter(by_chance.iter().map(beat))
        };
        let [at_45, at_60] = [45, 60].map(&mut at_next);
        for (launches, arrivals, interval) in [
            (&at_45, &by_chance, Some(45)),
            (&at_60, &by_chance, Some(60)),
            (&by_chance, &by_chance, None),
            // The work itself comes from a timer.
            (&at_60, &at_60, None),
        ] {
            assert_eq!(rhythm(launches, arrivals), interval.map(Span::secs));
        }
    }
}
