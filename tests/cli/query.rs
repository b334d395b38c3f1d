//! SQL, and every named query against an answer worked by hand.

use serde_json::{Value, json};

use crate::support::*;

/// The story, an unused instance in the south, and run records for one of the tasks and one that
/// never ran.
fn small() -> Scratch {
    let scratch = Scratch::with(
        "in/w.log",
        log("w", STORY) + &log("v", "boot 0, ready 180, shutdown 360").replace("north", "south"),
    );
    let runs = format!(
        "p/a,a,0,x,{},{},{},w\np/a,never,0,,{T0},,{},\n",
        T0 - 10,
        T0 + 110,
        T0 + 310,
        T0 + 5
    );
    scratch.write(
        "in/squeue.txt",
        "1|1.50G|0|(Priority)|small|(null)|5\n8|62.50G|10G|Resources|big|instancetype=large|9\n",
    );
    scratch.write(
        "in/runs.csv",
        format!("pool,task_id,run_id,label,scheduled,started,resolved,worker_id\n{runs}"),
    );
    scratch
}

fn rows(scratch: &Scratch, query: &str) -> Value {
    let rows = scratch.json(&format!("query {query} in"))["rows"].take();
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| {
            row.as_object()
                .unwrap()
                .values()
                .cloned()
                .collect::<Value>()
        })
        .collect()
}

#[test]
fn every_named_query_gives_the_known_answer() {
    let scratch = small();
    let at = |time: &str| format!("2024-01-01T00:{time}Z");
    let answers = json!({
        "time-to-shutdown": [["p/a", 1, 195.0, 195.0, 0.054167]],
        "tasks-per-instance": [["p/a", 0, 1], ["p/a", 2, 1]],
        "slowest-bootstraps": [["p/a", "south", "small", 1, 180.0, 180.0, 180.0], ["p/a", "north", "small", 1, 100.0, 100.0, 100.0]],
        "unused-instances": [["p/a", "v", at("00:00"), 360.0]],
        "longest-idle-spells": [
            ["p/a", "v", "unused", at("03:00"), 180.0], ["p/a", "w", "final_idle", at("15:05"), 95.0],
            ["p/a", "w", "idle", at("01:40"), 10.0], ["p/a", "w", "idle", at("06:40"), 5.0],
        ],
        "wait-by-hour": [["p/a", 23, 1, 120.0, 120.0]],
        "task-worker": [
            ["p/a", "w", "bootstrap", at("00:00"), 100.0], ["p/a", "w", "idle", at("01:40"), 10.0], ["p/a", "w", "task", at("01:50"), 200.0],
            ["p/a", "w", "reboot", at("05:10"), 90.0], ["p/a", "w", "idle", at("06:40"), 5.0], ["p/a", "w", "task", at("06:45"), 400.0],
            ["p/a", "w", "final_reboot", at("13:25"), 100.0], ["p/a", "w", "final_idle", at("15:05"), 95.0],
        ],
        "waiting-jobs": [["big", 9, "large", 8, 64000.0, "PENDING (Resources)"], ["small", 5, null, 1, 1536.0, "PENDING (Priority)"]],
        "hours-by-phase": [
            ["p/a", "bootstrap", 0.077778], ["p/a", "final_idle", 0.026389], ["p/a", "final_reboot", 0.027778], ["p/a", "idle", 0.004167],
            ["p/a", "reboot", 0.025], ["p/a", "task", 0.166667], ["p/a", "unused", 0.05],
        ],
    });
    let listed = scratch.json("query --list")["queries"].take();
    assert_eq!(
        listed.as_array().unwrap().len(),
        std::fs::read_dir(project("queries"))
            .unwrap()
            .filter(|entry| entry
                .as_ref()
                .unwrap()
                .path()
                .extension()
                .is_some_and(|ending| ending == "sql"))
            .count()
    );
    for name in listed
        .as_array()
        .unwrap()
        .iter()
        .map(|query| query["name"].as_str().unwrap())
    {
        assert_eq!(
            rows(&scratch, &format!("{name} --param task_id=b")),
            answers[name],
            "{name}"
        );
    }
}

#[test]
fn runs_come_from_records_and_logs_with_nulls_where_unknown() {
    let got = rows(
        &small(),
        "'SELECT task_id, worker_id, label, started IS NULL AS unstarted, duration_s, wait_s FROM \
         runs ORDER BY task_id'",
    );
    assert_eq!(
        got,
        json!([
            ["a", "w", "x", false, 200.0, 120.0],
            ["b", "w", null, false, 400.0, null],
            ["never", null, null, true, null, null]
        ])
    );
}

