//! Why two periods differ.
//!
//! Each period is fitted alone. The replay then goes from the earlier to the later one cause at a
//! time, and each cause gets the change that its step makes. Causes act on each other, so this is
//! done in one order and in the reverse, and the two are averaged. What the steps leave of the
//! observed difference is `other`.

use serde::{Deserialize, Serialize};

use super::difference::Difference;
use super::mixture::Mixture;
use crate::config::Given;
use crate::fact;
use crate::fit::check::is_gross;
use crate::fit::{FEWEST_TASKS, Fit, Fitter, Sample, change_of_settings};
use crate::flaw::FlawKind;
use crate::knob::{Change, shared};
use crate::record::{Span, Window};
use crate::stats::round;
use crate::timeline::{History, Life};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CauseKind {
    /// How many tasks came, of what kinds, and when.
    Load,
    /// Boots, and reboots between tasks.
    Bootstrap,
    /// Of tasks with the same label.
    TaskLength,
    Settings,
    /// The cap, and how long a requested machine takes to appear.
    Capacity,
    Other,
}

/// One cause's part of a difference. A figure is absent where the data cannot show it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub cause: CauseKind,
    pub hours: Option<f64>,
    pub wait_s: Option<f64>,
}

pub(super) struct Explanation {
    pub causes: Vec<Cause>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

const STEPS: [CauseKind; 5] = {
    use CauseKind::*;
    [Load, Bootstrap, TaskLength, Settings, Capacity]
};

/// Causes act on each other, so they are taken in one order and in the reverse. But at a cap any
/// chance difference in load makes a long queue, so the rest are always taken under the higher cap.
fn orders(was_cap_lifted: bool) -> [[CauseKind; STEPS.len()]; 2] {
    let mut reversed = STEPS;
    reversed[..STEPS.len() - 1].reverse();
    [STEPS, reversed].map(|mut order| {
        order.rotate_right(usize::from(was_cap_lifted));
        order
    })
}

impl Cause {
    pub(super) fn all_unknown() -> Vec<Cause> {
        let unknown = |cause| Cause {
            cause,
            hours: None,
            wait_s: None,
        };
        STEPS
            .into_iter()
            .chain([CauseKind::Other])
            .map(unknown)
            .collect()
    }
}

/// Fails with the reason and the next step, if no replay can be trusted with it.
pub(super) fn explain(
    history: &History<'_>,
    fitter: &Fitter<'_>,
    difference: &Difference,
) -> Result<Explanation, String> {
    let windows = [difference.before.window, difference.after.window];
    if let Some(hole) = history
        .times_of(FlawKind::Hole)
        .find(|hole| windows.iter().any(|side| side.meets(*hole)))
    {
        return Err(format!(
            "The export lacks the time from {} to {}. Export it, or compare periods without it.",
            hole.since, hole.until
        ));
    }
    let fits = fit_both(history, fitter, windows)?;
    let checks = fits
        .each_ref()
        .map(|fit| fit.check(&fit.model.trial(&fit.model.current)));
    let failures = [0, 1].map(|side| fits[side].failure(&checks[side]));
    // The period that is understood best gives the model, and a fault in the other shows as
    // `other`.
    let misfit = |side: usize| (is_gross(&checks[side]), failures[side].is_some());
    let base = usize::from(misfit(1) < misfit(0));
    if let Some(failure) = failures[base].as_ref().filter(|_| is_gross(&checks[base])) {
        return Err(failure.clone());
    }
    let holds = failures.each_ref().map(Option::is_none);
    let mixture = Mixture::new(&fits, base, holds == [true; 2], difference);
    let mut parts = [(0.0, 0.0); STEPS.len()];
    let start = mixture.replay(&[]);
    for order in orders(mixture.was_cap_lifted()) {
        let mut last = start;
        for taken in 1..=order.len() {
            let next = mixture.replay(&order[..taken]);
            let (hours, wait) = &mut parts[order[taken - 1] as usize];
            *hours += (next.0 - last.0) / 2.0;
            *wait += (next.1 - last.1) / 2.0;
            last = next;
        }
    }
    let known = |(cause, (hours, wait)): (CauseKind, (f64, f64))| Cause {
        cause,
        hours: mixture.shows(cause).then(|| round(hours, 4)),
        wait_s: (mixture.shows(cause) && difference.wait_s.is_some()).then(|| round(wait, 1)),
    };
    let mut causes: Vec<Cause> = STEPS.into_iter().zip(parts).map(known).collect();
    let sum = |figure: fn(&Cause) -> Option<f64>| causes.iter().filter_map(figure).sum::<f64>();
    causes.push(Cause {
        cause: CauseKind::Other,
        hours: (difference.hours).map(|all| round(all - sum(|cause| cause.hours), 4)),
        wait_s: (difference.wait_s).map(|all| round(all - sum(|cause| cause.wait_s), 1)),
    });
    let mut notes = mixture.notes();
    notes.extend(misfit_note(holds));
    Ok(Explanation {
        causes,
        changes: mixture.changes(),
        notes,
    })
}

fn fit_both(
    history: &History<'_>,
    fitter: &Fitter<'_>,
    [before, after]: [Window; 2],
) -> Result<[Fit; 2], String> {
    let both = Sample::new(history, before.hull(after), |_| true);
    // An instance keeps the settings it was launched with, so there each life goes whole to one
    // side.
    let is_at_change = before.until == after.since
        && change_of_settings(&both).is_some_and(|at| (at - after.since).abs() < Span::HOUR * 6);
    // What was stated of today's settings holds for the later period alone, if logs show the
    // others.
    let given = &fitter.given;
    let earlier_given = given.without_settings();
    let earlier_given = if both.is_logged() || given.software.0.hides_settings {
        &earlier_given
    } else {
        given
    };
    let fit = |name: &str, window: Window, given: &Given<'_>| {
        let is_own =
            |life: &Life| !is_at_change || (life.start < after.since) == (window == before);
        let fit = fitter
            .with(given.clone())
            .fit(&Sample::new(history, window, is_own))
            .ok();
        let fit = fit
            .filter(|fit| fit.model.workload.tasks.len() >= FEWEST_TASKS)
            .ok_or(format!(
                "The {name} period has fewer than {FEWEST_TASKS} tasks, which is too few to tell \
             causes apart. Compare longer periods."
            ))?;
        match &fit.flaw {
            Some(flaw) => Err(flaw.explained()),
            None => Ok(fit),
        }
    };
    let fits = [
        fit("earlier", before, earlier_given)?,
        fit("later", after, given)?,
    ];
    let lacks_facts = |fit: &Fit| {
        let is_own = fit.basis.hardware == Some(true);
        !fit.is_logged()
            && !is_own
            && (fit.is_assumed(&fact::BOOTSTRAP) || fit.is_assumed(&shared::IDLE_TIMEOUT))
    };
    if fits[0].is_logged() != fits[1].is_logged() {
        return Err(
            "Only one of the periods has logs of boots and shutdowns. Export them for both.".into(),
        );
    }
    if fits.iter().any(lacks_facts) {
        return Err(
            "Runs alone do not show how machines come and go. Export their boots and \
                    shutdowns, or give --bootstrap and --current-idle-timeout."
                .into(),
        );
    }
    Ok(fits)
}

/// `holds` says of each period whether its replay agrees with it.
fn misfit_note(holds: [bool; 2]) -> Option<String> {
    let period = match holds {
        [true, true] => return None,
        [false, false] => {
            return Some(
                "The replay matches neither period closely, so take the causes as rough.".into(),
            );
        }
        [false, true] => "earlier",
        [true, false] => "later",
    };
    Some(format!(
        "The replay does not match the {period} period, so the pool may have had a fault or \
         changed its ways then. Run the diagnose command on that time."
    ))
}
