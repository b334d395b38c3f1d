//! Node pools under cluster-autoscaler and Karpenter, against a simulator of their own.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::cluster::*;
use crate::cluster_exports::*;
use crate::support::*;

static USUAL: LazyLock<Played> = LazyLock::new(|| Cluster::usual(1).play());

const SHORT: &str = "--set scale-down-unneeded-time=1m --set scale-down-delay-after-add=0 \
                     --set unremovable-node-recheck-timeout=30s";

fn short(cluster: &Cluster) -> Played {
    let cluster = Cluster {
        unneeded: 60,
        after_add: 0,
        recheck: 30,
        ..cluster.clone()
    };
    cluster.play()
}

#[track_caller]
fn is_true_waste(waste: &Value, played: &Played) {
    assert_eq!(
        (&waste["instances"], &waste["tasks"]),
        (
            &json!(played.nodes.len()),
            &json!(played.cluster.pods.len())
        ),
        "{waste}"
    );
    near(
        &waste["hours"]["total"],
        played.hours("ci"),
        0.01 * played.hours("ci"),
    );
    near(&waste["wait"]["mean_s"], played.mean_wait("ci"), 0.1);
}

#[track_caller]
fn is_true_effect(effect: &Value, (saved, extra_wait): (f64, f64)) {
    assert!(effect["saved_percent"].is_number(), "{effect}");
    near(&effect["saved_percent"], saved, 3.0);
    near(
        &effect["extra_wait_s"],
        extra_wait,
        (0.3 * extra_wait.abs()).max(4.0),
    );
}

/// In every figure that it gives.
#[track_caller]
fn agrees(waste: &Value, whole: &Value, share: f64, case: &str) {
    for key in [
        "/instances",
        "/tasks",
        "/hours/total",
        "/hours/task",
        "/wait/mean_s",
        "/requested/cpu_percent",
    ] {
        let truth = number(whole.pointer(key).unwrap());
        let given = waste.pointer(key).and_then(Value::as_f64).unwrap_or(truth);
        assert!(
            (given / truth - 1.0).abs() <= share,
            "{case}: {key} is {given}, not {truth}"
        );
    }
}

/// The metric of a series.
fn name(series: &Value) -> &str {
    series["metric"]["__name__"].as_str().unwrap()
}

fn with_series(keep: impl Fn(&Value) -> bool) -> Scratch {
    let scratch = USUAL.saved();
    scratch.write(
        "in/series.json",
        matrix(USUAL.series(30).into_iter().filter(keep)),
    );
    scratch
}

const SERIES_AND_LOG: &str = "in/series.json in/autoscaler.log in/config.yaml --pool ci";

#[test]
fn hours_run_from_the_launch_and_daemonsets_are_no_work() {
    let pools = USUAL.saved().pools("waste in --strict");
    is_true_waste(&pools[0], &USUAL);
    let boots = USUAL.nodes.iter().map(|node| node.ready - node.launched);
    near(
        &pools[0]["hours"]["bootstrap"],
        boots.sum::<i64>() as f64 / 3600.0,
        0.001,
    );
    let requested = USUAL
        .cluster
        .pods
        .iter()
        .map(|pod| pod.millicores * pod.length);
    let share = requested.sum::<i64>() as f64 / 36.0 / (MILLICORES as f64 * USUAL.hours("ci"));
    near(&pools[0]["requested"]["cpu_percent"], share, 0.01);
    near(&pools[0]["requested"]["memory_percent"], share, 0.01);
    let for_a_node = |pod: &Pod| {
        let node = &USUAL.nodes[pod.node];
        (pod.bound - node.launched.max(pod.created)).max(0) * i64::from(pod.bound == node.ready)
    };
    let boot = USUAL.cluster.pods.iter().map(for_a_node).sum::<i64>() as f64 / 3600.0;
    near(
        &pools[0]["wait"]["hours_by_cause"]["boot"],
        boot,
        0.2 * boot,
    );

    // A node that was up long before counts only while the exports last.
    assert_eq!(pools[1]["pool"], "system");
    near(&pools[1]["hours"]["total"], USUAL.end as f64 / 3600.0, 0.02);
}

