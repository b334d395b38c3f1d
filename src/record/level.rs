//! Counts over time.

use super::{Time, Window};
use crate::stats;

/// A count that moves over time: how many of some spells are under way.
#[derive(Default)]
pub(crate) struct Level {
    pub starts: Vec<Time>,
    pub ends: Vec<Time>,
}

impl Level {
    pub fn of(spells: impl IntoIterator<Item = Window>) -> Level {
        let (starts, ends): (Vec<_>, Vec<_>) = spells
            .into_iter()
            .map(|spell| (spell.since, spell.until.max(spell.since)))
            .unzip();
        Level {
            starts: stats::sorted(starts),
            ends: stats::sorted(ends),
        }
    }

    pub fn started_by(&self, at: Time) -> u32 {
        self.starts.partition_point(|&start| start <= at) as u32
    }

    pub fn at(&self, at: Time) -> u32 {
        self.started_by(at) - self.ends.partition_point(|&end| end <= at) as u32
    }

    pub fn peak(&self) -> u32 {
        self.starts
            .iter()
            .map(|&start| self.at(start))
            .max()
            .unwrap_or(0)
    }

    /// The stretches in which at least one spell is under way.
    pub fn stretches(&self) -> Vec<Window> {
        let mut stretches: Vec<Window> = Vec::new();
        for (&since, &until) in self.starts.iter().zip(&self.ends) {
            match stretches.last_mut() {
                Some(last) if since <= last.until => last.until = until,
                _ => stretches.push(Window::new(since, until)),
            }
        }
        stretches
    }
}
