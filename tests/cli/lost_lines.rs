//! Logs that lack some lines, or have none of tasks, against what the second simulator really did.

use crate::plain_fleet::{PLAIN, Pool};
use crate::policies::played;
use crate::support::*;
use crate::waiting::{findings, only};

/// Without a share of the lines that have a word.
fn losing(events: &str, word: &str, share: f64) -> String {
    let mut dice = Dice(5);
    let lines = events.split_inclusive('\n');
    String::from_iter(lines.filter(|line| !line.contains(word) || dice.unit() >= share))
}

#[test]
fn runs_give_the_starts_and_finishes_that_a_log_lost_and_without_them_task_hours_are_a_bound() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let whole = scratch.pool("waste events.csv runs.csv")["hours"].take();
    for word in ["taskFinish", "taskStart"] {
        scratch.write("events.csv", losing(&history.events, word, 0.3));
        assert_eq!(scratch.pool("waste events.csv runs.csv")["hours"], whole);
        let alone = scratch.pool("waste events.csv")["hours"].take();
        assert!(alone["task"].is_null(), "{word}");
        assert!(number(&alone["task_at_least"]) < history.task_hours);
    }
}

#[test]
fn hours_are_only_a_bound_where_logs_stop_as_a_task_starts() {
    let hours = |is_cut: fn(i64) -> bool| {
        let life = |machine: i64| {
            let at = machine * 600;
            let mut story = format!("boot {at}, ready {0}, start {0} t{machine}", at + 60);
            if !is_cut(machine) {
                story += &format!(", finish {0} t{machine}, shutdown {0}", at + 3660);
            }
            log(&format!("m{machine}"), &story)
        };
        let waste = Scratch::with("log", String::from_iter((0..100).map(life))).pool("waste log");
        [&waste["hours"]["task"], &waste["billed_hours"]]
            .map(|hours| hours.as_f64().map(f64::round))
    };
    assert_eq!(hours(|_| false), [Some(100.0), Some(102.0)]);
    assert_eq!(hours(|machine| machine % 7 == 0), [None, None]);
}

#[test]
fn a_task_limit_is_found_though_some_of_its_shutdowns_are_lost() {
    let life = |machine: i64| {
        let (boot, tasks) = (machine * 900, (machine % 6 + 1).min(4));
        let task = |task| {
            let (start, name) = (boot + 60 + task * 100, format!("t{machine}-{task}"));
            format!(", start {start} {name}, finish {} {name}", start + 100)
        };
        let end = boot + 60 + tasks * 100 + if tasks == 4 { 5 } else { 1200 };
        let tasks = String::from_iter((0..tasks).map(task));
        let story = format!("boot {boot}, ready {}{tasks}, shutdown {end}", boot + 60);
        log(&format!("m{machine}"), &story)
    };
    let whole = String::from_iter((0..300).map(life));
    for share in [0.05, 0.3] {
        let scratch = Scratch::with("log", losing(&whole, "instanceShutdown", share));
        let replay = scratch.pool("simulate log");
        near(&replay["current"]["max_tasks"], 4.0, 0.0);
        near(&replay["current"]["idle_timeout_s"], 1200.0, 70.0);
        assert!(!replay["notes"].to_string().contains("changed"), "{share}");
    }
}

#[test]
fn advice_that_lost_shutdowns_spoil_asks_for_them() {
    let history = played(PLAIN);
    let scratch = history.saved();
    scratch.write(
        "events.csv",
        losing(&history.events, "instanceShutdown", 0.8),
    );
    let advice = scratch.pool("recommend events.csv runs.csv");
    has(&advice["reason"], "Export the stops of all its machines");
}

#[test]
fn preempted_machines_are_not_taken_to_halt_on_an_empty_queue() {
    let (mut logs, mut runs) = (String::new(), String::new());
    for machine in 0..100 {
        let (at, is_taken) = (machine * 900, machine % 4 != 0);
        let mut story = format!("boot {at}, ready {0}, start {0} t{machine}", at + 60);
        if !is_taken {
            story += &format!(", finish {} t{machine}, shutdown {}", at + 500, at + 1700);
        }
        logs += &log(&format!("m{machine}"), &story);
        let reason = if is_taken {
            "worker-shutdown"
        } else {
            "completed"
        };
        runs += &format!(
            "p/a,t{machine},0,m{machine},{},{},{reason}\n",
            T0 + at + 60,
            T0 + at + 500
        );
    }
    let scratch = Scratch::with("log", logs);
    let header = "pool,task_id,run_id,worker_id,started,resolved,reason_resolved";
    scratch.write("runs.csv", format!("{header}\n{runs}"));
    let facts = scratch.pool("simulate log runs.csv")["facts"].take();
    assert!(facts["halt_when_empty"].is_null(), "{facts}");
}

