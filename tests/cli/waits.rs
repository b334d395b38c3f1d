//! Observed waits: their figures, their gate, their metrics and their finding.

use serde_json::json;

use crate::plain_fleet::{PLAIN, Pool, Work};
use crate::support::*;

/// A hundred machines with one task each, which waited 1 s, 2 s and so on. A boot takes 50 s, and
/// each task starts 20 s after it, so the 80 that waited over 20 s came before their machine was up.
fn one_to_a_hundred() -> Scratch {
    let (mut logs, mut runs) = (
        String::new(),
        "pool,task_id,run_id,worker_id,scheduled,started,resolved\n".to_owned(),
    );
    for wait in 1..=100 {
        let at = 1000 * wait;
        let story = format!(
            "boot {}, ready {}, start {at} t{wait}, finish {} t{wait}, shutdown {}",
            at - 70,
            at - 20,
            at + 100,
            at + 200
        );
        logs += &log(&format!("w{wait}"), &story);
        runs += &format!(
            "p/a,t{wait},0,w{wait},{},{},{}\n",
            T0 + at - wait,
            T0 + at,
            T0 + at + 100
        );
    }
    let scratch = Scratch::with("w.log", logs);
    scratch.write("runs.csv", runs);
    scratch
}

#[test]
fn waits_are_given_as_they_were_and_are_unknown_without_runs() {
    let scratch = one_to_a_hundred();
    let wait = scratch.pool("waste w.log runs.csv")["wait"].take();
    assert_eq!(
        (&wait["count"], &wait["mean_s"]),
        (&json!(100), &json!(50.5))
    );
    for (key, expected) in [("median_s", 50.5), ("p95_s", 95.5), ("p99_s", 99.5)] {
        near(&wait[key], expected, 0.5);
    }
    assert_eq!(wait["waited_for_launch_percent"], 80.0);

    assert_eq!(scratch.pool("waste w.log")["wait"], json!(null));
    has(scratch.ok("waste w.log"), "The waits in p/a are unknown");
}

#[test]
fn the_gate_on_waits_trips_and_never_passes_for_want_of_data() {
    let scratch = one_to_a_hundred();
    scratch.ok("waste w.log runs.csv --fail-wait-p95 100s");
    scratch.says(
        "waste w.log runs.csv --fail-wait-p95 90s",
        3,
        "p/a has a p95 wait of 95 s",
    );
    scratch.says(
        "report w.log runs.csv --out out --fail-wait-p95 90s",
        3,
        "p95 wait",
    );
    scratch.says("waste w.log --fail-wait-p95 1h", 3, "are not on record");
}

#[test]
fn metrics_have_the_waits_and_the_end_of_the_data() {
    let metrics = one_to_a_hundred().ok("waste w.log runs.csv --format prometheus");
    has(
        &metrics,
        "idlewise_wait_seconds{pool=\"p/a\",statistic=\"mean\"} 50.5\n",
    );
    has(
        &metrics,
        &format!(
            "idlewise_data_end_timestamp_seconds{{pool=\"p/a\"}} {}\n",
            T0 + 100_200
        ),
    );
}

#[test]
fn a_queue_of_hours_is_a_finding_only_where_there_is_one() {
    let burst = (0..120).map(|_| Work {
        at: 100,
        parent: None,
        length: 600,
        kind: 0,
    });
    let work: Vec<Work> = burst.collect();
    let findings = |cap| {
        let scratch = Pool { cap, ..PLAIN }.play(&work, 0).saved();
        crate::waiting::findings(&scratch, "events.csv runs.csv")
    };
    // Five machines start five tasks every ten minutes, so all but the first five wait for them.
    let full = crate::waiting::only(&findings(5), "at_cap");
    has(&full["evidence"], "its machines, of 5.");
    has(&full["evidence"], "115 of 120 tasks");
    assert!(findings(120).is_empty());
}
