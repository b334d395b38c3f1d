//! Puts each of the cloud's machines in the pool in which it worked.
//!
//! One that ran nothing joins the pool of the others in its group. An account also has machines
//! that are nothing to do with CI, so any that is left over is left out.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::bills::OF_ACCOUNT;
use super::{GUESSED, RECLAIMED, UNGROUPED, refusals};
use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Bill, Event, EventKind, PoolId, Records, Span, TaskId, WorkerId};

pub(super) fn join(records: &mut Records) {
    if cloud_events(records).next().is_some() {
        take_runners_names(records);
        join_pools_of_one_group(records);
        let unplaced = move_home(records);
        records.flaws.extend(unplaced);
        mark_reclaimed_runs(records);
    }
    let unplaced = drop_foreign_bills(records);
    records.flaws.extend(unplaced);
}

fn cloud_events(records: &Records) -> impl Iterator<Item = &Event> {
    let events = records.events.iter();
    events.filter(|event| event.kind.is_of_the_cloud())
}

fn workers(records: &Records) -> HashSet<WorkerId> {
    let of_events = records.events.iter().map(|event| event.worker);
    let of_runs = records.runs.iter().map(|run| run.worker);
    of_events.chain(of_runs).collect()
}

/// Where jobs know a machine by its name and not by its id, the name becomes its id.
fn take_runners_names(records: &mut Records) {
    let (known, homes) = (workers(records), homes(records));
    let named = cloud_events(records).filter(|event| !event.task.0.is_none());
    let pairs = named.map(|event| (event.worker, WorkerId(event.task.0)));
    let names: HashMap<WorkerId, WorkerId> = pairs
        .filter(|(id, name)| !homes.contains_key(id) && known.contains(name))
        .collect();
    for event in &mut records.events {
        if event.kind.is_of_the_cloud() {
            event.worker = *names.get(&event.worker).unwrap_or(&event.worker);
            event.task = TaskId::default();
        }
    }
    for bill in &mut records.bills {
        bill.worker = *names.get(&bill.worker).unwrap_or(&bill.worker);
    }
}

/// The pool of each machine that a job or its own system's log names.
fn homes(records: &Records) -> HashMap<WorkerId, PoolId> {
    let is_own = |event: &&Event| event.kind.shapes_life() || event.kind == EventKind::Requested;
    let logged = records
        .events
        .iter()
        .filter(is_own)
        .map(|event| (event.worker, event.pool));
    let placed = records
        .runs
        .iter()
        .filter(|run| !run.worker.0.is_none() && !run.pool.0.is_none());
    logged
        .chain(placed.map(|run| (run.worker, run.pool)))
        .collect()
}

/// For each group, the pools in which its machines worked.
fn pools_by_group(records: &Records) -> BTreeMap<PoolId, BTreeSet<PoolId>> {
    let (homes, mut groups) = (homes(records), BTreeMap::<PoolId, BTreeSet<PoolId>>::new());
    for event in cloud_events(records).filter(|event| &records.names[event.pool] != UNGROUPED) {
        groups
            .entry(event.pool)
            .or_default()
            .extend(homes.get(&event.worker));
    }
    groups
}

/// One autoscaler serves them all, even if each of its machines runs a single job.
fn join_pools_of_one_group(records: &mut Records) {
    let mut groups = pools_by_group(records);
    groups.retain(|&group, _| !records.names[group].ends_with(GUESSED));
    let owners: HashMap<PoolId, PoolId> = (groups.iter())
        .flat_map(|(&group, pools)| pools.iter().map(move |&pool| (pool, group)))
        .collect();
    records.join_pools_or_name(groups.into_values(), |pool| owners.get(&pool).copied());
}

/// A group that was guessed from the name of a single machine is none.
fn grouped_machines(records: &Records) -> HashSet<WorkerId> {
    let mut members = HashMap::<PoolId, HashSet<WorkerId>>::default();
    for event in cloud_events(records) {
        members.entry(event.pool).or_default().insert(event.worker);
    }
    members.retain(|&group, machines| {
        let name = &records.names[group];
        name != UNGROUPED && (machines.len() > 1 || !name.ends_with(GUESSED))
    });
    members.into_values().flatten().collect()
}

