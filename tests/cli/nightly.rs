//! A report every night, on a fleet of the [second simulator](crate::plain_fleet).

#![expect(clippy::print_stdout, reason = "each fleet is shown under --nocapture")]

use serde_json::{Value, json};

use crate::plain_fleet::{DAY, PLAIN, Played, Pool, Work, pushes};
use crate::support::*;

const TODAY: Pool = Pool {
    timeout: 900,
    ..PLAIN
};

fn work(days: i64, seed: u64) -> Vec<Work> {
    pushes(days, 60.0, 400.0, false, &mut Dice(seed))
}

fn stored(played: &Played) -> Scratch {
    let scratch = played.saved();
    scratch.ok("ingest events.csv runs.csv --store store");
    scratch
}

/// Reports on the week that ends with this many days, and returns what is printed and the JSON.
fn night(scratch: &Scratch, days: i64) -> (String, Value) {
    let printed = scratch.ok(&format!(
        "report store --since 2024-01-{:02} --until 2024-01-{:02} --price 2 --out out --previous out/report.json --explain",
        days - 6,
        days + 1
    ));
    (
        printed,
        serde_json::from_str(&scratch.read("out/report.json")).unwrap(),
    )
}

fn first_paragraph(printed: &str) -> &str {
    printed.split("\n\n").next().unwrap()
}

/// `IDLEWISE_NIGHTLIES=1..20` tries the fleets of those seeds.
#[test]
fn over_fourteen_nights_advice_stands_and_a_slower_boot_comes_first() {
    const SLOW_DAY: i64 = 15;
    for seed in seeds("IDLEWISE_NIGHTLIES", 1..2) {
        let slow = Pool { boot: 180, ..TODAY };
        let during = (SLOW_DAY - 1) * DAY..SLOW_DAY * DAY;
        let scratch = stored(&TODAY.play_becoming(slow, during, &work(21, seed), 0));
        let mut advised = Vec::new();
        for days in 7..21 {
            let (printed, report) = night(&scratch, days);
            let is_named = first_paragraph(&printed).starts_with("Boots were slower in ci");
            assert_eq!(
                is_named,
                days == SLOW_DAY,
                "seed {seed}, day {days}: {printed}"
            );
            let advice = &report["pools"][0]["advice"];
            // A week with two kinds of boot in it can fail the check against the history.
            assert!(
                advice["verdict"] == "change"
                    || days >= SLOW_DAY && advice["verdict"] == "not_enough_evidence",
                "seed {seed}, day {days}: {}",
                advice["reason"]
            );
            advised.extend(advice["changes"][0]["to"].as_i64());
            if is_named {
                has(&scratch.read("out/report.md")[..400], "Boots were slower");
            }
        }
        println!(
            "seed {seed}: advice on {} nights, {advised:?}",
            advised.len()
        );
        advised.dedup();
        assert!(advised.len() <= 2, "seed {seed}: {advised:?}");
    }
}

#[test]
fn metrics_still_say_when_the_data_ends_once_the_window_is_past_it() {
    let scratch = stored(&TODAY.play(&work(1, 1)[..60], 0));
    for command in ["waste", "recommend", "report --out out"] {
        let done = scratch.run(&format!(
            "{command} store --since 2024-02-01 --format prometheus"
        ));
        assert_eq!(done.code, 1);
        has(
            done.out,
            "\nidlewise_data_end_timestamp_seconds 1704153600\n",
        );
    }
}

