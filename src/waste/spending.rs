//! What a pool was billed for in a window, and what that cost.

use std::collections::BTreeSet;

use super::Account;
use super::account::{Charged, DayCharge};
use crate::config::{Billing, Given};
use crate::record::{Span, Window};
use crate::stats::{ratio, round};
use crate::timeline::{History, Life, Phase, PhaseTotals};

/// The time that a life is billed for within `window`. What billing adds falls at its start.
pub(crate) fn billed(life: &Life, billing: Billing, window: Window) -> Span {
    let length = life.span().length();
    let added = if window.contains(life.start) {
        billing.billed(length) - length
    } else {
        Span::ZERO
    };
    life.span().clip(window).length() + added
}

/// How one pool's time is billed and priced.
pub(crate) struct Tariff<'a> {
    history: &'a History<'a>,
    given: &'a Given<'a>,
    account: Option<Account<'a>>,
    billing: Billing,
    /// The time that the logs cover.
    covered: Window,
}

pub(crate) struct Spending {
    /// The bill's, where there is one.
    pub time: Span,
    /// The part of that time which a bill lacks.
    pub(super) unbilled: Span,
    pub(super) money: Money,
}

#[derive(Default)]
pub(super) struct Money {
    pub cost: f64,
    pub overhead: f64,
    pub unpriced: BTreeSet<String>,
}

/// What one life was billed for within one day.
pub(super) struct Outlay<'a> {
    pub life: &'a Life,
    /// Its logged time that day, or the day if it was billed and logged nothing.
    pub during: Window,
    pub hours: f64,
    /// In proportion to the other outlays of the pool.
    pub cost: f64,
}

impl Spending {
    /// `None` unless the bill has costs, or every instance has a price.
    pub fn cost(&self) -> Option<f64> {
        self.priced(self.money.cost)
    }

    pub(super) fn priced(&self, amount: f64) -> Option<f64> {
        self.money.unpriced.is_empty().then(|| round(amount, 2))
    }
}

impl<'a> Tariff<'a> {
    pub fn of(history: &'a History<'a>, given: &'a Given<'a>, covered: Window) -> Tariff<'a> {
        let account = Account::of(history, Billing::of(given));
        let billing = Billing::of(given).plus(account.as_ref().and_then(Account::surcharge));
        Tariff {
            history,
            given,
            account,
            billing,
            covered,
        }
    }

    fn charges(&self, window: Window) -> Option<Vec<DayCharge<'a>>> {
        Some(
            self.account
                .as_ref()?
                .charges(self.billing, window, self.covered),
        )
    }

    fn instance_type(&self, life: &Life) -> &str {
        self.history
            .names
            .get(life.instance_type)
            .unwrap_or("(no type)")
    }

    fn by_logs(&self, lives: &[&Life], window: Window) -> Span {
        lives
            .iter()
            .map(|life| billed(life, self.billing, window))
            .sum()
    }

    pub fn spending(&self, window: Window) -> Spending {
        let lives: Vec<&Life> = self.history.lives_in(window).collect();
        let by_logs = self.by_logs(&lives, window);
        let charged = self.charges(window).map(|charges| Charged::of(&charges));
        let time = charged.as_ref().map_or(by_logs, |charged| charged.time);
        let money = match charged.as_ref().and_then(|charged| charged.cost) {
            Some(cost) => Money {
                cost,
                overhead: cost * ratio(overhead(&lives, window).as_secs(), time.as_secs()),
                unpriced: BTreeSet::new(),
            },
            None => {
                let mut money = self.at_prices(&lives, window);
                money.cost *= ratio(time.as_secs(), by_logs.as_secs());
                money
            }
        };
        Spending {
            time,
            unbilled: charged.map_or(Span::ZERO, |charged| charged.unbilled),
            money,
        }
    }

    fn at_prices(&self, lives: &[&Life], window: Window) -> Money {
        let mut money = Money::default();
        for alike in lives.chunk_by(|a, b| a.instance_type == b.instance_type) {
            let instance_type = self.instance_type(alike[0]);
            let Some(price) = self.given.price(instance_type) else {
                money.unpriced.insert(instance_type.to_owned());
                continue;
            };
            money.cost += price * self.by_logs(alike, window).as_hours();
            money.overhead += price * overhead(alike, window).as_hours();
        }
        money
    }

    /// The spending in `window`, life by life and day by day.
    pub(super) fn outlays(&self, window: Window) -> Vec<Outlay<'a>> {
        let price = |life: &Life| self.given.price(self.instance_type(life)).unwrap_or(0.0);
        let Some(charges) = self.charges(window) else {
            let of_life = |life: &'a Life| {
                // A life of no length can still be billed for.
                let span = Window::new(life.start, life.end().max(life.start + Span(1)));
                let price = price(life);
                span.clip(window).pieces(Span::DAY).map(move |during| {
                    let hours = billed(life, self.billing, during).as_hours();
                    Outlay {
                        life,
                        during,
                        hours,
                        cost: price * hours,
                    }
                })
            };
            return self.history.lives_in(window).flat_map(of_life).collect();
        };
        let whole = Charged::of(&charges);
        let mean_price = whole.cost.map(|cost| ratio(cost, whole.time.as_hours()));
        let mut outlays = Vec::new();
        for charge in &charges {
            for (life, during, share) in charge.by_life() {
                let hours = share * charge.time.as_hours();
                let cost = match mean_price {
                    Some(mean) => charge.cost.map_or(mean * hours, |cost| share * cost),
                    None => price(life) * hours,
                };
                outlays.push(Outlay {
                    life,
                    during,
                    hours,
                    cost,
                });
            }
        }
        outlays
    }
}

fn overhead(lives: &[&Life], window: Window) -> Span {
    PhaseTotals::of(lives.iter().copied(), window).sum(Phase::is_overhead)
}
