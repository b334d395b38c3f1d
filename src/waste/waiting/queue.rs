//! Matches the waiting tasks with what is on offer, in the order in which they were served.
//!
//! A change of the offer moves only the tasks beside its edges. All those beyond it share one hold,
//! so they are timed by common clocks. The work therefore does not grow with the queue's length.

use std::collections::VecDeque;

use super::supply::OFFERS;
use super::{Held, Hold};
use crate::record::{Span, Time, Window};

/// What a stretch of time holds for each place in the queue.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// For each of [`OFFERS`], the first place that is beyond it.
    pub edges: [usize; OFFERS.len()],
    /// The hold of all later places.
    pub rest: Hold,
}

impl Outlook {
    /// `None` for a place beyond the offer.
    fn offer_at(&self, place: usize) -> Option<Hold> {
        Some(OFFERS[self.edges.iter().position(|&edge| place < edge)?])
    }
}

type Clocks = [Span; Hold::ALL.len()];

struct Entry {
    task: usize,
    leaves: Time,
    offer: Option<Hold>,
    /// When it got that, and the common clocks as they stood if that is none.
    since: Time,
    clocks: Clocks,
}

pub(super) struct Queue<'a> {
    /// In order of leaving.
    entries: VecDeque<Entry>,
    clocks: Clocks,
    held: &'a mut [Held],
}

impl Entry {
    /// Accounts for its time so far.
    fn lap(&mut self, now: Time, clocks: &Clocks, held: &mut [Held]) {
        let held = &mut held[self.task];
        match self.offer {
            Some(hold) => held.add(hold, now - self.since),
            None => Hold::ALL.into_iter().for_each(|hold| {
                held.add(hold, clocks[hold as usize] - self.clocks[hold as usize]);
            }),
        }
        (self.since, self.clocks) = (now, *clocks);
    }
}

impl<'a> Queue<'a> {
    pub fn new(held: &'a mut [Held]) -> Queue<'a> {
        Queue {
            entries: VecDeque::new(),
            clocks: Clocks::default(),
            held,
        }
    }

    fn place_of(&self, task: usize, leaves: Time) -> usize {
        (self.entries).partition_point(|entry| (entry.leaves, entry.task) < (leaves, task))
    }

    pub fn join(&mut self, task: usize, wait: Window) {
        let place = self.place_of(task, wait.until);
        // As its neighbour's, so that offers stay in order until the next pass puts them right.
        let offer = place
            .checked_sub(1)
            .map_or(Some(OFFERS[0]), |ahead| self.entries[ahead].offer);
        let entry = Entry {
            task,
            leaves: wait.until,
            offer,
            since: wait.since,
            clocks: self.clocks,
        };
        self.entries.insert(place, entry);
    }

    /// Lets a stretch go by, within which no task joins or leaves.
    pub fn pass(&mut self, during: Window, outlook: &Outlook) {
        for edge in outlook.edges.map(|edge| edge.min(self.entries.len())) {
            self.correct((0..edge).rev(), during.since, outlook);
            self.correct(edge..self.entries.len(), during.since, outlook);
        }
        self.clocks[outlook.rest as usize] += during.length();
        while let Some(mut entry) = self
            .entries
            .pop_front_if(|first| first.leaves <= during.until)
        {
            entry.lap(during.until, &self.clocks, self.held);
        }
    }

    /// Goes through the places until one has the right offer already.
    fn correct(&mut self, places: impl Iterator<Item = usize>, now: Time, outlook: &Outlook) {
        for place in places {
            let (entry, offer) = (&mut self.entries[place], outlook.offer_at(place));
            if entry.offer == offer {
                break;
            }
            entry.lap(now, &self.clocks, self.held);
            entry.offer = offer;
        }
    }

    /// Of a task that is in the queue.
    pub fn hold_of(&self, task: usize, leaves: Time, outlook: &Outlook) -> Hold {
        (outlook.offer_at(self.place_of(task, leaves))).unwrap_or(outlook.rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::{self, Random};

    #[test]
    fn it_agrees_with_looking_at_every_task_in_every_second() {
        let mut random = Random::new(1);
        let second = |count: usize| Time(1000 * count as i64);
        let waits =
            Vec::from_iter((0..300).map(|task| {
                Window::new(second(task / 2), second(task / 2 + 1 + random.below(40)))
            }));
        let (mut held, mut expected) = (vec![Held::default(); 300], vec![Held::default(); 300]);
        let mut queue = Queue::new(&mut held);
        for now in 0..200 {
            let mut edges = [0; 5].map(|_| random.below(30));
            edges.sort_unstable();
            let rest = [Hold::Unasked, Hold::MachineLimit][random.below(2)];
            let (outlook, at) = (Outlook { edges, rest }, second(now));
            let tasks = || waits.iter().zip(0..);
            (tasks().filter(|(wait, _)| wait.since == at))
                .for_each(|(&wait, task)| queue.join(task, wait));
            queue.pass(Window::new(at, second(now + 1)), &outlook);
            let waiting = tasks().filter(|(wait, _)| wait.contains(at));
            let in_order = stats::sorted(waiting.map(|(wait, task)| (wait.until, task)));
            for (place, (_, task)) in in_order.into_iter().enumerate() {
                expected[task].add(outlook.offer_at(place).unwrap_or(rest), Span::SECOND);
            }
        }
        let seconds = |all: &[Held]| {
            Vec::from_iter(
                all.iter()
                    .map(|held| Hold::ALL.map(|hold| held.by(&[hold]))),
            )
        };
        assert_eq!(seconds(&held), seconds(&expected));
    }
}
