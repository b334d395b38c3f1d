//! Provisioners that remember nothing: at each pass, a formula turns the pool's counts into
//! launches.

use super::{Ticker, claim};
use crate::fact::Facts;
use crate::knob::shared;
use crate::record::{Span, Time};
use crate::replay::{Counts, Cue, Fleet, Provisioner, Rule, Settings};

/// The slots to launch. Arrivals are inferred by running it backwards, so it must never fall as
/// `pending` rises.
pub(crate) type Formula = fn(Counts, Limits) -> u32;

/// What a formula reads of the settings.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    floor: u32,
    cap: u32,
    ratio: f64,
}

pub(crate) const DEMAND: Provisioner = Provisioner::by_formula(
    "demand",
    "one slot for each task that no free or starting slot will take",
    demand,
);

fn demand(counts: Counts, limits: Limits) -> u32 {
    let free = counts.registered.saturating_sub(counts.claimed);
    limits.within_room(counts.pending.saturating_sub(free), counts)
}

impl Limits {
    /// The slots that the cap leaves.
    fn room(self, counts: Counts) -> u32 {
        self.cap
            .saturating_sub(counts.registered + counts.requested + counts.stopping)
    }

    /// What brings `held` slots up to those for `unserved` more tasks, within the floor and the
    /// cap, less those on their way.
    pub fn shortfall(self, unserved: u32, held: u32, requested: u32) -> u32 {
        let wanted = f64::from(unserved) * self.ratio;
        // The margin keeps 0.1 × 30 from being rounded up to 4.
        let whole = wanted as u32;
        let wanted = whole.saturating_add(u32::from(wanted - f64::from(whole) > 1e-9));
        let target = wanted.saturating_add(held).min(self.cap).max(self.floor);
        target.saturating_sub(held).saturating_sub(requested)
    }

    /// The same for a pool that counts each slot once.
    pub fn within_room(self, unserved: u32, counts: Counts) -> u32 {
        self.shortfall(unserved, counts.registered, counts.requested)
            .min(self.room(counts))
    }
}

/// A provisioner's formula, with the spare on top.
#[derive(Clone, Copy)]
pub(crate) struct Launching {
    formula: Formula,
    limits: Limits,
    spare: u32,
}

impl Launching {
    /// With the plainest formula, if the provisioner has none.
    pub fn under(settings: &Settings) -> Launching {
        Launching {
            formula: settings.provisioner.formula.unwrap_or(demand),
            limits: Limits {
                floor: settings.min_capacity,
                cap: settings.max_capacity.unwrap_or(u32::MAX),
                ratio: settings.number(&shared::SCALING_RATIO),
            },
            spare: settings.spare(),
        }
    }

    /// How many times a starting slot counts against the floor.
    pub fn starting_weight(self) -> u32 {
        let limits = Limits {
            floor: 10,
            cap: u32::MAX,
            ratio: 1.0,
        };
        limits.floor
            - (self.formula)(
                Counts {
                    requested: 1,
                    ..Counts::default()
                },
                limits,
            )
    }

    #[inline]
    pub fn slots(self, counts: Counts) -> u32 {
        let for_work = (self.formula)(counts, self.limits);
        if self.spare == 0 {
            return for_work;
        }
        let free = (counts.registered + counts.requested).saturating_sub(counts.claimed);
        let for_spare = counts
            .pending
            .saturating_add(self.spare)
            .saturating_sub(free);
        for_work.max(for_spare.min(self.limits.room(counts)))
    }
}

pub(crate) struct ByFormula {
    launching: Launching,
    passes: Ticker,
    cooldown: Span,
    /// Nothing is launched before this.
    cools_until: Time,
}

impl ByFormula {
    pub fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        Box::new(ByFormula {
            launching: Launching::under(settings),
            passes: Ticker::of_passes(facts),
            cooldown: settings.get(&shared::COOLDOWN).length().unwrap_or_default(),
            cools_until: Time::default(),
        })
    }
}

impl Rule for ByFormula {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        claim(cue, fleet);
        if cue == Cue::Rescheduled {
            self.launching = Launching::under(fleet.settings);
        }
        // With no queue and nothing to keep up, a pass would launch nothing.
        let is_wanted =
            fleet.counts().pending + fleet.settings.min_capacity + self.launching.spare > 0;
        if !is_wanted && !matches!(cue, Cue::Woken(_)) {
            return;
        }
        if !self.passes.rings(cue, fleet) || fleet.is_over() {
            return;
        }
        match self.launching.slots(fleet.counts()) {
            0 => {}
            _ if fleet.now() < self.cools_until => self.passes.go_on(fleet),
            slots => {
                fleet.launch_many(slots.div_ceil(fleet.facts.slots) as usize, 0);
                self.cools_until = fleet.now() + self.cooldown;
            }
        }
    }
}