#[test]
fn without_any_one_export_each_figure_is_true_or_not_known() {
    let scratch = USUAL.saved();
    scratch.write(
        "cloud.json",
        json!({"Activities": USUAL.activities()}).to_string(),
    );
    let truth = USUAL.effect(&short(&USUAL.cluster), "ci");
    let (log, stated) = ("in/autoscaler.log", "--current safe-to-evict=false");
    for (inputs, flags) in [
        ("in".to_owned(), ""),
        (format!("in/series.json {log}"), ""),
        (format!("in/pods.json in/nodes.json {log}"), ""),
        ("in/pods.json in/nodes.json cloud.json".to_owned(), ""),
        ("in cloud.json".to_owned(), ""),
        ("in/series.json cloud.json".to_owned(), stated),
        ("in/series.json --bootstrap 80s".to_owned(), stated),
    ] {
        is_true_waste(&scratch.pool(&format!("waste {inputs} --pool ci")), &USUAL);
        let line = format!("simulate {inputs} in/config.yaml --pool ci {SHORT} {flags}");
        is_true_effect(&scratch.pool(&line)["effect"], truth);
    }
    for (inputs, why) in [
        (
            "in/series.json in/pods.json in/nodes.json in/config.yaml",
            "give --bootstrap",
        ),
        (
            "in/series.json cloud.json in/config.yaml",
            "may evict its jobs",
        ),
        (
            "in/series.json in/autoscaler.log",
            "Deployment or its Helm values",
        ),
    ] {
        let advice = scratch.pool(&format!("recommend {inputs} --pool ci"));
        assert_eq!(advice["verdict"], "not_enough_evidence");
        has(&advice["reason"], why);
    }
    let hours = scratch.pool("waste in/series.json --pool ci")["hours"].take();
    assert!(hours["total"].is_null() && number(&hours["total_at_least"]) < USUAL.hours("ci"));
    scratch.says("waste in/autoscaler.log", 1, "nodes are in no input");
    scratch.says("waste in/nodes.json", 1, "the cluster's pods over time");
}

#[test]
fn without_any_one_metric_each_figure_is_true_or_not_known() {
    let whole = USUAL.saved().pool(&format!("waste {SERIES_AND_LOG}"));
    let all = USUAL.series(30);
    for metric in std::collections::BTreeSet::from_iter(all.iter().map(name)) {
        let scratch = with_series(|series| name(series) != metric);
        let ran = scratch.run("waste in/series.json in/autoscaler.log --format json");
        let result: Value = serde_json::from_str(&ran.out).unwrap_or_default();
        let pools = result["pools"].as_array().into_iter().flatten();
        let Some(waste) = { pools }.find(|pool| pool["pool"].as_str().unwrap().contains("ci"))
        else {
            assert!(ran.err.contains(metric), "{metric}: {}", ran.err);
            continue;
        };
        agrees(waste, &whole, 0.05, metric);
    }
}

#[test]
fn however_an_export_is_spoiled_each_figure_is_true_or_not_known() {
    let pods = pushes(1, "ci", 10, &[2000]);
    let scratch = Cluster {
        pods,
        ..Cluster::usual(1)
    }
    .play()
    .saved();
    for (files, seed) in [
        &["series.json", "autoscaler.log"][..],
        &["pods.json", "nodes.json", "autoscaler.log"],
    ]
    .into_iter()
    .flat_map(|files| seeds("IDLEWISE_SPOILS", 0..2).map(move |seed| (files, seed)))
    {
        let line = format!("waste --pool ci in/{}", files.join(" in/"));
        let whole = scratch.pool(&line);
        for file in files.iter().map(|file| format!("in/{file}")) {
            let text = scratch.read(&file);
            for (harm, bytes) in crate::spoiling::spoiled(&file, &text, &mut Dice(seed)) {
                scratch.write(&file, bytes);
                let ran = scratch.run(&format!("{line} --format json"));
                let result: Value = serde_json::from_str(&ran.out).unwrap_or_default();
                agrees(
                    &result["pools"][0],
                    &whole,
                    0.02,
                    &format!("{file}, {harm}, {seed}"),
                );
            }
            scratch.write(&file, text);
        }
    }
}

#[test]
fn nodes_with_no_pods_on_record_are_not_taken_for_idle() {
    let is_of_a_job = |series: &Value| series["metric"]["pod"].to_string().contains("job");
    for scratch in [
        with_series(|series| name(series).starts_with("kube_node")),
        with_series(|series| !is_of_a_job(series)),
    ] {
        let waste = scratch.pool(&format!("waste {SERIES_AND_LOG}"));
        near(&waste["hours"]["total"], USUAL.hours("ci"), 0.01);
        for key in ["tasks", "unused_instances", "overhead_percent"] {
            assert_eq!(waste[key], Value::Null, "{key}");
        }
        has(&waste["flaws"], "for all namespaces");
    }
}

