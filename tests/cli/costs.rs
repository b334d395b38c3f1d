//! Money: by group, by the month, as an order of pools, and where some pools have no price.

use serde_json::{Value, json};

use crate::plain_fleet::{PLAIN, Pool, pushes};
use crate::support::*;

fn column(entries: &Value, key: &str) -> Value {
    entries
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].clone())
        .collect()
}

/// Worked by hand. The first machine lives 4 h, for 1 h of build and 2 h of test. The second lives
/// 2 h for 1 h of build. The third lives 2 h and runs nothing.
fn two_teams() -> Scratch {
    let logs = log(
        "one",
        "boot 0, ready 1800, start 1800 a, finish 5400 a, start 5400 b, finish 12600 b, shutdown 14400",
    ) + &log(
        "two",
        "boot 0, ready 1800, start 1800 c, finish 5400 c, shutdown 7200",
    ) + &log("three", "boot 0, ready 1800, shutdown 7200");
    let scratch = Scratch::with("w.log", logs);
    let run = |(task, worker, start, end, label, team): (&str, &str, i64, i64, &str, &str)| {
        format!(
            "p/a,{task},0,{worker},{T0},{},{},{label},{team},wrong\n",
            T0 + start,
            T0 + end
        )
    };
    let runs = [
        ("a", "one", 1800, 5400, "build", "red"),
        ("b", "one", 5400, 12600, "test", "red"),
        ("c", "two", 1800, 5400, "build", "blue"),
    ];
    scratch.write(
        "runs.csv",
        "pool,task_id,run_id,worker_id,scheduled,started,resolved,label,Team Name,class\n"
            .to_owned()
            + &runs.map(run).concat(),
    );
    scratch
}

#[test]
fn overhead_is_shared_out_by_label_or_by_any_column() {
    let scratch = two_teams();
    let groups = |by: &str| {
        scratch.pool(&format!("waste w.log runs.csv --price 3 --by {by}"))["groups"].take()
    };
    // Build has a third of the first machine, all of the second, and half of the third.
    let labels = groups("label");
    assert_eq!(column(&labels, "key"), json!(["build", "test"]));
    assert_eq!(column(&labels, "cost"), json!([13.0, 11.0]));
    assert_eq!(column(&column(&labels, "hours"), "task"), json!([2.0, 2.0]));
    assert_eq!(
        column(&column(&labels, "wait"), "mean_s"),
        json!([1800.0, 5400.0])
    );

    let teams = groups("team_name");
    assert_eq!(column(&teams, "key"), json!(["red", "blue"]));
    assert_eq!(column(&teams, "cost"), json!([16.5, 7.5]));

    scratch.says(
        "waste w.log runs.csv --by owner",
        2,
        "no run or task has a column `owner`",
    );
    scratch.says("waste w.log --by label", 2, "no task has a label");
}

#[test]
fn every_grouping_adds_up_to_the_bill_and_a_month_follows_the_days() {
    let pool = Pool {
        unlogged: 120,
        ratio: 1.5,
        ..PLAIN
    };
    let played = pool.play(&pushes(9, 30.0, 400.0, false, &mut Dice(1)), 0);
    let scratch = played.saved();
    for by in ["day", "week", "hour-of-week", "region", "label"] {
        let groups = scratch.pool(&format!("waste . --price 2 --by {by}"))["groups"].take();
        let sum = |key| {
            json!(
                groups
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|group| number(&group[key]))
                    .sum::<f64>()
            )
        };
        near(&sum("billed_hours"), played.billed_hours, 0.01);
        near(&sum("cost"), 2.0 * played.billed_hours, 0.02);
    }
    let weeks = scratch.pool("waste . --price 2 --by week")["groups"].take();
    assert_eq!(column(&weeks, "key"), json!(["2024-01-01", "2024-01-08"]));
    let first = scratch.pool("waste . --price 2 --since 2024-01-01 --until 2024-01-08");
    near(&weeks[0]["cost"], number(&first["cost"]), 0.01);
    near(
        &first["cost_per_month"],
        number(&first["cost"]) / 7.0 * 365.25 / 12.0,
        0.05,
    );
    // Most of these days are not on record.
    assert_eq!(
        scratch.pool("waste . --price 2 --since 2023-12-01")["cost_per_month"],
        json!(null)
    );
}

/// One hour at 10, five hours at 1, and three hours with no price.
fn three_pools() -> Scratch {
    let pool = |(name, hours): (&str, i64)| {
        lines(&events(
            name,
            name,
            &format!(
                "boot 0, ready 60, start 60 {name}, finish 1860 {name}, shutdown {}",
                3600 * hours
            ),
        ))
    };
    let scratch = Scratch::with(
        "w.log",
        [("dear", 1), ("big", 5), ("unpriced", 3)]
            .map(pool)
            .concat(),
    );
    scratch.write(
        "c.toml",
        "[[pool]]\nmatch = \"dear\"\nprice = 10\n[[pool]]\nmatch = \"big\"\nprice = 1\n",
    );
    scratch
}

#[test]
fn top_keeps_the_costliest_pools_and_totals_and_gates_cover_all() {
    let scratch = three_pools();
    for command in ["waste", "recommend", "report --out out"] {
        let names =
            |flags: &str| column(&scratch.pools(&format!("{command} w.log {flags}")), "pool");
        assert_eq!(
            names("--config c.toml --top 2"),
            json!(["dear", "unpriced"]),
            "{command}"
        );
        assert_eq!(names("--top 1"), json!(["big"]), "{command}");
    }
    let shown = scratch.ok("waste w.log --config c.toml --top 1");
    has(&shown, "3 pools were billed for 9.00 h");
    has(&shown, "--top leaves out unpriced and big");
    scratch.says(
        "waste w.log --config c.toml --top 1 --fail-over 85%",
        3,
        "big has 90% overhead",
    );

    // The next report knows of the pools that were left out.
    scratch.ok("report w.log --out out --top 1");
    let next = scratch.json("report w.log --out out --previous out/report.json");
    let news = next["news"]["pools"].as_array().unwrap();
    assert!(news.iter().all(|pool| pool["new_advice"] == json!([])));
    assert_eq!(next["news"]["findings"]["new"], json!([]));
}

#[test]
fn a_pool_with_no_price_leaves_the_others_their_money() {
    let scratch = three_pools();
    let totals = scratch.json("report w.log --config c.toml --out out")["totals"].take();
    assert_eq!(
        (&totals["cost"], &totals["priced"]["cost"]),
        (&json!(null), &json!(15.0))
    );
    has(
        scratch.read("out/report.md"),
        "The cost of the pools with a price was 15.00 units. There is no price for unpriced.",
    );
}

#[test]
fn the_headline_adds_up_with_unlogged_time() {
    has(
        three_pools().ok("report w.log --out out --unlogged 20m"),
        "billed for 10.0 h: 1.5 h of tasks, 7.5 h of overhead and 1.0 h of unlogged time and rounding",
    );
}

#[test]
fn a_window_past_a_store_s_end_is_told_when_the_data_ends() {
    let scratch = three_pools();
    scratch.ok("ingest w.log --store store");
    for command in ["waste", "recommend", "report --out out", "compare"] {
        scratch.says(
            &format!("{command} store --since 7d"),
            1,
            "ends on 2024-01-01",
        );
    }
}