#[test]
fn totals_equal_those_of_waste_in_any_window() {
    let scratch = Scratch::new();
    scratch.copy(&project("fixtures/fleet"), "in");
    for flags in [
        "",
        "--since 2025-03-04T15:00:00Z --until 2025-03-06 --billing-unit 1h",
    ] {
        let flags = format!("--pool demo/win-test {flags}");
        let waste = scratch.pool(&format!("waste in {flags}"));
        let got = rows(
            &scratch,
            &format!(
                "'SELECT count(*) AS n, sum(tasks) AS t, sum(billed_hours) AS b, \
                 sum(final_idle_hours) AS f FROM instances' {flags}"
            ),
        );
        for (place, key) in ["/instances", "/tasks", "/billed_hours", "/hours/final_idle"]
            .into_iter()
            .enumerate()
        {
            near(&got[0][place], number(waste.pointer(key).unwrap()), 1e-5);
        }
        near(
            &rows(
                &scratch,
                &format!("'SELECT sum(hours) FROM phases' {flags}"),
            )[0][0],
            number(&waste["hours"]["total"]),
            1e-5,
        );
        assert_eq!(
            rows(&scratch, &format!("'SELECT count(*) FROM runs' {flags}"))[0][0],
            waste["tasks"]
        );
    }
}

#[test]
fn a_result_written_as_parquet_reads_back() {
    let scratch = small();
    scratch.ok("query 'SELECT * FROM events' in --parquet events.parquet");
    assert_eq!(
        scratch.pools("waste events.parquet"),
        scratch.pools("waste in/w.log")
    );
}

#[test]
fn dates_compare_files_load_and_parameters_stay_text() {
    let scratch = small();
    assert_eq!(
        rows(
            &scratch,
            "\"SELECT count(*) FROM events WHERE timestamp >= '2024-01-01 00:15:00'\""
        ),
        json!([[2]])
    );
    scratch.says(
        "query time-to-shutdown in --pool nope",
        1,
        "no pool matches",
    );
    scratch.write(
        "mine.sql",
        "-- $unset\nSELECT $word AS word, '$kept' AS kept, count(*) * 2 AS n FROM instances",
    );
    assert_eq!(
        rows(&scratch, "mine.sql --param \"word=' OR 1 --\""),
        json!([["' OR 1 --", "$kept", 4]])
    );
    insta::assert_snapshot!(
        ["table", "csv", "markdown"]
            .map(|format| scratch.ok(&format!("query time-to-shutdown in --format {format}")))
            .join("\n")
    );
}

#[test]
fn a_mistake_is_named_before_anything_is_read() {
    let scratch = Scratch::new();
    let says = |query: &str, message: &str| {
        assert!(
            scratch
                .says(&format!("query {query} missing"), 2, message)
                .err
                .len()
                < 400
        )
    };
    says(
        "'SELECT hourz FROM phases'",
        "phases has pool, worker_id, region",
    );
    says(
        "'SELECT * FROM lives'",
        "The tables are events, runs, instances, phases",
    );
    says("'SELEC 1'", "SELEC");
    says("slowest", "--list");
    says("task-worker", "--param task_id=VALUE");
    has(scratch.ok("query --schema"), "time_to_shutdown_s");
}

/// Pool `a` has runs of 10, 30 and 30 s. Pool `b` has one of 10 s, and `c` one that never started.
fn five_runs() -> Scratch {
    let run = |pool: &str, task: &str, priority: &str, seconds: i64| {
        format!("{pool},{task},{priority},{T0},{T0},{}\n", T0 + seconds)
    };
    let runs = [
        "pool,task_id,priority,scheduled,started,resolved\n".to_owned(),
        run("a", "t1", "1", 10),
        run("a", "t2", "2", 30),
        run("a", "t3", "", 30),
        run("b", "t4", "7", 10),
        format!("c,t5,2,{T0},,\n"),
    ];
    Scratch::with("in/runs.csv", runs.concat())
}

fn answer(scratch: &Scratch, sql: &str) -> Value {
    scratch.write("asked.sql", sql);
    rows(scratch, "asked.sql")
}

#[test]
fn an_outer_join_keeps_the_rows_that_its_other_conditions_leave_alone() {
    let sql = "SELECT p.pool, count(r.task_id) FROM (SELECT DISTINCT pool FROM runs) p \
               LEFT JOIN runs r ON r.pool = p.pool AND r.duration_s > 20 GROUP BY 1";
    assert_eq!(
        answer(&five_runs(), sql),
        json!([["a", 2], ["b", 0], ["c", 0]])
    );
}

