//! Told nothing, the fit finds how a simulated pool was set, and predicts what a change does.

use serde_json::{Value, json};

use crate::support::*;

/// With the runs and without them, the facts are as expected and a 60 s timeout saves what it truly
/// does.
#[track_caller]
fn check(flags: &str, expected: Value) {
    let defaults = [
        ("--bootstrap", "120s"),
        ("--launch-lag", "25s"),
        ("--pass-interval", "45s"),
        ("--worker", "generic-worker"),
        ("--provisioner", "taskcluster-2020"),
    ];
    let flags = defaults
        .iter()
        .filter(|(flag, _)| !flags.contains(flag))
        .fold(flags.to_owned(), |all, (flag, value)| {
            format!("{all} {flag} {value}")
        });
    let (scratch, work) = (Scratch::new(), bursts(0..4, 120.0));
    let today = scratch.play("today", &work, &format!("{flags} --idle-timeout 600s"));
    let changed = scratch.play("changed", &work, &format!("{flags} --idle-timeout 60s"));
    let saving = 100.0 * (1.0 - number(&changed["billed_hours"]) / number(&today["billed_hours"]));
    for inputs in [
        "today/simulated-events.csv today/simulated-runs.csv",
        "today/simulated-events.csv",
    ] {
        let got = scratch.pool(&format!("simulate {inputs} --idle-timeout 60s"));
        let found: Value = expected
            .as_object()
            .unwrap()
            .keys()
            .map(|name| (name.clone(), got["facts"][name]["value"].clone()))
            .collect();
        assert_eq!(found, expected, "{inputs}: {:#}", got["facts"]);
        near(&error_in_hours(&got), 0.0, 3.0);
        near(&got["effect"]["saved_percent"], saving, 2.5);
    }
}

#[test]
fn an_ordinary_pool() {
    let facts = json!({"idle_timeout_s": 600.0, "worker": "generic-worker", "pass_interval_s": 45.0, "provisioner": "taskcluster-2020", "scaling_ratio": 1.0,
        "min_capacity": 0, "max_capacity": null, "max_tasks": null, "claim": "random", "slots": 1, "reboot_s": 0.0});
    check("", facts);
}

#[test]
fn today_s_provisioner_and_its_ratio() {
    check(
        "--provisioner taskcluster",
        json!({"provisioner": "taskcluster", "scaling_ratio": 1.0}),
    );
    check(
        "--provisioner taskcluster --scaling-ratio 0.5",
        json!({"provisioner": "taskcluster", "scaling_ratio": 0.5}),
    );
}

#[test]
fn a_floor_and_a_cap() {
    check(
        "--min-capacity 3 --max-capacity 18",
        json!({"min_capacity": 3, "max_capacity": 18}),
    );
}

#[test]
fn reboots_and_a_task_limit() {
    check(
        "--reboot 200s --max-tasks 3",
        json!({"reboot_s": 200.0, "max_tasks": 3}),
    );
}

#[test]
fn several_slots() {
    check("--slots 4", json!({"slots": 4}));
}

#[test]
fn a_plain_timer_and_an_order_of_claiming() {
    check(
        "--worker exact --claim newest-idle",
        json!({"worker": "exact", "idle_timeout_s": 600.0, "claim": "newest-idle"}),
    );
    check("--claim longest-idle", json!({"claim": "longest-idle"}));
    check("--claim first-ready", json!({"claim": "first-ready"}));
}

#[test]
fn the_launch_lag_and_the_timeout_s_range() {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &bursts(0..4, 120.0),
        &format!("{POOL} --idle-timeout 90s"),
    );
    let facts = scratch.pool("simulate logs/simulated-events.csv")["facts"].take();
    near(&facts["launch_lag_s"]["value"], 25.0, 6.0);
    assert_eq!(facts["idle_timeout_s"]["range"], json!([70.0, 94.0]));
    let lag = scratch.pool("simulate logs")["facts"]["launch_lag_s"].take();
    assert_eq!(
        json!([lag["value"], lag["source"]]),
        json!([25.0, "measured"])
    );
}

#[test]
fn a_cold_start_is_measured_only_between_runs_with_one_label() {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &bursts(0..3, 120.0),
        &format!("{POOL} --idle-timeout 600s --cold-start 300s"),
    );
    near(
        &scratch.pool("simulate logs")["facts"]["cold_start_s"]["value"],
        300.0,
        3.0,
    );
    let unlabelled = scratch.pool("recommend logs/simulated-events.csv");
    assert_eq!(unlabelled["facts"]["cold_start_s"]["source"], "assumed");

    has(&unlabelled["notes"], "Runs have no labels");
    assert!(number(&unlabelled["break_even"]["cold_start_s"]) > 0.0);
}

#[test]
fn a_preempted_instance_goes_in_the_replay_too() {
    let rerun = log(
        "v",
        "boot 500, ready 560, start 560 a, finish 2360 a, shutdown 2455",
    )
    .replace("\"runId\":0", "\"runId\":1");
    let pool = Scratch::with(
        "w.log",
        log("w", "boot 0, ready 60, start 60 a, finish 460 a")
            + &rerun
            + &log("u", "shutdown 90000"),
    )
    .pool("simulate . --idle-timeout 2h");
    near(
        &pool["facts"]["preemptions_per_task_hour"]["value"],
        3600.0 / 2200.0,
        1e-3,
    );
    assert_eq!(pool["candidate"]["instances"], 2);
}

#[test]
fn a_flag_beats_the_config_which_beats_the_definition_which_beats_the_history() {
    let scratch = Scratch::with("in/w.log", log("w", STORY));
    let timeout = |flags: &str| {
        let fact = scratch.pool(&format!("simulate in {flags}"))["facts"]["idle_timeout_s"].take();
        json!([fact["value"], fact["source"]])
    };
    assert_eq!(timeout(""), json!([90.0, "measured"]));
    let launch = json!({"workerConfig": {"genericWorker": {"config": {"idleTimeoutSecs": 80}}}});
    scratch.write(
        "in/pools.json",
        json!({"workerPools": [{"workerPoolId": "p/a", "config": {"launchConfigs": [launch]}}]})
            .to_string(),
    );
    assert_eq!(timeout(""), json!([80.0, "given"]));
    scratch.write(
        "c.toml",
        "[[pool]]\nmatch = \"p/a\"\ncurrent-idle-timeout = \"70s\"\n",
    );
    assert_eq!(timeout("--config c.toml"), json!([70.0, "given"]));
    assert_eq!(
        timeout("--config c.toml --current-idle-timeout 1h"),
        json!([3600.0, "given"])
    );
    has(
        &scratch.pool("simulate in --current-idle-timeout 1h")["notes"],
        "not the one in the logs",
    );
}