#[test]
fn pods_on_nodes_that_no_export_has_spoil_their_pool() {
    let is_kept = |series: &Value| !series["metric"]["node"].to_string().contains("7.ec2");
    let scratch = with_series(|series| is_kept(series) || name(series).starts_with("kube_pod"));
    let waste = scratch.pool(&format!("waste {SERIES_AND_LOG}"));
    assert_eq!(
        (&waste["hours"]["total"], &waste["tasks"]),
        (&Value::Null, &Value::Null)
    );
    has(&waste["flaws"], "nodes that no export has");
}

#[test]
fn one_launch_that_is_not_logged_spoils_nothing_and_many_do() {
    let scratch = USUAL.saved();
    let log = USUAL.autoscaler_log();
    let total = |lost: usize| {
        let plans = log.lines().filter(|line| line.contains("Final scale-up"));
        let lost = Vec::from_iter(plans.skip(3).take(lost));
        let kept = log
            .split_inclusive('\n')
            .filter(|line| !lost.contains(&line.trim_end()));
        scratch.write("in/autoscaler.log", String::from_iter(kept));
        scratch.pool("waste in --pool ci")["hours"]["total"].take()
    };
    near(&total(1), USUAL.hours("ci"), 0.1);
    assert_eq!(total(40), Value::Null);
}

/// The samples of these seconds, under the labels of one replica.
fn piece(all: &[Value], during: std::ops::Range<i64>, replica: &str) -> String {
    let cut = |series: &Value| {
        let samples = series["values"].as_array().unwrap().iter();
        let is_inside = |sample: &&Value| during.contains(&(sample[0].as_i64().unwrap() - T0));
        let values = Vec::from_iter(samples.filter(is_inside));
        let labels = with(series["metric"].clone(), json!({"instance": replica}));
        (!values.is_empty()).then(|| json!({"metric": labels, "values": values}))
    };
    matrix(all.iter().filter_map(cut))
}

#[test]
fn pieces_replicas_and_a_store_give_what_one_file_does_and_a_hole_is_found() {
    let (scratch, all) = (USUAL.saved(), USUAL.series(30));
    let whole = scratch.pool(&format!("waste {SERIES_AND_LOG}"));
    scratch.write("one/log", USUAL.autoscaler_log());
    scratch.write("one/a.json.gz", gzip(piece(&all, 0..50_000, "a")));
    let pretty: Value = serde_json::from_str(&piece(&all, 70_000..999_999, "a")).unwrap();
    scratch.write("one/c.json", format!("{pretty:#}"));
    let holed = scratch.pool("waste one --pool ci");
    assert_eq!(holed["hours"]["total"], Value::Null);
    has(&holed["flaws"], "series have a hole");

    scratch.write("two/b.json", piece(&all, 40_000..80_000, "b"));
    assert_eq!(scratch.pool("waste one two --pool ci"), whole);
    scratch.ok("ingest two --store store");
    scratch.ok("ingest one --store store");
    assert_eq!(scratch.pool("waste store --pool ci"), whole);
}

#[test]
fn series_read_alike_whatever_the_order_and_number_of_their_members() {
    let all = USUAL.series(30);
    let waste = |text: String| Scratch::with("series.json", text).pools("waste .");
    let expected = waste(matrix(all.clone()));
    let forms: [fn(&Value) -> Value; 3] = [
        |one| json!({"values": one["values"], "metric": one["metric"]}),
        |one| json!({"group": 1, "metric": one["metric"], "values": one["values"], "notes": ["a"]}),
        |one| match one["metric"]["__name__"] == "kube_pod_created" {
            true => json!({"values": one["values"], "metric": one["metric"]}),
            false => one.clone(),
        },
    ];
    for form in forms {
        let result = Value::from_iter(all.iter().map(form));
        let data = json!({"result": result, "resultType": "matrix"});
        let answer = json!({"infos": ["a note"], "data": data, "status": "success"});
        assert_eq!(waste(format!("{answer:#}")), expected);
        assert_eq!(waste(result.to_string()), expected);
    }
}

