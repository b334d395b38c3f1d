//! Real Buildbot and Slurm, each run twice on one made-up workload. The truth is the ledger of the
//! stand-in cloud that started their workers: see `tests/recordings/README.md`.

use serde_json::Value;

use crate::support::*;

struct Pair {
    system: &'static str,
    key: &'static str,
    /// The timeouts that it was recorded under.
    long: u32,
    short: u32,
    /// By what share of itself a change in hours may be missed.
    margin: f64,
}

const BUILDBOT: Pair = Pair {
    system: "buildbot",
    key: "build_wait_timeout",
    long: 80,
    short: 10,
    margin: 0.05,
};
/// The model understates Slurm's changes by up to a tenth of themselves.
const SLURM: Pair = Pair {
    system: "slurm",
    key: "SuspendTime",
    long: 70,
    short: 15,
    margin: 0.1,
};
const SLURM_AT_ONCE: Pair = Pair { short: 1, ..SLURM };

struct Recording {
    scratch: Scratch,
    hours: f64,
    launches: f64,
    mean_wait: f64,
}

fn recording(name: &str) -> Recording {
    let scratch = Scratch::new();
    scratch.copy(&project(&format!("tests/recordings/{name}")), ".");
    let truth: Value = serde_json::from_str(&scratch.read("truth.json")).unwrap();
    Recording {
        scratch,
        hours: number(&truth["instance_hours"]),
        launches: number(&truth["launches"]),
        mean_wait: number(&truth["mean_wait_s"]),
    }
}

#[track_caller]
fn predicts(from: &Recording, setting: &str, to: &Recording, margin: f64) {
    let pool = from
        .scratch
        .pool(&format!("simulate export --set {setting}"));
    let saved = 100.0 * (1.0 - to.hours / from.hours);
    let effect = &pool["effect"];
    near(&effect["saved_percent"], saved, margin * saved.abs());
    near(&effect["extra_wait_s"], to.mean_wait - from.mean_wait, 2.0);
}

#[test]
fn the_exports_give_the_ledgers_hours_and_launches() {
    for Pair {
        system,
        long,
        short,
        ..
    } in [BUILDBOT, SLURM, SLURM_AT_ONCE]
    {
        for timeout in [long, short] {
            let real = recording(&format!("{system}-{timeout}"));
            let pool = real.scratch.pool("waste export");
            near(&pool["instances"], real.launches, 0.0);
            near(&pool["hours"]["total"], real.hours, 0.02 * real.hours);
        }
    }
}

#[test]
fn each_recording_predicts_its_twin() {
    for Pair {
        system,
        key,
        long,
        short,
        margin,
    } in [BUILDBOT, SLURM, SLURM_AT_ONCE]
    {
        let [slow, quick] = [long, short].map(|timeout| recording(&format!("{system}-{timeout}")));
        predicts(&slow, &format!("{key}={short}"), &quick, margin);
        predicts(&quick, &format!("{key}={long}"), &slow, margin);
    }
}

#[test]
fn buildbot_gets_advice_once_its_short_history_is_accepted() {
    let scratch = recording("buildbot-80").scratch;
    has(&scratch.pool("recommend export")["reason"], "--min-history");

    let advice = scratch.pool("recommend export --min-history 10m");
    assert_eq!(advice["verdict"], "change");
    let change = &advice["changes"][0];
    assert_eq!(
        (change["key"].as_str(), number(&change["from"])),
        (Some(BUILDBOT.key), 80.0)
    );
    has(
        &advice["snippet"]["text"],
        &format!("build_wait_timeout={}", change["to"]),
    );
}

#[test]
fn slurm_advice_came_true_when_it_was_applied() {
    let (before, after) = (recording("slurm-70"), recording("slurm-1"));
    let advice = before
        .scratch
        .pool("recommend export --min-history 10m --choose cheapest");
    assert_eq!(advice["changes"][0]["to"], 1);
    near(
        &advice["saved_percent"],
        100.0 * (1.0 - after.hours / before.hours),
        1.5,
    );
}

#[test]
fn eighty_slurm_jobs_are_too_few_for_advice() {
    let scratch = recording("slurm-75").scratch;
    let advice = scratch.pool("recommend export --min-history 5m");
    assert_eq!(advice["verdict"], "not_enough_evidence");
    has(&advice["reason"], "80 tasks");
}

#[test]
fn the_ranges_hold_what_buildkite_s_own_scaler_did() {
    for site in ["reused", "one-job"] {
        let scratch = Scratch::new();
        scratch.copy(&project(&format!("tests/recordings/buildkite-{site}")), ".");
        let truths: Vec<Value> = serde_json::from_str(&scratch.read("truth.json")).unwrap();
        for truth in truths {
            let setting = truth["set"][0].as_str().unwrap();
            let effect = scratch.pool(&format!("simulate export --set {setting}"))["effect"].take();
            for key in ["saved_percent", "extra_wait_s"] {
                let [low, high] = [0, 1].map(|end| number(&effect[format!("{key}_range")][end]));
                let noise = 2.0 * number(&truth[format!("{key}_sd")]);
                let is_held = (low - noise..=high + noise).contains(&number(&truth[key]));
                assert!(is_held, "{site}, {setting}: {key} {low} to {high}, {truth}");
            }
        }
    }
}
