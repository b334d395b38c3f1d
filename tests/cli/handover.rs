//! Pool definitions in, and patches out.

use serde_json::json;

use crate::support::*;

/// Logs of `p/a` for which the advice is a shorter timeout.
fn advised() -> Scratch {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &workload((0..120).map(|task| (f64::from(task) * 2000.0, 600.0))),
        &format!("{POOL} --idle-timeout 900s"),
    );
    scratch.write(
        "events.csv",
        scratch
            .read("logs/simulated-events.csv")
            .replace("generic-worker", "docker-worker"),
    );
    scratch
}

#[test]
fn each_layout_gets_the_least_edit_that_touches_only_the_advised_pool() {
    let scratch = advised();
    let defaults = "worker-defaults:\n  worker-config: {shutdown: {afterIdleSeconds: 900}}\n";
    let layouts = [
        "pools:\n- pool_id: p/a  # ours\n  config:\n    # why so few\n    maxCapacity: 9\n",
        "pools:\n- pool_id: p/a\n  config:\n    worker-config: {other: é}\n",
        "pools:\n- pool_id: p/a\n  config:\n    worker-config:\n      shutdown:\n        \
         afterIdleSeconds: 900  # 15 minutes\n",
        "pools:\n- pool_id: 'p/{kind}'\n  variants: [{kind: a}, {kind: b}]\n  config:\n    \
         maxCapacity: 9\n",
        "pools:\n- pool_id: 'p/{kind}'\n  variants: [{kind: a}, {kind: b}]\n  config:\n    \
         worker-config:\n      shutdown:\n        afterIdleSeconds:\n          \
         by-kind:\n            default: 900\n",
        "pools:\n- pool_id: p/a\n  config:\n    instance_types:\n    - worker-config: {shutdown: \
         {afterIdleSeconds: 900}}\n    - instanceType: other\n",
        "meta: &base {maxCapacity: 9}\npools:\n- pool_id: p/a\n  config:\n    <<: *base\n- \
         pool_id: p/b\n  config: *base\n",
        "pools:\n- pool_id: p/a\n  config: &both\n    maxCapacity: 9\n- pool_id: p/b\n  config: \
         *both\n",
        "pools:\n- pool_id: p/other\n  config: {}\n",
    ];
    let patch = |layout: &str| {
        scratch.write("pools.yml", format!("{defaults}{layout}"));
        let ran = scratch.run("recommend events.csv --patch pools.yml --quiet");
        assert_eq!(
            (ran.code, scratch.read("pools.yml")),
            (0, format!("{defaults}{layout}"))
        );
        format!("{}{}\n", ran.err, ran.out)
    };
    insta::assert_snapshot!(layouts.map(patch).concat());
}

#[test]
fn simulate_patches_in_any_value_and_only_what_was_given() {
    let scratch = advised();
    let definition = "pools:\n- pool_id: p/a\n  config:\n    worker-config: {shutdown: {afterIdleSeconds: 900}}\n";
    scratch.write("pools.yml", definition);
    let ran = scratch.says(
        "simulate events.csv --idle-timeout 200s --patch pools.yml",
        0,
        "median wait",
    );
    let added: Vec<&str> = ran
        .out
        .lines()
        .filter(|line| line.starts_with("+ "))
        .collect();
    assert_eq!(
        added,
        ["+    worker-config: {shutdown: {afterIdleSeconds: 200}}"]
    );
    scratch.says(
        "simulate events.csv --patch pools.yml",
        2,
        "needs a setting",
    );
}

#[test]
fn a_snippet_has_the_shape_of_the_pool_s_definition_and_warns_of_other_pools() {
    let scratch = advised();
    let snippet = |name: &str, definition: String| {
        scratch.write(name, definition);
        scratch.pool(&format!(
            "recommend events.csv {name} --min-timeout 5m --choose cheapest"
        ))["snippet"]
            .take()
    };
    let launch = |seconds: u32| serde_json::json!({"launchConfigs": [{"workerConfig": {"shutdown": {"afterIdleSeconds": seconds}}}]});
    let of_json = snippet(
        "pool.json",
        serde_json::json!({"workerPoolId": "p/a", "config": launch(900)}).to_string(),
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(of_json["text"].as_str().unwrap()).unwrap(),
        launch(300)
    );

    let of_yaml = snippet(
        "pools.yml",
        format!("pools:\n- pool_id: p/a\n  config: {}\n", launch(900)),
    );
    assert_eq!(
        of_yaml["text"],
        "workerConfig:\n  shutdown:\n    afterIdleSeconds: 300\n"
    );
    has(&of_yaml["place"], "every one of its launchConfigs");
    assert!(of_yaml["warning"].is_null());

    let variants = "pools:\n- pool_id: 'p/{kind}'\n  variants: [{kind: a}, {kind: b}]\n  config: {maxCapacity: 9}\n";
    has(
        &snippet("pools.yml", variants.into())["warning"],
        "2 pools (p/a, p/b)",
    );
}