#[test]
fn a_pod_that_spans_two_files_requests_no_more_for_that() {
    let mut cluster = Cluster::usual(1);
    cluster.pods[0].length = 100_000;
    let played = cluster.play();
    let (scratch, all) = (played.saved(), played.series(30));
    scratch.write("two/a.json", piece(&all, 0..50_000, "a"));
    scratch.write("two/b.json", piece(&all, 50_000..999_999, "a"));
    assert_eq!(
        scratch.pool("waste two in/autoscaler.log --pool ci")["requested"],
        scratch.pool(&format!("waste {SERIES_AND_LOG}"))["requested"]
    );
}

#[test]
fn a_hole_in_the_pods_alone_is_found() {
    let (scratch, hole) = (USUAL.saved(), 40_000..55_000);
    let (of_pods, of_nodes): (Vec<Value>, Vec<Value>) = USUAL
        .series(30)
        .into_iter()
        .partition(|series| name(series).starts_with("kube_pod"));
    scratch.write("series/nodes.json", matrix(of_nodes));
    scratch.write("series/before.json", piece(&of_pods, 0..hole.start, "a"));
    scratch.write("series/after.json", piece(&of_pods, hole.end..999_999, "a"));
    let watch = USUAL.pod_watch();
    let events = serde_json::Deserializer::from_str(&watch)
        .into_iter::<Value>()
        .map(Result::unwrap);
    let is_kept = |event: &Value| {
        !(iso(hole.start)..iso(hole.end)).contains(
            &event["object"]["metadata"]["creationTimestamp"]
                .as_str()
                .unwrap()
                .to_owned(),
        )
    };
    scratch.write(
        "pods.json",
        json_lines(&Vec::from_iter(events.filter(is_kept))),
    );
    for inputs in ["series", "pods.json in/nodes.json"] {
        let waste = scratch.pool(&format!("waste {inputs} in/autoscaler.log --pool ci"));
        assert_eq!(
            (&waste["tasks"], &waste["overhead_hours"]),
            (&Value::Null, &Value::Null),
            "{inputs}"
        );
        has(&waste["flaws"], "have a hole");
    }
}

#[test]
fn pods_that_give_way_to_each_job_are_placeholders_whatever_their_name() {
    let scratch = USUAL.saved();
    let whole = scratch.pool(&format!("waste {SERIES_AND_LOG}"));
    let mut series = USUAL.series(30);
    // Each keeps its node from when the last was preempted, until a job arrives there.
    let mut arrivals = Vec::from_iter(USUAL.cluster.pods.iter().map(|pod| (pod.bound, pod.node)));
    arrivals.sort();
    arrivals.dedup_by(|next, last| next.0 - last.0 < 120);
    for (number, pair) in arrivals.windows(2).enumerate() {
        let ((created, _), (preempted, node)) = (pair[0], pair[1]);
        let bound = created.max(USUAL.nodes[node].registered);
        for (metric, value) in [
            ("created", T0 + created),
            ("info", 1),
            ("start_time", T0 + bound),
        ] {
            let labels = json!({"__name__": format!("kube_pod_{metric}"), "namespace": "ci", "pod": format!("seat-{number}"), "created_by_kind": "ReplicaSet", "node": node_name(node)});
            let times = (created / 30 * 30 + 30..preempted).step_by(30);
            series.push(json!({"metric": labels, "values": Value::from_iter(times.map(|at| json!([T0 + at, value.to_string()])))}));
        }
    }
    scratch.write("in/series.json", matrix(series));
    assert_eq!(
        scratch.pool(&format!("waste {SERIES_AND_LOG}"))["hours"]["task"],
        whole["hours"]["task"]
    );
}

#[test]
fn the_log_s_word_on_protected_pods_does_not_cover_others_of_their_kind() {
    let (scratch, watch) = (USUAL.saved(), USUAL.pod_watch());
    let strip = |event: Result<Value, _>| {
        let mut event: Value = event.unwrap();
        let about = &mut event["object"]["metadata"];
        if about["name"].as_str().unwrap().ends_with(['1', '6']) {
            about["annotations"] = json!({});
        }
        event
    };
    scratch.write(
        "in/pods.json",
        json_lines(&Vec::from_iter(
            serde_json::Deserializer::from_str(&watch)
                .into_iter()
                .map(strip),
        )),
    );
    let advice = scratch.pool("recommend in --pool ci");
    assert_eq!(advice["verdict"], "not_enough_evidence");
    has(&advice["reason"], "may evict its jobs");
}

