//! The pieces that systems' rules are made of.

mod claiming;
mod clocks;
mod dispatch;
pub(crate) mod formula;
mod retiring;
mod roster;
mod surplus;
mod sweep;
mod timer;

pub(crate) use claiming::claim;
pub(crate) use clocks::{Prompt, Ticker};
pub(crate) use dispatch::Dispatcher;
pub(crate) use retiring::Retiring;
pub(crate) use roster::Roster;
pub(crate) use sweep::Sweep;
pub(crate) use timer::IdleTimer;

use super::{IdleStop, Rule, Settings};
use crate::fact::{Facts, Stops};

/// A pool's rules. One that can stop an instance as it falls free comes before the provisioner, so
/// that the instance takes no work. A timer comes after, and is spared those that took some at once.
pub(super) fn rules(settings: &Settings, facts: &Facts) -> Vec<Box<dyn Rule>> {
    let mut rules = [
        Retiring::under(settings),
        Some((settings.provisioner.start)(settings, facts)),
        stopping(settings, facts),
    ];
    if !facts.stopper.has_timer() {
        rules.swap(1, 2);
    }
    rules.into_iter().flatten().collect()
}

/// `None` if it would never stop anything.
fn stopping(settings: &Settings, facts: &Facts) -> Option<Box<dyn Rule>> {
    let timeout = settings
        .idle_timeout
        .filter(|_| settings.provisioner.idle == IdleStop::Stopper);
    let wait = timeout.map(facts.stopper.wait);
    let (timer, sweep) = (wait.map(IdleTimer::new), wait.map(Sweep::new));
    Some(match facts.stopper.stops {
        Stops::OnTime if settings.spare() > 0 => Box::new(sweep?),
        Stops::OnTime | Stops::Regardless => Box::new(timer?),
        Stops::AboveTheFloor => Box::new(sweep?.sparing_the_floor()),
        Stops::AtSweeps => Box::new(
            sweep?
                .sparing_the_floor()
                .every(facts.scan_interval, facts.scan_offset),
        ),
        Stops::InRounds(step) => Box::new(timer?.in_rounds(step)),
        Stops::ByScans { poll, .. } => Box::new(surplus::Scans::new(facts, poll)),
    })
}
