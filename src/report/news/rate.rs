//! Hours, money and tasks per day.

use serde::{Deserialize, Serialize};

use crate::record::{Span, Window};
use crate::stats::{ratio, round};
use crate::timeline::{History, Life};
use crate::waste::{Tariff, Wait, Waits};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rate {
    pub billed_hours_per_day: f64,
    /// For a fleet, that of the pools that have a price.
    pub cost_per_day: Option<f64>,
    pub tasks_per_day: f64,
    pub wait: Option<Waits>,
}

pub(super) fn days(runs: &[Window]) -> f64 {
    let length: Span = runs.iter().map(|run| run.length()).sum();
    round(length.as_hours() / 24.0, 4)
}

impl Rate {
    pub(super) fn of(
        history: &History<'_>,
        tariff: &Tariff<'_>,
        runs: &[Window],
        waits: &[Wait],
    ) -> Rate {
        let per_day = |total: f64| round(ratio(total, days(runs)), 4);
        let spent: Vec<_> = runs.iter().map(|&run| tariff.spending(run)).collect();
        let hours: f64 = spent.iter().map(|spending| spending.time.as_hours()).sum();
        let cost: Option<f64> = spent.iter().map(|spending| spending.cost().known()).sum();
        let tasks = history.lives.iter().flat_map(Life::tasks);
        let tasks = tasks.filter(|task| runs.iter().any(|run| run.contains(task.start)));
        Rate {
            billed_hours_per_day: per_day(hours),
            cost_per_day: cost.filter(|_| hours > 0.0).map(per_day),
            tasks_per_day: per_day(tasks.count() as f64),
            wait: Waits::of(waits.iter().copied()),
        }
    }

    pub(super) fn sum<'a>(
        rates: impl Iterator<Item = &'a Rate> + Clone,
        waits: impl Iterator<Item = Wait>,
    ) -> Rate {
        let sum = |figure: fn(&Rate) -> Option<f64>| {
            let sum = rates
                .clone()
                .filter_map(figure)
                .reduce(|all, next| all + next);
            sum.map(|sum| round(sum, 4))
        };
        Rate {
            billed_hours_per_day: sum(|rate| Some(rate.billed_hours_per_day)).unwrap_or_default(),
            cost_per_day: sum(|rate| rate.cost_per_day),
            tasks_per_day: sum(|rate| Some(rate.tasks_per_day)).unwrap_or_default(),
            wait: Waits::of(waits),
        }
    }
}
