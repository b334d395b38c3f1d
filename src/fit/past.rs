//! The tasks as they really ran.

use std::sync::Arc;

use crate::record::{Name, Time, WorkerId};
use crate::replay::Task;

/// A task, with what the history knows of it.
#[derive(Clone, Copy)]
pub(crate) struct PastTask<T = Task> {
    pub task: T,
    pub started: Time,
    /// A run record says when it became pending. Until it is inferred, `arrival` is otherwise its
    /// start.
    pub scheduled: bool,
    /// The first on a new instance.
    pub first: bool,
    /// Its length is as recorded, and it ran to its own end.
    pub whole: bool,
    pub worker: WorkerId,
    /// The size that it needs, by name.
    pub size: Name,
}

impl<T> PastTask<T> {
    fn with<U>(self, task: U) -> PastTask<U> {
        PastTask {
            task,
            started: self.started,
            scheduled: self.scheduled,
            first: self.first,
            whole: self.whole,
            worker: self.worker,
            size: self.size,
        }
    }
}

/// The tasks are kept apart from what is known of them, so that a workload can share them.
pub(crate) struct PastTasks {
    /// In order of arrival.
    tasks: Arc<Vec<Task>>,
    /// For each of those.
    known: Vec<PastTask<()>>,
    /// Their places, in order of start.
    by_start: Vec<u32>,
}

impl PastTasks {
    /// `jobs` are in order of start.
    pub(super) fn new(mut jobs: Vec<PastTask>) -> PastTasks {
        let mut by_arrival = Vec::from_iter(0..jobs.len() as u32);
        by_arrival.sort_by_key(|&nth| jobs[nth as usize].task.arrival);
        let mut by_start = vec![0; jobs.len()];
        for (nth, place) in by_arrival.into_iter().zip(0..) {
            by_start[nth as usize] = place;
        }
        jobs.sort_by_cached_key(|job| job.task.arrival);
        let known = jobs.iter().map(|job| job.with(())).collect();
        // This reuses the memory of the jobs.
        let mut tasks = Vec::from_iter(jobs.into_iter().map(|job| job.task));
        tasks.shrink_to_fit();
        PastTasks {
            tasks: tasks.into(),
            known,
            by_start,
        }
    }

    pub fn count(&self) -> usize {
        self.tasks.len()
    }

    /// The one that started after so many others.
    pub fn nth(&self, nth: usize) -> PastTask {
        let place = self.by_start[nth] as usize;
        self.known[place].with(self.tasks[place])
    }

    /// In order of start.
    pub fn iter(&self) -> impl Iterator<Item = PastTask> + Clone {
        (0..self.count()).map(|nth| self.nth(nth))
    }

    pub fn by_arrival(&self) -> impl Iterator<Item = PastTask> + Clone {
        (self.known.iter().zip(self.tasks.iter())).map(|(known, &task)| known.with(task))
    }

    /// The work to replay on instances of so many slots.
    pub(super) fn within(&self, slots: u16) -> Arc<Vec<Task>> {
        match self.tasks.iter().all(|task| task.width.slots <= slots) {
            true => Arc::clone(&self.tasks),
            false => Vec::from_iter(self.tasks.iter().map(|task| task.within(slots))).into(),
        }
    }
}
