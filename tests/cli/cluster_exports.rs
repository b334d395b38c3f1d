//! What the owner of the made-up cluster could export.

use serde_json::{Value, json};

use crate::clouds::activity;
use crate::cluster::*;
use crate::github::{job, page};
use crate::support::*;

/// The Node object goes this long after the stop, and a pod this long after its end.
const LINGERING: (i64, i64) = (6, 60);
/// Pods ask for memory in step with their cores.
const BYTES_A_MILLICORE: i64 = 3 << 20;

pub fn node_name(place: usize) -> String {
    format!("ip-10-0-{}-{}.ec2.internal", place / 200, place % 200)
}

pub fn instance(place: usize) -> String {
    format!("i-0{place:016x}")
}

fn cloud_group(group: &str) -> String {
    format!("eks-{group}-1ec5")
}

fn resources(millicores: i64) -> Value {
    json!({"cpu": format!("{millicores}m"), "memory": format!("{}Ki", millicores * BYTES_A_MILLICORE / 1024)})
}

pub fn matrix(series: impl IntoIterator<Item = Value>) -> String {
    let result = Value::from_iter(series);
    format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":{result}}}}}"#)
}

impl Played {
    /// Every export, in the folder `in`.
    pub fn saved(&self) -> Scratch {
        let scratch = Scratch::with("in/series.json", matrix(self.series(30)));
        scratch.write("in/pods.json", self.pod_watch());
        scratch.write("in/nodes.json", self.node_watch());
        if self.cluster.is_karpenter {
            scratch.write("in/autoscaler.log", self.karpenter_log());
            scratch.write("in/config.yaml", self.node_pool());
        } else {
            scratch.write("in/autoscaler.log", self.autoscaler_log());
            scratch.write("in/config.yaml", self.deployment());
        }
        if let Some(least) = self.cluster.min_runners {
            let one = |(id, &(runner, queued, taken)): (usize, &(usize, i64, i64))| {
                let pod = &self.cluster.pods[runner];
                let own = job(
                    id as u32 + 1,
                    &pod.name,
                    [queued, taken, pod.finished() - 1],
                );
                with(own, json!({"labels": ["set"], "run_id": id + 1}))
            };
            scratch.write(
                "in/jobs.json",
                page(&Vec::from_iter(self.jobs.iter().enumerate().map(one))),
            );
            let values = "githubConfigUrl: https://github.example/acme\nrunnerScaleSetName: set";
            scratch.write("in/values.yaml", format!("{values}\nminRunners: {least}\n"));
        }
        scratch
    }

    fn group_label(&self) -> &str {
        match self.cluster.is_karpenter {
            true => "karpenter.sh/nodepool",
            false => "eks.amazonaws.com/nodegroup",
        }
    }

    pub fn series(&self, step: i64) -> Vec<Value> {
        let mut all = Vec::new();
        let mut add =
            |metric: &str, labels: &Value, more, (since, until): (i64, i64), value: f64| {
                let times = ((since + step - 1) / step * step..until).step_by(step as usize);
                let values = Vec::from_iter(times.map(|at| json!([T0 + at, value.to_string()])));
                let labels = with(with(json!({"__name__": metric}), labels.clone()), more);
                all.extend(
                    (!values.is_empty()).then(|| json!({"metric": labels, "values": values})),
                );
            };
        let epoch = |at: i64| (T0 + at) as f64;
        let amounts = |millicores: i64| {
            let bytes = (millicores * BYTES_A_MILLICORE) as f64;
            [("cpu", millicores as f64 / 1000.0), ("memory", bytes)]
        };
        let (always, none) = ((0, self.end), || json!({}));
        let system = json!({"node": "system-1"});
        add("kube_node_created", &system, none(), always, epoch(-86_400));
        let label = format!("label_{}", self.group_label().replace(['.', '/'], "_"));
        let own = json!({"label_eks_amazonaws_com_nodegroup": "system"});
        add("kube_node_labels", &system, own, always, 1.0);

        let agent = |name: &str, since, node| Pod {
            name: format!("agent-{name}"),
            millicores: AGENT,
            created: since,
            bound: since,
            started: since,
            node,
            ..Pod::default()
        };
        let mut pods = vec![(agent("s", -86_400, 0), "system-1".to_owned(), self.end)];
        for (place, node) in self.nodes.iter().enumerate() {
            let (own, until) = (
                json!({"node": node_name(place)}),
                node.stopped() + LINGERING.0,
            );
            let there = (node.registered, until);
            let id = json!({"provider_id": format!("aws:///us-east-1a/{}", instance(place))});
            let ready = json!({"condition": "Ready", "status": "true"});
            add("kube_node_created", &own, none(), there, epoch(there.0));
            add("kube_node_info", &own, id, there, 1.0);
            add(
                "kube_node_labels",
                &own,
                json!({&label: node.group}),
                there,
                1.0,
            );
            add(
                "kube_node_status_condition",
                &own,
                ready,
                (node.ready, until),
                1.0,
            );
            for (resource, amount) in amounts(self.cluster.millicores) {
                let of = json!({"resource": resource});
                add("kube_node_status_allocatable", &own, of, there, amount);
            }
            pods.push((
                agent(&place.to_string(), there.0, place),
                node_name(place),
                until + 40,
            ));
        }
        let job = |pod: &Pod| {
            (
                pod.clone(),
                node_name(pod.node),
                pod.finished() + LINGERING.1,
            )
        };
        pods.extend(self.cluster.pods.iter().map(job));
        for (pod, node, until) in pods {
            let own =
                json!({"namespace": "ci", "pod": pod.name, "uid": format!("uid-{}", pod.name)});
            let from = |since: i64| (since.max(0), until);
            let kind = if pod.length == 0 { "DaemonSet" } else { "Job" };
            let owner = json!({"created_by_kind": kind});
            add(
                "kube_pod_created",
                &own,
                none(),
                from(pod.created),
                epoch(pod.created),
            );
            add(
                "kube_pod_info",
                &own,
                owner.clone(),
                (pod.created, pod.bound),
                1.0,
            );
            add(
                "kube_pod_info",
                &own,
                with(owner, json!({"node": node})),
                from(pod.bound),
                1.0,
            );
            let mut moments = vec![
                ("kube_pod_start_time", pod.bound),
                ("kube_pod_container_state_started", pod.started),
            ];
            moments
                .extend((pod.length > 0).then_some(("kube_pod_completion_time", pod.finished())));
            for (metric, at) in moments {
                add(metric, &own, none(), from(at), epoch(at));
            }
            for (resource, amount) in amounts(pod.millicores) {
                let of = json!({"container": "main", "resource": resource});
                add(
                    "kube_pod_container_resource_requests",
                    &own,
                    of,
                    from(pod.created),
                    amount,
                );
            }
        }
        all
    }

