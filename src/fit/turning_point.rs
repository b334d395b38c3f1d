//! When a pool's way of stopping changed.

use super::Sample;
use super::stopping::{UsualWait, shut_down_at_once, task_limit};
use crate::record::Time;
use crate::timeline::{Ending, Life};

/// The first and the last lives are set against each other: one in this many at each end, and at
/// least as many.
const END_LIVES: usize = 20;
/// The share of an end's waits that must agree for its timer to be beyond doubt.
const CLEAR_SHARE: f64 = 0.8;
/// Lives past a limit that show it to be lifted. Fewer could be two lives joined by lost lines.
const FEWEST_PAST_LIMIT: usize = 3;

/// A change that was undone shows in the middle. There lives are looked at in this many batches,
/// and the two timers must account for this share of all the waits, as any batch can agree by
/// chance where there is no timer.
const BATCHES: usize = 50;
const BOTH_SHARE: f64 = 0.7;

/// When the timeout or the task limit last changed, going by when instances were launched.
pub(crate) fn change_of_settings(sample: &Sample<'_>) -> Option<Time> {
    let mut lives: Vec<&Life> = sample
        .lives
        .iter()
        .copied()
        .filter(|life| life.ending != Ending::Open)
        .collect();
    lives.sort_by_key(|life| life.start);
    let end = (lives.len() / END_LIVES).max(END_LIVES);
    let (rest, late) = lives.split_at(lives.len().checked_sub(end).filter(|&from| from >= end)?);

    let batch = (lives.len() / BATCHES).max(END_LIVES);
    let now = UsualWait::of(late).filter(|now| now.share > CLEAR_SHARE);
    let was_otherwise = |from: &usize| {
        let (Some(now), Some(then)) = (now, UsualWait::of(&rest[*from..from + batch])) else {
            return false;
        };
        let waits = || lives[*from..].iter().filter_map(|life| life.last_wait);
        let explained = || {
            waits()
                .filter(|&wait| now.is_near(wait) || then.is_near(wait))
                .count()
        };
        !now.is_near(then.wait)
            && then.count * 2 > batch
            && explained() as f64 >= BOTH_SHARE * waits().count() as f64
    };
    let batches = (0..=rest.len() - batch).rev().step_by(batch / 2);
    let mut undone = batches
        .filter(was_otherwise)
        .filter_map(|from| turn(&lives[from..], &rest[from..from + batch], late));
    undone.next().or_else(|| turn(&lives, &rest[..end], late))
}

/// When `lives` went over from the settings of the `early` ones to those of the `late`.
fn turn(lives: &[&Life], early: &[&Life], late: &[&Life]) -> Option<Time> {
    let timers = UsualWait::of(early)
        .zip(UsualWait::of(late))
        .filter(|(a, b)| a.share.min(b.share) > CLEAR_SHARE);
    let timers = timers.filter(|(a, b)| {
        (a.wait - b.wait).abs() > UsualWait::margin(a.wait) + UsualWait::margin(b.wait)
    });
    let limits = [early, late].map(|lives| task_limit(lives).unwrap_or(u32::MAX) as usize);
    let strict = limits[0].min(limits[1]);
    let lax_end = if limits[0] > limits[1] { early } else { late };
    // A quiet stretch in which no instance reaches the limit is no evidence that it was lifted.
    let lifted = |life: &Life| {
        life.stints.len() > strict
            || life.stints.len() == strict
                && life.ending == Ending::Shutdown
                && !shut_down_at_once(life)
    };
    let limit_changed = limits[0] != limits[1]
        && lax_end.iter().filter(|life| lifted(life)).count() >= FEWEST_PAST_LIMIT;

    // Each life votes: +1 if it fits only the early settings, -1 if only the late.
    let vote = |life: &Life| {
        let near = |timer: UsualWait| life.last_wait.is_some_and(|wait| timer.is_near(wait));
        let by_timer = timers.map_or(0, |(early, late)| {
            i64::from(near(early)) - i64::from(near(late))
        });
        let obeys = life.stints.len() == strict
            && (life.ending == Ending::Silent || shut_down_at_once(life));
        let by_limit = (i64::from(lifted(life)) - i64::from(obeys))
            * if limits[0] > limits[1] { 1 } else { -1 };
        by_timer + by_limit * i64::from(limit_changed)
    };
    let tallies = lives.iter().scan(0, |tally, life| {
        *tally += vote(life);
        Some(*tally)
    });
    // Lives that fit both settings leave a choice, and a deployment is likeliest in the longest
    // lull.
    let turns = tallies
        .zip(lives.windows(2))
        .map(|(tally, pair)| (tally, pair[1].start - pair[0].start, pair[1].start));
    turns
        .max()
        .map(|(.., at)| at)
        .filter(|_| timers.is_some() || limit_changed)
}
