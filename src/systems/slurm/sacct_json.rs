//! `sacct --json`, turned into the rows of `sacct`'s table.

use serde_json::Value;

use super::sacct::{self, ALLOC_TRES, ELAPSED, MAX_RSS, NODE_LIST, SLUID, TOTAL_CPU};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::{Cell, Row};
use crate::source::sink::Sink;

pub(super) fn read(job: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    job.get("time")?.get("submission")?;
    let id = id(job)?;
    sink.recognise(sacct::TABLE.format);
    let outcome = read_job(job, &id, sink);
    Some(sink.check(outcome))
}

/// From 23.02 a number may be an object, which says whether it is set.
fn number(value: &Value) -> Option<i64> {
    let is_set = value["set"] != false && value["infinite"] != true;
    Cell::json(value.get("number").unwrap_or(value))
        .whole()
        .filter(|_| is_set)
}

/// As the table spells it, so that both forms of one job count once.
fn id(job: &Value) -> Option<String> {
    let parent = |kind: &str| number(&job[kind]["job_id"]).filter(|&id| id > 0);
    let own = number(job.get("job_id")?)?;
    let waiting = job["array"]["task"]
        .as_str()
        .filter(|tasks| !tasks.is_empty());
    Some(
        match (parent("array"), number(&job["array"]["task_id"]), waiting) {
            (Some(array), _, Some(tasks)) => format!("{array}_[{tasks}]"),
            (Some(array), Some(task), None) => format!("{array}_{task}"),
            _ => match parent("het").zip(number(&job["het"]["job_offset"])) {
                Some((leader, part)) => format!("{leader}+{part}"),
                None => own.to_string(),
            },
        },
    )
}

/// The count of one kind in a list of trackable resources.
fn resource(list: &Value, kind: &str) -> Option<i64> {
    number(&list.as_array()?.iter().find(|item| item["type"] == kind)?["count"])
}

/// The microseconds can be more than a second's worth.
fn cpu_seconds(job_or_step: &Value) -> f64 {
    let part = |unit: &str| number(&job_or_step["time"]["total"][unit]).unwrap_or(0) as f64;
    part("seconds") + part("microseconds") / 1e6
}

fn read_job(job: &Value, id: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let steps = job["steps"].as_array().map_or(&[][..], Vec::as_slice);
    let given_or_asked = |kind| {
        resource(&job["tres"]["allocated"], kind).or(resource(&job["tres"]["requested"], kind))
    };
    // Slurm 22.05 leaves the job's own total at 0, and its table cuts the sum to milliseconds.
    let cpu = cpu_seconds(job).max(steps.iter().map(cpu_seconds).sum());
    let cpu = if cpu > 0.0 {
        Cell::Float((cpu * 1e3).floor() / 1e3)
    } else {
        Cell::Empty
    };
    // What a step "requested" of memory is what it used.
    let tasks = |step: &Value| number(&step["tasks"]["count"]);
    let of_all_tasks = |step: &Value| {
        let largest = resource(&step["tres"]["requested"]["max"], "mem")?;
        Some(largest.saturating_mul(tasks(step).unwrap_or(1).max(1)))
    };
    let peak = steps.iter().filter_map(of_all_tasks).max();
    let memory = given_or_asked("mem")
        .map(|mebibytes| format!("mem={mebibytes}M"))
        .unwrap_or_default();
    let state = job["state"].get("current").unwrap_or(&job["state"]);
    let whole = |number: Option<i64>| number.map_or(Cell::Empty, Cell::Integer);
    let time = |key: &str| {
        whole(number(&job["time"][key]).filter(|&at| at > 0 && at < i64::from(u32::MAX - 1)))
    };
    let class = job
        .as_object()
        .into_iter()
        .flatten()
        .find(|(key, _)| sink.dialect.is_class(key));
    let says_so = |state: &&Value| *state.get(0).unwrap_or(state) == super::sacct::OUT_OF_MEMORY;
    let state = steps
        .iter()
        .map(|step| &step["state"])
        .find(says_so)
        .unwrap_or(state);
    let cells = [
        (Column::JobId, Cell::text(id)),
        (Column::Pool, Cell::json(&job["partition"])),
        (Column::Program, Cell::json(&job["name"])),
        (Column::User, Cell::json(&job["user"])),
        (
            Column::Class,
            class.map_or(Cell::Empty, |(_, value)| Cell::json(value)),
        ),
        (Column::State, Cell::json(state.get(0).unwrap_or(state))),
        (Column::Submit, time("submission")),
        (Column::Scheduled, time("eligible")),
        (Column::Started, time("start")),
        (Column::Resolved, time("end")),
        (
            Column::Cores,
            whole(given_or_asked("cpu").or(number(&job["required"]["CPUs"]))),
        ),
        (Column::Priority, whole(number(&job["priority"]))),
        (ELAPSED, whole(number(&job["time"]["elapsed"]))),
        (NODE_LIST, Cell::json(&job["nodes"])),
        (ALLOC_TRES, Cell::text(&memory)),
        (TOTAL_CPU, cpu),
        (MAX_RSS, whole(peak)),
        (Column::Tasks, whole(steps.iter().filter_map(tasks).max())),
        (SLUID, Cell::json(&job["sluid"])),
    ];
    sacct::sacct(&Row::new(&cells), sink)
}
