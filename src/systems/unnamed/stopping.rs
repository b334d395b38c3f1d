//! Whether idle machines are stopped by a timer each, or by a sweep that comes round now and then.

use crate::config::Given;
use crate::fact::{self, Stopper, Stops};
use crate::fit::{Clues, Found, Guess, Sample, UsualWait, resonance};
use crate::knob::{Setting, shared};
use crate::record::{Span, Time};
use crate::stats::{self, quantile};
use crate::timeline::Phase;

pub(super) const TIMER: Stopper = Stopper {
    stops: Stops::AboveTheFloor,
    ..Stopper::timer(
        "timer",
        "A plain timer that does not take the pool below its floor",
        |timeout| timeout,
    )
};

pub(super) const OWN_TIMER: Stopper = Stopper {
    stops: Stops::Regardless,
    ..Stopper::timer(
        "own-timer",
        "Each machine stops itself, so even spare ones time out and are replaced",
        |timeout| timeout,
    )
};

pub(super) const SWEEP: Stopper = Stopper {
    stops: Stops::AtSweeps,
    ..Stopper::timer(
        "sweep",
        "Every --scan-interval, those idle for longer than the timeout are stopped",
        |timeout| timeout,
    )
};

/// With fewer logged shutdowns, any pattern in them can be chance.
const FEWEST_WAITS: usize = 20;
/// Enough to find a beat by; more would only cost time.
const MOST_STOPS: usize = 1000;
/// Stops are on a beat if they bunch this tightly round it, where 1 is exactly.
const ON_THE_BEAT: f64 = 0.85;
/// A timer accounts for at least this share of the waits, even beside spare machines.
const TIMER_SHARE: f64 = 0.6;
/// The longest that a machine is taken to need for shutting down, unless a stated timeout shows it.
const LONGEST_LINGERING: Span = Span::secs(120);
/// Where nothing shows that, a range allows for this much.
const LIKELY_LINGERING: Span = Span::secs(45);
/// That no task was taken so late counts if this many were in as long a time before it.
const FEWEST_LATE_CLAIMS: usize = 12;

pub(super) enum Way {
    Timer {
        timeout: Span,
        /// From the timer's running out to the logged shutdown. No task is taken in that time.
        lingering: Span,
    },
    Sweep {
        timeout: Span,
        interval: Span,
        /// `None` where the sweeps drift.
        offset: Option<Span>,
    },
}

impl Way {
    pub fn of(sample: &Sample<'_>, cleanup: Span, given: &Given<'_>) -> Option<Way> {
        let timed_out = Vec::from_iter(UsualWait::timed_out(&sample.lives));
        let stopped = || timed_out.iter();
        let waits = stats::sorted(stopped().filter_map(|life| life.last_wait));
        let is_stated = given
            .get(|stated| stated.worker)
            .is_some_and(|stated| *stated != SWEEP);
        (waits.len() >= FEWEST_WAITS && !is_stated).then_some(())?;
        let (low, middle) = (quantile(&waits, 0.05)?, quantile(&waits, 0.55)?);
        let spread = (middle - low) * 2;

        let mut stops = stats::sorted(stopped().map(|life| life.end()));
        stops.dedup();
        // Records that are all in whole minutes have a beat too, and no spread of waits.
        let beat =
            beat(&stops).filter(|&(interval, _)| quantile(&waits, 0.9) >= Some(low + interval / 2));
        let usual = UsualWait::of(&sample.lives)?;
        if beat.is_none() && usual.share >= TIMER_SHARE {
            return Some(Way::timer(sample, usual.wait - cleanup, given));
        }
        // A sweep leaves the waits spread evenly over the interval after the timeout.
        let interval = beat.map_or(
            roundest(spread * 9 / 10, spread, spread * 11 / 10),
            |(interval, _)| interval,
        );
        Some(Way::Sweep {
            timeout: roundest(low - interval / 8 - Span::SECOND, low - interval / 20, low),
            interval,
            offset: beat.map(|(_, offset)| offset),
        })
    }

    fn timer(sample: &Sample<'_>, wait: Span, given: &Given<'_>) -> Way {
        let claims = claims(sample, wait);
        let latest = claims.last().copied().unwrap_or_default();
        let gap = wait - latest;
        let mut before = claims[claims.partition_point(|&idled| idled < latest - gap)..].to_vec();
        before.dedup();
        let is_clear = gap <= LONGEST_LINGERING
            && before.len() >= FEWEST_LATE_CLAIMS.min(gap.as_secs() as usize);
        let timeout = match given.idle_timeout() {
            Some(stated)
                if stated + Span::SECOND >= latest
                    && stated <= wait
                    && wait - stated <= LONGEST_LINGERING * 3 =>
            {
                stated
            }
            _ if is_clear && gap > UsualWait::margin(wait) => {
                roundest(latest, latest, latest + gap / 4)
            }
            _ => wait.ceil(Span::SECOND).max(Span::SECOND),
        };
        Way::Timer {
            timeout,
            lingering: (wait - timeout).max(Span::ZERO),
        }
    }

