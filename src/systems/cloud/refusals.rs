//! Makes one record of each launch that the cloud refused, and takes back the machine that it seemed
//! to give.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{FAILED_LAUNCH, PART_OF_CALL};
use crate::record::{Event, EventKind, PoolId, Records, Span, TaskId, WorkerId};
use crate::stats;

/// No cloud takes longer to give up on a launch.
const LONGEST_FAILURE: Span = Span::HOUR;
/// The records of one attempt are this near in time.
const TOGETHER: Span = Span::secs(5);

pub(in crate::systems) fn settle(records: &mut Records) {
    for event in &mut records.events {
        if event.kind == EventKind::Terminated && &records.names[event.task] == FAILED_LAUNCH {
            (event.kind, event.task) = (EventKind::Refused, TaskId::default());
        }
    }
    if records.events.iter().any(is_refusal) {
        take_back_machines(records);
        drop_parts_of_calls(records);
        records.order();
    }
}

fn is_refusal(event: &Event) -> bool {
    // One that a system's own log gave has no id.
    event.kind == EventKind::Refused && !event.worker.0.is_none()
}

fn take_back_machines(records: &mut Records) {
    let refused = records.events.iter().filter(|event| is_refusal(event));
    let refused: HashSet<WorkerId> = refused.map(|event| event.worker).collect();
    let is_touched = |event: &mut Event| refused.contains(&event.worker);
    let mut touched = Vec::from_iter(records.events.extract_if(.., is_touched));
    touched.sort_by_key(|event| (event.worker, event.at, event.kind));
    let mut kept: Vec<Event> = Vec::new();
    for mut event in touched {
        let is_near = |other: &Event, within: Span| {
            other.worker == event.worker && event.at - other.at <= within
        };
        let is_launch =
            |one: &Event| matches!(one.kind, EventKind::Launched | EventKind::PoweredOn);
        let follows_refusal =
            |within| (kept.last()).is_some_and(|last| is_refusal(last) && is_near(last, within));
        match event.kind {
            EventKind::Refused => {
                // It counts from when the machine was asked for.
                let mut asked = event.at;
                while let Some(launch) = kept.pop_if(|last| {
                    let is_removal =
                        matches!(last.kind, EventKind::Removed | EventKind::Terminated);
                    is_launch(last) && is_near(last, LONGEST_FAILURE)
                        || is_removal && is_near(last, TOGETHER)
                }) {
                    asked = launch.at;
                }
                event.at = asked;
            }
            _ if is_launch(&event) && follows_refusal(TOGETHER) => continue,
            EventKind::Removed | EventKind::Terminated if follows_refusal(LONGEST_FAILURE * 2) => {
                continue;
            }
            _ => {}
        }
        kept.push(event);
    }
    records.events.extend(kept);
}

/// A fleet or a group tries one place after another, and CloudTrail logs each try beside the outcome.
fn drop_parts_of_calls(records: &mut Records) {
    let names = &records.names;
    let is_part =
        |event: &Event| is_refusal(event) && names[event.worker].starts_with(PART_OF_CALL);
    let is_outcome =
        |event: &&Event| event.kind == EventKind::Launched || is_refusal(event) && !is_part(event);
    let outcomes = records.events.iter().filter(is_outcome);
    let outcomes = stats::sorted(outcomes.map(|event| (event.pool, event.at)));
    records.events.retain(|event| {
        let from = outcomes.partition_point(|&other| other < (event.pool, event.at - TOGETHER));
        let is_near = |&other: &_| other <= (event.pool, event.at + TOGETHER);
        !(is_part(event) && outcomes.get(from).is_some_and(is_near))
    });
}

/// Moves each from its group to the one pool in which that group's machines worked.
pub(super) fn move_home(records: &mut Records, groups: &BTreeMap<PoolId, BTreeSet<PoolId>>) {
    for refusal in records.events.iter_mut().filter(|event| is_refusal(event)) {
        let pools = groups.get(&refusal.pool).filter(|pools| pools.len() == 1);
        refusal.pool = *pools.and_then(BTreeSet::first).unwrap_or(&refusal.pool);
    }
}
