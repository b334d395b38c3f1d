//! Real Buildbot and Slurm, each run twice on one made-up workload. The truth is the ledger of the
//! stand-in cloud that started their workers: see `tests/recordings/README.md`.

use serde_json::{Value, json};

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

fn buildkite(site: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&project(&format!("tests/recordings/buildkite-{site}")), ".");
    scratch
}

/// Rewrites the parameter file as `describe-stacks` lists it.
fn describe(scratch: &Scratch, description: &str, more: &[Value]) {
    let file = "export/parameters.json";
    let listed: Vec<Value> = serde_json::from_str(&scratch.read(file)).unwrap();
    let stack = json!({"StackName": "ci", "Description": description, "Parameters": ([&listed, more].concat())});
    scratch.write(file, json!({"Stacks": [stack]}).to_string());
}

#[test]
fn a_figure_that_turns_on_the_scaler_s_version_names_it_or_is_withheld() {
    let question = "simulate export --set ScaleOutCooldownPeriod=0";
    let unknown = buildkite("one-job").pool(question);
    assert!(unknown["effect"].is_null() && unknown["candidate"].is_null());
    has(
        &unknown["withheld"],
        "--current replaces-silent-agents=true",
    );
    let reused = buildkite("reused");
    has(reused.ok(question), "under a scaler before 1.9.9, the pool");
    has(reused.ok("report export --out out"), "under a later one");
    has(reused.read("out/comment.md"), "under a later one");
    let remedies = buildkite("one-job").json("diagnose export")["findings"].take();
    has(remedies, "under a later one");
    let untouched = reused.pool("simulate export --set ScaleInIdlePeriod=120");
    assert!(!untouched["notes"].to_string().contains("1.9.9"));

    for (stack, scaler, is_later) in [
        ("v6.52.0", None, true),
        ("v6.51.0", Some("1.9.9"), true),
        ("v6.51.0", Some("1.9.8"), false),
        ("v6.45.0", None, false),
    ] {
        let scratch = buildkite("one-job");
        let named = scaler.map(|version| json!({"ParameterKey": "BuildkiteAgentScalerVersion", "ParameterValue": version}));
        describe(
            &scratch,
            &format!("Buildkite stack {stack}"),
            named.as_slice(),
        );
        let saved = number(&scratch.pool(question)["effect"]["saved_percent"]);
        assert_eq!(saved < -8.0, is_later, "{stack}, {scaler:?}: {saved}");
    }
}

#[test]
fn the_replay_gives_what_buildkite_s_own_scaler_did() {
    for site in ["reused", "one-job"] {
        let scratch = buildkite(site);
        describe(&scratch, "Buildkite stack v6.68.0", &[]);
        let truths: Vec<Value> = serde_json::from_str(&scratch.read("truth.json")).unwrap();
        for truth in truths {
            let setting = truth["set"][0].as_str().unwrap();
            let effect = scratch.pool(&format!("simulate export --set {setting}"))["effect"].take();
            near(
                &effect["saved_percent"],
                number(&truth["saved_percent"]),
                2.5,
            );
            for key in ["saved_percent", "extra_wait_s"] {
                let [low, high] = [0, 1].map(|end| number(&effect[format!("{key}_range")][end]));
                let noise = 2.0 * number(&truth[format!("{key}_sd")]);
                let is_held = (low - noise..=high + noise).contains(&number(&truth[key]));
                assert!(is_held, "{site}, {setting}: {key} {low} to {high}, {truth}");
            }
        }
    }
}
