//! Taskcluster task statuses, as `listTaskGroup` pages and Pulse messages hold them.

use serde_json::Value;

use crate::source::column::Column;
use crate::source::fault::Stop;
use crate::source::row::{Cell, Row};
use crate::source::sink::Sink;
use crate::source::tables;

pub(super) fn read(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if value.get("taskGroupId").is_some() && value.get("tasks").is_some() {
        sink.recognise("task group");
    }
    let status = value.get("status")?;
    let runs = status.get("runs")?.as_array()?;
    sink.recognise("task group");
    // Pulse carries every run of a pool, but a group is only some of each worker's work.
    let sampled = Value::from(value.get("runId").is_none().then_some(true));
    Some(runs.iter().try_for_each(|run| {
        let cells = [
            (Column::TaskId, &status["taskId"]),
            (Column::Pool, &status["taskQueueId"]),
            (Column::ProvisionerId, &status["provisionerId"]),
            (Column::WorkerType, &status["workerType"]),
            (Column::Label, &value["task"]["metadata"]["name"]),
            (Column::RunId, &run["runId"]),
            (Column::WorkerId, &run["workerId"]),
            (Column::Region, &run["workerGroup"]),
            (Column::Scheduled, &run["scheduled"]),
            (Column::Started, &run["started"]),
            (Column::Resolved, &run["resolved"]),
            (Column::State, &run["state"]),
            (Column::Reason, &run["reasonResolved"]),
            (Column::Sampled, &sampled),
        ]
        .map(|(column, value)| (column, Cell::json(value)));
        let outcome = tables::run(&Row::new(&cells), sink);
        sink.check(outcome)
    }))
}
