//! What a task goes through before it starts and after it ends, whatever the rule.

use super::agenda::{InstanceId, TaskIndex, Transition};
use super::fleet::Fleet;
use super::queue::Waiting;
use crate::record::{EventKind, Time, Window};
use crate::replay::Task;

impl Fleet<'_> {
    /// Puts a task in the queue, and returns true, unless it has been cancelled by now. Its wait runs
    /// from here, whatever released it.
    #[inline(always)]
    pub(super) fn release(&mut self, task: TaskIndex) -> bool {
        let waiting = self.waiting(task, self.now);
        if let Some(deadline) = self.deadline(task)
            && !self.await_deadline(waiting, deadline)
        {
            return false;
        }
        self.queue.add(waiting);
        (self.newest, self.last_work) = (Some(waiting), self.now);
        self.stretch_pipeline(task);
        self.note_task(EventKind::TaskQueued, InstanceId(0), task, 0);
        true
    }

    #[inline(always)]
    pub(super) fn deadline(&self, task: TaskIndex) -> Option<Time> {
        match self.workload.tasks.get(task.0 as usize) {
            Some(task) => task.deadline(),
            None => Some(self.cancelled(task)?.until),
        }
    }

    /// Returns whether that time is still to come.
    #[inline(never)]
    fn await_deadline(&mut self, waiting: Waiting, deadline: Time) -> bool {
        let task = waiting.task;
        if self.cancelled(task).is_some() {
            self.await_cancelled(TaskIndex(task.0 + 1));
        }
        if deadline <= self.now {
            self.outcome.cancelled_in_queue += 1;
            self.close(InstanceId(0), task);
            return false;
        }
        self.doomed.insert(task, waiting);
        self.agenda
            .add_change(deadline, InstanceId(0), Transition::Withdraw(task));
        true
    }

    /// A task has ended or been cancelled, so those that follow it can start.
    #[inline(always)]
    pub(super) fn close(&mut self, id: InstanceId, task: TaskIndex) {
        if self.cancelled(task).is_some() {
            return;
        }
        self.unfinished -= 1;
        self.stretch_pipeline(task);
        for follower in self.workload.pipelines.followers(task) {
            let at = self.now + self.task(follower).lineage.lag;
            self.agenda
                .add_change(at, id, Transition::Release(follower));
        }
    }

    #[inline(always)]
    fn waiting(&self, task: TaskIndex, since: Time) -> Waiting {
        let Task {
            priority,
            size,
            lane,
            width,
            builder,
            retries,
            ..
        } = self.task(task);
        Waiting {
            task,
            since,
            priority,
            size,
            lane,
            width,
            builder,
            retries,
        }
    }

    /// Its time in the queue, for a task that was cancelled there.
    #[inline(always)]
    pub(super) fn cancelled(&self, task: TaskIndex) -> Option<Window> {
        let place = (task.0 as usize).checked_sub(self.workload.tasks.len())?;
        self.workload.cancelled.get(place).copied()
    }

    /// One such task is on the agenda at a time, which keeps that short.
    pub(super) fn await_cancelled(&mut self, task: TaskIndex) {
        if let Some(wait) = self.cancelled(task) {
            self.agenda
                .add_change(wait.since, InstanceId(0), Transition::Release(task));
        }
    }

    /// Returns whether the task was still waiting.
    pub(super) fn withdraw(&mut self, task: TaskIndex) -> bool {
        let waiting = self.doomed.remove(&task);
        let was_waiting = waiting
            .is_some_and(|waiting| self.queue.holds(&waiting) && self.queue.remove(&waiting));
        if was_waiting {
            self.outcome.cancelled_in_queue += 1;
            self.close(InstanceId(0), task);
        }
        was_waiting
    }

    #[inline(always)]
    fn stretch_pipeline(&mut self, task: TaskIndex) {
        if let Some(number) = self.workload.pipelines.of_task(task) {
            let now = Window::new(self.now, self.now);
            self.pipelines[number].get_or_insert(now).until = self.now;
        }
    }

    /// Nothing is known of one that was cancelled in the queue.
    #[inline(always)]
    pub(super) fn task(&self, task: TaskIndex) -> Task {
        self.workload
            .tasks
            .get(task.0 as usize)
            .copied()
            .unwrap_or_default()
    }
}
