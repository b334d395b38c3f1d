//! Advice is for the pool as it is now, and rests on that pool's records alone.

use serde_json::{Value, json};

use crate::plain_fleet::{DAY, PLAIN, Pool, Work, pushes};
use crate::support::*;

const TODAY: Pool = Pool {
    timeout: 900,
    ..PLAIN
};
const RECOMMEND: &str = "recommend events.csv runs.csv";

fn work(days: i64) -> Vec<Work> {
    pushes(days, 80.0, 400.0, false, &mut Dice(3))
}

#[test]
fn after_boots_have_tripled_the_figures_are_those_of_the_slow_ones() {
    let slow = Pool { boot: 270, ..TODAY };
    let scratch = TODAY
        .play_becoming(slow, 4 * DAY..9 * DAY, &work(8), 0)
        .saved();
    let ask = |flags: &str| {
        scratch.pool(&format!(
            "simulate events.csv runs.csv --idle-timeout 5m {flags}"
        ))
    };
    let (whole, later) = (ask(""), ask("--since 2024-01-05"));
    near(&whole["facts"]["bootstrap_s"]["value"], 270.0, 15.0);
    for (key, margin) in [("saved_percent", 1.0), ("extra_wait_s", 3.0)] {
        near(&whole["effect"][key], number(&later["effect"][key]), margin);
    }
    has(
        &scratch.pool(RECOMMEND)["notes"],
        "The length of boots changed at about 2024-01-0",
    );
}

#[test]
fn a_range_reaches_to_boots_that_only_just_tripled() {
    let slow = Pool { boot: 270, ..TODAY };
    let played = TODAY.play_becoming(slow, 7 * DAY..9 * DAY, &work(8), 0);
    let result = (played.saved()).pool("simulate events.csv runs.csv --idle-timeout 2m");
    let [before, after] = [900, 120].map(|timeout| Pool { timeout, ..slow }.play(&work(8), 1));
    let highest = number(&result["effect"]["extra_wait_s_range"][1]);
    assert!(highest >= after.mean_wait - before.mean_wait, "{highest}");
}

#[test]
fn a_new_spare_is_not_promised_where_machines_may_stop_themselves() {
    let brief = Pool {
        timeout: 60,
        ..TODAY
    };
    let scratch = brief.play(&work(4), 0).saved();
    let effect = |flags: &str| {
        let ask = format!("simulate events.csv runs.csv --set spare=4 {flags}");
        scratch.pool(&ask)["effect"].take()
    };
    let [kept, lost] = ["timer", "own-timer"]
        .map(|way| number(&effect(&format!("--worker {way}"))["extra_wait_s"]));
    let range = effect("")["extra_wait_s_range"].take();
    assert!(kept + 10.0 < lost, "{kept} {lost}");
    assert!(number(&range[0]) <= kept && lost <= number(&range[1]));
}

#[test]
fn after_a_change_of_timeout_the_advice_starts_from_the_new_one() {
    let changed = Pool {
        timeout: 1800,
        ..TODAY
    };
    let scratch = TODAY
        .play_becoming(changed, 3 * DAY..9 * DAY, &work(6), 0)
        .saved();
    let advice = scratch.pool(RECOMMEND);
    assert_eq!(advice["verdict"], "change", "{}", advice["reason"]);
    near(&advice["current"]["idle_timeout_s"], 1800.0, 2.0);
}

#[test]
fn a_launch_lag_that_grew_is_taken_as_it_is_now() {
    let slow = Pool { lag: 140, ..TODAY };
    let played = TODAY.play_becoming(slow, 4 * DAY..9 * DAY, &work(8), 0);
    let advice = played.saved().pool(RECOMMEND);
    near(&advice["facts"]["launch_lag_s"]["value"], 140.0, 25.0);
}

