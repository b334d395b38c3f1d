//! Exports other than events: runs, task groups, the provisioner's log, and bills.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, TimestampNanosecondArray};
use serde_json::{Value, json};

use crate::reading::reads_as_the_story;
use crate::support::*;

pub fn parquet_of_the_story() -> Vec<u8> {
    let story = events("p/a", "w", STORY);
    let text = |key: &'static str| {
        (
            key,
            Arc::new(
                story
                    .iter()
                    .map(|event| event[key].as_str())
                    .collect::<StringArray>(),
            ) as ArrayRef,
        )
    };
    let times = TimestampNanosecondArray::from_iter_values(
        story
            .iter()
            .map(|event| event["timestamp"].as_i64().unwrap() * 1_000_000_000),
    );
    let columns = ["eventType", "workerPoolId", "workerId", "taskId"]
        .map(text)
        .into_iter()
        .chain([("timestamp", Arc::new(times) as ArrayRef)]);
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn avro_of_the_story() -> Vec<u8> {
    use apache_avro::types::Value as Avro;
    let keys = ["eventType", "workerPoolId", "workerId", "taskId"];
    let mut fields = keys
        .map(|name| json!({"name": name, "type": "string"}))
        .to_vec();
    fields.push(
        json!({"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-micros"}}),
    );
    let schema = apache_avro::Schema::parse_str(
        &json!({"type": "record", "name": "Root", "fields": fields}).to_string(),
    )
    .unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    for event in events("p/a", "w", STORY) {
        let mut row = keys
            .map(|key| {
                (
                    key.to_owned(),
                    Avro::String(event[key].as_str().unwrap_or("").into()),
                )
            })
            .to_vec();
        row.push((
            "timestamp".into(),
            Avro::TimestampMicros(event["timestamp"].as_i64().unwrap() * 1_000_000),
        ));
        writer.append_value(Avro::Record(row)).unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn parquet_and_avro_are_read() {
    reads_as_the_story(parquet_of_the_story(), "");
    reads_as_the_story(avro_of_the_story(), "");
    has(
        Scratch::new().pipe("waste -", parquet_of_the_story()).out,
        "p/a",
    );
}

pub fn task_group() -> String {
    let run = |id: u32, from: &str, to: &str| {
        let at = |time| format!("2024-01-01T{time}:00.000Z");
        json!({"runId": id, "state": "completed", "workerId": "w", "scheduled": at("00:00"), "started": at(from), "resolved": at(to)})
    };
    let task = |id: &str, runs: Value| json!({"status": {"taskId": id, "provisionerId": "p", "workerType": "a", "runs": runs}, "task": {}});
    let tasks = [
        task(
            "a",
            json!([run(0, "01:00", "01:30"), run(1, "03:00", "04:00")]),
        ),
        task("b", json!([])),
    ];
    format!("{:#}", json!({"taskGroupId": "g", "tasks": tasks}))
}

#[test]
fn the_gaps_in_a_task_group_are_not_idle_time() {
    let scratch = Scratch::with("group.json", task_group());
    let pool = scratch.pool("waste .");
    assert_eq!(
        json!([
            pool["pool"],
            pool["tasks"],
            pool["hours"]["task"],
            pool["hours"]["idle_at_least"],
            pool["hours"]["unknown"]
        ]),
        json!(["p/a", 2, 1.5, 0.0, 1.5])
    );
    has(&scratch.pool("recommend .")["reason"], "only a sample");
}

#[test]
fn records_of_one_run_that_disagree_are_warned_of() {
    let runs = |ends: [i64; 2]| {
        format!(
            "pool,task_id,worker_id,started,resolved\n{}",
            ends.map(|end| format!("p,a,w,{T0},{}\n", T0 + end))
                .concat()
        )
    };
    Scratch::with("runs.csv", runs([60, 900])).says("waste . --strict", 3, "disagree on its times");
    Scratch::with("runs.csv", runs([60, 61])).ok("waste . --strict");
}

#[test]
fn runs_and_tasks_in_separate_files_are_joined() {
    let runs = format!(
        "task_id,run_id,scheduled,started,resolved,worker_id\na,0,{T0},{T0},{0}\u{20},w\na,0,{T0},{T0},{0},w\nb,0,{T0},,{0},\n",
        T0 + 3600
    );
    let scratch = Scratch::with("task_runs.csv", runs);
    scratch.says("waste .", 1, "2 runs name no pool");
    let tasks = [
        json!({"task_id": "a", "task_queue_id": "p/a", "tags": {"label": "x"}}),
        json!({"task_id": "b", "task_queue_id": "p/a", "tags": []}),
    ];
    scratch.write("tasks.json", tasks.map(|task| format!("{task}\n")).concat());
    let pool = scratch.pool("waste . --strict");
    assert_eq!(
        json!([pool["pool"], pool["tasks"], pool["hours"]["task"]]),
        json!(["p/a", 1, 1.0])
    );
}

pub fn service_log(kind: &str, at: i64, more: Value) -> Value {
    let mut fields = json!({"workerPoolId": "p/a", "workerId": "w"});
    fields
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    json!({"Timestamp": (T0 + at) * 1_000_000_000, "Type": kind, "Fields": fields})
}

#[test]
fn the_provisioner_s_log_measures_unlogged_time_in_every_wrapping() {
    let bare = [
        ("worker-requested", -40),
        ("worker-running", 95),
        ("task-claimed", 110),
        ("worker-stopped", 1080),
    ]
    .map(|(kind, at)| service_log(kind, at, json!({})));
    let entries = bare
        .clone()
        .map(|line| json!({"insertId": "a", "jsonPayload": line}));
    let sink = entries.clone().map(|entry| {
        entry
            .to_string()
            .to_lowercase()
            .replace("jsonpayload", "jsonPayload")
            + "\n"
    });
    for text in [
        bare.map(|line| format!("{line}\n")).concat(),
        json!(entries).to_string(),
        sink.concat(),
    ] {
        let scratch = Scratch::with("w.log", log("w", STORY));
        scratch.write("manager.json", text);
        let pool = scratch.pool("waste . --strict");
        assert_eq!(pool["unlogged"]["median_s"], 120.0);
        near(&pool["hours"]["total"], 1000.0 / 3600.0, 1e-4);
    }
}

#[test]
fn the_provisioner_s_estimates_give_its_settings() {
    let estimate = |at| {
        service_log(
            "simple-estimate",
            at,
            json!({"pendingTasks": 0, "minCapacity": 1, "maxCapacity": 7, "scalingRatio": 0.5, "totalIdleCapacity": 0}),
        )
    };
    let scratch = Scratch::with(
        "manager.json",
        (0..20)
            .map(|pass| format!("{}\n", estimate(pass * 50)))
            .collect::<String>(),
    );
    scratch.write("w.log", log("w", STORY));
    let facts = &scratch.pool("simulate .")["facts"];
    let measured = [
        "pass_interval_s",
        "min_capacity",
        "max_capacity",
        "scaling_ratio",
        "provisioner",
    ]
    .map(|name| (&facts[name]["value"], &facts[name]["source"]));
    assert_eq!(
        json!(measured),
        json!([
            [50.0, "measured"],
            [1, "measured"],
            [7, "measured"],
            [0.5, "measured"],
            ["taskcluster", "measured"]
        ])
    );
}

#[test]
fn bills_stand_beside_the_logs() {
    let scratch = Scratch::with("w.log", log("VM-1", "boot 0, ready 60, shutdown 3600"));
    let days =
        "north,vm-1,2024-01-01,4500\nnorth,ghost,2024-01-01,7200\nnorth,old,2023-06-01,9000\n";
    scratch.write(
        "usage.csv",
        format!("zone,instance_id,usage_start_date,uptime\n{days}"),
    );
    scratch.write("costs.csv", "name,zone,instance_id,total_cost,usage_start_date\nvm,north,vm-1,2.5,2024-01-01\ndisk,north,vm-1,0.25,2024-01-01\n");
    let result = scratch.json("waste .");
    assert_eq!(
        result["pools"][0]["invoice"],
        json!({"instances": 1, "uptime_hours": 1.25, "logged_hours": 1.0, "gap_hours": 0.25, "cost": 2.75})
    );
    assert_eq!(
        result["billed_but_never_logged"],
        json!({"instances": 1, "uptime_hours": 2.0, "cost": null, "examples": ["ghost"]})
    );
    has(
        scratch.ok("waste ."),
        "The bill has 1 instance that no log shows",
    );
}
