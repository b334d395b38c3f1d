//! The changes that are to come, soonest first.
//!
//! A heap of them all would be a replay's largest cost. So those of the next hours lie unsorted in
//! slots of a few seconds, and each slot joins the heap only when its turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::agenda::{InstanceId, Transition};
use crate::record::Time;

/// A slot lasts 2 to the power of this many milliseconds.
const SLOT_BITS: u32 = 12;
/// They reach over four hours ahead, and are then used again.
const SLOTS: usize = 4096;
/// A heap of this many is quicker than the slots.
const FEW: usize = 8;
/// It is later than any slot.
const NO_SLOT: i64 = i64::MAX;

/// A place in [`Calendar::entries`].
type Link = u32;
const END: Link = Link::MAX;

/// A change's time, its instance and its entry. As one number it stays in registers, and compares
/// without a branch. Of two for one instance at one instant, either may come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(i128);

impl Key {
    fn new(at: Time, instance: InstanceId, entry: Link) -> Key {
        Key(i128::from(at.0) << 64 | i128::from(instance.0) << 32 | i128::from(entry))
    }

    fn at(self) -> Time {
        Time((self.0 >> 64) as i64)
    }

    fn instance(self) -> InstanceId {
        InstanceId((self.0 >> 32) as u32)
    }

    fn entry(self) -> Link {
        self.0 as Link
    }
}

struct Entry {
    at: Time,
    instance: InstanceId,
    change: Transition,
    /// The next in its slot, or the next that is vacant.
    next: Link,
}

pub(super) struct Calendar {
    /// All that are in no slot. Its first is earlier than every filled slot.
    heap: BinaryHeap<Reverse<Key>>,
    entries: Vec<Entry>,
    vacant: Link,
    /// The first entry of each slot. A small pool never needs them.
    firsts: Vec<Link>,
    /// A bit for each slot that has an entry.
    filled: [u64; SLOTS / 64],
    /// Every filled slot is later than this one, by less than [`SLOTS`].
    passed: i64,
    earliest_filled: i64,
}

/// Counted from the epoch.
fn slot_of(at: Time) -> i64 {
    at.0 >> SLOT_BITS
}

fn place_of(slot: i64) -> usize {
    slot as usize % SLOTS
}

impl Default for Calendar {
    fn default() -> Calendar {
        Calendar {
            heap: BinaryHeap::new(),
            entries: Vec::new(),
            vacant: END,
            firsts: Vec::new(),
            filled: [0; SLOTS / 64],
            passed: 0,
            earliest_filled: NO_SLOT,
        }
    }
}

impl Calendar {
    #[inline(always)]
    pub fn soonest(&self) -> Option<Time> {
        self.heap.peek().map(|Reverse(key)| key.at())
    }

    #[inline(always)]
    pub fn add(&mut self, at: Time, instance: InstanceId, change: Transition) {
        let link = self.hold(Entry {
            at,
            instance,
            change,
            next: END,
        });
        let slot = slot_of(at);
        let is_small = self.earliest_filled == NO_SLOT && self.heap.len() < FEW;
        let can_wait = self.soonest().is_some_and(|first| slot_of(first) < slot)
            && (self.passed + 1..self.passed + SLOTS as i64).contains(&slot);
        if is_small || !can_wait {
            return self.heap.push(Reverse(Key::new(at, instance, link)));
        }
        if self.firsts.is_empty() {
            self.firsts = vec![END; SLOTS];
        }
        let place = place_of(slot);
        self.entries[link as usize].next = std::mem::replace(&mut self.firsts[place], link);
        self.filled[place / 64] |= 1 << (place % 64);
        self.earliest_filled = self.earliest_filled.min(slot);
    }

    #[inline(always)]
    fn hold(&mut self, entry: Entry) -> Link {
        let link = self.vacant;
        let Some(place) = self.entries.get_mut(link as usize) else {
            self.entries.push(entry);
            return self.entries.len() as Link - 1;
        };
        self.vacant = place.next;
        *place = entry;
        link
    }

    #[inline(always)]
    pub fn take_first(&mut self) -> Option<(Time, InstanceId, Transition)> {
        let Reverse(key) = self.heap.pop()?;
        self.passed = self.passed.max(slot_of(key.at()));
        if self.earliest_filled <= self.soonest().map_or(NO_SLOT - 1, slot_of) {
            self.empty_earliest();
        }
        let entry = &mut self.entries[key.entry() as usize];
        entry.next = std::mem::replace(&mut self.vacant, key.entry());
        Some((key.at(), key.instance(), entry.change))
    }

    fn empty_earliest(&mut self) {
        let place = place_of(self.earliest_filled);
        let mut link = std::mem::replace(&mut self.firsts[place], END);
        while let Some(entry) = self.entries.get(link as usize) {
            let key = Key::new(entry.at, entry.instance, link);
            self.heap.push(Reverse(key));
            link = entry.next;
        }
        self.filled[place / 64] &= !(1 << (place % 64));
        let mut later = self.earliest_filled + 1;
        self.earliest_filled = loop {
            let place = place_of(later);
            match self.filled[place / 64] >> (place % 64) {
                _ if later >= self.passed + SLOTS as i64 => break NO_SLOT,
                0 => later += (64 - place % 64) as i64,
                bits => break later + i64::from(bits.trailing_zeros()),
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Random;

    #[test]
    fn it_agrees_with_a_heap_however_near_or_far_the_changes_are() {
        for longest in [10, 10_000, 3_000_000, 17_000_000, 900_000_000] {
            let (mut calendar, mut heap) = (Calendar::default(), BinaryHeap::new());
            let (mut random, mut now) = (Random::new(1), 1_700_000_000_000);
            for step in 0..30_000 {
                if random.below(10) < [6, 4, 3][step / 1000 % 3] {
                    let wait = random.below(longest) >> (4 * random.below(3));
                    let (at, instance) = (Time(now + wait as i64), InstanceId(step as u32));
                    let change = Transition::Freed { slots: step as u16 };
                    calendar.add(at, instance, change);
                    heap.push(Reverse((at, instance, change)));
                } else {
                    let first = heap.pop().map(|Reverse(first)| first);
                    assert_eq!(calendar.take_first(), first, "{longest}, step {step}");
                    now = first.map_or(now + longest as i64, |(at, ..)| at.0);
                }
            }
        }
    }
}
