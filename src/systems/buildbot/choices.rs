//! How the master chose among free workers, from where each build went.

use std::collections::BTreeMap;

use super::knobs::{RANDOM, RUNNING_FIRST};
use crate::fact::Claim;
use crate::fit::{Found, Sample};
use crate::knob::Setting;
use crate::record::{Level, Span, Time, Window};
use crate::stats::{self, ratio};
use crate::timeline::Life;

/// Times are in whole seconds, so a worker counts as free only if it was from this long before a
/// choice to as long after.
const MARGIN: Span = Span::SECOND;
/// A random choice must be expected to wake this many workers needlessly, for none to mean
/// something.
const FEWEST_EXPECTED: f64 = 5.0;
/// Under this share of those, running workers are preferred. A few come from stops that race with a
/// build.
const PREFERRING_SHARE: f64 = 0.3;
/// An order of running workers is believed on this many choices, of which it got this share right.
/// Chance gives a half at most.
const FEWEST_CHOICES: usize = 20;
const ORDERLY_SHARE: f64 = 0.85;

/// A worker that is up and free.
#[derive(Clone, Copy, PartialEq)]
struct Offer<'a> {
    since: Time,
    /// The length comes first, so that `w-9` is before `w-10`.
    name: (usize, &'a str),
}

#[derive(Default)]
pub(super) struct Choices {
    /// Launches beside a free, running worker; and how many a random choice would have made.
    needless: usize,
    needless_if_random: f64,
    /// Choices among several running workers, and how many of them each order would have made.
    contested: usize,
    agreeing: [usize; 3],
}

const ORDERS: [Claim; 3] = [Claim::FirstNamed, Claim::LongestIdle, Claim::NewestIdle];

impl Choices {
    /// `unseen_wait` is the time after each life's end for which its worker was still up.
    pub fn of(sample: &Sample<'_>, workers: u32, unseen_wait: Span) -> Choices {
        let lives = &sample.lives;
        let name = |life: &Life| {
            let name = &sample.history.names[life.worker];
            (name.len(), name)
        };
        let alive = Level::of(
            lives
                .iter()
                .map(|life| Window::new(life.start, life.end() + unseen_wait)),
        );
        let mut spells: Vec<(Window, Offer<'_>)> = Vec::new();
        // Each build as it was given out: when, to whom, and whether that woke the worker.
        let mut builds = Vec::new();
        for life in lives {
            let waits = life
                .phases()
                .filter(|(phase, _)| phase.is_waiting())
                .map(|(_, spell)| spell);
            let waits = waits.chain([Window::new(life.end(), life.end() + unseen_wait)]);
            for spell in waits {
                let (since, name) = (spell.since, name(life));
                spells.push((spell, Offer { since, name }));
            }
            let was_woken = life.began_with_boot || !sample.is_logged();
            for (place, stint) in life.stints.iter().enumerate() {
                let woke = place == 0 && was_woken;
                builds.push((stint.start - stint.boot, name(life), woke));
            }
        }
        spells.sort_by_key(|(spell, _)| spell.since);

        let (mut choices, mut spells) = (Choices::default(), spells.into_iter().peekable());
        let mut free: BTreeMap<_, (Time, Offer<'_>)> = BTreeMap::new();
        for (at, name, woke) in stats::sorted(builds) {
            while let Some((spell, offer)) = spells.next_if(|(spell, _)| spell.since + MARGIN <= at)
            {
                free.insert(offer.name, (spell.until, offer));
            }
            let chosen = free
                .remove(&name)
                .filter(|&(until, _)| !woke && until >= at);
            free.retain(|_, (until, _)| *until >= at);
            let rivals: Vec<Offer<'_>> = free
                .values()
                .filter(|(until, _)| *until > at + MARGIN)
                .map(|&(_, offer)| offer)
                .collect();
            let asleep = workers.saturating_sub(alive.at(at)) + u32::from(woke);
            choices.add(chosen.map(|(_, offer)| offer), &rivals, woke, asleep);
        }
        choices
    }

    fn add(&mut self, chosen: Option<Offer<'_>>, rivals: &[Offer<'_>], woke: bool, asleep: u32) {
        let running = rivals.len() + usize::from(!woke);
        if running > 0 {
            self.needless += usize::from(woke);
            self.needless_if_random += ratio(asleep.into(), f64::from(asleep) + running as f64);
        }
        if let Some(chosen) = chosen.filter(|_| !rivals.is_empty()) {
            self.contested += 1;
            self.agreeing[0] += usize::from(rivals.iter().all(|rival| chosen.name < rival.name));
            self.agreeing[1] += usize::from(rivals.iter().all(|rival| chosen.since <= rival.since));
            self.agreeing[2] += usize::from(rivals.iter().all(|rival| chosen.since >= rival.since));
        }
    }

    pub fn next_worker(&self) -> Found<Setting> {
        let (needless, expected) = (self.needless, self.needless_if_random);
        if expected < FEWEST_EXPECTED {
            return Found::assumed(
                Setting::Choice(RANDOM),
                "the default: too few builds had both running and sleeping workers to go to",
            );
        }
        let choice = if (needless as f64) < PREFERRING_SHARE * expected {
            RUNNING_FIRST
        } else {
            RANDOM
        };
        let detail = format!(
            "{needless} launches were beside a free, running worker; a random choice would make \
             about {expected:.0}"
        );
        Found::fitted(Setting::Choice(choice), detail)
    }

    pub fn claim(&self) -> Found<Claim> {
        let contested = self.contested;
        if contested < FEWEST_CHOICES {
            let why = "too few builds had several running workers to go to";
            return Found::assumed(Claim::Random, why);
        }
        let is_orderly =
            |&(_, count): &(Claim, usize)| ratio(count as f64, contested as f64) >= ORDERLY_SHARE;
        let orderly = ORDERS.into_iter().zip(self.agreeing).filter(is_orderly);
        match orderly.max_by_key(|&(_, count)| count) {
            Some((order, count)) => Found::fitted(
                order,
                format!("it gives {count} of {contested} choices among running workers"),
            ),
            None => Found::fitted(
                Claim::Random,
                format!("no order gives the {contested} choices among running workers"),
            ),
        }
    }
}
