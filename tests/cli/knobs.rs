//! Settings by their own names: `--set`, `--current`, `--vary`, and the `changes` that come of
//! them.

use serde_json::{Value, json};

use crate::support::*;

fn played(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.play("logs", &bursts(0..2, 40.0), flags);
    scratch
}

fn change(key: &str, from: impl Into<Value>, to: impl Into<Value>) -> Value {
    json!({"key": key, "from": from.into(), "to": to.into(), "when": null})
}

#[test]
fn a_key_in_its_own_unit_is_the_same_as_the_neutral_flag() {
    let scratch =
        played("--bootstrap 60s --idle-timeout 30m --provisioner jenkins --worker jenkins");
    let by_flags = scratch.pool("simulate logs --idle-timeout 5m --max-tasks 2 --set margin=50");
    for keys in [
        "idleTerminationMinutes=5 --set maxTotalUses=2 --set margin=50",
        "idle-timeout=300,MAXTOTALUSES=2,margin=50",
    ] {
        assert_eq!(
            scratch.pool(&format!("simulate logs --set {keys}")),
            by_flags
        );
    }
    let changes = [
        change("idleTerminationMinutes", 30, 5),
        change("maxTotalUses", Value::Null, 2),
        change("margin", 10.0, 50.0),
    ];
    assert_eq!(by_flags["changes"], json!(changes));
    assert_eq!(
        json!([
            by_flags["settings"]["idle_timeout_s"],
            by_flags["settings"]["keys"]["idleTerminationMinutes"]
        ]),
        json!([300, 5])
    );
    assert!(
        scratch.pool("simulate logs --set idleTerminationMinutes=0")["settings"]["idle_timeout_s"]
            .is_null()
    );
    scratch.says(
        "simulate logs --set idleTerminationMinutes=1.5",
        2,
        "a whole multiple of 60 s",
    );
}

#[test]
fn a_key_that_no_chosen_pool_has_is_refused_with_the_pool_s_own() {
    let scratch = Scratch::with("w.log", log("w", STORY));
    for line in [
        "simulate . --set SuspendTime=20",
        "waste . --current SuspendTime=20",
        "recommend . --vary SuspendTime",
    ] {
        scratch.says(
            line,
            2,
            "The keys are idleTimeoutSecs, numberOfTasksToRun, ",
        );
    }
    scratch.says(
        "simulate . --set minCapacity=many",
        2,
        "minCapacity=many: give a whole number",
    );
    scratch.says("simulate . --set 20", 2, "KEY=VALUE");

    scratch.write(
        "docker.log",
        lines(&events("p/b", "v", STORY)).replace("generic-worker", "docker-worker"),
    );
    let ran = scratch.says(
        "simulate . --set afterIdleSeconds=20",
        0,
        "p/a was not replayed",
    );
    has(ran.out, "With timeout 20 s");
}

#[test]
fn today_s_values_can_be_given_by_key_in_a_flag_or_the_config() {
    let scratch = Scratch::with("in/w.log", log("w", STORY));
    let today =
        |flags: &str| scratch.pool(&format!("simulate in {flags}"))["current"]["keys"].take();
    let expected = json!({"idleTimeoutSecs": 80, "numberOfTasksToRun": null, "minCapacity": 1, "maxCapacity": null, "scalingRatio": 1.0});
    assert_eq!(
        today("--current idleTimeoutSecs=80 --current minCapacity=1"),
        expected
    );
    for spelling in [
        "{ idleTimeoutSecs = 80, minCapacity = 1 }",
        r#"["idle-timeout=80s", "minCapacity=1"]"#,
    ] {
        scratch.write(
            "c.toml",
            format!("[[pool]]\nmatch = \"*\"\ncurrent = {spelling}\n"),
        );
        assert_eq!(today("--config c.toml"), expected);
    }
    assert_eq!(
        today("--config c.toml --current-idle-timeout 2m")["idleTimeoutSecs"],
        120
    );
}

#[test]
fn the_search_varies_what_it_is_told_to_and_the_patch_follows() {
    let scratch = played(&format!("{POOL} --idle-timeout 900s --min-capacity 12"));
    let usual = scratch.pool("recommend logs");
    assert!(
        usual["changes"]
            .as_array()
            .unwrap()
            .iter()
            .all(|change| change["key"] != "minCapacity")
    );

    let advice =
        scratch.pool("recommend logs --vary minCapacity --max-extra-wait 10m --choose cheapest");
    assert_eq!(advice["changes"], json!([change("minCapacity", 12, 0)]));

    assert_eq!(
        advice["saved_percent"],
        scratch.pool("simulate logs --min-capacity 0")["effect"]["saved_percent"]
    );
    assert_eq!(advice["snippet"]["text"], "minCapacity: 0\n");

    scratch.write(
        "pools.yml",
        "pools:\n- pool_id: p/a\n  config:\n    implementation: generic-worker/linux\n    \
         minCapacity: 12\n",
    );
    let diff = scratch.ok(
        "recommend logs --vary minCapacity,idle-timeout --max-extra-wait 10m --choose cheapest --patch pools.yml",
    );
    has(&diff, "+    minCapacity: 0\n");
    has(&diff, "+          idleTimeoutSecs: ");
}

#[test]
fn a_short_history_is_advised_on_only_when_told_to() {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &workload((0..120).map(|task| (f64::from(task / 4) * 600.0, 60.0))),
        &format!("{POOL} --idle-timeout 200s"),
    );
    let withheld = scratch.pool("recommend logs");
    has(&withheld["reason"], "lower --min-history");
    assert_eq!(withheld["changes"], json!([]));
    assert_eq!(
        scratch.pool("recommend logs --min-history 4h --max-extra-wait 5m")["verdict"],
        "change"
    );
}

#[test]
fn a_command_refuses_a_flag_that_it_would_pass_over() {
    let scratch = Scratch::with("log.json", log("w", STORY));
    for line in [
        "waste log.json --wait-p95 1s",
        "timeline log.json --cold-start 1s",
        "simulate log.json --choose cheapest",
        "recommend log.json --before idle-timeout=1",
        "resources log.json --bootstrap 1s",
    ] {
        scratch.says(line, 2, "unexpected argument");
    }
}
