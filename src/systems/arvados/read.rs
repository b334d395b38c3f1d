//! Arvados: container records, and the cloud dispatcher's log.
//!
//! A cluster is one pool, as its cap and its `TimeoutIdle` span all instance types.

use serde_json::Value;

use crate::source::column::Column;
use crate::source::fault::Stop;
use crate::source::row::{Cell, Row};
use crate::source::sink::Sink;
use crate::source::tables;
use crate::systems::reading::text;

pub(super) const LOG_SIGN: &str = r#""(ClusterID|ContainerUUID|Instance)" ?:"#;

/// The dispatcher's messages, and the worker events that they amount to.
const EVENTS: [(&str, &str); 7] = [
    ("instance appeared in cloud", "instanceBoot"),
    ("probes succeeded, instance is in service", "workerReady"),
    ("crunch-run process started", "taskStart"),
    ("crunch-run process ended", "taskFinish"),
    ("shutdown worker", "instanceShutdown"),
    // Of an idle instance at the cap, and at the end of the message for an unresponsive one.
    ("shutting down", "instanceShutdown"),
    ("instance disappeared in cloud", "worker-stopped"),
];

pub(super) fn read(item: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let mut cells = vec![
        (Column::Pool, Cell::text("arvados")),
        (Column::Worker, Cell::text("arvados")),
        (Column::RunId, Cell::Integer(0)),
    ];
    let mut take = |keys: &[(Column, &'static str)]| {
        cells.extend(
            keys.iter()
                .map(|&(column, key)| (column, Cell::json(&item[key]))),
        )
    };
    let outcome = if text(&item["uuid"]).contains("-dz642-") {
        sink.recognise("Arvados containers");
        take(&[
            (Column::TaskId, "uuid"),
            (Column::State, "state"),
            (Column::Priority, "priority"),
            (Column::Scheduled, "created_at"),
            (Column::Started, "started_at"),
            (Column::Resolved, "finished_at"),
        ]);
        tables::run(&Row::new(&cells), sink)
    } else {
        let message = item.get("msg")?.as_str()?;
        item.get("Instance").or(item.get("ContainerUUID"))?;
        sink.recognise_log("Arvados dispatcher log");
        let kind = EVENTS
            .iter()
            .find(|(text, _)| message.contains(text))
            .map(|&(_, kind)| kind);
        if message == "adding container to queue" {
            take(&[
                (Column::TaskId, "ContainerUUID"),
                (Column::Priority, "Priority"),
                (Column::Scheduled, "time"),
                (Column::Resolved, ""),
            ]);
            let cheapest = item["InstanceTypes"]
                .as_str()
                .or(item["InstanceType"].as_str())
                .and_then(|types| types.split(',').next());
            cells.push((Column::Size, Cell::text(cheapest.unwrap_or_default())));
            tables::run(&Row::new(&cells), sink)
        // An instance that appears as `unknown` was there before the dispatcher started.
        } else if let Some(kind) =
            kind.filter(|&kind| kind != "instanceBoot" || item["State"] != "unknown")
        {
            take(&[
                (Column::Timestamp, "time"),
                (Column::WorkerId, "Instance"),
                (Column::InstanceType, "InstanceType"),
                (Column::TaskId, "ContainerUUID"),
            ]);
            cells.push((Column::EventType, Cell::text(kind)));
            tables::event(&Row::new(&cells), sink)
        } else {
            Ok(())
        }
    };
    Some(sink.check(outcome))
}
