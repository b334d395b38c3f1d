//! Tasks are cancelled at a time on the clock, so other settings cancel them at another stage.

use std::collections::BTreeMap;

use super::PastTask;
use crate::record::{Name, Names, Origin, Run, Span, Time, Window};
use crate::stats;
use crate::timeline::History;

/// The runs of a pipeline that is cancelled all end within this time.
const WINDING_DOWN: Span = Span::secs(30);

/// In the words of any system.
pub(super) fn was_cancelled(run: &Run, names: &Names) -> bool {
    [run.state, run.reason].into_iter().any(|word| {
        let opening = names[word].get(..6).unwrap_or_default();
        opening.eq_ignore_ascii_case("cancel") || opening.eq_ignore_ascii_case("aborte")
    })
}

/// A task that was cancelled is taken to have been no longer than nine in ten others.
pub(super) fn long_run(jobs: impl Iterator<Item = PastTask>) -> Span {
    let lengths = stats::sorted(jobs.map(|job| job.task.duration));
    stats::quantile(&lengths, 0.9).unwrap_or_default()
}

/// Says how long those that were cancelled would have run, and when the others of their pipelines
/// would have been cancelled too.
pub(super) fn allow_for(jobs: &mut [PastTask], history: &History<'_>) {
    if !history
        .runs
        .iter()
        .any(|run| was_cancelled(run, history.names))
    {
        return;
    }
    let (long_run, times) = (long_run(jobs.iter().copied()), of_pipelines(history));
    for job in jobs.iter_mut().filter(|job| job.scheduled) {
        let (task, own) = (job.task, &mut job.task.cancellation);
        if own.after > Span::ZERO {
            own.length = long_run.max(task.duration);
        }
        let after = times
            .get(&task.lineage.pipeline)
            .map(|&at| at - task.arrival);
        let is_with_the_rest =
            |&after: &Span| own.after == Span::ZERO || after - own.after <= WINDING_DOWN;
        own.after = after
            .filter(|&after| after > Span::ZERO)
            .filter(is_with_the_rest)
            .unwrap_or(own.after);
    }
}

/// When each pipeline was cancelled, of those that ended so. A queued run ends at that instant, and
/// one that is running a little later.
fn of_pipelines(history: &History<'_>) -> BTreeMap<Name, Time> {
    let mut pipelines: BTreeMap<Name, Vec<(Time, &Run)>> = BTreeMap::new();
    for run in history.runs {
        let pipeline = Origin::find(history.origins, run.task).map(|origin| origin.pipeline);
        // One that was skipped never waited or ran.
        let end = run.resolved.filter(|&end| Some(end) > run.scheduled);
        if let Some((pipeline, end)) = pipeline.filter(|name| !name.is_none()).zip(end) {
            pipelines.entry(pipeline).or_default().push((end, run));
        }
    }
    // The ends of each one's queued runs, and of its running ones.
    let ends = pipelines.iter().map(|(&pipeline, runs)| {
        let last = runs.iter().map(|&(end, _)| end).max().unwrap_or_default();
        let cancelled = runs
            .iter()
            .filter(|(end, run)| last - *end <= WINDING_DOWN && was_cancelled(run, history.names));
        let end = |has_started| {
            stats::median(
                cancelled
                    .clone()
                    .filter(|(_, run)| run.started.is_some() == has_started)
                    .map(|&(end, _)| end),
            )
        };
        (pipeline, end(false), end(true))
    });
    let ends = Vec::from_iter(ends);
    let lags = ends
        .iter()
        .filter_map(|&(_, queued, running)| Some(running? - queued?));
    let lag = stats::median(lags).unwrap_or_default().max(Span::ZERO);
    let time = |(pipeline, queued, running): (Name, Option<Time>, Option<Time>)| {
        Some((pipeline, queued.or(running.map(|end| end - lag))?))
    };
    ends.into_iter().filter_map(time).collect()
}

/// The time in the queue of those that were cancelled there, in order.
pub(super) fn in_the_queue(history: &History<'_>, period: Window) -> Vec<Window> {
    let mut waits: Vec<Window> = crate::waste::abandoned(history, period)
        .map(|(_, wait)| wait)
        .collect();
    waits.retain(|wait| wait.length() > Span::ZERO);
    waits.sort_by_key(|wait| (wait.since, wait.until));
    waits
}
