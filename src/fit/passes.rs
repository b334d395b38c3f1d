//! When the provisioner looked, and what it launched each time. Workers log neither.

use std::f64::consts::TAU;

use super::census::{Census, Launch, Level};
use super::{Found, Notebook, Sample};
use crate::record::{Span, Time, Window};
use crate::replay::Counts;
use crate::replay::{Delay, Traits};
use crate::stats;

/// Enough launches to time things by; more would only cost time.
const MOST_LAUNCHES: usize = 4000;

/// One look by the provisioner, as far as the history shows it.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub at: Time,
    /// Before it launched anything. `pending` is 0 where it is not known.
    pub counts: Counts,
    pub launched: u32,
}

pub(super) fn fit(sample: &Sample<'_>, census: &Census, facts: &mut Traits, ledger: &mut Notebook<'_>) -> Vec<Pass> {
    let launches = &census.launches;
    let mut beats: Vec<Time> = launches.iter().filter(|launch| launch.exact).map(|launch| launch.boot).collect();
    beats.dedup();
    let steady = rhythm(&beats, census.pending.as_ref().map_or(&[], |pending| &pending.starts));

    let estimates = sample.history.estimates.windows(2).filter(|pair| sample.window.contains(pair[0].at));
    let logged = stats::median(estimates.map(|pair| pair[1].at - pair[0].at)).map(|gap| gap.max(Span::SECOND));
    let found = logged.map(|gap| Found::measured(gap, "the median gap between the provisioner's logged estimates"));
    let found = found.or(steady.map(|interval| Found::fitted(interval, "first boots come in waves this far apart")));
    let default = (facts.pass_interval, "first boots show no steady rhythm, so this is the provisioner's usual pace");
    facts.pass_interval = ledger.settle("pass_interval_s", |stated| stated.pass_interval, found, default);

    // The waves of boots: each launch is put down to the pass behind the nearest.
    let interval = facts.pass_interval;
    let phase = (steady == Some(interval)).then(|| resonance(&beats, interval).1);
    let waves = match phase {
        Some(phase) => {
            launches.iter().map(|launch| (launch.boot - phase + interval / 2).floor(interval) + phase).collect()
        }
        None => uneven_waves(launches, interval),
    };
    let logged = stats::sorted(launches.iter().filter_map(|launch| Some(launch.boot - launch.requested?)));
    let found = if 2 * logged.len() > launches.len() {
        let detail = format!("drawn from {} logged requests", logged.len());
        Some(Found::measured(Delay(logged), detail))
    } else {
        launch_lag(&waves, census).filter(|_| sample.is_logged())
    };
    let default = (Span::secs(30).into(), "the history does not show it: add run records or the provisioner's log");
    facts.launch_lag = ledger.settle("launch_lag_s", |stated| stated.launch_lag.map(Delay::from), found, default);

    let lag = facts.launch_lag.median();
    facts.pass_offset = phase.map_or(Span::ZERO, |phase| Span((phase - lag).0.rem_euclid(interval.0)));
    if sample.evidence.is_none() {
        return Vec::new();
    }
    passes(&waves.iter().map(|&wave| wave - lag).collect::<Vec<_>>(), census, sample.window, facts)
}

/// How strongly `times` bunch at one point of a cycle of `interval`, and where (Rayleigh's test).
fn resonance(times: &[Time], interval: Span) -> (f64, Span) {
    let mut counts = vec![0u32; (interval.0 / 1000).max(1) as usize];
    let seconds = counts.len() as u32;
    for at in times {
        counts[((at.0 / 1000) as u32 % seconds) as usize] += 1;
    }
    let (mut x, mut y) = (0.0, 0.0);
    for (second, &count) in counts.iter().enumerate() {
        let (sin, cos) = (TAU * second as f64 / f64::from(seconds)).sin_cos();
        (x, y) = (x + f64::from(count) * cos, y + f64::from(count) * sin);
    }
    (x.hypot(y), Span::from_secs(y.atan2(x).rem_euclid(TAU) / TAU * f64::from(seconds)))
}

