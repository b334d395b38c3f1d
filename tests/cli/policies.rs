//! Plain tables from the [second simulator](crate::plain_fleet): which policy is found, and when
//! advice is withheld.

use serde_json::{Value, json};

use crate::plain_fleet::{DAY, PLAIN, Played, Pool, Work, pushes};
use crate::support::*;

pub fn usual_work() -> Vec<Work> {
    pushes(3, 70.0, 400.0, false, &mut Dice(11))
}

pub fn played(pool: Pool) -> Played {
    pool.play(&usual_work(), 0)
}

const BOTH: &str = "events.csv runs.csv";

fn facts<const N: usize>(pool: Pool, names: [&str; N]) -> Value {
    let replay = played(pool).saved().pool(&format!("simulate {BOTH}"));
    assert!(
        replay["check"]
            .as_array()
            .unwrap()
            .iter()
            .all(|gauge| gauge["holds"] == true),
        "{replay}"
    );
    names
        .map(|name| replay["facts"][name]["value"].clone())
        .into()
}

#[test]
fn a_sweep_is_told_from_a_timer() {
    let names = ["worker", "idle_timeout_s", "scan_interval_s"];
    assert_eq!(
        facts(
            Pool {
                sweep: 300,
                ..PLAIN
            },
            names
        ),
        json!(["sweep", 600.0, 300.0])
    );
    assert_eq!(facts(PLAIN, names), json!(["exact", 600.0, null]));
}

#[test]
fn a_spare_is_told_from_a_floor() {
    let names = ["spare", "min_capacity"];
    assert_eq!(facts(Pool { spare: 3, ..PLAIN }, names), json!([3, 0]));
    assert_eq!(facts(Pool { floor: 3, ..PLAIN }, names), json!([0, 3]));
}

#[test]
fn the_time_that_powering_off_takes_is_no_part_of_the_timeout() {
    let pool = Pool {
        timeout: 120,
        power_off: 45,
        ..PLAIN
    };
    let given = played(pool)
        .saved()
        .pool(&format!("simulate {BOTH} --current-idle-timeout 120s"));
    assert_eq!(given["facts"]["lingering_s"]["value"], 45.0);
}

#[test]
fn advice_on_plain_tables_names_no_system_until_something_does() {
    let scratch = played(PLAIN).saved();
    let plain = scratch.pool(&format!("recommend {BOTH}"));
    assert_eq!(plain["verdict"], "change");
    let text = plain.to_string().to_lowercase();
    assert!(
        ["taskcluster", "worker-manager", "generic", "worker-pools"]
            .iter()
            .all(|name| !text.contains(name)),
        "{text}"
    );

    let software = |line: &str| scratch.pool(&format!("simulate {line}"))["software"].take();
    assert_eq!(
        software(&format!("{BOTH} --system docker-worker")),
        "docker-worker"
    );
    scratch.write(
        "queue.csv",
        scratch.read("runs.csv").replacen("pool", "taskQueueId", 1),
    );
    assert_eq!(software("events.csv queue.csv"), "taskcluster");
}

#[test]
fn a_replay_that_matches_the_hours_and_misses_the_launches_gives_no_advice() {
    // With tasks of hours, a timeout that is wrong by minutes moves the hours by little.
    let work = pushes(6, 30.0, 9000.0, false, &mut Dice(3));
    let scratch = Pool {
        timeout: 120,
        ..PLAIN
    }
    .play(&work, 0)
    .saved();
    let advice = scratch.pool(&format!("recommend {BOTH} --current-idle-timeout 480s"));
    assert!(number(&error_in_hours(&advice)).abs() < 5.0);
    assert_eq!(advice["verdict"], "not_enough_evidence");
    has(&advice["reason"], "misses the overhead hours");
    has(&advice["reason"], "not the one in the logs");
}

#[test]
fn a_budget_is_held_against_the_high_end_of_the_wait() {
    let advice = played(PLAIN)
        .saved()
        .pool(&format!("recommend {BOTH} --max-extra-wait 20s"));
    let (wait, high) = (
        number(&advice["extra_wait_s"]),
        number(&advice["extra_wait_s_range"][1]),
    );
    assert!(0.0 < wait && wait < high && high <= 20.0, "{wait} {high}");
}

#[test]
fn what_is_held_out_of_a_week_has_weekdays() {
    let work = pushes(7, 40.0, 400.0, false, &mut Dice(2));
    let advice = PLAIN
        .play(&work, 0)
        .saved()
        .pool(&format!("recommend {BOTH}"));
    has(&advice["confirmation"]["later"]["since"], "2024-01-04");
}

