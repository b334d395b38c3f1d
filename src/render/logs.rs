//! A replay, written as the logs and tables that its pool would have left.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{csv, words};
use crate::record::{EventKind, Names, Span, SystemName};
use crate::replay::{Journal, Note, PlayedRun, Workload};

const EVENT_COLUMNS: [&str; 9] = [
    "timestamp",
    "worker",
    "instanceType",
    "eventType",
    "region",
    "workerId",
    "workerPoolId",
    "taskId",
    "runId",
];
const RUN_COLUMNS: [&str; 13] = [
    "task_queue_id",
    "worker_id",
    "task_id",
    "run_id",
    "scheduled",
    "started",
    "resolved",
    "reason_resolved",
    "label",
    "priority",
    "size",
    "builder",
    "retries",
];

pub(crate) struct Replayed<'a> {
    pub pool: &'a str,
    pub software: SystemName,
    /// By class.
    pub instance_types: Vec<&'a str>,
    pub names: &'a Names,
    pub workload: &'a Workload,
    pub journal: Journal,
}

impl Replayed<'_> {
    /// Marked as simulated, and distinct from those of any other pool or period.
    fn worker_id(&self, instance: u32) -> String {
        let first_arrival = self.workload.tasks.first().map(|task| task.arrival.0);
        format!(
            "sim-{:015x}",
            xxh3_64(format!("{} {first_arrival:?} {instance}", self.pool).as_bytes()) >> 4
        )
    }

    /// What the workers log, or else what the provisioner does, in order of time.
    pub fn notes(&self, of_workers: bool) -> Vec<Note> {
        let mut notes: Vec<Note> = self
            .journal
            .notes
            .iter()
            .filter(|note| {
                note.kind != EventKind::TaskQueued && note.kind.shapes_life() == of_workers
            })
            .copied()
            .collect();
        notes.sort_by_key(|note| note.at);
        notes
    }

    /// The JSON that follows `WORKER_METRICS`.
    pub fn event(&self, note: Note) -> Value {
        let mut event = json!({
            "eventType": note.kind.name(),
            "worker": self.software.name(),
            "workerPoolId": self.pool,
            "workerId": self.worker_id(note.instance),
            "timestamp": note.at.floor(Span::SECOND).0 / 1000,
            "region": format!("region-{}", 1 + note.instance % 2),
            "instanceType": self.instance_types.get(usize::from(self.journal.instances[note.instance as usize].0)).unwrap_or(&"simulated"),
        });
        if let Some(task) = note.task.map(|place| &self.workload.tasks[place as usize]) {
            event["taskId"] = self.names[task.id].into();
            event["runId"] = task.run.map_or(0, i64::from).into();
        }
        event
    }

    fn runs(&self) -> Vec<Value> {
        let run = |played: PlayedRun| {
            let task = &self.workload.tasks[played.task];
            let reason = if task.preempted {
                "worker-shutdown"
            } else {
                "completed"
            };
            let (id, label) = (&self.names[task.id], self.names.get(task.label));
            let (size, builder) = (
                self.workload
                    .sizes
                    .get(usize::from(task.size))
                    .map(|size| &size.name),
                self.names.get(task.builder),
            );
            json!([
                self.pool,
                self.worker_id(played.instance),
                id,
                task.run.map_or(0, i64::from),
                played.queued,
                played.started,
                played.finished,
                reason,
                label,
                task.priority,
                size,
                builder,
                task.retries
            ])
        };
        self.journal.runs().map(run).collect()
    }
}

/// The events table as BigQuery extracts it, of the workers or of the provisioner.
pub(crate) fn events_csv(pools: &[Replayed<'_>], of_workers: bool) -> String {
    let row = |pool: &Replayed<'_>, note: Note| {
        let mut event = pool.event(note);
        event["timestamp"] = format!("{} UTC", words::time(note.at)).into();
        event
    };
    let events: Vec<Value> = pools
        .iter()
        .flat_map(|pool| {
            pool.notes(of_workers)
                .into_iter()
                .map(move |note| row(pool, note))
        })
        .collect();
    csv::table(
        &EVENT_COLUMNS,
        events
            .iter()
            .map(|event| EVENT_COLUMNS.iter().map(|column| &event[column]).collect()),
    )
}

/// `task_runs` joined to `tasks`.
pub(crate) fn runs_csv(pools: &[Replayed<'_>]) -> String {
    let runs: Vec<Value> = pools.iter().flat_map(Replayed::runs).collect();
    csv::table(
        &RUN_COLUMNS,
        runs.iter()
            .map(|run| run.as_array().into_iter().flatten().collect()),
    )
}
