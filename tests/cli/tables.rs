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
    says(csv.replace(":00 UTC", ""), 0, "times without seconds");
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
