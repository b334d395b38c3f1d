//! From events to phases.

use serde_json::Value;

use crate::support::*;

/// Another pool's worker, a month later: the data goes on, so nothing earlier is still open.
fn later() -> String {
    lines(&events(
        "p/z",
        "late",
        "boot 2600000, ready 2600060, shutdown 2600100",
    ))
}

/// Each life of worker `w`, as `phase seconds, …`.
fn told(scratch: &Scratch) -> String {
    let tell = |life: &Value| {
        let phases = life["phases"].as_array().unwrap().iter();
        phases
            .map(|part| {
                format!(
                    "{} {}",
                    part["phase"].as_str().unwrap(),
                    number(&part["seconds"])
                )
            })
            .collect::<Vec<_>>()
            .join(", ")
    };
    scratch.json("timeline . --instance w")["instances"]
        .as_array()
        .unwrap()
        .iter()
        .map(tell)
        .collect::<Vec<_>>()
        .join(" | ")
}

#[track_caller]
fn check(story: &str, expected: &str) {
    assert_eq!(
        told(&Scratch::with("w.log", log("w", story) + &later())),
        expected,
        "{story}"
    );
}

#[test]
fn set_up_reboots_are_bootstrap_and_the_last_reboot_is_final() {
    check(
        STORY,
        "bootstrap 100, idle 10, task 200, reboot 90, idle 5, task 400, final_reboot 100, \
         final_idle 95",
    );
}

#[test]
fn an_instance_that_ran_nothing_is_unused() {
    check("boot 0, ready 60, shutdown 160", "bootstrap 60, unused 100");
}

#[test]
fn a_task_s_creation_time_is_no_part_of_a_life() {
    check(
        "taskQueued -9000 a, taskQueue -8000 b, boot 0, ready 9, start 9 a, taskFinished 19 a, \
         shutdown 20",
        "bootstrap 9, task 10, final_idle 1",
    );
}

#[test]
fn a_restarted_process_repeats_its_boot_without_starting_a_life() {
    check(
        "boot 0, boot 1, ready 60, start 60 a, finish 70 a, shutdown 80",
        "bootstrap 60, task 10, final_idle 10",
    );
}

#[test]
fn overlapping_runs_count_once() {
    check(
        "boot 0, ready 10, start 10 a, start 20 b, finish 50 a, finish 90 b, start 100 c, finish \
         110 c, shutdown 130",
        "bootstrap 10, task 80, idle 10, task 10, final_idle 20",
    );
}

#[test]
fn hardware_reboots_without_saying_so_and_has_many_lives() {
    check(
        "boot 0, ready 10, start 20 a, finish 30 a, boot 90, ready 100, start 500 b, finish 600 \
         b, boot 650, ready 660, shutdown 700, boot 800, ready 810, shutdown 900",
        "bootstrap 10, idle 10, task 10, reboot 70, idle 400, task 100, final_reboot 60, \
         final_idle 40 | bootstrap 10, unused 90",
    );
}

#[test]
fn a_machine_that_was_off_for_days_was_not_rebooting() {
    check(
        "boot 0, ready 10, start 10 a, finish 30 a, boot 300030, ready 300040, start 300040 b, \
         finish 300050 b",
        "bootstrap 10, task 20 | bootstrap 10, task 10",
    );
}

#[test]
fn an_exit_that_logs_no_shutdown_ends_at_the_last_event() {
    check(
        "boot 0, ready 10, start 10 a, finish 30 a",
        "bootstrap 10, task 20",
    );
    check(
        "boot 0, ready 10, start 10 a, finish 30 a, reboot 32, boot 50",
        "bootstrap 10, task 20, final_reboot 20",
    );
}

#[test]
fn a_spot_notice_may_come_before_the_last_finish() {
    check(
        "boot 0, ready 10, start 10 a, shutdown 25, finish 30 a",
        "bootstrap 10, task 20",
    );
}

#[test]
fn ties_follow_the_life_cycle() {
    check(
        "boot 0, ready 0, start 0 a, finish 0 a, start 0 b, finish 9 b, start 9 c, finish 12 c, \
         shutdown 12",
        "task 12",
    );
    check(
        "boot 0, ready 5, start 5 a, finish 9 a, reboot 9, boot 9, ready 9, start 9 b, finish 12 \
         b, shutdown 20",
        "bootstrap 5, task 7, final_idle 8",
    );
    check(
        "boot 0, ready 5, start 5 a, finish 5 a, reboot 5, boot 9, ready 15, shutdown 20",
        "bootstrap 5, final_reboot 10, final_idle 5",
    );
    check(
        "boot 0, ready 5, shutdown 20, boot 20, ready 30, shutdown 35",
        "bootstrap 5, unused 15 | bootstrap 10, unused 5",
    );
}

#[test]
fn what_lost_lines_leave_unexplained_is_unknown() {
    check(
        "boot 0, ready 10, start 20 a, start 90 b, finish 100 b, shutdown 110",
        "bootstrap 10, idle 10, unknown 70, task 10, final_idle 10",
    );
    check(
        "boot 0, ready 10, finish 50 a, shutdown 60",
        "bootstrap 10, unknown 40, final_idle 10",
    );
    check(
        "boot 0, start 30 a, finish 50 a, shutdown 60",
        "unknown 30, task 20, final_idle 10",
    );
    check(
        "boot 0, ready 10, start 10 a, finish 20 a, reboot 21, boot 30, start 70 b, finish 80 b",
        "bootstrap 10, task 10, reboot 10, unknown 40, task 10",
    );
}

