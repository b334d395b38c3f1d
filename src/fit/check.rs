//! Whether a pool's replay can be trusted, going by how it does on today's settings.

use super::{CheckResult, Fit};
use crate::fact;
use crate::knob::shared;
use crate::stats::round;

/// A replay that misses by this many times what is allowed says nothing of other settings.
const GROSS_MISS: f64 = 2.0;

pub(crate) fn is_gross(check: &[CheckResult]) -> bool {
    check
        .iter()
        .any(|one| one.holds == Some(false) && one.miss() > Some(GROSS_MISS))
}

pub(crate) fn has_miss(check: &[CheckResult]) -> bool {
    check.iter().any(|one| one.holds == Some(false))
}

/// Of the figures that the history does not show.
pub(crate) fn unchecked(check: &[CheckResult]) -> Option<String> {
    let unseen = check
        .iter()
        .filter(|one| one.holds.is_none() && !one.held_out);
    let words = Vec::from_iter(unseen.map(|one| one.figure.words())).join(", ");
    (!words.is_empty())
        .then(|| format!("The replay is unchecked on what the history does not show: {words}."))
}

impl Fit {
    /// Which figures the replay missed, and what to do.
    pub fn failure(&self, check: &[CheckResult]) -> Option<String> {
        let failed = || check.iter().filter(|one| one.holds == Some(false));
        let is_held_out = failed().all(|one| one.held_out);
        let missed = failed()
            .filter(|one| one.held_out == is_held_out)
            .map(|one| {
                let unit = if one.figure.is_wait() { " s" } else { "" };
                let [replayed, observed] =
                    [one.replayed, one.observed.unwrap_or_default()].map(|figure| {
                        round(figure, i32::from(figure < 100.0) + i32::from(figure < 10.0))
                    });
                format!(
                    "{} ({replayed}{unit} for {observed}{unit} observed)",
                    one.figure.words()
                )
            });
        let missed = missed.reduce(|all, next| format!("{all}, and the {next}"))?;
        let part = match is_held_out {
            true => ", in the later part of the history, which it was not tuned on",
            false => "",
        };
        Some(format!(
            "The replay of today's settings misses the {missed}{part}, so its predictions \
             cannot be trusted. {}",
            self.next_step()
        ))
    }

    fn next_step(&self) -> String {
        if self.basis.is_at_odds {
            return "The timeout that was given is not the one in the logs: give the one that was in \
                    force, or export the time since it changed."
                .into();
        }
        if self.machines().is_some() {
            return "Export the jobs of every repository or pipeline that uses these machines, with \
                    their labels. If tasks also wait for approvals, or for a limit on how many run at \
                    once, choose a time or a pool without that."
                .into();
        }
        if !self.is_logged() {
            return "Export the machines' boots and shutdowns, and check the facts that were given.".into();
        }
        if let Some(step) = &self.missing_ends {
            return step.clone();
        }
        if self.census.pending.is_none() {
            return "Export the pool's runs, with the time at which each could have started."
                .into();
        }
        let guessed = [&fact::LAUNCH_LAG, &fact::PASS_INTERVAL]
            .into_iter()
            .filter(|&spec| self.is_guess(spec));
        let timeout = self
            .is_assumed(&shared::IDLE_TIMEOUT)
            .then_some(shared::IDLE_TIMEOUT.key);
        let assumed =
            match &*Vec::from_iter(guessed.map(|spec| spec.name).chain(timeout)).join(", ") {
                "" => String::new(),
                flags => format!(" No record shows these: {flags}."),
            };
        format!(
            "If the diagnose command finds a fault, mend it, or choose a time without it by --since or \
             --until. Otherwise export the autoscaler's own log and its configuration, or correct the \
             facts that --explain lists.{assumed}"
        )
    }
}