#[test]
fn a_patch_reaches_every_launch_config() {
    let scratch = advised();
    let launch = "    - workerConfig:\n        shutdown:\n          afterIdleSeconds: 900\n";
    scratch.write(
        "pools.yml",
        format!("pools:\n- pool_id: p/a\n  config:\n    launchConfigs:\n{launch}{launch}"),
    );
    let diff = scratch.ok("simulate events.csv --idle-timeout 5m --patch pools.yml");
    let added: Vec<&str> = diff.lines().filter(|line| line.starts_with("+ ")).collect();
    assert_eq!(added, ["+          afterIdleSeconds: 300"; 2]);
}

#[test]
fn a_patch_keeps_windows_line_ends() {
    let scratch = advised();
    scratch.write(
        "pools.yml",
        "pools:\r\n- pool_id: p/a\r\n  config:\r\n    maxCapacity: 9\r\n",
    );
    has(
        scratch.ok("recommend events.csv --patch pools.yml"),
        "+      shutdown:\r\n",
    );
    let timeout = once_advised(&scratch.pool("recommend events.csv"))
        .0
        .unwrap();
    scratch.write(
        "pools.yml",
        format!(
            "pools:\n- pool_id: p/a\n  config: {{worker-config: {{shutdown: {{afterIdleSeconds: \
             {timeout}}}}}}}\n"
        ),
    );
    assert_eq!(
        scratch
            .says(
                "recommend events.csv --patch pools.yml --current-idle-timeout 900s",
                0,
                "already has these settings for p/a"
            )
            .out,
        ""
    );
    // Without the flag, the file is taken for today's settings, and the logs do not bear it out.
    has(
        &scratch.pool("recommend events.csv --patch pools.yml")["reason"],
        "is not the one in the logs",
    );
    scratch.says(
        "recommend events.csv --patch events.csv",
        1,
        "give a worker-pools.yml",
    );
}

#[test]
fn definitions_are_expanded_as_fxci_config_does() {
    let yaml = "
worker-defaults:
  worker-config:
    by-implementation:
      generic-worker/.*: {genericWorker: {config: {idleTimeoutSecs: 300, numberOfTasksToRun: 2}}}
      default: {shutdown: {afterIdleSeconds: 120}}
meta:
  - &linux {implementation: 'generic-worker/linux-{suffix}', minCapacity: 1}
pools:
  - pool_id: '{group}/a-{suffix}'
    attributes: {suffix: ''}
    variants: [{group: p}, {group: p, suffix: gpu}]
    config:
      <<: *linux
      maxCapacity: {by-suffix: {gpu: 50, default: {by-group: {'[pq]': 500}}}}
      worker-config:
        genericWorker:
          config:
            idleTimeoutSecs: {by-suffix: {gpu: 1, default: 60}}
            numberOfTasksToRun: {by-suffix: {gpu: null, default: 3}}
";
    let scratch = Scratch::with("worker-pools.yml", yaml);
    scratch.write(
        "w.log",
        log("w", STORY) + &lines(&events("p/a-gpu", "v", STORY)),
    );
    let pools = scratch.pools("simulate .");
    let settings = |place: usize| {
        [
            "idle_timeout_s",
            "max_tasks",
            "min_capacity",
            "max_capacity",
        ]
        .map(|key| &pools[place]["current"][key])
    };
    assert_eq!(
        json!([settings(0), settings(1)]),
        json!([[60, 3, 1, 500], [1, null, 1, 50]])
    );

    scratch.write("older.yml", yaml.replace("default: 60", "default: 900"));
    has(
        &scratch.pool("recommend .")["reason"],
        "no definition was used",
    );
}

#[test]
fn many_pools_of_one_entry_each_get_their_own_value() {
    let scratch = advised();
    let one = scratch.read("events.csv");
    let (header, rows) = one.split_once('\n').unwrap();
    let advised = ["p/x-1", "p/x-2", "p/y-2"].map(|pool| rows.replace("p/a", pool));
    scratch.write("events.csv", format!("{header}\n{}", advised.concat()));
    let variants = "[{os: x, n: 1}, {os: x, n: 2}, {os: y, n: 1}, {os: y, n: 2}]";
    scratch.write(
        "pools.yml",
        format!(
            "pools:\n- pool_id: 'p/{{os}}-{{n}}'\n  variants: {variants}\n  config:\n    \
             worker-config:\n      shutdown:\n        afterIdleSeconds: 900\n"
        ),
    );
    let to = once_advised(&scratch.pool("recommend events.csv"))
        .0
        .unwrap();
    has(
        scratch.ok("recommend events.csv --patch pools.yml"),
        &format!(
            r#"+        afterIdleSeconds: {{by-n: {{"1": {{by-os: {{"x": {to}, default: 900}}}}, "2": {to}, default: 900}}}}"#
        ),
    );
}

