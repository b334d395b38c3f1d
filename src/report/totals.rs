//! The whole fleet's figures.

use serde::{Deserialize, Serialize};

use super::PoolReport;
use crate::flaw::{Figure, Spoil, keyed};
use crate::stats::{percent, ratio, round};
use crate::waste::{Hours, NeverLogged, PoolWaste, Waits};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Totals {
    #[serde(flatten, with = "keyed::instances")]
    pub instances: Figure<usize>,
    #[serde(flatten, with = "keyed::tasks")]
    pub tasks: Figure<usize>,
    pub hours: Hours,
    #[serde(flatten, with = "keyed::billed_hours")]
    pub billed_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_hours")]
    pub overhead_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_percent")]
    pub overhead_percent: Figure<f64>,
    /// What following all the advice would have saved.
    pub recoverable_hours: f64,
    pub recoverable_percent: f64,
    /// Money is totalled only if every pool has a price.
    #[serde(flatten, with = "keyed::cost")]
    pub cost: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_cost")]
    pub overhead_cost: Figure<f64>,
    pub recoverable_cost: Option<f64>,
    /// Where only some pools have one.
    pub priced: Option<Priced>,
    pub wait: Option<Waits>,
}

/// The money of the pools that have a price.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Priced {
    #[serde(flatten, with = "keyed::cost")]
    pub cost: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_cost")]
    pub overhead_cost: Figure<f64>,
    /// `None` if some saving is of hours that have no known price.
    pub recoverable_cost: Option<f64>,
    pub unpriced_pools: Vec<String>,
}

impl Totals {
    /// `lacks_pools` says that no row of some pool could be read.
    pub(super) fn of(
        pools: &[PoolReport],
        never_logged: Option<&NeverLogged>,
        wait: Option<Waits>,
        lacks_pools: bool,
    ) -> Totals {
        let counted = Counted::among(pools);
        let wastes = || counted.iter().map(|one| one.waste);

        let sum = |figure: fn(&PoolWaste) -> Figure<f64>| {
            let all = wastes()
                .map(figure)
                .chain(lacks_pools.then_some(Figure::Unknown));
            all.sum::<Figure<f64>>().map(|sum| round(sum, 6))
        };
        let count = |figure: fn(&PoolWaste) -> Figure<usize>| {
            wastes()
                .map(figure)
                .chain(lacks_pools.then_some(Figure::Unknown))
                .sum()
        };
        let mut hours = Hours::default();
        wastes().for_each(|waste| hours.add(&waste.hours));
        if lacks_pools {
            hours.add(&Hours::UNKNOWN);
        }
        let of_pools = sum(|waste| waste.billed_hours);
        let unlogged = never_logged.map_or(0.0, |silent| silent.uptime_hours);
        let billed_hours = of_pools.map(|hours| round(hours + unlogged, 4));
        let priced = Priced::of(&counted);
        let is_all_priced = |priced: &&Priced| priced.unpriced_pools.is_empty();
        let all = priced.as_ref().filter(is_all_priced);
        let cost = all.map_or(Figure::Unknown, |all| all.cost).map(|cost| {
            let at_mean_price = cost * ratio(unlogged, of_pools.on_record());
            round(
                cost + never_logged
                    .and_then(|silent| silent.cost)
                    .unwrap_or(at_mean_price),
                2,
            )
        });
        let recoverable_hours = round(counted.iter().map(|one| one.saved_hours).sum(), 4);
        let whole = unlogged
            + counted
                .iter()
                .map(|one| one.pool.hours_behind_saving())
                .sum::<f64>();
        let overhead_hours = sum(|waste| waste.overhead_hours);
        let instances: Figure<usize> = count(|waste| waste.instances);
        let overhead_share = |overhead| percent(overhead, hours.total.on_record());
        let hides_waits = wastes()
            .flat_map(|waste| &waste.flaws)
            .any(|flaw| flaw.spoils.has(Spoil::Waits));
        Totals {
            instances,
            tasks: count(|waste| waste.tasks),
            billed_hours,
            overhead_hours,
            overhead_percent: match instances {
                _ if wastes().any(|waste| waste.overhead_percent == Figure::Unknown) => {
                    Figure::Unknown
                }
                Figure::Known(_) => overhead_hours.map(overhead_share),
                _ => Figure::Unknown,
            },
            recoverable_hours,
            recoverable_percent: percent(recoverable_hours, whole),
            cost: cost.no_surer_than(billed_hours),
            overhead_cost: all
                .map_or(Figure::Unknown, |all| all.overhead_cost)
                .no_surer_than(overhead_hours),
            recoverable_cost: all.and_then(|all| all.recoverable_cost),
            priced: priced.filter(|priced| !priced.unpriced_pools.is_empty()),
            wait: wait.filter(|_| !hides_waits && !lacks_pools),
            hours,
        }
    }

