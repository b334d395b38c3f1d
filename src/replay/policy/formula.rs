//! Provisioners that remember nothing: at each pass, a formula turns the pool's counts into
//! launches.

use super::{Ticker, claim};
use crate::knob::shared;
use crate::record::{Span, Time};
use crate::replay::{Counts, Cue, Facts, Fleet, Provisioner, Rule, Settings};

/// The slots to launch. Arrivals are inferred by running it backwards, so it must never fall as
/// `pending` rises.
pub(crate) type Formula = fn(Counts, &Settings) -> u32;

pub(crate) const DEMAND: Provisioner = Provisioner::by_formula(
    "demand",
    "one slot for each task that no free or starting slot will take",
    demand,
);

pub(crate) fn demand(counts: Counts, settings: &Settings) -> u32 {
    let unserved = counts
        .pending
        .saturating_sub(counts.registered.saturating_sub(counts.claimed));
    shortfall(
        f64::from(unserved) * settings.scaling_ratio,
        counts.registered,
        counts.requested,
        settings,
    )
    .min(room(counts, settings))
}

/// The slots that the cap leaves.
pub(crate) fn room(counts: Counts, settings: &Settings) -> u32 {
    let held = counts.registered + counts.requested + counts.stopping;
    settings
        .max_capacity
        .map_or(u32::MAX, |cap| cap.saturating_sub(held))
}

/// What brings `held` slots up to `wanted` more, within the floor and the cap, less those on their
/// way.
pub(crate) fn shortfall(wanted: f64, held: u32, requested: u32, settings: &Settings) -> u32 {
    // The margin keeps 0.1 × 30 from being rounded up to 4.
    let whole = wanted as u32;
    let wanted = whole.saturating_add(u32::from(wanted - f64::from(whole) > 1e-9));
    let target = wanted
        .saturating_add(held)
        .min(settings.max_capacity.unwrap_or(u32::MAX))
        .max(settings.min_capacity);
    target.saturating_sub(held).saturating_sub(requested)
}

/// A provisioner's formula, with the spare on top.
#[derive(Clone, Copy)]
pub(crate) struct Launching {
    formula: Formula,
    spare: u32,
}

impl Launching {
    /// With the plainest formula, if the provisioner has none.
    pub fn under(settings: &Settings) -> Launching {
        Launching {
            formula: settings.provisioner.formula.unwrap_or(demand),
            spare: settings.spare(),
        }
    }

    #[inline]
    pub fn slots(self, counts: Counts, settings: &Settings) -> u32 {
        let for_work = (self.formula)(counts, settings);
        if self.spare == 0 {
            return for_work;
        }
        let free = (counts.registered + counts.requested).saturating_sub(counts.claimed);
        let for_spare = counts
            .pending
            .saturating_add(self.spare)
            .saturating_sub(free);
        for_work.max(for_spare.min(room(counts, settings)))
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
        // With no queue and nothing to keep up, a pass would launch nothing.
        let is_wanted =
            fleet.counts().pending + fleet.settings.min_capacity + self.launching.spare > 0;
        if !is_wanted && !matches!(cue, Cue::Woken(_)) {
            return;
        }
        if !self.passes.rings(cue, fleet) || fleet.is_over() {
            return;
        }
        match self.launching.slots(fleet.counts(), fleet.settings) {
            0 => {}
            _ if fleet.now() < self.cools_until => self.passes.go_on(fleet),
            slots => {
                fleet.launch_many(slots.div_ceil(fleet.facts.slots) as usize, 0);
                self.cools_until = fleet.now() + self.cooldown;
            }
        }
    }
}
