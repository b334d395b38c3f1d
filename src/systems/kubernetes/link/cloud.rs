//! Takes the launches and the ends of nodes from the cloud's records, which outrank the cluster's.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::coverage::Coverage;
use super::launches::SLOWEST_REGISTRATION;
use crate::record::{Event, EventKind, Name, Node, PoolId, Records, Span};
use crate::systems::cloud;

/// The two clocks differ by up to this.
const SLACK: Span = Span::secs(15);

/// The records of the cluster's machines leave the events, so that none counts twice.
pub(super) fn join(
    lives: &mut Vec<Node>,
    fruitless: &mut Vec<Node>,
    records: &mut Records,
    coverage: &Coverage,
) {
    cloud::settle_refusals(records);
    let mut machines: HashMap<Name, Vec<Event>> = HashMap::default();
    for event in records
        .events
        .iter()
        .filter(|event| event.kind.is_of_the_cloud())
    {
        machines.entry(event.worker.0).or_default().push(*event);
    }
    let named = machines
        .iter()
        .flat_map(|(&id, events)| events.iter().map(move |event| (event.task.0, id)));
    let ids = BTreeMap::from_iter(crate::stats::sorted(
        named.filter(|(name, _)| !name.is_none()),
    ));
    let (mut homes, mut taken) = (BTreeMap::<PoolId, Node>::new(), BTreeSet::new());
    for life in lives.iter_mut() {
        let mut known_as = [life.instance, life.name]
            .into_iter()
            .chain(ids.get(&life.name).copied());
        let Some((&id, events)) = known_as.find_map(|name| machines.get_key_value(&name)) else {
            continue;
        };
        take_ends(life, events);
        life.instance = id;
        taken.insert(id);
        let grouped = events
            .iter()
            .filter(|event| !cloud::is_guessed(&records.names[event.pool]));
        homes.extend(grouped.map(|event| (event.pool, *life)));
    }

    let mut strangers = Vec::from_iter(machines.iter().filter(|(id, _)| !taken.contains(*id)));
    strangers.sort_by_key(|(id, _)| **id);
    for (&id, events) in strangers {
        if let Some(like) = events.iter().find_map(|event| homes.get(&event.pool)) {
            taken.insert(id);
            lives.extend(never_registered(id, events, like, coverage));
        }
    }
    let known = BTreeSet::from_iter(homes.values().map(|like| like.group));
    fruitless.retain(|launch| !known.contains(&launch.group));
    records.events.retain_mut(|event| {
        if let Some(like) = homes
            .get(&event.pool)
            .filter(|_| event.kind == EventKind::Refused)
        {
            event.pool = like.group;
        }
        !(event.kind.is_of_the_cloud() && taken.contains(&event.worker.0))
    });
}

fn is_end(event: &&Event) -> bool {
    matches!(event.kind, EventKind::Terminated | EventKind::Reclaimed)
}

fn take_ends(life: &mut Node, events: &[Event]) {
    let registered = life.created.or(life.launched).unwrap_or(life.at);
    let is_its_launch = |event: &&Event| {
        !is_end(event)
            && (registered - SLOWEST_REGISTRATION..=registered + SLACK).contains(&event.at)
    };
    life.launched = events
        .iter()
        .filter(is_its_launch)
        .map(|event| event.at)
        .min()
        .or(life.launched);
    let ends = events
        .iter()
        .filter(is_end)
        .filter(|event| event.at >= registered);
    if let Some(end) = ends.min_by_key(|event| event.at) {
        life.gone = Some(end.at);
        life.removed = life.gone.filter(|_| end.kind == EventKind::Terminated);
    }
    for event in events
        .iter()
        .filter(|_| life.instance_type.is_none())
        .collect::<Vec<_>>()
    {
        life.instance_type = life.instance_type.max(event.instance_type);
    }
}

/// A machine of a pool's group that became no node.
fn never_registered(id: Name, events: &[Event], like: &Node, coverage: &Coverage) -> Option<Node> {
    let launched = events
        .iter()
        .filter(|event| !is_end(event))
        .map(|event| event.at)
        .min()?;
    let gone = events.iter().filter(is_end).map(|event| event.at).min();
    let is_in_sight = coverage.during.contains(launched) && !coverage.is_in_a_hole(launched);
    is_in_sight.then_some(Node {
        instance: id,
        at: launched,
        group: like.group,
        autoscaler: like.autoscaler,
        instance_type: like.instance_type,
        allocatable: like.allocatable,
        launched: Some(launched),
        gone,
        heard: gone.or(Some(coverage.during.until)),
        ..Node::default()
    })
}