#[test]
fn a_task_limit_is_no_timeout_where_machines_log_their_shutdown() {
    let life = |number: i64| {
        let (at, tasks) = (number * 3000, if number % 3 == 0 { 1 } else { 3 });
        let task = |place: i64| {
            let start = at + 60 + place * 100;
            format!(
                "start {start} t{number}-{place}, finish {} t{number}-{place}",
                start + 90
            )
        };
        let work = Vec::from_iter((0..tasks).map(task)).join(", ");
        let end = at + 50 + tasks * 100 + if tasks == 3 { 5 } else { 600 };
        let story = format!("boot {at}, ready {}, {work}, shutdown {end}", at + 60);
        log(&format!("w{number}"), &story)
    };
    let scratch = Scratch::with("w.log", (0..90).map(life).collect::<String>());
    let current = scratch.pool("recommend w.log")["current"].take();
    assert_eq!(current["max_tasks"], 3);
    near(&current["idle_timeout_s"], 600.0, 25.0);
}

#[test]
fn a_pool_gets_the_same_advice_beside_any_other() {
    // Its export stops at noon, with machines still up, and the other's goes on.
    let own = TODAY.play(&work(4), 0);
    let noon = T0 + 3 * DAY + DAY / 2;
    let is_earlier = |row: &&str| {
        let time = row.split(',').next().unwrap();
        time.parse::<i64>().ok().is_none_or(|at| at < noon)
    };
    let rows = own.events.split_inclusive('\n').filter(is_earlier);
    let scratch = Scratch::with("own.csv", rows.collect::<String>());
    let other = Pool { boot: 30, ..PLAIN }.play(&work(7), 1).events;
    scratch.write("other.csv", other.replace(",ci,m", ",a-first,a"));
    let alone = scratch.pool("recommend own.csv");
    assert_eq!(alone["verdict"], "change", "{}", alone["reason"]);
    assert_eq!(scratch.pools("recommend own.csv other.csv")[1], alone);
}

/// A made-up fleet on the night after its advice was written into its config file.
fn after_following_advice(inputs: &str, nightly: impl Fn(&Scratch)) -> (Scratch, Value) {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-docker-machine --days 3 --no-report");
    let report = format!("report {inputs} --out out --previous out/report.json");
    nightly(&scratch);
    let before = scratch.json(&report);
    let mut config = scratch.read("fleet/config.toml");
    let changes = before["pools"][0]["advice"]["changes"].as_array().unwrap();
    assert!(!changes.is_empty() && before["findings"] == json!([]));
    for change in changes {
        let key = change["key"].as_str().unwrap();
        let line = regex::Regex::new(&format!(r"{key} = \d+")).unwrap();
        let value = change["to"].as_u64().unwrap_or(0);
        config = line.replace_all(&config, format!("{key} = {value}")).into();
    }
    scratch.write("fleet/config.toml", config);
    nightly(&scratch);
    let after = scratch.json(&report);
    (scratch, after)
}

fn waits_for_the_new_settings(report: &Value) {
    let advice = &report["pools"][0]["advice"];
    assert_eq!(advice["verdict"], "not_enough_evidence");
    has(&advice["reason"], "The settings changed at about");
    assert_eq!(report["findings"], json!([]));
    let news = report["news"]["pools"].as_array().unwrap();
    assert!(news.iter().all(|pool| pool["advice_withdrawn"] == false));
}

#[test]
fn the_last_report_knows_the_settings_of_its_time() {
    waits_for_the_new_settings(&after_following_advice("fleet", |_| ()).1);
}

#[test]
fn a_store_keeps_the_settings_of_each_config_file_and_not_its_text() {
    let (scratch, report) = after_following_advice("store fleet/config.toml", |scratch| {
        let config = scratch.read("fleet/config.toml");
        scratch.write("fleet/config.toml", format!("# hunter2\n{config}"));
        scratch.ok("ingest fleet --store store");
    });
    waits_for_the_new_settings(&report);
    has(
        &scratch.pool("recommend store fleet/config.toml")["reason"],
        "The settings changed at about",
    );
    assert!(!scratch.read("store/_idlewise.json").contains("hunter2"));
}
