//! cluster-autoscaler logs how many nodes it asked for, and not which came. This pairs the two.

use std::collections::BTreeSet;

use super::coverage::Coverage;
use crate::record::{Event, EventKind, Node, Span, TaskId, Time, WorkerId};
use crate::stats;

/// The autoscaler gives up on a node after 15 minutes.
pub(super) const SLOWEST_REGISTRATION: Span = Span::secs(16 * 60);

/// Gives nodes their launches, and returns those of which none came.
pub(super) fn pair(lives: &mut Vec<Node>, scale_ups: &[Node], coverage: &Coverage) -> Vec<Node> {
    let is_refused = |life: &mut Node| life.created.is_none() && life.launched.is_none();
    let mut fruitless = Vec::from_iter(lives.extract_if(.., is_refused));
    for pool in BTreeSet::from_iter(scale_ups.iter().map(|row| row.group)) {
        let own = || {
            scale_ups
                .iter()
                .filter(|row| row.group == pool && !pool.0.is_none())
        };
        let asked = stats::sorted(own().filter_map(|row| row.launched));
        let errors = stats::sorted(
            own()
                .filter(|row| !row.error.is_none())
                .map(|row| (row.at, row.error)),
        );
        let mut nodes = Vec::from_iter(
            lives
                .iter_mut()
                .filter(|life| life.group == pool && life.created.is_some()),
        );
        nodes.sort_by_key(|life| life.created);
        let (launches, unanswered) = paired(
            &asked,
            &Vec::from_iter(nodes.iter().filter_map(|life| life.created)),
        );
        (nodes.into_iter().zip(launches)).for_each(|(life, launch)| life.launched = launch);
        let failure = |at: Time| {
            let next = errors.get(errors.partition_point(|&(logged, _)| logged < at));
            let error = next.filter(|&&(logged, _)| logged - at <= SLOWEST_REGISTRATION * 2);
            Node {
                at,
                group: pool,
                autoscaler: super::super::NAME,
                error: error.map(|&(_, error)| error).unwrap_or_default(),
                ..Node::default()
            }
        };
        let is_in_sight = |&at: &Time| {
            at + SLOWEST_REGISTRATION <= coverage.during.until && !coverage.is_in_a_hole(at)
        };
        fruitless.extend(unanswered.into_iter().filter(is_in_sight).map(failure));
    }
    fruitless.retain(|launch| coverage.during.contains(launch.at));
    fruitless
}

/// For each registration its launch, and the launches that are left. Both lists are in order.
fn paired(asked: &[Time], registered: &[Time]) -> (Vec<Option<Time>>, Vec<Time>) {
    // Taking the latest each time leaves out the launches that failed.
    let (mut coming, mut open, mut answered) =
        (asked.iter().copied().peekable(), Vec::new(), Vec::new());
    let mut has_launch = Vec::new();
    for &at in registered {
        open.extend(std::iter::from_fn(|| {
            coming.next_if(|&launch| launch <= at)
        }));
        let launch = open.pop_if(|launch| at - *launch <= SLOWEST_REGISTRATION);
        has_launch.push(launch.is_some());
        answered.extend(launch);
    }
    // The others are taken to have come in turn.
    let mut in_turn = stats::sorted(answered).into_iter();
    let launches = has_launch
        .into_iter()
        .map(|has_one| has_one.then(|| in_turn.next()).flatten());
    (launches.collect(), open.into_iter().chain(coming).collect())
}

pub(super) fn refusal((number, launch): (usize, &Node)) -> Event {
    Event {
        task: TaskId(launch.error),
        // Several can be of one instant.
        run: (number as i64).try_into().ok(),
        ..Event::new(
            launch.at,
            EventKind::Refused,
            launch.group,
            WorkerId::default(),
            launch.autoscaler,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_that_failed_does_not_lengthen_the_boots_after_it() {
        let times = |seconds: &[i64]| Vec::from_iter(seconds.iter().map(|&at| Time(at * 1000)));
        for (asked, registered, launches, left) in [
            (
                &[0, 10][..],
                &[60, 65][..],
                &[Some(0), Some(10)][..],
                &[][..],
            ),
            (&[0, 500], &[560], &[Some(500)], &[0]),
            (&[100], &[50, 160], &[None, Some(100)], &[]),
            (&[0], &[5000], &[None], &[0]),
        ] {
            let launches =
                Vec::from_iter(launches.iter().map(|at| at.map(|at: i64| Time(at * 1000))));
            assert_eq!(
                paired(&times(asked), &times(registered)),
                (launches, times(left))
            );
        }
    }
}
