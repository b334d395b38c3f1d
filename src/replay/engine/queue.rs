//! The tasks that wait, in the order in which they are to be served.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::agenda::TaskIndex;
use crate::record::{Name, Time};
use crate::replay::Width;

/// A task in the queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub task: TaskIndex,
    /// When it was released.
    pub since: Time,
    pub priority: i64,
    pub size: u16,
    pub lane: u16,
    pub width: Width,
    pub builder: Name,
    pub retries: u8,
}

/// Highest priority first, and then oldest.
type Rank = (Reverse<i64>, Time, TaskIndex);

impl Waiting {
    pub fn rank(&self) -> Rank {
        (Reverse(self.priority), self.since, self.task)
    }
}

/// Says which lane a task waits in. A lane holds tasks that can go to the same instances, so a
/// rule that cannot place the first of them can pass over the rest unseen.
pub(crate) type LaneOf = fn(&Waiting) -> usize;

#[derive(Default)]
struct Lane {
    tasks: BTreeMap<Rank, Waiting>,
    retries: u32,
}

#[derive(Default)]
pub(crate) struct Queue {
    /// Those that ranked last of these when they came, as all do where priorities are alike.
    in_turn: VecDeque<Waiting>,
    overtaking: BTreeMap<Rank, Waiting>,
    /// Lanes are kept only for a rule that asks for them.
    lane_of: Option<LaneOf>,
    lanes: BTreeMap<usize, Lane>,
    /// The first task of each lane.
    heads: BTreeMap<Rank, Waiting>,
}

impl Queue {
    pub(super) fn new(lane_of: Option<LaneOf>) -> Queue {
        Queue {
            lane_of,
            ..Queue::default()
        }
    }

    pub fn len(&self) -> usize {
        self.in_turn.len() + self.overtaking.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn front(&self) -> Option<&Waiting> {
        if self.overtaking.is_empty() {
            self.in_turn.front()
        } else {
            self.first_of_both()
        }
    }

    #[inline(never)]
    fn first_of_both(&self) -> Option<&Waiting> {
        self.iter().next()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Waiting> {
        let mut in_turn = self.in_turn.iter().peekable();
        let mut overtaking = self.overtaking.values().peekable();
        std::iter::from_fn(move || {
            let goes_first =
                |other: &&Waiting| in_turn.peek().is_none_or(|next| other.rank() < next.rank());
            overtaking.next_if(goes_first).or_else(|| in_turn.next())
        })
    }

    /// Whether a task is still waiting.
    pub fn holds(&self, waiting: &Waiting) -> bool {
        let rank = waiting.rank();
        self.in_turn
            .binary_search_by_key(&rank, Waiting::rank)
            .is_ok()
            || self.overtaking.contains_key(&rank)
    }

    /// The first task of each lane, in the queue's order.
    pub fn heads(&self) -> impl Iterator<Item = &Waiting> {
        self.heads.values()
    }

    /// The first of [`Queue::heads`] that ranks behind `last`, which may have left the queue.
    pub fn head_after(&self, last: Option<Waiting>) -> Option<Waiting> {
        let Some(last) = last.map(|last| last.rank()) else {
            return self.heads().next().copied();
        };
        let mut later = self.heads.range(last..).filter(|&(&rank, _)| rank != last);
        later.next().map(|(_, &head)| head)
    }

    pub fn first_in(&self, lane: usize) -> Option<Waiting> {
        self.lanes.get(&lane)?.tasks.values().next().copied()
    }

    pub fn count_in(&self, lane: usize) -> usize {
        self.lanes.get(&lane).map_or(0, |lane| lane.tasks.len())
    }

    /// The earlier attempts at all of a lane's tasks.
    pub fn retries_in(&self, lane: usize) -> u32 {
        self.lanes.get(&lane).map_or(0, |lane| lane.retries)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, waiting: Waiting) {
        let is_last = |last: &Waiting| last.rank() <= waiting.rank();
        if self.in_turn.back().is_none_or(is_last) {
            self.in_turn.push_back(waiting);
        } else {
            self.overtaking.insert(waiting.rank(), waiting);
        }
        if let Some(lane_of) = self.lane_of {
            self.change_lane(lane_of(&waiting), |lane| {
                lane.tasks.insert(waiting.rank(), waiting);
                lane.retries += u32::from(waiting.retries);
            });
        }
    }

    /// Returns whether the task was there.
    #[inline(always)]
    pub(super) fn remove(&mut self, waiting: &Waiting) -> bool {
        let is_it = |first: &mut Waiting| first.task == waiting.task;
        let was_there = self.in_turn.pop_front_if(is_it).is_some() || self.remove_later(waiting);
        if let Some(lane_of) = self.lane_of.filter(|_| was_there) {
            self.change_lane(lane_of(waiting), |lane| {
                lane.tasks.remove(&waiting.rank());
                lane.retries -= u32::from(waiting.retries);
            });
        }
        was_there
    }

    /// Those ahead of it move to the tree, as closing a gap in the line each time would cost more.
    #[inline(never)]
    fn remove_later(&mut self, waiting: &Waiting) -> bool {
        let rank = waiting.rank();
        while let Some(ahead) = self.in_turn.pop_front_if(|first| first.rank() <= rank) {
            self.overtaking.insert(ahead.rank(), ahead);
        }
        self.overtaking.remove(&rank).is_some()
    }

    #[inline(never)]
    fn change_lane(&mut self, lane: usize, change: impl FnOnce(&mut Lane)) {
        let lane = self.lanes.entry(lane).or_default();
        if let Some(head) = lane.tasks.keys().next() {
            self.heads.remove(head);
        }
        change(lane);
        self.heads.extend(lane.tasks.iter().next());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Random;

    #[test]
    fn it_agrees_with_a_sorted_list_whatever_comes_and_goes() {
        let (mut random, mut list) = (Random::new(1), Vec::<Waiting>::new());
        let mut queue = Queue::new(Some(|waiting| waiting.size.into()));
        for step in 0..2000 {
            if list.is_empty() || random.below(5) < 3 - step / 1000 {
                let waiting = Waiting {
                    task: TaskIndex(step as u32),
                    since: Time(step as i64 / 3),
                    priority: random.below(4) as i64,
                    size: random.below(3) as u16,
                    lane: 0,
                    width: Width::default(),
                    builder: Name::NONE,
                    retries: 0,
                };
                queue.add(waiting);
                list.push(waiting);
                list.sort_by_key(|waiting| -waiting.priority);
            } else {
                let gone = list.remove(random.below(list.len()) * random.below(2));
                assert!(queue.remove(&gone) && !queue.remove(&gone));
            }
            let task = |waiting: &Waiting| waiting.task;
            let mut sizes = std::collections::BTreeSet::new();
            let heads = list.iter().filter(|waiting| sizes.insert(waiting.size));
            assert!(queue.iter().map(task).eq(list.iter().map(task)));
            assert!(queue.heads().map(task).eq(heads.map(task)));
        }
    }
}
