//! Tables as BigQuery exports them and as people save them.

use serde_json::{Value, json};

use crate::reading::reads_as_the_story;
use crate::support::*;

fn rows() -> Vec<Vec<String>> {
    table(&events("p/a", "w", STORY))
}

fn objects() -> Vec<Value> {
    let rows = rows();
    rows[1..]
        .iter()
        .rev()
        .map(|row| {
            rows[0]
                .iter()
                .zip(row)
                .filter(|(_, cell)| !cell.is_empty())
                .map(|(k, v)| (k.clone(), v.clone()))
                .collect()
        })
        .collect()
}

#[test]
fn bigquery_s_csv_json_lines_and_array_agree() {
    let csv = joined(&rows(), ",");
    reads_as_the_story(&csv, "");
    reads_as_the_story(csv.replace(" UTC", ".000000 UTC"), "");
    reads_as_the_story(csv.replace(" UTC", ""), "");
    reads_as_the_story(csv.repeat(2), "");
    reads_as_the_story(
        objects()
            .iter()
            .map(|row| format!("{row}\n"))
            .collect::<String>(),
        "",
    );
    reads_as_the_story(json!(objects()).to_string(), "");
    reads_as_the_story(format!("{:#}", json!(objects())), "");
}

#[test]
fn rest_rows_take_their_names_from_the_schema() {
    let fields: Vec<Value> = rows()[0].iter().map(|name| json!({"name": name})).collect();
    let row = |event: &Value| {
        let cell = |name: &String| {
            if name == "timestamp" {
                json!({"v": format!("{:E}", number(&event[name]))})
            } else {
                json!({"v": event[name]})
            }
        };
        json!({"f": rows()[0].iter().map(cell).collect::<Vec<_>>()})
    };
    let listed: Vec<Value> = events("p/a", "w", STORY).iter().map(row).collect();
    reads_as_the_story(
        json!({"rows": listed, "schema": {"fields": fields}}).to_string(),
        "",
    );
    Scratch::with("rows.json", json!({"rows": listed}).to_string()).says("waste .", 1, "no schema");
}

#[test]
fn a_table_as_people_save_it_gives_the_same_result() {
    let csv = joined(&rows(), ",");
    for separator in [";", "\t", "|", " , "] {
        reads_as_the_story(joined(&rows(), separator), "");
    }
    reads_as_the_story(format!("\u{feff}{}", csv.replace('\n', "\r\n")), "");
    reads_as_the_story(
        format!(
            "\"Worker events, week 1\n,,,\n\n{}",
            csv.replace('\n', "\n,,,,,,,,\n\n")
        ),
        "",
    );
    reads_as_the_story(
        csv.replace("workerPoolId", "Worker Pool ID")
            .replace("eventType", "EVENT_TYPE"),
        "",
    );
    reads_as_the_story(
        joined(
            &rows()
                .into_iter()
                .map(|row| row.iter().rev().map(|cell| format!("\"{cell}\"")).collect())
                .collect::<Vec<_>>(),
            ",",
        ),
        "",
    );
    reads_as_the_story(csv.replace("workerPoolId", "queue"), "--column pool=queue");
    reads_as_the_story(
        joined(&rows()[1..], ";"),
        &format!("--columns {}", rows()[0].join(",")),
    );
    reads_as_the_story(
        csv.replace("2024-01-01", "1/1/2024").replace(" UTC", ""),
        "",
    );
}

#[test]
fn zoneless_times_are_utc_unless_a_zone_is_given() {
    let scratch = Scratch::with("e.csv", joined(&rows(), ",").replace(" UTC", ""));
    assert_eq!(
        scratch.json("timeline .")["instances"][0]["start"],
        "2024-01-01T00:00:00Z"
    );
    assert_eq!(
        scratch.json("timeline . --timezone Asia/Tokyo")["instances"][0]["start"],
        "2023-12-31T15:00:00Z"
    );
}

