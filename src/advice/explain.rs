//! Answers to the first objections that a saving meets.

use serde::{Deserialize, Serialize};

use crate::fit::Fit;
use crate::replay::Figures;
use crate::stats::{percent, round};
use crate::timeline::Phase;

/// How much more time per launch, beyond what was allowed for, would cancel the saving.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BreakEven {
    /// Billed for every instance, and in no log.
    pub unlogged_s: f64,
    /// Added to every instance's first task. Absent if there are no more first tasks than today.
    pub cold_start_s: Option<f64>,
}

impl BreakEven {
    /// `None` if the change launches no more instances, as then nothing of the kind can cancel it.
    pub(super) fn of(baseline: &Figures, candidate: &Figures) -> Option<BreakEven> {
        let saved = 3600.0 * (baseline.billed_hours - candidate.billed_hours);
        let each = |count: fn(&Figures) -> u64| {
            let extra = count(candidate)
                .checked_sub(count(baseline))
                .filter(|&extra| extra > 0)?;
            Some(round(saved / extra as f64, 0))
        };
        Some(BreakEven {
            unlogged_s: each(|figures| figures.instances)?,
            cold_start_s: each(|figures| figures.instances - figures.unused_instances),
        })
    }
}

/// What adding up idle time would have claimed, and the steps from there to the replay's saving.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct IdleTotal {
    /// All waiting, and the reboots after last tasks, as a share of the hours.
    pub claimed_percent: f64,
    pub claimed_hours: f64,
    /// Of that time, what is still there under the advice.
    pub remaining_hours: f64,
    pub extra_bootstrap_hours: f64,
    pub extra_cold_start_hours: f64,
    /// Between tasks.
    pub extra_reboot_hours: f64,
    /// Unlogged time, minimums and rounding.
    pub extra_billing_hours: f64,
}

impl IdleTotal {
    pub(super) fn of(fit: &Fit, baseline: &Figures, candidate: &Figures) -> IdleTotal {
        let idle = |figures: &Figures| {
            figures
                .phase_hours
                .sum(|phase| phase.is_waiting() || phase == Phase::FinalReboot)
                .on_record()
        };
        let extra = |phase: Phase| {
            round(
                candidate.phase_hours[phase] - baseline.phase_hours[phase],
                4,
            )
        };
        let added = |figures: &Figures| figures.billed_hours - figures.hours;
        // With several slots, task hours also move with how runs are packed together.
        let cold = if fit.model.facts.cold_start.0 > 0 || fit.model.facts.slots > 1 {
            extra(Phase::Task)
        } else {
            0.0
        };
        IdleTotal {
            claimed_percent: percent(idle(baseline), baseline.billed_hours),
            claimed_hours: idle(baseline),
            remaining_hours: idle(candidate),
            extra_bootstrap_hours: extra(Phase::Bootstrap),
            extra_cold_start_hours: cold,
            extra_reboot_hours: extra(Phase::Reboot),
            extra_billing_hours: round(added(candidate) - added(baseline), 4),
        }
    }
}
