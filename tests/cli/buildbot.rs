//! Latent workers, in cases small enough to work by hand.

use serde_json::{Value, json};

use crate::histories::select;
use crate::support::*;

/// The master's log, from a story such as `ask 0 w-1, ready 10 w-1, stop 100 w-1`.
pub fn master_log(story: &str) -> String {
    let line = |step: &str| {
        let [what, at, worker] = step.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{step}")
        };
        let message = match what {
            "list" => format!("[-] Latent worker {worker} attached to unit"),
            "ask" => format!(
                "[-] substantiating worker <LatentWorkerForBuilder builder='unit' \
                 worker='{worker}' state=DETACHED>"
            ),
            "ready" => format!("[Broker,0,10.0.0.7] Worker {worker} substantiated \\o/"),
            _ => format!("[-] insubstantiating worker <EC2LatentWorker '{worker}'>"),
        };
        format!(
            "{} {message}\n",
            stamp(T0 + at.parse::<i64>().unwrap()).replace(" UTC", "+0000")
        )
    };
    story.split(',').map(line).collect()
}

/// Builds that start as they are requested: start, end, worker and builder.
pub fn builds(builds: impl IntoIterator<Item = (i64, i64, String, &'static str)>) -> String {
    let (mut all, mut requests) = (Vec::new(), Vec::new());
    for (id, (start, end, worker, builder)) in builds.into_iter().enumerate() {
        let properties =
            json!({"workername": [worker, "Worker"], "buildername": [builder, "Builder"]});
        all.push(json!({"buildid": id, "buildrequestid": id, "started_at": T0 + start, "complete_at": T0 + end, "results": 0, "properties": properties}));
        requests.push(json!({"buildrequestid": id, "submitted_at": T0 + start}));
    }
    json!({"builds": all, "buildrequests": requests}).to_string()
}

fn on_one_worker(times: &[(i64, i64)]) -> String {
    builds(
        times
            .iter()
            .map(|&(start, end)| (start, end, "w-1".into(), "unit")),
    )
}

/// The second machine is launched in the second in which the first is stopped, and the master's end
/// stops both names again.
const TWO_LIVES: &str = "list -5 w-1, list -5 w-2, ask 0 w-1, ready 10 w-1, ask 50 w-1, stop 100 \
                         w-1, ask 100 w-1, ready 112 w-1, stop 160 w-1, stop 200 w-1, stop 200 w-2";
const THREE_BUILDS: [(i64, i64); 3] = [(0, 40), (50, 70), (100, 130)];

pub fn samples() -> Vec<String> {
    vec![master_log(TWO_LIVES)]
}

fn phases(scratch: &Scratch) -> Value {
    select(
        scratch,
        "SELECT phase, duration_s FROM phases ORDER BY started",
    )
}

#[test]
fn each_launch_is_an_instance_and_its_boot_is_waiting_and_not_work() {
    let scratch = Scratch::with("twistd.log", master_log(TWO_LIVES));
    scratch.write("builds.json", on_one_worker(&THREE_BUILDS));
    let expected = json!([
        ["bootstrap", 10.0],
        ["task", 30.0],
        ["idle", 10.0],
        ["task", 20.0],
        ["final_idle", 30.0],
        ["bootstrap", 12.0],
        ["task", 18.0],
        ["final_idle", 30.0]
    ]);
    assert_eq!(phases(&scratch), expected);
    assert_eq!(
        select(
            &scratch,
            "SELECT wait_s, duration_s FROM runs ORDER BY started"
        ),
        json!([[10.0, 30.0], [0.0, 20.0], [12.0, 18.0]])
    );
    let pool = scratch.pool("simulate .");
    assert_eq!(
        json!([
            pool["observed"]["instances"],
            pool["current"]["max_capacity"],
            pool["current"]["idle_timeout_s"]
        ]),
        json!([2, 2, 30])
    );

    // Rotated in the middle of a boot, and through a store.
    let log = master_log(TWO_LIVES);
    let (older, newer) = log.split_at(log.find("2024-01-01 00:00:10").unwrap());
    let stored = Scratch::new();
    for (name, text) in [
        ("twistd.log", newer),
        ("builds.json", &on_one_worker(&THREE_BUILDS)),
        ("twistd.log.1", older),
    ] {
        scratch.write(name, text);
        stored.ok(&format!(
            "ingest {} --store store",
            scratch.path(name).display()
        ));
    }
    assert_eq!(
        [phases(&scratch), phases(&stored)],
        [expected.clone(), expected]
    );
}

#[test]
fn a_log_that_starts_with_a_worker_up_shows_no_launch_for_it() {
    let scratch = Scratch::with(
        "twistd.log",
        master_log("ask 50 w-1, stop 100 w-1, ask 100 w-1, ready 112 w-1, stop 160 w-1"),
    );
    scratch.write("builds.json", on_one_worker(&THREE_BUILDS[1..]));
    assert_eq!(
        phases(&scratch),
        json!([
            ["task", 20.0],
            ["final_idle", 30.0],
            ["bootstrap", 12.0],
            ["task", 18.0],
            ["final_idle", 30.0]
        ])
    );
}

#[test]
fn a_launch_that_never_comes_up_is_all_bootstrap() {
    let scratch = Scratch::with(
        "twistd.log",
        master_log("list -5 w-1, ask 0 w-1, stop 1200 w-1"),
    );
    scratch.write("builds.json", on_one_worker(&[(0, 1200)]));
    assert_eq!(phases(&scratch), json!([["bootstrap", 1200.0]]));
}

#[test]
fn without_its_builds_a_log_s_time_is_unknown_and_not_idle() {
    let pool = Scratch::with("twistd.log", master_log(TWO_LIVES)).pool("waste .");
    near(&pool["hours"]["unknown"], 138.0 / 3600.0, 1e-5);
    near(&pool["overhead_hours_at_least"], 22.0 / 3600.0, 1e-5);
    has(&pool["flaws"], "2 of 2 launches have no job in the export");
}

#[test]
fn builds_alone_are_split_by_a_stated_timeout_and_otherwise_their_gaps_are_unknown() {
    let scratch = Scratch::with(
        "builds.json",
        on_one_worker(&[(0, 40), (50, 70), (500, 530)]),
    );
    let untold = scratch.pool("waste .");
    near(&untold["hours"]["unknown"], 440.0 / 3600.0, 1e-5);
    assert!(untold["overhead_hours"].is_null() && untold["hours"]["task"].is_null());
    assert_eq!(untold["tasks"], 3);
    has(
        &scratch.pool("recommend .")["reason"],
        "Add the master's twistd.log, or give --bootstrap and --current",
    );
    assert!(scratch.pool("simulate . --set build_wait_timeout=5")["effect"].is_null());

    let told = scratch.pool("waste . --bootstrap 10s --current build_wait_timeout=30");
    let seconds = |hours: &Value| (3600.0 * number(hours)).round();
    let figures = [
        "/hours/bootstrap_at_least",
        "/hours/task",
        "/hours/idle_at_least",
        "/assumed/bootstrap_hours",
        "/assumed/tail_hours",
    ];
    assert_eq!(
        figures.map(|key| seconds(told.pointer(key).unwrap())),
        [20.0, 70.0, 10.0, 0.0, 60.0]
    );
    has(
        &told["notes"],
        "assumed to be a stop and a new launch. That makes 2 instances of 1 name",
    );
    let replayed = scratch.pool("simulate . --bootstrap 10s --current build_wait_timeout=30");
    assert_eq!(seconds(&replayed["baseline"]["hours"]), 160.0);
    near(&replayed["observed"]["wait_mean_s"], 20.0 / 3.0, 0.01);
}

#[test]
fn a_random_choice_wakes_a_worker_as_often_as_chance_says() {
    // Pairs far apart. The second of a pair finds one worker up and free, and three asleep.
    let pairs = (0..4000).map(|task| (f64::from(task / 2 * 1000 + task % 2 * 30), 10.0));
    let scratch = Scratch::with("w.csv", workload(pairs));
    let launches = |choice: &str| {
        let flags = "--provisioner buildbot-latent --bootstrap 10s --launch-lag 0s --idle-timeout \
                     60s --max-capacity 4";
        scratch.pool(&format!("simulate w.csv {flags} --set nextWorker={choice}"))["candidate"]["instances"].take()
    };
    near(&launches("random"), 2000.0 * 1.75, 20.0);
    assert_eq!(launches("running-first"), 2000);
}

#[test]
fn builders_that_have_only_some_of_the_workers_get_no_advice() {
    let build = |n: i64| {
        (
            n * 100,
            n * 100 + 50,
            format!("w-{}", n % 8),
            if n % 8 < 4 { "left" } else { "right" },
        )
    };
    let scratch = Scratch::with("builds.json", builds((0..200).map(build)));
    let advice =
        scratch.pool("recommend . --bootstrap 10s --current-idle-timeout 60s --min-history 1h");
    has(
        &advice["reason"],
        "The 100 builds of left ran on only 4 of the pool's 8 workers",
    );
}

#[test]
fn with_only_a_boot_time_what_may_be_a_boot_is_unknown_and_no_wait_is_observed() {
    let scratch = Scratch::with("builds.json", on_one_worker(&[(0, 40), (500, 530)]));
    let hours = scratch.pool("waste . --bootstrap 10s")["hours"].take();
    near(&hours["task"], 50.0 / 3600.0, 1e-5);
    near(&hours["unknown"], 470.0 / 3600.0, 1e-5);

    let wait = |flags: &str| {
        scratch.pool(&format!("simulate . {flags}"))["observed"]["wait_mean_s"].take()
    };
    assert_eq!(wait("--bootstrap 10s"), Value::Null);
    let told = "--bootstrap 10s --current build_wait_timeout=30";
    assert_eq!(wait(told), 10.0);
    has(
        scratch.ok(&format!("waste . {told}")),
        "That leaves out an assumed 0.02 h",
    );
}

#[test]
fn builds_that_only_number_their_workers_do_not_count_a_machine_twice() {
    let build = json!({"buildid": 1, "buildrequestid": 1, "workerid": 7, "started_at": T0, "complete_at": T0 + 40});
    let scratch = Scratch::with("builds.json", json!({"builds": [build]}).to_string());
    scratch.write(
        "twistd.log",
        master_log("ask 0 w-1, ready 10 w-1, stop 100 w-1"),
    );
    scratch.says("waste .", 0, "export them again with `?property=workername");
    let pools = scratch.pools("waste .");
    let instances = pools
        .as_array()
        .unwrap()
        .iter()
        .map(|pool| number(&pool["instances"]));
    assert_eq!(instances.sum::<f64>(), 1.0);
}

#[test]
fn a_log_with_parts_missing_says_so_and_makes_no_long_boot() {
    let scratch = Scratch::with("builds.json", on_one_worker(&[(0, 40), (5_000, 5_040)]));
    scratch.write(
        "twistd.log",
        master_log("list -5 w-1, ask 0 w-1, stop 640 w-1"),
    );
    let pool = scratch.pool("waste .");
    assert_eq!(pool["hours"]["bootstrap_at_least"], 0.0);
    near(&pool["hours"]["unknown"], 640.0 / 3600.0, 1e-5);
    has(
        &pool["notes"],
        "does not show the machines of 1 of the 2 builds",
    );
}
