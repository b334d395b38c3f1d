//! The seconds that decide whether a job draws a launch or is taken first.

use super::knobs;
use crate::config::Given;
use crate::fact::{self, Delay};
use crate::fit::{Clues, Found, Sample};
use crate::knob::Setting;
use crate::record::Run;
use crate::record::Span;
use crate::stats;
use crate::systems::rented::Handover;

pub(super) fn tell(sample: &Sample<'_>, given: &Given<'_>, clues: &mut Clues) {
    let delay = given
        .setting(&knobs::DELAY)
        .and_then(|(delay, _)| delay.length());
    let [latency, launch_call] = launch_times(sample, delay.unwrap_or_default());
    (clues.settings).extend([
        (&knobs::LATENCY, latency),
        (&knobs::LAUNCH_CALL, launch_call),
    ]);
    if given.length(&fact::PICK_UP).is_none() {
        clues.pick_ups = pick_ups(sample);
    }
}

/// The waits of the jobs that found their runner idle.
fn pick_ups(sample: &Sample<'_>) -> Delay {
    let mut waits = Vec::new();
    for life in &sample.lives {
        waits.extend(life.stints.windows(2).filter_map(|pair| {
            let run = sample.history.run_of(life, &pair[1])?;
            run.wait()
                .filter(|_| run.scheduled > Some(pair[0].finish + Handover::LONGEST))
        }));
    }
    // An ephemeral runner has no earlier job to show that it was idle.
    if waits.is_empty() {
        let all = sample.history.runs.iter().filter_map(Run::wait);
        waits.extend(all.filter(|&wait| wait <= Handover::LONGEST));
    }
    Delay(stats::sorted(waits))
}

/// A launch follows its job's arrival by the delay, and by the time that the webhook and the
/// function take. In a burst, it also waits for the function's last run to end.
fn launch_times(sample: &Sample<'_>, delay: Span) -> [Found<Setting>; 2] {
    const USUAL: [Span; 2] = [Span::secs(4), Span::secs(3)];
    const FEWEST_LAUNCHES: usize = 5;
    /// A launch this soon after another may have waited for it.
    const BURST: Span = Span::secs(8);
    /// A launch that follows no job this closely was for a retry or for the pool.
    const LONGEST: Span = Span::secs(30);
    let due = stats::sorted(
        sample
            .history
            .runs
            .iter()
            .filter_map(|run| Some(run.scheduled? + delay)),
    );
    let launched = sample.lives.iter().filter(|life| life.began_with_boot);
    let launches = stats::sorted(launched.map(|life| life.start));
    let mean_lag = |counts: &dyn Fn(bool, bool) -> bool| {
        let lags = launches.iter().filter_map(|&at| {
            let earlier = launches[..launches.partition_point(|&other| other < at)].last();
            let due = &due[..due.partition_point(|&due| due <= at)];
            let is_lone = due
                .iter()
                .rev()
                .nth(1)
                .is_none_or(|&other| at - other > LONGEST);
            let is_behind = earlier.is_some_and(|&other| at - other <= BURST);
            let lag = at - *due.last()?;
            (counts(is_lone, is_behind) && lag <= LONGEST).then_some(lag.as_secs())
        });
        let lags = Vec::from_iter(lags);
        (lags.len() >= FEWEST_LAUNCHES).then(|| Span::from_secs(stats::round(stats::mean(lags), 1)))
    };
    // The first of a burst is the quickest of several, so lone jobs show the usual time better.
    let alone = mean_lag(&|is_lone, _| is_lone).or_else(|| mean_lag(&|_, is_behind| !is_behind));
    let behind = mean_lag(&|_, is_behind| is_behind);
    let found = match alone {
        Some(alone) => [
            Found::measured(
                alone,
                "the mean time from the end of a job's delay to its launch",
            ),
            Found::measured(
                (behind.unwrap_or(alone) - alone).max(Span::ZERO),
                "how much longer that is just after another launch",
            ),
        ],
        None => USUAL.map(|usual| Found::assumed(usual, "too few launches are on record")),
    };
    found.map(|found| found.map(Setting::Length))
}
