//! Matches the waiting tasks with what is on offer, in the order in which they were served.
//!
//! A change of the offer moves only the tasks beside its edges. All those beyond it share one hold,
//! so they are timed by common clocks. The work therefore does not grow with the queue's length.

use std::collections::{BTreeMap, VecDeque};

use super::supply::OFFERS;
use super::{HeldTable, Hold};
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
    /// How many places have an offer.
    fn reach(&self) -> usize {
        self.edges.into_iter().max().unwrap_or(0)
    }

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
    /// The first to leave, in that order. They are no more than the offer reached.
    entries: VecDeque<Entry>,
    /// All that leave later, which have no offer. A task joins a long list faster here.
    beyond: BTreeMap<(Time, usize), Entry>,
    clocks: Clocks,
    held: &'a mut HeldTable,
}

impl Entry {
    fn order(&self) -> (Time, usize) {
        (self.leaves, self.task)
    }

    /// Accounts for its time so far.
    fn lap(&mut self, now: Time, clocks: &Clocks, held: &mut HeldTable) {
        match self.offer {
            Some(hold) => held.add(self.task, hold, now - self.since),
            None => Hold::ALL.into_iter().for_each(|hold| {
                held.add(
                    self.task,
                    hold,
                    clocks[hold as usize] - self.clocks[hold as usize],
                );
            }),
        }
        (self.since, self.clocks) = (now, *clocks);
    }
}

impl<'a> Queue<'a> {
    pub fn new(held: &'a mut HeldTable) -> Queue<'a> {
        Queue {
            entries: VecDeque::new(),
            beyond: BTreeMap::new(),
            clocks: Clocks::default(),
            held,
        }
    }

    pub fn join(&mut self, task: usize, wait: Window) {
        let mut entry = Entry {
            task,
            leaves: wait.until,
            offer: None,
            since: wait.since,
            clocks: self.clocks,
        };
        let place = (self.entries).partition_point(|other| other.order() < entry.order());
        let Some(next) = self.entries.get(place) else {
            self.beyond.insert(entry.order(), entry);
            return;
        };
        // As its neighbour's, so that offers stay in order until the next pass puts them right.
        entry.offer = next.offer;
        self.entries.insert(place, entry);
        self.shorten(self.entries.len() - 1, wait.since);
    }

    fn shorten(&mut self, length: usize, now: Time) {
        for mut entry in self.entries.drain(length.min(self.entries.len())..) {
            entry.lap(now, &self.clocks, self.held);
            entry.offer = None;
            self.beyond.insert(entry.order(), entry);
        }
    }

    /// Lets a stretch go by, within which no task joins or leaves.
    pub fn pass(&mut self, during: Window, outlook: &Outlook) {
        self.shorten(outlook.reach(), during.since);
        while self.entries.len() < outlook.reach()
            && let Some((_, entry)) = self.beyond.pop_first()
        {
            self.entries.push_back(entry);
        }
        for edge in outlook.edges.map(|edge| edge.min(self.entries.len())) {
            self.correct((0..edge).rev(), during.since, outlook);
            self.correct(edge..self.entries.len(), during.since, outlook);
        }
        self.clocks[outlook.rest as usize] += during.length();
        while let Some(mut entry) = self.leave_by(during.until) {
            entry.lap(during.until, &self.clocks, self.held);
        }
    }

    fn leave_by(&mut self, now: Time) -> Option<Entry> {
        let first = self.entries.pop_front_if(|first| first.leaves <= now);
        first.or_else(|| {
            let first = self.beyond.first_entry()?;
            (first.get().leaves <= now).then(|| first.remove())
        })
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
        let ahead = (self.entries.iter().chain(self.beyond.values()))
            .take(outlook.reach())
            .take_while(|entry| entry.order() < (leaves, task));
        outlook.offer_at(ahead.count()).unwrap_or(outlook.rest)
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
        let (mut held, mut expected) = (HeldTable::new(300), HeldTable::new(300));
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
                expected.add(task, outlook.offer_at(place).unwrap_or(rest), Span::SECOND);
            }
        }
        let seconds = |all: &HeldTable| {
            Vec::from_iter((0..300).map(|task| Hold::ALL.map(|hold| all.of(task).by(&[hold]))))
        };
        assert_eq!(seconds(&held), seconds(&expected));
    }
}