    /// Whether any record names an instance.
    pub fn has_instances(&self) -> bool {
        self.instances != Figure::Known(0)
    }
}

/// A pool that is in the totals, as one whose machines are pods on another's nodes is not.
struct Counted<'a> {
    pool: &'a PoolReport,
    waste: &'a PoolWaste,
    saved_hours: f64,
    saved_cost: Option<f64>,
}

impl Counted<'_> {
    fn among(pools: &[PoolReport]) -> Vec<Counted<'_>> {
        let (guests, _) = PoolWaste::apart(pools.iter().flat_map(|pool| &pool.waste));
        let on_nodes = Vec::from_iter(pools.iter().flat_map(|pool| &pool.advice.on_nodes));
        let counted = pools.iter().filter_map(|pool| {
            let waste = pool
                .waste
                .as_ref()
                .filter(|_| guests.iter().all(|guest| guest.pool != pool.pool))?;
            let own = (pool.advice.effect.saved_hours, pool.saved_cost);
            // Each change was replayed without the others, so their savings do not add up.
            let of_guests = on_nodes.iter().filter(|effect| effect.pool == pool.pool);
            let savings = of_guests.map(|effect| (effect.saved_hours, effect.saved_cost));
            let (saved_hours, saved_cost) =
                savings.fold(own, |most, next| if next.0 > most.0 { next } else { most });
            Some(Counted {
                pool,
                waste,
                saved_hours,
                saved_cost,
            })
        });
        counted.collect()
    }
}

impl PoolReport {
    /// Whether its own advice is part of the fleet's saving.
    pub fn is_saving_counted(&self) -> bool {
        let is_counted = |waste: &PoolWaste| waste.runs_on.is_none();
        self.advice.effect.saved_hours != 0.0 && self.waste.as_ref().is_some_and(is_counted)
    }

    /// A saving is out of the replay's hours, for a fleet as for each of its pools.
    pub fn hours_behind_saving(&self) -> f64 {
        let replayed =
            (self.advice.baseline.as_ref()).filter(|_| self.advice.effect.saved_hours != 0.0);
        replayed.map_or(self.billed_hours(), |today| today.billed_hours)
    }
}

impl Priced {
    /// `None` if no pool has a price.
    fn of(pools: &[Counted<'_>]) -> Option<Priced> {
        let (priced, unpriced): (Vec<_>, Vec<_>) =
            pools.iter().partition(|one| one.waste.is_priced());
        let sum = |amount: fn(&PoolWaste) -> Figure<f64>| {
            let sum: Figure<f64> = priced.iter().map(|one| amount(one.waste)).sum();
            sum.map(|sum| round(sum, 2))
        };
        let advised = priced.iter().filter(|one| one.saved_hours != 0.0);
        let savings = advised.map(|one| one.saved_cost);
        priced.first().map(|_| Priced {
            cost: sum(|waste| waste.cost),
            overhead_cost: sum(|waste| waste.overhead_cost),
            recoverable_cost: savings.sum::<Option<f64>>().map(|sum| round(sum, 2)),
            unpriced_pools: unpriced.iter().map(|one| one.waste.pool.clone()).collect(),
        })
    }
}