/// The interval at which boots recur, if one stands clear of its neighbours.
fn rhythm(beats: &[Time], arrivals: &[Time]) -> Option<Span> {
    let strengths: Vec<(i64, f64)> =
        (2..=330).map(|seconds| (seconds, resonance(beats, Span::secs(seconds)).0)).collect();
    let is_clear = |place: usize| {
        let around = &strengths[place.saturating_sub(8)..(place + 9).min(strengths.len())];
        let noise = stats::median(around.iter().map(|&(_, strength)| strength as u64)).unwrap_or(0) as f64;
        let (seconds, strength) = strengths[place];
        // Tasks on a timer make waves of their own.
        let from_a_timer = || resonance(arrivals, Span::secs(seconds)).0 > 0.5 * arrivals.len() as f64;
        strength > 4.0 * noise.max((beats.len() as f64).sqrt()).max(1.0) && !from_a_timer()
    };
    let clear: Vec<(i64, f64)> =
        (0..strengths.len()).filter(|&place| is_clear(place)).map(|place| strengths[place]).collect();
    let strongest = clear.iter().map(|&(_, strength)| strength).fold(0.0, f64::max);
    // Sharp waves also resonate at every fraction of their interval.
    clear.iter().rfind(|&&(_, strength)| strength >= 0.99 * strongest).map(|&(seconds, _)| Span::secs(seconds))
}

/// With no steady rhythm, a wave is the boots that follow one within most of an interval.
fn uneven_waves(launches: &[Launch], interval: Span) -> Vec<Time> {
    let mut waves = Vec::with_capacity(launches.len());
    while let Some(first) = launches.get(waves.len()) {
        let rest = &launches[waves.len()..];
        let size = rest.partition_point(|launch| launch.boot - first.boot <= interval * 3 / 4);
        waves.extend(std::iter::repeat_n(rest[size / 2].boot, size));
    }
    waves
}

/// A launch needs a pending task, and no task is pending beside an idle instance. Stepping back from
/// the boots, the queue has work all the way to the pass, and soon after that it often has none. So
/// the lag is the longest step at which launches still look needed.
fn launch_lag(waves: &[Time], census: &Census) -> Option<Found<Delay>> {
    let mut waves = waves.to_vec();
    waves.dedup();
    let waves: Vec<Time> = waves.iter().copied().step_by(waves.len() / MOST_LAUNCHES + 1).collect();
    let needless =
        |at: Time| census.pending.as_ref().map_or_else(|| census.idle.at(at) > 0, |pending| pending.at(at) == 0);
    let lags = (0..90).chain((90..=660).step_by(5)).map(Span::secs);
    let breaches: Vec<(Span, usize)> =
        lags.map(|lag| (lag, waves.iter().filter(|&&wave| needless(wave - lag)).count())).collect();
    let count_at = |step: Span| breaches.iter().find(|&&(lag, _)| lag >= step).map_or(0, |&(_, count)| count);
    let (_, fewest) = *breaches.iter().min_by_key(|&&(_, count)| count)?;
    let most = breaches.iter().map(|&(_, count)| count).max()?;
    let trough = breaches.iter().skip_while(|&&(_, count)| count > fewest);
    let &(lag, count) = trough.take_while(|&&(_, count)| count <= fewest + (most - fewest) / 50).last()?;
    let detail = format!(
        "the longest step back from first boots at which the queue still had work ({} of {} waves)",
        waves.len() - count,
        waves.len()
    );
    (count_at(lag + Span::MINUTE) >= fewest + 10).then(|| Found::fitted(lag.into(), detail))
}

/// Every pass of the history: those that launched, and the quiet ones between them.
fn passes(requests: &[Time], census: &Census, window: Window, facts: &Traits) -> Vec<Pass> {
    let interval = facts.pass_interval;
    let starting = Level::of(
        requests.iter().zip(&census.launches).map(|(&request, launch)| Window::new(request + Span(1), launch.ready)),
    );
    let pass = |at: Time, launched: usize| {
        let counts = Counts {
            pending: census.pending.as_ref().map_or(0, |pending| pending.at(at)),
            requested: starting.at(at) * facts.slots,
            registered: census.registered.at(at) * facts.slots,
            claimed: census.running.at(at),
        };
        Pass { at, counts, launched: launched as u32 }
    };
    let mut passes: Vec<Pass> = Vec::new();
    let waves = requests.chunk_by(|a, b| a == b).map(|wave| (wave[0], wave.len()));
    for (at, launched) in waves.chain([(window.until, 0)]) {
        while let Some(quiet) = passes.last().map(|last| last.at + interval).filter(|&quiet| quiet + interval / 2 <= at)
        {
            passes.push(pass(quiet, 0));
        }
        passes.extend((launched > 0).then(|| pass(at, launched)));
    }
    passes
}
