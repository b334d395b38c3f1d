//! What two periods came to, side by side.

use serde::{Deserialize, Serialize};

use super::causes::{self, Cause};
use crate::fit::Fitter;
use crate::flaw::{Figure, Flaw, Spoil, keyed};
use crate::knob::Change;
use crate::record::{Level, Span, Window};
use crate::stats::{self, ratio, round};
use crate::timeline::{History, Life, Spoilage};
use crate::waste::{self, Tariff, Wait, Waits};

/// Lengths that differ by less than this share differ only by the quiet time at the data's ends.
const SAME_LENGTH: f64 = 0.03;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub before: Side,
    pub after: Side,
    /// What the earlier period's totals are multiplied by, to stand for as long as the later.
    pub scale: f64,
    /// In billed hours, with the earlier ones scaled, if both are known. The causes add up to it.
    pub hours: Option<f64>,
    /// In the mean wait; absent unless both periods' waits are on record.
    pub wait_s: Option<f64>,
    /// The settings that differ.
    pub changes: Vec<Change>,
    /// Why the causes are not given, and what to do.
    pub withheld: Option<String>,
    pub notes: Vec<String>,
}

/// What was observed in one period.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Side {
    pub window: Window,
    #[serde(flatten, with = "keyed::billed_hours")]
    pub billed_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::cost")]
    pub cost: Figure<f64>,
    #[serde(flatten, with = "keyed::tasks")]
    pub tasks: Figure<usize>,
    /// Why some of its figures are not known.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
    pub task_mean_s: Option<f64>,
    pub bootstrap_median_s: Option<f64>,
    /// At any one time.
    pub most_instances: u32,
    pub wait: Option<Waits>,
}

impl Difference {
    pub fn of(
        history: &History<'_>,
        fitter: &Fitter<'_>,
        windows: [Window; 2],
    ) -> (Difference, Vec<Cause>) {
        let covered = history.period().unwrap_or_default();
        let tariff = Tariff::of(history, &fitter.given, covered);
        let [before, after] = windows.map(|window| Side::of(history, &tariff, window));
        let scale = ratio(
            after.window.length().as_secs(),
            before.window.length().as_secs(),
        );
        let scale = if (scale - 1.0).abs() < SAME_LENGTH {
            1.0
        } else {
            round(scale, 6)
        };
        let waits = before.wait.zip(after.wait);
        let billed = before.billed_hours.known().zip(after.billed_hours.known());
        let mut difference = Difference {
            scale,
            hours: billed.map(|(before, after)| round(after - scale * before, 4)),
            wait_s: waits.map(|(before, after)| round(after.mean_s - before.mean_s, 1)),
            changes: Vec::new(),
            withheld: None,
            notes: Vec::new(),
            before,
            after,
        };
        let mut flaws = difference
            .before
            .flaws
            .iter()
            .chain(&difference.after.flaws);
        let explanation = match flaws.find(|flaw| flaw.spoils.has(Spoil::Money)) {
            Some(flaw) if difference.hours.is_none() => Err(flaw.explained()),
            _ => causes::explain(history, fitter, &difference),
        };
        match explanation {
            Ok(explanation) => {
                difference.changes = explanation.changes;
                difference.notes.extend(explanation.notes);
                (difference, explanation.causes)
            }
            Err(why) => (
                Difference {
                    withheld: Some(why),
                    ..difference
                },
                Cause::all_unknown(),
            ),
        }
    }
}

impl Side {
    fn of(history: &History<'_>, tariff: &Tariff<'_>, window: Window) -> Side {
        let lives = || history.lives_in(window);
        let tasks = || {
            lives()
                .flat_map(Life::tasks)
                .filter(|task| window.contains(task.start))
        };
        let lengths = || {
            tasks()
                .filter(|task| task.whole)
                .map(|task| (task.finish - task.start).as_secs())
        };
        let mut spoilage = Spoilage::in_window(history, window);
        let spent = tariff.spending(window).judged(&mut spoilage);
        Side {
            window,
            billed_hours: spent.hours,
            cost: if spent.hours.on_record() > 0.0 {
                spent.cost
            } else {
                Figure::Unknown
            },
            tasks: spoilage.count(Spoil::Workload, tasks().count()),
            flaws: spoilage.flaws(),
            task_mean_s: lengths().next().map(|_| round(stats::mean(lengths()), 1)),
            bootstrap_median_s: stats::median(waste::bootstraps(history, window))
                .map(Span::as_secs),
            most_instances: Level::of(lives().map(|life| life.span().clip(window))).peak(),
            wait: Waits::of(Wait::all(history, lives(), window))
                .filter(|_| !spoilage.hides(Spoil::Waits)),
        }
    }
}
