//! A fixed machine that took no work for hours, while tasks that it could run waited.

use std::collections::BTreeSet;

use super::{Case, Scene, Symptom};
use crate::fit::check;
use crate::record::{Span, Window};
use crate::stats;
use crate::timeline::Inventory;
use crate::waste::Hold;

pub(super) const KIND: &str = "machine_offline";

/// Only the longest are told, as each takes a replay.
const MOST_OUTAGES: usize = 10;
/// Machines went away together if their outages share this much of the time that they span.
const TOGETHER: f64 = 0.8;
const NAMED: usize = 5;
const AFTER_NAMES: &str = " took no task from ";

/// Of any finding's evidence. Only this kind's names machines.
pub(crate) fn take_out_machines(evidence: &mut String) {
    if let Some(end) = evidence.rfind(AFTER_NAMES) {
        evidence.replace_range(..end, "The machines in this finding");
    }
}

/// One outage, of one machine or of several at once.
struct Outage {
    during: Window,
    /// Each machine's place, with its own part.
    parts: Vec<(usize, Window)>,
}

/// One for each outage.
pub(super) fn find(scene: &Scene<'_>) -> Vec<Symptom> {
    let Some(inventory) = &scene.history.inventory else {
        return Vec::new();
    };
    let each = inventory.machines.iter().enumerate();
    let parts =
        each.flat_map(|(place, machine)| machine.outages.iter().map(move |&one| (place, one)));
    let mut parts = Vec::from_iter(parts.filter(|(_, part)| part.meets(scene.window)));
    parts.sort_by_key(|(_, part)| std::cmp::Reverse(part.length()));
    let mut outages: Vec<Outage> = Vec::new();
    for (place, part) in parts {
        let is_with = |other: &Outage| {
            other.during.clip(part).length().as_secs()
                >= TOGETHER * other.during.hull(part).length().as_secs()
        };
        match outages.iter().position(is_with) {
            Some(other) => outages[other].parts.push((place, part)),
            None if outages.len() < MOST_OUTAGES => outages.push(Outage {
                during: part,
                parts: vec![(place, part)],
            }),
            None => {}
        }
    }
    outages
        .iter()
        .map(|outage| symptom(scene, inventory, outage))
        .collect()
}

fn symptom(scene: &Scene<'_>, inventory: &Inventory, outage: &Outage) -> Symptom {
    let machines = || {
        outage
            .parts
            .iter()
            .map(|&(place, _)| &inventory.machines[place])
    };
    let names = Vec::from_iter(
        machines()
            .take(NAMED)
            .map(|one| &scene.history.names[one.name]),
    );
    let more = match outage.parts.len() - names.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let (tasks, waited) = waited_in(scene, inventory, outage);
    let cost = cost(scene, outage);
    let has_left = machines().all(|one| one.tenure.until <= outage.during.since);
    let when = match has_left {
        true => "and has taken none since".to_owned(),
        false => format!(
            "to {}, which is {:.1} h",
            outage.during.until.floor(Span::SECOND),
            outage.during.length().as_hours()
        ),
    };
    let of_cost = match cost {
        Some(cost) => format!(
            "Replayed without the outage, all tasks together wait {:.1} h less.",
            cost.as_hours()
        ),
        None => format!(
            "They waited {:.1} h in that time, and would have waited for part of that anyway.",
            waited.as_hours()
        ),
    };
    let mut cases = Vec::from_iter(outage.parts.iter().map(|&(place, during)| {
        Case {
            during,
            lost: during
                .clip(scene.window)
                .clip(inventory.machines[place].tenure)
                .length(),
            worker: inventory.machines[place].name,
            ..Case::default()
        }
    }));
    cases[0].waited = cost.unwrap_or(waited);
    Symptom {
        evidence: format!(
            "{}{more}{AFTER_NAMES}{} {when}, while {tasks} tasks that could have run there waited. {of_cost}",
            names.join(", "),
            outage.during.since.floor(Span::SECOND),
        ),
        remedy: match has_left {
            true => "Bring it back, or replace it. If it was retired on purpose, the advice is for the machines that are left.",
            false => "Find in the machine's own logs why it stopped asking for work, and have an alert go off when one is silent beside a queue.",
        }
        .into(),
        gain: None,
        cases,
    }
}

/// How many tasks waited for those machines in that time, and for how long in all.
fn waited_in(scene: &Scene<'_>, inventory: &Inventory, outage: &Outage) -> (usize, Span) {
    let serves = |lane: &usize| {
        outage
            .parts
            .iter()
            .any(|(place, _)| inventory.lanes[*lane].proven.contains(place))
    };
    let lanes = BTreeSet::from_iter((0..inventory.lanes.len()).filter(serves));
    let tasks = scene
        .waiting
        .iter()
        .flat_map(|waiting| waiting.tasks(scene.window));
    let met = tasks.filter(|(waiter, _)| {
        waiter.during().meets(outage.during)
            && lanes.contains(&scene.history.lane_of(waiter.stint.task))
    });
    let waits = met.map(|(waiter, held)| {
        waiter
            .during()
            .clip(outage.during)
            .length()
            .min(held.by(&[Hold::Away]))
    });
    let waits = Vec::from_iter(waits.filter(|&wait| wait > Span::ZERO));
    (waits.len(), waits.into_iter().sum())
}

/// The waiting that it added, if the replay can tell.
fn cost(scene: &Scene<'_>, outage: &Outage) -> Option<Span> {
    let fit = scene.fit;
    let check = fit.check(scene.baseline());
    (fit.flaw.is_none() && !check::has_miss(&check)).then_some(())?;
    let (model, today) = fit.as_it_was(scene.baseline());
    let mut place = 0;
    let without = model.with_classes(|class| {
        if let Some((_, part)) = outage.parts.iter().find(|(away, _)| *away == place) {
            class.outages.retain(|other| !other.meets(*part));
        }
        place += 1;
    });
    let then = without.replays(&without.current, today.outcomes.len());
    let waited = |trial: &crate::replay::Trial| {
        stats::mean(trial.outcomes.iter().map(|one| one.total().waited))
    };
    Some(Span::from_secs((waited(today) - waited(&then)).max(0.0)))
}
