//! Records that changed after they were first exported. The later one wins.
//!
//! An export can catch a task while it waits or runs. What it then says of the task's pool, its
//! start or its state need not be final.

use foldhash::HashMap;

use super::{Record, Records, Run, SystemName, TaskId, Time, part};

impl Run {
    /// Whether it was exported before its end.
    pub fn is_unended(&self) -> bool {
        self.resolved.is_none() && self.duration.is_none()
    }

    /// Whether `later` is this attempt as it went on. A scheduler can move a start, as when the
    /// job's machine has to boot first, but another attempt has its own place in the queue.
    fn goes_on_as(&self, later: &Run) -> bool {
        let is_same_attempt =
            self.run == later.run && self.scheduled.is_some() && self.scheduled == later.scheduled;
        is_same_attempt && later.started > self.started
    }
}

impl Records {
    pub(super) fn drop_superseded_runs(&mut self) {
        // A row with no pool is a request, which its system joins to the runs that answer it.
        let is_open = |run: &Run| run.is_unended() && run.run.is_none() && !run.pool.0.is_none();
        let open = self.runs.iter().filter(|run| is_open(run));
        let mut latest: HashMap<(SystemName, TaskId), Option<Time>> =
            open.map(|run| ((run.software, run.task), None)).collect();
        if latest.is_empty() {
            return;
        }
        // A job that may go to several queues names them all until it starts.
        for run in self
            .runs
            .iter()
            .filter(|run| run.software != SystemName::default())
        {
            if let Some(at) = latest.get_mut(&(run.software, run.task)) {
                *at = run.started.or(run.resolved).max(*at);
            }
        }
        let is_superseded = |run: &Run| match run.started {
            _ if !is_open(run) => false,
            None => latest[&(run.software, run.task)] >= Some(run.time()),
            Some(_) => {
                let of_task = part(&self.runs, |one| (one.pool, one.task), (run.pool, run.task));
                of_task.iter().any(|later| run.goes_on_as(later))
            }
        };
        let verdicts: Vec<bool> = self.runs.iter().map(is_superseded).collect();
        self.repeats += verdicts.iter().filter(|&&goes| goes).count() as u64;
        let mut verdicts = verdicts.into_iter();
        self.runs.retain(|_| verdicts.next() == Some(false));
    }
}
