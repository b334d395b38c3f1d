//! Compute Engine's audit log.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{CloudMachine, GUESSED, text};
use crate::record::{Event, EventKind, Records, Span};
use crate::source::fault::{Fault, Stop};
use crate::source::sink::Sink;

/// Until records are linked, this stands for the name of a machine whose end was asked for, and failed.
const FAILED_END: &str = "(failed end)";
const LONGEST_OPERATION: Span = Span::secs(30 * 60);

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
    // A suspended machine's cores are not billed. The cloud itself ends one at its time limit.
    let is_end = matches!(
        method,
        "delete" | "stop" | "suspend" | "guestTerminate" | "deferredDelete" | "deferredStop"
    );
    let kind = match (method, has_failed) {
        (_, true) if is_launch => EventKind::Refused,
        (_, true) if is_asked => return sink.pass_over(),
        _ if is_launch && is_asked => EventKind::Launched,
        _ if is_launch => EventKind::PoweredOn,
        _ if is_end => EventKind::Terminated,
        ("preempted", false) => EventKind::Reclaimed,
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
        _ if has_failed => CloudMachine {
            name: FAILED_END,
            ..machine
        }
        .push_event(at, kind, sink),
        _ => machine.push_event(at, kind, sink),
    }
}

/// The machine stayed up, so the entry that asked for its end goes too.
pub(super) fn drop_failed_ends(records: &mut Records) {
    let Records { events, names, .. } = records;
    let is_end = |event: &Event| event.kind == EventKind::Terminated;
    let has_failed = |event: &mut Event| is_end(event) && &names[event.task] == FAILED_END;
    let failures = Vec::from_iter(events.extract_if(.., has_failed));
    if failures.is_empty() {
        return;
    }
    let ends = events.iter().filter(|event| is_end(event));
    let mut standing = BTreeSet::from_iter(ends.map(|end| (end.worker, end.at)));
    for Event { worker, at, .. } in failures {
        let asked = standing
            .range((worker, at - LONGEST_OPERATION)..=(worker, at))
            .next_back();
        if let Some(asked) = asked.copied() {
            standing.remove(&asked);
        }
    }
    events.retain(|event| !is_end(event) || standing.contains(&(event.worker, event.at)));
}
