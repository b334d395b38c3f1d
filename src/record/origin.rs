//! Where a task came from, and which other task it waited for.
//!
//! No export has dependencies. But a job that becomes ready within seconds of the end of another in
//! its pipeline was waiting for that one.

use rayon::prelude::*;

use super::{Name, Record, Records, Run, Span, TaskId, Time, part};

/// A job followed a sibling if it became ready this long before its end, as times are rounded, or
/// up to this long after.
const SOON_AFTER: (Span, Span) = (Span::secs(1), Span::secs(5));

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Origin {
    pub task: TaskId,
    /// One run of a workflow, which a developer waits for as a whole.
    pub pipeline: Name,
    pub repository: Name,
    pub workflow: Name,
    /// The day on which the task became ready.
    pub day: Time,
    /// The last task of the same pool that it had to wait for. This is inferred, and is not stored.
    pub follows: TaskId,
}

impl Origin {
    pub fn of(run: &Run, pipeline: Name, repository: Name, workflow: Name) -> Origin {
        Origin {
            task: run.task,
            pipeline,
            repository,
            workflow,
            day: run.time().floor(Span::DAY),
            follows: TaskId::default(),
        }
    }

    /// `origins` are in order.
    pub fn find(origins: &[Origin], task: TaskId) -> Option<&Origin> {
        part(origins, |origin| origin.task, task).first()
    }

    /// The field that `--by` names, if it names one.
    pub fn field(name: &str) -> Option<fn(&Origin) -> Name> {
        match &*name.to_lowercase() {
            "repository" | "repo" | "project" => Some(|origin| origin.repository),
            "workflow" | "pipeline" => Some(|origin| origin.workflow),
            _ => None,
        }
    }
}

impl Record for Origin {
    type Key = TaskId;

    fn key(&self) -> TaskId {
        self.task
    }

    fn absorb(&mut self, repeat: &Origin) {
        fullest!(self, repeat: pipeline, repository, workflow, day, follows);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.task.0,
            &mut self.pipeline,
            &mut self.repository,
            &mut self.workflow,
            &mut self.follows.0,
        ]
    }

    fn time(&self) -> Time {
        self.day
    }
}

/// A run that ended, in a known pipeline.
#[derive(Clone, Copy)]
struct Sibling<'a> {
    pipeline: Name,
    ready: Time,
    ended: Time,
    run: &'a Run,
    /// Its place among the origins.
    origin: usize,
}

impl Records {
    pub(super) fn infer_dependencies(&mut self) {
        if self.origins.is_empty() {
            return;
        }
        let origins = &self.origins;
        let mut siblings: Vec<Sibling<'_>> = (self.runs.par_iter())
            .filter_map(|run| {
                let origin = origins
                    .binary_search_by_key(&run.task, |origin| origin.task)
                    .ok()?;
                let pipeline =
                    Some(origins[origin].pipeline).filter(|pipeline| !pipeline.is_none())?;
                run.started.map(drop)?;
                Some(Sibling {
                    pipeline,
                    ready: run.scheduled?,
                    ended: run.resolved?,
                    run,
                    origin,
                })
            })
            .collect();
        siblings.par_sort_unstable_by_key(|one| (one.pipeline, one.ended, one.origin));
        let found: Vec<(usize, TaskId)> = siblings
            .par_chunk_by(|a, b| a.pipeline == b.pipeline)
            .flat_map_iter(dependencies)
            .collect();
        for (origin, follows) in found {
            self.origins[origin].follows = follows;
        }
    }
}

/// For each job that waited for another of its own pool, directly or through jobs of other pools.
/// `pipeline` is in order of end.
fn dependencies<'a>(pipeline: &'a [Sibling<'a>]) -> impl Iterator<Item = (usize, TaskId)> + 'a {
    /// A longer way through other pools is not followed.
    const MOST_STEPS: usize = 50;
    let awaited = |job: &&'a Sibling<'a>| {
        let ended_by = |at: Time| pipeline.partition_point(|other| other.ended <= at);
        let near = &pipeline
            [ended_by(job.ready - SOON_AFTER.1 - Span(1))..ended_by(job.ready + SOON_AFTER.0)];
        near.iter()
            .rev()
            .take(MOST_STEPS)
            .find(|other| other.ready < job.ready && other.run.started < Some(job.ready))
    };
    pipeline.iter().filter_map(move |job| {
        let mut earlier = std::iter::successors(awaited(&job), awaited).take(MOST_STEPS);
        let own = earlier.find(|other| other.run.pool == job.run.pool)?;
        Some((job.origin, own.run.task))
    })
}
