//! Each fault appears under the policy known for it, and goes under its fix. All histories are
//! simulated.

use serde_json::Value;

use crate::support::*;

struct Diagnosed {
    findings: Vec<Value>,
    replay: Value,
}

impl Diagnosed {
    fn find(&self, kind: &str) -> Option<&Value> {
        self.findings.iter().find(|finding| finding["kind"] == kind)
    }

    #[track_caller]
    fn lost(&self, kind: &str, key: &str) -> f64 {
        number(
            &self
                .find(kind)
                .unwrap_or_else(|| panic!("no {kind} in {:#?}", self.findings))[key],
        )
    }
}

fn findings(scratch: &Scratch, inputs: &str) -> Vec<Value> {
    scratch.json(&format!("diagnose {inputs}"))["findings"]
        .as_array()
        .unwrap()
        .clone()
}

fn diagnosed(work: &str, flags: &str) -> Diagnosed {
    let scratch = Scratch::with("work.csv", work);
    scratch.write("c.toml", "[prices]\nsmall = 1\nlarge = 8\n");
    let replay = scratch.pool(&format!(
        "simulate work.csv --config c.toml --write-logs logs {flags}"
    ));
    let cap = flags
        .split_once("--max-capacity ")
        .map(|(_, cap)| format!("--current-max-capacity {cap}"))
        .unwrap_or_default();
    Diagnosed {
        findings: findings(&scratch, &format!("logs --config c.toml {cap}")),
        replay,
    }
}

/// Rows of arrival, length, priority, size, builder and retries.
fn tagged<'a>(rows: impl IntoIterator<Item = (i64, i64, i64, &'a str, &'a str, i64)>) -> String {
    let row = |(n, (at, length, priority, size, builder, retries))| {
        format!(
            "p/a,t{n},{},{length},{priority},{size},{builder},{retries}\n",
            T0 + at
        )
    };
    format!(
        "pool,task_id,scheduled,duration_s,priority,size,builder,retries\n{}",
        rows.into_iter().enumerate().map(row).collect::<String>()
    )
}

#[test]
fn a_healthy_pool_has_no_finding_of_any_kind() {
    let mut dice = Dice(2);
    let work = tagged((0..900).map(|n| {
        (
            n / 6 * 1500 + n % 6,
            300 + (900.0 * dice.unit()) as i64,
            n % 3,
            ["small", "large"][n as usize % 2],
            "b",
            0,
        )
    }));
    for flags in ["--provisioner demand", "--provisioner arvados"] {
        assert_eq!(
            diagnosed(&work, &format!("--bootstrap 60s --idle-timeout 5m {flags}")).findings,
            Vec::<Value>::new()
        );
    }
    assert_eq!(
        diagnosed(&bursts(0..3, 60.0), &format!("{POOL} --idle-timeout 10m")).findings,
        Vec::<Value>::new()
    );
}

#[test]
fn an_invisible_jenkins_node_gets_13_launched_for_one_job() {
    let (work, flags) = (
        workload([(0.0, 600.0)]),
        "--provisioner jenkins --launch-lag 10s --bootstrap 120s --idle-timeout 5m",
    );
    let (broken, fixed) = (
        diagnosed(&work, &format!("{flags} --set invisible=120")),
        diagnosed(&work, flags),
    );
    has(
        &broken.find("over_provisioning").unwrap()["evidence"],
        "12 of 13 launches",
    );
    near(
        &broken.lost("over_provisioning", "hours").into(),
        12.0 * 420.0 / 3600.0,
        1e-4,
    );
    assert!(fixed.find("over_provisioning").is_none());
}

#[test]
fn jenkins_ramps_slowly_until_it_is_told_not_to_delay() {
    let work = workload((0..30).map(|job| (f64::from(job) * 900.0, 4000.0)));
    let under = |name: &str| {
        diagnosed(
            &work,
            &format!("--provisioner {name} --launch-lag 60s --bootstrap 5s --idle-timeout 1m"),
        )
    };
    assert!(under("jenkins").lost("slow_ramp", "waiting_hours") > 20.0 * 110.0 / 3600.0);
    assert!(under("jenkins-no-delay").find("slow_ramp").is_none());
}

#[test]
fn large_nodes_starve_small_top_priority_containers_until_the_wishlist_is_cut() {
    let wave = |n: i64| {
        [
            vec![(n * 40_000, 1800, 1, "large", "", 0); 4],
            vec![(n * 40_000, 1800, 9, "small", "", 0); 6],
        ]
        .concat()
    };
    let under = |name: &str| {
        diagnosed(
            &tagged((0..5).flat_map(wave)),
            &format!("--provisioner {name} --bootstrap 120s --max-capacity 6"),
        )
    };
    let (before, after) = (
        under("arvados-whole-wishlist"),
        under("arvados-cut-wishlist"),
    );
    assert!(
        before.lost("size_mismatch", "hours") > 5.0
            && before.lost("priority_inversion", "waiting_hours") > 5.0
    );
    assert!(
        after
            .find("size_mismatch")
            .or(after.find("priority_inversion"))
            .is_none(),
        "{:#?}",
        after.findings
    );
    let top_wait = |side: &Diagnosed| number(&side.replay["by_priority"][0]["wait_mean_s"]);
    assert!(top_wait(&before) > 5.0 * top_wait(&after));
    assert!(
        after.replay["by_size"][0]["size"] == "small"
            && number(&after.replay["by_size"][0]["idle_hours"]) > 0.0
    );
}

