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

    pub fn ended_by(&self, at: Time) -> u32 {
        self.ends.partition_point(|&end| end <= at) as u32
    }

    pub fn at(&self, at: Time) -> u32 {
        self.started_by(at) - self.ended_by(at)
    }

    /// The times at which it moves, in no order.
    pub fn changes_in(&self, window: Window) -> impl Iterator<Item = Time> {
        [&self.starts, &self.ends]
            .into_iter()
            .flat_map(move |times| {
                let later = &times[times.partition_point(|&at| at < window.since)..];
                later
                    .iter()
                    .copied()
                    .take_while(move |&at| at < window.until)
            })
    }

    pub fn walk(&self) -> Walk<'_> {
        Walk {
            level: self,
            started: 0,
            ended: 0,
        }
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

/// Reads a [`Level`] at times that never go back, which spares a search for each.
pub(crate) struct Walk<'a> {
    level: &'a Level,
    started: usize,
    ended: usize,
}

impl Walk<'_> {
    pub fn at(&mut self, at: Time) -> u32 {
        let passed = |times: &[Time]| times.iter().take_while(|&&time| time <= at).count();
        self.started += passed(&self.level.starts[self.started..]);
        self.ended += passed(&self.level.ends[self.ended..]);
        (self.started - self.ended) as u32
    }

    /// By the time that was last asked for.
    pub fn started(&self) -> u32 {
        self.started as u32
    }
}
