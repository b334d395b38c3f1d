//! CloudTrail, as a trail's files or as the answer of `aws cloudtrail lookup-events`.

use serde_json::Value;

use super::{CloudMachine, is_empty_list, text};
use crate::flaw::FlawKind;
use crate::record::{EventKind, SystemName};
use crate::source::fault::{Fault, Stop};
use crate::source::sink::Sink;
use crate::source::{Loss, LossSize};

pub(super) const AUTO_SCALING_TAG: &str = "aws:autoscaling:groupName";
pub(super) const NAME_TAG: &str = "Name";

pub(super) fn read(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if is_empty_list(value, "Events") || is_empty_list(value, "Records") {
        sink.recognise("CloudTrail");
        return Some(Ok(()));
    }
    let outcome = match value.get("CloudTrailEvent").and_then(Value::as_str) {
        Some(inner) => match serde_json::from_str(inner) {
            Ok(inner) => record(&inner, sink),
            Err(_) => Err(Fault::Line(
                "CloudTrailEvent is cut short or not valid JSON".into(),
            )),
        },
        None => {
            value.get("eventSource").and(value.get("eventName"))?;
            record(value, sink)
        }
    };
    sink.recognise("CloudTrail");
    Some(sink.check(outcome))
}

/// Where XML became JSON, a list of one is the item itself.
fn each(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn record(record: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (asked, answer) = (&record["requestParameters"], &record["responseElements"]);
    let region = text(&record["awsRegion"]);
    let bare = |id| CloudMachine {
        id: text(id),
        region,
        ..CloudMachine::default()
    };
    let group_tags = &sink.formats.group_tags;
    let listed = || each(&answer["instancesSet"]["items"]).iter();
    if let Some(error) = refusal(record) {
        let id = format!(
            "{} {}",
            text(&record["eventName"]),
            text(&record["eventID"])
        );
        let attempt = CloudMachine {
            id: &id,
            region,
            ..tagged(requested_tags(asked), group_tags)
        };
        return attempt.push_refusal(sink.time_at(record, "eventTime")?, error, sink);
    }
    let (kind, machines): (EventKind, Vec<CloudMachine<'_>>) = match text(&record["eventName"]) {
        _ if !text(&record["errorCode"]).is_empty() => return sink.pass_over(),
        "RunInstances" | "StartInstances" | "CreateFleet" | "TerminateInstances"
        | "StopInstances"
            if answer["omitted"] == true =>
        {
            return lose_answer(record, sink);
        }
        "RunInstances" | "StartInstances" => {
            let machine = |item| {
                let item: &Value = item;
                let tags = each(&item["tagSet"]["items"]).iter();
                CloudMachine {
                    id: text(&item["instanceId"]),
                    instance_type: text(&item["instanceType"]),
                    region,
                    ..tagged(tags.chain(requested_tags(asked)), group_tags)
                }
            };
            let started = listed().filter(|item| item["previousState"]["name"] != "running");
            (EventKind::Launched, started.map(machine).collect())
        }
        "CreateFleet" => {
            let of_fleet = tagged(requested_tags(asked), group_tags);
            let mut machines = Vec::new();
            for alike in each(&answer["CreateFleetResponse"]["fleetInstanceSet"]["item"]) {
                let machine = |id| CloudMachine {
                    id: text(id),
                    instance_type: text(&alike["instanceType"]),
                    region,
                    ..of_fleet
                };
                machines.extend(each(&alike["instanceIds"]["item"]).iter().map(machine));
            }
            (EventKind::Launched, machines)
        }
        "TerminateInstances" | "StopInstances" => (
            EventKind::Terminated,
            listed().map(|item| bare(&item["instanceId"])).collect(),
        ),
        "BidEvictedEvent" => (
            EventKind::Reclaimed,
            each(&record["serviceEventDetails"]["instanceIdSet"])
                .iter()
                .map(bare)
                .collect(),
        ),
        _ => return sink.pass_over(),
    };
    let at = sink.time_at(record, "eventTime")?;
    machines
        .into_iter()
        .try_for_each(|machine| machine.push_event(at, kind, sink))
}

/// The error's code, if the record is of a launch that gave no machine.
fn refusal(record: &Value) -> Option<&str> {
    let of_fleet = &record["responseElements"]["CreateFleetResponse"];
    let of_places = each(&of_fleet["errorSet"]["item"]).first();
    let of_places = of_places.filter(|_| of_fleet["fleetInstanceSet"]["item"].is_null());
    let code = record["errorCode"].as_str().filter(|code| !code.is_empty());
    let code = code.or_else(|| of_places?["errorCode"].as_str())?;
    let is_launch = matches!(text(&record["eventName"]), "RunInstances" | "CreateFleet");
    (is_launch && !code.contains("DryRun")).then_some(code)
}

/// CloudTrail leaves out an answer of over 100 KB, which is one that lists dozens of machines.
fn lose_answer(record: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    const DOZENS: f64 = 50.0;
    let asked = &record["requestParameters"];
    let items = each(&asked["instancesSet"]["items"]);
    let of_fleet =
        &asked["CreateFleetRequest"]["TargetCapacitySpecification"]["TotalTargetCapacity"];
    let counts = items
        .iter()
        .map(|item| item["maxCount"].as_f64().unwrap_or(1.0));
    let count = counts.reduce(|all, next| all + next).or(of_fleet.as_f64());
    let group = tagged(requested_tags(asked), &sink.formats.group_tags).group;
    let message = "CloudTrail left out the answer to a large call, so it does not list the machines \
                   that were launched or ended. Add the Auto Scaling activities or the EC2 state changes.";
    sink.lose(Loss {
        pool: Some(group.to_owned()).filter(|group| !group.is_empty()),
        at: Some(sink.time_at(record, "eventTime")?),
        ..Loss::new(
            FlawKind::PartialExport,
            LossSize::Records(count.unwrap_or(DOZENS)),
            message,
        )
    });
    Ok(())
}

fn requested_tags(asked: &Value) -> impl Iterator<Item = &Value> + Clone {
    let sets = each(&asked["tagSpecificationSet"]["items"]);
    let of_fleet = each(&asked["CreateFleetRequest"]["TagSpecification"]);
    let of_fleet = of_fleet.iter().flat_map(|of| each(&of["Tag"]));
    sets.iter().flat_map(|of| each(&of["tags"])).chain(of_fleet)
}

/// A machine with only the name, the group and the system that its tags give.
fn tagged<'a>(
    tags: impl Iterator<Item = &'a Value> + Clone,
    group_tags: &[(&str, SystemName)],
) -> CloudMachine<'a> {
    let field =
        |tag: &'a Value, [lower, upper]: [&str; 2]| text(tag.get(lower).unwrap_or(&tag[upper]));
    let value = |key: &str| {
        let tag = tags.clone().find(|tag| field(tag, ["key", "Key"]) == key)?;
        Some(field(tag, ["value", "Value"]))
    };
    let of_system = group_tags
        .iter()
        .find_map(|&(key, software)| Some((value(key)?, software)));
    let (group, software) = of_system.unwrap_or((
        value(AUTO_SCALING_TAG).unwrap_or_default(),
        SystemName::default(),
    ));
    CloudMachine {
        name: value(NAME_TAG).unwrap_or_default(),
        group,
        software,
        ..CloudMachine::default()
    }
}