    pub fn pod_watch(&self) -> String {
        let annotations = match self.cluster.is_protected {
            true => {
                json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"})
            }
            false => json!({}),
        };
        let event = |kind: &str, pod: &Pod, node: Value, status: Value| {
            let owner = if pod.length == 0 { "DaemonSet" } else { "Job" };
            json!({"type": kind, "object": {
                "apiVersion": "v1", "kind": "Pod", "status": status,
                "metadata": {
                    "name": pod.name, "namespace": "ci", "uid": format!("uid-{}", pod.name), "creationTimestamp": iso(pod.created),
                    "annotations": annotations, "ownerReferences": [{"kind": owner, "controller": true}],
                },
                "spec": with(json!({"containers": [{"name": "main", "resources": {"requests": resources(pod.millicores)}}]}), node),
            }})
        };
        let agent = |(node, own): (usize, &Node)| Pod {
            name: format!("agent-{node}"),
            millicores: AGENT,
            created: own.registered,
            bound: own.registered,
            started: own.registered,
            node,
            ..Pod::default()
        };
        let agents = Vec::from_iter(self.nodes.iter().enumerate().map(agent));
        let mut events = Vec::new();
        for pod in self.cluster.pods.iter().chain(&agents) {
            let node = || json!({"nodeName": node_name(pod.node)});
            let status = |phase: &str, state: Value| {
                let bound = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": iso(pod.bound)});
                json!({"phase": phase, "conditions": [bound], "containerStatuses": [{"state": state}]})
            };
            let ran = json!({"startedAt": iso(pod.started), "finishedAt": iso(pod.finished())});
            events.extend([
                event("ADDED", pod, json!({}), json!({"phase": "Pending"})),
                event(
                    "MODIFIED",
                    pod,
                    node(),
                    status(
                        "Running",
                        json!({"running": {"startedAt": iso(pod.started)}}),
                    ),
                ),
            ]);
            let ended = event(
                "DELETED",
                pod,
                node(),
                status("Succeeded", json!({"terminated": ran})),
            );
            events.extend((pod.length > 0).then_some(ended));
        }
        events.iter().map(|event| format!("{event:#}\n")).collect()
    }

    pub fn node_watch(&self) -> String {
        let events = |(place, node): (usize, &Node)| {
            let removed = node.removed.unwrap();
            let event = |kind: &str, ready: (&str, i64), is_doomed: bool| {
                let mut object = json!({
                    "apiVersion": "v1", "kind": "Node",
                    "metadata": {"name": node_name(place), "creationTimestamp": iso(node.registered), "labels": {self.group_label(): node.group}},
                    "spec": {"providerID": format!("aws:///us-east-1a/{}", instance(place))},
                    "status": {"allocatable": resources(self.cluster.millicores), "conditions": [{"type": "Ready", "status": ready.0, "lastTransitionTime": iso(ready.1)}]},
                });
                if is_doomed && self.cluster.is_karpenter {
                    object["metadata"]["deletionTimestamp"] = iso(removed).into();
                } else if is_doomed {
                    object["spec"]["taints"] = json!([{"key": "ToBeDeletedByClusterAutoscaler", "value": (T0 + removed).to_string()}]);
                }
                format!("{:#}\n", json!({"type": kind, "object": object}))
            };
            event("ADDED", ("False", node.registered), false)
                + &event("MODIFIED", ("True", node.ready), false)
                + &event("DELETED", ("True", node.ready), true)
        };
        self.nodes.iter().enumerate().map(events).collect()
    }

