//! One event or run that came in two formats, where one of them says less.
//!
//! Sorting merges only rows with one key. These differ in theirs: one lacks an id, or has its time
//! rounded to the second.

use rayon::prelude::*;

use super::{Event, Record, Records, Run, Span, Time};

/// How many rows after one are searched for its copy. More in one second would be many slots
/// starting at once, which have ids.
const REACH: usize = 16;

impl Records {
    pub(super) fn fold_copies(&mut self) {
        let folded = fold(&mut self.events, event_is_near, event_copy)
            + fold(&mut self.runs, run_is_near, run_copy);
        if folded > 0 {
            self.repeats += folded as u64;
            self.order();
        }
    }
}

/// Drops each row that `is_poorer_copy` of one near it, and returns how many went.
fn fold<R: Record + Sync>(
    rows: &mut Vec<R>,
    is_near: impl Fn(&R, &R) -> bool + Sync,
    is_poorer_copy: impl Fn(&R, &R) -> bool + Sync,
) -> usize {
    let with_next = |place: usize| {
        let row = &rows[place];
        let later = (place + 1..rows.len()).take(REACH);
        later
            .take_while(|&other| is_near(row, &rows[other]))
            .find_map(|other| match () {
                _ if is_poorer_copy(row, &rows[other]) => Some((place, other)),
                _ if is_poorer_copy(&rows[other], row) => Some((other, place)),
                _ => None,
            })
    };
    let pairs: Vec<_> = (0..rows.len())
        .into_par_iter()
        .filter_map(with_next)
        .collect();
    if pairs.is_empty() {
        return 0;
    }
    let (before, mut is_kept) = (rows.len(), vec![true; rows.len()]);
    for (poorer, richer) in pairs {
        let copy = rows[poorer];
        rows[richer].absorb(&copy);
        is_kept[poorer] = false;
    }
    let mut is_kept = is_kept.into_iter();
    rows.retain(|_| is_kept.next().unwrap_or(true));
    before - rows.len()
}

fn is_rounded(at: Time, exact: Time) -> bool {
    at != exact && at == at.floor(Span::SECOND) && (at - exact).abs() < Span::SECOND
}

fn event_is_near(event: &Event, later: &Event) -> bool {
    (event.pool, event.worker) == (later.pool, later.worker) && later.at - event.at < Span::SECOND
}

fn event_copy(poorer: &Event, richer: &Event) -> bool {
    if poorer.kind != richer.kind {
        return false;
    }
    if poorer.task == richer.task {
        return is_rounded(poorer.at, richer.at)
            && poorer.run.zip(richer.run).is_none_or(|(a, b)| a == b);
    }
    poorer.task.0.is_none()
        && (poorer.at == richer.at
            || is_rounded(poorer.at, richer.at)
            || is_rounded(richer.at, poorer.at))
}

fn run_is_near(run: &Run, later: &Run) -> bool {
    (run.pool, run.task) == (later.pool, later.task)
}

fn run_copy(poorer: &Run, richer: &Run) -> bool {
    let Some((rough, exact)) = poorer.started.zip(richer.started) else {
        return false;
    };
    let on_one_machine =
        poorer.node == richer.node && (poorer.worker == richer.worker || poorer.worker.0.is_none());
    let is_at_once = match richer.run {
        Some(_) => (rough - exact).abs() < Span::SECOND,
        None => is_rounded(rough, exact),
    };
    poorer.run.is_none() && on_one_machine && is_at_once
}