#[test]
fn a_step_that_misses_pods_withholds_their_count_and_the_advice() {
    let scratch = USUAL.saved();
    scratch.write("in/series.json", matrix(USUAL.series(900)));
    let waste = scratch.pool(&format!("waste {SERIES_AND_LOG}"));
    assert_eq!(waste["tasks"], Value::Null);
    has(
        &scratch.pool(&format!("recommend {SERIES_AND_LOG}"))["reason"],
        "a shorter step",
    );
}

#[test]
fn a_name_that_comes_back_is_another_life() {
    let (scratch, last) = (USUAL.saved(), USUAL.nodes.len() - 1);
    for file in ["series.json", "pods.json", "nodes.json", "autoscaler.log"] {
        let text = scratch.read(&format!("in/{file}"));
        scratch.write(
            &format!("in/{file}"),
            text.replace(&node_name(last), &node_name(0)),
        );
    }
    is_true_waste(&scratch.pool("waste in --pool ci"), &USUAL);
}

#[test]
fn the_bill_of_a_node_s_instance_prices_its_pool() {
    let row = |(place, node): (usize, &Node)| {
        let seconds = node.stopped() - node.launched + 36;
        let day = T0 + node.launched / 86_400 * 86_400;
        format!("{},{day},{seconds}\n", instance(place))
    };
    let rows = String::from_iter(USUAL.nodes.iter().enumerate().map(row));
    let scratch = USUAL.saved();
    scratch.write(
        "in/bill.csv",
        format!("instance_id,usage_start_date,uptime\n{rows}"),
    );
    let unlogged = USUAL.nodes.len() as f64 / 100.0;
    near(
        &scratch.pool("waste in --pool ci")["billed_hours"],
        USUAL.hours("ci") + unlogged,
        0.01,
    );
}

#[test]
fn each_timer_another_size_and_a_packing_scheduler_are_predicted() {
    let (scratch, today) = (USUAL.saved(), &USUAL.cluster);
    for (flags, other) in [
        (
            "--set scale-down-unneeded-time=60",
            Cluster {
                unneeded: 60,
                ..today.clone()
            },
        ),
        (
            "--set scale-down-delay-after-add=30m",
            Cluster {
                after_add: 1800,
                ..today.clone()
            },
        ),
        (
            "--set unremovable-node-recheck-timeout=0",
            Cluster {
                recheck: 0,
                ..today.clone()
            },
        ),
        (
            "--what-if scheduler=pack",
            Cluster {
                packs: true,
                ..today.clone()
            },
        ),
    ] {
        let effect = &scratch.pool(&format!("simulate in --pool ci {flags}"))["effect"];
        is_true_effect(effect, USUAL.effect(&other.play(), "ci"));
    }
    let larger = Cluster {
        millicores: 2 * MILLICORES,
        ..today.clone()
    };
    let (fewer_hours, extra_wait) = USUAL.effect(&larger.play(), "ci");
    let effect = &scratch.pool("simulate in --pool ci --what-if node-size=2")["effect"];
    is_true_effect(effect, (100.0 - 2.0 * (100.0 - fewer_hours), extra_wait));
}

/// Applies the advice to a config file, and gives the advice and the settings that are then read.
fn patched(scratch: &Scratch, inputs: &str, config: &str) -> (Value, Value) {
    scratch.write("config.yaml", config);
    let line = format!("recommend {inputs} config.yaml --pool ci");
    let result = scratch.json(&format!("{line} --patch config.yaml"));
    scratch.write("diff", scratch.ok(&format!("{line} --patch config.yaml")));
    assert!(!scratch.read("diff").contains("hunter2"));
    let mut patch = std::process::Command::new("patch");
    let patch = patch
        .args(["--binary", "-p1", "-i", "diff"])
        .current_dir(scratch.path(""));
    assert!(
        patch.output().unwrap().status.success(),
        "{}",
        scratch.read("diff")
    );
    let advice = result["pools"][0].clone();
    let keys =
        scratch.pool(&format!("simulate {inputs} config.yaml --pool ci"))["current"]["keys"].take();
    assert_eq!(advice["verdict"], "change", "{}", advice["reason"]);
    for change in advice["changes"].as_array().unwrap() {
        assert_eq!(keys[change["key"].as_str().unwrap()], change["to"]);
    }
    (advice, keys)
}

