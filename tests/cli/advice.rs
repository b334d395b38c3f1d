//! What is advised, when nothing is, and whether a change delivered.

use serde_json::{Value, json};

use crate::support::*;

fn played(work: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.play("logs", work, flags);
    scratch
}

fn ordinary() -> Scratch {
    played(&bursts(0..4, 80.0), &format!("{POOL} --idle-timeout 900s"))
}

fn as_flags(advice: &Value) -> String {
    let (timeout, limit) = once_advised(advice);
    format!(
        "--idle-timeout {}s --max-tasks {}",
        timeout.unwrap(),
        limit.unwrap_or(0)
    )
}

#[track_caller]
fn withheld(advice: Value, reason: &str) {
    assert_eq!(
        json!([advice["verdict"], advice["changes"]]),
        json!(["not_enough_evidence", []]),
        "{}",
        advice["reason"]
    );
    has(&advice["reason"], reason);
}

#[test]
fn the_sample_fleet_s_advice_reads_as_pinned() {
    let scratch = Scratch::with_fixtures();
    let brief = ["", "--pool demo/win-test"]
        .map(|flags| scratch.ok(&format!("recommend fixtures/fleet {flags}")));

    let whole = scratch.ok("recommend fixtures/fleet --pool demo/win-test --explain");
    insta::assert_snapshot!([brief.join("---\n"), whole].join("---\n"));
}

#[test]
fn advice_comes_true_and_keeps_the_budget() {
    let scratch = ordinary();
    let truth = |flags: &str| {
        scratch.pool(&format!("simulate logs.csv {POOL} {flags}"))["candidate"].take()
    };
    let today = truth("--idle-timeout 900s");
    let mut savings = Vec::new();
    for budget in [15.0, 60.0] {
        let advice = scratch.pool(&format!(
            "recommend logs/simulated-events.csv --max-extra-wait {budget}s"
        ));
        let then = truth(&as_flags(&advice));
        near(
            &advice["saved_percent"],
            100.0 * (1.0 - number(&then["billed_hours"]) / number(&today["billed_hours"])),
            2.0,
        );
        assert!(number(&then["wait_mean_s"]) - number(&today["wait_mean_s"]) <= budget + 4.0);
        let [saved, low, high, claimed] = [
            "/saved_percent",
            "/saved_percent_range/0",
            "/saved_percent_range/1",
            "/idle_total/claimed_percent",
        ]
        .map(|key| number(advice.pointer(key).unwrap()));
        assert!(
            0.0 < low
                && low < saved
                && saved < high
                && high < claimed
                && advice["confirmation"]["holds"] == true
        );
        savings.push(saved);
    }
    assert!(savings[0] < savings[1]);
}

#[test]
fn the_break_even_cancels_the_saving() {
    let scratch = ordinary();
    let advice = scratch.pool("recommend logs");
    let flags = as_flags(&advice);
    let even = scratch.pool(&format!(
        "simulate logs {flags} --unlogged {}s",
        number(&advice["break_even"]["unlogged_s"])
    ));
    near(&even["effect"]["saved_percent"], 0.0, 0.1);
}

#[test]
fn a_longer_timeout_wins_where_boots_are_slow() {
    let steady = workload((0..700).map(|task| (f64::from(task) * 300.0, 60.0)));
    let advice = played(
        &steady,
        &format!("{} --idle-timeout 1s", POOL.replace("120s", "900s")),
    )
    .pool("recommend logs");
    assert!(
        once_advised(&advice).0 > Some(200) && number(&advice["extra_wait_s"]) < 0.0,
        "{advice:#}"
    );
}

#[test]
fn hourly_billing_reverses_the_advice() {
    let scratch = played(&bursts(0..4, 80.0), &format!("{POOL} --idle-timeout 300s"));
    let (by_the_second, by_the_hour) = (
        scratch.pool("recommend logs"),
        scratch.pool("recommend logs --billing-unit 1h"),
    );
    assert!(
        number(&by_the_second["extra_launches"]) > 0.0
            && number(&by_the_hour["extra_launches"]) < 0.0
    );
    assert!(once_advised(&by_the_hour).0 > Some(300));
    let single = |flags: &str| {
        number(
            &scratch.pool(&format!("simulate logs --idle-timeout 30s {flags}"))["effect"]["saved_percent"],
        )
    };
    assert!(single("") > 5.0 && single("--billing-unit 1h") < -5.0);
}