#[test]
fn a_quoted_number_is_read_and_any_other_text_is_warned_of() {
    let scratch = advised();
    let defined = |timeout: &str| {
        scratch.write(
            "pools.yml",
            format!(
                "pools:\n- pool_id: p/a\n  config:\n    maxCapacity: '70'\n    worker-config: \
                 {{shutdown: {{afterIdleSeconds: {timeout}}}}}\n"
            ),
        );
    };
    defined("\"1200\"");
    let current = scratch.pool("simulate events.csv pools.yml --strict")["current"].take();
    assert_eq!(
        (&current["idle_timeout_s"], &current["max_capacity"]),
        (&json!(1200), &json!(70))
    );
    defined("20 minutes");
    scratch.says(
        "waste events.csv pools.yml --strict",
        3,
        "afterIdleSeconds of p/a is `20 minutes`",
    );
}

#[test]
fn an_edit_by_hand_is_in_the_form_that_the_file_has() {
    let deployment = |lists: &str| {
        format!(
            "kind: Deployment\nspec:\n  template:\n    spec:\n      containers:\n      \
             - image: k8s.example/cluster-autoscaler:v1.29.5\n        {lists}\n"
        )
    };
    let scratch = Scratch::new();
    scratch.ok("demo . --system cluster-autoscaler --days 2 --no-report");
    for (file, place, line) in [
        (
            "autoDiscovery:\n  clusterName: ci\nextraArgs: {}\n".to_owned(),
            "the braces of extraArgs",
            "\"scale-down-unneeded-time\": \"",
        ),
        (
            deployment("command: [./cluster-autoscaler, --v=4]"),
            "the brackets of the command",
            "\"--scale-down-unneeded-time=",
        ),
        (
            deployment("command: [./cluster-autoscaler]\n        args:\n        - --v=4"),
            "the args",
            "- --scale-down-unneeded-time=",
        ),
        (
            deployment("args:\n        - --scale-down-unneeded-time\n        - 10m"),
            "the next item, take that away too",
            "- --scale-down-unneeded-time=",
        ),
    ] {
        scratch.write("fleet/cluster-autoscaler.yaml", file);
        let snippet = scratch.pool("recommend fleet")["snippet"].take();
        has(&snippet["place"], place);
        assert!(
            snippet["text"].as_str().unwrap().starts_with(line),
            "{snippet}"
        );
    }
    let script =
        deployment("command: [sh, -c, ./cluster-autoscaler --scale-down-unneeded-time=1m]");
    scratch.write("fleet/cluster-autoscaler.yaml", script);
    scratch.says("waste fleet", 1, "within a shell's command");
}

#[test]
fn a_period_that_changes_nothing_today_is_not_left_to_override_an_edit() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-docker-machine --days 2 --no-report");
    let place = || scratch.pool("recommend fleet --vary IdleTime")["snippet"]["place"].take();
    assert!(!place().to_string().contains("autoscaling"));
    let period = "[[runners.machine.autoscaling]]\nPeriods = [\"* * 9-17 * * mon-fri *\"]\n\
                  Timezone = \"UTC\"\nIdleCount = 8\nIdleTime = 1200\n";
    scratch.write(
        "fleet/config.toml",
        scratch.read("fleet/config.toml") + period,
    );
    has(place(), "Take away all its [[runners.machine.autoscaling]]");
}

#[test]
fn an_edit_by_hand_warns_of_the_pools_that_an_alias_would_change_too() {
    let scratch = advised();
    let warning = |own: &str, other: &str| {
        let entry = |pool, line| format!("  - pool_id: {pool}\n    config:\n      {line}\n");
        scratch.write(
            "pools.yml",
            format!("pools:\n{}{}", entry("p/a", own), entry("p/b", other)),
        );
        let replay = scratch.pool("simulate logs pools.yml --idle-timeout 7s");
        replay["snippet"]["warning"].clone()
    };
    for other in ["worker-config: *w", "worker-config: {<<: *w}"] {
        let own = "worker-config: &w {genericWorker: {config: {shutdownMachineOnIdle: true}}}";
        has(warning(own, other), "YAML alias");
    }
    assert!(warning("image: &i linux", "image: *i").is_null());
}
