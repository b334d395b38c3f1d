//! A task's runs, as the queue recorded them.

use std::num::{NonZeroU64, TryFromIntError};

use serde::{Deserialize, Serialize};

use super::{Name, PoolId, Record, Span, SystemName, TaskId, Time, WorkerId};

/// Tells a task's runs apart. Some systems count them from 0, and others give ids of ten digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "i64", try_from = "i64")]
pub(crate) struct RunId(
    /// One more than the id, so that `None` takes no room.
    NonZeroU64,
);

impl RunId {
    pub fn previous(self) -> Option<RunId> {
        NonZeroU64::new(self.0.get() - 1).map(RunId)
    }
}

impl TryFrom<i64> for RunId {
    type Error = TryFromIntError;

    fn try_from(id: i64) -> Result<RunId, TryFromIntError> {
        Ok(RunId(NonZeroU64::MIN.saturating_add(id.try_into()?)))
    }
}

impl From<RunId> for i64 {
    fn from(id: RunId) -> i64 {
        (id.0.get() - 1) as i64
    }
}

/// One attempt at a task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Run {
    /// Empty until joined to a [`TaskInfo`], for tables that have no pool column.
    pub pool: PoolId,
    pub task: TaskId,
    pub run: Option<RunId>,
    pub worker: WorkerId,
    pub region: Name,
    /// When it became ready to run.
    pub scheduled: Option<Time>,
    pub started: Option<Time>,
    pub resolved: Option<Time>,
    /// Given by a bare workload, which has no start or end.
    pub duration: Option<Span>,
    /// The kind of task: runs with one label do like work.
    pub label: Name,
    /// From the column that the user asks to group by, such as a team. It is not stored.
    pub class: Name,
    pub state: Name,
    pub reason: Name,
    pub software: SystemName,
    /// The export holds only some of its worker's runs, so the gaps around it are not idle time.
    pub sampled: bool,
    /// Higher goes first.
    pub priority: Option<i64>,
    /// The kind of node that it needs.
    pub size: Name,
    /// The queue within its pool that it waits in, such as that of its job type.
    pub builder: Name,
    /// What a machine must have to run it, as [`label_set`] spells that.
    pub labels: Name,
    /// Earlier attempts at it.
    pub retries: Option<u8>,
    /// A run on several nodes has a row for each. Those after the first only make their node busy.
    pub node: u16,
}

/// Labels match whatever their case and order, so a set of them has this one spelling.
pub(crate) fn label_set<'a>(labels: impl IntoIterator<Item = &'a str>) -> String {
    let trimmed = labels.into_iter().map(|label| label.trim().to_lowercase());
    let mut labels = crate::stats::sorted(trimmed.filter(|label| !label.is_empty()));
    labels.dedup();
    labels.join(",")
}

/// The labels of such a set.
pub(crate) fn labels_in(set: &str) -> impl Iterator<Item = &str> {
    set.split(',').filter(|label| !label.is_empty())
}

impl Run {
    pub fn length(&self) -> Option<Span> {
        self.started
            .zip(self.resolved)
            .map(|(started, resolved)| resolved - started)
            .or(self.duration)
    }

    /// The queue's clock and the worker's can disagree a little, hence the clamp.
    pub fn wait(&self) -> Option<Span> {
        Some((self.started? - self.scheduled?).max(Span::ZERO))
    }

    /// Those of its three times that are known.
    pub fn times(&self) -> impl Iterator<Item = Time> + use<> {
        [self.scheduled, self.started, self.resolved]
            .into_iter()
            .flatten()
    }

    pub fn has_whole_minutes(&self) -> bool {
        self.started.is_some() && self.times().all(|at| at == at.floor(Span::MINUTE))
    }
}

impl Record for Run {
    type Key = (PoolId, TaskId, Option<RunId>, Option<Time>, u16);

    /// Without a run id, a task's runs are told apart by their start.
    fn key(&self) -> Self::Key {
        (
            self.pool,
            self.task,
            self.run,
            self.run
                .is_none()
                .then(|| self.started.unwrap_or(self.time()).floor(Span::SECOND)),
            self.node,
        )
    }

    /// A run exported while it waited, and again once it had started, is one run.
    fn is_repeated_by(&self, next: &Run) -> bool {
        let waited =
            self.started.is_none() && self.is_unended() && self.scheduled == next.scheduled;
        self.key() == next.key()
            || waited
                && (self.pool, self.task, self.run, self.node)
                    == (next.pool, next.task, next.run, next.node)
    }

    /// Exports round times differently, so a second's difference is none. Nor is a minute's, where
    /// one of them has lost its seconds.
    fn is_contradicted_by(&self, repeat: &Run) -> bool {
        let gaps = [
            self.started.zip(repeat.started).map(|(a, b)| a - b),
            self.length().zip(repeat.length()).map(|(a, b)| a - b),
        ];
        let are_final = !self.is_unended() && !repeat.is_unended();
        let is_cut = self.has_whole_minutes() || repeat.has_whole_minutes();
        let rounding = if is_cut {
            Span::MINUTE
        } else {
            Span::SECOND * 2
        };
        are_final && (gaps.into_iter().flatten()).any(|gap| gap.abs() > rounding)
    }

    fn absorb(&mut self, repeat: &Run) {
        // What a run says of its state holds only if no record shows it further on.
        let progress = |run: &Run| (!run.is_unended(), run.started.is_some());
        let outcome = |run: &Run| (progress(run), run.state, run.reason);
        if progress(self) == progress(repeat) {
            fullest!(self, repeat: state, reason);
        } else {
            (_, self.state, self.reason) = outcome(self).max(outcome(repeat));
        }
        fullest!(self, repeat: worker, region, scheduled, started, resolved, duration, label, class, software, priority, size, builder, labels, retries);
        self.sampled &= repeat.sampled;
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.pool.0,
            &mut self.task.0,
            &mut self.worker.0,
            &mut self.region,
            &mut self.label,
            &mut self.class,
            &mut self.state,
            &mut self.reason,
            &mut self.size,
            &mut self.builder,
            &mut self.labels,
        ]
    }

    fn time(&self) -> Time {
        self.scheduled
            .or(self.started)
            .or(self.resolved)
            .unwrap_or_default()
    }
}

/// A row of a `tasks` table: the pool and label that a `task_runs` table lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TaskInfo {
    pub task: TaskId,
    pub pool: PoolId,
    pub label: Name,
    /// As a run's.
    pub class: Name,
    /// The day it was exported, where the table says.
    pub day: Option<Time>,
}

impl Record for TaskInfo {
    type Key = TaskId;

    fn key(&self) -> TaskId {
        self.task
    }

    fn absorb(&mut self, repeat: &TaskInfo) {
        fullest!(self, repeat: pool, label, class, day);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.task.0,
            &mut self.pool.0,
            &mut self.label,
            &mut self.class,
        ]
    }

    fn time(&self) -> Time {
        self.day.unwrap_or_default()
    }
}
