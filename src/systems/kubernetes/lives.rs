//! The life of each node, from its launch and not from its Node object.

use super::occupancy;
use crate::config::Given;
use crate::fact;
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Node, Run, Span, Window, WorkerId, part};
use crate::stats;
use crate::timeline::{Ending, Life, Lives, NameReuse, Phase, PoolRecords, Stint};

pub(super) const NO_LAUNCHES: &str = "Its nodes' launches are not on record, and a Node object appears only well into the boot. Add the autoscaler's log or the cloud's records, or give --bootstrap with the time from a launch until its node is ready.";

const NO_PODS: &str = "No export has the pods that worked on its nodes. Add the pods' series from Prometheus's query_range, or a watch of the pods, for all namespaces.";

pub(super) fn of(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let own = pool
        .nodes
        .iter()
        .filter(|node| &pool.names[node.group] == pool.name);
    let (fruitless, nodes): (Vec<&Node>, Vec<&Node>) = own.partition(|node| node.name.is_none());
    // A table can name this system, whatever it holds.
    if nodes.is_empty() {
        return Lives::of_events(pool, NameReuse::never(given));
    }
    let mut runs = Vec::from_iter(pool.placed_runs());
    runs.sort_by_key(|run| (run.worker, run.started));
    let boot = given.length(&fact::BOOTSTRAP);
    // Every node has some pod, and none is launched but for work.
    let lacks_pods = !pool.pods.iter().any(|pod| pod.group == nodes[0].group)
        || runs.is_empty() && nodes.iter().any(|node| node.launched.is_some());
    let life = |node: &&Node| {
        let own = part(&runs, |run| run.worker.0, node.name);
        life_of(node, Some(own).filter(|_| !lacks_pods), boot)
    };
    let mut lives = Lives {
        all: nodes.iter().map(life).collect(),
        ..Lives::default()
    };
    lives.occupancy = Some(occupancy::of(pool, &nodes, &lives.all, given));

    let of_machines = Spoils::OF_MACHINES.without(Spoils::of([Spoil::Advice]));
    let spoiled = |why: &str, spoils| Some(Flaw::new(FlawKind::MissingEnds, why).spoiling(spoils));
    lives.flaw = match (lacks_pods, lacks_launches(&nodes, &lives.all)) {
        (true, true) => spoiled(&format!("{NO_PODS} {NO_LAUNCHES}"), Spoils::ALL),
        (true, false) => Some(Flaw::new(FlawKind::MissingJobs, NO_PODS).spoiling(Spoils::OF_TASKS)),
        (false, true) => spoiled(NO_LAUNCHES, of_machines),
        (false, false) => None,
    };
    lives.guess = unexplained(&fruitless, &lives.all).map(|flaw| flaw.spoiling(of_machines));
    let has_rough_end = |node: &&Node| node.gone.is_some() && node.removed.is_none();
    lives.notes.extend(nodes.iter().any(has_rough_end).then(|| {
        "No record gives the stop of some nodes, so each counts until its Node object went.".into()
    }));
    lives
}

/// Whether enough are missing to tell. The cloud itself replaces the odd node, of which the autoscaler logs nothing.
fn lacks_launches(nodes: &[&Node], lives: &[Life]) -> bool {
    let is_lacking =
        |(node, life): &(&&Node, &Life)| node.created.is_some() && !life.began_with_boot;
    let lacking = nodes.iter().zip(lives).filter(is_lacking).count();
    let hidden = Vec::from_iter(
        nodes
            .iter()
            .filter_map(|node| Some(node.created? - node.launched?)),
    );
    let overhead: Span = (lives.iter().flat_map(Life::phases))
        .filter(|&(phase, _)| phase != Phase::Task)
        .map(|(_, spell)| spell.length())
        .sum();
    let is_slight = |usual: Span| {
        usual.as_secs() * lacking as f64 <= Spoil::Overhead.tolerance() / 2.0 * overhead.as_secs()
    };
    lacking > 0 && (lacking > hidden.len() || !stats::median(hidden).is_some_and(is_slight))
}

/// `runs` are absent where they are not on record.
fn life_of(node: &Node, runs: Option<&[&Run]>, boot: Option<Span>) -> Life {
    let stated = node
        .ready
        .zip(boot)
        .zip(node.created)
        .map(|((ready, boot), created)| created.min(ready - boot));
    let launched = node.launched.or(stated);
    let mut life = Life::new(WorkerId(node.name), launched.unwrap_or(node.at));
    (life.region, life.instance_type, life.software) =
        (node.zone, node.instance_type, node.autoscaler);
    (life.began_with_boot, life.is_from_the_cloud) = (launched.is_some(), true);
    life.ready = node.ready.map(|ready| ready.max(life.start));
    let end = node.gone.or(node.heard).unwrap_or(node.at);
    life.extend(
        Phase::Bootstrap,
        life.ready.map_or(end, |ready| ready.min(end)),
    );
    for run in runs.unwrap_or_default() {
        life.add_stint(Stint::of(run, life.start), true);
    }
    let last_wait = Window::new(life.end(), end).length();
    let rest = match runs {
        None => Phase::Unknown,
        Some([]) => Phase::Unused,
        Some(_) => Phase::FinalIdle,
    };
    life.extend(rest, end);
    life.ending = match node.gone {
        Some(_) => Ending::Shutdown,
        None if node.is_deleted => Ending::Silent,
        None => Ending::Open,
    };
    life.lost_events = life.ending == Ending::Silent;
    life.last_wait = runs.and(node.gone).and(life.ready).map(|_| last_wait);
    life
}

/// A launch of which no node came may have been refused, or may have been a machine that was paid for until the
/// autoscaler gave up on it.
fn unexplained(fruitless: &[&Node], lives: &[Life]) -> Option<Flaw> {
    const GIVEN_UP_AFTER: Span = Span::secs(15 * 60);
    let count = fruitless
        .iter()
        .filter(|launch| launch.error.is_none())
        .count();
    let lived: Span = lives.iter().map(|life| life.span().length()).sum();
    let is_much =
        GIVEN_UP_AFTER.as_secs() * count as f64 > Spoil::Machines.tolerance() * lived.as_secs();
    is_much.then(|| {
        let message = format!("No node came of {count} launches, and nothing shows whether those were paid for. Add the cloud's records.");
        Flaw::new(FlawKind::MissingEnds, message)
    })
}