#[test]
fn a_good_week_and_a_bad_one_read_as_pinned() {
    let week = work(7, 2).into_iter().filter(|task| task.at < 7 * DAY);
    let weeks = (0..3).flat_map(|number| {
        week.clone().map(move |task| Work {
            at: task.at + 7 * DAY * number,
            ..task
        })
    });
    let slow = Pool { boot: 300, ..TODAY };
    let scratch =
        stored(&TODAY.play_becoming(slow, 17 * DAY..i64::MAX, &weeks.collect::<Vec<_>>(), 0));
    let opening = |days| {
        night(&scratch, days)
            .0
            .split_inclusive("\n\n")
            .take(2)
            .collect::<String>()
    };
    insta::assert_snapshot!([opening(14), opening(21)].join("---\n\n"));

    let rates = night(&scratch, 21).1["news"]["rates"].take();
    for (side, window) in [
        ("before", "--since 2024-01-08 --until 2024-01-15"),
        ("after", "--since 2024-01-15 --until 2024-01-22"),
    ] {
        let waste = scratch.pool(&format!("waste store --price 2 {window}"));
        near(
            &rates[side]["cost_per_day"],
            number(&waste["cost"]) / 7.0,
            0.01,
        );
        let without_causes = with(
            waste["wait"].clone(),
            serde_json::json!({"hours_by_cause": null}),
        );
        assert_eq!(rates[side]["wait"], without_causes);
    }
}

#[test]
fn a_missing_day_is_named_and_is_not_taken_for_a_fall() {
    let day = work(1, 3).into_iter().filter(|task| task.at < DAY - 7200);
    let days = (0..14).filter(|&number| number != 9);
    let work: Vec<Work> = days
        .flat_map(|number| {
            day.clone().map(move |task| Work {
                at: task.at + DAY * number,
                ..task
            })
        })
        .collect();
    let (printed, report) = night(&stored(&TODAY.play(&work, 0)), 14);
    has(
        first_paragraph(&printed),
        "No task is on record for 2024-01-10",
    );
    let rates = &report["news"]["rates"];
    let before = number(&rates["before"]["billed_hours_per_day"]);
    near(
        &rates["after"]["billed_hours_per_day"],
        before,
        0.02 * before,
    );
}

#[test]
fn applied_advice_is_judged_and_is_not_followed_by_more() {
    let work = work(19, 4);
    let untouched = TODAY.play(&work, 0);
    let scratch = stored(&untouched);
    let advice = night(&scratch, 10).1["pools"][0]["advice"].take();
    let advised = Pool {
        timeout: number(&advice["changes"][0]["to"]) as i64,
        ..TODAY
    };

    let changed = stored(&TODAY.play_becoming(advised, 10 * DAY..i64::MAX, &work, 0));
    changed.write("out/report.json", scratch.read("out/report.json"));
    let (printed, report) = night(&changed, 13);
    has(
        first_paragraph(&printed),
        "The advice for ci was applied on 2024-01-1",
    );
    let applied = &report["news"]["pools"][0]["applied"];
    assert_eq!(
        (&applied["verdict"], &applied["advised_saved_percent"]),
        (&json!("delivered"), &advice["saved_percent"])
    );
    assert_eq!(
        night(&changed, 18).1["pools"][0]["advice"]["verdict"],
        "keep"
    );
}

#[test]
fn findings_come_and_go() {
    let eager = Pool {
        ratio: 3.0,
        ..TODAY
    };
    let scratch = stored(&TODAY.play_becoming(eager, 7 * DAY..14 * DAY - 7200, &work(21, 5), 0));
    // With no earlier report, they are set against the week before.
    let printed = night(&scratch, 14).0;
    assert!(!printed.contains("spare"), "{printed}");
    has(
        printed,
        "The finding over_provisioning in ci is new since the week before.",
    );
    has(
        night(&scratch, 21).0,
        "gone since the last report: over_provisioning in ci",
    );
}

#[test]
fn the_comment_for_a_bug_is_short_and_says_how_to_undo_the_change() {
    let scratch = Scratch::with_fixtures();
    scratch.write("pools.yml", scratch.read("fixtures/fleet/worker-pools.yml"));
    scratch.ok("report fixtures/fleet --pool demo/linux-build --out out --patch pools.yml");
    let comment = scratch.read("out/comment.md");
    assert!(comment.lines().count() <= 31);
    insta::assert_snapshot!(comment);
}