#[test]
fn a_run_with_no_finish_may_outlast_the_runs_beside_it() {
    check(
        "boot 0, ready 0, start 0 a, start 5 b, finish 100 a, finish 105 b, start 110 lost, start \
         120 c, finish 130 c, start 150 d, finish 160 d, shutdown 170",
        "task 105, idle 5, unknown 10, task 10, unknown 20, task 10, unknown 10",
    );
}

#[test]
fn the_end_of_the_data_leaves_the_tail_unknown_until_later_data_settles_it() {
    let scratch = Scratch::with(
        "1.log",
        log(
            "w",
            "boot 0, ready 10, start 10 a, finish 30 a, reboot 31, boot 40, ready 70",
        ),
    );
    assert_eq!(told(&scratch), "bootstrap 10, task 20, unknown 40");
    assert_eq!(scratch.pool("waste .")["open_instances"], 1);
    scratch.write("2.log", log("w", "start 80 b, finish 90 b, shutdown 95"));
    assert_eq!(
        told(&scratch),
        "bootstrap 10, task 20, reboot 40, idle 10, task 10, final_idle 5"
    );
    assert_eq!(scratch.pool("waste .")["open_instances"], 0);
}

#[test]
fn a_life_cut_by_the_start_of_the_data_is_not_called_unused_or_bootstrap() {
    check(
        "reboot 0, boot 20, ready 60, start 70 a, finish 80 a, shutdown 90",
        "unknown 60, idle 10, task 10, final_idle 10",
    );
    assert_eq!(
        Scratch::with("w.log", log("w", "shutdown 5")).pool("waste .")["unused_instances"],
        0
    );
}

#[test]
fn runs_without_events_give_first_start_to_last_finish() {
    let runs = format!(
        "pool,worker_id,task_id,started,resolved\np/a,w,a,{T0},{}\np/a,w,b,{},{}\n",
        T0 + 100,
        T0 + 160,
        T0 + 200
    );
    let scratch = Scratch::with("runs.csv", runs);
    assert_eq!(told(&scratch), "task 100, unknown 60, task 40");
    let pool = scratch.pool("waste . --bootstrap 6m --current-idle-timeout 12m");
    near(&pool["hours"]["idle_at_least"], 60.0 / 3600.0, 1e-6);
    assert_eq!(
        (
            &pool["assumed"]["bootstrap_hours"],
            &pool["assumed"]["tail_hours"]
        ),
        (&0.1.into(), &0.2.into())
    );
    near(&pool["hours"]["total"], 200.0 / 3600.0, 1e-4);
}

#[test]
fn a_life_reads_as_a_table_and_a_bar() {
    let scratch = Scratch::with(
        "w.log",
        log("w", STORY) + &log("v", "boot 0, ready 60, shutdown 160"),
    );
    insta::assert_snapshot!(scratch.ok("timeline . --instance w") + &scratch.ok("timeline ."));
    scratch.says("timeline . --instance x", 1, "no instance `x`");
}

#[test]
fn hours_are_only_a_bound_where_shutdowns_are_missing_and_no_task_limit_explains_that() {
    let billed = |is_silent: fn(i64) -> bool| {
        let life = |machine: i64| {
            let (boot, tasks) = (machine * 600, machine % 4 + 1);
            let task = |task| {
                let (start, name) = (boot + 60 + task * 100, format!("t{machine}-{task}"));
                format!(", start {start} {name}, finish {} {name}", start + 100)
            };
            let mut story = format!("boot {boot}, ready {}", boot + 60);
            story.extend((0..tasks).map(task));
            if !is_silent(machine) {
                story += &format!(", shutdown {}", boot + 60 + tasks * 100 + 900);
            }
            log(&format!("m{machine}"), &story)
        };
        let scratch = Scratch::with("log", String::from_iter((0..120).map(life)));
        scratch.pool("waste log")["billed_hours"].as_f64()
    };
    assert!(billed(|machine| machine % 4 == 3).is_some());
    assert_eq!(billed(|machine| machine % 3 == 0), None);
    assert_eq!(billed(|machine| machine % 5 != 0), None);
    assert_eq!(billed(|_| true), None);
}

#[test]
fn a_machine_that_was_taken_without_a_word_worked_until_the_queue_says() {
    let later = log("v", "boot 90000, ready 90060, shutdown 90360");
    let scratch = Scratch::with("log", log("w", "boot 0, ready 60, start 60 a") + &later);
    let header = "pool,task_id,run_id,worker_id,started,resolved,reason_resolved";
    let run = format!("p/a,a,0,w,{},{},worker-shutdown", T0 + 60, T0 + 3660);
    scratch.write("runs.csv", format!("{header}\n{run}\n"));
    near(
        &scratch.pool("waste log runs.csv")["hours"]["task"],
        1.0,
        0.0,
    );
}
