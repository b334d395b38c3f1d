//! A fixed list of names, each of which is a machine that is up, on its way down, or off.

use std::collections::{BTreeSet, VecDeque};

use crate::config::Claim;
use crate::record::{Span, Time};
use crate::replay::{Cue, Fleet, InstanceId};

/// A name's place in the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Seat(usize);

/// The list is as long as the cap allows, and has no end without one.
#[derive(Default)]
pub(crate) struct Roster {
    /// How long a name cannot be woken after it has stopped.
    rest: Span,
    /// By instance.
    seats: Vec<Seat>,
    /// How many names have ever been woken.
    used: usize,
    /// Those of them that are off.
    off: BTreeSet<Seat>,
    /// Each with the end of its rest, soonest first.
    resting: VecDeque<(Time, Seat)>,
    /// Instances that make up the floor.
    kept: BTreeSet<InstanceId>,
}

impl Roster {
    pub fn resting_for(rest: Span) -> Roster {
        Roster { rest, ..Roster::default() }
    }

    /// To be told of every cue.
    pub fn note(&mut self, cue: Cue, fleet: &Fleet<'_>) {
        match cue {
            // One that was up when the history began.
            Cue::Launched(id) if id.0 as usize == self.seats.len() => self.seat_next(),
            Cue::Stopped(id) => {
                self.kept.remove(&id);
                self.resting.push_back((fleet.now() + self.rest, self.seats[id.0 as usize]));
            }
            _ => {}
        }
        while let Some((_, seat)) = self.resting.pop_front_if(|&mut (until, _)| until <= fleet.now()) {
            self.off.insert(seat);
        }
    }

    fn seat_next(&mut self) {
        let seat = self.off.pop_first().unwrap_or(Seat(self.used));
        self.used = self.used.max(seat.0 + 1);
        self.seats.push(seat);
    }

    /// How many names could be woken now.
    pub fn asleep(&self, fleet: &Fleet<'_>) -> usize {
        fleet.room().saturating_sub(self.resting.len())
    }

    pub fn is_any_resting(&self) -> bool {
        !self.resting.is_empty()
    }

    /// Launches a machine under the first name that is off.
    pub fn wake(&mut self, fleet: &mut Fleet<'_>) -> InstanceId {
        self.seat_next();
        fleet.launch(0)
    }

    /// Takes one of some instances, which are longest idle first, by the pool's order of claiming.
    pub fn choose(&self, among: &mut Vec<InstanceId>, fleet: &mut Fleet<'_>) -> Option<InstanceId> {
        let last = among.len().checked_sub(1)?;
        let place = match fleet.traits.claim {
            Claim::Random => fleet.pick(among.len()),
            Claim::LongestIdle => 0,
            Claim::NewestIdle => last,
            Claim::FirstNamed => (0..=last).min_by_key(|&place| self.seats[among[place].0 as usize])?,
        };
        Some(among.remove(place))
    }

    /// A floor is so many names that are exempt from the timeout.
    pub fn hold_floor(&mut self, fleet: &mut Fleet<'_>) {
        let short = (fleet.floor().div_ceil(fleet.traits.slots) as usize).saturating_sub(self.kept.len());
        let up = fleet.living().map(|(id, _)| id).filter(|id| !self.kept.contains(id));
        let mut chosen: Vec<InstanceId> = up.take(short).collect();
        for _ in 0..(short - chosen.len()).min(self.asleep(fleet)) {
            chosen.push(self.wake(fleet));
        }
        for id in chosen {
            fleet.keep(id);
            self.kept.insert(id);
        }
    }
}
