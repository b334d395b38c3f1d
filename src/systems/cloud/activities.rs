//! An Auto Scaling group's activities, as `describe-scaling-activities` lists them or as
//! EventBridge sends them.

use serde_json::Value;

use super::{CloudMachine, is_empty_list, text};
use crate::flaw::FlawKind;
use crate::record::{EventKind, Span};
use crate::source::fault::{Fault, Stop};
use crate::source::sink::Sink;
use crate::source::{Loss, LossSize};

/// In the cause of a termination, when a spot instance was taken back.
pub(super) const INTERRUPTIONS: [&str; 2] = [
    "Spot Instance interruption",
    "indicating it has been terminated",
];

/// In a description, before the error.
pub(super) const STATUS_REASON: &str = "Status Reason:";
/// In the error of a machine that failed its lifecycle hook. It has run, and is paid for.
pub(super) const FAILED_HOOK: &str = "Lifecycle Action";
/// A termination with no hook takes up to this long, as the machine shuts down.
const LONGEST_SHUTDOWN: Span = Span::secs(120);
const USUAL_SHUTDOWN: Span = Span::secs(60);

pub(super) fn read(activity: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if is_empty_list(activity, "Activities") {
        sink.recognise("Auto Scaling activities");
        return Some(Ok(()));
    }
    activity.get("ActivityId").and(activity.get("StartTime"))?;
    sink.recognise("Auto Scaling activities");
    let outcome = one(activity, sink);
    Some(sink.check(outcome))
}

fn one(activity: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let words = text(&activity["Description"]).split_whitespace();
    let description = &*Vec::from_iter(words).join(" ");
    let id = description
        .split([' ', '.', ','])
        .find(|word| word.starts_with("i-"));
    let id = id.unwrap_or(text(&activity["EC2InstanceId"]));
    let has_failed = matches!(text(&activity["StatusCode"]), "Failed" | "Cancelled");
    let was_interrupted = INTERRUPTIONS
        .iter()
        .any(|words| text(&activity["Cause"]).contains(words));
    let machine = CloudMachine {
        id,
        group: text(&activity["AutoScalingGroupName"]),
        ..CloudMachine::default()
    };
    let is_launch = description.starts_with("Launching a new EC2 instance");
    let error = Some(text(&activity["StatusMessage"])).filter(|error| !error.is_empty());
    let error = error.or(description.split(STATUS_REASON).nth(1));
    let has_run = !id.is_empty() && error.is_some_and(|error| error.contains(FAILED_HOOK));
    if is_launch && has_failed && !has_run {
        let id = if id.is_empty() {
            text(&activity["ActivityId"])
        } else {
            id
        };
        let at = sink.time_at(activity, "StartTime")?;
        return CloudMachine { id, ..machine }.push_refusal(at, error.unwrap_or_default(), sink);
    }
    let kind = match () {
        _ if id.is_empty() => return sink.pass_over(),
        _ if description.contains("into warm pool") => {
            let message = "Machines spend time in a warm pool, for which no record says whether they \
                           are running, so the billed hours are not known. Add the bill.";
            sink.lose(Loss {
                pool: activity["AutoScalingGroupName"].as_str().map(str::to_owned),
                at: sink.time_if_any(activity, "StartTime")?,
                ..Loss::new(FlawKind::UnpricedHours, LossSize::Records(1.0), message)
            });
            return sink.pass_over();
        }
        _ if is_launch => EventKind::Launched,
        _ if has_failed || !description.starts_with("Terminating EC2 instance") => {
            return sink.pass_over();
        }
        _ if was_interrupted => EventKind::Reclaimed,
        _ => return terminate(machine, activity, sink),
    };
    machine.push_event(sink.time_at(activity, "StartTime")?, kind, sink)
}

/// The activity starts as the group picks the machine. A hook, or a load balancer that drains, keeps
/// it running until shortly before the activity ends.
fn terminate(
    machine: CloudMachine<'_>,
    activity: &Value,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let (picked, status) = (
        sink.time_at(activity, "StartTime")?,
        text(&activity["StatusCode"]),
    );
    let at = match sink.time_if_any(activity, "EndTime")? {
        Some(ended) if ended - picked > LONGEST_SHUTDOWN => ended - USUAL_SHUTDOWN,
        None if status.contains("LifecycleAction") || status.contains("Draining") => {
            return sink.pass_over();
        }
        _ => picked,
    };
    machine.push_event(at, EventKind::Terminated, sink)
}