#[test]
fn day_and_month_are_never_guessed() {
    let csv = joined(&rows(), ",")
        .replace("2024-01-01", "03/04/2024")
        .replace(" UTC", "");
    let scratch = Scratch::with("e.csv", &csv);
    scratch.says(
        "waste e.csv",
        1,
        "e.csv:2: timestamp `03/04/2024 00:00:00` could be day/month or month/day",
    );
    assert_eq!(
        scratch.json("timeline . --date-order dmy")["instances"][0]["start"],
        "2024-04-03T00:00:00Z"
    );
    scratch.write(
        "e.csv",
        csv + "03/25/2024 00:00:00,,,instanceBoot,,v,p/a,,\n",
    );
    assert_eq!(
        scratch.json("timeline .")["instances"][0]["start"],
        "2024-03-04T00:00:00Z"
    );
}

#[test]
fn a_fence_a_total_or_a_row_of_units_loses_nothing() {
    let csv = joined(&rows(), ",");
    let clean = Scratch::with("e.csv", &csv).pools("waste e.csv");
    let units = csv.replacen('\n', "\n(UTC),,,,,,,,\n", 1);
    for text in [
        format!("```csv\n{csv}```\n"),
        format!("{csv}Total,,,,,,,,15\n"),
        units,
    ] {
        assert_eq!(
            Scratch::with("e.csv", text).pools("waste e.csv --strict"),
            clean
        );
    }
}

#[test]
fn a_spreadsheet_s_damage_is_named() {
    let csv = joined(&rows(), ",");
    let says = |text: String, code, message| {
        drop(Scratch::with("e.csv", text).says("waste e.csv", code, message))
    };
    says(
        csv.replace(",w,", ",1.23E+18,"),
        1,
        "e.csv:2: worker_id `1.23E+18` was turned into a number",
    );
    says(
        csv.replace("2024-01-01 00:00:00 UTC", "45292.5"),
        1,
        "a spreadsheet's day number",
    );
    let seconds = regex::Regex::new(r":\d\d UTC").unwrap();
    says(
        seconds.replace_all(&csv, "").into(),
        0,
        "times without seconds",
    );
    says(
        csv.replace("workerPoolId", "queue"),
        1,
        "lacks the column pool or worker_type: name yours with --column FIELD=NAME",
    );
    says(
        csv.replacen("workerReady", "workerReady.", 1),
        0,
        "event_type `workerReady.` is not a worker event",
    );
    says(
        format!("pool,task_id,scheduled,duration_s\np,a,{T0},n/a\n"),
        1,
        "e.csv:2: duration_s is missing",
    );
    says(
        csv.replace("region", "workerId"),
        1,
        "two columns are named worker_id",
    );
    says(
        csv[..csv.len() - 5].into(),
        0,
        "e.csv:16: the row has 7 cells and the header 9",
    );
    says(
        csv.clone() + &csv.lines().nth(1).unwrap().repeat(2),
        0,
        "e.csv:17: the row has 17 cells",
    );
    says(
        format!("pool;task_id;scheduled;duration_s\np;a;{T0};1,234\n"),
        1,
        "decimal comma or a thousands separator",
    );
}

#[test]
fn a_json_row_that_lacks_a_key_is_malformed() {
    let mut rows = objects();
    rows[3].as_object_mut().unwrap().remove("workerId");
    Scratch::with(
        "e.json",
        rows.iter()
            .map(|row| format!("{row}\n"))
            .collect::<String>(),
    )
    .says("waste .", 0, "e.json:4: as worker events it lacks");
}

#[test]
fn exactly_a_hundred_rows_draws_a_warning() {
    let events: Vec<Value> = (0..50)
        .flat_map(|worker| events("p/a", &format!("w{worker}"), "boot 0, ready 5"))
        .collect();
    Scratch::with("e.csv", joined(&table(&events), ",")).says("waste .", 0, "--max_rows");
}

#[test]
fn decimal_commas_are_read_where_they_are_plain() {
    let scratch = Scratch::with(
        "w.csv",
        format!("pool;task_id;scheduled;duration_s\np;a;{T0},5;1800,25\np;b;{T0};1.799,75\n"),
    );
    assert_eq!(
        scratch.pool("simulate w.csv")["candidate"]["phase_hours"]["task"],
        1.0
    );
}

