//! EventBridge's events of an EC2 instance changing state.

use serde_json::Value;

use super::{CloudMachine, text};
use crate::record::EventKind;
use crate::source::fault::{Fault, Stop};
use crate::source::sink::Sink;

pub(super) fn read(event: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    (event.get("detail-type")? == "EC2 Instance State-change Notification").then_some(())?;
    sink.recognise("EC2 state changes");
    let outcome = change(event, sink);
    Some(sink.check(outcome))
}

fn change(event: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let kind = match text(&event["detail"]["state"]) {
        "pending" => EventKind::Launched,
        "running" => EventKind::PoweredOn,
        "stopping" | "stopped" | "shutting-down" | "terminated" => EventKind::Terminated,
        _ => return sink.pass_over(),
    };
    let machine = CloudMachine {
        id: text(&event["detail"]["instance-id"]),
        region: text(&event["region"]),
        ..CloudMachine::default()
    };
    machine.push_event(sink.time_at(event, "time")?, kind, sink)
}
