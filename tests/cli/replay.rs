//! The replay, against queueing theory and against cases small enough to work by hand.

use serde_json::{Value, json};

use crate::support::*;

/// No polling, launch lag or reboot, and the fastest passes, as the closed forms assume.
const IDEAL: &str = "--provisioner demand --pass-interval 1s --launch-lag 0s --worker exact";

fn poisson(tasks: usize, gap: f64, length: f64) -> Vec<(f64, f64)> {
    let (mut dice, mut now) = (Dice(1), 0.0);
    let task = |_| {
        now += dice.exponential(gap);
        (now, dice.exponential(length))
    };
    (0..tasks).map(task).collect()
}

fn replay(tasks: impl IntoIterator<Item = (f64, f64)>, flags: &str) -> Value {
    Scratch::with("w.csv", workload(tasks)).pool(&format!("simulate w.csv {flags}"))["candidate"]
        .take()
}

/// Instances, then seconds of life, then seconds of mean wait.
fn by_hand(tasks: &[(f64, f64)], flags: &str) -> [f64; 3] {
    let got = replay(
        tasks.to_vec(),
        &format!("--bootstrap 100s --launch-lag 0s --pass-interval 10s {flags}"),
    );
    [
        number(&got["instances"]),
        (3600.0 * number(&got["hours"])).round(),
        number(&got["wait_mean_s"]),
    ]
}

#[test]
fn a_fixed_pool_waits_as_erlang_c_says() {
    let got = replay(
        poisson(300_000, 2.5, 20.0),
        &format!("{IDEAL} --bootstrap 0s --min-capacity 10 --max-capacity 10 --idle-timeout never"),
    );
    let erlang_b = (1..=10).fold(1.0, |blocked, servers| {
        8.0 * blocked / (f64::from(servers) + 8.0 * blocked)
    });
    let wait = erlang_b / (1.0 - 0.8 * (1.0 - erlang_b)) / (10.0 / 20.0 - 0.4);
    near(&got["wait_mean_s"], wait, 0.06 * wait);
    assert_eq!(got["instances"], 10);
}

#[test]
fn one_machine_with_a_timeout_matches_the_delayed_off_formula() {
    let (rate, length, boot, timeout) = (1.0 / 300.0, 150.0, 90.0, 50.0_f64);
    let tasks = poisson(100_000, 1.0 / rate, length);
    let span = tasks.last().unwrap().0;
    let got = replay(
        tasks,
        &format!("{IDEAL} --bootstrap 90s --max-capacity 1 --idle-timeout 50s"),
    );
    let (load, sleeps) = (rate * length, (-rate * timeout).exp());
    let wait = rate * 2.0 * length * length / (2.0 * (1.0 - load))
        + sleeps * (2.0 * boot + rate * boot * boot) / (2.0 * (1.0 + rate * sleeps * boot));
    let boots = rate * sleeps * (1.0 - load) / (1.0 + rate * sleeps * boot);
    near(&got["wait_mean_s"], wait, 0.03 * wait);
    near(&got["instances"], boots * span, 0.015 * boots * span);
    near(
        &got["hours"],
        (1.0 - boots / rate) * span / 3600.0,
        0.01 * span / 3600.0,
    );
}

#[test]
fn one_task_per_instance_matches_little_s_law() {
    let tasks = poisson(20_000, 10.0, 400.0);
    let work: f64 = tasks.iter().map(|(_, length)| 120.0 + length).sum();
    let got = replay(
        tasks,
        &format!("{IDEAL} --bootstrap 120s --max-tasks 1 --idle-timeout 1s"),
    );
    // Half a pass goes by before each launch.
    near(&got["wait_mean_s"], 120.5, 0.05);
    near(&got["hours"], work / 3600.0, 0.01);
    assert_eq!(
        json!([got["instances"], got["unused_instances"]]),
        json!([20_000, 0])
    );
}

#[test]
fn an_idle_worker_takes_the_next_task_or_times_out_at_a_poll() {
    let tasks = [(0.0, 50.0), (240.0, 50.0)];
    assert_eq!(
        by_hand(&tasks, "--worker generic-worker --idle-timeout 90s"),
        [1.0, 385.0, 50.0]
    );
    assert_eq!(
        by_hand(&tasks, "--worker exact --idle-timeout 60s"),
        [2.0, 420.0, 100.0]
    );
    assert_eq!(
        by_hand(&tasks, "--worker exact --idle-timeout 1h --halt-when-empty"),
        [2.0, 300.0, 100.0]
    );
    assert_eq!(
        by_hand(&tasks, "--worker exact --idle-timeout 10s --cold-start 85s"),
        [1.0, 300.0, 50.0]
    );
}

