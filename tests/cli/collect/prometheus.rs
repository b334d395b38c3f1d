use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

/// Each job is a pod on a node of its own. Gives a metric's series as their labels, their value and their time.
fn series(metric: &str, work: &Work) -> Vec<(Value, i64, (i64, i64))> {
    let node = json!({"node": format!("node-{}", work.id)});
    let pod = json!({"namespace": "ci", "pod": format!("build-{}", work.id), "uid": format!("u{}", work.id)});
    let (of_node, of_pod, epoch) = (
        (work.ready + 30, work.ended + 600),
        (work.ready, work.ended + 300),
        |at: i64| *START + at,
    );
    let resources = |labels: Value, amounts: [i64; 2], during| {
        let each = ["cpu", "memory"].into_iter().zip(amounts);
        Vec::from_iter(each.map(|(resource, amount)| {
            (
                with(labels.clone(), json!({"resource": resource})),
                amount,
                during,
            )
        }))
    };
    match metric {
        "kube_node_created" => vec![(node, epoch(of_node.0), of_node)],
        "kube_node_labels" => vec![(
            with(
                node,
                json!({"label_eks_amazonaws_com_nodegroup": "ci", "label_owner": SECRET}),
            ),
            1,
            of_node,
        )],
        "kube_node_status_allocatable" => resources(node, [4, 16 << 30], of_node),
        "kube_pod_created" => vec![(pod, epoch(work.ready), of_pod)],
        "kube_pod_info" => vec![(
            with(
                with(pod, node),
                json!({"created_by_kind": "Job", "pod_ip": SECRET}),
            ),
            1,
            of_pod,
        )],
        "kube_pod_start_time" => vec![(pod, epoch(work.started), (work.started, of_pod.1))],
        "kube_pod_completion_time" => vec![(pod, epoch(work.ended), (work.ended, of_pod.1))],
        "kube_pod_container_resource_requests" => resources(
            with(pod, json!({"container": "main"})),
            [3, 8 << 30],
            of_pod,
        ),
        _ => Vec::new(),
    }
}

fn answer(all: &[Work], clusters: &[&str], request: &Request) -> Reply {
    assert_eq!(request.path, "/api/v1/query_range");
    let (metric, matchers) = request.get("query").unwrap().split_once('{').unwrap();
    let [start, end, step] = ["start", "end", "step"].map(|key| request.number(key, 0) as i64);
    let mut result = Vec::new();
    let meets = |work: &&Work| work.ready <= end - *START && work.ended + 600 >= start - *START;
    for (labels, value, (since, until)) in all
        .iter()
        .filter(meets)
        .flat_map(|work| series(metric, work))
    {
        let times = (start..=end)
            .step_by(step as usize)
            .filter(|at| (since..until.min(request.now + 1)).contains(&(at - *START)));
        let values = Vec::from_iter(times.map(|at| json!([at, value.to_string()])));
        let picked = clusters.iter().filter(|cluster| {
            !matchers.contains("cluster=") || matchers.contains(&format!("\"{cluster}\""))
        });
        for cluster in picked.filter(|_| !values.is_empty()) {
            result.push(json!({"metric": with(labels.clone(), json!({"__name__": metric, "cluster": cluster})), "values": values}));
        }
    }
    let samples: usize = result
        .iter()
        .map(|one| one["values"].as_array().unwrap().len())
        .sum();
    match samples {
        1200.. => Reply::error(422),
        900.. => Reply::ok(
            json!({"status": "success", "warnings": [SECRET], "data": {"resultType": "matrix", "result": []}}),
        ),
        _ => Reply::ok(
            json!({"status": "success", "data": {"resultType": "matrix", "result": result}}),
        ),
    }
}

fn site(flags: &'static str, clusters: &'static [&str]) -> Site {
    let (all, limit) = (ten_days(), Reply::error(429).with("Retry-After", 0));
    Site::new(
        flags,
        StandIn::start(331, limit, move |request| answer(&all, clusters, request)),
    )
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let site = site("prometheus --step 60s", &["ci"]);
    have_all_the_work(&site.ten_nights("--bootstrap 55s"), &ten_days());
}

#[test]
fn an_outage_is_a_hole_though_no_node_outlives_it() {
    let all = Vec::from_iter((1..=40).map(|id| Work::new(id, id, id * 4000, 3000)));
    let outage = *START + 6 * 3600..*START + 18 * 3600;
    let site = Site::new(
        "prometheus --step 60s",
        StandIn::start(
            331,
            Reply::error(429).with("Retry-After", 0),
            move |request| {
                let is_out = ["start", "end"]
                    .iter()
                    .any(|key| outage.contains(&(request.number(key, 0) as i64)));
                answer(if is_out { &[] } else { &all }, &["ci"], request)
            },
        ),
    );
    site.server.set(|state| state.now = night(2));
    site.collects("export");
    site.scratch.says(
        "waste export --bootstrap 55s --strict",
        3,
        "have a hole from",
    );
}

#[test]
fn one_cluster_must_be_picked_and_must_be_there() {
    let site = site("prometheus --step 60s", &["ci", "shop"]);
    site.server.set(|state| state.now = night(1));
    has(
        site.collect("both", "").err,
        "the series of several clusters",
    );
    has(
        site.collect("one", "--match 'cluster=\"cy\"'").err,
        "has no series of kube-state-metrics",
    );
    assert_eq!(site.collect("one", "--match 'cluster=\"ci\"'").code, 0);
    has(
        site.collect("one", "--match 'cluster=\"shop\"'").err,
        "give another --out",
    );
}
