//! Pods and nodes as `kubectl get -w -o json` prints them. An event has no time of its own, so only the
//! times within its object count.

use serde_json::Value;

use super::super::marks::*;
use super::{group_in, instance_in, pod_name, quantities, take_annotations, take_labels};
use crate::record::{Node, Pod, Quantities, Span, Time};
use crate::source::Clock;
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::intern;
use crate::source::sink::Sink;
use crate::systems::reading::text;

pub(super) fn read(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let object = value
        .get("object")
        .filter(|_| value["type"].is_string())
        .unwrap_or(value);
    object.get("metadata")?.get("creationTimestamp")?;
    let is_deleted = value["type"] == "DELETED";
    let outcome = match text(&object["kind"]) {
        _ if value["type"] == "BOOKMARK" => sink.pass_over(),
        "Pod" => pod(object, is_deleted, sink),
        "Node" => node(object, is_deleted, sink),
        _ => return None,
    };
    sink.recognise("kubectl objects");
    Some(sink.check(outcome))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// A time that is not set can be written as the start of 1970.
fn time(value: &Value) -> Option<Time> {
    Clock::default().parse(value.as_str()?).ok()
}

fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"])
        .find(|one| one["type"] == kind && one["status"] == "True")
}

/// The latest time that its status gives.
fn last_change(object: &Value) -> Option<Time> {
    let conditions = items(&object["status"]["conditions"]);
    let times = conditions.flat_map(|one| [&one["lastTransitionTime"], &one["lastHeartbeatTime"]]);
    times.filter_map(time).max()
}

/// When its deletion was asked for. The timestamp itself is the end of its grace.
fn deletion(metadata: &Value) -> Option<Time> {
    let grace = metadata["deletionGracePeriodSeconds"].as_u64().unwrap_or(0);
    Some(time(&metadata["deletionTimestamp"])? - Span::secs(grace.min(1 << 24) as i64))
}

fn node(object: &Value, is_deleted: bool, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let created = sink.time_at(metadata, "creationTimestamp")?;
    let doomed =
        items(&spec["taints"]).find(|taint| taint["key"] == "ToBeDeletedByClusterAutoscaler");
    let mut node = Node {
        name: intern(text(&metadata["name"]), Column::WorkerId, sink)?,
        at: created,
        instance: instance_in(text(&spec["providerID"]), sink)?,
        allocatable: quantities(&object["status"]["allocatable"])?,
        created: Some(created),
        ready: condition(object, "Ready").and_then(|ready| time(&ready["lastTransitionTime"])),
        removed: doomed
            .and_then(|taint| time(&taint["value"]))
            .or(deletion(metadata)),
        heard: last_change(object).max(Some(created)),
        is_deleted,
        ..Node::default()
    };
    take_labels(&mut node, &|key| text(&metadata["labels"][key]), sink)?;
    sink.records.nodes.push(node);
    Ok(())
}

/// As the scheduler counts them.
fn requests(spec: &Value) -> Result<Quantities, Fault> {
    let of = |container: &Value| quantities(&container["resources"]["requests"]);
    let (mut lasting, mut at_first) = (Quantities::NONE, Quantities::NONE);
    for container in items(&spec["initContainers"]) {
        match container["restartPolicy"] == "Always" {
            true => lasting = lasting + of(container)?,
            false => at_first = at_first.zip(lasting + of(container)?, u32::max),
        }
    }
    for container in items(&spec["containers"]) {
        lasting = lasting + of(container)?;
    }
    Ok(lasting.zip(at_first, u32::max) + quantities(&spec["overhead"])?)
}

fn pod(object: &Value, is_deleted: bool, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (metadata, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
    let states =
        || items(&status["containerStatuses"]).flat_map(|one| [&one["state"], &one["lastState"]]);
    let starts = states().flat_map(|state| [&state["running"], &state["terminated"]]);
    let last_exit = states()
        .filter_map(|state| time(&state["terminated"]["finishedAt"]))
        .max();
    let finished = match text(&status["phase"]) {
        "Succeeded" | "Failed" => last_exit.or(last_change(object)).or(deletion(metadata)),
        _ if is_deleted => last_exit.max(deletion(metadata)),
        _ => None,
    };
    let is_on_disk = |volume: &Value| {
        volume["hostPath"].is_object()
            || volume["emptyDir"].is_object() && volume["emptyDir"]["medium"] != "Memory"
    };
    let eviction = condition(object, "DisruptionTarget").map(|one| text(&one["reason"]));
    let controller = items(&metadata["ownerReferences"]).find(|owner| owner["controller"] == true);
    let scheduled =
        condition(object, "PodScheduled").and_then(|one| time(&one["lastTransitionTime"]));
    let mut pod = Pod {
        name: pod_name(text(&metadata["namespace"]), text(&metadata["name"]), sink)?,
        uid: intern(text(&metadata["uid"]), Column::TaskId, sink)?,
        node: intern(text(&spec["nodeName"]), Column::WorkerId, sink)?,
        group: group_in(&|key| text(&spec["nodeSelector"][key]), sink)?,
        owner: intern(
            controller.map_or("", |owner| text(&owner["kind"])),
            Column::Class,
            sink,
        )?,
        requests: requests(spec)?,
        marks: SPEC
            | OWNER_KNOWN
            | mark_if(spec["nodeName"].is_null(), SEEN_UNBOUND)
            | mark_if(is_deleted, DELETED)
            | mark_if(items(&spec["volumes"]).any(is_on_disk), LOCAL_STORAGE)
            | mark_if(
                spec["priority"]
                    .as_i64()
                    .is_some_and(|priority| priority < 0),
                LOW_PRIORITY,
            )
            | mark_if(eviction == Some("EvictionByEvictionAPI"), EVICTED),
        created: Some(sink.time_at(metadata, "creationTimestamp")?),
        bound: scheduled.or(time(&status["startTime"])),
        started: starts.filter_map(|state| time(&state["startedAt"])).min(),
        finished,
        unfinished_at: last_change(object).filter(|_| finished.is_none()),
        ..Pod::default()
    };
    take_annotations(&mut pod, &|key| text(&metadata["annotations"][key]));
    sink.records.pods.push(pod);
    Ok(())
}
