//! Compute Engine's audit log.

use serde_json::Value;

use super::{CloudMachine, GUESSED, text};
use crate::record::EventKind;
use crate::source::fault::{Fault, Stop};
use crate::source::sink::Sink;

pub(super) fn read(entry: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let (_, method) = entry.get("protoPayload")?["methodName"]
        .as_str()?
        .split_once("compute.instances.")?;
    sink.recognise("GCE audit log");
    let outcome = one(entry, method, sink);
    Some(sink.check(outcome))
}

/// A managed group names its machines with one stem and four random characters, and most other
/// launchers add a number. A name such as `ci-db` is of no group.
fn is_made_up(ending: &str) -> bool {
    ending.len() == 4 || ending.contains(|letter: char| letter.is_ascii_digit())
}

/// An operation is logged as it is asked for, and again as it is done.
fn one(entry: &Value, method: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (payload, labels) = (&entry["protoPayload"], &entry["resource"]["labels"]);
    let is_asked = entry["operation"]["first"] == true;
    let has_failed = payload["status"]["code"]
        .as_i64()
        .is_some_and(|code| code != 0);
    // A bulk insert is logged for the whole request, and again for each machine that it made.
    let is_of_a_machine = text(&payload["resourceName"]).contains("instances/");
    let is_launch = matches!(method, "insert" | "start" | "resume")
        || method == "bulkInsert" && is_of_a_machine;
    let kind = match (method, has_failed) {
        (_, true) if is_launch => EventKind::Refused,
        (_, true) => return sink.pass_over(),
        _ if is_launch && is_asked => EventKind::Launched,
        _ if is_launch => EventKind::PoweredOn,
        // A suspended machine's cores are not billed. The cloud itself ends one at its time limit.
        (
            "delete" | "stop" | "suspend" | "guestTerminate" | "deferredDelete" | "deferredStop",
            _,
        ) => EventKind::Terminated,
        ("preempted", _) => EventKind::Reclaimed,
        _ => return sink.pass_over(),
    };
    let last_part = |path| text(path).rsplit('/').next().unwrap_or_default();
    let name = last_part(&payload["resourceName"]);
    let group = name
        .rsplit_once('-')
        .filter(|(_, ending)| is_made_up(ending))
        .map(|(stem, _)| format!("{stem}{GUESSED}"));
    let machine = CloudMachine {
        id: Some(text(&labels["instance_id"]))
            .filter(|id| !id.is_empty())
            .unwrap_or(name),
        name,
        group: group.as_deref().unwrap_or_default(),
        instance_type: last_part(&payload["request"]["machineType"]),
        region: text(&labels["zone"]),
        ..CloudMachine::default()
    };
    let at = sink.time_at(entry, "timestamp")?;
    match kind {
        EventKind::Refused => machine.push_refusal(at, text(&payload["status"]["message"]), sink),
        _ => machine.push_event(at, kind, sink),
    }
}