#[test]
fn a_column_can_be_named_by_its_path_and_a_row_without_it_is_malformed() {
    let row = |id: &str| json!({"job": {"id": id, "on": {"pool": "p"}}, "tries": [{"at": T0, "took": 60}]});
    let lacking = json!({"job": {"on": {"pool": "p"}}, "tries": [{"at": T0, "took": 60}]});
    let scratch = Scratch::with(
        "t.jsonl",
        format!("{lacking}\n{}\n{}\n", row("a"), row("b")),
    );
    let ran = scratch.says(
        "query 'SELECT pool, task_id FROM runs' t.jsonl --format csv --column task_id=job.id \
         --column pool=job.on.pool --column scheduled=tries.0.at --column duration=tries.0.took",
        0,
        "t.jsonl:1: as run table it lacks the column task_id",
    );
    assert_eq!(ran.out, "pool,task_id\np,a\np,b\n");
}

#[test]
fn a_run_id_of_any_size_is_kept_whole_through_a_store() {
    let rows = ["29679449123", "29679449124"].map(|run| format!("p,t,{run},{T0},60\n"));
    let scratch = Scratch::with(
        "t.csv",
        format!(
            "pool,task_id,run_id,scheduled,duration_s\n{}",
            rows.concat()
        ),
    );
    scratch.ok("ingest t.csv --store store --strict");
    assert_eq!(
        scratch.ok("query 'SELECT run_id FROM runs' store --format csv"),
        "run_id\n29679449123\n29679449124\n"
    );
}

#[test]
fn a_stray_quote_costs_its_own_line_and_names_it() {
    let table = |labels: &[(usize, &str)]| {
        let label = |row: usize| {
            labels
                .iter()
                .find(|(at, _)| *at == row)
                .map_or("plain", |(_, label)| label)
        };
        let rows = (2..9000).map(|row| format!("p,t{row},{T0},60,{}\r\n", label(row)));
        let scratch = Scratch::with(
            "t.csv",
            "pool,task_id,scheduled,duration_s,label\r\n".to_owned() + &rows.collect::<String>(),
        );
        let inputs = scratch.json("ingest t.csv --store store")["inputs"].take();
        let lines: Vec<f64> = inputs["first_malformed"]
            .as_array()
            .unwrap()
            .iter()
            .map(|problem| number(&problem["line"]))
            .collect();
        (8998.0 - number(&inputs["kept"]["runs"]), lines)
    };
    assert_eq!(table(&[(7000, "\"smoke")]), (1.0, vec![7000.0]));
    assert_eq!(table(&[(8999, "\"smoke")]), (1.0, vec![8999.0]));
    assert_eq!(table(&[(5, "\"smoke"), (9, "\"a, b\"")]), (1.0, vec![5.0]));
    assert_eq!(table(&[(5, "\"smoke"), (9, "test\"")]), (1.0, vec![5.0]));
    assert_eq!(
        table(&[(5, "\"two \"\"good\"\"\r\nlines\""), (9, "5\" disk")]),
        (0.0, vec![])
    );
}

#[test]
fn a_row_that_gives_no_record_is_counted() {
    let rows =
        ["instance-boot", "WORKER_READY", "task-claimed"].map(|kind| format!("{T0},p,w,{kind}\n"));
    let scratch = Scratch::with(
        "t.csv",
        format!("time,pool,worker_id,event\n{}", rows.concat()),
    );
    scratch.says(
        "waste t.csv",
        0,
        "Kept 2 events; 0 repeats, 1 row of no use here, 0 malformed",
    );
}

#[test]
fn a_listing_warns_until_all_its_pages_are_there() {
    let run = |id: usize| json!({"pool": "p", "task_id": id, "scheduled": T0, "duration_s": 60});
    let kinds = [
        (
            json!({"items_available": 3, "offset": 0}),
            json!({"items_available": 3, "offset": 2}),
        ),
        (json!({"meta": {"total": 3}}), json!({"meta": {"total": 3}})),
        (
            json!({"offset": 0, "limit": 2}),
            json!({"offset": 2, "limit": 2}),
        ),
        (json!({"nextPageToken": "x"}), json!({})),
        (
            json!({"taskGroupId": "g", "continuationToken": "x"}),
            json!({"taskGroupId": "g"}),
        ),
    ];
    for (mut first, mut last) in kinds {
        (first["items"], last["items"]) = (json!([run(1), run(2)]), json!([run(3)]));
        let scratch = Scratch::with("twice", format!("{first}\n{first}\n"));
        scratch.says("ingest twice --store a --strict", 3, "pages too");
        scratch.write("all", format!("{first:#}{last:#}"));
        scratch.ok("ingest all --store b --strict");
    }
}
