//! The tallies and the journal that are kept of a replay.

use super::agenda::{InstanceId, TaskIndex};
use super::fleet::Fleet;
use super::lives::Departure;
use super::queue::Waiting;
use crate::record::{EventKind, Span, Time};
use crate::replay::Note;
use crate::replay::outcome::Outcome;
use crate::timeline::Phase;

impl Fleet<'_> {
    pub(super) fn conclude(mut self) -> Outcome {
        // Instances that nothing stops are counted until the work ends, and not until the last
        // alarm.
        if self.is_over() {
            self.now = self.last_change;
        }
        while let Some(&(_, id)) = self.idle.front() {
            self.end_life(id, Departure::Outlasted);
        }
        let lengths = self
            .pipelines
            .iter()
            .flatten()
            .map(|pipeline| pipeline.length().as_secs());
        self.outcome.pipeline_mean = self.pipelines.first().map(|_| crate::stats::mean(lengths));
        self.outcome.never_started = self.unfinished as u32;
        for waiting in std::mem::take(&mut self.queue).iter() {
            self.count_wait(waiting);
        }
        [
            self.outcome.wait_p99,
            self.outcome.wait_p95,
            self.outcome.wait_median,
        ] = crate::stats::falling_quantiles(&mut self.waits, [0.99, 0.95, 0.5]);
        self.outcome.instances = self.instances.count() as u32;
        self.outcome
    }

    /// Ends the instance's present phase, and returns how long it lasted.
    #[inline(always)]
    pub(super) fn lap(&mut self, id: InstanceId) -> Span {
        let now = self.now;
        now - std::mem::replace(&mut self.instance_mut(id).since, now)
    }

    #[inline(always)]
    pub(super) fn count_wait(&mut self, waiting: &Waiting) {
        self.waits.push(self.now - waiting.since);
        if let Some(lane) = self.outcome.lanes.get_mut(usize::from(waiting.lane)) {
            lane.waited += (self.now - waiting.since).as_secs();
            lane.tasks += 1;
        }
        self.outcome
            .add_wait(waiting.since, self.now - waiting.since);
    }

    #[inline(always)]
    pub(super) fn count_idle(&mut self, id: InstanceId, phase: Phase) {
        let idled = self.lap(id);
        self.outcome.phases[phase] += idled;
        if phase == Phase::Idle && self.instance(id).tasks == 0 {
            self.outcome.first_idle += idled;
        }
        if let Some(journal) = &mut self.journal {
            journal.instances[id.0 as usize].1 += idled;
        }
    }

    pub(super) fn note(&mut self, at: Time, kind: EventKind, id: InstanceId) {
        if let Some(journal) = &mut self.journal {
            journal.notes.push(Note {
                at,
                kind,
                instance: id.0,
                task: None,
                node: 0,
            });
        }
    }

    pub(super) fn note_task(
        &mut self,
        kind: EventKind,
        id: InstanceId,
        task: TaskIndex,
        node: u16,
    ) {
        if self.cancelled(task).is_none()
            && let Some(journal) = &mut self.journal
        {
            journal.notes.push(Note {
                at: self.now,
                kind,
                instance: id.0,
                task: Some(task.0),
                node,
            });
        }
    }
}
