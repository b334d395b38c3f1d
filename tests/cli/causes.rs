//! Why one period differs from another. Each cause is planted in the
//! [second simulator](crate::plain_fleet), which also gives its true size.

use serde_json::{Value, json};

use crate::plain_fleet::{DAY, PLAIN, Pool, Work, pushes};
use crate::support::*;

const NAMES: [&str; 6] = [
    "load",
    "bootstrap",
    "task_length",
    "settings",
    "capacity",
    "other",
];
const COMPARE: &str = "compare events.csv runs.csv";

fn days(count: i64, per_day: f64, seed: u64) -> Vec<Work> {
    let mut work = pushes(count, per_day, 400.0, false, &mut Dice(seed));
    work.retain(|task| task.at < count * DAY - 7200);
    work
}

fn then(first: &[Work], second: &[Work], at: i64) -> Vec<Work> {
    let later = second.iter().map(|task| Work {
        at: task.at + at,
        ..*task
    });
    first.iter().copied().chain(later).collect()
}

/// The planted cause has the true change in hours and waits, and no other has much.
#[track_caller]
fn blames(compared: &Value, planted: &str, hours: f64, wait: f64) {
    let causes = compared["causes"].as_array().unwrap();
    assert_eq!(
        json!(
            causes
                .iter()
                .map(|cause| &cause["cause"])
                .collect::<Vec<_>>()
        ),
        json!(NAMES)
    );
    let whole = number(&compared["difference"]["after"]["billed_hours"]);
    for cause in causes {
        let share = f64::from(cause["cause"] == planted);
        near(
            &cause["hours"],
            share * hours,
            0.1 * hours.abs() + 0.01 * whole,
        );
        near(&cause["wait_s"], share * wait, 0.15 * wait.abs() + 4.0);
    }
    let sum = causes.iter().map(|cause| number(&cause["hours"])).sum();
    near(&compared["difference"]["hours"], sum, 0.001);
}

#[test]
fn each_planted_cause_gets_the_blame() {
    let usual = days(3, 80.0, 1);
    let longer: Vec<Work> = usual
        .iter()
        .map(|task| Work {
            length: task.length * 3 / 2,
            ..*task
        })
        .collect();
    let before = PLAIN.play(&usual, 1);
    for (planted, pool, work) in [
        ("load", PLAIN, &days(3, 140.0, 2)),
        ("bootstrap", Pool { boot: 280, ..PLAIN }, &usual),
        ("task_length", PLAIN, &longer),
        (
            "settings",
            Pool {
                timeout: 1500,
                ..PLAIN
            },
            &usual,
        ),
        ("capacity", Pool { cap: 12, ..PLAIN }, &usual),
    ] {
        let both = PLAIN.play_becoming(pool, 3 * DAY..i64::MAX, &then(&usual, work, 3 * DAY), 0);
        let after = pool.play(work, 1);
        let compared = both.saved().pool(&format!("{COMPARE} --at 2024-01-04"));
        blames(
            &compared,
            planted,
            after.billed_hours - before.billed_hours,
            after.mean_wait - before.mean_wait,
        );
    }
}

#[test]
fn a_week_is_set_against_the_one_before_and_a_day_against_any_other() {
    let week = days(7, 60.0, 3);
    let slow = Pool { boot: 300, ..PLAIN };
    let work = then(&week, &week, 7 * DAY);
    let (usual, bad_tuesday) = (
        PLAIN.play(&work, 0),
        PLAIN.play_becoming(slow, 8 * DAY..9 * DAY, &work, 0),
    );
    let scratch = bad_tuesday.saved();
    let tuesdays = week.iter().filter(|task| task.at / DAY == 1).count() as f64;
    let hours = bad_tuesday.billed_hours - usual.billed_hours;
    let wait = (bad_tuesday.mean_wait - usual.mean_wait) * work.len() as f64 / tuesdays;
    let tuesday = format!("{COMPARE} --since 2024-01-09 --until 2024-01-10 --against 2024-01-02");
    blames(&scratch.pool(&tuesday), "bootstrap", hours, wait);
    has(scratch.ok(&tuesday), "mainly from boot time");

    let weeks = scratch.pool(COMPARE);
    assert_eq!(
        weeks["difference"]["after"]["window"]["since"],
        "2024-01-08T00:00:00Z"
    );
    near(&weeks["causes"][1]["hours"], hours, 0.3 * hours);
    scratch.says(
        &format!("{COMPARE} --since 2024-01-02 --against 2024-01-09"),
        2,
        "swap them",
    );
}

#[test]
fn what_the_records_cannot_show_is_unknown_or_withheld() {
    let usual = days(2, 80.0, 1);
    let scratch = PLAIN.play(&then(&usual, &usual, 2 * DAY), 0).saved();
    let logs_alone = scratch.pool("compare events.csv --at 2024-01-03");
    assert!(
        logs_alone["causes"][0]["hours"].is_number() && logs_alone["causes"][0]["wait_s"].is_null()
    );

    for (line, why) in [
        ("compare runs.csv --at 2024-01-03", "Add the machines' logs"),
        (
            "compare events.csv runs.csv --at 2024-01-01T03:00:00Z",
            "fewer than 100 tasks",
        ),
    ] {
        let compared = scratch.pool(line);
        has(&compared["difference"]["withheld"], why);
        assert_eq!(
            compared["causes"],
            json!(NAMES.map(|name| json!({"cause": name, "hours": null, "wait_s": null})))
        );
    }
}
