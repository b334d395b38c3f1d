//! A made-up cluster: its series and its autoscaler's log.

use std::io;

use serde_json::{Value, json};

use super::config::autoscaler::FORMAT;
use super::link::DELETE_DELAY;
use crate::config::{Definitions, Stated};
use crate::demo::{DemoKit, MadeUpJob, MadeUpMachine, MadeUpPool, POOL, Save};
use crate::fact;
use crate::knob::Setting;
use crate::record::{Span, Time, Window};
use crate::source::fault::Stop;
use crate::stats;

pub(super) const KIT: DemoKit = DemoKit {
    config: ("cluster-autoscaler.yaml", DEPLOYMENT),
    read,
    export,
};

const DEPLOYMENT: &str = "# A made-up cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cluster-autoscaler
spec:
  template:
    spec:
      containers:
        - name: cluster-autoscaler
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.29.5
          command:
            - ./cluster-autoscaler
            - --v=4
            - --nodes=0:1000:demo
";
const STEP: Span = Span::MINUTE;
const SERIES_A_PIECE: usize = 20_000;
/// Of a node, and of a pod. Three pods fit.
const CORES: (f64, f64) = (7.91, 2.0);
const GIB: (f64, f64) = (30.0, 6.0);

/// With the settings of all groups as the pool's own.
fn read(text: &str) -> Result<Definitions, Stop> {
    let (file, mut own) = ((FORMAT.read)(text)?, Definitions::default());
    let settings = file
        .for_all(super::NAME)
        .flat_map(|stated| stated.current.iter().cloned());
    let mut stated = Stated {
        current: settings.filter(|one| !one.is_of_provisioner()).collect(),
        ..Stated::default()
    };
    stated.state(&fact::SLOTS, Some(Setting::Count(3)));
    own.insert(POOL, stated);
    Ok(own)
}

/// With a sample at each step within `during`.
fn series(metric: &str, mut labels: Value, during: Window, value: f64) -> Value {
    labels["__name__"] = metric.into();
    let first = (during.since + STEP - Span(1)).floor(STEP);
    let times = (first.0..during.until.0).step_by(STEP.0 as usize);
    json!({"metric": labels, "values": Vec::from_iter(times.map(|at| json!([at / 1000, value.to_string()])))})
}

fn seconds(at: Time) -> f64 {
    (at.0 / 1000) as f64
}

fn node_name(place: usize) -> String {
    format!("{POOL}-node-{place}")
}

fn with(labels: &Value, more: Value) -> Value {
    let all = labels.as_object().into_iter().chain(more.as_object());
    Value::from_iter(
        all.flatten()
            .map(|(key, value)| (key.clone(), value.clone())),
    )
}

fn resources(cores: f64, gib: f64) -> [(&'static str, f64); 2] {
    [("cpu", cores), ("memory", gib * f64::from(1 << 30))]
}

fn of_node((place, machine): (usize, &MadeUpMachine)) -> Vec<Value> {
    let created = machine.launched + (machine.ready - machine.launched) * 2 / 3;
    let (node, there) = (
        json!({"node": node_name(place)}),
        Window::new(created, machine.ended),
    );
    let group = with(&node, json!({"label_eks_amazonaws_com_nodegroup": POOL}));
    let ready = with(&node, json!({"condition": "Ready", "status": "true"}));
    let mut all = vec![
        series("kube_node_created", node.clone(), there, seconds(created)),
        series("kube_node_labels", group, there, 1.0),
        series(
            "kube_node_status_condition",
            ready,
            Window::new(machine.ready, machine.ended),
            1.0,
        ),
    ];
    all.extend(resources(CORES.0, GIB.0).map(|(resource, amount)| {
        let labels = with(&node, json!({"resource": resource}));
        series("kube_node_status_allocatable", labels, there, amount)
    }));
    all
}

fn of_pod(job: &MadeUpJob) -> Vec<Value> {
    let name = format!("{}-{}", job.name, job.id);
    let pod = json!({"namespace": "ci", "pod": name, "uid": format!("uid-{}", job.id)});
    let from = |since| Window::new(since, job.finished + STEP * 2);
    let moment = |metric, at| series(metric, pod.clone(), from(at), seconds(at));
    let info = json!({"node": node_name(job.machine), "created_by_kind": "EphemeralRunner"});
    let mut all = vec![
        moment("kube_pod_created", job.queued),
        series("kube_pod_info", with(&pod, info), from(job.started), 1.0),
        moment("kube_pod_start_time", job.started - Span::SECOND),
        moment("kube_pod_container_state_started", job.started),
        moment("kube_pod_completion_time", job.finished),
    ];
    all.extend(resources(CORES.1, GIB.1).map(|(resource, amount)| {
        let labels = with(&pod, json!({"container": "job", "resource": resource}));
        series(
            "kube_pod_container_resource_requests",
            labels,
            from(job.queued),
            amount,
        )
    }));
    all
}

fn export(pool: &MadeUpPool, save: Save<'_>) -> io::Result<()> {
    let nodes = pool.machines.iter().enumerate().map(of_node);
    let mut all = nodes
        .chain(pool.jobs.iter().map(of_pod))
        .flatten()
        .peekable();
    let mut piece = 0;
    while all.peek().is_some() {
        let result = Value::from_iter(all.by_ref().take(SERIES_A_PIECE));
        piece += 1;
        save(
            &format!("series-{piece:03}.json"),
            format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":{result}}}}}"#),
        )?;
    }
    let messages = |(place, machine): (usize, &MadeUpMachine)| {
        let plan = format!("[{{{POOL} {place}->{} (max: 1000)}}]", place + 1);
        let removal = format!("removing empty node \"{}\"", node_name(place));
        [
            (
                machine.launched,
                format!("orchestrator.go:291] Final scale-up plan: {plan}"),
            ),
            (
                machine.ended - DELETE_DELAY,
                format!("actuator.go:147] Scale-down: {removal}"),
            ),
        ]
    };
    let log = stats::sorted(pool.machines.iter().enumerate().flat_map(messages));
    let line = |(at, message): &(Time, String)| {
        let [wrapper, own] = ["%FT%T%.9fZ", "I%m%d %T%.6f"].map(|form| at.utc().format(form));
        format!("{wrapper} {own}       1 {message}\n")
    };
    save("cluster-autoscaler.log", log.iter().map(line).collect())
}