#[test]
fn advice_that_does_not_hold_later_is_not_given() {
    // At first tasks come alone and far apart. Later, each comes just after the last has ended.
    let lone = (0..120).map(|place| place * 1800);
    let steady = (0..80).map(|place| 5 * DAY / 2 + place * 700);
    let late = (0..40).map(|place| 7 * DAY / 2 + place * 700);
    let work: Vec<Work> = lone
        .chain(steady)
        .chain(late)
        .map(|at| Work {
            at,
            parent: None,
            length: 600,
            kind: 0,
        })
        .collect();
    let advice = PLAIN.play(&work, 0).saved().pool(&format!(
        "recommend {BOTH} --vary idle-timeout --max-extra-wait 10m"
    ));
    assert_eq!(advice["verdict"], "keep");
    has(&advice["reason"], "on the later part");
}

#[test]
fn a_timeout_that_was_changed_and_changed_back_is_noticed() {
    let mut events = String::new();
    for (day, timeout) in [600, 600, 120, 600, 600].into_iter().enumerate() {
        let mut work = pushes(1, 60.0, 400.0, false, &mut Dice(day as u64));
        work.iter_mut().for_each(|task| task.at += day as i64 * DAY);
        let played = Pool { timeout, ..PLAIN }.play(&work, 0);
        events += &played
            .events
            .replace(",m", &format!(",d{day}m"))
            .replace(",t", &format!(",d{day}t"));
    }
    let events = (0..5).fold(events, |all, day| {
        all.replace(&format!(",d{day}task"), ",task")
    });
    let events = (0..5).fold(events, |all, day| {
        all.replace(&format!("type,d{day}task_id"), "type,task_id")
    });
    let advice = Scratch::with("events.csv", events).pool("recommend events.csv");
    has(&advice["notes"], "The settings changed at about 2024-01-04");
}

#[test]
fn stopping_workers_count_against_the_cap() {
    // One slot, and two tasks of a minute. The second waits until the first's machine is gone.
    let scratch = Scratch::with("w.csv", workload([(0.0, 60.0), (0.0, 60.0)]));
    let facts = "--bootstrap 10s --launch-lag 0s --pass-interval 1s --max-capacity 1 --max-tasks 1";
    for system in ["", "--system generic-worker"] {
        let wait = |more: &str| {
            number(
                &scratch.pool(&format!("simulate w.csv {facts} {system} {more}"))["candidate"]["wait_mean_s"],
            )
        };
        assert_eq!(wait("--stopping 300s") - wait(""), 150.0);
    }
}

#[test]
fn since_v96_runs_alone_get_no_advice_on_the_timeout() {
    let runs = played(Pool {
        sweep: 60,
        timeout: 1,
        ..PLAIN
    })
    .runs;
    // The same day of the week, in September 2026.
    let shift = |cell: &str| {
        cell.parse::<i64>()
            .map_or(cell.to_owned(), |at| (at + 980 * DAY).to_string())
    };
    let rows = runs
        .lines()
        .map(|row| row.split(',').map(shift).collect::<Vec<_>>().join(",") + "\n");
    let scratch = Scratch::with("runs.csv", rows.collect::<String>());
    let told = "runs.csv --system generic-worker --bootstrap 90s --current-idle-timeout 300s";
    let advice = scratch.pool(&format!("recommend {told}"));
    assert_eq!(advice["facts"]["worker"]["value"], "worker-manager");
    assert!(!advice["changes"].to_string().contains("idleTimeoutSecs"));
    assert!(scratch.pool(&format!("waste {told}"))["assumed"]["tail_hours"].is_null());
    let older = scratch.pool(&format!("recommend {told} --worker generic-worker"));
    assert_eq!(older["facts"]["worker"]["value"], "generic-worker");
}

#[test]
fn own_machines_are_replayed_as_always_up() {
    let scratch = played(Pool {
        timeout: 5 * DAY,
        floor: 12,
        cap: 12,
        ..PLAIN
    })
    .saved();
    let replay = scratch.pool(&format!("simulate {BOTH} --hardware --idle-timeout 60s"));
    assert_eq!(
        json!([replay["candidate"]["instances"], replay["changes"]]),
        json!([12, []])
    );
    assert_eq!(replay["candidate"]["hours"], replay["baseline"]["hours"]);
}
