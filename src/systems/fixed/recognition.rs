//! Whether the names in some jobs are those of fixed machines.

use std::collections::BTreeMap;

use crate::record::{Level, Name, Run, Span, Time, Window};
use crate::stats;

/// A name serves for days if its jobs span this long.
const LONG_TENURE: Span = Span::secs(36 * 3600);
/// Such names must be half of all, and have this share of the runs.
const MOST_RUNS: f64 = 0.8;
/// An autoscaler would have stopped a machine that was idle for the first length, and not yet one that
/// was idle for the second.
const COLD: Span = Span::HOUR;
const WARM: Span = Span::secs(300);
/// No boot is quicker than this.
const SHORTEST_BOOT: Span = Span::secs(20);
const FEWEST_COLD_RUNS: usize = 5;
/// A runner that has more jobs at once is more likely to launch machines than to be one.
const MOST_SLOTS: u32 = 8;

/// One name's runs, in order of start.
pub(super) type RunsOfName<'a> = Vec<&'a Run>;

fn during(run: &Run) -> Option<Window> {
    Some(Window::new(run.started?, run.resolved.or(run.started)?))
}

pub(super) fn tenure(runs: &[&Run]) -> Window {
    let spans = runs.iter().filter_map(|run| during(run));
    spans
        .reduce(Window::hull)
        .unwrap_or(Window::new(Time(0), Time(0)))
}

/// The same names serve for days, and no task waits for a boot.
pub(super) fn look_fixed(names: &[RunsOfName<'_>]) -> bool {
    let lasting = || {
        names
            .iter()
            .filter(|runs| tenure(runs).length() >= LONG_TENURE)
    };
    let (of_lasting, all): (usize, usize) = (
        lasting().map(Vec::len).sum(),
        names.iter().map(Vec::len).sum(),
    );
    2 * lasting().count() >= names.len()
        && stats::ratio(of_lasting as f64, all as f64) >= MOST_RUNS
        && !is_longer_when_cold(names, Run::wait)
}

/// A runner that launches machines has their boots inside its jobs.
pub(super) fn may_launch_machines(runners: &[RunsOfName<'_>]) -> bool {
    let mut lengths: BTreeMap<Name, Vec<Span>> = BTreeMap::new();
    for run in runners.iter().flatten() {
        lengths.entry(run.label).or_default().extend(run.length());
    }
    let usual = lengths
        .into_iter()
        .map(|(job, all)| (job, stats::median(all)));
    let usual = BTreeMap::from_iter(usual);
    let peak = |runs: &RunsOfName<'_>| Level::of(runs.iter().filter_map(|run| during(run))).peak();
    runners.iter().any(|runs| peak(runs) > MOST_SLOTS)
        || is_longer_when_cold(runners, |run| Some(run.length()? - usual[&run.label]?))
}

/// Whether some length is a boot longer for the tasks that find their machine long idle. All but a
/// few of those must be, as chance moves only some.
fn is_longer_when_cold(names: &[RunsOfName<'_>], length: impl Fn(&Run) -> Option<Span>) -> bool {
    let (mut cold, mut warm) = (Vec::new(), Vec::new());
    for runs in names {
        let mut free_since: Option<Time> = None;
        for run in runs {
            let idled = run.scheduled.or(run.started).zip(free_since);
            match idled.map(|(arrival, since)| arrival - since) {
                Some(idled) if idled >= COLD => cold.extend(length(run)),
                Some(idled) if (Span::ZERO..=WARM).contains(&idled) => warm.extend(length(run)),
                _ => {}
            }
            free_since = free_since.max(run.resolved.or(run.started));
        }
    }
    let usual = stats::median(warm).unwrap_or_default();
    let longer = cold
        .iter()
        .filter(|&&one| one > usual + SHORTEST_BOOT)
        .count() as f64;
    // By chance up to half are, give or take half the root of their number.
    let all = cold.len() as f64;
    cold.len() >= FEWEST_COLD_RUNS && longer > all / 2.0 + all.sqrt()
}
