//! A machine that is registered again gets a new name. Its old one falls silent, and the new one
//! takes the same work.

use std::collections::{BTreeMap, BTreeSet};

use super::lanes::Need;
use super::pools::shared_start;
use super::recognition::tenure;
use crate::record::{Run, Span, Time, Window, WorkerId};
use crate::stats::{self, ratio};
use crate::timeline::PoolRecords;

/// The new name appears within this time of the old one's last job.
const LONGEST_BREAK: Span = Span::secs(4 * 86_400);
/// A name's silence tells if it would have had this many tasks in it, at its usual share.
const TELLING_TASKS: f64 = 20.0;
/// Each must have run this share of its tasks under needs that the other served too.
const SAME_WORK: f64 = 0.8;

/// When the pool's tasks started, in order.
pub(super) struct Starts(Vec<Time>);

impl Starts {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Run>) -> Starts {
        Starts(stats::sorted(runs.filter_map(|run| run.started)))
    }

    pub fn within(&self, window: Window) -> f64 {
        let before = |at| self.0.partition_point(|&start| start < at);
        before(window.until).saturating_sub(before(window.since)) as f64
    }

    /// Whether a machine that ran so many tasks in its tenure would surely have run one in `silence`.
    pub fn misses(&self, tasks: usize, tenure: Window, silence: Window) -> bool {
        let share = ratio(tasks as f64, self.within(tenure).max(tasks as f64));
        (share * self.within(silence)).min(tasks as f64) >= TELLING_TASKS
    }
}

struct Name {
    id: WorkerId,
    tenure: Window,
    needs: BTreeMap<Need, usize>,
    tasks: usize,
}

impl Name {
    fn does_the_work_of(&self, other: &Name) -> bool {
        let shared = other
            .needs
            .iter()
            .filter(|(need, _)| self.needs.contains_key(need));
        shared.map(|(_, count)| count).sum::<usize>() as f64 >= SAME_WORK * other.tasks as f64
    }
}

/// For each name that a machine no longer has, its latest.
pub(super) fn of(pool: &PoolRecords<'_>, starts: &Starts) -> BTreeMap<WorkerId, WorkerId> {
    let mut runs = Vec::from_iter(pool.placed_runs());
    runs.sort_by_key(|run| run.worker);
    let name = |own: &[&Run]| {
        let mut needs = BTreeMap::new();
        (own.iter()).for_each(|run| *needs.entry(Need::of(run, pool.origins)).or_default() += 1);
        Name {
            id: own[0].worker,
            tenure: tenure(own),
            tasks: own.len(),
            needs,
        }
    };
    let by_name = || runs.chunk_by(|a, b| a.worker == b.worker);
    let is_missed = |own: &[&Run], silence: fn(Window) -> Window| {
        starts.misses(own.len(), tenure(own), silence(tenure(own)))
    };
    let ended = by_name().filter(|own| is_missed(own, |it| Window::new(it.until, Time::LATEST)));
    let begun =
        by_name().filter(|own| is_missed(own, |it| Window::new(Window::ALL.since, it.since)));
    let (ended, begun) = (
        Vec::from_iter(ended.map(name)),
        Vec::from_iter(begun.map(name)),
    );

    let mut pairs = Vec::new();
    for (old, new) in ended
        .iter()
        .flat_map(|old| begun.iter().map(move |new| (old, new)))
    {
        let apart = new.tenure.since - old.tenure.until;
        if (Span::ZERO..=LONGEST_BREAK).contains(&apart)
            && old.does_the_work_of(new)
            && new.does_the_work_of(old)
        {
            let likeness = shared_start(&pool.names[old.id], &pool.names[new.id]);
            pairs.push((std::cmp::Reverse(likeness), apart, old.id, new.id));
        }
    }
    let (mut next, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, _, old, new) in stats::sorted(pairs) {
        if !next.contains_key(&old) && taken.insert(new) {
            next.insert(old, new);
        }
    }
    let latest = |old| {
        let chain = std::iter::successors(Some(old), |name| next.get(name).copied());
        chain.take(next.len() + 1).last().unwrap_or(old)
    };
    next.keys().map(|&old| (old, latest(old))).collect()
}
