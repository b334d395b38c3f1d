//! Settings belong to a stretch of time. A config file gives today's, and a store or an earlier report
//! may remember what it gave before.

use serde::{Deserialize, Serialize};

use super::Given;
use crate::knob::Assignment;
use crate::record::{Span, Time, Window};

/// What a config file said of a pool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sighting {
    /// Where the data ended when the file was first seen to say so, and when it last was.
    pub seen: Window,
    pub settings: Vec<Assignment>,
}

impl Sighting {
    /// Adds one to those that were seen before.
    pub fn add(all: &mut Vec<Sighting>, settings: &[Assignment], at: Time) {
        match all.last_mut().filter(|last| last.settings == settings) {
            Some(last) => last.seen.until = last.seen.until.max(at),
            None => all.push(Sighting {
                seen: Window::new(at, at),
                settings: settings.to_vec(),
            }),
        }
    }

    /// Each is taken to have held from the one before until it was last seen.
    fn at(all: &[Sighting], at: Time) -> Option<&[Assignment]> {
        Some(&all.iter().find(|one| one.seen.until > at)?.settings)
    }
}

impl<'a> Given<'a> {
    /// With the settings that the config files gave at that time.
    pub fn at(&self, at: Time) -> Given<'a> {
        let is_past = self.last_change().is_some_and(|changed| at < changed);
        Given {
            former: is_past.then(|| self.defined_at(at)),
            ..self.clone()
        }
    }

    /// Of two for one knob, the later holds.
    pub fn defined_at(&self, at: Time) -> Vec<Assignment> {
        let each = self
            .defined()
            .rev()
            .flat_map(|one| Sighting::at(&one.past, at).unwrap_or(&one.current));
        Sighting::at(self.reported, at).map_or_else(|| each.cloned().collect(), <[_]>::to_vec)
    }

    /// The last time at which the config files were seen to give other settings than today's.
    pub fn last_change(&self) -> Option<Time> {
        self.defined().next()?;
        let meaning = |at: Time| {
            let (knobs, said) = (self.software.knobs(), self.defined_at(at));
            let read = said.iter().filter_map(|one| knobs.read(one).ok());
            let mut read =
                Vec::from_iter(read.map(|(knob, value, validity)| (knob.id(), value, validity)));
            read.sort_by_key(|&(id, ..)| id);
            read
        };
        let sightings = self
            .defined()
            .flat_map(|one| &one.past)
            .chain(self.reported);
        let ends = sightings.map(|one| one.seen.until);
        ends.filter(|&end| meaning(end - Span(1)) != meaning(Time::LATEST))
            .max()
    }

    /// What a report on data that ends at `now` is to hand on to the next.
    pub fn sightings(&self, now: Time) -> Vec<Sighting> {
        const KEPT: Span = Span(90 * Span::DAY.0);
        let mut all = Vec::from_iter(
            self.reported
                .iter()
                .filter(|one| one.seen.until > now - KEPT)
                .cloned(),
        );
        let stored = self
            .defined()
            .flat_map(|one| &one.past)
            .map(|one| one.seen.until);
        let last_reported = all.last().map_or(now - KEPT, |last| last.seen.until);
        for end in crate::stats::sorted(stored.filter(|&end| last_reported < end && end <= now)) {
            Sighting::add(&mut all, &self.defined_at(end - Span(1)), end);
        }
        if self.defined().next().is_some() {
            Sighting::add(&mut all, &self.defined_at(Time::LATEST), now);
        }
        all
    }
}