#[test]
fn a_task_limit_skips_the_last_reboot_and_wait() {
    let tasks = [(0.0, 50.0), (300.0, 50.0)];
    assert_eq!(
        by_hand(&tasks, "--worker exact --idle-timeout 200s --reboot 30s"),
        [1.0, 580.0, 50.0]
    );
    assert_eq!(
        by_hand(
            &tasks,
            "--worker exact --idle-timeout 200s --reboot 30s --max-tasks 2"
        ),
        [1.0, 350.0, 50.0]
    );
}

#[test]
fn only_the_2020_formula_launches_for_a_task_that_arrives_during_a_reboot() {
    let launched = |name: &str| {
        by_hand(
            &[(0.0, 50.0), (155.0, 50.0)],
            &format!("--reboot 30s --idle-timeout 1s --provisioner {name}"),
        )[0]
    };
    assert_eq!(
        ["taskcluster-2020", "taskcluster", "demand"].map(launched),
        [2.0, 1.0, 1.0]
    );
}

#[test]
fn slots_caps_floors_and_ratios_bound_the_launches() {
    let burst = [(0.0, 50.0); 8];
    assert_eq!(
        by_hand(&burst, "--idle-timeout 10s --slots 4"),
        [2.0, 320.0, 100.0]
    );
    assert_eq!(
        by_hand(&burst, "--idle-timeout 10s --max-capacity 2"),
        [2.0, 620.0, 175.0]
    );
    assert_eq!(
        by_hand(&burst, "--idle-timeout 10s --scaling-ratio 0.5"),
        [6.0, 1060.0, 125.0]
    );
    // The floor's instance times out every 300 s, and is replaced at once.
    assert_eq!(
        by_hand(
            &[(0.0, 0.0), (1000.0, 0.0)],
            "--idle-timeout 200s --min-capacity 1"
        )[0],
        4.0
    );
}

#[test]
fn worker_manager_stops_workers_whatever_their_timeout() {
    let managed = |flags: &str| {
        by_hand(
            &[(0.0, 50.0), (1000.0, 50.0)],
            &format!("--worker worker-manager --scan-interval 60s {flags}"),
        )
    };
    // Marked by the scans at 180 s and 1,200 s, each goes as its poll ends 10 s later.
    assert_eq!(
        [managed("--idle-timeout 1s"), managed("--idle-timeout 2h")],
        [[2.0, 400.0, 100.0]; 2]
    );
    assert_eq!(managed("--min-capacity 1")[0], 1.0);
}

#[test]
fn a_bare_workload_has_nothing_observed() {
    let pool =
        Scratch::with("w.csv", workload([(0.0, 50.0)])).pool("simulate w.csv --idle-timeout 1m");
    Scratch::with("w.csv", workload([(0.0, 50.0)])).says(
        "simulate w.csv --min-capacity 5 --max-capacity 2",
        1,
        "above the cap",
    );
    assert!(pool["observed"].is_null() && pool["baseline"].is_null());
    assert_eq!(pool["facts"]["bootstrap_s"]["source"], "assumed");
}

#[test]
fn a_simulation_reads_as_pinned() {
    insta::assert_snapshot!(
        Scratch::with_fixtures().ok("simulate fixtures/fleet --pool demo/win-test --max-tasks 1")
    );
}

#[test]
fn a_backlog_of_distinct_priorities_is_served_highest_first() {
    let rows =
        (0..300).map(|task| format!("p,t{task},{},100,{}\n", T0 + task / 100, task * 7 % 300));
    let scratch = Scratch::with(
        "work.csv",
        format!(
            "pool,task_id,scheduled,duration_s,priority\n{}",
            rows.collect::<String>()
        ),
    );
    for provisioner in ["demand", "arvados", "buildbot-all-sorted"] {
        let pool = scratch.pool(&format!(
            "simulate work.csv --bootstrap 60s --max-capacity 1 --provisioner {provisioner}"
        ));
        let waits: Vec<f64> = pool["by_priority"]
            .as_array()
            .unwrap()
            .iter()
            .map(|band| number(&band["wait_mean_s"]))
            .collect();
        let band_length = 100.0 * 300.0 / waits.len() as f64;
        assert!(
            waits.len() > 1
                && waits
                    .windows(2)
                    .all(|pair| (pair[1] - pair[0] - band_length).abs() < 200.0),
            "{provisioner}: {waits:?}"
        );
    }
}