#[test]
fn a_task_limit_comes_with_its_trap_and_never_for_docker_worker() {
    let scratch = played(
        &bursts(0..4, 60.0),
        &format!("{POOL} --idle-timeout 90s --reboot 600s"),
    );
    let advice = scratch.pool("recommend logs");
    has(&advice["snippet"]["text"], "numberOfTasksToRun: 1");
    has(&advice["traps"], "a wrapper must power off");
    scratch.write(
        "docker.csv",
        scratch
            .read("logs/simulated-events.csv")
            .replace("generic-worker", "docker-worker"),
    );
    let advice = scratch.pool("recommend docker.csv");
    assert!(
        once_advised(&advice).1.is_none() && advice["alternatives"][0]["needs_code_change"] == true
    );
}

#[test]
fn settings_that_are_already_best_are_kept() {
    let lone = workload((0..200).map(|task| (f64::from(task) * 2000.0, 600.0)));
    let advice =
        played(&lone, &format!("{POOL} --idle-timeout 1s --max-tasks 1")).pool("recommend logs");
    assert_eq!(
        json!([
            advice["verdict"],
            advice["changes"],
            advice["saved_percent"]
        ]),
        json!(["keep", [], 0.0])
    );
}

#[test]
fn a_choice_that_fails_on_the_later_days_is_not_advised() {
    // Tasks are far apart at first, and later come just after a short timeout would have fired.
    let tasks = (0..260)
        .map(|task| f64::from(task) * 1000.0)
        .chain((0..700).map(|task| 260_000.0 + f64::from(task) * 250.0));
    let scratch = played(
        &workload(tasks.map(|at| (at, 100.0))),
        &format!("{POOL} --idle-timeout 160s"),
    );
    let advice = scratch.pool("recommend logs --max-extra-wait 1h --unlogged 4m");
    assert_eq!(advice["verdict"], "keep", "{advice:#}");
}

#[test]
fn advice_is_withheld_with_the_reason() {
    let scratch = ordinary();
    withheld(
        scratch.pool("recommend logs --until 2024-01-01T09:00:00Z"),
        "too short",
    );
    withheld(
        scratch.pool("recommend logs --bootstrap 20m"),
        "misses the hours",
    );
    withheld(
        scratch.pool("recommend logs/simulated-runs.csv"),
        "give --bootstrap and --current-idle-timeout",
    );
    let events = scratch.read("logs/simulated-events.csv");
    let kept = |keep: fn(usize, &str) -> bool| {
        events
            .split_inclusive('\n')
            .enumerate()
            .filter(|&(n, line)| n == 0 || keep(n, line))
            .map(|(_, line)| line)
            .collect::<String>()
    };
    scratch.write(
        "lossy.csv",
        kept(|number, line| number % 2 == 0 || !line.contains("taskFinish")),
    );
    withheld(scratch.pool("recommend lossy.csv"), "unknown");
    scratch.write("some.csv", kept(|_, line| line.contains("region-1")));
    withheld(
        scratch.pool("recommend some.csv logs/simulated-runs.csv"),
        "only a sample",
    );
}

#[test]
fn runs_alone_do_for_advice_once_the_unseen_is_given() {
    let scratch = ordinary();
    let advice = scratch.pool(
        "recommend logs/simulated-runs.csv --bootstrap 120s --current-idle-timeout 900s --worker \
         generic-worker",
    );
    near(
        &advice["saved_percent"],
        number(&scratch.pool("recommend logs")["saved_percent"]),
        4.0,
    );
}

