//! A fixed list of names, each of which is a machine that is up, on its way down, or off.

use std::collections::{BTreeSet, VecDeque};

use crate::fact::Claim;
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
        Roster {
            rest,
            ..Roster::default()
        }
    }

    /// To be told of every cue.
    pub fn note(&mut self, cue: Cue, fleet: &Fleet<'_>) {
        match cue {
            // One that was up when the history began.
            Cue::Launched(id) if id.0 as usize == self.seats.len() => self.take(Seat(self.used)),
            Cue::Stopped(id) => {
                self.kept.remove(&id);
                self.resting
                    .push_back((fleet.now() + self.rest, self.seats[id.0 as usize]));
            }
            _ => {}
        }
        while let Some((_, seat)) = self
            .resting
            .pop_front_if(|&mut (until, _)| until <= fleet.now())
        {
            self.off.insert(seat);
        }
    }

    fn take(&mut self, seat: Seat) {
        self.off.remove(&seat);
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

    /// Launches a machine under a name that is off.
    pub fn wake(&mut self, fleet: &mut Fleet<'_>) -> InstanceId {
        let seat = match fleet.facts.claim {
            Claim::BestFit => self.best_fit_off(self.asleep(fleet).saturating_sub(self.off.len())),
            _ => self.off.first().copied(),
        };
        self.take(seat.unwrap_or(Seat(self.used)));
        fleet.launch(0)
    }

    /// The start of the shortest row of names that are off, where so many at the end have never
    /// been woken.
    fn best_fit_off(&self, unused: usize) -> Option<Seat> {
        let off: Vec<Seat> = self
            .off
            .iter()
            .copied()
            .chain((unused > 0).then_some(Seat(self.used)))
            .collect();
        let length = |row: &&[Seat]| {
            row.len()
                .saturating_add(if row.last() == Some(&Seat(self.used)) {
                    unused - 1
                } else {
                    0
                })
        };
        off.chunk_by(|a, b| a.0 + 1 == b.0)
            .min_by_key(length)
            .map(|row| row[0])
    }

    /// Up to `count` of some instances, which are longest idle first, by the pool's order of
    /// claiming.
    pub fn choose(
        &self,
        count: usize,
        mut among: Vec<InstanceId>,
        fleet: &mut Fleet<'_>,
    ) -> Vec<InstanceId> {
        let seat = |id: &InstanceId| self.seats[id.0 as usize].0;
        match fleet.facts.claim {
            Claim::Random => {
                for place in 0..count.min(among.len()) {
                    let drawn = place + fleet.pick(among.len() - place);
                    among.swap(place, drawn);
                }
            }
            Claim::LongestIdle => {}
            Claim::NewestIdle => among.reverse(),
            Claim::FirstNamed => among.sort_unstable_by_key(seat),
            Claim::FirstReady => among.sort_by_key(|&id| fleet.instance(id).first_ready),
            Claim::BestFit => {
                among.sort_unstable_by_key(seat);
                let mut rows: Vec<&[InstanceId]> =
                    among.chunk_by(|a, b| seat(a) + 1 == seat(b)).collect();
                // The shortest row that holds them all, or else the longest rows.
                rows.sort_by_key(|row| (row.len() < count, row.len().abs_diff(count)));
                among = rows.concat();
            }
        }
        among.truncate(count);
        among
    }

    /// A floor is so many names that are exempt from the timeout.
    pub fn hold_floor(&mut self, fleet: &mut Fleet<'_>) {
        let short =
            (fleet.floor().div_ceil(fleet.facts.slots) as usize).saturating_sub(self.kept.len());
        let up = fleet
            .living()
            .map(|(id, _)| id)
            .filter(|id| !self.kept.contains(id));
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
