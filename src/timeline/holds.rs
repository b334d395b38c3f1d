//! When each task on several machines took hold of them.
//!
//! Such a task starts only once its last machine is up. Those that were running already are kept
//! for it meanwhile, so their timeouts do not run out, however long the wait looks.

use std::collections::BTreeMap;

use super::from_cycles::SLACK;
use super::{Controller, PowerCycle};
use crate::record::{Run, Span, TaskId, Time};
use crate::stats;

#[derive(Default)]
pub(super) struct Holds {
    since: BTreeMap<(TaskId, Option<Time>), Time>,
    /// No task that had to wake a machine starts within this time of being queued.
    quickest_wake: Span,
}

impl Holds {
    /// A hold begins with the launch that its task caused. Where none was logged, it is taken to
    /// begin when the task was queued, and to last up to `longest`. `runs` are in order of worker,
    /// then of start.
    pub fn of(runs: &[&Run], cycles: &[PowerCycle], controller: &Controller) -> Holds {
        let longest = controller.longest_hold;
        let assumed = |run: &&Run| {
            let started = run.started?;
            let queued = run.scheduled.unwrap_or(started).min(started);
            Some(((run.task, run.started), queued.max(started - longest)))
        };
        let wide = runs.iter().filter(|run| run.node > 0);
        let mut holds: BTreeMap<_, _> = wide.filter_map(assumed).collect();

        for (cause, launched) in cycles.iter().filter_map(|cycle| cause(cycle, runs)) {
            if let Some(since) = holds.get_mut(&(cause.task, cause.started)) {
                *since = launched.min(*since);
            }
        }
        let boot = |cycle| {
            let (run, launched) = cause(cycle, runs)?;
            Some(run.started? - launched)
        };
        let boots = stats::sorted(cycles.iter().filter_map(boot));
        let boot = stats::quantile(&boots, 0.0).or(controller.stated_boot);
        Holds {
            since: holds,
            quickest_wake: boot
                .filter(|_| !controller.boots_inside_jobs)
                .unwrap_or_default()
                / 2,
        }
    }

    /// Whether it started too soon for a boot. Its machine was up then, whatever a timeout says.
    pub fn found_machine_up(&self, run: &Run) -> bool {
        run.wait().is_some_and(|wait| wait < self.quickest_wake)
    }

    /// From when this run's machine was no longer free to stop.
    pub fn since(&self, run: &Run) -> Time {
        let held = self.since.get(&(run.task, run.started)).copied();
        held.or(run.started).unwrap_or_default()
    }
}

/// The run that a cycle was launched for, and the time of that launch.
fn cause<'a>(cycle: &PowerCycle, runs: &[&'a Run]) -> Option<(&'a Run, Time)> {
    let launched = cycle.launched?;
    let first = cycle.next_run(runs)?;
    let was_queued = first.scheduled.is_none_or(|at| at <= launched + SLACK);
    let is_own = cycle.stopped.is_none_or(|at| first.started <= Some(at));
    (was_queued && is_own).then_some((first, launched))
}
