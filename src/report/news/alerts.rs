//! What went wrong on the last day. One bad day hardly shows in a week's totals.

use serde::{Deserialize, Serialize};

use crate::record::{Span, Time, Window};
use crate::stats::{self, quantile, round};
use crate::timeline::{History, PhaseTotals};
use crate::waste::{self, Wait, Waits};

/// The last day is set against up to this many before it.
const USUAL_DAYS: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AlertKind {
    /// The slow boots' median in seconds, against the median of the days before.
    SlowBoots,
    /// The p95 wait in seconds, against the worst of the days before.
    LongWaits,
    /// Logged hours, against the most of the days before.
    ManyHours,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alert {
    pub kind: AlertKind,
    /// When it was seen.
    pub window: Window,
    pub value: f64,
    pub usual: f64,
    /// For slow boots, how many there were, and how many boots in all that day.
    pub cases: Option<[usize; 2]>,
}

impl Alert {
    /// Of the 24 hours up to `end`.
    pub(super) fn all(history: &History<'_>, end: Time) -> Vec<Alert> {
        let day = Window::new(end - Span::DAY, end);
        let alerts = [
            slow_boots(history, day),
            long_waits(history, day),
            many_hours(history, day),
        ];
        alerts.into_iter().flatten().collect()
    }
}

fn slow_boots(history: &History<'_>, day: Window) -> Option<Alert> {
    const FEWEST_USUAL: usize = 20;
    /// A boot is slow from this many quarters of the usual one, and this much more.
    const SLOW: (i64, Span) = (5, Span::secs(15));
    /// Chance puts one boot in a hundred past the p99, so hardly this many and one in this many.
    const FEWEST_SLOW: (usize, usize) = (5, 10);
    let earlier = Window::new(day.since - Span::DAY * USUAL_DAYS, day.since);
    let usual = stats::sorted(waste::bootstraps(history, earlier));
    let median = quantile(&usual, 0.5).filter(|_| usual.len() >= FEWEST_USUAL)?;
    let launched = history.lives.iter().filter(|life| day.contains(life.start));
    let boots: Vec<(Time, Span)> = launched
        .filter_map(|life| Some((life.start, life.bootstrap()?)))
        .collect();
    let over = |limit: Span| -> Vec<(Time, Span)> {
        boots
            .iter()
            .copied()
            .filter(|&(_, took)| took > limit)
            .collect()
    };
    let limit = median * SLOW.0 / 4 + SLOW.1;
    let outliers = over(limit.max(quantile(&usual, 0.99)?));
    // Where boots vary widely, or were slow on one of the days before too, most are slow and few
    // extreme.
    let most = over(limit.max(quantile(&usual, 0.75)?));
    let slow = if boots.len() >= FEWEST_USUAL && most.len() * 3 >= boots.len() * 2 {
        most
    } else if outliers.len() >= FEWEST_SLOW.0 && outliers.len() * FEWEST_SLOW.1 >= boots.len() {
        outliers
    } else {
        return None;
    };
    Some(Alert {
        kind: AlertKind::SlowBoots,
        window: slow
            .iter()
            .map(|&(at, took)| Window::new(at, at + took))
            .reduce(Window::hull)?,
        value: stats::median(slow.iter().map(|&(_, took)| took))?.as_secs(),
        usual: median.as_secs(),
        cases: Some([slow.len(), boots.len()]),
    })
}

/// A figure on `day`, and its highest on the days before. `None` unless `fewest` of those have one.
fn against_worst(
    day: Window,
    fewest: usize,
    figure: impl Fn(Window) -> Option<f64>,
) -> Option<(f64, f64)> {
    let earlier = (1..=USUAL_DAYS).filter_map(|back| figure(day.earlier_by(Span::DAY * back)));
    let earlier: Vec<f64> = earlier.collect();
    let worst = earlier
        .iter()
        .copied()
        .reduce(f64::max)
        .filter(|_| earlier.len() >= fewest);
    figure(day).zip(worst)
}

fn long_waits(history: &History<'_>, day: Window) -> Option<Alert> {
    const FEWEST_TASKS: usize = 20;
    /// This many times the worst day's, and this many seconds more.
    const FAR_PAST: (f64, f64) = (2.0, 60.0);
    let p95 = |day: Window| {
        let waits = Waits::of(Wait::all(history, history.lives_in(day), day))?;
        (waits.count >= FEWEST_TASKS).then_some(waits.p95_s)
    };
    let (value, usual) = against_worst(day, 3, p95)?;
    (value > FAR_PAST.0 * usual + FAR_PAST.1).then_some(Alert {
        kind: AlertKind::LongWaits,
        window: day,
        value,
        usual,
        cases: None,
    })
}

fn many_hours(history: &History<'_>, day: Window) -> Option<Alert> {
    /// This many times the busiest day's, and this many hours more.
    const FAR_PAST: (f64, f64) = (1.5, 10.0);
    let hours = |day: Window| {
        let hours = PhaseTotals::of(history.lives_in(day), day)
            .total()
            .as_hours();
        (hours > 0.0).then(|| round(hours, 4))
    };
    // With fewer days, a Monday could be set against a weekend.
    let (value, usual) = against_worst(day, 5, hours)?;
    (value > FAR_PAST.0 * usual + FAR_PAST.1).then_some(Alert {
        kind: AlertKind::ManyHours,
        window: day,
        value,
        usual,
        cases: None,
    })
}
