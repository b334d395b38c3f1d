//! Buildbot: Mozilla's buildjson, and the REST API's builds and build requests.
//!
//! A request is a task and each build of it a run. Requests and builds may come in separate files,
//! so they are joined later, when records are linked.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::record::{PoolId, Records, Run, TaskId, WorkerId};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::{Cell, Row, intern};
use crate::source::sink::Sink;
use crate::source::tables::{self, pool_of_host};

const RESULTS: [&str; 7] = [
    "success",
    "warnings",
    "failure",
    "skipped",
    "exception",
    "retry",
    "cancelled",
];

/// The pool of the workers that an export gives only by number.
const NUMBERED: &str = "worker";

/// The master's log names workers, so builds that only number them would count each machine a
/// second time. Takes those builds off their workers, and says so.
pub(super) fn unplace_numbered(records: &mut Records) -> Option<String> {
    let buildbot = super::NAME;
    let events = records
        .events
        .iter()
        .filter(|event| event.software == buildbot);
    let logged: BTreeSet<PoolId> = events.map(|event| event.pool).collect();
    if logged.is_empty() || records.runs.iter().any(|run| logged.contains(&run.pool)) {
        return None;
    }
    let mut unplaced = 0;
    for run in &mut records.runs {
        if run.software == buildbot && &records.names[run.pool] == NUMBERED {
            run.worker = WorkerId::default();
            unplaced += 1;
        }
    }
    (unplaced > 0).then(|| {
        records.order();
        format!(
            "{unplaced} builds give their worker only by number, so they cannot be matched with \
             twistd.log, and their hours are left out: export them again with \
             `?property=workername&property=buildername`"
        )
    })
}

pub(super) fn read(item: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let has = |key: &str| item.get(key).is_some();
    let (request, times, result) = match () {
        _ if has("builder_id") && has("starttime") => (
            &item["request_ids"][0],
            ["requesttime", "starttime", "endtime"],
            "result",
        ),
        _ if has("buildrequestid") && has("buildid") => (
            &item["buildrequestid"],
            ["", "started_at", "complete_at"],
            "results",
        ),
        _ if has("buildrequestid") => (&item["buildrequestid"], ["submitted_at", "", ""], ""),
        _ => return None,
    };
    sink.recognise("Buildbot builds");
    let outcome = run(item, request, times, result, sink);
    Some(sink.check(outcome))
}

fn run(
    item: &Value,
    request: &Value,
    times: [&str; 3],
    result: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    // The REST API gives each property as a pair of value and source.
    let property = |key: &str| {
        Some(&item["properties"][key])
            .and_then(|value| value.get(0).unwrap_or(value).as_str())
            .map(|text| text.trim().to_owned())
    };
    let whole = |value: &Value| Cell::json(value).whole();
    let numbered = |kind: &str, keys: [&str; 2]| {
        keys.iter()
            .find_map(|&key| whole(&item[key]))
            .map(|id| format!("{kind}-{id}"))
    };
    let worker = property("slavename")
        .or_else(|| property("workername"))
        .or_else(|| numbered(NUMBERED, ["slave_id", "workerid"]))
        .unwrap_or_default();
    let builder = property("buildername")
        .or_else(|| numbered("builder", ["builder_id", "builderid"]))
        .unwrap_or_default();
    let task = whole(request)
        .map(|id| format!("request-{id}"))
        .or_else(|| numbered("build", ["id", "buildid"]))
        .unwrap_or_default();

    let columns = [Column::Scheduled, Column::Started, Column::Resolved];
    let cells: Vec<_> = columns
        .into_iter()
        .zip(times.map(|key| Cell::json(&item[key])))
        .collect();
    let row = Row::new(&cells);
    let [scheduled, started, resolved] = columns.map(|column| row.time(column, sink));
    let mut name = |text: &str| intern(text, Column::WorkerId, sink);
    let reason = name(
        whole(&item[result])
            .and_then(|code| RESULTS.get(usize::try_from(code).ok()?))
            .unwrap_or(&""),
    )?;
    let run = Run {
        pool: PoolId(name(pool_of_host(&worker))?),
        // New instances take over old names.
        worker: WorkerId(name(&property("aws_instance_id").unwrap_or(worker))?),
        task: TaskId(name(&task)?),
        label: name(&builder)?,
        builder: name(&builder)?,
        state: reason,
        reason,
        priority: whole(&item["priority"]),
        scheduled: scheduled?,
        started: started?,
        resolved: resolved?,
        software: super::NAME,
        ..Run::default()
    };
    tables::push_run(run, sink)
}
