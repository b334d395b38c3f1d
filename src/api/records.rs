//! Runs and events that a program holds in memory.

use std::time::SystemTime;

use super::time;
use crate::Error;
use crate::record::{
    Event, EventKind, Name, PoolId, Records, Run, Span, SystemName, TaskId, WorkerId,
};
use crate::source::column::Column;
use crate::source::row::{intern, missing};
use crate::source::sink::Sink;
use crate::source::tables::push_run;
use crate::source::{self, Clock, Fault};

/// One attempt at a task, as a queue or a CI service recorded it.
#[derive(Clone, Debug)]
#[must_use]
pub struct TaskRun {
    pool: String,
    task: String,
    instance: String,
    ready: Option<SystemTime>,
    started: SystemTime,
    finished: SystemTime,
}

impl TaskRun {
    /// A task that ran in a pool. `task` is its id, and not its kind: runs with one id and one start
    /// are taken for repeats, and count once.
    pub fn new(
        pool: impl Into<String>,
        task: impl Into<String>,
        started: SystemTime,
        finished: SystemTime,
    ) -> TaskRun {
        TaskRun {
            pool: pool.into(),
            task: task.into(),
            instance: String::new(),
            ready: None,
            started,
            finished,
        }
    }

    /// When it could have started. Without this its wait is unknown.
    pub fn ready_at(mut self, at: SystemTime) -> TaskRun {
        self.ready = Some(at);
        self
    }

    /// The instance that ran it. Without this the task can be replayed, but there are no hours to
    /// hold the replay against.
    pub fn on(mut self, instance: impl Into<String>) -> TaskRun {
        self.instance = instance.into();
        self
    }

    fn put(&self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let run = Run {
            pool: PoolId(required(&self.pool, Column::Pool, sink)?),
            task: TaskId(required(&self.task, Column::TaskId, sink)?),
            worker: WorkerId(intern(&self.instance, Column::WorkerId, sink)?),
            scheduled: self.ready.map(time),
            started: Some(time(self.started)),
            resolved: Some(time(self.finished)),
            ..Run::default()
        };
        // Clocks differ a little.
        if run.scheduled > run.started.map(|started| started + Span::MINUTE) {
            return Err("it started before it was ready".to_owned().into());
        }
        push_run(run, sink)
    }
}

/// A step in an instance's life.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LifeStep {
    /// It began to start up, for the first time or after a reboot.
    Boot,
    /// It became able to take a task.
    Ready,
    /// It started the task with this id.
    TaskStart(String),
    /// It finished the task with this id.
    TaskFinish(String),
    /// It began to restart.
    Reboot,
    /// It shut down for good.
    Shutdown,
}

/// Something that an instance did, as a worker would log it.
#[derive(Clone, Debug)]
pub struct InstanceEvent {
    pool: String,
    instance: String,
    at: SystemTime,
    step: LifeStep,
}

impl InstanceEvent {
    /// Events may be given in any order, and a repeat counts once.
    pub fn new(
        pool: impl Into<String>,
        instance: impl Into<String>,
        at: SystemTime,
        step: LifeStep,
    ) -> InstanceEvent {
        InstanceEvent {
            pool: pool.into(),
            instance: instance.into(),
            at,
            step,
        }
    }

    fn put(&self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let (kind, task) = match &self.step {
            LifeStep::Boot => (EventKind::Boot, ""),
            LifeStep::Ready => (EventKind::Ready, ""),
            LifeStep::TaskStart(task) => (EventKind::TaskStart, task.as_str()),
            LifeStep::TaskFinish(task) => (EventKind::TaskFinish, task.as_str()),
            LifeStep::Reboot => (EventKind::Reboot, ""),
            LifeStep::Shutdown => (EventKind::Shutdown, ""),
        };
        let at = Clock::sane(time(self.at), || format!("`{}`", time(self.at)))?;
        let pool = PoolId(required(&self.pool, Column::Pool, sink)?);
        let worker = WorkerId(required(&self.instance, Column::WorkerId, sink)?);
        let event = Event {
            task: TaskId(intern(task, Column::TaskId, sink)?),
            ..Event::new(at, kind, pool, worker, SystemName::default())
        };
        sink.records.events.push(event);
        Ok(())
    }
}

fn required(text: &str, column: Column, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    match text {
        "" => Err(missing(column)),
        _ => intern(text, column, sink),
    }
}

/// A bad line of a file is counted and passed over. A bad record here is its program's mistake, so
/// it stops the analysis.
pub(super) fn gather(runs: &[TaskRun], events: &[InstanceEvent]) -> Result<Records, Error> {
    let refusal = |kind: &str, place: usize, fault: Fault| {
        let (Fault::Line(why) | Fault::File(why)) = fault;
        Error::Usage(format!("the {kind} at index {place}: {why}"))
    };
    source::from_memory(|sink| {
        for (place, run) in runs.iter().enumerate() {
            run.put(sink).map_err(|why| refusal("run", place, why))?;
        }
        for (place, event) in events.iter().enumerate() {
            event
                .put(sink)
                .map_err(|why| refusal("event", place, why))?;
        }
        Ok(())
    })
}
