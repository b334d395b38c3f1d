//! Makes one record of each pod and each node from all that the exports say of it, and from those the runs and
//! the events of each group of nodes.

mod cloud;
mod coverage;
mod doubts;
mod groups;
mod kinds;
mod launches;
mod nodes;
mod pods;

pub(super) use groups::is_name_of;
pub(super) use nodes::DELETE_DELAY;
pub(super) use pods::is_work;

use std::mem::take;

use self::coverage::Coverage;
use crate::config::Definitions;
use crate::record::{Event, EventKind, Node, Records, Time, WorkerId};

pub(super) fn link(records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
    if records.pods.is_empty() && records.nodes.is_empty() {
        return Vec::new();
    }
    let (mut node_rows, pod_rows) = (take(&mut records.nodes), take(&mut records.pods));
    let mut gaps = Vec::new();
    let mut pods = pods::fold(pod_rows, &records.names, &mut gaps);
    let is_nameless =
        |row: &mut Node| row.name.is_none() && row.autoscaler != super::KARPENTER_NAME;
    let mut scale_ups = Vec::from_iter(node_rows.extract_if(.., is_nameless));
    let mut lives = nodes::fold(node_rows, &mut gaps);
    let coverage = match Coverage::of(&lives, &pods, &gaps, &records.names) {
        Ok(coverage) => coverage,
        Err(flaw) => {
            records.flaws.push(*flaw);
            return Vec::new();
        }
    };

    pods.retain(|_| coverage.has_pods);
    coverage.widen(&mut records.flaws);
    let mut notes = Vec::from_iter(coverage.note());
    notes.extend(groups::settle(
        &mut lives,
        &mut scale_ups,
        records,
        definitions,
    ));
    let mut fruitless = launches::pair(&mut lives, &scale_ups, &coverage);
    let homes = pods::homes(&pods, &lives);
    pods.iter_mut()
        .for_each(|pod| pods::settle_times(pod, &coverage));
    let doubted = doubts::of_pods(&pods, &homes, &lives, &coverage, &records.names);
    records.flaws.extend(coverage.holes().chain(doubted));
    nodes::settle(&mut lives, &pods, &homes, &coverage, &records.names);
    records.flaws.extend(doubts::of_bare_nodes(
        &pods,
        &homes,
        &lives,
        &coverage,
        &records.names,
    ));
    cloud::join(&mut lives, &mut fruitless, records, &coverage);
    nodes::name_apart(&mut lives, records);
    lives
        .iter_mut()
        .for_each(|life| nodes::clip(life, coverage.during));
    pods::place(&mut pods, &homes, &lives, records, coverage.during);

    lives.retain(|life| !life.name.is_none());
    records.events.extend(lives.iter().flat_map(events));
    records
        .events
        .extend(fruitless.iter().enumerate().map(launches::refusal));
    (records.pods, records.nodes) = (pods, [lives, fruitless].concat());
    records.resettle();
    notes
}

fn events(life: &Node) -> impl Iterator<Item = Event> {
    let event = |at: Option<Time>, kind| {
        Some(Event {
            region: life.zone,
            instance_type: life.instance_type,
            ..Event::new(at?, kind, life.group, WorkerId(life.name), life.autoscaler)
        })
    };
    let all = [
        event(life.launched, EventKind::Requested),
        event(
            life.ready.or(life.launched.is_none().then_some(life.at)),
            EventKind::Registered,
        ),
        event(life.gone, EventKind::Stopped),
    ];
    all.into_iter().flatten()
}
