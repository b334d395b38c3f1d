//! One period against another: did a change deliver, and why do the two differ?

mod causes;
mod delivery;
mod difference;
mod mixture;

use serde::Serialize;

pub(crate) use causes::{Cause, CauseKind};
pub(crate) use delivery::{Delivery, Measurement};
pub(crate) use difference::{Difference, Side};

use crate::config::Given;
use crate::fit::{Fit, Fitter, Sample, Source};
use crate::knob::{Knob, Role};
use crate::record::{Span, SystemName, Time, Window};
use crate::timeline::History;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    pub pool: String,
    pub software: SystemName,
    pub verdict: Delivery,
    pub reason: String,
    pub at: Option<Time>,
    #[serde(flatten)]
    pub measured: Option<Measurement>,
    /// Absent where there are not two periods.
    pub difference: Option<Difference>,
    /// Always all six.
    pub causes: Vec<Cause>,
}

/// How to part a history in two.
#[derive(Clone, Copy)]
pub(crate) enum Division {
    /// At a change of settings, or else into the last week and the one before.
    Found,
    At(Time),
    Windows {
        before: Window,
        after: Window,
    },
}

const SETTINGS_UNSEEN: &str = "Only its config file shows this pool's settings, so they were taken to be the same in both \
     periods. If they changed, give the time with --at, and each old value with --before \
     KEY=VALUE.";

impl Comparison {
    /// `period` is the time within `window` that the data covers.
    pub fn of(
        history: &History<'_>,
        fitter: &Fitter<'_>,
        window: Window,
        period: Window,
        division: Division,
    ) -> Comparison {
        let change = || fitter.change_of_settings(&Sample::new(history, window, |_| true));
        let around = |at| [Window::new(period.since, at), Window::new(at, period.until)];
        let (at, sides) = match division {
            Division::At(at) => (Some(at), Some(around(at))),
            Division::Windows { before, after } => (None, Some([before, after])),
            Division::Found => match change() {
                Some(at) => (Some(at), Some(around(at))),
                None => (None, latest_two(period)),
            },
        };
        let sides = sides.filter(|sides| sides.iter().all(|side| side.length() > Span::ZERO));
        let explained = sides.map(|sides| Difference::of(history, fitter, sides));
        let (difference, causes) = explained.unzip();
        let mut comparison = match at {
            Some(at) => Comparison::of_change(history, fitter, window, at),
            None => Comparison::of_no_change(history, &fitter.given, difference.as_ref()),
        };
        comparison.difference = difference;
        comparison.causes = causes.unwrap_or(comparison.causes);
        comparison
    }

    /// Whether the change made at that time delivered, without the causes.
    pub fn of_change(
        history: &History<'_>,
        fitter: &Fitter<'_>,
        window: Window,
        at: Time,
    ) -> Comparison {
        let measured = Measurement::of(history, fitter, window, at);
        let (verdict, reason) = match &measured {
            Ok(measured) => match measured.judge() {
                (Delivery::NoChange, _) if fitter.given.software.0.hides_settings => {
                    (Delivery::NoChange, SETTINGS_UNSEEN.into())
                }
                judged => judged,
            },
            Err(why) => (Delivery::NotEnoughEvidence, why.clone()),
        };
        Comparison {
            verdict,
            reason,
            at: Some(at),
            measured: measured.ok(),
            ..Comparison::of_no_change(history, &fitter.given, None)
        }
    }

    fn of_no_change(
        history: &History<'_>,
        given: &Given<'_>,
        difference: Option<&Difference>,
    ) -> Comparison {
        let (verdict, reason) = match difference {
            Some(difference) if !difference.changes.is_empty() => (
                Delivery::NotEnoughEvidence,
                "The settings differ between the two periods. To see whether that change \
                 delivered, give its time with --at.",
            ),
            _ if given.software.0.hides_settings => (Delivery::NoChange, SETTINGS_UNSEEN),
            _ => (
                Delivery::NoChange,
                "No change of timeout or task limit shows in the logs. Give --at if you know of \
                 one.",
            ),
        };
        Comparison {
            pool: history.name.to_owned(),
            software: given.software,
            verdict,
            reason: reason.into(),
            at: None,
            measured: None,
            difference: None,
            causes: Cause::all_unknown(),
        }
    }
}

/// Whether a difference in a knob between two fits is a change, and not the noise of a guess.
fn is_compared(knob: &Knob, fits: [&Fit; 2]) -> bool {
    knob.is_compared
        || knob.role != Role::Cap && fits.iter().all(|fit| fit.source(knob) == Source::Given)
}

/// Up to the last week, and the same days of the week before. A week or less is cut in half, in
/// whole days.
fn latest_two(period: Window) -> Option<[Window; 2]> {
    let days = (period.length() + Span::HOUR).0 / Span::DAY.0;
    let (length, apart) = match days {
        ..2 => return None,
        2..=7 => (Span::DAY * (days / 2), Span::DAY * (days / 2)),
        _ => (Span::DAY * (days - 7).min(7), Span::WEEK),
    };
    let after = Window::new(period.until - length, period.until);
    Some([after.earlier_by(apart).clip(period), after])
}
