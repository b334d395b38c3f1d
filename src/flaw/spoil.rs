//! What a flaw can spoil, and how much of it a figure can bear.

use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Spoil {
    /// The number of tasks, and their hours.
    Workload,
    /// The number of instances, and their hours.
    Machines,
    /// The hours of each phase of overhead.
    IdleTime,
    /// Their sum, and its share.
    Overhead,
    /// Billed hours, and their cost.
    Money,
    Waits,
    /// Whatever rests on a replay.
    Advice,
}

impl Spoil {
    pub const ALL: [Spoil; 7] = {
        use Spoil::*;
        [Workload, Machines, IdleTime, Overhead, Money, Waits, Advice]
    };

    /// The share of a figure that may be in doubt, with the figure still given.
    pub fn tolerance(self) -> f64 {
        match self {
            Spoil::Workload
            | Spoil::Machines
            | Spoil::IdleTime
            | Spoil::Overhead
            | Spoil::Money => 0.02,
            // The longest waits come in bursts, and so do lost rows.
            Spoil::Waits => 0.005,
            // A replay compares two settings on the same work, so it bears more. Its check against
            // the history still has to pass.
            Spoil::Advice => 0.1,
        }
    }
}

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Spoil>", into = "Vec<Spoil>")]
pub(crate) struct Spoils(u8);

impl Spoils {
    pub const NONE: Spoils = Spoils(0);
    pub const ALL: Spoils = Spoils::of(Spoil::ALL);
    /// What rests on the records of tasks.
    pub const OF_TASKS: Spoils = Spoils::ALL.without(Spoils::of([Spoil::Machines, Spoil::Money]));
    /// What rests on the records of launches and stops.
    pub const OF_MACHINES: Spoils =
        Spoils::ALL.without(Spoils::of([Spoil::Workload, Spoil::Waits]));
    pub const OF_BILLS: Spoils = Spoils::of([Spoil::Money]);

    pub const fn of<const N: usize>(spoils: [Spoil; N]) -> Spoils {
        let (mut bits, mut place) = (0, 0);
        while place < N {
            bits |= 1 << spoils[place] as u8;
            place += 1;
        }
        Spoils(bits)
    }

    pub const fn without(self, others: Spoils) -> Spoils {
        Spoils(self.0 & !others.0)
    }

    pub fn has(self, spoil: Spoil) -> bool {
        !(self & Spoils::of([spoil])).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self == Spoils::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = Spoil> {
        Spoil::ALL.into_iter().filter(move |&spoil| self.has(spoil))
    }
}

impl BitOr for Spoils {
    type Output = Spoils;

    fn bitor(self, other: Spoils) -> Spoils {
        Spoils(self.0 | other.0)
    }
}

impl BitAnd for Spoils {
    type Output = Spoils;

    fn bitand(self, other: Spoils) -> Spoils {
        Spoils(self.0 & other.0)
    }
}

impl FromIterator<Spoil> for Spoils {
    fn from_iter<I: IntoIterator<Item = Spoil>>(spoils: I) -> Spoils {
        let each = spoils.into_iter().map(|spoil| Spoils::of([spoil]));
        each.fold(Spoils::NONE, BitOr::bitor)
    }
}

impl From<Vec<Spoil>> for Spoils {
    fn from(spoils: Vec<Spoil>) -> Spoils {
        spoils.into_iter().collect()
    }
}

impl From<Spoils> for Vec<Spoil> {
    fn from(spoils: Spoils) -> Vec<Spoil> {
        spoils.iter().collect()
    }
}
