//! The rules that launch instances. To add one, write its file and list it in [`ALL`].

mod demand;
mod taskcluster;

use super::Settings;

pub(crate) const ALL: &[Kind] = &[taskcluster::IN_2020, taskcluster::TODAY, demand::DEMAND];
pub(crate) const DEFAULT: &Kind = &taskcluster::TODAY;

pub(crate) fn named(name: &str) -> Option<&'static Kind> {
    ALL.iter().find(|kind| kind.name == name)
}

pub(crate) fn check(name: &str) -> Result<(), String> {
    let names = || ALL.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ");
    named(name).map(drop).ok_or_else(|| format!("there is no provisioner `{name}`. The provisioners are {}", names()))
}

#[derive(Debug)]
pub(crate) struct Kind {
    pub name: &'static str,
    pub about: &'static str,
    /// Slots to launch. It must never fall as `pending` rises: the fit relies on that.
    pub formula: fn(Counts, &Settings) -> u32,
}

impl PartialEq for Kind {
    fn eq(&self, other: &Kind) -> bool {
        self.name == other.name
    }
}

/// What a provisioner sees at a pass, in task slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub pending: u32,
    /// Asked for, and not yet ready.
    pub requested: u32,
    /// Ready at least once and not stopped: busy, idle or rebooting.
    pub registered: u32,
    pub claimed: u32,
}

/// What brings `held` slots up to `wanted` more, within the floor and the cap, less those on their way.
fn shortfall(wanted: f64, held: u32, requested: u32, settings: &Settings) -> u32 {
    // The margin keeps 0.1 × 30 from being rounded up to 4.
    let wanted = (wanted - 1e-9).ceil() as u32;
    let target = wanted.saturating_add(held).min(settings.max_capacity.unwrap_or(u32::MAX)).max(settings.min_capacity);
    target.saturating_sub(held).saturating_sub(requested)
}
