//! A limit on how many tasks run at once. While it is reached, tasks rightly wait beside free machines.

use crate::config::Given;
use crate::record::{Level, Names, PoolId, Run, Span, Time, Window};

/// The place that a task leaves is taken again within this time.
const HANDOVER: Span = Span::secs(30);

pub(crate) struct TaskLimit {
    count: u32,
    running: Level,
}

impl TaskLimit {
    /// `None` if none is stated. `runs` are those of every pool.
    pub(super) fn of(
        pool: PoolId,
        given: &Given<'_>,
        runs: &[Run],
        names: &Names,
    ) -> Option<TaskLimit> {
        let (knob, count) = given.task_limit()?;
        let counted = runs_under(pool, given.sharers_of(knob), runs, names);
        let place = |run: &Run| Some(Window::new(run.started?, run.resolved? + HANDOVER));
        let running = Level::of(counted.filter_map(place));
        Some(TaskLimit { count, running })
    }

    pub(super) fn is_reached(&self, at: Time) -> bool {
        self.running.at(at) >= self.count
    }
}

/// Of `runs`, which are in order of pool, those of one pool and of any that share a limit with it.
pub(super) fn runs_under<'r>(
    pool: PoolId,
    sharers: Option<&[String]>,
    runs: &'r [Run],
    names: &Names,
) -> impl Iterator<Item = &'r Run> {
    let is_wanted = move |runs: &&[Run]| {
        runs[0].pool == pool
            || (sharers.into_iter().flatten()).any(|name| *name == names[runs[0].pool])
    };
    let all = sharers.map_or(crate::record::part(runs, |run| run.pool, pool), |_| runs);
    (all.chunk_by(|a, b| a.pool == b.pool).filter(is_wanted)).flatten()
}
