//! What a system's own estimators make of a history.

use super::{Found, Guess, OtherVersion};
use crate::fact::{Claim, Delay, FactSpec, Stopper};
use crate::flaw::Flaw;
use crate::knob::{Knob, Setting};
use crate::record::Span;
use crate::replay::Provisioner;

/// Each clue outranks the shared estimator for the same thing, and yields to what the user stated.
#[derive(Default)]
pub(crate) struct Clues {
    pub slots: Option<Found<u32>>,
    pub claim: Option<Found<Claim>>,
    pub stopper: Option<Found<&'static Stopper>>,
    /// How long after a multiple of its interval the provisioner's clock ticks.
    pub pass_offset: Option<Span>,
    /// The same for its scans.
    pub scan_offset: Option<Span>,
    pub provisioner: Option<Found<&'static Provisioner>>,
    /// Any of the facts that are one length.
    pub lengths: Vec<(&'static FactSpec, Found<Span>)>,
    /// Each pick-up that was seen, for a rule whose outcome turns on the slow ones.
    pub pick_ups: Delay,
    pub bootstrap: Option<Found<Delay>>,

    pub launch_lag: Option<Found<Delay>>,
    /// Whether the machines are the user's own; `None` inside for "not known".
    pub hardware: Option<Found<Option<bool>>>,

    /// The name of the cluster or site, where its config file files settings under that.
    pub site: Option<String>,
    /// Today's values.
    pub settings: Vec<(&'static Knob, Found<Setting>)>,

    /// Other ways that the pool might be, which the history cannot rule out, each with the flag that would.
    pub others: Vec<(&'static str, Guess)>,
    pub other_version: Option<OtherVersion>,
    /// What a reader should know before trusting the replay.
    pub notes: Vec<String>,
    /// Why today's settings cannot be replayed faithfully.
    pub flaw: Option<Flaw>,
}

impl Clues {
    /// The flags that would give what is not known, joined for a sentence.
    pub fn flags_for_unknown(facts: &[(bool, &str)]) -> Option<String> {
        let unknown = facts.iter().filter(|(is_known, _)| !is_known);
        let flags: Vec<&str> = unknown.map(|&(_, flag)| flag).collect();
        (!flags.is_empty()).then(|| flags.join(" and "))
    }
    pub(super) fn length(&self, spec: &FactSpec) -> Option<Found<Span>> {
        let mut all = self.lengths.iter();
        all.find(|(other, _)| other.name == spec.name)
            .map(|(_, found)| found.clone())
    }

    pub(super) fn setting(&self, knob: &Knob) -> Option<Found<Setting>> {
        self.settings
            .iter()
            .find(|(other, _)| other.is_same_as(knob))
            .map(|(_, found)| found.clone())
    }
}