#[test]
fn the_advice_delivers_and_each_layout_is_patched_and_read_back() {
    let (scratch, deployment) = (USUAL.saved(), USUAL.deployment());
    let lines = deployment.split_inclusive('\n');
    let bare = String::from_iter(lines.filter(|line| !line.ends_with("0s\n")));
    let as_json = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": {"containers": [
        {"image": "k8s.example/cluster-autoscaler:v1.29.5", "args": ["--v=4", "--scale-down-unneeded-time", "10m"]},
    ]}}}});
    for config in [
        &deployment,
        &format!("kind: ServiceAccount\n---\n{bare}").replace('\n', "\r\n"),
        &format!("{as_json:#}\n"),
        "awsSecretAccessKey: hunter2\nautoDiscovery:\n  clusterName: ci\nextraArgs:\n  v: 4\n  scale-down-unneeded-time: 10m\n",
        "autoDiscovery:\n  clusterName: ci\n",
        "autoDiscovery:\n  clusterName: ci\nextraArgs: {}\n",
    ] {
        let (advice, _) = patched(&scratch, "in/series.json in/autoscaler.log", config);
        let then = USUAL.cluster.changed(&advice["changes"]).play();
        is_true_effect(&advice, USUAL.effect(&then, "ci"));
        assert!(number(&advice["saved_percent"]) > 15.0);
    }
}

#[test]
fn the_helm_values_are_read_and_patched_within_flux_and_argo() {
    let scratch = USUAL.saved();
    let values = "awsSecretAccessKey: hunter2\nextraArgs:\n  scale-down-unneeded-time: 601s\n";
    for config in crate::forms::helm_forms("cluster-autoscaler", values) {
        let (advice, _) = patched(&scratch, "in/series.json in/autoscaler.log", &config);
        assert_eq!(advice["current"]["keys"]["scale-down-unneeded-time"], 601);
    }
}

#[test]
fn a_full_group_is_named_and_its_greatest_size_is_raised_to_meet_a_target() {
    let played = Cluster {
        most: 2,
        ..Cluster::usual(1)
    }
    .play();
    let scratch = played.saved();
    assert_eq!(scratch.json("diagnose in")["findings"][0]["kind"], "at_cap");
    let advice = scratch.pool("recommend in --pool ci --wait-p95 3m");
    let then = played.cluster.changed(&advice["changes"]).play();
    let pods = &then.cluster.pods;
    let late = pods.iter().filter(|pod| pod.started - pod.created > 180);
    assert!(late.count() * 20 < pods.len());
    let diff = scratch.ok("recommend in --pool ci --wait-p95 3m --patch in/config.yaml");
    has(
        diff,
        &format!("+        - --nodes=0:{}:eks-ci-1ec5", then.cluster.most),
    );
}

#[test]
fn flags_that_two_groups_share_are_advised_once() {
    let mut cluster = Cluster::usual(1);
    cluster.pods.extend(pushes(2, "big", 36, &[3500]));
    let played = cluster.play();
    let scratch = played.saved();
    let pools = scratch.pools("recommend in");
    assert_eq!(pools[0]["changes"], pools[1]["changes"]);
    assert_eq!(
        pools[0]["changes"],
        scratch.pool("recommend in --pool ci")["changes"]
    );
    let then = cluster.changed(&pools[0]["changes"]).play();
    for advice in [&pools[0], &pools[1]] {
        is_true_effect(
            advice,
            played.effect(&then, advice["pool"].as_str().unwrap()),
        );
    }
    let ran = scratch.says(
        "recommend in --patch in/config.yaml",
        0,
        "The patch changes big",
    );
    assert_eq!(
        ran.out.matches("+        - --scale-down-unneeded").count(),
        1
    );
    assert!(!ran.err.contains("already has"));
}

#[test]
fn karpenter_s_consolidate_after_is_advised_and_patched() {
    let played = Cluster {
        is_karpenter: true,
        ..Cluster::usual(2)
    }
    .play();
    let scratch = played.saved();
    is_true_waste(
        &scratch.pool("waste in/autoscaler.log in/pods.json"),
        &played,
    );
    let inputs = "in/autoscaler.log in/series.json in/pods.json";
    let (advice, _) = patched(&scratch, inputs, &played.node_pool());
    assert_eq!(advice["changes"][0]["key"], "consolidateAfter");
    let then = played.cluster.changed(&advice["changes"]).play();
    is_true_effect(&advice, played.effect(&then, "ci"));

    // The history was made under another value.
    scratch.write("in/config.yaml", played.node_pool().replace("600s", "30m"));
    assert_eq!(
        scratch.pool("recommend in --pool ci")["verdict"],
        "not_enough_evidence"
    );
}