/// Ten machines at a time, each replaced as it times out. The first two of a wave work, in the daytime.
#[test]
fn churn_at_a_floor_is_no_sign_of_missing_jobs_in_a_log_without_tasks() {
    let mut events = "timestamp,pool,worker_id,event_type\n".to_owned();
    let mut runs = "pool,task_id,worker_id,scheduled,started,resolved\n".to_owned();
    for place in 0..10 {
        let mut at = T0;
        while at < T0 + 2 * 86_400 {
            let (id, works) = (format!("m{place}-{at}"), place < 2 && at % 86_400 > 30_000);
            let end = at + 660 + if works { 400 } else { 0 };
            for (at, kind) in [
                (at, "instanceBoot"),
                (at + 60, "workerReady"),
                (end, "instanceShutdown"),
            ] {
                events += &format!("{at},ci,{id},{kind}\n");
            }
            if works {
                runs += &format!("ci,t{id},{id},{},{},{}\n", at + 159, at + 160, at + 460);
            }
            at = end + 5;
        }
    }
    let scratch = Scratch::with("events.csv", events);
    scratch.write("runs.csv", runs);
    let waste = scratch.pool("waste .");
    assert!(waste["overhead_hours"].is_number(), "{}", waste["flaws"]);
    only(&findings(&scratch, "."), "floor_churn");
}

#[test]
fn a_machine_that_ignores_its_timeout_and_goes_on_working_is_an_orphan() {
    let history = played(Pool {
        timeout: 300,
        ..PLAIN
    });
    let scratch = history.saved();
    assert_eq!(findings(&scratch, "events.csv").len(), 0);
    let mut events = history.events.clone()
        + &format!(
            "{T0},ci,stuck,instanceBoot,\n{},ci,stuck,workerReady,\n",
            T0 + 60
        );
    for task in 0..24 {
        let at = T0 + 100 + task * 10_000;
        events += &format!(
            "{at},ci,stuck,taskStart,s{task}\n{},ci,stuck,taskFinish,s{task}\n",
            at + 100
        );
    }
    scratch.write("events.csv", events);
    let found = findings(
        &scratch,
        "events.csv --current min-capacity=0 --current spare=0",
    );
    assert_eq!(only(&found, "orphan")["instance_ids"][0], "stuck");
}

#[test]
fn tasks_are_a_bound_where_runs_go_on_beyond_their_machines_logs() {
    let (mut logs, mut runs) = (String::new(), String::new());
    for machine in 0..10 {
        let story = format!("boot 0, ready 60, start 60 a{machine}, finish 600 a{machine}");
        logs += &log(&format!("m{machine}"), &story);
        for (task, at) in [("a", T0 + 60), ("b", T0 + 700)] {
            runs += &format!("p/a,{task}{machine},0,m{machine},{at},{}\n", at + 540);
        }
    }
    let scratch = Scratch::with("log", logs);
    let header = "pool,task_id,run_id,worker_id,started,resolved";
    scratch.write("runs.csv", format!("{header}\n{runs}"));
    let waste = scratch.pool("waste log runs.csv");
    assert!(waste["tasks"].is_null() && waste["hours"]["task"].is_null());
    has(&waste["flaws"], "10 runs took place");
    let early = scratch.pool(&format!("waste log runs.csv --until {}", iso(650)));
    assert_eq!(early["tasks"], 10);
}

#[test]
fn lost_boots_bound_their_phase_and_are_not_blamed_on_a_late_launch() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let whole = scratch.pool("waste events.csv runs.csv");
    scratch.write("events.csv", losing(&history.events, "instanceBoot", 0.25));
    let waste = scratch.pool("waste events.csv runs.csv");
    assert!(waste["hours"]["bootstrap"].is_null());
    assert_eq!(waste["wait"]["hours_by_cause"]["launch"], 0.0);
    let for_launch = |pool: &serde_json::Value| pool["wait"]["waited_for_launch_percent"].clone();
    near(&for_launch(&waste), number(&for_launch(&whole)), 1.0);
}

#[test]
fn idle_time_is_a_bound_where_much_time_is_unknown() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let idle = number(&scratch.pool("waste events.csv")["hours"]["idle"]);
    scratch.write("events.csv", losing(&history.events, "taskFinish", 0.3));
    let hours = scratch.pool("waste events.csv")["hours"].take();
    assert!(hours["idle"].is_null() && number(&hours["idle_at_least"]) < idle);
}

#[test]
fn hours_are_a_bound_where_machines_that_never_stop_fall_silent_early() {
    let hours = |silence: i64| {
        let life = |machine: i64| {
            let last = 80_000 - if machine == 0 { 0 } else { silence };
            let tasks = [100, last].map(|at| {
                format!(
                    "start {at} t{machine}-{at}, finish {} t{machine}-{at}",
                    at + 500
                )
            });
            log(
                &format!("m{machine}"),
                &format!("boot 0, ready 60, {}", tasks.join(", ")),
            )
        };
        Scratch::with("log", String::from_iter((0..10).map(life))).pool("waste log")["billed_hours"]
            .take()
    };
    near(&hours(0), 805_000.0 / 3600.0, 0.01);
    assert!(hours(6000).is_null());
}