    /// Where no timeout is stated, the last part of the wait may be a shutdown, as far as no task was
    /// taken that late. A shorter timeout would not cut that part.
    pub fn with_slow_shutdowns(&self, sample: &Sample<'_>, given: &Given<'_>) -> Option<Guess> {
        let (timeout, longest) = match *self {
            Way::Timer {
                timeout,
                lingering: Span::ZERO,
            } => (timeout, timeout),
            Way::Sweep {
                timeout, interval, ..
            } => (timeout, timeout + interval),
            Way::Timer { .. } => return None,
        };
        let is_open = given.idle_timeout().is_none() && given.length(&fact::LINGERING).is_none();
        let unused = longest - claims(sample, longest).last().copied().unwrap_or_default();
        let lingering = unused.min(LIKELY_LINGERING).min(timeout - Span::SECOND);
        let guess = Guess::default()
            .with_fact(&fact::LINGERING, Setting::Length(lingering))
            .with_setting(&shared::IDLE_TIMEOUT, Setting::Length(timeout - lingering));
        (is_open && lingering > UsualWait::margin(Span::ZERO)).then_some(guess)
    }

    /// No machine waits for longer, unless it is being kept.
    pub fn longest_wait(&self) -> Span {
        let wait = match *self {
            Way::Timer { timeout, lingering } => timeout + lingering,
            Way::Sweep {
                timeout, interval, ..
            } => timeout + interval,
        };
        wait + UsualWait::margin(wait)
    }

    pub fn tell(self, keeps_some: bool, clues: &mut Clues) {
        let timeout = match self {
            Way::Timer { timeout, lingering } => {
                clues.stopper =
                    keeps_some.then(|| Found::fitted(&TIMER, "some machines outstay the timeout"));
                let why = "no task is taken in that last part of the wait before a shutdown";
                if lingering > Span::ZERO {
                    clues
                        .lengths
                        .push((&fact::LINGERING, Found::fitted(lingering, why)));
                }
                Found::measured(timeout, "from the waits before shutdown")
            }
            Way::Sweep {
                timeout,
                interval,
                offset,
            } => {
                let evidence = match offset {
                    Some(_) => "shutdowns come on a beat",
                    None => "the waits before shutdown are spread over that long",
                };
                clues.stopper = Some(Found::fitted(
                    &SWEEP,
                    "the waits before shutdown differ, as no timer's do",
                ));
                clues
                    .lengths
                    .push((&fact::SCAN_INTERVAL, Found::fitted(interval, evidence)));
                clues.scan_offset = offset;
                Found::fitted(timeout, "the shortest of the waits before shutdown")
            }
        };
        clues
            .settings
            .push((&shared::IDLE_TIMEOUT, timeout.map(Setting::Length)));
    }
}

/// How long machines had been idle when they took a task, in order, up to `longest`.
fn claims(sample: &Sample<'_>, longest: Span) -> Vec<Span> {
    let phases = sample.lives.iter().flat_map(|life| life.phases());
    let idle = phases.filter(|&(phase, spell)| phase == Phase::Idle && spell.length() <= longest);
    stats::sorted(idle.map(|(_, spell)| spell.length()))
}

/// The longest interval on which nearly all the times fall, and how long after its multiples.
fn beat(times: &[Time]) -> Option<(Span, Span)> {
    let times: Vec<Time> = times
        .iter()
        .copied()
        .step_by(times.len() / MOST_STOPS + 1)
        .collect();
    let intervals = (5..120).chain((120..=3600).step_by(30)).map(Span::secs);
    let on_beat = |interval: Span| {
        let (strength, offset) = resonance(&times, interval);
        (times.len() >= FEWEST_WAITS && strength >= ON_THE_BEAT * times.len() as f64)
            .then_some((interval, offset))
    };
    intervals.filter_map(on_beat).max()
}

/// Of the lengths from `least` to `most`, the one that a person would write.
pub(super) fn roundest(least: Span, likeliest: Span, most: Span) -> Span {
    let least = least.max(Span::SECOND);
    let nearest_multiple = |step: Span| {
        let above = likeliest.max(least).ceil(step);
        let within = [above - step, above]
            .into_iter()
            .filter(|round| (least..=most).contains(round));
        within.min_by_key(|&round| (round - likeliest).abs())
    };
    let steps = [1800, 300, 60, 30, 10, 5].map(Span::secs);
    steps
        .into_iter()
        .find_map(nearest_multiple)
        .unwrap_or(least.ceil(Span::SECOND))
}
