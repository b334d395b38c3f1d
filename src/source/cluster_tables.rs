//! A cluster's pods and nodes, as a store holds them.

use super::column::{Column, OwnColumn};
use super::fault::Fault;
use super::row::Row;
use super::sink::Sink;
use super::tables::TableFormat;
use crate::flaw::Spoils;
use crate::record::{Node, Pod, PoolId, Quantities, Window};

macro_rules! own_columns {
    ($($column:ident: $name:literal,)*) => {
        $(const $column: Column = Column::Own(&OwnColumn(&[$name]));)*
        const OWN: &[Column] = &[$($column),*];
    };
}

own_columns! {
    POD: "pod_object",
    NODE: "node_object",
    UID: "pod_uid",
    CONTAINER: "of_container",
    OWNER: "controller_kind",
    MARKS: "pod_marks",
    CLAIM: "node_claim",
    INSTANCE: "cloud_instance",
    ERROR: "launch_error",
    LIMIT: "group_limit",
    MILLICORES: "millicores",
    MIB: "mebibytes",
    GPUS: "gpu_units",
    CREATED: "object_created",
    BOUND: "bound_to_node",
    UNFINISHED: "unfinished_at",
    LAUNCHED: "node_launched",
    READY: "node_ready",
    READY_BY: "node_ready_by",
    REMOVED: "node_removed",
    GONE: "node_gone",
    DELETED: "node_is_deleted",
    HEARD: "last_heard",
    FIRST_SAMPLE: "first_sample",
    LAST_SAMPLE: "last_sample",
    STEP: "sample_step_s",
}

pub(super) const PODS: TableFormat = TableFormat {
    own_columns: OWN,
    ..TableFormat::new("stored pods", &[&[POD], &[MARKS]], pod).supporting(Spoils::OF_TASKS)
};
pub(super) const NODES: TableFormat =
    TableFormat::new("stored nodes", &[&[NODE], &[CLAIM]], node).supporting(Spoils::OF_MACHINES);

fn quantities(row: &Row<'_>) -> Result<Quantities, Fault> {
    let [millicores, mib, gpus] = [MILLICORES, MIB, GPUS].map(|column| row.count(column));
    let each = [millicores?, mib?, gpus?];
    Ok(Quantities::of(each.map(Option::unwrap_or_default)))
}

fn sampled(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Option<Window>, Fault> {
    let ends = row
        .time(FIRST_SAMPLE, sink)?
        .zip(row.time(LAST_SAMPLE, sink)?);
    Ok(ends.map(|(first, last)| Window::new(first, last)))
}

fn pod(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let pod = Pod {
        name: row.name(POD, sink)?,
        uid: row.name(UID, sink)?,
        container: row.name(CONTAINER, sink)?,
        node: row.name(NODE, sink)?,
        group: PoolId(row.name(Column::Pool, sink)?),
        owner: row.name(OWNER, sink)?,
        requests: quantities(row)?,
        marks: row.count(MARKS)?.unwrap_or(0),
        created: row.time(CREATED, sink)?,
        bound: row.time(BOUND, sink)?,
        started: row.time(Column::Started, sink)?,
        finished: row.time(Column::Resolved, sink)?,
        unfinished_at: row.time(UNFINISHED, sink)?,
        sampled: sampled(row, sink)?,
        step: row.span(STEP)?.unwrap_or_default(),
    };
    sink.records.pods.push(pod);
    Ok(())
}

fn node(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let node = Node {
        name: row.name(NODE, sink)?,
        claim: row.name(CLAIM, sink)?,
        at: row.time(Column::Timestamp, sink)?.unwrap_or_default(),
        group: PoolId(row.name(Column::Pool, sink)?),
        autoscaler: sink.formats.system(&row.text(Column::Worker)),
        instance: row.name(INSTANCE, sink)?,
        instance_type: row.name(Column::InstanceType, sink)?,
        zone: row.name(Column::Region, sink)?,
        error: row.name(ERROR, sink)?,
        allocatable: quantities(row)?,
        group_limit: row.count(LIMIT)?,
        launched: row.time(LAUNCHED, sink)?,
        created: row.time(CREATED, sink)?,
        ready: row.time(READY, sink)?,
        ready_by: row.time(READY_BY, sink)?,
        removed: row.time(REMOVED, sink)?,
        gone: row.time(GONE, sink)?,
        is_deleted: row.flag(DELETED),
        heard: row.time(HEARD, sink)?,
        sampled: sampled(row, sink)?,
        step: row.span(STEP)?.unwrap_or_default(),
    };
    sink.records.nodes.push(node);
    Ok(())
}