#[test]
fn one_stuck_builder_starts_the_whole_fleet_until_dispatch_goes_past_it() {
    let stuck = [(0, 600, 9, "", "retried", 1); 2];
    // Only a request that was tried twice by itself makes the launcher buy the on-demand machine
    // that clears it.
    let stuck = stuck
        .into_iter()
        .chain([(6000, 600, 1, "", "plain-again", 2)]);
    let work = tagged(stuck.chain((0..150).map(|n| (n * 60, 600, 1, "", "plain", 0))));
    let under = |name: &str| {
        diagnosed(
            &work,
            &format!("--provisioner {name} --bootstrap 120s --set spot-limit=60"),
        )
    };
    let (before, after) = (under("buildbot-most-important"), under("buildbot-top-n"));
    let ordinary_wait = |side: &Diagnosed| {
        number(
            &side.replay["by_priority"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()["wait_mean_s"],
        )
    };
    assert!(
        ordinary_wait(&before) > 4.0 * ordinary_wait(&after),
        "{:#}\n{:#}",
        before.replay,
        after.replay
    );
    assert_eq!(before.replay["by_size"][0]["instances"], 60);
    assert!(number(&after.replay["by_size"][0]["instances"]) < 40.0);
    assert!(
        before.lost("head_of_line_blocking", "waiting_hours")
            > 3.0 * after.lost("head_of_line_blocking", "waiting_hours")
    );
    has(
        &before.find("head_of_line_blocking").unwrap()["evidence"],
        "more were launched meanwhile",
    );
}

#[test]
fn a_floor_churns_only_while_its_instances_time_out() {
    let under = |timeout: &str| {
        diagnosed(
            &bursts(0..2, 20.0),
            &format!("{POOL} --min-capacity 4 --idle-timeout {timeout}"),
        )
    };
    let churning = under("5m");
    assert!(
        churning.lost("floor_churn", "hours") > 20.0
            && churning.find("over_provisioning").is_none()
    );
    assert!(under("never").find("floor_churn").is_none());
}

/// A hundred lives, an hour apart, of one task each. `bootstrap` and `wait` may vary with the
/// life's number.
fn lives(bootstrap: impl Fn(i64) -> i64, wait: impl Fn(i64) -> i64) -> String {
    let life = |n: i64| {
        let (boot, ready) = (n * 3600, n * 3600 + bootstrap(n) + n % 7);
        let text = log(
            &format!("w{n}"),
            &format!(
                "boot {boot}, ready {ready}, start {ready} t{n}, finish {} t{n}, shutdown {}",
                ready + 600,
                ready + 600 + wait(n)
            ),
        );
        if n % 2 == 0 {
            text
        } else {
            text.replace("north", "south")
        }
    };
    (0..100).map(life).collect()
}

#[test]
fn a_slower_bootstrap_is_dated_and_placed() {
    let found = findings(
        &Scratch::with(
            "w.log",
            lives(|n| if n >= 48 && n % 2 == 1 { 200 } else { 60 }, |_| 95),
        ),
        ".",
    );
    assert_eq!(
        (found.len(), &found[0]["kind"]),
        (1, &"bootstrap_regression".into())
    );
    has(
        &found[0]["evidence"],
        "From 2024-01-03T01:00:00Z the median boot time rose from 63 s to 203 s, for small in \
         south",
    );
    assert!(
        findings(
            &Scratch::with(
                "w.log",
                lives(|n| if n % 2 == 1 { 200 } else { 60 }, |_| 95)
            ),
            "."
        )
        .is_empty()
    );
}

#[test]
fn a_recent_slowdown_is_dated_at_its_first_slow_boot() {
    let log = lives(|n| if n >= 64 && n % 2 == 1 { 200 } else { 60 }, |_| 95);
    let found = findings(&Scratch::with("w.log", log), ".");
    has(&found[0]["evidence"], "From 2024-01-03T17:00:00Z");
}

#[test]
fn orphans_overstay_or_are_billed_in_silence() {
    let scratch = Scratch::with("w.log", lives(|_| 60, |n| if n == 9 { 36_095 } else { 95 }));
    scratch.write(
        "bill.csv",
        "instance_id,usage_start_date,uptime\nw0,2024-01-01,7955\nw1,2024-01-01,900\nghost,2024-01-02,3600\n",
    );
    let found = findings(&scratch, ".");
    let summary: Vec<_> = found
        .iter()
        .map(|finding| {
            serde_json::json!([finding["kind"], finding["hours"], finding["instance_ids"]])
        })
        .collect();
    assert_eq!(
        serde_json::json!(summary),
        serde_json::json!([["orphan", 12.0, ["w9", "w0"]], ["orphan", 1.0, ["ghost"]]])
    );
    insta::assert_snapshot!(scratch.ok("diagnose ."));
}

#[test]
fn preempted_work_is_counted_from_the_logs_alone() {
    let cut_off = |n: i64| {
        log(
            &format!("v{n}"),
            &format!(
                "boot {0}, ready {0}, start {0} t{n}, finish {1} t{n}",
                n * 3600 - 2000,
                n * 3600 - 200
            ),
        )
    };
    let scratch = Scratch::with(
        "w.log",
        lives(|_| 60, |_| 95).replace("\"runId\":0", "\"runId\":1")
            + &(1..5).map(cut_off).collect::<String>(),
    );
    let found = findings(&scratch, ".");
    assert_eq!(
        (found.len(), &found[0]["kind"], &found[0]["hours"]),
        (1, &"preemption".into(), &2.0.into())
    );
    scratch.ok("report w.log --out out");
    has(scratch.read("out/report.md"), "preemption in p/a");
}