#[test]
fn the_comment_says_when_only_the_hours_of_runs_were_checked() {
    let scratch = ordinary();
    let caveat = "only the hours from a machine's first task to its last could be checked";
    scratch.ok(
        "report logs/simulated-runs.csv --bootstrap 120s --current-idle-timeout 900s --out runs",
    );
    has(scratch.read("runs/comment.md"), caveat);
    scratch.ok("report logs --out logged");
    let comment = scratch.read("logged/comment.md");
    assert!(comment.contains("of the observed hours") && !comment.contains(caveat));
}

#[test]
fn pools_where_the_timeout_is_not_the_lever_say_what_is() {
    let floored = played(
        &bursts(0..3, 15.0),
        &format!("{POOL} --idle-timeout 300s --min-capacity 20"),
    )
    .pool("recommend logs");
    has(&floored["lever"], "from its floor, the 20 task slots");

    let managed = played(
        &bursts(0..3, 80.0),
        &POOL.replace("generic-worker", "worker-manager --scan-interval 180s"),
    )
    .pool("recommend logs");
    has(&managed["lever"], "worker-manager stops these workers");
    assert!(once_advised(&managed).0.is_none());
    near(&managed["facts"]["scan_interval_s"]["value"], 180.0, 60.0);

    let round = |n: i32| {
        format!(
            "boot {0}, ready {1}, start {2} t{n}, finish {3} t{n}",
            n * 900,
            n * 900 + 60,
            n * 900 + 400,
            n * 900 + 880
        )
    };
    let own = log("mac-1", &(0..200).map(round).collect::<Vec<_>>().join(","))
        .replace("small", "")
        .replace("north", "");
    let hardware = Scratch::with("w.log", own).pool("recommend .");
    assert_eq!(hardware["verdict"], "keep");
    has(&hardware["reason"], "your own machines");
}

/// Three days under 900 s, then three with half as much load again under `later`. Also the true
/// saving.
fn before_and_after(later: &str) -> (Scratch, f64) {
    let scratch = Scratch::new();
    scratch.play(
        "before",
        &bursts(0..3, 100.0),
        &format!("{POOL} --idle-timeout 900s"),
    );
    let billed = ["--idle-timeout 900s", later]
        .map(|flags| number(&scratch.play("after", &bursts(3..6, 150.0), &format!("{POOL} {flags}"))["billed_hours"]));
    (scratch, 100.0 * (1.0 - billed[1] / billed[0]))
}

#[test]
fn compare_finds_a_known_saving_though_the_load_rose() {
    for later in ["--idle-timeout 120s", "--idle-timeout 900s --max-tasks 1"] {
        let (scratch, truth) = before_and_after(later);
        for inputs in [
            "before after",
            "before/simulated-events.csv after/simulated-events.csv",
        ] {
            let found = scratch.pool(&format!("compare {inputs}"));
            assert_eq!(found["verdict"], "delivered", "{found:#}");
            has(&found["at"], "2024-01-04T00:0");
            near(&found["delivered_saved_percent"], truth, 2.0);
            near(&found["load_change_percent"], 50.0, 20.0);
        }
        has(
            &scratch.pool("recommend before after")["notes"],
            "The settings changed at about 2024-01-04",
        );
        withheld(
            scratch.pool("recommend before after --until 2024-01-04T14:00:00Z"),
            "The settings changed at about 2024-01-04",
        );
    }
}

#[test]
fn compare_finds_none_when_only_the_load_changed() {
    let (scratch, _) = before_and_after("--idle-timeout 900s");
    assert_eq!(scratch.pool("compare before after")["at"], Value::Null);
    let found = scratch.pool("compare before after --at 2024-01-04");
    assert_eq!(found["verdict"], "no_change");
    near(&found["delivered_saved_percent"], 0.0, 1.5);
    assert_eq!(
        scratch.pool("compare before after --at 2023-01-01")["verdict"],
        "not_enough_evidence"
    );
}

#[test]
fn a_comparison_reads_as_pinned() {
    insta::assert_snapshot!(
        before_and_after("--idle-timeout 120s")
            .0
            .ok("compare before after")
    );
}
