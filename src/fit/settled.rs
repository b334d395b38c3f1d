//! A pool's facts and today's settings as they are settled one by one, with the evidence for each.

use super::found::FactValue;
use super::stopping::Stopping;
use super::{Clues, FactSheet, Fitter, Found, Sample, Source};
use crate::config::Given;
use crate::fact::{self, Billing, Facts};
use crate::knob::{Keyed, Knob, Role, Setting, shared};
use crate::replay::Settings;
use crate::waste::Account;

#[derive(Default)]
pub(super) struct Settled {
    pub settings: Settings,
    pub facts: Facts,
    sheet: FactSheet,
}

impl Settled {
    /// With what was stated, and what the system's clues show. The shared estimators go on from there.
    pub fn begin(clues: &Clues, fitter: &Fitter<'_>, slots: u32) -> Settled {
        let (given, mut settled) = (&fitter.given, Settled::default());
        for spec in fact::ALL {
            let found = Found::of(
                spec,
                given,
                clues.length(spec).map(|found| found.map(Setting::Length)),
            );
            let value = settled.note(*spec, found);
            settled.facts.set(spec, value);
        }
        settled.facts.scan_offset = clues.scan_offset.unwrap_or_default();
        settled.facts.pick_ups = clues.pick_ups.clone();

        let usual = fitter.autoscaler.usual_provisioner();
        let usual = match fitter.autoscaler.provisioners {
            [_] => Found::measured(usual, "its system has one rule"),
            _ => Found::assumed(usual, "the program's default"),
        };
        let stated = fitter.stated_provisioner();
        let provisioner = settled.note(
            &fact::PROVISIONER,
            usual.unless(stated, clues.provisioner.clone()),
        );
        settled.settings = Settings {
            provisioner,
            slots,
            periods: given.periods(),
            ..Settings::default()
        };
        let knobs = match stated {
            Some(_) => settled.settings.knobs(given.software),
            None => given.software.knobs(),
        };
        for &knob in knobs.own().iter().filter(|knob| knob.role == Role::Own) {
            if let Some(found) = Found::given(given.setting(knob)).or_else(|| clues.setting(knob)) {
                settled.setting(knob, found);
            }
        }
        settled
    }

    /// Keeps the evidence, and returns the value.
    pub fn note<T: FactValue>(&mut self, of: &dyn Keyed, found: Found<T>) -> T {
        self.sheet.extend([found.fact(of)]);
        found.value
    }

    pub fn setting(&mut self, knob: &Knob, found: Found<Setting>) {
        let value = self.note(knob, found);
        self.settings.set(knob, value);
    }

    /// Returns what the reader should know of it.
    pub fn stopping(&mut self, stopping: Stopping, fitter: &Fitter<'_>) -> Option<String> {
        self.setting(&shared::IDLE_TIMEOUT, stopping.idle_timeout);
        self.setting(&shared::MAX_TASKS, stopping.max_tasks);
        if let Some(found) = stopping.halt_when_empty {
            self.setting(&shared::HALT_WHEN_EMPTY, found);
        }
        self.facts.stopper = stopping.stopper.value;
        if !fitter.autoscaler.stoppers.is_empty() || stopping.stopper.source != Source::Assumed {
            self.note(&fact::WORKER, stopping.stopper);
        }
        stopping.note
    }

    /// Returns what the reader should know of it.
    pub fn billing(&mut self, sample: &Sample<'_>, given: &Given<'_>) -> Option<String> {
        let account = Account::of(sample.history, Billing::of(given));
        let surcharge = account.as_ref().and_then(Account::surcharge);
        self.facts.billing = Billing::of(given).plus(surcharge);
        if let Some(surcharge) = surcharge {
            let detail = format!(
                "the mean by which the bill exceeds the logs of {} machines, leaks aside",
                surcharge.machines
            );
            self.note(
                &fact::UNLOGGED,
                Found::measured(self.facts.billing.unlogged, detail),
            );
        }
        let leaks = account?.leaks(sample.window).len();
        (leaks > 0).then(|| {
            format!(
                "{leaks} machines were billed for long after their logs end. That time is set \
                 aside here, so shares are of the rest of the bill: the diagnose command names \
                 them as orphans."
            )
        })
    }

    /// The evidence is without the facts that play no part in this pool.
    pub fn finish(mut self, fitter: &Fitter<'_>) -> (Settings, Facts, FactSheet) {
        let no_scans = (!self.facts.stopper.has_scans()).then_some(&fact::SCAN_INTERVAL);
        for spec in fitter.autoscaler.ignores.iter().copied().chain(no_scans) {
            self.sheet.remove(&spec.json_key());
        }
        self.sheet.retain(|_, fact| !fact.detail.is_empty());
        let Facts {
            bootstrap,
            reboot,
            launch_lag,
            ..
        } = &mut self.facts;
        for delay in [bootstrap, reboot, launch_lag] {
            *delay = std::mem::take(delay).thinned();
        }
        (self.settings, self.facts, self.sheet)
    }
}
