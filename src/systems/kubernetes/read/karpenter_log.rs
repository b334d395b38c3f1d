//! Karpenter's log, which tells each step in the life of a NodeClaim: its request for one node.

use serde_json::Value;

use super::{instance_in, quantities};
use crate::record::{Node, PoolId, Time, reason_in};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::intern;
use crate::source::sink::Sink;
use crate::systems::kubernetes::KARPENTER_NAME;
use crate::systems::reading::text;

pub(super) const SIGN: &str = r#""message" ?: ?"[a-z]+ nodeclaim""#;

pub(super) fn read(line: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let message = line.get("message")?.as_str()?;
    text(&line["logger"])
        .starts_with("controller")
        .then_some(())?;
    line.get("commit")
        .or(line.get("NodeClaim"))
        .or(line.get("nodeclaim"))?;
    sink.recognise_log("Karpenter's log");
    let outcome = match message {
        "disrupting node(s)" => {
            let mut nodes = line["disrupted-nodes"].as_array().into_iter().flatten();
            nodes.try_for_each(|node| push(line, node, |at, node| node.removed = Some(at), sink))
        }
        "created nodeclaim" => push(line, line, |_, _| (), sink),
        "launched nodeclaim" => push(line, line, |at, node| node.launched = Some(at), sink),
        "registered nodeclaim" => push(line, line, |at, node| node.created = Some(at), sink),
        "initialized nodeclaim" => push(line, line, |at, node| node.ready_by = Some(at), sink),
        "tainted node" => push(line, line, |at, node| node.removed = Some(at), sink),
        "deleted nodeclaim" => push(line, line, |at, node| node.gone = Some(at), sink),
        "failed launching nodeclaim" => push(line, line, |_, _| (), sink),
        _ => Ok(()),
    };
    Some(sink.check(outcome))
}

/// Before version 0.37 each was a plain name, under a key in lower case.
fn name_of<'a>(fields: &'a Value, kind: &str) -> &'a str {
    let object = fields.get(kind).unwrap_or(&fields[kind.to_lowercase()]);
    text(object.get("name").unwrap_or(object))
}

fn push(
    line: &Value,
    fields: &Value,
    note: fn(Time, &mut Node),
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let (at, claim) = (sink.time_at(line, "time")?, name_of(fields, "NodeClaim"));
    // A claim is named after its pool.
    let pool = claim.rsplit_once('-').map_or("", |(pool, _)| pool);
    let mut node = Node {
        name: intern(name_of(fields, "Node"), Column::WorkerId, sink)?,
        claim: intern(claim, Column::WorkerId, sink)?,
        at,
        group: PoolId(intern(pool, Column::Pool, sink)?),
        autoscaler: KARPENTER_NAME,
        instance: instance_in(text(&fields["provider-id"]), sink)?,
        instance_type: intern(text(&fields["instance-type"]), Column::InstanceType, sink)?,
        zone: intern(text(&fields["zone"]), Column::Region, sink)?,
        error: intern(&reason_in(text(&fields["error"])), Column::Reason, sink)?,
        allocatable: quantities(&fields["allocatable"])?,
        ..Node::default()
    };
    note(at, &mut node);
    sink.records.nodes.push(node);
    Ok(())
}
