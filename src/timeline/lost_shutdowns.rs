//! Tells a shutdown that was not logged from the silent ends that are real: a task limit, and a
//! machine that was taken away.

use super::{Ending, Evidence, Life, PoolRecords, Reruns};
use crate::record::part;
use crate::stats;

/// A life is set against this many that were launched before it, and as many after.
const NEIGHBOURS: usize = 200;
/// Fewer lives with no shutdown among them may be only an excerpt.
const FEWEST_LIVES: usize = 50;

/// A limit holds from launch. So a life did not end at one if machines that were launched both before
/// and after it went further: to another task, or to a wait for one.
pub(super) fn mark(lives: &mut [Life], pool: &PoolRecords<'_>) {
    let is_logged = |life: &Life| life.evidence == Evidence::Events;
    let is_silent = |life: &Life| is_logged(life) && life.ending == Ending::Silent;
    let has_shutdowns = lives.iter().any(|life| life.last_wait.is_some());
    if !lives.iter().any(is_silent) || !has_shutdowns && lives.len() < FEWEST_LIVES {
        return;
    }
    let logged = lives.iter().enumerate().filter(|(_, life)| is_logged(life));
    let by_launch = stats::sorted(logged.map(|(place, life)| {
        let reach = life.stints.len() + usize::from(life.last_wait.is_some());
        (life.start, place, reach)
    }));
    let reruns = Reruns::of(lives);
    let was_taken = |life: &Life| {
        life.stints.last().is_some_and(|last| {
            let runs = part(pool.runs, |run| run.task, last.task);
            let is_lost = |reason| pool.losses.has(&pool.names[reason]);
            reruns.follow(last) || runs.iter().any(|run| is_lost(run.reason))
        })
    };
    for (rank, &(_, place, _)) in by_launch.iter().enumerate() {
        let life = &mut lives[place];
        let went_further = |&(.., reach): &(_, _, usize)| reach > life.stints.len();
        let (earlier, later) = by_launch.split_at(rank);
        life.lacks_shutdown = is_silent(life)
            && earlier.iter().rev().take(NEIGHBOURS).any(went_further)
            && later.iter().take(NEIGHBOURS).any(went_further)
            && !was_taken(life);
    }
}
