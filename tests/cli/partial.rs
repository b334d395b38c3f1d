//! Histories of the [second simulator](crate::plain_fleet) with a part of their records left out.

use crate::plain_fleet::{DAY, PLAIN, Pool, pushes};
use crate::policies::{played, usual_work};
use crate::support::*;

/// The header, and the rows that `keep` accepts by their number and text.
fn only(table: &str, keep: impl Fn(usize, &str) -> bool) -> String {
    let rows = table.lines().enumerate();
    rows.filter(|&(number, row)| number == 0 || keep(number, row))
        .map(|(_, row)| format!("{row}\n"))
        .collect()
}

#[test]
fn runs_give_the_tasks_of_machines_whose_events_name_none() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let whole = scratch.pool("recommend events.csv runs.csv");
    scratch.write(
        "events.csv",
        only(&history.events, |_, row| !row.contains(",task")),
    );
    let hours = scratch.pool("waste events.csv runs.csv")["hours"].take();
    near(&hours["task"], history.task_hours, 0.01);
    near(&hours["total"], history.billed_hours, 0.01);
    assert_eq!(hours["unknown"], 0.0);
    assert_eq!(
        scratch.pool("recommend events.csv runs.csv")["changes"],
        whole["changes"]
    );

    let alone = scratch.pool("waste events.csv");
    assert_eq!(alone["hours"]["unused_at_least"], 0.0);
    has(&alone["flaws"], "Add the runs of the whole time");
    let half = history.runs.lines().count() / 2;
    scratch.write("runs.csv", only(&history.runs, |number, _| number > half));
    let late = scratch.pool("waste events.csv runs.csv")["hours"].take();
    assert!(
        number(&late["unused_at_least"]) <= number(&hours["unused"]),
        "{late}"
    );
    assert!(
        number(&late["unknown"]) > 0.4 * history.billed_hours,
        "{late}"
    );

    for tenths in [1, 7] {
        scratch.write(
            "runs.csv",
            only(&history.runs, |number, _| number % 10 < tenths),
        );
        assert_eq!(
            scratch.pool("waste events.csv runs.csv")["hours"]["idle_at_least"],
            0.0
        );
        has(
            &scratch.pool("recommend events.csv runs.csv")["reason"],
            "only some of its jobs",
        );
    }
}

#[test]
fn a_cooldown_shows_in_boots_alone() {
    let pool = Pool {
        cooldown: 600,
        ..PLAIN
    };
    let work = pushes(5, 120.0, 400.0, false, &mut Dice(5));
    let history = pool.play(&work, 0);
    let replay = history.saved().pool("simulate events.csv --max-tasks 1");
    assert_eq!(replay["facts"]["cooldown_s"]["value"], 600.0);
    let truth = Pool {
        max_tasks: 1,
        ..pool
    }
    .play(&work, 0)
    .mean_wait
        - history.mean_wait;
    let range = &replay["effect"]["extra_wait_s_range"];
    assert!(
        (number(&range[0])..=number(&range[1])).contains(&truth),
        "{truth} in {range}"
    );

    for pass in [30, 300] {
        let history = Pool { pass, ..PLAIN }.play(&work, 0);
        assert!(history.saved().pool("simulate events.csv")["facts"]["cooldown_s"].is_null());
    }
}

#[test]
fn quick_passes_are_not_taken_for_a_short_cooldown() {
    for (seed, pass) in [(1, 5), (2, 10), (3, 10), (4, 15)] {
        let work = pushes(5, 120.0, 400.0, false, &mut Dice(seed));
        let history = Pool { pass, ..PLAIN }.play(&work, 0);
        let replay = history.saved().pool("simulate events.csv runs.csv");
        let cooldown = replay["facts"]["cooldown_s"]["value"].as_f64();
        assert_eq!(cooldown.unwrap_or(0.0), 0.0, "with a pass of {pass} s");
    }
}

#[test]
fn from_runs_alone_the_headline_s_share_is_the_pool_s() {
    let told = "runs.csv --bootstrap 90s --current-idle-timeout 600s --out out";
    let scratch = played(PLAIN).saved();
    let report = scratch.json(&format!("report {told}"));
    let share = number(&report["pools"][0]["advice"]["saved_percent"]);
    assert!(share > 10.0);
    near(&report["totals"]["recoverable_percent"], share, 0.1);
    has(scratch.read("out/report.md"), "The records of 1 pool span");
}

#[test]
fn machines_that_boot_once_and_never_stop_are_not_taken_for_one_s_own() {
    let pool = Pool {
        timeout: 5 * DAY,
        floor: 16,
        cap: 16,
        ..PLAIN
    };
    let history = pool.play(&usual_work(), 0);
    let scratch = history.saved();
    scratch.write(
        "events.csv",
        only(&history.events, |_, row| !row.contains("Shutdown")),
    );
    has(
        &scratch.pool("recommend events.csv runs.csv")["reason"],
        "--hardware=false",
    );
    has(scratch.ok("diagnose events.csv runs.csv"), "never_stops");

    scratch.write(
        "pools.yml",
        "pools:\n  - pool_id: p/other\n    config:\n      maxCapacity: 3\n",
    );
    scratch.says(
        "recommend events.csv runs.csv --patch pools.yml",
        0,
        "--hardware=false",
    );
}