fn move_home(records: &mut Records) -> Option<Flaw> {
    let (mut homes, groups) = (homes(records), pools_by_group(records));
    refusals::move_home(records, &groups);
    let is_of_machine = |event: &Event| {
        event.kind.is_of_the_cloud()
            || matches!(event.kind, EventKind::Registered | EventKind::Removed)
    };
    let pools: BTreeSet<PoolId> = homes.values().copied().collect();
    let (mut of_cloud, grouped) = (HashSet::default(), grouped_machines(records));
    // With no jobs at all, each group stands for a pool. The named ones go first.
    let mut events: Vec<&Event> = cloud_events(records).collect();
    events.sort_by_key(|event| &records.names[event.pool] == UNGROUPED);
    for event in events {
        let of_group = groups
            .get(&event.pool)
            .filter(|pools| pools.len() == 1)
            .and_then(BTreeSet::first);
        let as_named = (pools.is_empty() || pools.contains(&event.pool)).then_some(&event.pool);
        if let Some(&pool) = of_group.or(as_named) {
            homes.entry(event.worker).or_insert(pool);
        }
        of_cloud.insert(event.worker);
    }
    // Only a launch has tags, so a machine from before the export has no group either.
    let launched = records
        .events
        .iter()
        .filter(|event| event.kind == EventKind::Launched);
    let launched: HashSet<WorkerId> = launched.map(|event| event.worker).collect();
    records.events.retain_mut(|event| {
        if !(is_of_machine(event) && of_cloud.contains(&event.worker)) {
            return true;
        }
        let home = homes.get(&event.worker);
        event.pool = *home.unwrap_or(&event.pool);
        home.is_some()
    });
    records.order();
    // Where all of ours have a group, those with none are as foreign as those of another group.
    let ungrouped = of_cloud
        .difference(&grouped)
        .filter(|worker| launched.contains(*worker));
    let (ours, left_out): (Vec<&WorkerId>, Vec<&WorkerId>) =
        ungrouped.partition(|worker| homes.contains_key(*worker));
    (!ours.is_empty() && !left_out.is_empty()).then(|| {
        let message = format!(
            "The cloud's records name no group for its machines, so those that ran none of these \
             jobs ({}) could not be placed, and may be CI machines. Add the Auto Scaling \
             activities, or CloudTrail's launches with their tags.",
            left_out.len()
        );
        let pools = ours.iter().map(|&worker| &records.names[homes[worker]]);
        let flaw = Flaw::new(FlawKind::UnplacedMachines, message).in_pools(pools);
        flaw.of_records(left_out.len())
    })
}

fn mark_reclaimed_runs(records: &mut Records) {
    /// The two clocks round differently.
    const ROUNDING: Span = Span::secs(2);
    let reclaimed = records
        .events
        .iter()
        .filter(|event| event.kind == EventKind::Reclaimed);
    let ends: HashMap<WorkerId, _> = reclaimed.map(|event| (event.worker, event.at)).collect();
    if ends.is_empty() {
        return;
    }
    let reason = records.names.intern(RECLAIMED);
    for run in &mut records.runs {
        if ends
            .get(&run.worker)
            .is_some_and(|&end| run.started <= Some(end) && run.resolved >= Some(end - ROUNDING))
        {
            run.reason = reason;
        }
    }
    records.resettle();
}

fn drop_foreign_bills(records: &mut Records) -> Option<Flaw> {
    let names = &records.names;
    let is_of_account = |bill: &Bill| names[bill.item].starts_with(OF_ACCOUNT);
    if !records.bills.iter().any(is_of_account) {
        return None;
    }
    let known: HashSet<String> = workers(records)
        .into_iter()
        .map(|worker| names[worker].to_lowercase())
        .collect();
    let is_foreign = |bill: &mut Bill| {
        !known.is_empty()
            && is_of_account(bill)
            && !known.contains(&names[bill.worker].to_lowercase())
    };
    let foreign: HashSet<WorkerId> = records
        .bills
        .extract_if(.., is_foreign)
        .map(|bill| bill.worker)
        .collect();
    let knows_all_machines = records
        .events
        .iter()
        .any(|event| event.kind.shapes_life() || event.kind.is_of_the_cloud());
    (!foreign.is_empty() && !knows_all_machines).then(|| {
        let message = format!(
            "A bill covers a whole account, so its machines that ran none of these jobs ({}) were \
             left out, and may be CI machines. Add the cloud's record of launches.",
            foreign.len()
        );
        let flaw = Flaw::new(FlawKind::UnplacedMachines, message).spoiling(Spoils::OF_BILLS);
        flaw.of_records(foreign.len())
    })
}