    pub fn autoscaler_log(&self) -> String {
        let mut lines = Vec::new();
        let mut place = 0;
        for together in (self.nodes).chunk_by(|a, b| (a.launched, a.group) == (b.launched, b.group))
        {
            let Node {
                launched, group, ..
            } = together[0];
            let is_up = |node: &&Node| node.group == group && node.removed > Some(launched);
            let from = self.nodes[..place].iter().filter(is_up).count();
            let (group, to, most) = (cloud_group(group), from + together.len(), self.cluster.most);
            lines.push((launched, format!("orchestrator.go:291] Final scale-up plan: [{{{group} {from}->{to} (max: {most})}}]")));
            lines.push((launched, format!("event_sink_logging_wrapper.go:48] Event(v1.ObjectReference{{}}): type: 'Normal' reason: 'TriggeredScaleUp' pod triggered scale-up: [{{{group} {from}->{to} (max: {most})}}]")));
            place += together.len();
        }
        for (place, node) in self.nodes.iter().enumerate() {
            let (name, at) = (node_name(place), node.removed.unwrap());
            let since = iso(at)
                .replace('T', " ")
                .replace('Z', ".25 +0000 UTC m=+1.5");
            lines.push((
                at,
                format!("nodes.go:84] {name} is unneeded since {since} duration 0s"),
            ));
            lines.push((
                at,
                format!("actuator.go:147] Scale-down: removing empty node \"{name}\""),
            ));
        }
        let blocked = &self.cluster.pods[0];
        let why = "cannot be removed: pod annotated as not safe to evict present:";
        let message = format!(
            "cluster.go:160] node {} {why} {}",
            node_name(0),
            blocked.name
        );
        lines.extend(
            self.cluster
                .is_protected
                .then_some((blocked.started, message)),
        );
        lines.sort_by_key(|&(at, _)| at);
        let line = |(at, message): &(i64, String)| {
            let stamp = chrono::DateTime::from_timestamp(T0 + at, 0).unwrap();
            format!("{}.000000       1 {message}\n", stamp.format("I%m%d %T"))
        };
        lines.iter().map(line).collect()
    }

    pub fn karpenter_log(&self) -> String {
        let lines = |(place, node): (usize, &Node)| {
            let line = |at: i64, step: &str, more: Value| {
                let claim = json!({"name": format!("{}-x{place}", node.group)});
                let entry = json!({"level": "INFO", "time": iso(at), "logger": "controller", "message": format!("{step} nodeclaim"), "commit": "0f8788c", "NodeClaim": claim});
                with(entry, more)
            };
            let named = || json!({"Node": {"name": node_name(place)}});
            let machine = json!({"provider-id": format!("aws:///us-east-1a/{}", instance(place)), "instance-type": "m5.2xlarge", "allocatable": resources(self.cluster.millicores)});
            [
                line(node.launched - 1, "created", json!({})),
                line(node.launched, "launched", machine),
                line(node.registered, "registered", named()),
                line(node.ready, "initialized", named()),
                line(node.stopped(), "deleted", named()),
            ]
        };
        json_lines(&Vec::from_iter(
            self.nodes.iter().enumerate().flat_map(lines),
        ))
    }

    pub fn activities(&self) -> Vec<Value> {
        let both = |(place, node): (usize, &Node)| {
            let (id, group) = (instance(place), cloud_group(node.group));
            [
                activity("Launching a new", &id, &group, node.launched),
                activity("Terminating", &id, &group, node.stopped()),
            ]
        };
        self.nodes.iter().enumerate().flat_map(both).collect()
    }

    pub fn deployment(&self) -> String {
        let Cluster {
            unneeded,
            after_add,
            recheck,
            most,
            ..
        } = self.cluster;
        let groups =
            std::collections::BTreeSet::from_iter(self.nodes.iter().map(|node| node.group));
        let flag = |group| format!("        - --nodes=0:{most}:{}\n", cloud_group(group));
        format!(
            "apiVersion: apps/v1
kind: Deployment
metadata:
  name: cluster-autoscaler
spec:
  template:
    spec:
      containers:
      - name: cluster-autoscaler
        image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.29.5
        env: [{{name: AWS_SECRET_ACCESS_KEY, value: hunter2}}]
        command:
        - ./cluster-autoscaler
        - --scale-down-unneeded-time={unneeded}s
        - --scale-down-delay-after-add={after_add}s
        - --unremovable-node-recheck-timeout={recheck}s
{}",
            String::from_iter(groups.into_iter().map(flag))
        )
    }

    pub fn node_pool(&self) -> String {
        format!(
            "apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: ci
spec:
  template:
    spec:
      expireAfter: 720h
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: {}s
",
            self.cluster.unneeded
        )
    }
}
