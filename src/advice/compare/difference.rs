//! What two periods came to, side by side.

use serde::{Deserialize, Serialize};

use super::causes::{self, Cause};
use crate::config::Given;
use crate::knob::Change;
use crate::record::{Level, Span, Window};
use crate::stats::{self, hours, ratio, round};
use crate::timeline::{Evidence, History, Life};
use crate::waste::{self, Tariff, Wait, Waits};

/// Lengths that differ by less than this share differ only by the quiet time at the data's ends.
const SAME_LENGTH: f64 = 0.03;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub before: Side,
    pub after: Side,
    /// What the earlier period's totals are multiplied by, to stand for as long as the later.
    pub scale: f64,
    /// In billed hours, with the earlier ones scaled. The causes add up to it.
    pub hours: f64,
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
    pub billed_hours: f64,
    pub cost: Option<f64>,
    pub tasks: usize,
    pub task_mean_s: Option<f64>,
    pub bootstrap_median_s: Option<f64>,
    /// At any one time.
    pub most_instances: u32,
    pub wait: Option<Waits>,
}

impl Difference {
    pub fn of(
        history: &History<'_>,
        given: &Given<'_>,
        windows: [Window; 2],
    ) -> (Difference, Vec<Cause>) {
        let covered = history.period().unwrap_or_default();
        let tariff = Tariff::of(history, given, covered);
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
        let mut difference = Difference {
            scale,
            hours: round(after.billed_hours - scale * before.billed_hours, 4),
            wait_s: waits.map(|(before, after)| round(after.mean_s - before.mean_s, 1)),
            changes: Vec::new(),
            withheld: None,
            notes: Vec::new(),
            before,
            after,
        };
        let lives = windows.iter().flat_map(|&window| history.lives_in(window));
        if lives
            .into_iter()
            .all(|life| life.evidence != Evidence::Events)
            && history.bills.is_empty()
        {
            difference.notes.push(
                "Runs show only the time from each machine's first start to its last finish, so \
                 these hours leave out boots and last waits."
                    .into(),
            );
        }
        match causes::explain(history, given, &difference) {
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
        let spending = tariff.spending(window);
        Side {
            window,
            billed_hours: hours(spending.time),
            cost: spending.cost().filter(|_| spending.time > Span::ZERO),
            tasks: tasks().count(),
            task_mean_s: lengths().next().map(|_| round(stats::mean(lengths()), 1)),
            bootstrap_median_s: stats::median(waste::bootstraps(history, window))
                .map(Span::as_secs),
            most_instances: Level::of(lives().map(|life| life.span().clip(window))).peak(),
            wait: Waits::of(Wait::all(history, lives(), window)),
        }
    }
}