#[test]
fn a_window_over_aggregates_sees_every_group() {
    let sql = "SELECT pool, sum(1), 100 * sum(duration_s) / sum(sum(duration_s)) OVER () \
               FROM runs GROUP BY pool";
    assert_eq!(
        answer(&five_runs(), sql),
        json!([["a", 3, 87.5], ["b", 1, 12.5], ["c", 1, null]])
    );
}

#[test]
fn a_running_figure_takes_in_ties_unless_it_counts_rows() {
    let sql = "SELECT avg(duration_s) OVER (ORDER BY duration_s), \
               sum(duration_s) OVER (ORDER BY duration_s, task_id ROWS 1 PRECEDING) \
               FROM runs ORDER BY task_id";
    assert_eq!(
        answer(&five_runs(), sql),
        json!([
            [10.0, 10.0],
            [20.0, 40.0],
            [20.0, 60.0],
            [10.0, 20.0],
            [20.0, 30.0]
        ])
    );
}

#[test]
fn a_null_is_unknown_and_sorts_last() {
    let scratch = five_runs();
    let sql = "SELECT 3 NOT IN (SELECT priority FROM runs), 7 IN (SELECT priority FROM runs)";
    assert_eq!(answer(&scratch, sql), json!([[null, true]]));
    assert_eq!(
        answer(
            &scratch,
            "SELECT DISTINCT priority FROM runs ORDER BY 1 DESC"
        ),
        json!([[7], [2], [1], [null]])
    );
}

#[test]
fn arithmetic_is_exact_or_fails() {
    let scratch = five_runs();
    assert_eq!(
        answer(
            &scratch,
            "SELECT -7 // 2, -7 % 2, 3 * 0.1 = 0.3, floor(49 / 49), 2.7::INT"
        ),
        json!([[-3, -1, true, 1.0, 3]])
    );
    scratch.says(
        "query 'SELECT priority * 9223372036854775807 FROM runs' in",
        1,
        "overflows 64 bits",
    );
}

#[test]
fn a_column_with_no_alias_is_titled_by_what_it_reads() {
    let sql = "SELECT count(*), sum(duration_s) / 2, min(priority), max(priority) FROM runs";
    assert_eq!(
        five_runs().ok(&format!("query '{sql}' in --format csv")),
        "len,duration_s,min(priority),max(priority)\n5,40.0,1,7\n"
    );
}

#[test]
fn sql_may_start_with_a_comment_and_a_mistyped_flag_is_not_sql() {
    let scratch = five_runs();
    assert_eq!(
        rows(&scratch, "'-- All.\nSELECT count(*) FROM runs'"),
        json!([[5]])
    );
    scratch.says("query --lsit", 2, "lists the flags");
}

#[test]
fn what_is_not_allowed_is_refused_by_name_before_anything_is_read() {
    let scratch = Scratch::new();
    let doubling: String = (0..60)
        .map(|step| format!(", a{step} + a{step} AS a{}", step + 1))
        .collect();
    let cases = [
        (
            "SELECT pool FROM runs GROUP BY CUBE (pool)".to_owned(),
            "CUBE",
        ),
        (
            "SELECT pool FROM runs TABLESAMPLE (5 PERCENT)".to_owned(),
            "TABLESAMPLE",
        ),
        (
            "SELECT pool FROM runs USING SAMPLE 5".to_owned(),
            "USING SAMPLE",
        ),
        (
            "SELECT 1 FROM runs r ASOF JOIN runs s ON r.started > s.started".to_owned(),
            "ASOF JOIN",
        ),
        ("SELECT first(pool) FROM runs".to_owned(), "use arg_min"),
        (format!("SELECT 1{}", "+1".repeat(16_000)), "too many parts"),
        (
            format!("SELECT 1{} IS DISTINCT FROM 1", "+1".repeat(16_000)),
            "too many parts",
        ),
        (
            format!("SELECT 1{}", " UNION SELECT 1".repeat(2000)),
            "too many parts",
        ),
        (format!("SELECT 1 AS a0{doubling}"), "too many parts"),
        (format!("SELECT {}1", "(".repeat(9000)), "nested too deeply"),
    ];
    for (sql, message) in cases {
        scratch.write("asked.sql", sql);
        scratch.says("query asked.sql missing", 2, message);
    }
}