fn finding(scratch: &Scratch, kind: &str) -> Value {
    let all = scratch.json("diagnose in")["findings"].take();
    let own = all
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["kind"] == kind);
    own.cloned().unwrap_or_default()
}

#[test]
fn jobs_that_can_be_evicted_are_a_finding_and_get_no_advice() {
    assert_eq!(USUAL.saved().json("diagnose in")["findings"], json!([]));
    for (is_karpenter, annotation) in [(false, "safe-to-evict"), (true, "do-not-disrupt")] {
        let cluster = Cluster {
            is_protected: false,
            is_karpenter,
            ..Cluster::usual(1)
        };
        let scratch = cluster.play().saved();
        has(&finding(&scratch, "evictable_jobs")["remedy"], annotation);
        let advice = scratch.pool("recommend in --pool ci");
        assert_eq!(advice["verdict"], "not_enough_evidence");
        has(&advice["reason"], annotation);
    }
}

#[test]
fn a_pod_that_pins_a_node_and_requests_that_fit_badly_are_found() {
    let mut pods = pushes(1, "ci", 10, &[2000]);
    pods.push(Pod {
        name: "forgotten-shell".into(),
        millicores: 200,
        created: 11 * 3600,
        length: 8 * 3600,
        ..pods[0].clone()
    });
    let scratch = Cluster {
        pods,
        ..Cluster::usual(1)
    }
    .play()
    .saved();
    let pinned = finding(&scratch, "pinned_node");
    assert_eq!(pinned["task_ids"], json!(["ci/forgotten-shell"]));
    near(&pinned["hours"], 8.0, 0.01);
    let fit = finding(&scratch, "poor_fit");
    has(&fit["evidence"], "So 3 fit");
    has(&fit["remedy"], "at most 1.95 cores");
}

#[test]
fn a_scale_set_s_spare_runners_are_priced_in_node_hours() {
    let under = |least| {
        Cluster {
            min_runners: Some(least),
            ..Cluster::usual(3)
        }
        .play()
    };
    let (today, then) = (under(4), under(0));
    let scratch = today.saved();
    let simulated = scratch.pool("simulate in --pool set --set minRunners=0 --price 0.5");
    let (on_nodes, truth) = (&simulated["on_nodes"], today.hours("ci") - then.hours("ci"));
    assert_eq!(on_nodes["pool"], "ci", "{simulated}");
    near(&on_nodes["saved_hours"], truth, 0.15 * truth);
    near(&on_nodes["saved_cost"], 0.5 * truth, 0.1 * truth);
    // A pod's hours are a part of its node's.
    let report = scratch.json("report in --out out --price 0.5");
    let (totals, pools) = (&report["totals"], report["pools"].as_array().unwrap());
    let nodes = today.hours("ci") + today.end as f64 / 3600.0;
    near(&totals["billed_hours"], nodes, 0.1);
    near(&totals["cost"], 0.5 * nodes, 0.1);
    let set = pools.iter().find(|pool| pool["pool"] == "set").unwrap();
    let on_nodes = &set["advice"]["on_nodes"];
    assert_eq!(totals["recoverable_hours"], on_nodes["saved_hours"]);
    assert_eq!(set["saved_cost"], on_nodes["saved_cost"]);
    has(scratch.read("out/comment.md"), "node hours");
    has(scratch.ok("waste in"), "These totals leave out set");
}

#[test]
fn why_takes_a_pod_s_name_and_a_redacted_report_has_no_name_of_a_pod_or_a_node() {
    let (scratch, pod) = (USUAL.saved(), &USUAL.cluster.pods[0]);
    let story = scratch.json(&format!("why {} in", pod.name));
    near(
        &story["tasks"][0]["wait_s"],
        (pod.started - pod.created) as f64,
        0.0,
    );
    scratch.ok("report in --redact --out out");
    for file in files(&scratch.path("out")) {
        let text = std::fs::read_to_string(file).unwrap();
        for secret in ["ip-10", "ci-job-", "i-0000", "hunter2"] {
            assert!(!text.contains(secret), "{secret}");
        }
    }
}
