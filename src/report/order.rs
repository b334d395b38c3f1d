//! Which pools come first.

use crate::advice::Advice;
use crate::waste::PoolWaste;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// The costliest first.
    Spending,
    /// The largest saving first, and among those with none the costliest.
    Saving,
}

/// What a pool is ranked by.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stake {
    billed_hours: f64,
    saved_hours: f64,
    hourly_price: Option<f64>,
}

impl Order {
    /// A pool with no price is placed as if it had the mean price of the others.
    pub fn rank<T: Copy>(self, pools: &[T], stake: impl Fn(T) -> Stake) -> Vec<T> {
        let priced = pools.iter().map(|&pool| stake(pool));
        let priced = priced.filter_map(|pool| Some((pool.billed_hours, pool.hourly_price?)));
        let (hours, cost) = priced.fold((0.0, 0.0), |(all, cost), (hours, price)| {
            (all + hours, cost + hours * price)
        });
        let mean_price = if cost > 0.0 { cost / hours } else { 1.0 };
        let size = |pool: T| {
            let pool = stake(pool);
            let price = pool
                .hourly_price
                .filter(|_| cost > 0.0)
                .unwrap_or(mean_price);
            // A change that meets a target for waits can cost more, and matters no less.
            let saved = if self == Order::Saving {
                pool.saved_hours.abs()
            } else {
                0.0
            };
            (saved * price, pool.billed_hours * price)
        };
        let mut ranked = pools.to_vec();
        ranked.sort_by(|&a, &b| {
            let (a, b) = (size(a), size(b));
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
        });
        ranked
    }
}

impl Stake {
    pub fn is_priced(self) -> bool {
        self.hourly_price.is_some()
    }
}

impl PoolWaste {
    pub(crate) fn stake(&self) -> Stake {
        Stake {
            billed_hours: self.billed_hours.on_record(),
            saved_hours: 0.0,
            hourly_price: self.hourly_price,
        }
    }
}

impl Advice {
    pub(crate) fn stake(&self) -> Stake {
        let today = self.observed.as_ref().or(self.baseline.as_ref());
        Stake {
            billed_hours: today.map_or(0.0, |today| today.billed_hours),
            saved_hours: self.effect.saved_hours,
            hourly_price: self.hourly_price,
        }
    }
}

impl super::PoolReport {
    pub(crate) fn stake(&self) -> Stake {
        let spent = self.waste.as_ref().map(PoolWaste::stake);
        Stake {
            saved_hours: self.advice.effect.saved_hours,
            ..spent.unwrap_or_default()
        }
    }
}
