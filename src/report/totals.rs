//! The whole fleet's figures.

use serde::{Deserialize, Serialize};

use super::PoolReport;
use crate::stats::{percent, round};
use crate::timeline::Phase;
use crate::waste::{Hours, NeverLogged, PoolWaste, Waits};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub instances: usize,
    pub tasks: usize,
    pub hours: Hours,
    pub billed_hours: f64,
    pub overhead_hours: f64,
    pub overhead_percent: f64,
    /// What following all the advice would have saved.
    pub recoverable_hours: f64,
    pub recoverable_percent: f64,
    /// Money is totalled only if every pool has a price.
    pub cost: Option<f64>,
    pub overhead_cost: Option<f64>,
    pub recoverable_cost: Option<f64>,
    /// Where only some pools have one.
    pub priced: Option<Priced>,
    pub wait: Option<Waits>,
}

/// The money of the pools that have a price.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Priced {
    pub cost: f64,
    pub overhead_cost: f64,
    pub recoverable_cost: f64,
    pub unpriced_pools: Vec<String>,
}

impl Totals {
    pub(super) fn of(
        pools: &[PoolReport],
        never_logged: Option<&NeverLogged>,
        wait: Option<Waits>,
    ) -> Totals {
        let observed = || {
            pools
                .iter()
                .filter_map(|pool| Some((pool, pool.waste.as_ref()?)))
        };
        let money = |amount: &dyn Fn(&PoolReport, &PoolWaste) -> Option<f64>| {
            let sum: Option<f64> = observed().map(|(pool, waste)| amount(pool, waste)).sum();
            sum.filter(|_| observed().next().is_some())
                .map(|sum| round(sum, 2))
        };
        let mut hours = Hours::default();
        observed().for_each(|(_, waste)| hours.add(&waste.hours));
        let of_pools: f64 = pools.iter().map(PoolReport::billed_hours).sum();
        let billed_hours = round(
            of_pools + never_logged.map_or(0.0, |silent| silent.uptime_hours),
            4,
        );
        let cost = money(&|_, waste| waste.cost).map(|cost| {
            let at_mean_price = cost * crate::stats::ratio(billed_hours - of_pools, of_pools);
            round(
                cost + never_logged
                    .and_then(|silent| silent.cost)
                    .unwrap_or(at_mean_price),
                2,
            )
        });
        let recoverable_hours = round(
            observed()
                .map(|(pool, _)| pool.advice.effect.saved_hours)
                .sum(),
            4,
        );
        // A saving is out of the replay's hours, which hold the boots and last waits that runs
        // lack.
        let unseen = |(pool, waste): (&PoolReport, &PoolWaste)| {
            let replayed = pool.advice.baseline.as_ref()?.billed_hours;
            let is_counted = waste.is_of_runs_alone() && pool.advice.effect.saved_hours > 0.0;
            is_counted.then_some(replayed - waste.billed_hours)
        };
        let whole = billed_hours + observed().filter_map(unseen).sum::<f64>();
        let overhead_hours = hours.sum(Phase::is_overhead);
        Totals {
            instances: observed().map(|(_, waste)| waste.instances).sum(),
            tasks: observed().map(|(_, waste)| waste.tasks).sum(),
            billed_hours,
            overhead_hours,
            overhead_percent: percent(overhead_hours, hours.total),
            recoverable_hours,
            recoverable_percent: percent(recoverable_hours, whole),
            cost,
            overhead_cost: money(&|_, waste| waste.overhead_cost),
            recoverable_cost: money(&|pool, _| pool.saved_cost),
            priced: Priced::of(pools),
            wait,
            hours,
        }
    }
}

impl Priced {
    /// `None` if all of the pools have a price, or none.
    fn of(pools: &[PoolReport]) -> Option<Priced> {
        let observed = pools
            .iter()
            .filter_map(|pool| Some((pool, pool.waste.as_ref()?)));
        let (priced, unpriced): (Vec<_>, Vec<_>) =
            observed.partition(|(_, waste)| waste.cost.is_some());
        let sum = |amount: fn(&PoolReport, &PoolWaste) -> Option<f64>| {
            round(
                priced
                    .iter()
                    .filter_map(|(pool, waste)| amount(pool, waste))
                    .sum(),
                2,
            )
        };
        (!priced.is_empty() && !unpriced.is_empty()).then(|| Priced {
            cost: sum(|_, waste| waste.cost),
            overhead_cost: sum(|_, waste| waste.overhead_cost),
            recoverable_cost: sum(|pool, _| pool.saved_cost),
            unpriced_pools: unpriced.iter().map(|(pool, _)| pool.pool.clone()).collect(),
        })
    }
}
